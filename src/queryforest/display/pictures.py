"""Saving Matplotlib figures."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from queryforest.atomic import atomic_write
from queryforest.errors import QueryForestError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENDINGS = (".png", ".svg", ".pdf")
_MOST_PIXELS = 6000  # along one side


def check_plot_ending(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in _ENDINGS:
        raise QueryForestError(f"{path} names no picture format. End the name with one of {', '.join(_ENDINGS)}.")


def save_figure(figure: "Figure", path: str | PathLike[str]) -> None:
    check_plot_ending(path)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=min(150, _MOST_PIXELS / max(figure.get_size_inches())))

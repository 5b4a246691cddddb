"""The flags that choose strategies and give their settings, for every command that picks rows."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from queryforest.cli.options import flag_group
from queryforest.errors import QueryForestError

if TYPE_CHECKING:
    from queryforest.strategies.round import Strategy

# Spelt out because importing the strategies loads Numba, which --help must not wait for.
NAMES = ("auto", "sqbf", "density", "random", "uncertainty", "margin", "entropy", "qbc", "power", "rare")

_PANEL = "The strategy"
# For each setting of a strategy: its flag, its type and its help.
_SETTINGS: dict[str, tuple[str, type, str]] = {
    "alpha": ("--alpha", float, "sqbf: the most disputed share of the rows, which it draws from. Default: two thirds."),
    "n_trees": ("--trees", int, "The trees in the committee. Default: 700."),
    "max_depth": ("--max-depth", int, "The depth of the committee's trees. Default: 2 to 6, growing with the labels."),
    "max_candidates": ("--max-candidates", int, "Score only this many random rows in a round. Default: all."),
    "shortlist": ("--shortlist", int, "density: the rows that picks are made among. Default: 1,000."),
    "picks_per_shortlist": ("--picks-per-shortlist", int, "density: the picks from each shortlist. Default: 20."),
    "density_power": (
        "--density-power",
        float,
        "uncertainty, margin, entropy, qbc: favour crowded regions. Default: 0.",
    ),
    "power": ("--power", float, "power: the higher, the more it keeps to doubtful rows. Default: 4."),
    "explore": (
        "--explore",
        float,
        "rare: the share of a batch for regions without labels. Default: more when the finds run out.",
    ),
}


def _option(*flags: str, metavar: str, text: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=_PANEL)


Names = Annotated[
    list[str] | None,
    _option("--strategy", metavar="NAME", text=f"How rows are picked: {', '.join(NAMES)}. Can be repeated."),
]
Name = Annotated[str | None, _option("--strategy", metavar="NAME", text=f"How rows are picked: {', '.join(NAMES)}.")]
Positive = Annotated[
    str | None, _option("--positive", "--wanted", metavar="CLASS", text="The class to find. Default: the rarest.")
]

# Gives a command all the settings' flags. Those that were typed reach it as its parameter `settings`.
with_settings = flag_group(
    "settings",
    {
        name: Annotated[kind | None, _option(flag, metavar="N" if kind is int else "NUMBER", text=text)]
        for name, (flag, kind, text) in _SETTINGS.items()
    },
    lambda **values: {name: value for name, value in values.items() if value is not None},
)


def default_name(settings: Mapping[str, Any], goal: Mapping[str, float] | None = None) -> str:
    """The strategy where none is named. A flag of sqbf's alone, such as --trees, means sqbf."""
    if goal and "recall" in goal:
        return "rare"
    return "sqbf" if settings.keys() - {"explore"} else "auto"


def build(names: Iterable[str], settings: Mapping[str, Any], wanted: str | None = None) -> list["Strategy"]:
    """The named strategies, each with the settings that it has. A name can be a list, as in `sqbf,random`."""
    from queryforest import checks
    from queryforest.strategies import BY_NAME

    chosen = [checks.one_of("strategy", name.strip(), BY_NAME) for listed in names for name in listed.split(",")]
    known = {name: _settings_of(kind) for name, kind in BY_NAME.items()}
    for setting in settings:
        if not any(setting in known[name] for name in chosen):
            takers = " or ".join(name for name in known if setting in known[name])
            raise QueryForestError(
                f"{_SETTINGS[setting][0]} does not apply to {' or '.join(chosen)}. "
                f"Leave it out, or give --strategy {takers}."
            )
    given = {**settings, "wanted": wanted}
    return [BY_NAME[name](**{key: given[key] for key in known[name] if key in given}) for name in chosen]


def build_one(name: str, settings: Mapping[str, Any], wanted: str | None) -> "Strategy":
    """A project's strategy."""
    strategy, *others = build([name], settings, wanted)
    if others:
        raise QueryForestError("A project has one strategy at a time. To compare several, use `simulate`.")
    if wanted is not None and "wanted" not in _settings_of(strategy):
        raise QueryForestError(f"--positive does not apply to {name}. Leave it out, or give --strategy rare.")
    return strategy


def _settings_of(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]

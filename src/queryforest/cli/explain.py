"""`queryforest explain`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, show_table
from queryforest.errors import LabelError

if TYPE_CHECKING:
    from queryforest.evaluation.reasons import Explanation

EXAMPLE = "Example: queryforest explain job 17 204"

_SHOWN = 10


def explain(
    folder: steps.Folder,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="The rows' ids or, without an id column, numbers.")
    ] = None,
    new: Annotated[Path | None, typer.Option(metavar="FILE", help="Explain this file's rows instead.")] = None,
    of: Annotated[
        str | None, typer.Option("--class", metavar="CLASS", help="The class to explain. Default: the likeliest.")
    ] = None,
    as_json: steps.Json = False,
    model: ModelFrom = None,
) -> None:
    """Show what drives a row's prediction, and the labelled rows most like it."""
    from dataclasses import asdict

    project = qf.Project.open(folder, model=model)
    if bool(ids) == bool(new):
        raise LabelError("Give either the ids of some rows, or --new with a file of rows.")
    with steps.working("Finding the reasons"):
        found = qf.explain(project, ids=ids or None, new=new, of=of)
    if as_json:
        print(json.dumps([asdict(each) for each in found], indent=2, default=str))
        return
    for place, each in enumerate(found):
        if place:
            show()
        _show(each)


def _show(reasons: "Explanation") -> None:
    from queryforest.labels.classes import class_text, label_text

    regression = reasons.of is None
    size = max(abs(reasons.base), abs(reasons.value), *map(abs, reasons.contributions.values())) or 1
    form = f",.{max(4 - math.floor(math.log10(size)), 0)}f" if regression else ".3f"  # five digits, points in line
    name = f"New row {reasons.row + 1}" if reasons.id is None else f"Row {reasons.id}"
    show(f"{name}: predicted {f'{reasons.value:{form}}' if regression else class_text(reasons.prediction)}")
    shares = list(reasons.contributions.items())
    lines = [["An average row", "", f"{reasons.base:{form}}"]]
    for input_name, share in shares[:_SHOWN]:
        cell = reasons.cells.get(input_name, " ") or "(empty)"
        lines.append([input_name, f"{' '.join(cell.split()):.40}", f"{share:+{form}}"])
    if rest := reasons.rest + sum(share for _, share in shares[_SHOWN:]):
        lines.append(["All other inputs", "", f"{rest:+{form}}"])
    lines.append(["This row", "", f"{reasons.value:{form}}"])
    show_table(
        ["Input", "Cell", "Prediction" if regression else f"Probability of {class_text(reasons.of)}"], lines, (1,)
    )
    if reasons.words:
        show()
        show_table(["Word", "Adds"], [[word, f"{change:+{form}}"] for word, change in reasons.words.items()])
    if reasons.similar:
        show()
        similar = [[str(each.id), label_text(each.label), f"{each.similarity:.0%}"] for each in reasons.similar]
        show_table(["Similar labelled row", "Label", "Similarity"], similar, left=(1,))

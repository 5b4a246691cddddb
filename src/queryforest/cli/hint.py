"""`queryforest hint`."""

import json
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import show, show_table, tell
from queryforest.errors import QueryForestError

EXAMPLE = 'Example: queryforest hint job "amount > 1000 and country != DE" fraud'


def hint(
    folder: steps.Folder,
    condition: Annotated[
        str | None, typer.Argument(metavar="[CONDITION]", help="Comparisons, joined by `and` and `or`, in quotes.")
    ] = None,
    label: Annotated[
        str | None, typer.Argument(metavar="[CLASS]", help="What such rows tend to be. For numbers, high or low.")
    ] = None,
    drop: Annotated[int | None, typer.Option(metavar="NUMBER", help="Take this hint back.")] = None,
    as_json: steps.Json = False,
) -> None:
    """Give a rule of thumb, which counts until labels overrule it. Without one, list the hints."""
    from queryforest.labels.classes import natural

    if condition is not None and label is None:
        raise QueryForestError("A hint needs a condition, in quotes, and then a class.", EXAMPLE)
    project = qf.Project.open(folder)
    if condition is not None and label is not None:
        tell(f"Hint {project.hint(condition, natural([label])[0])} is kept.")
    if drop is not None:
        project.drop_hint(drop)
        tell(f"Hint {drop} is dropped.")
    hints = project.hints()
    if as_json:
        print(json.dumps(hints, indent=2))
    elif hints:
        header = ["Hint", "Condition", "Says", "Rows", "Labels that agree", "Standing"]
        show_table(header, [*map(_line, hints)], left=(1, 2, 5))
    else:
        show("There are no hints.")
    steps.tell_next(folder, project.status())


def _line(hint: dict[str, Any]) -> list[str]:
    from queryforest.labels.classes import class_text

    agreement = f"{hint['agree']:,} of {hint['labelled']:,}" if hint["labelled"] else "none yet"
    verdict = "counts" if hint["counts"] else "overruled" if hint["rows"] else "covers no row"
    return [str(hint["number"]), hint["condition"], class_text(hint["label"]), f"{hint['rows']:,}", agreement, verdict]

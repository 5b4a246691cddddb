"""Opening a table that has its labels, for `train` and `simulate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from queryforest import checks
from queryforest.cli.terminal import tell
from queryforest.reading.read_options import ReadOptions

if TYPE_CHECKING:
    from queryforest.table.frames import Table


def open_labelled(
    data: Path, target: str, task: str | None, id_column: str | None, reading: ReadOptions, group: str | None
) -> tuple["Table", str]:
    """The table and the task. Where the task is not given and the target's cells leave room for doubt, it is said."""
    from queryforest.labels.classes import TASKS
    from queryforest.labels.target import Target, is_quantity, read_labelled
    from queryforest.table.roles import Roles

    Roles(group).check(target, id_column)
    reading = replace(reading, as_text=(group,) if group else ())
    regression = task is not None and checks.one_of("--task", task, TASKS) == "regression"
    table = read_labelled(data, target, regression, id_column, reading)
    known = Target.of(table, target)
    if task is None and (numbers := known.numbers()):
        regression = is_quantity(numbers)
        taken, other = ("quantity", "classification") if regression else ("set of classes", "regression")
        found = f'"{target}" has {len(numbers):,} different numbers'
        tell(f"{found}, and is taken as a {taken}. If not, give --task {other}.")
        if regression and any(isinstance(cell, str) for cell in known.cells):  # Only the reader knows the decimal mark.
            table = read_labelled(data, target, regression, id_column, reading)
    return table, "regression" if regression else task or "classification"

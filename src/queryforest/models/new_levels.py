"""The warning that new rows have levels which a model never saw."""

import warnings
from collections import Counter
from functools import partial
from typing import Any

from queryforest.errors import QueryForestWarning
from queryforest.table.coding.coder import match_columns
from queryforest.table.coding.levels import LevelCodes, count_levels, count_values
from queryforest.table.columns import Cells
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.table.values import level_key

_SHOWN_LEVELS, _COUNTED_LEVELS = 3, 100_000


def warn_of_new_levels(schema: Schema, table: Table) -> None:
    """A column that pooled its rare levels is passed over: the model cannot tell those from new ones."""
    inputs = [each for each in schema.inputs if each.nominal and not each.has_other]
    for each, name in zip(inputs, match_columns(schema, table, [each.column for each in inputs]), strict=True):
        new, count = Counter[Any](), 0
        for found in table.scan(name, partial(_new_levels, LevelCodes(each.levels, has_other=False))):
            count += sum(found.values())
            new.update(found if len(new) < _COUNTED_LEVELS else {level: found[level] for level in found.keys() & new})
        if levels := count_levels(list(new.items())):
            commonest = sorted(levels, key=lambda level: -levels[level])[:_SHOWN_LEVELS]
            listed = ", ".join(f'"{level[:60]}" ({levels[level]:,})' for level in commonest)
            others = "many" if len(new) >= _COUNTED_LEVELS else f"{len(levels) - _SHOWN_LEVELS:,}"
            more = f" and {others} more" if len(levels) > _SHOWN_LEVELS else ""
            warnings.warn(
                f'In {count:,} of {len(table):,} rows, "{name}" has a level that the model never saw: '
                f"{listed}{more}. They count as gaps. Check the spelling, or train again with such rows.",
                QueryForestWarning,
                stacklevel=2,
            )


def _new_levels(known: LevelCodes, cells: Cells, rows: slice) -> dict[Any, int]:
    return {value: count for value, count in count_values(cells, rows) if level_key(value) and not known.code(value)}

"""The first words of rows, by which a list names them where an id says little."""

from collections.abc import Sequence

from queryforest.learner.snapshot import Snapshot
from queryforest.table.values import spelling

_LENGTH = 50


def text_starts(snapshot: Snapshot, rows: Sequence[int]) -> list[str | None]:
    """From the table's first text column, each on one line. None where there is no text."""
    column = next((each.name for each in snapshot.schema.listed_columns if each.kind == "text"), None)
    if column is None or not rows:
        return [None] * len(rows)
    texts = (" ".join(spelling(cell).split()) for cell in snapshot.table.cells(column, rows))
    return [text[:_LENGTH] + "..." * (len(text) > _LENGTH) or None for text in texts]

"""JSON Lines, whose cells have types of their own."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from queryforest.errors import TableError
from queryforest.reading import layout
from queryforest.reading.grids import Block, Grid
from queryforest.table import limits

_BATCH_ROWS = 50_000


def labelled(columns: list[pl.Series], file: str) -> list[pl.Series]:
    """The columns under names that are checked, and that every column has."""
    names = layout.column_names([column.name for column in columns], file)
    labels = layout.labels_for(names + [""] * (len(columns) - len(names)))
    return [column.alias(label) for column, label in zip(columns, labels, strict=True)]


def read_json_lines(path: Path, file: str) -> Grid:
    """Read a file in UTF-8 that holds one object a line."""
    parts: list[pl.DataFrame] = []
    lines: list[int] = []
    keys: dict[str, None] = {}
    pointed: set[str] = set()
    objects = _objects(path, file)
    while batch := list(islice(objects, _BATCH_ROWS)):
        keys.update((key, None) for _, cells in batch for key in cells)
        limits.check_columns(len(keys), file)
        pointed.update(key.strip() for _, cells in batch for key, cell in cells.items() if isinstance(cell, float))
        parts.append(pl.DataFrame([pl.Series(k, [_spelled(c.get(k)) for _, c in batch], pl.String) for k in keys]))
        lines.extend(line for line, _ in batch)
    if not parts:
        raise TableError(f"{file} has no rows.")
    cells = pl.DataFrame(labelled(pl.concat(parts, how="diagonal").get_columns(), file))
    block = Block.held(file, layout.stripped(cells), pl.Series(lines))
    return Grid(file, cells.schema, [block], {"format": "JSON Lines"}, pointed=frozenset(pointed))


def _objects(path: Path, file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    with path.open(encoding="utf-8-sig") as source:
        for line, text in enumerate(iter(lambda: source.readline(limits.MAX_LINE), ""), start=1):
            if not text.strip():
                continue
            try:
                cells = _decode(text)
            except TableError as error:
                raise TableError(f"{file}, line {line}: {error}") from None
            except (ValueError, RecursionError):
                cells = None
            if not isinstance(cells, dict):
                raise TableError(f"{file}, line {line} is not one whole JSON object. JSON Lines has one on each line.")
            if cells:
                yield line, cells


def _flat_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in pairs:
        inner = {f"{key}.{name}": cell for name, cell in value.items()} if isinstance(value, dict) else {key: value}
        for name, cell in inner.items():
            if name in cells:
                raise TableError(f'two keys are both named "{name}".', "Rename one of them.")
            cells[name] = cell
    return cells


_decode = json.JSONDecoder(object_pairs_hook=_flat_object).decode


def _spelled(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, bool | list) else repr(cell)

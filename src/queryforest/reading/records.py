"""A JSON array of records, or JSON Lines. Their cells have types of their own."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from queryforest.errors import Action, CodeRemedy, Remedy, TableError
from queryforest.reading import layout
from queryforest.reading.grids import Block, Grid, stripped
from queryforest.table import limits

_BATCH_ROWS = 50_000
_START = 4096  # characters
_BETWEEN = re.compile(r"\s*([\[\],]?)\s*")
_SHAPE = (
    'A table is an array of records, [{"a": 1}, ...], or one record a line.',
    CodeRemedy('In pandas, give orient="records".'),
)

Records = Iterator[tuple[int, dict[str, Any]]]  # each with its line


def read_json(path: Path, file: str) -> Grid:
    """Read a file in UTF-8 that holds an array of objects, or one object a line."""
    with path.open(encoding="utf-8-sig") as source:
        array = source.read(_START).lstrip().startswith("[")
    parts: list[pl.DataFrame] = []
    lines: list[int] = []
    keys: dict[str, None] = {}
    pointed: set[str] = set()
    objects = _items(path, file) if array else _objects(path, file)
    while batch := list(islice(objects, _BATCH_ROWS)):
        keys.update((key, None) for _, cells in batch for key in cells)
        limits.check_columns(len(keys), file)
        pointed.update(key.strip() for _, cells in batch for key, cell in cells.items() if isinstance(cell, float))
        parts.append(pl.DataFrame([pl.Series(k, [_spelled(c.get(k)) for _, c in batch], pl.String) for k in keys]))
        lines.extend(line for line, _ in batch)
    if not parts:
        raise TableError(f"{file} has no rows.")
    if array:
        _refuse_tasks(keys, file)
    elif len(lines) == 1 and not re.search(r"\.(jsonl|ndjson)", file, re.IGNORECASE):
        _refuse_document(path, file)
    cells = pl.DataFrame(layout.labelled(pl.concat(parts, how="diagonal").get_columns(), file))
    block = Block.held(file, stripped(cells), pl.Series(lines))
    return Grid(file, cells.schema, [block], {"format": "JSON" if array else "JSON Lines"}, pointed=frozenset(pointed))


def _items(path: Path, file: str) -> Records:
    text, at, line, counted, expected = path.read_text("utf-8-sig"), 0, 1, 0, "["
    while (between := _BETWEEN.match(text, at)) and between[1] == expected:
        at, expected = between.end(), ","
        if text.startswith("]", at):
            break
        line, counted = line + text.count("\n", counted, at), at
        try:
            cells, at = _DECODER.raw_decode(text, at)
        except TableError as error:
            raise TableError(f"{file}, line {line}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise _broken(file, getattr(error, "lineno", line)) from None
        if not isinstance(cells, dict):
            held = "arrays" if isinstance(cells, list) else "single values"
            raise TableError(f"{file}, line {line}: this JSON array holds {held}, which have no names.", *_SHAPE)
        if cells:
            yield line, cells
    if text[at:].strip() != "]":
        raise _broken(file, line + text.count("\n", counted, at))


def _broken(file: str, line: int) -> TableError:
    return TableError(f"{file}, line {line}: the JSON is cut short or damaged here.", "Export it again.")


def _refuse_tasks(keys: Collection[str], file: str) -> None:
    """Their "id" is Label Studio's own, and could pass for that of a row."""
    full = "annotations" in keys and any(key.startswith("data.") for key in keys)
    if full or {"annotation_id", "annotator"} <= {*keys} or {"data.queryforest.row", "queryforest.row"} & {*keys}:
        how = Remedy("Give an export, not compressed, to {}.", Action("teach_file"))
        raise TableError(f"{file} holds Label Studio's tasks, and is no table.", how)


def _refuse_document(path: Path, file: str) -> None:
    """A file that is one object may hold a table in some other shape, and must not pass for a single row."""
    try:
        whole = json.loads(path.read_text("utf-8-sig")) if path.stat().st_size <= limits.MAX_LINE else {}
    except (ValueError, RecursionError):
        return
    for key, value in whole.items():
        if isinstance(value, list) and value and isinstance(value[0], dict | list):
            raise TableError(f'{file} is one JSON object, with an array under "{key[:40]}".', *_SHAPE)
    if whole and all(isinstance(value, dict | list) for value in whole.values()):
        raise TableError(f"{file} is one JSON object, with a key for each column or row.", *_SHAPE)


def _objects(path: Path, file: str) -> Records:
    with path.open(encoding="utf-8-sig") as source:
        for line, text in enumerate(iter(lambda: source.readline(limits.MAX_LINE), ""), start=1):
            if not text.strip():
                continue
            try:
                cells = _DECODER.decode(text)
            except TableError as error:
                raise TableError(f"{file}, line {line}: {error}") from None
            except (ValueError, RecursionError):
                cells = None
            if not isinstance(cells, dict):
                _refuse_document(path, file)
                raise TableError(f"{file}, line {line} is not one whole JSON object.", *_SHAPE)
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


_DECODER = json.JSONDecoder(object_pairs_hook=_flat_object)


def _spelled(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, bool | list) else repr(cell)

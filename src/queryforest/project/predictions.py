"""Predictions as a table that is computed a block at a time, while it is written."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from queryforest.engine.threads import spans, thread_count, thread_map
from queryforest.engine.trees import Floats
from queryforest.errors import QueryForestWarning, TableError
from queryforest.labels.classes import of_one_type, prediction_columns
from queryforest.models.model import Model
from queryforest.project.project import Project
from queryforest.reading.formats import open_file
from queryforest.reading.matrix_files import is_sparse_file
from queryforest.reading.opening import read_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.coding.coder import match_columns
from queryforest.table.coding.levels import LevelCodes, count_levels, count_values
from queryforest.table.columns import Cells
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.pool import PART_ROWS
from queryforest.table.remote.sections import sections_of
from queryforest.table.streaming.stream import Recipe, Stream, StreamedTable, numbered, only, regrouped
from queryforest.table.values import level_key

_PARTS_AT_ONCE = 4  # for each thread
_SHOWN_LEVELS, _COUNTED_LEVELS = 3, 100_000


@dataclass(frozen=True)
class Predictions(Stream):
    sections: Callable[[], list[Stream]]  # that make it up, each for one thread of any process that sees the files


def of_pool(project: Project, id_column: str | None = None) -> Predictions:
    """For each of a project's own rows. They are named by the project's ids, unless another column is given."""
    with project._reading() as (db, state):
        learner = project._learner_of(db, state)
    model = learner.model()
    table, parts, name = state.table, state.pool.parts, id_column or state.settings.id_column
    ids = table.frame([name], []).to_series() if name else state.ids.series(state.settings.id_name, [])
    ids = ids.cast(table.stream.types[name]) if name else ids

    def of_part(number: int) -> pl.DataFrame:
        part = parts[number]
        own = table.of_part(number, [name]).to_series().cast(ids.dtype) if name else pl.Series(ids.name, part.rows)
        return as_frame(model, own, model.of_codes(part.block()))

    def of_parts(low: int, high: int, n_jobs: int | None) -> Stream:
        def frames() -> Iterator[pl.DataFrame]:
            for a, b in spans(high - low, _PARTS_AT_ONCE * thread_count(n_jobs)):
                yield pl.concat(thread_map(of_part, range(low + a, low + b), n_jobs))

        return _stream(types, table.starts[high] - table.starts[low], frames)

    types, n_jobs = _types(model, ids), state.n_jobs
    step = max(limits.block_rows(len(types)) // PART_ROWS, 1)
    return _divisible(of_parts(0, len(parts), n_jobs), lambda: [of_parts(*span, 1) for span in spans(len(parts), step)])


@contextmanager
def of_file(model: Model, data: Path, id_column: str | None, reading: ReadOptions) -> Iterator[Predictions]:
    """For each row of a file or folder. They are named by `id_column`, the model's own id, or else their positions."""
    if is_sparse_file(data):
        if id_column:
            raise TableError(f"{data.name} has no ids, so its rows are numbered from 0. Leave out --id.")
        outputs = model.outputs(read_rows(data, like=model.schema))
        whole = Stream.of(as_frame(model, pl.Series("row", np.arange(len(outputs))), outputs))
        yield _divisible(whole, lambda: [whole])
        return
    name = id_column or model.id_column
    with open_file(data, replace(reading, kinds=model.schema.input_kinds, as_text=(name,) if name else ())) as file:
        file.warn()
        rows = file.rows
        if name and not id_column and name not in rows.types:
            name = None
        table: Table = StreamedTable(rows, named=True)
        if name:
            table.position(name)
            table = table if model.schema.named else table.without([name])
        needed = match_columns(model.schema, table, list(model.schema.input_columns))
        inputs = needed if model.schema.named else list(table.names)
        _warn_of_new_levels(model, table)

        plain = _plain_ids(rows, name) if name else None
        types = _types(model, pl.Series(name or "row", dtype=plain.dtype if plain else pl.Int64))

        def of_rows(rows: Stream, first: int, model: Model) -> Stream:
            def frames() -> Iterator[pl.DataFrame]:
                read = (rows.change(plain) if plain else rows).select(dict.fromkeys([*inputs, *filter(None, [name])]))
                for start, block in numbered(regrouped(read)):
                    ids = block[name] if name else pl.Series("row", first + start + np.arange(len(block)))
                    yield as_frame(model, ids, model.outputs(wrap_polars(only(block, inputs), True)))

            return _stream(types, len(rows), frames)

        def sections() -> list[Stream]:
            own, on_one_thread = sections_of(file), replace(model, n_jobs=1)
            return [
                of_rows(*pair, on_one_thread) for pair in zip(own, accumulate(map(len, own), initial=0), strict=False)
            ]

        yield _divisible(of_rows(rows, 0, model), sections)


def as_frame(model: Model, ids: pl.Series, outputs: Floats) -> pl.DataFrame:
    """Each row's id, its prediction and each class's probability."""
    names = [ids.name, *prediction_columns(model.target, model.classes)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise TableError(f'Two columns of the predictions would be named "{twice[0]}". Name another id with --id.')
    columns = [pl.Series(each) for each in outputs.T]
    if model.classes:
        columns.insert(0, pl.Series(of_one_type(model.classes)).gather(outputs.argmax(axis=1)))
    return pl.DataFrame([column.alias(name) for column, name in zip([ids, *columns], names, strict=True)])


def _types(model: Model, no_ids: pl.Series) -> pl.Schema:
    return as_frame(model, no_ids, np.empty((0, max(len(model.classes), 1)))).schema


def _stream(types: pl.Schema, n_rows: int, frames: Callable[[], Iterable[pl.DataFrame]]) -> Stream:
    return Stream(types, n_rows, lambda names: (only(frame, names) for frame in frames()))


def _divisible(whole: Stream, sections: Callable[[], list[Stream]]) -> Predictions:
    return Predictions(whole.types, len(whole), whole.blocks, sections)


def _plain_ids(rows: Stream, name: str) -> Recipe:
    """Whole numbers where that changes no id's spelling, else the text."""
    if all(texts.cast(int, strict=False).cast(str).equals(texts) for texts in rows.column(name)):
        return Recipe(name, pl.Int64(), lambda texts: texts.cast(int))
    return Recipe(name, pl.String())


def _warn_of_new_levels(model: Model, table: Table) -> None:
    """A column that pooled its rare levels is passed over: the model cannot tell those from new ones."""
    inputs = [each for each in model.schema.inputs if each.nominal and not each.has_other]
    for each, name in zip(inputs, match_columns(model.schema, table, [each.column for each in inputs]), strict=True):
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

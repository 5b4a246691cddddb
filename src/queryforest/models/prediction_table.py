"""Predictions as a table that is computed a block at a time, while it is written."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from queryforest.engine.trees import Floats
from queryforest.errors import Option, Remedy, TableError
from queryforest.models.predicting import Predicting
from queryforest.reading.formats import FileTable
from queryforest.reading.opening import open_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table.addresses import Address
from queryforest.table.coding.coder import match_columns
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.streaming.stream import Recipe, Stream, numbered, only, regrouped
from queryforest.wording import spare_name


@dataclass(frozen=True)
class Predictions(Stream):
    sections: Callable[[], list[Stream]]  # that make it up, each for one thread of any process that sees the files

    @classmethod
    def of_sections(cls, whole: Stream, sections: Callable[[], list[Stream]]) -> "Predictions":
        return cls(whole.types, len(whole), whole.blocks, sections)


@contextmanager
def of_file(
    model: Predicting, data: Path | Address, id_column: str | None, options: ReadOptions, cells: bool = False
) -> Iterator[Predictions]:
    """For each row of a file or folder. They are named by `id_column`, the model's own id, or else their positions."""
    name = id_column or model.id_column
    with open_rows(data, replace(options, as_text=(name,) if name else ()), like=model.schema) as file:
        if not isinstance(file, FileTable):
            if id_column:
                remedy = Remedy("Leave out {}.", Option("id_column"))
                raise TableError(f"{data.name} has no ids, so its rows are numbered from 0.", remedy)
            if cells:
                remedy = Remedy("Leave out {}.", Option("cells", True))
                raise TableError(f"{data.name} is a sparse matrix, whose cells make no columns of a table.", remedy)
            whole = Stream.of(as_frame(model, pl.Series("row", np.arange(len(file))), model.outputs(file)))
            yield Predictions.of_sections(whole, lambda: [whole])
            return
        rows = file.stream
        if name and not id_column and name not in rows.types:
            name = None
        table: Table = file
        if name:
            table.position(name)
            table = table if model.schema.named else table.without([name])
        needed = match_columns(model.schema, table, model.columns)
        inputs = needed if model.schema.named else list(table.names)
        model.check_file(table)

        plain = _plain_ids(rows, name) if name else None
        shown = {own: kind for own, kind in rows.types.items() if cells and own != name}
        types = types_of(model, pl.Series(name or "row", dtype=plain.dtype if plain else pl.Int64), shown)

        def of_rows(rows: Stream, first: int, model: Predicting) -> Stream:
            def frames() -> Iterator[pl.DataFrame]:
                wanted = dict.fromkeys([*inputs, *shown, *filter(None, [name])])
                read = (rows.change(plain) if plain else rows).select(wanted)
                for start, block in numbered(regrouped(read)):
                    ids = block[name] if name else pl.Series("row", first + start + np.arange(len(block)))
                    outputs = model.outputs(wrap_polars(only(block, inputs), True))
                    yield as_frame(model, ids, outputs, map(block.get_column, shown))

            return stream_of(types, len(rows), frames)

        def sections() -> list[Stream]:
            own, on_one_thread = file.sections(), replace(model, n_jobs=1)
            return [
                of_rows(*pair, on_one_thread) for pair in zip(own, accumulate(map(len, own), initial=0), strict=False)
            ]

        yield Predictions.of_sections(of_rows(rows, 0, model), sections)


def as_frame(model: Predicting, ids: pl.Series, outputs: Floats, cells: Iterable[pl.Series] = ()) -> pl.DataFrame:
    """Each row's id, its prediction, each class's probability and its `cells`.

    Programs find the predictions by their names, so here it is a column of the user's that gives way.
    """
    columns = model.tabulate(outputs, [ids.name], lambda classes, places: pl.Series(classes).gather(places))
    columns, own = {ids.name: ids, **columns}, {column.name: column for column in cells}
    for name, column in own.items():
        columns[spare_name(name, {*columns, *own}) if name in columns else name] = column
    return pl.DataFrame(columns)


def types_of(model: Predicting, no_ids: pl.Series, cells: Mapping[str, pl.DataType]) -> pl.Schema:
    return as_frame(model, no_ids, model.no_outputs, pl.DataFrame(schema=cells)).schema


def stream_of(types: pl.Schema, n_rows: int, frames: Callable[[], Iterable[pl.DataFrame]]) -> Stream:
    return Stream(types, n_rows, lambda names: (only(frame, names) for frame in frames()))


def _plain_ids(rows: Stream, name: str) -> Recipe:
    """Whole numbers where that changes no id's spelling, else the text."""
    if all(texts.cast(int, strict=False).cast(str).equals(texts) for texts in rows.column(name)):
        return Recipe(name, pl.Int64(), lambda texts: texts.cast(int))
    return Recipe(name, pl.String())

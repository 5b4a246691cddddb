"""Applies a schema to a table, a block of rows at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.coding import IN_FLIGHT, code_ordered
from queryforest.engine.sparse import Block
from queryforest.engine.threads import spans, thread_count, thread_map
from queryforest.errors import TableError
from queryforest.table.coding.derived import STEP_CELLS, read_derived
from queryforest.table.coding.kinds import read_ordered, typed_kind
from queryforest.table.coding.levels import LevelCodes
from queryforest.table.coding.meaning import meanings_by_column
from queryforest.table.coding.wide import Source, WideCoder, joined_cuts
from queryforest.table.coding.words import WordFlags
from queryforest.table.columns import Cells
from queryforest.table.frames import Table
from queryforest.table.numbered import Names, Numbered
from queryforest.table.pool import PART_ROWS, Part, Pool
from queryforest.table.schema import Input, Schema
from queryforest.table.values import level_key
from queryforest.wording import listed

_TILE_CELLS = 65_536  # Half a megabyte of floats, which is turned on its side within the cache.
_BLOCK_CELLS = 2**25
_THREADED_ROWS = 8192  # Shorter stretches of a column are mostly Python's work, and threads would queue for its lock.


def code_table(schema: Schema, table: Table, n_jobs: int | None = None) -> NDArray[Any]:
    """The codes of all rows as (inputs, rows): bytes, or uint32 if an input has more than 256 codes."""
    return np.asarray(code_block(schema, table, n_jobs))


def code_block(schema: Schema, table: Table, n_jobs: int | None = None) -> Block:
    """As `code_table`, but what is sparse stays so."""
    return _Coder(schema, table, n_jobs).code(0, len(table), n_jobs)


def code_blocks(schema: Schema, table: Table, n_jobs: int | None = None) -> Iterator[Block]:
    """The codes of consecutive blocks of rows, each as from `code_block`, in memory that does not grow with them."""
    coder = _Coder(schema, table, n_jobs)
    step = min(
        max(_BLOCK_CELLS // max(len(coder.dense_inputs), 1) // 256 * 256, 1024), PART_ROWS * thread_count(n_jobs)
    )
    return (coder.code(start, stop, n_jobs) for start, stop in spans(len(table), step))


def build_pool(schema: Schema, table: Table, n_jobs: int | None = None) -> Pool:
    """The pool of a table. Each part is coded straight into its own array."""
    coder = _Coder(schema, table, n_jobs)
    step = _part_rows(len(table), n_jobs)
    parts = thread_map(
        lambda span: Part(span[0], coder.code(*span, n_jobs=1)),
        spans(len(table), step),
        n_jobs if step >= _THREADED_ROWS else 1,
    )
    return Pool(tuple(parts), n_jobs)


def _part_rows(n_rows: int, n_jobs: int | None) -> int:
    """PART_ROWS, or less where some threads would otherwise have no part."""
    return min(max(-(-n_rows // (256 * thread_count(n_jobs))) * 256, 1024), PART_ROWS)


def match_columns(schema: Schema, table: Table, wanted: list[str]) -> list[str]:
    """The table's name for each of the schema's `wanted` columns."""
    if schema.named and table.named:
        present = set(table.names)
        if missing := [f'"{name}"' for name in dict.fromkeys(wanted) if name not in present]:
            raise TableError(f"The table lacks columns that the model needs: {listed(missing, 8)}.")
        return wanted
    numbered = isinstance(schema.columns, Numbered) and isinstance(table.names, Names)
    if numbered and len(schema.columns) == len(table.names):
        return wanted
    for layout in ([c.name for c in schema.columns], [c.name for c in schema.columns if not c.ignored]):
        if len(layout) == len(table.names):
            names = dict(zip(layout, table.names, strict=True))
            return [names[name] for name in wanted]
    raise TableError(
        f"The table has {len(table.names)} columns, but {len(schema.columns)} are expected. "
        "An array's columns are matched by position."
    )


class _Coder:
    """A schema bound to the columns of one table."""

    def __init__(self, schema: Schema, table: Table, n_jobs: int | None) -> None:
        names = match_columns(schema, table, [each.column for each in schema.inputs])
        self._dtype = np.uint8 if schema.n_codes.max() <= 256 else np.uint32
        in_matrix = np.array([table.sparse and each.kind == "numeric" and not each.role for each in schema.inputs])
        in_sparse = in_matrix | [each.is_word for each in schema.inputs]
        self.dense_inputs = np.flatnonzero(~in_sparse)
        self._inputs = [schema.inputs[index] for index in self.dense_inputs]
        self._cuts, self._bounds = joined_cuts(self._inputs)
        sources = _word_sources(schema, table, names)
        if in_matrix.any():
            sources.append(_matrix_source(table, names, in_matrix))
        self._wide = WideCoder(schema.inputs, sources, self._dtype) if sources else None
        # A matrix of numbers is read a tile of rows at a time: by columns, each cache line would be loaded many times.
        plain = type(table.data) is np.ndarray and table.data.dtype.kind in "iuf"
        self._matrix = table.data if plain else None
        self._matrix_inputs = np.full(len(table.names), -1, np.int64)
        self._columns: list[tuple[int, Cells, LevelCodes | None]] = []
        derived: dict[tuple[str, str], list[int]] = {}
        for index, (each, name) in enumerate(zip(self._inputs, compress(names, ~in_sparse), strict=True)):
            if each.role:
                derived.setdefault((name, each.role), []).append(index)
            elif plain and each.kind == "numeric":
                self._matrix_inputs[table.position(name)] = index
            else:
                cells = table.column(name)
                self._columns.append((index, cells, _level_codes(each, cells) if each.nominal else None))
        self._derived = [
            (_derived_reader(schema, table, name, [self._inputs[at] for at in own], n_jobs), np.array(own, np.int64))
            for (name, _), own in derived.items()
        ]

    def code(self, start: int, stop: int, n_jobs: int | None) -> Block:
        out = np.empty((len(self._inputs), stop - start), self._dtype)
        step = max(_part_rows(stop - start, n_jobs), _THREADED_ROWS)
        thread_map(lambda s: self._fill(start + s[0], start + s[1], out, s[0]), spans(stop - start, step), n_jobs)
        return out if self._wide is None else self._wide.code(slice(start, stop), out, self.dense_inputs)

    def _fill(self, start: int, stop: int, out: NDArray[Any], at: int) -> None:
        places = np.empty(IN_FLIGHT, np.uint64)

        def search(values: NDArray[Any], inputs: NDArray[np.int64], offset: int) -> None:
            floats = np.ascontiguousarray(values, np.float64).view()
            floats.flags.writeable = False  # Some columns are read-only, and Numba would compile once for each sort.
            code_ordered(floats, inputs, self._cuts, self._bounds, places, out, offset)

        if self._matrix is not None:
            for low, high in spans(stop - start, max(_TILE_CELLS // self._matrix.shape[1], 128)):
                search(self._matrix[start + low : start + high].T, self._matrix_inputs, at + low)
        for read, own in self._derived:
            for low, high in spans(stop - start, STEP_CELLS // len(own)):
                search(read(slice(start + low, start + high)), own, at + low)
        rows = slice(start, stop)
        for index, cells, levels in self._columns:
            if levels is None:
                search(read_ordered(cells, rows, self._inputs[index].kind)[None], np.array([index], np.int64), at)
            else:
                which, values = cells.encode(rows)
                out[index, at : at + stop - start] = levels.lookup(values, self._dtype).take(which)


def _word_sources(schema: Schema, table: Table, names: list[str]) -> list[Source]:
    """One for each text column. `names` has the table's name for each input's column."""
    places: dict[str, list[int]] = {}
    for place, each in enumerate(schema.inputs):
        if each.is_word:
            places.setdefault(names[place], []).append(place)
    return [
        Source(WordFlags(table.column(name), [schema.inputs[place] for place in own]), np.array(own, np.int32))
        for name, own in places.items()
    ]


def _matrix_source(table: Table, names: list[str], in_matrix: NDArray[np.bool_]) -> Source:
    targets = np.full(len(table.names), -1, np.int32)
    targets[[table.position(name) for name in compress(names, in_matrix)]] = np.flatnonzero(in_matrix)
    return Source(table.filled, targets)


def _derived_reader(
    schema: Schema, table: Table, name: str, inputs: list[Input], n_jobs: int | None
) -> Callable[[slice], NDArray[np.float64]]:
    """It gives (inputs, rows) for the inputs of one role that the table's column `name` has."""
    if inputs[0].role != "meaning":
        return partial(read_derived, table.column(name), inputs=inputs)
    meanings = meanings_by_column(schema)[inputs[0].column]
    meanings.prepare(table, name, n_jobs)
    return partial(meanings.read, table.column(name))


def _level_codes(each: Input, cells: Cells) -> LevelCodes:
    """Refuses a column of numbers where only words were known, since none of its cells could match."""
    codes = LevelCodes(each.levels, each.has_other)
    if typed_kind(cells) == "numeric" and each.levels and not each.has_other and not codes.by_number:
        strays = [key for value in cells.distinct(slice(None)) if (key := level_key(value)) and not codes.code(value)]
        if strays:
            raise TableError(
                f'Column "{cells.name}" has levels such as {each.levels[0]!r}, but holds numbers such as {strays[0]}.',
                "Give the levels as they were when the model was made.",
            )
    return codes

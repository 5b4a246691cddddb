"""Learns a table's schema from a sample of its rows."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.randomness import make_key, uniform
from queryforest.engine.threads import thread_map
from queryforest.errors import NestedCells, Option, QueryForestError, QueryForestWarning, Remedy, TableError
from queryforest.table.coding import whole
from queryforest.table.coding.cuts import choose_cuts
from queryforest.table.coding.derived import named_apart
from queryforest.table.coding.kinds import (
    could_count,
    ordered_kind,
    read_ordered,
    stray_word,
    typed_kind,
    unordered_kind,
)
from queryforest.table.coding.levels import MAX_LEVELS, count_levels, count_values, frequent_levels
from queryforest.table.coding.meaning import learn_meaning
from queryforest.table.coding.vectors import holds_vectors, learn_vectors
from queryforest.table.coding.wide import learn_columns
from queryforest.table.coding.words import learn_text
from queryforest.table.columns import Cells, Rows
from queryforest.table.frames import Table
from queryforest.table.kind_names import check_kinds
from queryforest.table.language.text_model import TextModel
from queryforest.table.numbered import Names
from queryforest.table.schema import Column, Input, Schema, among_empty
from queryforest.table.values import level_key
from queryforest.wording import abridged

SAMPLE_ROWS = 100_000
_THREADED_ROWS = 10_000  # Shorter columns are mostly Python's work, and threads would only queue for its lock.
_WIDE = 20_000  # A sparse matrix with more columns has only those that vary as inputs.


def learn_schema(
    table: Table,
    *,
    ignore: Collection[str] = (),
    kinds: Mapping[str, str] | None = None,
    text_model: TextModel | None = None,
    max_bins: int | None = 255,
    keep_counters: bool = False,
    allow_constant: bool = False,
    report: bool = True,
    faults: dict[str, TableError] | None = None,
    n_jobs: int | None = None,
) -> Schema:
    """Decide each column's kind, and each input's cuts or levels. `max_bins=None` keeps all distinct values apart.

    With `keep_counters`, numbers are never taken for identifiers. With `allow_constant`, a table in which nothing
    varies has its first constant column as the input, since kernels need one. Without `report`, a table may have no
    input, and identifiers give no warning. A column that cannot be coded is put among the `faults`, if they are given,
    and is no error.
    """
    ignored = {_name(table, name) for name in checks.names(ignore)}
    check_kinds(kinds := kinds or {})
    given = {_name(table, name): kind for name, kind in kinds.items()}
    if max_bins is not None and (not isinstance(max_bins, Integral) or max_bins < 2):
        raise QueryForestError(f"max_bins must be None or a whole number of at least 2, not {max_bins!r}.")
    sample = _Sample.of(table, max_bins, keep_counters)
    filled = learn_columns(sample.held.filled(sample.rows), max_bins) if table.sparse else {}
    very_wide = bool(filled) and len(table.names) > _WIDE
    names, nested = table.names, set[str]()
    if only_filled := very_wide and isinstance(names, Names):
        names = [names[place] for place in sorted({*filled, *map(table.position, (*given, *ignored))})]
    empty = np.array([0, sample.size]), np.empty(0)

    def learn(name: str) -> tuple[str, list[Input]]:
        if table.sparse and given.get(name) == "constant":
            return "constant", []
        if table.sparse and given.get(name, "numeric") == "numeric":
            counts, cuts = filled.get(table.position(name), empty)
            kind = "numeric" if name in given or len(cuts) or counts.all() else "constant"
            return kind, [] if very_wide and kind == "constant" else [Input(name, "numeric", counts, cuts)]
        try:
            return sample.learn(sample.held.column(name), given.get(name))
        except TableError as error:
            if faults is not None:
                faults[name] = error
            elif name not in ignored:
                if name in given or not table.named or not isinstance(error, NestedCells):
                    raise
                nested.add(name)
            return "text", []  # People can still read what cannot be coded.

    learned = thread_map(learn, names, n_jobs if len(table) >= _THREADED_ROWS and not table.sparse else 1)
    for name, (kind, own) in zip(names, learned, strict=True):
        if text_model and kind == "text" and name not in ignored:
            own += learn_meaning(sample.held.column(name), sample.positions, text_model, max_bins, n_jobs)
    columns = tuple(Column(name, kind, name in ignored) for name, (kind, _) in zip(names, learned, strict=True))
    coded = [(kind, each) for kind, own in learned for each in own if each.column not in ignored]
    inputs = named_apart((each for kind, each in coded if not (kind == "constant" and table.named)), names)
    if allow_constant and not inputs:
        inputs = tuple(each for _, each in coded[:1])

    for name in sorted(sample.strays.keys() - ignored):
        warnings.warn(_stray_warning(name, sample.strays[name]), stacklevel=3)
    if nested:
        warnings.warn(_nested_warning([name for name in names if name in nested], table), stacklevel=3)
    if report:
        _report(columns, inputs, given)
    if text_model and not any(each.role == "meaning" for each in inputs):
        remedy = Remedy('If a column holds short texts, set it to "text" with {}.', Option("kinds"))
        warnings.warn(QueryForestWarning("No input is a text, so the text model is not used.", remedy), stacklevel=3)
    all_columns = among_empty(columns, len(table.names)) if only_filled else columns
    return Schema(all_columns, inputs, table.named, table.reading, text_model)


def _name(table: Table, name: object) -> str:
    if not table.named and isinstance(name, Integral) and 0 <= int(name) < len(table.names):
        return table.names[int(name)]
    return table.names[table.position(str(name))]


def _sample_rows(n_rows: int) -> Rows:
    """One row from each of SAMPLE_ROWS equal stretches, so the choice depends on nothing but the table's length."""
    edges = np.arange(SAMPLE_ROWS + 1) * n_rows // SAMPLE_ROWS
    return edges[:-1] + (uniform(make_key("schema"), edges[:-1]) * np.diff(edges)).astype(np.int64)


def _stray_warning(name: str, word: str) -> QueryForestWarning:
    return QueryForestWarning(
        f'Column "{name}" is nearly all numbers, but cells such as {word[:60]!r} keep it from being numeric.',
        "Correct or empty them.",
        Remedy("If they are levels, give {}.", Option("kinds", {name: "nominal"})),
    )


def _nested_warning(names: list[str], table: Table) -> QueryForestWarning:
    shown = abridged([f'"{name}"' for name in names], 8)
    how = Remedy('To learn from the words in a list, set its column to "text" with {}.', Option("kinds"))
    return QueryForestWarning(f"Left out, since it holds lists or records: {shown}.", how if table.reading else None)


def _report(columns: tuple[Column, ...], inputs: tuple[Input, ...], given: Mapping[str, str]) -> None:
    if not inputs:
        reasons = abridged([f'"{c.name}" ({"ignored" if c.ignored else c.kind})' for c in columns], 8)
        raise TableError(
            f"The table has no column to learn from: {reasons}.",
            "Add a column that varies.",
            Remedy('Or set one to "text" or another kind with {}.', Option("kinds")),
        )
    if found := [f'"{c.name}"' for c in columns if c.kind == "identifier" and not c.ignored and c.name not in given]:
        left_out = QueryForestWarning(
            f"Left out as an identifier, since it differs in every row: {', '.join(found)}.",
            Remedy('To learn from such a column, set it to "numeric", "nominal" or "text" with {}.', Option("kinds")),
        )
        warnings.warn(left_out, stacklevel=4)


@dataclass(frozen=True)
class _Sample:
    """The rows that each column is judged by. Only what a sample cannot show is looked up in the whole column."""

    table: Table
    held: Table  # in memory, with the sample as its `rows`
    rows: Rows
    size: int
    max_bins: int | None
    find_counters: bool
    strays: dict[str, str] = field(default_factory=dict)  # A word from each column that is otherwise numbers.

    @classmethod
    def of(cls, table: Table, max_bins: int | None, keep_counters: bool) -> "_Sample":
        size = len(table) if max_bins is None else min(len(table), SAMPLE_ROWS)
        held, rows = table.sample(slice(None) if size == len(table) else _sample_rows(len(table)))
        return cls(table, held, rows, size, max_bins, find_counters=table.named and not keep_counters)

    @property
    def n_rows(self) -> int:
        return len(self.table)

    def learn(self, cells: Cells, given: str | None) -> tuple[str, list[Input]]:
        """A column's kind, and how to code it."""
        if given in ("identifier", "constant"):
            return given, []
        if given == "vector" or (given is None and holds_vectors(cells, self.positions)):
            return "vector", learn_vectors(cells, self.positions, self.max_bins)
        kind = given or typed_kind(cells)
        if kind in ("numeric", "date"):
            return self._ordered(cells, kind, given is None)
        values = count_values(cells, self.rows)
        if kind is None and cells.form == "loose":
            distinct = [value for value, _ in values]
            kind = ordered_kind(distinct)
            if self.size < self.n_rows and (kind or not any(map(level_key, distinct))):
                sampled_kind, kind = kind, whole.common_kind(self.table, cells.name)
                if sampled_kind == "numeric" and not kind:
                    distinct += whole.first_words(self.table, cells.name)
            if kind:
                return self._ordered(cells, kind, True)
            if stray := stray_word(distinct):
                self.strays[cells.name] = stray
        return self._unordered(cells, count_levels(values), given)

    @property
    def positions(self) -> NDArray[np.int64]:
        return np.arange(self.size) if isinstance(self.rows, slice) else self.rows

    def _ordered(self, cells: Cells, kind: str, inferred: bool) -> tuple[str, list[Input]]:
        numbers = np.sort(read_ordered(cells, self.rows, kind))
        numbers = numbers[: np.searchsorted(numbers, np.nan)]
        values, counts = whole.runs(numbers)
        suspect = inferred and kind == "numeric" and self.find_counters
        if suspect and could_count(cells, values, self.size, self.n_rows) and whole.is_counter(self.table, cells.name):
            return "identifier", []
        complete = len(numbers) == self.size
        if len(values) < 2 and self.size < self.n_rows:
            values, counts = whole.all_runs(self.table, cells.name, kind)
            complete = counts.sum() == self.n_rows
        if inferred and cells.form == "integer" and len(values) == 1 and abs(values[0]) >= 2**53:
            # Whole numbers this large can differ and yet be one float.
            return self._unordered(cells, count_levels(count_values(cells, self.rows)), None)
        cuts = choose_cuts(values, counts, self.max_bins)
        below = np.concatenate(([len(numbers) - self.size, 0], numbers.searchsorted(cuts, "right"), [len(numbers)]))
        constant = inferred and (len(values) == 0 or (len(values) == 1 and complete))
        return "constant" if constant else kind, [Input(cells.name, kind, below[1:] - below[:-1], cuts)]

    def _unordered(self, cells: Cells, sampled: dict[str, int], given: str | None) -> tuple[str, list[Input]]:
        seen, n_seen = sampled, self.size
        if len(seen) < 2 and self.size < self.n_rows:
            seen, n_seen = count_levels(whole.all_values(self.table, cells.name)), self.n_rows
        constant = given is None and list(seen.values()) in ([], [n_seen])
        kind = given or ("nominal" if constant else unordered_kind(seen, n_seen))
        if kind == "identifier":
            if self.table.named:
                return kind, []
            kind = "nominal"
        if kind == "text":
            return kind, learn_text(cells, self.positions, self.max_bins)
        levels = frequent_levels(seen, MAX_LEVELS)
        has_other = len(levels) < len(seen) or (
            n_seen < self.n_rows and whole.has_strangers(self.table, cells.name, levels)
        )
        by_key = {level.casefold(): count for level, count in sampled.items()}
        counts = [self.size - sum(sampled.values()), *(by_key.get(level.casefold(), 0) for level in levels)]
        if has_other:
            counts.append(self.size - sum(counts))
        learned = Input(cells.name, kind, np.array(counts, np.int64), levels=levels, has_other=has_other)
        return "constant" if constant else kind, [learned]

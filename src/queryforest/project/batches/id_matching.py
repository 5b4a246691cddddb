"""The rows that a file's ids name, also after a spreadsheet has taken the ids for numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.project.batches.cell_check import compare
from queryforest.project.db import handouts
from queryforest.project.state import State
from queryforest.reading.numbers import EXACT_DIGITS, read_numbers
from queryforest.table.ids.finder import Rows
from queryforest.table.ids.streamed_ids import id_texts
from queryforest.table.streaming.stream import numbered
from queryforest.table.writing import restored

_AS_SAVED = re.compile(
    r"-?(?:0|[1-9][0-9]*)(?:[.,' \u00a0\u202f][0-9]+)*|-?[0-9](?:[.,]([0-9]+))?[eE]([+-]?[0-9]{1,3})"
)
_PADDED = re.compile(r"0[0-9]+")
_SHORTENED_FROM = 1e11  # A spreadsheet shows a longer number as 1.23E+11, and saves it so.
_MOST_PAIRS = 500_000  # of a line and a row that it may name


@dataclass(frozen=True)
class Matches:
    """Each by the id's place in the file."""

    rows: dict[int, int] = field(default_factory=dict)
    unknown: dict[int, str] = field(default_factory=dict)  # with the message
    ambiguous: dict[int, str] = field(default_factory=dict)
    respelt: list[int] = field(default_factory=list)  # those among `rows` that are not spelt as in the project


def match_ids(db: Connection, state: State, ids: Sequence[str | None], cells: pl.DataFrame) -> Matches:
    """`cells` has the file's columns that the table has too. They settle which of several rows an id names."""
    texts, found = [each or "" for each in ids], Matches()
    # These are the likeliest, and an id that was met needs no search.
    state.ids.ids(np.array(handouts.pending_rows(db), np.int64))
    known = state.ids.positions([*texts, *(text[1:] for text in texts if text.startswith("'")), *map(restored, texts)])
    exact = [known.get(text, known.get(text.removeprefix("'"))) for text in texts]
    # Ids that are all known, some with their zeros, show that no spreadsheet has been at the column.
    intact = None not in exact and any(map(_PADDED.fullmatch, texts))
    handed = handouts.handed(db)
    doubtful = {at: text for at, text in enumerate(texts) if _is_doubtful(text, exact[at] is not None, intact)}
    options, cut = _look_alikes(state, doubtful, handed)
    for at, (text, row) in enumerate(zip(texts, exact, strict=True)):
        spelt = (row, known.get(restored(text)))
        options[at] = sorted({*options.get(at, ()), *(each for each in spelt if each is not None)})
    fitting = _fitting(state, {at: rows for at, rows in options.items() if len(rows) > 1 and at not in cut}, cells)
    for at, text in enumerate(texts):
        rows, row = fitting.get(at) or options[at], exact[at]
        if len(rows) > 1 and at not in cut:
            out = [each for each in rows if each in handed]
            if row not in rows:
                rows = out or rows
            elif set(out) <= {row}:
                rows = [row]
        if len(rows) == 1:
            found.rows[at] = rows[0]
            if rows[0] != row:
                found.respelt.append(at)
        elif rows:
            listed = " or ".join(f'"{each}"' for each in state.ids.texts(rows[:3])) + " or others" * (len(rows) > 3)
            found.ambiguous[at] = (
                f'"{text}" can be {listed}, since a spreadsheet changes ids that look like numbers. '
                "Type the id with ' before it, or use an .xlsx batch."
            )
        else:
            name = state.settings.id_name
            found.unknown[at] = f'no row has "{text:.60}" as its "{name}".' if text else f'"{name}" is empty.'
    return found


def _is_doubtful(text: str, known: bool, intact: bool) -> bool:
    """Whether a spreadsheet may have made this text of another id."""
    if not _AS_SAVED.fullmatch(text):
        return False
    beyond = text[EXACT_DIGITS:].strip("0") if text.isdecimal() else ""
    return not (known and (intact or beyond or "E" in text.replace("E+", "")))


def _look_alikes(state: State, texts: dict[int, str], handed: set[int]) -> tuple[dict[int, list[int]], set[int]]:
    """The rows whose id is the same number, as far as its digits were kept, and the lines that have too many."""
    if not texts:
        return {}, set()
    numbers = read_numbers(pl.Series(list(texts.values()), dtype=pl.String))
    ranges: dict[int, list[tuple[float, float]]] = {}
    for (at, text), point, comma in zip(texts.items(), numbers.point, numbers.comma, strict=True):
        slacks = {value: _lost(text, value) for value in {point, comma} - {None, np.inf, -np.inf}}
        # If nothing was cut off a long number, it is no other id.
        ranges[at] = [(v - slack, v + slack) for v, slack in slacks.items() if slack or abs(v) < 10.0**EXACT_DIGITS]
    most = max(4, _MOST_PAIRS // len(texts))
    values, order = _within(state, [each for own in ranges.values() for each in own], most, handed)
    ours = np.isin(order, list(handed))
    out_values, out = values[ours], order[ours]
    found: dict[int, list[int]] = {at: [] for at in ranges}
    for at, own in ranges.items():
        for low, high in own:
            near = order[values.searchsorted(low) : values.searchsorted(high, "right")]
            if low < high:  # Digits are missing, so the rows of our own batches come first.
                handed_near = out[out_values.searchsorted(low) : out_values.searchsorted(high, "right")]
                near = handed_near if len(handed_near) else near
            found[at] += near[:most].tolist()
    return found, {at for at, rows in found.items() if len(rows) >= most}


def _within(
    state: State, ranges: list[tuple[float, float]], most: int, handed: set[int]
) -> tuple[NDArray[np.float64], Rows]:
    """Ids as sorted numbers, and their rows: the `most` smallest in each range, and any others that were handed out."""
    values, rows, ours = np.empty(0), np.empty(0, np.int64), np.array(list(handed), np.int64)
    lows, highs = np.array(sorted(ranges)).reshape(-1, 2).T
    reach = np.append(np.maximum.accumulate(highs), -np.inf)
    for start, ids in numbered(state.ids.blocks() if ranges else ()):
        stored = (ids if ids.dtype.is_integer() else id_texts(ids)).cast(pl.Float64, strict=False).to_numpy()
        inside = np.flatnonzero(stored <= reach[lows.searchsorted(stored, "right") - 1])
        values, rows = np.append(values, stored[inside]), np.append(rows, start + inside)
        order = np.argsort(values, kind="stable")
        values, rows = values[order], rows[order]
        firsts = values.searchsorted(lows)
        ends = np.minimum(values.searchsorted(highs, "right"), firsts + most)
        depth = np.bincount(firsts, minlength=len(rows) + 1) - np.bincount(ends, minlength=len(rows) + 1)
        kept = (depth.cumsum()[:-1] > 0) | np.isin(rows, ours)
        values, rows = values[kept], rows[kept]
    return values, rows


def _lost(text: str, value: float) -> float:
    """How far the id can be from this number."""
    if (shape := _AS_SAVED.fullmatch(text)) and shape[2] and abs(value) >= _SHORTENED_FROM:
        return float(max(0.5 * 10.0 ** (min(int(shape[2]), 300) - len(shape[1] or "")), abs(value) * 1e-14))
    # The last digits are zeros, or those of a float spelt in full.
    if text.isdecimal() and text[EXACT_DIGITS:] and (not text[EXACT_DIGITS:].strip("0") or _is_float(text, value)):
        return abs(value) * 1e-14
    return 0.0


def _is_float(text: str, value: float) -> bool:
    """Small floats spell every whole number, so it tells only if the float has 15 digits or is one of few."""
    return text == f"{value:.0f}" and (value == float(f"{value:.15g}") or value > 2.0**57)


def _fitting(state: State, options: dict[int, list[int]], cells: pl.DataFrame) -> dict[int, list[int]]:
    """Of the rows that each line may name, those that have its cells."""
    pairs = [(at, row) for at, rows in options.items() for row in rows]
    if not pairs or not cells.width:
        return {}
    _, differs = compare(cells[[at for at, _ in pairs]], state.table.frame(cells.columns, [row for _, row in pairs]))
    fitting: dict[int, list[int]] = {}
    for (at, row), wrong in zip(pairs, differs.sum(axis=1).tolist(), strict=True):
        if not wrong:
            fitting.setdefault(at, []).append(row)
    return fitting

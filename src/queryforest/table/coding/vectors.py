"""A column of vectors, such as embeddings, as one numeric input for each place."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import CellTypeError, CodeRemedy, TableError
from queryforest.table.coding.cuts import cut_numbers
from queryforest.table.columns import Cells, Rows, leave_out
from queryforest.table.schema import Input
from queryforest.table.values import is_gap, spelling

if TYPE_CHECKING:
    import polars as pl

MOST_PLACES = 8192
_STEP_ROWS = 1024  # Read at once, since each number may be a Python object on the way.
_SAMPLE_ROWS = 8192
_PROBES = 30
_SHOWN = 3
_NO_NUMBER = frozenset({"null", "None", "NA"})
_FEWEST_BARE = 8  # Fewer numbers without brackets may be a telephone number or a sum of money.
_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")  # as NumPy prints the numbers in a list
_WRAPPED = re.compile(
    r"(?:array|tensor)\(\[+([^][]*)\]+[^][]*\)"  # with a type or a device after the numbers
    r"|\[\[([^][]*)\]\]|\[([^][]*)\]|\{([^{}]*)\}"
    r"|\(([^(),]*, [^()]*)\)"  # The space tells a tuple from (1,234), which is an accountant's -1234.
)


def holds_vectors(cells: Cells, rows: NDArray[np.int64]) -> bool:
    """Whether these rows are, or spell, lists of numbers that nearly all have one length."""
    if cells.form != "loose":
        return False
    lengths, lists = list[int](), False
    for cell in islice((cell for lot in _strata(cells, rows) for cell in lot if not _is_empty(cell)), _PROBES):
        if isinstance(cell, list | np.ndarray):
            lists = True
            if (vector := _parse(cell)) is None and not lengths:
                return False
        elif (vector := _recognised(cell)) is None and _is_shortened(cell):
            return True  # It is refused by name when it is read.
        lengths.append(0 if vector is None else len(vector))
    length, count = Counter(lengths).most_common(1)[0] if lengths else (0, 0)
    alike = count >= 0.9 * len(lengths)
    return (alike or len(lengths) < 10) if lists else length > 1 and alike


def learn_vectors(cells: Cells, rows: NDArray[np.int64], max_bins: int | None) -> list[Input]:
    """The inputs of a column, from these rows. There are none if it has only gaps."""
    vectors: list[NDArray[np.float64]] = []
    name, n_read = cells.name, 0
    for stratum in _strata(cells, rows):
        vectors += [_vector(name, cell) for cell in stratum if not _is_empty(cell)]
        n_read += len(stratum)
        if len(vectors) >= _SAMPLE_ROWS and max_bins is not None:
            break
    if not vectors:
        return []
    width = Counter(map(len, vectors)).most_common(1)[0][0]
    if width > MOST_PLACES:
        raise TableError(f'Column "{name}" has vectors of {width:,} numbers, and the limit is {MOST_PLACES:,}.')
    inputs = []
    for place, numbers in enumerate(np.array([_of_width(name, vector, width) for vector in vectors]).T):
        counts, cuts = cut_numbers(numbers, max_bins)
        counts[0] += n_read - len(vectors)
        inputs.append(Input(f"{name}[{place}]", "numeric", counts, cuts, source=name, role="place", part=str(place)))
    return inputs


def read_vectors(cells: Cells, rows: Rows, width: int) -> NDArray[np.float64]:
    """(width, rows), with NaN for a gap."""
    given = cells.lists(rows)
    numbers = np.full((len(given), width), np.nan)
    for own, cell in zip(numbers, given, strict=True):
        if not _is_empty(cell):
            own[:] = _of_width(cells.name, _vector(cells.name, cell), width)
    return numbers.T


def vector_series(name: str, cells: Iterable[Any]) -> "pl.Series | None":
    """Objects as a polars column, if some are lists of numbers of one length and the others gaps."""
    import polars as pl

    vectors: list[NDArray[np.float64]] = []
    places: list[int | None] = []
    for cell in cells:
        if _is_empty(cell):
            places.append(None)
        elif _is_list(cell) and (vector := _parse(cell)) is not None:
            places.append(len(vectors))
            vectors.append(vector)
        else:
            return None
    if len(set(map(len, vectors))) != 1:
        return None
    return pl.Series(name, np.array(vectors)).cast(pl.List(pl.Float64)).gather(pl.Series(places))


def cell_text(cell: Any) -> str:
    """Any cell for people to read: a long vector as its first numbers and its length."""
    vector = _recognised(cell)
    if vector is None or len(vector) <= _SHOWN + 1:
        return cell if isinstance(cell, str) else spelling(cell)
    return f"[{', '.join(f'{number:.3g}' for number in vector[:_SHOWN])}, ... {len(vector):,} numbers]"


def _strata(cells: Cells, rows: NDArray[np.int64]) -> Iterator[Sequence[Any]]:
    """All these rows' cells, in lots that are each spread over all of them."""
    count = -(-len(rows) // _STEP_ROWS)
    return (cells.lists(rows[first::count]) for first in range(count))


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, np.ndarray):
        return not cell.size
    if isinstance(cell, list | tuple | dict | set):
        return not cell
    if isinstance(cell, str) and cell.startswith(("[", "(", "{")):
        return not cell.strip("[](){} ")
    return is_gap(cell)


def _is_shortened(cell: Any) -> bool:
    """NumPy prints a long array with dots for its middle, and pandas writes that to a CSV file."""
    return isinstance(cell, str) and "..." in cell and _recognised(re.sub(r"\s\.\.\.,?\s", " ", cell)) is not None


def _recognised(cell: Any) -> NDArray[np.float64] | None:
    """As `_parse`, for a column that is not known to hold vectors. Numbers without brackets must be many fractions."""
    vector = _parse(cell)
    if vector is None or not isinstance(cell, str) or _WRAPPED.fullmatch(_plain_numbers(cell)):
        return vector
    return vector if len(vector) >= _FEWEST_BARE and "." in cell else None


def _plain_numbers(text: str) -> str:
    return _SCALAR.sub(r"\1", text.strip())


def _parse(cell: Any) -> NDArray[np.float64] | None:
    if isinstance(cell, str):
        text = _plain_numbers(cell)
        if wrapped := _WRAPPED.fullmatch(text):
            text = wrapped[wrapped.lastindex or 0]
        if "_" in text:
            return None
        # With commas, spaces do not separate: "[0,1 0,2]" must not become four numbers.
        items = [item.strip() for item in text.split(next((mark for mark in ";," if mark in text), None))]
        cell = ["nan" if item in _NO_NUMBER else item for item in items]
    elif not _is_list(cell) or (len(cell) and isinstance(cell[0], str | bytes | complex | np.datetime64)):
        return None
    try:
        vector = np.array(cell, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return vector.ravel() if vector.shape[:-1] in ((), (1,)) else None  # Encoders give one text as a batch of one.


def _vector(name: str, cell: Any) -> NDArray[np.float64]:
    if (vector := _parse(cell)) is not None:
        return vector
    if _is_shortened(cell):
        raise TableError(
            f'Column "{name}" holds vectors that were cut short with "..." when they were saved.',
            "Save them again as lists, or as Parquet.",
            CodeRemedy("`.tolist()` makes a list of an array."),
        )
    raise CellTypeError(
        f'Column "{name}" holds vectors, but {str(cell)[:60]!r} is no list of numbers such as [0.1, 0.2].',
        "Correct or empty the cell.",
        leave_out(name),
    )


def _of_width(name: str, vector: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    if len(vector) != width:
        raise TableError(
            f'Column "{name}" holds vectors of {width:,} numbers, but {cell_text(vector)} has {len(vector):,}.',
            "Give all of them one length.",
            leave_out(name),
        )
    return vector

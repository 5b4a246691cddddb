"""How large a file may be. Each limit is far above real use, and is there to refuse a broken file quickly."""

from tempfile import gettempdir

from queryforest.errors import TableError

MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 2**22
MAX_CELL = 1_000_000  # characters
MAX_LINE = 64_000_000  # characters
UNPACKED_ALLOWANCE = 2**30  # bytes that any packed file may grow to
MAX_PACKING_RATIO = 200  # beyond the allowance
MAX_ROWS = 2_000_000_000  # of a project
MAX_FIRST_LABELS = 5_000_000  # in a table's target column. Labels are held in memory.

# The most that is read at once from a file that is streamed.
BLOCK_ROWS, BLOCK_CELLS, BLOCK_BYTES = 1_024_000, 2**24, 2**27
PACKING = 4  # about how much larger text is in memory than in Parquet
BUCKET_ROWS = 2_000_000  # of ids that are compared at once


def block_rows(columns: int, row_bytes: float = 0) -> int:
    return max(1, min(BLOCK_ROWS, BLOCK_CELLS // max(columns, 1), int(BLOCK_BYTES / max(row_bytes, 1))))


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise TableError(f"That makes {count:,} rows, and a project holds {MAX_ROWS:,}.", "Leave some out.")


def check_columns(count: int, file: str) -> None:
    if count > MAX_COLUMNS:
        raise TableError(f"{file} has {count:,} columns, and the limit is {MAX_COLUMNS:,}.", "Leave some out.")


def check_unpacked(unpacked: int, packed: int, file: str) -> None:
    limit = max(UNPACKED_ALLOWANCE, MAX_PACKING_RATIO * packed)
    if unpacked > limit:
        raise TableError(
            f"{file} unpacks to more than {limit:,} bytes, the limit for a file of its size.",
            "If it really is that large, give it as plain CSV or as Parquet.",
        )


def no_room(error: OSError) -> TableError:
    return TableError(
        f"A large table needs room in the temporary folder {gettempdir()}: {error.strerror or error}.",
        "Free some, or name another folder in the variable TMPDIR.",
    )


def long_cell(place: str) -> TableError:
    return TableError(
        f"{place}: a cell is longer than the limit of {MAX_CELL:,} characters.",
        "Shorten it, or look for a quote that is never closed.",
    )

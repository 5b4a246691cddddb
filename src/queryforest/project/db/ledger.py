"""Each row's cost, in packed runs, so that `status` can add up what was spent without reading the rows."""

import math
import zlib
from collections.abc import Sequence
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from queryforest.project.db.handouts import SECOND_OPINION, numbers
from queryforest.project.settings import FIRST_LABELS

_RUN = 4096  # rows


def store(db: Connection, costs: NDArray[np.float64] | None, start: int = 0) -> None:
    """The costs of the rows from `start` on."""
    if costs is not None:
        db.execute("DELETE FROM costs WHERE start >= ?", [start])
        runs = ((at, costs[at : at + _RUN].astype("<f8").tobytes()) for at in range(0, len(costs), _RUN))
        db.executemany("INSERT INTO costs VALUES (?, ?)", ((start + at, zlib.compress(run, 1)) for at, run in runs))


def load(db: Connection) -> NDArray[np.float64]:
    return np.concatenate([_unpacked(run) for (run,) in db.execute("SELECT packed FROM costs ORDER BY start")])


def total(db: Connection, rows: Sequence[int]) -> float:
    """What these rows cost. It unpacks only the runs that hold them."""
    ordered, starts = np.sort(np.array(rows, np.int64)), sorted(numbers(db, "SELECT start AS row FROM costs"))
    found: list[float] = []
    for start, own in zip(starts, np.split(ordered, np.searchsorted(ordered, starts[1:])), strict=True):
        if len(own):
            (run,) = db.execute("SELECT packed FROM costs WHERE start = ?", [start]).fetchone()
            found += _unpacked(run)[own - start].tolist()
    return float(f"{math.fsum(found):.14g}")


def spent(db: Connection) -> float:
    """A labelled row is paid for once, and again for each second opinion. Skips and the table's own labels are free."""
    select = """SELECT row FROM live e JOIN teachings t ON t.number = e.teaching
        LEFT JOIN batches b ON b.number = e.batch WHERE label IS NOT NULL AND t.person != ?
        GROUP BY row, CASE WHEN b.strategy = ? THEN b.number END"""
    return total(db, numbers(db, select, FIRST_LABELS, SECOND_OPINION))


def pending(db: Connection) -> float:
    return total(db, numbers(db, "SELECT row FROM pending"))


def _unpacked(run: bytes) -> NDArray[np.float64]:
    return np.frombuffer(zlib.decompress(run), "<f8")

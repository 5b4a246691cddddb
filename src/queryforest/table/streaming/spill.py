"""Arrays and frames that wait in a temporary file, and are mapped into memory only while they are read."""

import mmap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.table.limits import no_room

Packed = NDArray[np.uint8]

_ALIGNMENT = 64  # bytes


def spill(groups: Iterable[Sequence[NDArray[Any]]]) -> list[list[NDArray[Any]]]:
    """The same arrays, on disk. Their file has no name, so it goes with the last of them, or with a killed process."""
    places = []
    with _room():
        file = TemporaryFile(buffering=0)  # noqa: SIM115
    with file:
        for arrays in groups:
            with _room(), open(file.fileno(), "wb", closefd=False) as sink:
                places.append([(_append(sink, array), array.dtype, array.shape) for array in arrays])
        content = mmap.mmap(file.fileno(), 0) if file.tell() else b""
    return [[np.ndarray(shape, dtype, content, start) for start, dtype, shape in own] for own in places]


def spill_frames(frames: Iterable[pl.DataFrame]) -> list[Packed]:
    return [packed for (packed,) in spill([pack(frame)] for frame in frames)]


def pack(frame: pl.DataFrame) -> Packed:
    frame.rechunk().write_ipc(buffer := BytesIO(), compression="lz4")
    return np.frombuffer(buffer.getvalue(), np.uint8)


def unpack(packed: Packed, places: list[int] | None = None) -> pl.DataFrame:
    """All columns, or those at these places."""
    scan = pl.scan_ipc(packed.tobytes())
    return (scan if places is None else scan.select(pl.nth(places))).collect()


def _append(sink: Any, array: NDArray[Any]) -> int:
    start: int = sink.tell()
    sink.write(np.ascontiguousarray(array).data)
    sink.write(bytes(-array.nbytes % _ALIGNMENT))
    return start


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_room(error) from error

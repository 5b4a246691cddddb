"""The vectors of texts on disk, so that no text is embedded twice. Memory holds 16 bytes for each."""

import hashlib
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

Keys = NDArray[np.uint64]  # (texts, 2): the 128 bits of each text's hash
Vectors = NDArray[np.float16]  # (texts, places). Half precision is still finer than a place's 255 codes.

_SCANNED = 8192  # records read at once


def keys_of(texts: Sequence[str]) -> Keys:
    hashes = (hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest() for text in texts)
    return np.frombuffer(b"".join(hashes), "<u8").reshape(-1, 2)


class VectorStore:
    """A file that only grows, of records with a key, a vector and a checksum. Threads and processes can share it.

    A record that is cut short or damaged counts as absent. Without a path the file is temporary, and has no name.
    """

    def __init__(self, path: Path | None, width: int) -> None:
        self._path, self._lock = path, threading.Lock()
        self._record = np.dtype([("key", "<u8", (2,)), ("vector", "<f2", (width,)), ("checksum", "<u4")])
        self._temporary: IO[bytes] | None = None
        self._forget()

    def has(self, keys: Keys) -> NDArray[np.bool_]:
        """Which keys have a record, without reading those."""
        with suppress(OSError), self._opened("rb") as file:
            return self._find(file, keys) >= 0
        return np.zeros(len(keys), np.bool_)

    def read(self, keys: Keys) -> tuple[NDArray[np.bool_], Vectors]:
        """Which keys have a sound record, and a vector for each key."""
        records, size = np.zeros(len(keys), self._record), self._record.itemsize
        with suppress(OSError), self._opened("rb") as file:
            for number, content in zip(self._find(file, keys).tolist(), _bytes(records), strict=True):
                if number >= 0:
                    file.seek(number * size)
                    file.readinto(content)
        sound = (records["key"] == keys).all(axis=1) & (records["checksum"] == _checksums(records))
        return sound, records["vector"]

    def keep(self, keys: Keys, vectors: Vectors) -> bool:
        """Whether they could be written. Work goes on without that on a full disk or in a read-only folder."""
        records = np.zeros(len(keys), self._record)
        records["key"], records["vector"] = keys, vectors
        records["checksum"] = _checksums(records)
        with suppress(OSError), self._opened("ab") as file:
            torn = -file.seek(0, os.SEEK_END) % self._record.itemsize
            content = bytes(torn) + records.tobytes()
            return bool(file.write(content) == len(content))
        return False

    @contextmanager
    def _opened(self, mode: str) -> Iterator[Any]:
        with self._lock:
            if self._path is None:
                self._temporary = self._temporary or TemporaryFile(buffering=0)  # noqa: SIM115
                yield self._temporary
            elif mode == "rb":
                with self._path.open(mode, buffering=0) as file:
                    yield file
            else:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(self._path.with_suffix(".lock")), self._path.open(mode, buffering=0) as file:
                    yield file

    def _forget(self) -> None:
        self._starts = np.zeros(0, np.uint64)  # the first half of each record's key, sorted
        self._numbers = np.zeros(0, np.int64)  # of those records. Among equal keys the newest is first.
        self._last = b""  # the last record that they cover

    def _find(self, file: Any, keys: Keys) -> NDArray[np.int64]:
        """Each key's record, or -1."""
        self._catch_up(file)
        if not len(self._starts):
            return np.full(len(keys), -1)
        places = self._starts.searchsorted(keys[:, 0]).clip(max=len(self._starts) - 1)
        return np.where(self._starts[places] == keys[:, 0], self._numbers[places], -1)

    def _catch_up(self, file: Any) -> None:
        """Index the records that anyone has added since the last call."""
        size = self._record.itemsize
        file.seek(len(self._starts) * size - len(self._last))
        if file.read(len(self._last)) != self._last:  # The file was deleted and begun again.
            self._forget()
        known, found, last = len(self._starts), [], self._last
        for start in range(known, stop := file.seek(0, os.SEEK_END) // size, _SCANNED):
            file.seek(start * size)
            content = file.read(min(stop - start, _SCANNED) * size)
            found.append(np.frombuffer(content, self._record)["key"][:, 0].copy())
            last = content[-size:]
        if found:
            starts = np.concatenate(found)
            order = np.lexsort((-np.arange(len(starts)), starts))
            at = self._starts.searchsorted(starts[order])
            merged = np.insert(self._starts, at, starts[order]), np.insert(self._numbers, at, known + order), last
            self._starts, self._numbers, self._last = merged


@cache
def temporary_store(digest: str, width: int) -> VectorStore:
    """This process's own for the text model with this digest, which its learners and models share."""
    return VectorStore(None, width)


@lru_cache(8)
def lasting_store(folder: Path, digest: str, width: int) -> VectorStore:
    return VectorStore(folder / f"{digest[:16]}.vectors", width)


# A forked child would share its parent's place in a file, and may find a lock held.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=temporary_store.cache_clear)
    os.register_at_fork(after_in_child=lasting_store.cache_clear)


def _bytes(records: NDArray[Any]) -> NDArray[np.uint8]:
    return records.view(np.uint8).reshape(len(records), records.itemsize)


def _checksums(records: NDArray[Any]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(content[:-4]) for content in _bytes(records)], np.uint32)

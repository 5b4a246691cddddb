"""`cache/`: each part's codes, mapped into memory when they are needed. What is missing or damaged is made again."""

import hashlib
import mmap
import zlib
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from queryforest.project.store import PartFile, StoredTable
from queryforest.table.pool import Part, Pool
from queryforest.table.schema import Schema

FOLDER = "cache"


class CodeCache:
    """A file holds a part's (inputs, rows) codes and their checksum. Its name ties it to the part and the schema."""

    def __init__(self, folder: Path, schema: Schema) -> None:
        self._folder, self.schema = folder / FOLDER, schema
        self._suffix = f".{hashlib.sha256(schema.to_json().encode()).hexdigest()[:16]}.codes"

    def path(self, part: PartFile) -> Path:
        return self._folder / f"{Path(part.file).stem}{self._suffix}"

    def pool(self, table: StoredTable, n_jobs: int | None) -> Pool:
        return Pool(tuple(_CachedPart(self, table, number) for number in range(len(table.parts))), n_jobs)

    def keep(self, part: PartFile, codes: NDArray[np.uint8]) -> bool:
        """Whether the codes could be written. Work goes on without them on a full disk or in a read-only folder."""
        path = self.path(part)
        temporary = path.with_name(f"{uuid4().hex}.tmp")
        try:
            self._folder.mkdir(exist_ok=True)
            with temporary.open("wb") as file:
                file.write(codes.data)
                file.write(checksum(path, codes))
            temporary.replace(path)
        except OSError:
            with suppress(OSError):
                temporary.unlink()
            return False
        return True

    def drop_others(self) -> None:
        """Delete the codes of other schemas."""
        for path in self._folder.glob("*.codes"):
            if not path.name.endswith(self._suffix):
                with suppress(OSError):
                    path.unlink()


def checksum(path: Path, codes: NDArray[np.uint8]) -> bytes:
    return zlib.crc32(codes.data, zlib.crc32(path.name.encode())).to_bytes(4)


class _CachedPart(Part):
    """The file is mapped for each use, so a pool of any size holds no memory and no open files between rounds."""

    def __init__(self, cache: CodeCache, table: StoredTable, number: int) -> None:
        self.start, self.shape = table.starts[number], (len(cache.schema.inputs), table.parts[number].rows)
        self._cache, self._table, self._number = cache, table, number
        self._path = cache.path(table.parts[number])
        self._checked: tuple[int, int] | None = None  # the file, as it was when its checksum held
        self._held: NDArray[np.uint8] | None = None

    def block(self) -> NDArray[np.uint8]:
        if self._held is not None:
            return self._held
        with suppress(OSError, ValueError):
            return self._mapped()
        from queryforest.table.coding import code_table

        codes = code_table(self._cache.schema, self._table.part(self._number), 1)
        if not self._cache.keep(self._table.parts[self._number], codes):
            self._held = codes
        return codes

    def _mapped(self) -> NDArray[np.uint8]:
        status = self._path.stat()
        with self._path.open("rb") as file:
            # Copy-on-write, since Numba would compile every kernel again for a read-only array.
            content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        codes, version = content[:-4].reshape(self.shape), (status.st_ino, status.st_mtime_ns)
        if version != self._checked and content[-4:].tobytes() != checksum(self._path, codes):
            raise ValueError("The checksum differs.")
        self._checked = version
        return codes

"""`cache/`: each part's codes, mapped into memory when they are needed. What is missing or damaged is made again."""

import hashlib
import mmap
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.sparse import Block, SparseCodes
from queryforest.project.storage.store import PartFile, StoredTable
from queryforest.table.pool import Part, Pool
from queryforest.table.schema import Schema

FOLDER = "cache"


class CodeCache:
    """A file holds a part's (inputs, rows) codes and their checksum. Its name ties it to the part and the schema."""

    def __init__(self, folder: Path, schema: Schema) -> None:
        self._folder, self.schema = folder / FOLDER, schema
        self._suffix = f".{hashlib.sha256(schema.to_json().encode()).hexdigest()[:16]}.codes"

    def path(self, part: PartFile, sparse: bool = False) -> Path:
        return self._folder / f"{Path(part.file).stem}{'.sparse' * sparse}{self._suffix}"

    def pool(self, table: StoredTable, n_jobs: int | None) -> Pool:
        return Pool(tuple(_CachedPart(self, table, number) for number in range(len(table.parts))), n_jobs)

    def keep(self, part: PartFile, codes: Block) -> bool:
        """Whether the codes could be written. Work goes on without them on a full disk or in a read-only folder."""
        sparse = isinstance(codes, SparseCodes)
        path, content = self.path(part, sparse), _packed(codes) if sparse else codes
        temporary = path.with_name(f"{uuid4().hex}.tmp")
        try:
            self._folder.mkdir(exist_ok=True)
            with temporary.open("wb") as file:
                file.write(content.data)
                file.write(_checksum(path, content))
            temporary.replace(path)
        except OSError:
            with suppress(OSError):
                temporary.unlink()
            return False
        return True

    def drop_others(self) -> None:
        """Delete the codes of other schemas, and those that a killed process had half written."""
        for path in self._folder.glob("*"):
            if path.suffix in (".codes", ".tmp") and not path.name.endswith(self._suffix):
                with suppress(OSError):
                    path.unlink()


def _checksum(path: Path, codes: NDArray[np.uint8]) -> bytes:
    return zlib.crc32(codes.data, zlib.crc32(path.name.encode())).to_bytes(4)


def _packed(codes: SparseCodes) -> NDArray[np.uint8]:
    """Two lengths and then the arrays, those of the widest numbers first, so that each is aligned."""
    wide = np.concatenate([[len(codes.dense), len(codes.codes)], codes.starts, codes.dense_inputs], dtype="<i8")
    arrays: list[NDArray[Any]] = [wide, codes.inputs.astype("<i4"), codes.codes, codes.defaults, codes.dense.ravel()]
    return np.concatenate([array.view(np.uint8) for array in arrays])


def _unpacked(content: NDArray[np.uint8], n_inputs: int, n_rows: int) -> SparseCodes:
    n_dense, n_cells = content[:16].view("<i8").tolist()
    ends = np.cumsum([16, 8 * (n_rows + 1), 8 * n_dense, 4 * n_cells, n_cells, n_inputs])
    _, starts, dense_inputs, inputs, codes, defaults, dense = np.split(content, ends)
    return SparseCodes(
        dense.reshape(n_dense, n_rows),
        dense_inputs.view("<i8"),
        defaults,
        starts.view("<i8"),
        inputs.view("<i4"),
        codes,
    )


class _CachedPart(Part):
    """The file is mapped for each use, so a pool of any size holds no memory and no open files between rounds."""

    def __init__(self, cache: CodeCache, table: StoredTable, number: int) -> None:
        self.start, self.shape = table.starts[number], (len(cache.schema.inputs), table.parts[number].rows)
        self._cache, self._table, self._number = cache, table, number
        self._checked: tuple[int, int] | None = None  # the file, as it was when its checksum held
        self._held: Block | None = None

    def block(self) -> Block:
        if self._held is not None:
            return self._held
        part = self._table.parts[self._number]
        with suppress(OSError, ValueError):
            return self._mapped(self._cache.path(part)).reshape(self.shape)
        with suppress(OSError, ValueError):
            return _unpacked(self._mapped(self._cache.path(part, sparse=True)), *self.shape)
        from queryforest.table.coding.coder import code_block

        codes = code_block(self._cache.schema, self._table.part(self._number), 1)
        if not self._cache.keep(part, codes):
            self._held = codes
        return codes

    def _mapped(self, path: Path) -> NDArray[np.uint8]:
        status = path.stat()
        with path.open("rb") as file:
            # Copy-on-write, since Numba would compile every kernel again for a read-only array.
            content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        version = status.st_ino, status.st_mtime_ns
        if version != self._checked and content[-4:].tobytes() != _checksum(path, content[:-4]):
            raise ValueError("The checksum differs.")
        self._checked = version
        return content[:-4]

"""The container of a model file: a zip of JSON and `.npy` members, read with no trust in what it declares."""

import io
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from queryforest.engine.trees import NODE, SURROGATE
from queryforest.errors import ModelError

UNPACKED_ALLOWANCE = 2**28  # bytes that any file may grow to
MOST_PACKING_RATIO = 300  # Beyond the allowance. The level that we pack at reaches about 230, on nothing but zeros.

# Records are stored without their padding, which holds whatever was in memory.
_PACKED = {dtype: np.dtype([(name, dtype[name]) for name in dtype.names or ()]) for dtype in (NODE, SURROGATE)}


def write_archive(path: Path, members: Mapping[str, str | NDArray[Any]]) -> None:
    """Members carry no time, so equal models give equal files."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o644 << 16
            archive.writestr(info, member if isinstance(member, str) else _to_npy(member), zipfile.ZIP_DEFLATED, 1)


def _to_npy(array: NDArray[Any]) -> memoryview:
    buffer = io.BytesIO()
    npy.write_array(buffer, array.astype(_PACKED.get(array.dtype, array.dtype), order="C"), (1, 0), allow_pickle=False)
    return buffer.getbuffer()


class Members:
    """Each member can be taken once, so a model in memory is no larger than its unpacked file."""

    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._left = archive, {info.filename: info for info in archive.infolist()}
        limit = max(UNPACKED_ALLOWANCE, MOST_PACKING_RATIO * path.stat().st_size)
        if sum(info.file_size for info in self._left.values()) > limit:
            raise ModelError(f"{path} unpacks to over {limit:,} bytes, which no model file of its size does.")

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def take(self, name: str) -> bytes:
        info = self._left.pop(name)
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is packed in an unknown way")
        with self._archive.open(info) as member:
            return member.read(info.file_size + 1)  # One more, to reach the end, where the checksum is compared.

    def take_array(self, name: str) -> NDArray[Any]:
        """`numpy.load` would allocate whatever size the header names."""
        content = self.take(name)
        source = io.BytesIO(content)
        npy.read_magic(source)
        shape, fortran_order, stored = npy.read_array_header_1_0(source)
        dtype = next((dtype for dtype, packed in _PACKED.items() if packed == stored), stored)
        if fortran_order or not (dtype in _PACKED or (dtype.kind in "biuf" and dtype.isnative)):
            raise ValueError(f"{name} is no array of numbers")
        if math.prod(shape) * stored.itemsize != len(content) - source.tell():
            raise ValueError(f"{name} does not have the size that it declares")
        return np.frombuffer(content, stored, offset=source.tell()).reshape(shape).astype(dtype)

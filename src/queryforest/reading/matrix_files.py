"""Sparse matrices in files: svmlight text, and SciPy's `.npz`."""

import gzip
import os
import re
import warnings
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest.atomic import atomic_write
from queryforest.errors import CodeRemedy, QueryForestWarning, TableError
from queryforest.reading import unpacking
from queryforest.scratch import scratch_folder
from queryforest.table import limits
from queryforest.table.numbered import Positions
from queryforest.table.schema import Schema

if TYPE_CHECKING:
    from queryforest.table.matrix import SparseTable

LABELS = "label"  # The name of the file's labels as a column.
_ENDINGS = (".svm", ".svmlight", ".libsvm")
_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
_LINE = re.compile(rb"\s*(?:[-+\d.eE]+|nan|\?)?(?:\s*(?:qid|\d+):[-+\w.]+(?!\S))*+\s*")
_NO_LABEL = re.compile(rb"^\s*(?:\?(?!\S)|(?=(?:qid|\d+):))")
_SNIFFED = 4096  # bytes
_ROW_ALLOWANCE = 2**24  # Empty rows take no room in a file, but they do in memory.
_SURE = 5  # standard errors
_ALIKE = "Check that both files count their indices from the same number, 0 or 1."


@dataclass(frozen=True)
class SparseFile:
    """Column i of the matrix is the file's index i. So a file that counts from 1 has an empty first column."""

    name: str
    format: str
    matrix: Any
    labels: NDArray[Any] | None

    def table(self, schema: Schema | None = None) -> "SparseTable":
        """The rows. With a `schema`, they are in the columns that it was learned from."""
        from queryforest.table.matrix import SparseTable

        return SparseTable.of(self.matrix if schema is None else self._fitted(schema), self.labels)

    def _fitted(self, schema: Schema) -> Any:
        (n_rows, width), wanted = self.matrix.shape, len(schema.columns)
        if schema.named:
            raise TableError(f"{self.name} has numbered columns, and named ones are needed.", "Give a table as before.")
        if self.format == "npz":
            if width != wanted:
                shifted = width == wanted - 1 and schema.columns[0].kind == "constant"
                hint = " If the first rows were svmlight that counts from 1, put an empty column in front." * shifted
                raise TableError(f"{self.name} has {width:,} columns, but {wanted:,} are expected.{hint}")
            return self.matrix
        counts = np.bincount(self.matrix.indices[self.matrix.data != 0], minlength=wanted)
        self._check_numbering(counts, _filled_shares(schema))
        if beyond := counts[wanted:].sum():
            message = f"{self.name} has indices up to {width - 1}, and the first rows had none above {wanted - 1}."
            warnings.warn(f"{message} Cells left out: {beyond:,}. {_ALIKE}", QueryForestWarning, stacklevel=2)
        fitted = self.matrix.copy()
        fitted.resize(n_rows, wanted)
        return fitted

    def _check_numbering(self, counts: NDArray[np.int64], shares: NDArray[np.float64]) -> None:
        """The format does not say whether indices start at 0 or at 1, but the columns that are filled do."""
        logs = np.log(np.pad(shares, (1, len(counts) - len(shares) + 1)) + 1e-3)
        for gains, start in ((logs[2:] - logs[1:-1], 0), (logs[:-2] - logs[1:-1], 1)):
            if counts @ gains > _SURE * np.sqrt(counts @ gains**2):
                raise TableError(
                    f"{self.name} seems to count its indices from {start}, and the first rows counted from "
                    f"{1 - start}.",
                    "Write it again as they were.",
                    CodeRemedy("In scikit-learn, give zero_based={}.", bool(start)),
                )
        if (counts[0] and not shares[0]) or (not counts[0] and shares[0] * self.matrix.shape[0] >= 1):
            message = f"{self.name} {'uses' if counts[0] else 'lacks'} index 0, unlike the first rows. {_ALIKE}"
            warnings.warn(message, QueryForestWarning, stacklevel=2)


def _filled_shares(schema: Schema) -> NDArray[np.float64]:
    """How often each column is not 0. A single tree's schema tells only whether it ever is."""
    listed, varies = schema.listed_columns, np.zeros(len(schema.columns))
    numbers = range(len(listed)) if len(listed) == len(varies) else [Positions(len(varies))[c.name] for c in listed]
    varies[numbers] = [column.kind != "constant" for column in listed]
    shares, places = varies.copy(), {column.name: place for place, column in zip(numbers, listed, strict=True)}
    for each in schema.inputs:
        if each.kind == "numeric":
            if varies[places[each.name]] and not len(each.cuts) and not each.counts[0]:
                return varies
            shares[places[each.name]] = 1 - each.counts[1 + each.cuts.searchsorted(0)] / each.counts.sum()
    return shares


def has_sparse_ending(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(".npz") or name.removesuffix(".gz").endswith(_ENDINGS)


def is_sparse_file(data: Any) -> bool:
    """By its ending or, since svmlight files often have none, by its first lines."""
    if not isinstance(data, str | os.PathLike):
        return False
    path = Path(data).expanduser()
    if has_sparse_ending(path):
        return True
    with suppress(OSError, EOFError, zlib.error):  # The reader of tables names the fault.
        if path.is_file() and not path.name.lower().removesuffix(".gz").endswith(_TABLE_ENDINGS):
            with path.open("rb") as file:
                start = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == unpacking.GZIP else file).read(_SNIFFED)
            whole = start if len(start) < _SNIFFED else start.rpartition(b" ")[0]
            lines = [line.partition(b"#")[0] for line in whole.removeprefix(BOM_UTF8).splitlines()]
            return all(map(_LINE.fullmatch, lines)) and any(line.count(b":") > 1 for line in lines)
    return False


def is_sparse(data: Any) -> bool:
    """Whether it is such a file, or a SciPy matrix."""
    return is_sparse_file(data) or type(data).__module__.startswith("scipy.sparse")


def read_sparse(location: str | os.PathLike[str]) -> SparseFile:
    path = Path(location).expanduser()
    if not path.is_file():
        raise TableError(f"There is no file {path}.")
    with unpacking.failures_named(path):
        found = _read_npz(path) if path.suffix.lower() == ".npz" else _read_svmlight(path)
    rows, columns = found.matrix.shape
    most_rows = max(_ROW_ALLOWANCE, limits.MAX_PACKING_RATIO * path.stat().st_size)
    if not rows or not columns:
        raise TableError(f"{path.name} has no {'columns' if rows else 'rows'}.")
    if rows > most_rows or columns > limits.MAX_SPARSE_COLUMNS:
        raise TableError(
            f"{path.name} has {rows:,} rows and {columns:,} columns, and the limits for a file of its size are "
            f"{most_rows:,} and {limits.MAX_SPARSE_COLUMNS:,}."
        )
    return found


def load_matrix(source: Path | IO[bytes]) -> Any:
    """Nothing is unpickled, and every index is checked, since SciPy's loops and ours trust them."""
    from scipy.sparse import load_npz

    matrix = load_npz(source)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError("it needs 2 dimensions and real numbers")
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this where the last one is 0.
            raise ValueError("its index pointers fall")
    return matrix


def _read_npz(path: Path) -> SparseFile:
    unpacking.check_archive(path, path.name)
    try:
        matrix = load_matrix(path)
        with np.load(path, allow_pickle=False) as members:
            labels = members.get("labels")
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, ArithmeticError, MemoryError) as error:
        raise TableError(
            f"{path.name} is not a matrix as SciPy saves sparse ones, with at most an array of numbers or text as its "
            f"labels: {str(error).replace(str(path), path.name).rstrip('.')}."
        ) from error
    if labels is not None and (np.shape(labels) != matrix.shape[:1] or labels.dtype.kind not in "biufU"):
        raise TableError(f'"labels" in {path.name} must be a number or text for each of its {matrix.shape[0]:,} rows.')
    return SparseFile(path.name, "npz", matrix, labels)


class _Lines:
    """A file that knows which line was last read, which scikit-learn's errors do not say. No label is NaN."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.read, self.number = file, file.read, 0

    def __iter__(self) -> Iterator[bytes]:
        for line in chain.from_iterable(map(bytes.splitlines, self._file)):
            self.number += 1
            yield _NO_LABEL.sub(b"nan ", line.removeprefix(BOM_UTF8), count=1)


def _read_svmlight(path: Path) -> SparseFile:
    from sklearn.datasets import load_svmlight_file

    with scratch_folder() as scratch:
        text = unpacking.gunzipped(path, scratch / "unpacked")
        text = unpacking.as_utf8(text, unpacking.find_encoding(text), scratch / "text")
        with text.open("rb") as file:
            lines = _Lines(file)
            try:
                matrix, labels = load_svmlight_file(lines, zero_based=True)
            except (ValueError, OverflowError) as error:
                raise TableError(
                    f"{path.name}, line {lines.number}: {str(error).rstrip('.'):.200}. A line of svmlight is one "
                    'number as its label, and then rising indices with their values: "1 3:0.5 17:2".'
                ) from error
    return SparseFile(path.name, "svmlight", matrix, None if np.isnan(labels).all() else labels)


def write_sparse(matrix: Any, labels: NDArray[Any], path: Path) -> None:
    """A file that `read_sparse` gives back, in the format that its ending names."""
    from scipy.sparse import save_npz

    is_npz = path.suffix.lower() == ".npz"
    if not is_npz and labels.dtype.kind not in "biuf":
        raise TableError("The labels of svmlight are numbers, and these are text.", "Write .npz.")
    with atomic_write(path) as temporary, temporary.open("w+b") as file:
        if is_npz:
            save_npz(file, matrix)
            with zipfile.ZipFile(file, "a") as archive, archive.open("labels.npy", "w", force_zip64=True) as member:
                np.save(member, labels, allow_pickle=False)
            return
        with gzip.GzipFile("", "wb", fileobj=file) if path.suffix.lower() == ".gz" else file as text:
            for label, (start, stop) in zip((labels * 1).tolist(), pairwise(matrix.indptr), strict=True):
                cells = zip(matrix.indices[start:stop].tolist(), (matrix.data[start:stop] * 1).tolist(), strict=True)
                text.write(f"{label}{''.join(f' {index}:{value}' for index, value in cells)}\n".encode())

"""From a file as it was saved to plain UTF-8 on disk, which polars can stream."""

import codecs
import gzip
import re
import shutil
from itertools import islice
from pathlib import Path

import charset_normalizer
from charset_normalizer.md import mess_ratio

from queryforest.errors import TableError
from queryforest.table import limits

_CHUNK = 2**18  # bytes
_GARBLED = 0.8  # Western words score near 0, and Cyrillic or Japanese ones above 1.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference; short files fit many others by chance


def gunzipped(path: Path, target: Path, file: str) -> Path:
    packed = path.stat().st_size
    with gzip.open(path) as source, target.open("wb") as sink:
        while chunk := source.read(_CHUNK):
            sink.write(chunk)
            limits.check_unpacked(sink.tell(), packed, file)
    return target


def find_encoding(path: Path, file: str, earlier: str | None = None) -> str:
    """The bytes tell only which form of Unicode it is. Other text is taken to be as an `earlier` file was."""
    matches = charset_normalizer.from_bytes(
        _telling_bytes(path), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    fitting = [name for name in _ENCODINGS if any(name in match.could_be_from_charset for match in matches)]
    if fitting in ([], ["cp1252"]) and earlier and not codecs.lookup(earlier).name.startswith("utf"):
        return earlier
    if not fitting:
        raise not_text(file)
    return codecs.lookup(fitting[0]).name


def garbled(path: Path) -> str | None:
    """Some words of a file as Windows-1252 reads them, if they look like another script's bytes."""
    text = _telling_bytes(path).decode("cp1252", "replace")
    words = dict.fromkeys(word for word in re.split(r"[\s,;|]+", text) if not word.isascii())
    sample = " ".join(islice(words, 100))
    return sample[:40] if mess_ratio(sample, maximum_threshold=100) >= _GARBLED else None


def as_utf8(path: Path, encoding: str, target: Path) -> Path:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return path
    with path.open(encoding=encoding, newline="") as source, target.open("w", encoding="utf-8", newline="") as sink:
        shutil.copyfileobj(source, sink, _CHUNK)
    return target


def not_text(file: str) -> TableError:
    return TableError(
        f"{file} is not a table in a known format (CSV, TSV, xlsx, Parquet, JSON Lines): it holds markup or control "
        "characters. If it is text, name its encoding with encoding= (--encoding)."
    )


def _telling_bytes(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, however far down it lies."""
    with path.open("rb") as source:
        while chunk := source.read(_CHUNK):
            if not chunk.isascii():
                wide = b"\0" in chunk  # UTF-16 or UTF-32, where a line does not end with the byte of a line feed
                return chunk[:1024] if wide else chunk + source.readline(limits.MAX_LINE)
    return b"ascii"

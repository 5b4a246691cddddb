"""From a file as it was saved to plain UTF-8 on disk, which polars can stream."""

import codecs
import errno
import gzip
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from queryforest.errors import Option, Remedy, TableError
from queryforest.table import limits

GZIP = b"\x1f\x8b"
_CHUNK = 2**18  # bytes
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_SHOWN_WORDS = 3
NAME_ENCODING = Remedy("Name its encoding with {}, or save it again as UTF-8.", Option("encoding"))


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
    """Whatever keeps a file's bytes from being read, as an error that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise TableError(f"There is no file {path}.") from None
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "charmap")  # Python has that one name for all code pages.
        wanted = "text in one known encoding" if encoding == "charmap" else f"{encoding} text"
        raise TableError(f"{path.name} is not all {wanted}.", NAME_ENCODING) from error
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise TableError(f"{path.name} is damaged or cut short.", "Copy or export it again.") from error
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise limits.no_room(error) from error
        raise TableError(f"{path} cannot be read: {error.strerror or error}.") from error


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as source:
        return source.read(count)


def gunzipped(path: Path, target: Path) -> Path:
    """The file itself, if it is not packed."""
    if first_bytes(path, 2) != GZIP:
        return path
    packed = path.stat().st_size
    with gzip.open(path) as source, target.open("wb") as sink:
        while chunk := source.read(_CHUNK):
            sink.write(chunk)
            limits.check_unpacked(sink.tell(), packed, path.name)
    return target


def check_archive(path: Path, file: str) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), path.stat().st_size, file)


def find_encoding(path: Path, earlier: str | None = None) -> str:
    """The bytes tell only a form of Unicode. Other text is taken to be as an `earlier` file was, or Windows-1252."""
    found = charset_normalizer.from_bytes(
        _telling_bytes(path), cp_isolation=_UNICODE, threshold=100, preemptive_behaviour=False
    ).best()
    if found is not None:
        return codecs.lookup(found.encoding).name
    return earlier if earlier and not is_unicode(earlier) else "cp1252"


def is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def accented_words(decoded: Path) -> list[str]:
    """A few words of a file in UTF-8, by which its user can tell whether it was decoded rightly."""
    words = re.split(r'[ \t\r\n,;|"]+', _telling_bytes(decoded).decode(errors="replace"))
    return list(dict.fromkeys(word[:30] for word in words if not word.isascii()))[:_SHOWN_WORDS]


def as_utf8(path: Path, encoding: str, target: Path) -> Path:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return path
    with path.open(encoding=encoding, newline="") as source, target.open("w", encoding="utf-8", newline="") as sink:
        shutil.copyfileobj(source, sink, _CHUNK)
    return target


def _telling_bytes(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, however far down it lies."""
    with path.open("rb") as source:
        while chunk := source.read(_CHUNK):
            if not chunk.isascii():
                wide = b"\0" in chunk  # UTF-16 or UTF-32, where a line does not end with the byte of a line feed
                return chunk[:1024] if wide else chunk + source.readline(limits.MAX_LINE)
    return b"ascii"

"""From a file as it was saved to plain UTF-8 on disk, which polars can stream."""

import codecs
import errno
import gzip
import re
import shutil
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from queryforest.errors import Option, Remedy, TableError
from queryforest.table import limits

GZIP = b"\x1f\x8b"
_CHUNK = 2**18  # bytes
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_SHOWN_WORDS, _SEARCHED = 5, 4  # words, and the chunks in which they are sought
_BETWEEN_WORDS = re.compile(r'[ \t\r\n,;|"]+')


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
    """Whatever keeps a file's bytes from being read, as an error that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise TableError(f"There is no file {path}.") from None
    except UnicodeError as error:
        raise _undecodable(path.name, error) from error
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise TableError(f"{path.name} is damaged or cut short.", "Copy or export it again.") from error
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise limits.no_room(error) from error
        raise TableError(f"{path} cannot be read: {error.strerror or error}.") from error


def _undecodable(file: str, error: UnicodeError) -> TableError:
    cause = f"{file} is not all text in one known encoding"
    if isinstance(error, UnicodeDecodeError):
        near = error.object[max(error.start - 40, 0) & ~3 : error.end + 40].decode(error.encoding, "replace")
        cause += f": {encoding_name(error.encoding)} gives {_telling_words(near)}"
    return TableError(f"{cause}.", Remedy("Name its encoding with {}, or save it again as UTF-8.", Option("encoding")))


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
    """The bytes tell only a form of Unicode. Other text is taken to be as an `earlier` file was, or Windows-1252.

    The library is not offered a code page, since it would prefer that for some UTF-8 with signs such as `≥`.
    """
    import charset_normalizer

    found = charset_normalizer.from_bytes(
        _telling_bytes(path), cp_isolation=_UNICODE, threshold=100, preemptive_behaviour=False
    ).best()
    if found is not None:
        return codecs.lookup(found.encoding).name
    return earlier if earlier and not is_unicode(earlier) else "cp1252"


def is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def encoding_name(encoding: str) -> str:
    return encoding.replace("cp125", "Windows-125")


def accented_words(decoded: Path) -> str:
    """A few words of a file in UTF-8, by which its user can tell whether it was decoded rightly."""
    with decoded.open(encoding="utf-8", errors="replace") as source:
        chunks = iter(lambda: source.read(_CHUNK) + source.readline(_CHUNK), "")
        telling = (chunk for chunk in chunks if not chunk.isascii())
        return _telling_words(" ".join([*islice(telling, _SEARCHED), *deque(telling, maxlen=1)]))


def _telling_words(text: str) -> str:
    """Each shows a character that no other does. Those come first that mix letters and signs, as `z³y` does."""
    words = dict.fromkeys(word for word in _BETWEEN_WORDS.split(text) if not word.isascii())
    shown: list[str] = []
    seen = set(map(chr, range(128)))
    for word in sorted(words, key=lambda word: not _is_garbled(word)):
        if len(shown) < _SHOWN_WORDS and (new := [at for at, each in enumerate(word) if each not in seen]):
            shown.append(word[max(new[0] - 20, 0) :][:30])
            seen.update(shown[-1])
    return ", ".join(f'"{word}"' for word in shown)


def _is_garbled(word: str) -> bool:
    return any(map(str.isalpha, word)) and any(not (each.isascii() or each.isalpha()) for each in word)


def as_utf8(path: Path, encoding: str, target: Path) -> Path:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return path
    with path.open(encoding=encoding, newline="") as source, target.open("w", encoding="utf-8", newline="") as sink:
        try:
            shutil.copyfileobj(source, sink, _CHUNK)
        except UnicodeDecodeError as error:
            error.encoding = encoding  # Python has one name for all code pages.
            raise
    return target


def _telling_bytes(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, however far down it lies."""
    with path.open("rb") as source:
        while chunk := source.read(_CHUNK):
            if not chunk.isascii():
                wide = b"\0" in chunk  # UTF-16 or UTF-32, where a line does not end with the byte of a line feed
                return chunk[:1024] if wide else chunk + source.readline(limits.MAX_LINE)
    return b"ascii"

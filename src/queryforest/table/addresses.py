"""Where a database is. Its password is taken out of the URL at once, so that no message or driver can repeat it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from queryforest.errors import TableError, invalid_text

SQLITE, DUCKDB, POSTGRESQL = "SQLite", "DuckDB", "PostgreSQL"
URL = re.compile(r"\s*([a-z][a-z0-9+:_-]+)://", re.IGNORECASE)

_SCHEMES = {"sqlite": SQLITE, "duckdb": DUCKDB, "postgresql": POSTGRESQL, "postgres": POSTGRESQL}
_FORMS = "postgresql://USER@HOST/DATABASE, sqlite:///FILE or duckdb:///FILE"
_SPOILT = re.compile(r"(?:postgres|sqlite|duckdb)[\w+]*:/|[\w+]{2,}:/[^/:]*:.*@|.*\bpassword\s*=", re.IGNORECASE)
# People do not escape a password's & or @, so it reaches to the next option that the server knows, or to the last @.
_OPTIONS = r"host\w*|port|user|dbname|ssl\w+|options|\w+_(?:timeout|name|encoding|attrs|binding)|gss\w+|keepalives\w*"
_AS_OPTION = re.compile(rf"(?<=[?&])((?:ssl)?password)=(.*?)(?:&(?=(?:{_OPTIONS})=)|\Z)", re.IGNORECASE | re.DOTALL)
_SECRET_OF_FILE = re.compile(r"^/[^/:]{2,}:.*@|[?&;]\w*(?:password|pwd|token|key)=", re.IGNORECASE)
_AFTER_USER = re.compile(r"(.*?://[^:/]*):(.*)(@[^@]*)", re.DOTALL)


@dataclass(frozen=True)
class Address:
    system: str
    shown: str  # as it was typed, less any password
    file: Path | None = None
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return self.shown

    @property
    def name(self) -> str:
        """Of the file, or of the database on its server."""
        return self.file.name if self.file else self.shown.partition("?")[0].rstrip("/").rpartition("/")[2]


def without_password(url: str) -> tuple[str, dict[str, str]]:
    """The rest of the URL, and what was taken out, by the driver's names."""
    secrets = {name.lower(): unquote(value) for name, value in _AS_OPTION.findall(url)}
    url = _AS_OPTION.sub("", url).rstrip("?&") if secrets else url
    if found := _AFTER_USER.fullmatch(url):
        return found[1] + found[3], {"password": unquote(found[2])} | secrets
    return url, secrets


def located(place: str | os.PathLike[str] | Address) -> Path | Address:
    """Only text can be a URL. A `Path`, such as that of a file sent to the page, never leads to a server."""
    if isinstance(place, Address):
        return place
    if not isinstance(place, str) or not (scheme := URL.match(place)):
        return file_path(place)
    system, rest = _SCHEMES.get(scheme[1].lower().partition("+")[0]), place[scheme.end() :]
    if system == POSTGRESQL:
        shown, secrets = without_password(place.strip())
        return Address(system, shown, None, secrets)
    if system is None or not rest.startswith("/") or rest == "/":
        raise TableError(f"This {scheme[1]}:// URL cannot be opened.", f"Give the path of a file, or {_FORMS}.")
    if _SECRET_OF_FILE.search(rest):  # It would be shown, or become part of a new file's name.
        raise TableError(f"A {system} file is opened without a password.", "Give only its path.")
    return Address(system, place, Path(rest[1:]).expanduser())


def file_path(place: str | os.PathLike[str]) -> Path:
    """What looks like a database's URL is refused unquoted, since it may hold a password."""
    path = Path(place).expanduser()
    try:
        os.fsencode(path)
    except UnicodeEncodeError as error:
        raise TableError(invalid_text(error, ", a path,")) from error
    if _SPOILT.match(str(path)) and not os.path.exists(path):
        raise TableError(
            "The path of a file is needed here, and this looks like the address of a database.",
            f"Only inspect, init, add, predict and export take one, as {_FORMS}. In Python it is a str, not a Path.",
        )
    return path


def database_at(place: Path | Address) -> Address | None:
    """A file is known for a database by its first bytes."""
    if isinstance(place, Address):
        return place
    start = b""
    with suppress(OSError):  # The reader of files names the fault.
        if place.is_file():
            with place.open("rb") as file:
                start = file.read(16)
    if start == b"SQLite format 3\0":
        return Address(SQLITE, str(place), place)
    return Address(DUCKDB, str(place), place) if start[8:12] == b"DUCK" and b"\0" in start[12:] else None


def is_place(data: Any) -> bool:
    """Whether it names a file or a database, and is no frame or matrix."""
    return isinstance(data, str | os.PathLike | Address)

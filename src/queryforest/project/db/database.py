"""`project.db`: its tables, and the one way to read or change them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from queryforest.errors import ProjectError

FORMAT = 1
FILE = "project.db"
_APPLICATION = int.from_bytes(b"QFor")
_WAIT = 300  # seconds, for another process's write
_CHECKED_TO_READ = 2**24  # A larger file is checked only before it is changed, so that `status` stays quick.

_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE parts (number INTEGER PRIMARY KEY, file TEXT NOT NULL, rows INTEGER NOT NULL, bytes INTEGER NOT NULL,
    checksum INTEGER NOT NULL);
CREATE TABLE files (role TEXT NOT NULL, digest TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (role, digest, path));
CREATE TABLE batches (number INTEGER PRIMARY KEY, purpose TEXT NOT NULL, strategy TEXT, person TEXT,
    time TEXT NOT NULL, design TEXT);
CREATE TABLE handouts (batch INTEGER NOT NULL, row INTEGER NOT NULL, place INTEGER NOT NULL, score REAL NOT NULL,
    weight REAL, released INTEGER NOT NULL DEFAULT 0, teaching INTEGER, PRIMARY KEY (batch, row));
CREATE INDEX handouts_by_row ON handouts (row);
CREATE INDEX handouts_open ON handouts (batch) WHERE teaching IS NULL AND NOT released;
CREATE TABLE teachings (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, person TEXT NOT NULL,
    time TEXT NOT NULL, source TEXT, digest TEXT, size INTEGER NOT NULL, undoes INTEGER UNIQUE);
CREATE INDEX teachings_by_digest ON teachings (digest) WHERE digest IS NOT NULL;
CREATE TABLE entries (row INTEGER NOT NULL, teaching INTEGER NOT NULL, label TEXT, purpose TEXT NOT NULL,
    batch INTEGER, note TEXT, PRIMARY KEY (row, teaching)) WITHOUT ROWID;
CREATE INDEX entries_by_teaching ON entries (teaching);
CREATE TABLE latest (row INTEGER PRIMARY KEY, teaching INTEGER NOT NULL, label TEXT, purpose TEXT NOT NULL);
CREATE TABLE tallies (purpose TEXT NOT NULL, label TEXT NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (purpose, label));
CREATE TABLE figures (name TEXT PRIMARY KEY, value TEXT NOT NULL, time TEXT NOT NULL);
CREATE VIEW live AS SELECT * FROM entries WHERE NOT EXISTS (SELECT 1 FROM teachings WHERE undoes = entries.teaching);
CREATE VIEW pending AS SELECT * FROM handouts WHERE teaching IS NULL AND NOT released;
"""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Database:
    """Each transaction has a connection of its own, so threads and forked children can share this object."""

    def __init__(self, folder: Path) -> None:
        self._file, self._checked = folder / FILE, False

    @classmethod
    def create(cls, folder: Path) -> "Database":
        database = cls(folder)
        with database._connect("rwc") as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(
                f"BEGIN; {_TABLES} PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT}; COMMIT;"
            )
        return database

    @classmethod
    def open(cls, folder: Path) -> "Database":
        database = cls(folder)
        if not database._file.is_file():
            raise ProjectError(f"{folder} is no project: it has no {FILE}. Check the path, or start one with `init`.")
        if not database._file.stat().st_size:  # SQLite would take it for a new database, and delete its log.
            raise database._damaged("it is empty")
        with database.read() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise database._damaged("it is not one of queryforest's")
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise ProjectError(f"{folder} has format {version}, and {FORMAT} is known. Upgrade queryforest.")
            if database._file.stat().st_size <= _CHECKED_TO_READ:
                database._check(db)
        return database

    @property
    def writable(self) -> bool:
        return os.access(self._file, os.W_OK) and os.access(self._file.parent, os.W_OK)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, whatever other processes write meanwhile."""
        # Without a log beside it, a database in a read-only folder can be read only as a file that nobody changes.
        frozen = not self.writable and not self._file.with_name(f"{FILE}-wal").exists()
        with self._connect("ro&immutable=1" if frozen else "rw") as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All of the block is on disk when it ends, or none of it."""
        self.require_writable()
        with self._connect("rw") as db:
            if not self._checked:
                self._check(db)
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """The last connection to close folds the log into the file. This spares a busy server that on every write."""
        with self._connect("rw", any_thread=True) as db:
            db.execute("SELECT count(*) FROM settings").fetchall()
            yield

    def require_writable(self) -> None:
        if not self._file.exists():
            raise ProjectError(f"{self._file} is gone. If the project was moved, open it again. Nothing was changed.")
        if not self.writable:
            raise ProjectError(f"{self._file.parent} is read-only. Nothing was changed. Work on a copy of the folder.")

    @contextmanager
    def _connect(self, mode: str, *, any_thread: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            address = f"{self._file.absolute().as_uri()}?mode={mode}"
            db = sqlite3.connect(
                address, timeout=_WAIT, isolation_level=None, check_same_thread=not any_thread, uri=True
            )
            with closing(db):
                db.execute("PRAGMA synchronous = FULL")
                db.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync leaves the data in the drive's cache.
                yield db
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._explained(error) from error
        except UnicodeEncodeError as error:
            raise ProjectError(f"{error.object!r} is not valid text. Nothing was changed.") from error

    def _check(self, db: sqlite3.Connection) -> None:
        if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise self._damaged(" ".join(verdict.split()))
        self._checked = True

    def _explained(self, error: Exception) -> ProjectError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        causes = {
            sqlite3.SQLITE_FULL: "the disk is full. Free some space",
            sqlite3.SQLITE_IOERR: "the disk is full or failing. Check it",
            sqlite3.SQLITE_BUSY: f"another program has held it for {_WAIT} seconds. End that one",
            sqlite3.SQLITE_READONLY: "it is read-only. Allow writing",
            sqlite3.SQLITE_CANTOPEN: "it is missing or not accessible. Check the folder",
        }
        if code not in causes:
            return self._damaged(str(error))
        return ProjectError(f"{self._file} cannot be used: {causes[code]}, and try again. Nothing was changed.")

    def _damaged(self, how: str) -> ProjectError:
        return ProjectError(
            f"{self._file} is damaged ({how}), and was left as it is. Restore the folder from a copy, or start a "
            "new project and teach it your batch files."
        )

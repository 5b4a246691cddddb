"""`project.db`, and the one way to read or change it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path, PurePath

from queryforest.errors import Action, ProjectError, Remedy, StorageError, invalid_text
from queryforest.project.db.migrations import APPLICATION, FORMAT, format_of, upgrade

FILE = "project.db"
_WAIT = 300  # seconds, for another process's write
_CHECKED_TO_READ = 2**24  # A larger file is checked only before it is changed, so that `status` stays quick.
_LONGEST_LOG = 2**22  # bytes of the write-ahead log, past which it is folded into the file
_RETIRED = -1  # in place of the format
_NETWORK_DRIVE = re.compile(r"\\\\(?![?.]\\[a-z]:)", re.IGNORECASE)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def damaged(how: object, file: object = FILE) -> ProjectError:
    return StorageError(
        f"{file} is damaged ({how}), and was left as it is.",
        "Restore the folder from a copy, or start a new project and teach it your batch files.",
    )


def retire(db: sqlite3.Connection) -> None:
    """Refuse every later transaction, also one whose connection has the file open and waits for its turn."""
    db.execute(f"PRAGMA user_version = {_RETIRED}")


def require_local(folder: PurePath) -> None:
    """SQLite's write-ahead log needs memory that all processes share, which a network drive cannot give."""
    if _NETWORK_DRIVE.match(folder.drive):
        raise ProjectError(
            f"{folder} is on a network drive, where a project's database could lose labels.",
            "Keep the project on a local disk, and share its batch files or its page.",
        )


class Database:
    """Each transaction has a connection of its own, so threads and forked children can share this object."""

    def __init__(self, folder: Path) -> None:
        require_local(folder.absolute())
        self._file, self._log, self._checked = folder / FILE, folder / f"{FILE}-wal", False

    @classmethod
    def create(cls, folder: Path) -> "Database":
        database = cls(folder)
        with database._connect("rwc") as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute(f"PRAGMA application_id = {APPLICATION}")
        return database

    @classmethod
    def open(cls, folder: Path) -> "Database":
        database = cls(folder)
        file = database._file
        if not file.is_file():
            start = Remedy("To start one, use {}.", Action("create"))
            raise ProjectError(f"{folder} is no project: it has no {FILE}.", "Check the path.", start)
        if not file.stat().st_size:  # SQLite would take it for a new database, and delete its log.
            raise damaged("it is empty", file)
        with database._view() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION or not database._format(db):
                raise damaged("it is not one of queryforest's", file)
            if file.stat().st_size <= _CHECKED_TO_READ:
                database._check(db)
        return database

    @property
    def writable(self) -> bool:
        return os.access(self._file, os.W_OK) and os.access(self._file.parent, os.W_OK)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, whatever other processes write meanwhile. An older format is read from a copy."""
        with self._view() as db:
            if self._format(db) == FORMAT:
                yield db
                return
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
                db.backup(copy)
                upgrade(copy)
                yield copy

    @contextmanager
    def write(self, *, rehearsal: bool = False) -> Iterator[sqlite3.Connection]:
        """All of the block is on disk when it ends, or none of it. A rehearsal keeps nothing."""
        self.require_writable()
        with self._connect("rw") as db:
            if not self._checked:
                self._check(db)
            self._fold_log(db)
            db.execute("BEGIN IMMEDIATE")
            if self._format(db) < FORMAT:
                upgrade(db)
            yield db
            db.execute("ROLLBACK" if rehearsal else "COMMIT")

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

    def _fold_log(self, db: sqlite3.Connection) -> None:
        """Checkpoint while holding the write lock, which SQLite's own checkpoints do not hold.

        Up to version 3.51.2 a write that restarts the log while a checkpoint begins can be lost (sqlite.org/wal.html,
        "the WAL-reset bug"). The only other checkpoint is that of the last connection to close, which is alone.
        """
        with suppress(FileNotFoundError):
            if self._log.stat().st_size > _LONGEST_LOG:
                db.execute("BEGIN IMMEDIATE")
                with self._connect("rw") as other:
                    other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                db.execute("ROLLBACK")

    @contextmanager
    def _view(self) -> Iterator[sqlite3.Connection]:
        # Without a log beside it, a database in a read-only folder can be read only as a file that nobody changes.
        frozen = not self.writable and not self._log.exists()
        with self._connect("ro&immutable=1" if frozen else "rw") as db:
            db.execute("BEGIN")
            yield db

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
                db.execute("PRAGMA wal_autocheckpoint = 0")
                db.execute(f"PRAGMA journal_size_limit = {_LONGEST_LOG}")
                yield db
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._explained(error) from error
        except UnicodeEncodeError as error:
            raise ProjectError(invalid_text(error), "Nothing was changed.") from error

    def _format(self, db: sqlite3.Connection) -> int:
        if (found := format_of(db)) > FORMAT:
            raise ProjectError(f"{self._file.parent} has format {found}, and {FORMAT} is known. Upgrade queryforest.")
        if found == _RETIRED:
            raise ProjectError(f"The project in {self._file.parent} was deleted, to start over. Nothing was saved.")
        return found

    def _check(self, db: sqlite3.Connection) -> None:
        if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise damaged(" ".join(verdict.split()), self._file)
        self._checked = True

    def _explained(self, error: Exception) -> ProjectError:
        causes = {
            sqlite3.SQLITE_FULL: ("the disk is full", "Free some space"),
            sqlite3.SQLITE_IOERR: ("the disk is full or failing", "Check it"),
            sqlite3.SQLITE_BUSY: (f"another program has held it for {_WAIT} seconds", "End that one"),
            sqlite3.SQLITE_READONLY: ("it is read-only", "Allow writing"),
            sqlite3.SQLITE_CANTOPEN: ("it is missing or not accessible", "Check the folder"),
        }
        if (found := causes.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)) is None:
            return damaged(error, self._file)
        cause, remedy = found
        return StorageError(f"{self._file} cannot be used: {cause}.", f"{remedy}, and try again. Nothing was changed.")

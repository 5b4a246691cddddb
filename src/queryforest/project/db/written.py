"""What the model said of each row in the files that a project wrote, so that it knows its own guesses again."""

from collections.abc import Iterator
from sqlite3 import Connection

_MOST_BYTES, _MOST = 48_000_000, 100


def remember(db: Connection, guesses: bytes) -> None:
    """The oldest make room."""
    db.execute("DELETE FROM written WHERE guesses = ?", [guesses])
    db.execute("INSERT INTO written (guesses) VALUES (?)", [guesses])
    kept = min(max(_MOST_BYTES // len(guesses), 1), _MOST)
    db.execute("DELETE FROM written WHERE number NOT IN (SELECT number FROM written ORDER BY 1 DESC LIMIT ?)", [kept])


def newest_first(db: Connection) -> Iterator[bytes]:
    return (guesses for (guesses,) in db.execute("SELECT guesses FROM written ORDER BY number DESC"))

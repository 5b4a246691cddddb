"""The people of a project: those who have taught, and those who were handed rows."""

from sqlite3 import Connection

from queryforest.project.settings import FIRST_LABELS

_NAMES = "SELECT person FROM batches WHERE person IS NOT NULL UNION ALL SELECT person FROM teachings"


def names(db: Connection) -> list[str]:
    return [name for (name,) in db.execute(f"SELECT DISTINCT person FROM ({_NAMES}) ORDER BY person")]


def known_as(db: Connection, name: str) -> str:
    """The project's spelling of a name, if it has one that differs only in letter case or spaces."""
    if not name or db.execute(f"SELECT 1 FROM ({_NAMES}) WHERE person = ? LIMIT 1", [name]).fetchone():
        return name
    return next((known for known in names(db) if known != FIRST_LABELS and _folded(known) == _folded(name)), name)


def _folded(name: str) -> str:
    return "".join(name.casefold().split())

"""The unit in which a teaching gave its numbers, where its file named one."""

from sqlite3 import Connection

from queryforest.project.db import stored

_NAME = "unit of teaching "


def remember(db: Connection, teaching: int, unit: str) -> None:
    stored.put(db, f"{_NAME}{teaching}", unit)


def in_use(db: Connection) -> list[str]:
    """Those of the teachings that are not undone."""
    select = """SELECT DISTINCT value FROM settings WHERE name GLOB :name || '*'
        AND name NOT IN (SELECT :name || undoes FROM teachings WHERE undoes IS NOT NULL) ORDER BY value"""
    return [unit for (unit,) in db.execute(select, {"name": _NAME})]

"""What a project is for and how it learns, as stored in its database."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from sqlite3 import Connection
from typing import Any

from queryforest.errors import ProjectError
from queryforest.reading.read_options import ReadOptions


@dataclass(frozen=True)
class Settings:
    target: str
    task: str
    seed: int
    columns: list[str]  # those of the stored rows, which lack the target
    named: bool = True  # False for an array
    id_column: str | None = None
    classes: list[Any] | None = None
    renamed: list[list[Any]] = field(default_factory=list)  # [old, new]. The log keeps labels as they were given.
    ignore: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    strategy: str = "sqbf"
    strategy_settings: dict[str, Any] = field(default_factory=dict)
    model: str = "auto"
    reading: dict[str, str] = field(default_factory=dict)  # `decimal` and `date_order`, for the rows added later
    sparse_columns: int = 0  # of a sparse matrix. `columns` then names only the text that people see of a row.

    @property
    def regression(self) -> bool:
        return self.task == "regression"

    @property
    def id_name(self) -> str:
        """The header of the ids in the files that the project writes."""
        name = self.id_column or "row"
        while not self.id_column and name.casefold() in map(str.casefold, (self.target, *self.columns)):
            name += "_"
        return name

    def spare_name(self, name: str) -> str:
        """A header for a column that a batch adds. The user's columns keep theirs."""
        while name in (self.id_name, self.target, *self.columns):
            name += "_"
        return name

    def for_new_rows(self, given: ReadOptions) -> ReadOptions:
        """Where these options are silent, a file is read as the project's first was."""
        stored: dict[str, Any] = {name: getattr(given, name) or value for name, value in self.reading.items()}
        return replace(given, **stored)

    def label(self, stored: str | None) -> Any:
        """A label of the log under its present name, or None for a skip."""
        return None if stored is None else self.present_name(decoded(stored))

    def labels(self, stored: Iterable[str | None]) -> dict[str | None, Any]:
        return {each: self.label(each) for each in set(stored)}

    def present_name(self, label: Any) -> Any:
        return next((new for old, new in self.renamed if isinstance(label, str | Real) and old == label), label)

    @classmethod
    def load(cls, db: Connection) -> "Settings":
        try:
            return cls(**decoded(fetch(db, "job")))
        except TypeError as error:
            raise damaged(error) from error

    def save(self, db: Connection) -> None:
        put(db, "job", encoded(asdict(self)))


def fetch(db: Connection, name: str) -> str:
    if (found := db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()) is None:
        raise damaged(f'"{name}" is missing')
    return str(found[0])


def put(db: Connection, name: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])


def encoded(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=lambda number: number.item())
    except (AttributeError, ValueError) as error:
        raise ProjectError(
            f"A project stores labels and settings as text, numbers or booleans, and {value!r:.200} is none of these. "
            "Nothing was changed."
        ) from error


def decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise damaged(error) from error


def damaged(how: object) -> ProjectError:
    return ProjectError(f"project.db is damaged ({how}), and was left as it is. Restore the folder from a copy.")

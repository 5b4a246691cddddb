"""What the page shows of a project. Nothing here changes it, or waits for a fit."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import asdict, replace
from sqlite3 import Connection
from typing import Any

from queryforest.project.db import handouts, people, second_opinions
from queryforest.project.db.search import Filter, page_of
from queryforest.project.serving.contents import Contents, excerpts
from queryforest.project.serving.desk import Desk
from queryforest.project.serving.finishing import edition_of
from queryforest.project.serving.profiles import Profiles
from queryforest.project.serving.queue import due_from_others
from queryforest.project.serving.reversals import preview
from queryforest.project.serving.search_words import lowered, words_of
from queryforest.project.standing import standing_of
from queryforest.project.state import State
from queryforest.project.team import Team


class Lookups:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._workspace = desk, desk.workspace
        self._profiles, self._lock = Profiles(self._workspace.state()), threading.Lock()
        self._contents = Contents(self._workspace.state())
        # A part's file has a random name, and the first part stays for the life of a project, wherever that is moved.
        self.key = hashlib.sha256(repr(self._workspace.state().parts[0]).encode()).hexdigest()[:16]

    @property
    def n_rows(self) -> int:
        return self._workspace.state().n_rows

    def summary(self) -> dict[str, Any]:
        with self._workspace.reading() as (db, state):
            status, team, names = standing_of(db, state), Team.load(db), people.names(db)
            edition = edition_of(db, state)
        same = "target", "task", "rows", "labelled", "audited", "skipped", "pending", "cost"
        return {name: status[name] for name in same} | {
            "key": self.key,
            "name": self._workspace.path.resolve().name,
            "classes": [{"name": name, "count": count} for name, count in status["classes"].items()],
            "fixed_classes": bool(state.settings.classes),
            "decimal": _decimal_mark(state),
            "group_column": state.settings.group_column,
            "id_name": status["id"],
            "edition": edition,
            "layout": state.edition,
            "team": asdict(team),
            "people": names,
        }

    def columns(self) -> dict[str, Any]:
        profiles = self._present_profiles()
        return {"columns": profiles.columns, "order": profiles.order(self._desk.column_order())}

    def rows(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        with self._workspace.reading() as (db, state):
            audit, costs = handouts.in_audits(db, rows), self._workspace.costs_in(db, state)
        return [
            {"row": row, "audit": row in audit, "cost": None if costs is None else costs[row], **shown._asdict()}
            for row, shown in zip(rows, self._present_profiles().rows(rows), strict=True)
        ]

    def history(
        self, viewer: str, offset: int, limit: int, search: str = "", cells: int = 0, **filters: Any
    ) -> dict[str, Any]:
        """With so many cells of each row: those in which a word was found, and then the most telling."""
        wanted = Filter(words_of(lowered(search)), **filters)
        with self._workspace.reading() as (db, state):
            if (contents := self._contents).state.edition != state.edition:
                contents = self._contents = Contents(state)
            withheld, wanted = _withheld(db, state, viewer), replace(wanted, person=people.known_as(db, wanted.person))
            page = page_of(db, state.settings, state.ids.texts, contents.holding, wanted, withheld, offset, limit)
        entries = [line._asdict() for line in page.lines]
        if cells:
            for entry, own in zip(entries, self._readable([line.row for line in page.lines]), strict=True):
                entry["cells"] = excerpts(own, wanted.words, cells)
        return {"total": page.total, "withheld": page.withheld, "entries": entries}

    def change(self, number: int, viewer: str) -> dict[str, Any]:
        with self._workspace.reading() as (db, state):
            return preview(db, state, number, set(_withheld(db, state, viewer)))

    def withheld_from(self, viewer: str) -> set[int]:
        with self._workspace.reading() as (db, state):
            return set(_withheld(db, state, viewer))

    def _readable(self, rows: Sequence[int]) -> list[list[tuple[str, str]]]:
        """Each row's filled cells with their columns' names: texts first, and then the most telling."""
        profiles = self._present_profiles()
        columns, id_column = profiles.columns, profiles.state.settings.id_column
        order = sorted(profiles.order(self._desk.column_order()), key=lambda at: columns[at].kind != "text")
        order = [at for at in order if columns[at].kind != "vector" and columns[at].name != id_column]
        return [
            [(columns[at].name, text) for at in order if (text := row.cells[at].text)] for row in profiles.rows(rows)
        ]

    def _present_profiles(self) -> Profiles:
        """Of the present rows and settings, which a command may have changed."""
        state = self._workspace.state()
        with self._lock:
            if self._profiles.state.edition < state.edition:
                self._profiles = Profiles(state)
            return self._profiles


def _decimal_mark(state: State) -> str | None:
    """That of the target or else of the other columns, unless they differ."""
    if (reading := state.schema.reading) is None:
        return "."
    return reading.decimal_of(state.settings.target) or (None if reading.decimals else ".")


def _withheld(db: Connection, state: State, viewer: str) -> list[int]:
    """The rows with another person's label that are out for a second opinion, or will go out for one."""
    viewer = people.known_as(db, viewer)
    return second_opinions.out_again(db, viewer) + due_from_others(db, state, viewer)

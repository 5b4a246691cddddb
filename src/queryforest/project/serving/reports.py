"""The report's figures for the page. They are computed in the background, and only while someone looks."""

import threading
import time
from sqlite3 import Connection
from typing import Any

from queryforest.display.report_page import sections
from queryforest.labels.classes import label_text, six_digits
from queryforest.project.db import handouts, log
from queryforest.project.db.handouts import pending_by_person
from queryforest.project.db.search import rows_changed_since
from queryforest.project.overview import overview_of
from queryforest.project.serving.background import reported
from queryforest.project.serving.desk import Desk

_REST = 2  # times the length of the last refresh, so that an open page does not keep a core busy
_LONGEST_REST = 60.0
_MOST_LISTED = 10


class Reporter:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._lock = desk, threading.Lock()
        self._overview: dict[str, Any] = {}
        self._source = -1, 0  # the edition and the revision that the last figures were made from
        self._problem: str | None = None
        self._busy, self._rested = False, 0.0

    def latest(self, withheld: set[int]) -> dict[str, Any]:
        """The last figures at once, without these rows. If they are out of date, new ones are asked for."""
        with self._desk.workspace.reading() as (db, state):
            with self._lock:
                overview, source, problem = self._overview, self._source, self._problem
                stale = (state.edition, log.revision(db)) != source
                if (stale or problem) and not self._busy and time.monotonic() >= self._rested:
                    self._busy = True
                    self._desk.in_background(self._refresh)
                refreshing = self._busy or (stale and not problem)
            # What was answered since may be settled, so it waits for the next figures.
            left_out = withheld | rows_changed_since(db, source[1]) if overview else withheld
            present = overview and _with_present_handouts(db, overview)
        return (
            {name: overview.get(name) for name in ("time", "estimate", "advice")}
            | {"html": sections(present, served=True) if present else None}
            | {"problem": problem, "refreshing": refreshing, "withheld": len(withheld)}
            | _to_review(overview, left_out)
        )

    def _refresh(self) -> None:
        start, workspace, problem = time.monotonic(), self._desk.workspace, None
        overview, source = self._overview, self._source
        try:
            with workspace.reading() as (db, state):
                present = state.edition, log.revision(db)
            overview, source = overview_of(workspace, to_review=state.n_rows), present
        except Exception as error:
            problem = reported("The report", error, self._problem)
        end = time.monotonic()
        with self._lock:
            self._overview, self._source, self._problem, self._busy = overview, source, problem, False
            self._rested = end + min(_REST * (end - start), _LONGEST_REST)


def _with_present_handouts(db: Connection, overview: dict[str, Any]) -> dict[str, Any]:
    """Rows go out and return while no label changes, and are cheap to count."""
    waiting = [{"name": name, "pending": count} for name, count in sorted(pending_by_person(db).items()) if count]
    return overview | {
        "status": overview["status"] | {"pending": len(handouts.pending_rows(db))},
        "agreement": overview["agreement"] | {"waiting": waiting},
    }


def _to_review(overview: dict[str, Any], left_out: set[int]) -> dict[str, Any]:
    conflicts = [each for each in overview["agreement"]["conflicts"] if each["row"] not in left_out] if overview else []
    doubts = [each for each in overview.get("doubts") or () if each["row"] not in left_out]
    return {
        "conflicts": [_conflict(each) for each in conflicts[:_MOST_LISTED]],
        "doubts": [_doubt(each) for each in doubts[:_MOST_LISTED]],
        "to_review": len({each["row"] for each in conflicts + doubts}),
        "doubts_need": overview["least_labels"] if overview and overview["doubts"] is None else None,
    }


def _doubt(found: dict[str, Any]) -> dict[str, Any]:
    suggested = six_digits(found["suggested"]) if isinstance(found["suggested"], float) else found["suggested"]
    return found | {"label": label_text(found["given"]), "suggested": label_text(suggested)}


def _conflict(found: dict[str, Any]) -> dict[str, Any]:
    return found | {
        "answers": [{"person": name, "label": label_text(label)} for name, label in found["labels"].items()]
    }

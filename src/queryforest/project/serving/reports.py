"""The report's figures for the page. They are computed in the background, and only while someone looks."""

import threading
import time
from typing import Any

from queryforest.display.report_page import sections
from queryforest.labels.classes import label_text, rounded
from queryforest.project.db import log
from queryforest.project.overview import overview_of
from queryforest.project.serving.background import reported
from queryforest.project.serving.desk import Desk

_REST = 2  # times the length of the last refresh, so that an open page does not keep a core busy
_LONGEST_REST = 60.0


class Reporter:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._lock = desk, threading.Lock()
        self._last: dict[str, Any] = {"doubts": [], "conflicts": []}
        self._last |= dict.fromkeys(("html", "time", "problem", "estimate", "advice"))
        self._source: object = None  # what the last figures were made from
        self._busy, self._rested = False, 0.0

    def latest(self, withheld: set[int]) -> dict[str, Any]:
        """The last figures at once, without these rows. If they are out of date, new ones are asked for."""
        source = self._present()
        with self._lock:
            stale, last = source != self._source, self._last
            if (stale or last["problem"]) and not self._busy and time.monotonic() >= self._rested:
                self._busy = True
                self._desk.in_background(self._refresh)
            lists = {
                name: [one for one in last[name] if one["row"] not in withheld] for name in ("doubts", "conflicts")
            }
            return last | lists | {"refreshing": stale or self._busy}

    def _present(self) -> object:
        with self._desk.workspace.reading() as (db, state):
            return state.edition, log.revision(db)

    def _refresh(self) -> None:
        start, source = time.monotonic(), self._source
        try:
            source = self._present()
            fresh = _for_page(overview_of(self._desk.workspace))
        except Exception as error:
            fresh = self._last | {"problem": reported("The report", error, self._last["problem"])}
        end = time.monotonic()
        with self._lock:
            self._last, self._source, self._busy = fresh, source, False
            self._rested = end + min(_REST * (end - start), _LONGEST_REST)


def _for_page(overview: dict[str, Any]) -> dict[str, Any]:
    return {name: overview[name] for name in ("time", "estimate", "advice")} | {
        "html": sections(overview, served=True),
        "problem": None,
        "doubts": [_doubt(each) for each in overview["doubts"] or ()],
        "conflicts": [_conflict(each) for each in overview["agreement"]["conflicts"]],
    }


def _doubt(found: dict[str, Any]) -> dict[str, Any]:
    suggested = rounded(found["suggested"]) if isinstance(found["suggested"], float) else found["suggested"]
    return found | {"label": label_text(found["given"]), "suggested": label_text(suggested)}


def _conflict(found: dict[str, Any]) -> dict[str, Any]:
    return found | {
        "answers": [{"person": name, "label": label_text(label)} for name, label in found["labels"].items()]
    }

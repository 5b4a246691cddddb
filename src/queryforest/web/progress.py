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
from queryforest.web import messages

_REST = 2  # times the length of the last refresh, so that an open page does not keep a core busy
_LONGEST_REST = 60.0


class Progress:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._lock = desk, threading.Lock()
        self._last = messages.Progress(
            html=None, time=None, refreshing=False, problem=None, estimate=None, advice=None, doubts=[], conflicts=[]
        )
        self._source: object = None  # what the last figures were made from
        self._busy, self._rested = False, 0.0

    def latest(self) -> messages.Progress:
        """The last figures, at once. If they are out of date, new ones are asked for."""
        source = self._present()
        with self._lock:
            stale = source != self._source
            if (stale or self._last.problem) and not self._busy and time.monotonic() >= self._rested:
                self._busy = True
                self._desk.in_background(self._refresh)
            return self._last.model_copy(update={"refreshing": stale or self._busy})

    def _present(self) -> object:
        with self._desk.project._reading() as (db, state):
            return state.edition, log.revision(db)

    def _refresh(self) -> None:
        start, source = time.monotonic(), self._source
        try:
            source = self._present()
            fresh = self._computed()
        except Exception as error:
            fresh = self._last.model_copy(update={"problem": reported("The report", error, self._last.problem)})
        end = time.monotonic()
        with self._lock:
            self._last, self._source, self._busy = fresh, source, False
            self._rested = end + min(_REST * (end - start), _LONGEST_REST)

    def _computed(self) -> messages.Progress:
        overview = overview_of(self._desk.project)
        return messages.Progress(
            html=sections(overview, served=True),
            time=overview["time"],
            refreshing=False,
            problem=None,
            estimate=overview["estimate"],
            advice=overview["advice"],
            doubts=[_doubt(each) for each in overview["doubts"] or ()],
            conflicts=[_conflict(each) for each in overview["agreement"]["conflicts"]],
        )


def _doubt(found: dict[str, Any]) -> messages.Doubt:
    suggested = found["suggested"]
    return messages.Doubt(
        row=found["row"],
        id=found["id"],
        label=label_text(found["given"]),
        suggested=label_text(rounded(suggested) if isinstance(suggested, float) else suggested),
        score=found["score"],
        person=found["person"],
    )


def _conflict(found: dict[str, Any]) -> messages.Conflict:
    answers = [messages.Opinion(person=person, label=label_text(label)) for person, label in found["labels"].items()]
    return messages.Conflict(row=found["row"], id=found["id"], answers=answers)

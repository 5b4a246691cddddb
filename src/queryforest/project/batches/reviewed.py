"""A review file as it comes back. Each line carries the label that it went out with, so an edit can be told."""

from collections.abc import Collection, Mapping
from math import isclose
from sqlite3 import Connection
from typing import Any

from queryforest.project.db import log
from queryforest.project.settings import Settings

REVIEWED = "label_under_review"
_ROUNDING = 1e-5  # A spreadsheet saves a number as it shows it.


def without_stale(
    db: Connection, settings: Settings, answers: Mapping[int, Any], untouched: Collection[int]
) -> dict[int, Any]:
    """The answers, less the untouched lines whose row has had another label since, which they would take back."""
    current = {entry.row: entry.label for entry in log.entries(db, settings, list(untouched)) if entry.live}
    kept = dict(answers)
    for row in untouched:
        label, now = answers[row], current.get(row)
        rounded = settings.regression and None not in (label, now) and isclose(label, now, rel_tol=_ROUNDING)  # type: ignore[arg-type]
        if now is not None and (rounded or now in (label, settings.present_name(label))):
            kept[row] = now
        else:
            del kept[row]
    return kept

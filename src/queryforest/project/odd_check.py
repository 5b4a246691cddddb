"""Pointing at a number that was just taught, and is far from all the others."""

from queryforest.labels.odd import warn_of_odd
from queryforest.project.db import log
from queryforest.project.teaching import Outcome
from queryforest.project.workspace import Workspace

_COMPARED = 20_000  # labels, about


def check_outcome(workspace: Workspace, outcome: Outcome) -> None:
    with workspace.reading() as (db, state):
        settings = state.settings
        if not settings.regression or outcome.number is None:
            return
        rows = [row for row, _ in log.answered_in(db, outcome.number)]
        entries = [each for each in log.entries(db, settings, rows) if each.teaching == outcome.number]
        new = {each.row: each.label for each in entries if each.label is not None}
        others = log.some_labels(db, settings, _COMPARED / max(log.tallies(db, settings).total(), 1))
    warn_of_odd(others | new, new, state.ids.describe)

"""Looking among a project's inputs for a column that gives the label away."""

from collections import Counter
from contextlib import suppress

from queryforest.errors import Action, Option, ProjectError, Remedy
from queryforest.labels import leaks
from queryforest.project.db import handouts, log, stored
from queryforest.project.workspace import Workspace

_NAMED = "leaks"  # among the settings: the columns that were warned of


def warn_of_leaks(workspace: Workspace) -> None:
    """Each column is named once. It reads a sample of the cached codes, and runs no kernel."""
    with workspace.reading() as (db, state):
        settings, named = state.settings, stored.decoded(stored.fetch(db, _NAMED) or "[]")
        known = log.some_labels(db, settings, leaks.MOST_ROWS, 0 if settings.regression else leaks.FEWEST_LABELS)
        scarce = not settings.regression and leaks.scarce_classes(Counter(known.values()))
        if not scarce and len(known) < leaks.FEWEST_LABELS:
            return
        compared = handouts.free(db, leaks.compared_rows(state.n_rows)) if scarce else []
    with suppress(ProjectError):  # The labels are saved by now, so damaged rows or a full disk must not fail this.
        codes, labels = leaks.gathered(state.pool, known, compared)
        found = leaks.find(state.schema.inputs, codes, labels, settings.regression)
        if new := {name: evidence for name, evidence in found.items() if name not in named}:
            named += leaks.warn(new, _leaving_out)
            with workspace.database.write() as db:
                stored.put(db, _NAMED, stored.encoded(named))


def _leaving_out(name: str) -> Remedy:
    return Remedy("Leave it out with {}.", Action("configure", Option("ignore", [name])))

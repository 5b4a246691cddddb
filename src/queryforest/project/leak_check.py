"""Looking among a project's inputs for a column that gives the label away."""

from collections import Counter
from contextlib import suppress

import numpy as np

from queryforest.errors import Action, Option, Remedy
from queryforest.labels import leaks
from queryforest.project.db import handouts, log
from queryforest.project.storage.store import DamagedRows
from queryforest.project.workspace import Workspace


def warn_of_leaks(workspace: Workspace) -> None:
    """It reads a sample of the cached codes, and runs no kernel."""
    with workspace.reading() as (db, state):
        settings = state.settings
        share = leaks.MOST_ROWS / max(log.tallies(db, settings).total(), 1)
        known = log.some_labels(db, settings, share, 0 if settings.regression else leaks.FEWEST_LABELS)
        scarce = not settings.regression and leaks.scarce_classes(Counter(known.values()))
        if not scarce and len(known) < leaks.FEWEST_LABELS:
            return
        others = handouts.free(db, leaks.compared_rows(state.n_rows)) if scarce else []
    with suppress(DamagedRows):  # The labels are saved by now, so this must not fail.
        codes = state.pool.take(np.array([*known, *others], np.int64))
        found = leaks.find(state.schema.inputs, codes, [*known.values(), *[None] * len(others)], settings.regression)
        leaks.warn(found, lambda name: Remedy("Leave it out with {}.", Action("configure", Option("ignore", [name]))))

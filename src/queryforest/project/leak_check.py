"""Looking among a project's inputs for a column that gives the label away."""

from contextlib import suppress

import numpy as np

from queryforest.errors import Action, Option, Remedy
from queryforest.evaluation import leaks
from queryforest.labels.classes import class_text
from queryforest.project.db import handouts, log
from queryforest.project.storage.store import DamagedRows
from queryforest.project.workspace import Workspace


def warn_of_leaks(workspace: Workspace) -> None:
    """It reads a sample of the cached codes, and runs no kernel."""
    with workspace.reading() as (db, state):
        settings = state.settings
        known = log.some_labels(db, settings, leaks.MOST_ROWS / max(log.tallies(db, settings).total(), 1))
        if len(known) < leaks.FEWEST_OF_A_CLASS:
            return
        labels, size = list(known.values()), min(state.n_rows, leaks.MOST_ROWS // 4)
        one_class = len(set(labels)) == 1 and not settings.regression
        sample = np.random.default_rng(0).choice(state.n_rows, size, replace=False).tolist() if one_class else []
        others = np.array(handouts.free(db, sample), np.int64)
    with suppress(DamagedRows):  # The labels are saved by now, so this must not fail.
        inputs, codes = state.schema.inputs, state.pool.take(np.array(list(known), np.int64))
        if one_class:
            found = leaks.among_positives(inputs, codes, state.pool.take(others), class_text(labels[0]))
        else:
            found = leaks.among_labels(inputs, codes, np.array(labels), settings.regression)
        leaks.warn(found, lambda name: Remedy("Leave it out with {}.", Action("configure", Option("ignore", [name]))))

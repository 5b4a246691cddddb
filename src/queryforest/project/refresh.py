"""Computing the advice and the estimate that `status` prints, and keeping them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from queryforest.errors import ProjectError
from queryforest.evaluation.advice import advise, is_quick
from queryforest.evaluation.estimates import Estimate, estimate
from queryforest.labels.answers import Answers
from queryforest.labels.classes import class_text
from queryforest.project.db import figures, log
from queryforest.project.db.database import now
from queryforest.project.workspace import Workspace

_GROWTH = 1 / 4  # of the labels, after which a query renews the advice


def refresh_figures(workspace: Workspace) -> dict[str, Any]:
    """Both as `status` gives them, also where they cannot be stored."""
    measured = refresh_estimate(workspace) if workspace.snapshot().answers.n_audited else None
    return {"advice": _refresh_advice(workspace), "estimate": measured}


def refresh_estimate(workspace: Workspace, positive: Any = None) -> dict[str, Any]:
    snapshot = workspace.snapshot()
    return _keep(workspace, "estimate", as_plain(estimate(snapshot, positive=positive)), snapshot.answers)


def as_plain(found: Estimate) -> dict[str, Any]:
    return {
        "figures": {name: figure._asdict() for name, figure in found.items()},
        "withheld": found.withheld,
        "notes": found.notes,
        "population": found.population,
        "positive": None if found.positive is None else class_text(found.positive),
    }


def renew_advice(workspace: Workspace) -> dict[str, Any] | None:
    """New advice, if the stored one is outgrown and a new one is quick to compute."""
    with workspace.reading() as (db, state):
        stored, snapshot = figures.fetch(db, "advice"), workspace.snapshot_in(db, state)
    last = stored["labelled"] if stored else 0
    outgrown = abs(len(snapshot.answers.labels) - last) > _GROWTH * last
    return _refresh_advice(workspace) if outgrown and state.run_model is None and is_quick(snapshot) else None


def _refresh_advice(workspace: Workspace) -> dict[str, Any]:
    snapshot = workspace.snapshot()
    return _keep(workspace, "advice", asdict(advise(snapshot)), snapshot.answers)


def _keep(workspace: Workspace, name: str, value: Mapping[str, Any], answers: Answers) -> dict[str, Any]:
    """Store what was computed from these answers, unless the project cannot be written. Returns it as `fetch` would."""
    counts, time = {"labelled": len(answers.labels), "audited": answers.n_audited}, now()
    plain = json.loads(json.dumps({**value, **counts}))
    if workspace.state().run_model is None:  # Those of another model would pass for the project's.
        with suppress(ProjectError), workspace.writing() as (db, state):
            today = log.answers(db, state.settings)
            current = (today.labels, today.audited) == (answers.labels, answers.audited)
            figures.put(db, name, plain, time, current=current)
    return {**plain, "time": time, "current": True}

"""Computing the advice and the estimate that `status` prints."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from queryforest.evaluation.advice import Advice, advise, is_quick
from queryforest.evaluation.estimates import Estimate, estimate
from queryforest.evaluation.progress import has_audit
from queryforest.labels.classes import class_text
from queryforest.learner.snapshot import Snapshot
from queryforest.project.db import figures

if TYPE_CHECKING:
    from queryforest.project.project import Project

_GROWTH = 1 / 4  # of the labels, after which a query renews the advice


def refresh_figures(project: "Project") -> dict[str, Any]:
    """Both as `status` gives them, also where they cannot be stored."""
    learner = project._learner()
    measured = store_estimate(project, learner, estimate(learner)) if has_audit(learner) else None
    return {"advice": store_advice(project, learner, advise(learner)), "estimate": measured}


def renew_advice(project: "Project") -> dict[str, Any] | None:
    """New advice, if the stored one is outgrown and a new one is quick to compute."""
    learner = project._learner()
    if not is_quick(learner):
        return None
    with project._database.read() as db:
        stored = figures.fetch(db, "advice")
    labels = len(learner.answers.labels)
    last = stored["labelled"] if stored else 0
    if abs(labels - last) <= _GROWTH * last:
        return None
    return store_advice(project, learner, advise(learner))


def store_estimate(project: "Project", learner: Snapshot, found: Estimate) -> dict[str, Any]:
    plain = {
        "figures": {name: figure._asdict() for name, figure in found.items()},
        "withheld": found.withheld,
        "notes": found.notes,
        "population": found.population,
        "positive": None if found.positive is None else class_text(found.positive),
    }
    return figures.store(project._database, "estimate", plain, learner.answers)


def store_advice(project: "Project", learner: Snapshot, advice: Advice) -> dict[str, Any]:
    return figures.store(project._database, "advice", asdict(advice), learner.answers)

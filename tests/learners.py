"""Learners that share another's coded rows, which saves coding them again."""

import copy
from dataclasses import replace

from queryforest import strategies
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes
from queryforest.learner.snapshot import snapshot_of


def changed(learner, *, strategy=None, **fields):
    """A copy whose snapshot has these fields."""
    other, now = copy.copy(learner), snapshot_of(learner)
    other._snapshot = replace(now, strategy=strategies.resolve(strategy or now.strategy), **fields)
    other._queried = set(learner._queried)
    return other


def restarted(learner, **fields):
    """A copy without labels."""
    classes = snapshot_of(learner).answers.classes
    other = changed(learner, answers=Answers(classes if classes.fixed else Classes()), **fields)
    other._queried = set()
    return other


def keep_model(learner, model):
    """Spare a learner's present snapshot its fit."""
    vars(snapshot_of(learner))["_model"] = model

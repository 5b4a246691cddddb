"""Learners that share another's coded rows, which saves coding them again."""

import copy
from dataclasses import replace

from queryforest import strategies
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes
from queryforest.learner.snapshot import snapshot_of


def changed(learner, *, strategy=None, **fields):
    """A copy whose snapshot has these fields."""
    now = snapshot_of(learner)
    other, snapshot = copy.copy(learner), replace(now, strategy=strategies.resolve(strategy or now.strategy), **fields)
    vars(other).update(_snapshot=snapshot, _queried=set(vars(learner)["_queried"]))
    return other


def restarted(learner, **fields):
    """A copy without labels, that has handed out no rows."""
    classes = snapshot_of(learner).answers.classes
    other = changed(learner, answers=Answers(classes if classes.fixed else Classes()), **fields)
    vars(other)["_queried"].clear()
    return other


def keep_model(learner, model):
    """Spare a learner's present snapshot its fit."""
    vars(snapshot_of(learner))["_model"] = model

"""The member of `auto` that follows the user's hints, each as far as the labels bear it out.

A hint's trust compares how likely the labels are if it is right, useless or reversed.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy

from queryforest.engine.grower import Training
from queryforest.engine.sparse import Block, lines_of
from queryforest.engine.trees import Floats, Integers
from queryforest.labels.hints import Hint
from queryforest.models.auto.embedding import Embedding, Survey
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.soundness import check_array, require
from queryforest.models.tagged import marks_of
from queryforest.table.comparison import Flags
from queryforest.table.schema import Schema

_MET = 2  # the code of a comparison that a row meets
_WEIGHT, _HALF_AT = 2.5, 12  # log odds for each unit of a signal, and the labels at which half of that is left
_WEIGHT_FOR_NUMBERS = 0.15  # of that, in standard deviations of the labels
_LEAST_HITS = 0.05  # the share of a true hint's rows that have its class, however rare that is
# What a signal may be worth in log odds, and how likely each is before any label.
_WORTHS, _ODDS = np.array([-2.0, 0.0, 2.0]), np.array([0.15, 0.05, 0.8])


@dataclass(frozen=True)
class HintMember(Member):
    """A hint's signal is 1 where it is met, plus the row's rank (-0.5 to 0.5) in the direction of its `<` and `>`."""

    kind: ClassVar[str] = "hint member"
    needs_labels: ClassVar[bool] = False
    inputs: Integers  # those of the comparisons
    needs: Floats  # (alternatives, inputs), 1 where an alternative has that comparison
    owners: Floats  # (hints, alternatives)
    leanings: Floats  # (features + 1, hints), scaled so that each product is about a normal score
    centres: Floats  # of the signals
    trust: Floats  # for each hint, from 0 to 1
    effects: Floats  # (hints, outputs) of a trusted hint's signal

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        if not material.hints:
            return None
        member, training = cls.judged(material), material.training
        weight = cls.weight(len(training))
        if not training.n_classes:
            member = replace(member, effects=member.effects * training.targets.std())
            weight *= _WEIGHT_FOR_NUMBERS
        return Joining(member, weight, lambda: member.alone(material.survey.embedding, training.codes))

    @staticmethod
    def weight(n_labels: int) -> float:
        """It falls, since the other members learn from the labels what a true hint says."""
        return _WEIGHT * _HALF_AT / (_HALF_AT + n_labels)

    @classmethod
    def judged(cls, material: Material) -> "HintMember":
        hints, training, survey = material.hints, material.training, material.survey
        places = survey.schema.comparisons
        alternatives = [(at, terms) for at, hint in enumerate(hints) for terms in hint.alternatives]
        needs = np.array([[each in terms for each in places] for _, terms in alternatives], np.float64)
        owners = np.array([[owner == at for owner, _ in alternatives] for at in range(len(hints))], np.float64)
        leanings = np.column_stack([_leaning(hint, survey) for hint in hints])
        said = np.array([hint.label for hint in hints])
        effects = np.eye(marks_of(training).shape[1])[said] if training.n_classes else said[:, None].astype(np.float64)
        centres, trust = np.zeros(len(hints)), np.ones(len(hints))  # until its signals are known
        member = cls(np.array([*places.values()]), needs, owners, leanings, centres, trust, effects)
        signals = np.zeros((0, len(hints)))
        if len(training):
            signals = member.signals(*survey.embedding.project(training.codes, leanings))
        # Without labels, a row leans to a class if it meets one of its hints. Later the other members set the level.
        alike = (said[:, None] == said).sum(axis=1)
        centres = (signals.sum(axis=0) + (1 / alike if training.n_classes else 0)) / (len(training) + 2)
        return replace(member, centres=centres, trust=_trust(signals, effects, training))

    def met(self, codes: Block) -> Flags:
        """(hints, rows)"""
        flags = lines_of(codes, self.inputs) == _MET
        whole = np.array([flags[needed > 0].all(axis=0) for needed in self.needs])
        return np.array([whole[owned > 0].any(axis=0) for owned in self.owners])

    def signals(self, codes: Block, products: Floats) -> Floats:
        return np.asarray(self.met(codes).T + scipy.special.ndtr(products) - 0.5)

    def alone(self, embedding: Embedding, codes: Block) -> Floats:
        """Its scores outside a blend."""
        return self.scores(*embedding.project(codes, self.leanings))

    def directions(self, embedding: Embedding) -> Floats:
        return self.leanings

    def scores(self, codes: Block, products: Floats) -> Floats:
        trusted = (self.signals(codes, products) - self.centres) * self.trust
        return np.asarray(np.einsum("rh,hk->rk", trusted, self.effects))

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        check_array(self.inputs, "comparisons", np.int64, None)
        require(np.isin(self.inputs, [*schema.comparisons.values()]), "a hint has no comparison")
        require(np.diff(self.inputs) > 0, "the comparisons are out of order")
        check_array(self.needs, "alternatives", np.float64, None, len(self.inputs))
        check_array(self.owners, "hints", np.float64, None, len(self.needs))
        require(self.owners.size > 0, "there are no hints")
        check_array(self.leanings, "leanings", np.float64, len(embedding.columns) + 1, len(self.owners))
        check_array(self.centres, "centres", np.float64, len(self.owners))
        check_array(self.trust, "trusts", np.float64, len(self.owners))
        check_array(self.effects, "effects", np.float64, len(self.owners), max(n_classes, 1))


def _leaning(hint: Hint, survey: Survey) -> Floats:
    """A direction among the features, whose product with a row is about a standard normal score."""
    schema, columns = survey.schema, survey.embedding.columns
    signs = np.zeros(len(columns))
    for comparison, _ in hint.names:
        place = schema.by_column[comparison.column][0]
        signs[columns == place] += comparison.direction * (schema.inputs[place].kind == comparison.test)
    signs = np.sign(signs)
    return np.append(signs / np.sqrt(np.maximum(survey.variances, 1e-12) * max(np.count_nonzero(signs), 1)), 0.0)


def _trust(signals: Floats, effects: Floats, training: Training) -> Floats:
    """How much likelier each hint is to be right than reversed, given the labels, as a share of that before them.

    The log likelihood is taken as a parabola in the hint's worth, around 0. Numbers count by their ranks.
    """
    if not len(training):
        return np.ones(len(effects))
    if training.n_classes:
        outcomes = marks_of(training) @ effects.T
    else:
        outcomes = _ranks(training.targets)[:, None] * effects.T * 3**0.5  # as widely spread as two even classes
    misses = (signals > 0.5).sum(axis=0) * ~outcomes.any(axis=0)  # The parabola is flat until the class has a label.
    signals, outcomes = signals - signals.mean(axis=0), outcomes - outcomes.mean(axis=0)
    slopes, curvatures = (signals * outcomes).sum(axis=0), (signals**2).sum(axis=0) * outcomes.var(axis=0)
    logs = (
        np.outer(slopes, _WORTHS) - np.outer(curvatures, _WORTHS**2) / 2 - np.outer(_LEAST_HITS * misses, _WORTHS > 0)
    )
    chances = scipy.special.softmax(np.log(_ODDS) + logs, axis=1)
    return np.asarray(np.clip(chances @ _WORTHS / (_ODDS @ _WORTHS), 0, 1))


def _ranks(numbers: Floats) -> Floats:
    """From 0 to 1. Equal numbers share one."""
    ordered = np.sort(numbers)
    return np.asarray((ordered.searchsorted(numbers) + ordered.searchsorted(numbers, "right")) / (2 * len(numbers)))

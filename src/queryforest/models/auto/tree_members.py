"""The members of `auto` that are made of trees: two forests and, once labels are many, boosting."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.randomness import make_key
from queryforest.engine.sparse import Block
from queryforest.engine.threads import thread_map
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.boosting import Boosting, BoostingSettings, fit_boosting
from queryforest.models.folds import assign_folds
from queryforest.models.forest import Forest, ForestSettings, grow_forest
from queryforest.models.out_of_bag import out_of_bag_outputs
from queryforest.models.selection import boosting_for, held_out_outputs
from queryforest.models.soundness import check_boosting, check_forest, require
from queryforest.table.schema import Schema

_TREES = 150  # in each forest
_MANY_LABELS = 5000
_LABELS_TO_BOOST = 300  # and half as many for each class
_LABELS_FOR_SMALL_STEPS = 1000  # With fewer of two classes, half the rounds do as well.


@dataclass(frozen=True)
class ForestMember(Member):
    """Breiman's forest, on the columns."""

    kind: ClassVar[str] = "forest member"
    forest: Forest
    floor: float

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        if material.one_class:
            return None
        settings = ForestSettings(_TREES, min_split=_min_split(material.training, 5))
        return cls._grown(material, material.training, settings)

    @classmethod
    def _grown(cls, material: Material, training: Training, settings: ForestSettings) -> Joining:
        key = make_key(material.key, "forest", settings.random_cuts)
        forest, floor = grow_forest(training, settings, key, material.n_jobs), _floor(training)

        def held_out() -> Floats:
            return _as_scores(out_of_bag_outputs(forest, training, settings, key, 1), floor)

        return Joining(cls(forest, floor), _weights(training)[settings.random_cuts], held_out, _level(training))

    def scores(self, codes: Block, products: Floats) -> Floats:
        return _as_scores(self.forest.predict(codes), self.floor)

    def leaves(self, codes: Block) -> Integers:
        return self.forest.leaves(codes, 0, len(self.forest.trees))

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        check_forest(self.forest, schema, n_classes)
        _check_floor(self.floor, n_classes)


@dataclass(frozen=True)
class ExtraTreesMember(ForestMember):
    """Extremely randomised trees, on the columns and the embedding's components."""

    kind: ClassVar[str] = "extra trees member"

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        if material.one_class:
            return None
        training = material.survey.embedding.with_components(material.training)
        # Each tree leaves out just enough rows to judge the forest by.
        bag_rows = math.ceil(0.85 * len(training))
        settings = ForestSettings(
            _TREES, min_split=_min_split(training, 10), bag_rows=bag_rows, bootstrap=False, random_cuts=True
        )
        return cls._grown(material, training, settings)

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        super().check(embedding, embedding.extended_schema(schema), n_classes)


@dataclass(frozen=True)
class BoostingMember(Member):
    """Boosting on the columns, judged by three-fold cross-validation."""

    kind: ClassVar[str] = "boosting member"
    boosting: Boosting
    floor: float

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        training, key, n_jobs = material.training, material.key, material.n_jobs
        if material.one_class or not _is_boosted(training):
            return None
        brisk, floor = training.n_classes == 2 and len(training) < _LABELS_FOR_SMALL_STEPS, _floor(training)
        settings = _in_longer_steps(boosting_for(training)) if brisk else boosting_for(training)
        judged = _in_longer_steps(settings) if brisk else settings  # These fits only set the member's weight.

        def held_out() -> Floats:
            folds = assign_folds(training, [1 / 3] * 3, key)
            found = thread_map(lambda fold: held_out_outputs(training, folds == fold, judged, key), range(3), n_jobs)
            outputs = np.full((len(training), max(training.n_classes, 1)), np.nan)
            for fold, own in enumerate(found):
                outputs[folds == fold] = own
            return _as_scores(outputs, floor)

        member = cls(fit_boosting(training, settings, key, n_jobs), floor)
        return Joining(member, _weights(training)[2], held_out, _level(training))

    def scores(self, codes: Block, products: Floats) -> Floats:
        return _as_scores(self.boosting.predict(codes), self.floor)

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        check_boosting(self.boosting, schema, n_classes)
        _check_floor(self.floor, n_classes)


def _min_split(training: Training, most: int) -> int:
    """With thousands of labels of two classes, the smallest splits add nothing but the time to predict."""
    return max(most * min(len(training), _MANY_LABELS) // _MANY_LABELS, 2) if training.n_classes == 2 else 2


def _in_longer_steps(settings: BoostingSettings) -> BoostingSettings:
    return replace(settings, rounds=settings.rounds // 2, shrinkage=2 * settings.shrinkage)


def _is_boosted(training: Training) -> bool:
    return len(training) >= _LABELS_TO_BOOST * max(training.n_classes / 2, 1)


def _weights(training: Training) -> list[float]:
    """Those of the forest, the extra trees and boosting."""
    return [0.35, 0.4, 0.25] if _is_boosted(training) else [0.5, 0.5] if training.n_classes == 2 else [0.35, 0.65]


def _floor(training: Training) -> float:
    """What is added to a probability, so that no member's 0 is a veto. It is 0 for regression."""
    return 2 / len(training) + 0.002 if training.n_classes else 0.0


def _level(training: Training) -> float:
    return 0.0 if training.n_classes else float(training.targets.mean())


def _as_scores(outputs: Floats, floor: float) -> Floats:
    return np.log(outputs + floor) if floor else outputs


def _check_floor(floor: float, n_classes: int) -> None:
    require(0 < floor < np.inf if n_classes else floor == 0, "a member's floor does not fit the task")

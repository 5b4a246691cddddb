"""One trial of the study: a pool, its test rows and a first positive row, which every method shares."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import last_set, one_hot
from learners import restarted
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from study_tables import GENERATED

import queryforest as qf

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Method:
    strategy: Any
    schedule: list[int]  # the number of labels after each batch


class Trial:
    """The first `pool_rows` rows are the pool. They are labelled by `answers`, and the rest are scored by `truth`."""

    def __init__(self, frame: pd.DataFrame, truth: Rows, answers: Rows, pool_rows: int, seed: int) -> None:
        self.pool, self.test = frame[:pool_rows], frame[pool_rows:]
        self.answers, self.truth = answers[:pool_rows], truth[pool_rows:]
        self.first = int(np.argmax(self.answers & truth[:pool_rows]))
        self._frame, self._seed = frame, seed
        self._coded = qf.ActiveLearner(self.pool, classes=[0, 1], random_state=seed, n_jobs=1)
        self._scores: dict[tuple[str, bytes], float] = {}

    def pick(self, method: Method, scorer: str = "forest") -> Rows:
        """The rows in the order in which they are labelled. `scorer` is the model that doubt is measured by."""
        learner, order = restarted(self._coded, strategy=method.strategy, model_choice=scorer), np.array([self.first])
        for done, size in pairwise(method.schedule):
            if size == len(self.pool):  # No choice is left.
                return np.append(order, np.setdiff1d(np.arange(size), order))
            learner.teach(rows=order, labels=self.answers[order])
            order = np.append(order, learner.query(size - done).rows)
        return order

    def auc(self, model: str, rows: Rows) -> float:
        """A model's test AUC from these rows' labels. All methods start and may end alike, so it is remembered."""
        rows = np.sort(rows)
        if (key := (model, rows.tobytes())) not in self._scores:
            scores = self._lightgbm(rows) if model == "lightgbm" else self._ours(model, rows)
            self._scores[key] = float(roc_auc_score(self.truth, scores))
        return self._scores[key]

    def _ours(self, model: str, rows: Rows) -> NDArray[np.float64]:
        learner = restarted(self._coded, model_choice=model)
        learner.teach(rows=rows, labels=self.answers[rows])
        return learner.predict_proba(self.test)[:, 1]

    def _lightgbm(self, rows: Rows) -> NDArray[np.float64]:
        if not np.ptp(self.answers[rows]):
            return np.zeros(len(self.test))
        matrix = one_hot(self._frame)
        # With its default of 20 rows a leaf, LightGBM cannot split fewer than 40 labels.
        leaf_rows = int(np.clip(len(rows) // 20, 1, 20))
        model = LGBMClassifier(
            min_child_samples=leaf_rows, min_data_in_bin=1, random_state=self._seed, n_jobs=1, verbose=-1
        )
        return model.fit(matrix[rows], self.answers[rows]).booster_.predict(matrix[len(self.pool) :], num_threads=1)


def public_trial(folder: Path, name: str, seed: int, pool_rows: int, test_rows: int) -> Trial:
    """The pool is at most half of the set."""
    frame, target = last_set(folder, name)
    pool_rows = min(pool_rows, len(target) // 2)
    rows = np.random.default_rng(seed).permutation(len(target))[: pool_rows + test_rows]
    return Trial(frame.take(rows), target[rows], target[rows], pool_rows, seed)


def generated_trial(name: str, seed: int, pool_rows: int, test_rows: int) -> Trial:
    points, truth, answers = GENERATED[name](pool_rows + test_rows, np.random.default_rng(seed))
    return Trial(pd.DataFrame(points).add_prefix("x"), truth, answers, pool_rows, seed)

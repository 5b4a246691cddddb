import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score

import queryforest as qf
from queryforest.models.auto.ridge import _evidence

GENERATOR = np.random.default_rng(0)
WORDS = GENERATOR.choice([a + b + c for a in "bcdfghklmn" for b in "aeiou" for c in "prst"], (500, 12))
NUMBERS = GENERATOR.normal(size=(500, 6))
PARTS = {
    "numbers": (pl.DataFrame(NUMBERS), NUMBERS[:, 0] + NUMBERS[:, 1]),
    "text": (pl.DataFrame({"text": [*map(" ".join, WORDS)]}), np.isin(WORDS, WORDS[0, :8]).sum(axis=1) - 0.5),
}


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("telling", PARTS)
def test_useless_columns_drown_neither_numbers_nor_words(telling, task):
    alone, score = PARTS[telling]

    def auc(table):
        learner = qf.ActiveLearner(table, task=task, random_state=0, n_jobs=1)
        learner.teach(range(150), score[:150] if task == "regression" else score[:150] > 0)
        outputs = learner.predict() if task == "regression" else learner.predict_proba()[:, 1]
        return roc_auc_score(score[150:] > 0, outputs[150:])

    assert auc(PARTS["numbers"][0].hstack(PARTS["text"][0])) > auc(alone) - 0.03 > 0.85


@pytest.mark.parametrize("width", [3, 20])
def test_the_evidence_ranks_rows_as_a_normal_density_does(width):
    generator = np.random.default_rng(1)
    rows, targets = generator.normal(size=(8, width)), generator.normal(size=8)

    def density(rows):
        spread = rows @ rows.T + 2 * np.eye(8)
        return multivariate_normal(cov=spread * (targets @ np.linalg.solve(spread, targets)) / 8).logpdf(targets)

    found = _evidence(rows, targets[:, None], 2) - _evidence(3 * rows, targets[:, None], 2)
    assert found == pytest.approx(density(rows) - density(3 * rows))

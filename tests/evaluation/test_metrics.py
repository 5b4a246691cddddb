import numpy as np
import pytest

from queryforest.evaluation.metrics import auc


def test_auc_is_the_share_of_pairs_in_the_right_order():
    positive = np.array([0.1, 0.4, 0.35, 0.8])
    assert auc(np.array([0, 0, 1, 1]), np.column_stack([1 - positive, positive])) == 0.75


def test_macro_auc_averages_the_classes_that_are_tested():
    probabilities = np.array([[0.6, 0.0, 0.2, 0.2], [0.2, 0.0, 0.5, 0.3], [0.3, 0.0, 0.6, 0.1]])
    assert auc(np.array([0, 2, 3]), probabilities) == pytest.approx((1 + 0.5 + 0) / 3)

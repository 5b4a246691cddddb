import numpy as np
import pytest

from queryforest.evaluation.metrics import auc, class_score


def test_auc_is_the_share_of_pairs_in_the_right_order():
    positive = np.array([0.1, 0.4, 0.35, 0.8])
    assert auc(np.array([0, 0, 1, 1]), np.column_stack([1 - positive, positive])) == 0.75


@pytest.mark.parametrize(
    ("metric", "positive", "expected"),
    [
        ("accuracy", 1, 3 / 5),
        ("macro_f1", 1, (2 / 3 + 1 / 2) / 2),
        ("average_precision", 1, (1 + 2 / 3) / 2),
        ("average_precision", 0, (1 + 1 + 3 / 4) / 3),
    ],
)
def test_two_classes_are_scored_as_by_hand(metric, positive, expected):
    second = np.array([0.1, 0.2, 0.6, 0.35, 0.8])
    probabilities = np.column_stack([1 - second, second])
    assert class_score(metric, np.array([0, 0, 0, 1, 1]), probabilities, positive) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "expected"), [("macro_f1", (2 / 3 + 1) / 2), ("average_precision", (5 / 6 + 1) / 2)]
)
def test_a_class_that_is_not_tested_is_in_no_mean(metric, expected):
    probabilities = np.array([[0.6, 0.2, 0.2], [0.1, 0.8, 0.1], [0.3, 0.0, 0.7]])
    assert class_score(metric, np.array([0, 0, 2]), probabilities, 1) == pytest.approx(expected)


def test_macro_auc_averages_the_classes_that_are_tested():
    probabilities = np.array([[0.6, 0.0, 0.2, 0.2], [0.2, 0.0, 0.5, 0.3], [0.3, 0.0, 0.6, 0.1]])
    assert auc(np.array([0, 2, 3]), probabilities) == pytest.approx((1 + 0.5 + 0) / 3)

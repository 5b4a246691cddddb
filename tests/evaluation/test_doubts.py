import numpy as np
import pytest

import queryforest as qf

CELLS = np.random.default_rng(0).random((150, 3))


def taught(labels, **options):
    learner = qf.ActiveLearner(CELLS, random_state=0, **options)
    learner.teach(range(len(labels)), labels)
    return learner


@pytest.mark.parametrize("n_classes", [2, 4])
def test_flipped_labels_come_first_with_their_true_class_suggested(n_classes):
    truth = (CELLS[:, 0] * n_classes).astype(int)
    flipped = [int(np.abs(CELLS[:, 0] * n_classes - each - 0.5).argmin()) for each in range(n_classes)]
    given = truth.copy()
    given[flipped] = (truth[flipped] + n_classes // 2) % n_classes
    doubts = qf.doubtful_labels(taught(given), n_classes)
    assert {(each.row, each.given, each.suggested) for each in doubts} == {(i, given[i], truth[i]) for i in flipped}
    scores = [each.score for each in doubts]
    assert scores == sorted(scores, reverse=True)
    assert 0.5 < scores[-1] <= scores[0] <= 1


def test_a_class_without_labels_is_never_suggested():
    doubts = qf.doubtful_labels(taught(np.where(CELLS[:30, 0] > 0.5, "b", "c"), classes=["a", "b", "c"]), 30)
    assert {(each.given, each.suggested) for each in doubts} == {("b", "c"), ("c", "b")}


def test_the_only_label_of_a_class_is_not_doubted():
    doubts = qf.doubtful_labels(taught(["rare", *"ab" * 5]))
    assert sorted(each.row for each in doubts) == list(range(1, 11))


def test_without_labels_nothing_is_doubted():
    assert qf.doubtful_labels(qf.ActiveLearner(CELLS)) == []


def test_doubts_do_not_depend_on_the_threads_or_the_model():
    labels = CELLS[:60, 0] > CELLS[:60, 1]
    assert qf.doubtful_labels(taught(labels, n_jobs=1)) == qf.doubtful_labels(taught(labels, n_jobs=2, model="forest"))

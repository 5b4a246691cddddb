import numpy as np
import pytest

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of

X = np.random.default_rng(0).normal(size=(2000, 4))
NOISE = np.random.default_rng(1).normal(size=len(X))
EASY = np.where(X[:, 0] > 0, "yes", "no")


def taught(target, rows, **options):
    learner = qf.ActiveLearner(X, random_state=0, **options)
    learner.teach(rows, target[rows])
    return learner


def audited(learner, target, n):
    batch = learner.audit(n)
    learner.teach(batch, target[batch.rows])
    return learner


def test_a_rule_that_is_learnt_is_done():
    advice = qf.advise(audited(taught(EASY, np.arange(200)), EASY, 100))
    assert advice.verdict == "done"
    assert "under 0.01 in AUC" in advice.reasons[0]
    assert "set a goal" in advice.reasons[0]
    assert "a small gain at most" in advice.reasons[-1]


def test_a_rule_that_is_half_learnt_is_not():
    target = np.sin(3 * X[:, 0]) * X[:, 1] + 0.3 * X[:, 2] > 0
    assert qf.advise(taught(target, np.arange(120))).verdict == "continue"


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (np.arange(0), {}, "has 0"),
        (np.arange(99), {}, "has 99"),
        (np.arange(0), {"strategy": "rare"}, "sought class"),
    ],
)
def test_few_labels_are_too_early(rows, options, reason):
    advice = qf.advise(taught(EASY, rows, **options))
    assert advice.verdict == "too early"
    assert reason in advice.reasons[0]


@pytest.mark.parametrize(("odd", "verdict"), [([], "done"), ([3, 8], "done"), ([3, 250, 280], "continue")])
def test_a_tiny_class_is_waited_for_only_while_it_turns_up(odd, verdict):
    target = np.where(np.isin(np.arange(len(X)), odd), "odd", EASY)
    advice = qf.advise(taught(target, np.arange(300), classes=["no", "yes", "odd"]))
    assert advice.verdict == verdict
    assert any(f'"odd" has {len(odd)} labels' in reason for reason in advice.reasons)


def test_labels_that_are_all_the_same_call_for_another():
    advice = qf.advise(taught(EASY, np.flatnonzero(EASY == "no")[:150]))
    assert (advice.verdict, "another answer" in advice.reasons[0]) == ("continue", True)


def test_a_search_whose_finds_have_run_out_says_so_and_prices_a_proof():
    target, order = np.where(X[:, 0] > 1.8, "hit", "miss"), np.argsort(-X[:, 0])
    learner = taught(target, order[:50], strategy=qf.strategies.Rare("hit"))
    assert qf.advise(learner).headline.startswith("Keep searching")
    learner.teach(order[50:200], target[order[50:200]])
    for advice in (qf.advise(learner), qf.advise(audited(learner, target, 50))):
        assert advice.headline.startswith("Most have probably been found")
        assert advice.figures["likely_left"] < 3
        assert "up to 20 rows like those found" in advice.reasons[1]
        assert advice.reasons[-1].startswith("A proof that 90% are found would take")
        assert "too early" not in str(advice)


def searched(finds):
    """After batches of 40 with so many finds."""
    target = np.zeros(len(X), bool)
    target[: 40 * len(finds)] = (np.arange(40) < np.array(finds)[:, None]).ravel()
    return taught(target, np.arange(40 * len(finds)), strategy=qf.strategies.Rare(True)), target


@pytest.mark.parametrize(
    ("finds", "early"),
    [([29, 35, 38, 32, 10, 35, 25, 4, 5, 1], False), ([29, 35, 38, 32], True), ([1, 3, 3, 1, 0], True), ([1], True)],
)
def test_what_is_left_is_told_only_once_many_finds_have_fallen_off(finds, early):
    advice = qf.advise(searched(finds)[0])
    assert ("too early" in advice.reasons[1], "only a proof" in advice.reasons[1]) == (early, not early)
    assert f"found {sum(finds)} row" in advice.reasons[0]


def test_an_audit_without_a_find_does_not_end_a_search_that_still_finds():
    advice = qf.advise(audited(*searched([2, 5, 8]), 50))
    assert advice.headline.startswith("Keep searching")
    assert "too early" not in str(advice)


def test_a_class_that_is_never_predicted_is_not_done():
    advice = qf.advise(taught(np.where(NOISE > 1.7, "rare", "usual"), np.arange(700)))
    assert (advice.verdict, advice.figures["change"]) == ("continue", 0)
    assert any('predicted as "rare"' in reason for reason in advice.reasons)


def test_regression_is_done_once_only_noise_is_left():
    advice = qf.advise(taught(X[:, 0] + 2 * NOISE, np.arange(1200), task="regression"))
    assert (advice.verdict, "under 3%" in advice.reasons[0]) == ("done", True)
    assert qf.advise(taught(X[:, 0] * X[:, 1], np.arange(200), task="regression")).verdict == "continue"


def test_a_job_without_open_rows_is_done():
    assert qf.advise(taught(EASY, np.arange(len(X)))).verdict == "done"


def test_a_search_needs_an_audit_and_then_bounds_the_share_found():
    target = np.where(X[:, 0] > 1.3, "hit", "miss")
    hits, misses = np.flatnonzero(target == "hit"), np.flatnonzero(target == "miss")
    learner = taught(target, np.append(hits[:60], misses[:60]), strategy=qf.strategies.Rare("hit"))
    assert "found_share_low" not in qf.advise(learner).figures
    advice = qf.advise(audited(learner, target, 200))
    found = 60 + list(snapshot_of(learner).answers.audited.values()).count("hit")
    assert (advice.verdict, advice.figures["found"]) == ("continue", found)
    assert advice.figures["found_share_low"] <= found / len(hits)
    assert advice.figures["total"] == pytest.approx(len(hits), rel=0.25)
    learner.teach(hits, target[hits])
    assert qf.advise(audited(learner, target, 800)).verdict == "done"


def test_among_many_classes_only_one_far_below_the_others_is_small():
    target = np.arange(len(X)) % 25
    target[(target == 24) & (np.arange(len(X)) > 60)] = 0
    learner = qf.ActiveLearner(np.column_stack([target, NOISE]), random_state=0)
    learner.teach(np.arange(400), target[:400])
    advice = qf.advise(learner)
    assert advice.verdict == "done"
    assert any('left out of this advice: "24" has 2 labels.' in reason for reason in advice.reasons)

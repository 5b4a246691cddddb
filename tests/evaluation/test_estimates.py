import numpy as np
import pytest
from learners import keep_model, restarted
from scipy import stats
from sklearn import metrics

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 3))
AMOUNT = X[:, 0] + RANDOM.normal(size=3000) / 2
TWO = np.where(AMOUNT > 0.5, "yes", "no")
THREE = np.digitize(AMOUNT, [-0.5, 0.7])


def audited(truth, n, taught=60, stratify=None, **options):
    learner = qf.ActiveLearner(X[: len(truth)], model="forest", random_state=0, n_jobs=1, **options)
    learner.teach(range(taught), truth[:taught])
    batch = learner.audit(n, stratify=stratify)
    learner.teach(batch, truth[batch.rows])
    return learner


def true_figures(learner, truth, taught=60):
    left, said, chances = truth[taught:], learner.predict()[taught:], learner.predict_proba()[taught:]
    names = learner.classes_.tolist()
    precisions, recalls, _, _ = metrics.precision_recall_fscore_support(left, said, labels=names)
    figures = {"accuracy": metrics.accuracy_score(left, said)}
    if len(names) == 2:
        figures |= {"auc": metrics.roc_auc_score(left, chances[:, 1]), "precision": precisions[1], "recall": recalls[1]}
    else:
        auc = metrics.roc_auc_score(left, chances, multi_class="ovr")
        figures |= {"auc": auc, "precision": precisions.mean(), "recall": recalls.mean()}
    for name, precision, recall in zip(names, precisions, recalls, strict=True):
        figures |= {f"share_{name}": np.mean(truth == name), f"precision_{name}": precision, f"recall_{name}": recall}
    return figures


@pytest.mark.parametrize("truth", [TWO[:300], THREE[:300], TWO[:72]])
def test_an_audit_of_every_row_gives_scikit_learns_figures_with_no_doubt(truth):
    learner = audited(truth, 300)
    found, true = qf.estimate(learner), true_figures(learner, truth)
    assert set(found) == set(true)
    for name, value in true.items():
        assert found[name] == pytest.approx((value,) * 3, abs=2e-4), name  # Scores that nearly tie may tie.


def test_an_audit_of_every_row_gives_the_exact_errors():
    learner = audited(AMOUNT[:300], 300, task="regression")
    found, pair = qf.estimate(learner), (AMOUNT[60:300], learner.predict()[60:])
    assert found["mae"] == pytest.approx((metrics.mean_absolute_error(*pair),) * 3)
    assert found["rmse"] == pytest.approx((metrics.root_mean_squared_error(*pair),) * 3)
    assert list(found) == ["mae", "rmse"]


@pytest.mark.parametrize(("truth", "stratify"), [(TWO, None), (TWO, True), (THREE, None), (THREE, 2)])
def test_a_samples_figures_are_near_the_truth(truth, stratify):
    learner = audited(truth, 400, stratify=stratify)
    found = qf.estimate(learner)
    for name, value in true_figures(learner, truth).items():
        assert abs(found[name].value - value) < 0.75 * (found[name].high - found[name].low) < 0.15, name
    assert (found.audited, found.population) == (400, 2940)


def test_intervals_hold_the_truth_in_most_audits():
    learner = audited(TWO[:1500], 1)
    true, held = true_figures(learner, TWO[:1500]), []
    for seed in range(25):
        other = restarted(learner, seed=seed)
        other.teach(range(60), TWO[:60])
        keep_model(other, snapshot_of(learner).model())
        batch = other.audit(100)
        other.teach(batch, TWO[batch.rows])
        held += [own.low <= true[name] <= own.high for name, own in qf.estimate(other).items()]
    assert 0.9 < np.mean(held) < 1


@pytest.mark.parametrize("positives", [1, 4, 30, 100])
def test_without_a_model_a_share_has_nearly_the_exact_binomial_interval(positives):
    learner = qf.ActiveLearner(np.arange(50_000.0)[:, None], classes=[False, True], random_state=0)
    learner.teach(learner.audit(200), np.arange(200) < positives)
    found, exact = qf.estimate(learner), stats.binomtest(positives, 200).proportion_ci()
    assert found["share_true"].value == pytest.approx(positives / 200)
    assert found["share_true"][1:] == pytest.approx(exact, abs=0.1 * (exact.high - exact.low))
    assert "no model yet" in found.withheld["accuracy"]


def test_audits_of_any_design_that_together_hold_every_row_are_exact():
    learner = audited(TWO[:300], 100, stratify=True)
    batch = learner.audit(300)
    learner.teach(batch, TWO[batch.rows])
    assert qf.estimate(learner)["share_yes"] == pytest.approx((np.mean(TWO[:300] == "yes"),) * 3)


def test_audits_add_up():
    learner = audited(TWO, 100)
    first = qf.estimate(learner)["accuracy"]
    batch = learner.audit(300, stratify=True)
    learner.teach(batch, TWO[batch.rows])
    both = qf.estimate(learner)
    assert both.audited == 400
    assert 0.35 < (both["accuracy"].high - both["accuracy"].low) / (first.high - first.low) < 0.7


def test_without_audit_labels_there_is_no_figure():
    learner = qf.ActiveLearner(X)
    learner.teach(range(60), TWO[:60])
    with pytest.raises(qf.QueryForestError, match="no audit yet"):
        qf.estimate(learner)
    learner.audit(20)
    with pytest.raises(qf.QueryForestError, match="None of the 20 audit rows has a label"):
        qf.estimate(learner)


def test_skipped_and_unanswered_rows_are_reported():
    learner = audited(TWO, 100)
    assert "unanswered" not in repr(qf.estimate(learner))
    learner.skip(learner.audit(10).rows[:3])
    assert "Of 110 audit rows, 3 were skipped and 7 are unanswered" in repr(qf.estimate(learner))


def test_many_labels_after_an_audit_are_reported():
    learner = audited(TWO[:460], 50)
    assert "Since the first audit" not in repr(qf.estimate(learner))
    batch = learner.query(100)
    learner.teach(batch, TWO[batch.rows])
    assert "25% of the rows that it stood for" in repr(qf.estimate(learner))


def test_too_few_of_a_class_withholds_only_what_needs_it_and_says_how_many_more():
    learner = qf.ActiveLearner(X, classes=["no", "yes"], model="forest", random_state=0)
    learner.teach(range(60), ["no"] * 60)
    learner.teach(learner.audit(100), ["yes"] * 2 + ["no"] * 98)
    found = qf.estimate(learner)
    assert set(found.withheld) == {"auc", "precision", "recall", "precision_yes", "recall_yes"}
    assert found["accuracy"].value == pytest.approx(0.98)
    reason = found.withheld["recall"]
    assert reason.startswith('2 audit rows are "yes"')
    assert 150 <= int(reason.split("About ")[1].split()[0]) <= 250  # 3 or 4 more, at 2 in 100
    with pytest.raises(KeyError, match="more audit rows"):
        found["recall"]
    assert "7 more audit rows" in qf.estimate(audited(AMOUNT, 3, task="regression")).withheld["mae"]


def test_one_class_does_not_prove_that_there_is_no_other():
    found = qf.estimate(audited(np.full(3000, "no"), 100))
    assert found["share_no"].value == pytest.approx(1)
    assert 0.95 < found["accuracy"].low < 0.985
    assert found.withheld["auc"] == "Only one class is known."


def test_a_class_that_only_the_audit_has_seen_is_never_found():
    truth = np.where((X[:, 1] > 1) & (np.arange(3000) >= 60), "new", TWO)
    found = qf.estimate(audited(truth, 300))
    assert found["recall_new"].value == 0
    assert found["share_new"].low < np.mean(truth == "new") < found["share_new"].high
    assert found.withheld["precision_new"] == 'No rows are predicted as "new".'


def test_means_leave_out_a_class_that_is_never_used():
    plain, found = (qf.estimate(audited(THREE, 300, classes=range(n))) for n in (3, 4))
    for name in ("auc", "precision", "recall"):
        assert found[name].value == pytest.approx(plain[name].value, abs=0.02)
    assert any('no row is labelled as: "3"' in note for note in found.notes)


def test_the_shares_of_many_classes_add_up_to_one():
    found = qf.estimate(audited(np.digitize(AMOUNT, np.linspace(-2, 2, 11)), 200))
    assert sum(found[f"share_{name}"].value for name in range(12)) == pytest.approx(1)


def test_the_positive_class_can_be_chosen():
    learner = audited(TWO, 100)
    usual, other = qf.estimate(learner), qf.estimate(learner, positive="NO")
    assert (usual.positive, usual["recall"]) == ("yes", usual["recall_yes"])
    assert (other.positive, other["recall"]) == ("no", usual["recall_no"])
    with pytest.raises(qf.QueryForestError, match="not one of the classes"):
        qf.estimate(learner, positive="maybe")
    with pytest.raises(qf.QueryForestError, match="has 3 classes"):
        qf.estimate(audited(THREE, 20), positive=1)


def test_a_mean_over_classes_asks_for_the_rows_that_the_neediest_class_takes():
    labels = np.select([X[:, 0] > 1.9, X[:, 0] < -1.5], ["z", "a"], "m")
    withheld = qf.estimate(audited(labels, 40, taught=300)).withheld
    assert withheld["recall_a"] != withheld["recall_z"] == withheld["recall"]


@pytest.mark.parametrize("n", [3, 20, 21])
@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1]])
def test_an_audit_without_an_error_is_all_right_and_not_nearly_so(cuts, n):
    learner = audited(np.digitize(X[:, 0], cuts), 1, taught=600)
    batch, said = learner.audit(n), learner.predict()
    rows = [*snapshot_of(learner).answers.audited, *batch.rows]
    learner.teach(rows, said[rows])
    assert qf.estimate(learner)["accuracy"].value == 1
    assert qf.estimate(learner)["accuracy"].low < 0.95


def test_labels_that_follow_an_audit_raise_only_the_upper_end_of_a_precision(monkeypatch):
    learner = audited(TWO, 200, strategy="margin")
    batch = learner.query(200)
    learner.teach(batch, TWO[batch.rows])
    found = qf.estimate(learner)["precision"]
    monkeypatch.setattr("queryforest.evaluation.findings._MOST_RAISED", 0)
    plain = qf.estimate(learner)["precision"]
    assert found[:2] == plain[:2]
    assert found.high > plain.high


def test_precision_waits_for_an_audit_that_is_newer_than_the_search():
    learner = audited(TWO, 200, strategy=qf.strategies.Rare("yes"))
    assert "precision" in qf.estimate(learner)
    batch = learner.query(300)
    learner.teach(batch, TWO[batch.rows])
    found = qf.estimate(learner)
    assert "Draw a new one" in found.withheld["precision"]
    assert "recall" in found
    batch = learner.audit(4)
    learner.teach(batch, TWO[batch.rows])
    assert "drawn since the search" in qf.estimate(learner).withheld["precision"]
    batch = learner.audit(200, stratify="yes")
    learner.teach(batch, TWO[batch.rows])
    said = np.setdiff1d(np.flatnonzero(learner.predict() == "yes"), snapshot_of(learner).answers.rows)
    _, low, high = qf.estimate(learner)["precision"]
    assert low < np.mean(TWO[said] == "yes") < high


@pytest.mark.parametrize(("edge", "named"), [(0, False), (1.5, True)])
def test_an_accuracy_on_a_lopsided_table_stands_beside_that_of_the_commonest_answer(edge, named):
    truth = np.where(edge < AMOUNT, "yes", "no")
    learner = audited(truth, 3000)
    untrained = np.delete(truth, snapshot_of(learner).answers.rows)
    note = f'always answering "no" would have an accuracy of about {np.mean(untrained == "no"):.1%}'
    assert [note in each for each in qf.estimate(learner).notes if "always" in each] == [True] * named


def test_the_commonest_answer_is_judged_on_the_rows_that_the_model_is_judged_on():
    truth = np.where(np.arange(400) < 80, "yes", "no")
    learner = qf.ActiveLearner(np.arange(400.0)[:, None] % 7, model="forest", random_state=0)
    learner.teach(rows=range(20, 120), labels=truth[20:120])  # It leaves 20 "yes" among 300 rows.
    batch = learner.audit(300)
    learner.teach(batch, truth[batch.rows])
    assert qf.estimate(learner).notes[-1].endswith('"no" would have an accuracy of about 93.3%.')


def test_a_mean_over_many_classes_is_not_understated_for_a_model_that_is_nearly_always_right():
    kinds = np.arange(3000) % 10
    truth = np.where(np.arange(3000) % 101 == 100, (kinds + 1) % 10, kinds)
    true_recall = np.mean([np.mean(kinds[100:][truth[100:] == each] == each) for each in range(10)])
    highs = []
    for seed in range(20):
        learner = qf.ActiveLearner(kinds[:, None] * 1.0, model="forest", random_state=seed, n_jobs=1)
        learner.teach(range(100), truth[:100])
        learner.teach(batch := learner.audit(200), truth[batch.rows])
        highs.append(qf.estimate(learner)["recall"].high)
    assert np.sum(np.array(highs) >= true_recall) >= 18

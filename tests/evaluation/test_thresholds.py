import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import queryforest as qf
from queryforest.evaluation.tradeoff import Tradeoff


def rows(n, seed, edge=0.7):
    random = np.random.default_rng(seed)
    x = random.uniform(size=n)
    return pl.DataFrame({"x": x}), np.where(x + random.normal(0, 0.05, n) > edge, "fraud", "ok")


TABLE, TRUTH = rows(3000, 0)


def audit(job, n, truth=TRUTH, **how):
    batch = job.audit(n, **how)
    job.teach(batch, truth[batch.rows])
    return batch.rows


def taught(job=None, truth=TRUTH):
    job = job or qf.ActiveLearner(TABLE, random_state=0)
    job.teach(rows=range(150), labels=truth[:150])
    return job


def test_with_equal_weights_the_bounds_are_clopper_and_pearson_s():
    scores = np.linspace(0, 1, 200)
    truth = np.random.default_rng(0).uniform(size=200) < scores
    weights, hits = np.full(200, 7.0), int(truth[scores >= 0.6].sum())
    bands = Tradeoff(scores, truth, weights, weights).bands(np.array([0.6]))
    for name, n, level in (("precision", int(np.sum(scores >= 0.6)), 0.98), ("recall", int(truth.sum()), 0.95)):
        assert bands[name].at(0) == pytest.approx((hits / n, *binomtest(hits, n).proportion_ci(level)))


@pytest.mark.parametrize("heaviest", [1, 10])
def test_a_precision_just_under_the_aim_at_every_cut_is_seldom_taken_for_it(heaviest):
    random, scores, fooled = np.random.default_rng(0), np.linspace(0, 1, 300), 0
    weights = np.where(scores < 0.3, heaviest, 1.0)
    for _ in range(500):
        tradeoff = Tradeoff(scores, random.uniform(size=300) < 0.895, weights, weights)
        fooled += tradeoff.bands(tradeoff.cuts)["precision"].low.max() >= 0.9
    assert fooled <= 35  # 5% of the runs, and two standard errors


@pytest.mark.parametrize("stratify", [None, "fraud"])
@pytest.mark.parametrize("aim", ["precision", "recall"])
def test_a_threshold_holds_on_new_rows_and_counts_the_rows_that_it_flags(aim, stratify):
    learner, (new, truth) = taught(), rows(10_000, 1)
    known = [*range(150), *audit(learner, 600, stratify=stratify)]
    found = qf.threshold(learner, "fraud", **{aim: 0.9})
    flagged, real = learner.predict_proba(new)[:, 0] >= found.value, truth == "fraud"
    for figure, true in ((found.precision, real[flagged].mean()), (found.recall, flagged[real].mean())):
        assert 0.75 < figure.low - 0.01 <= true <= figure.high + 0.01  # The new rows are a sample too.
    assert 0.9 <= getattr(found, aim).low < 0.92
    others = np.delete(learner.predict_proba()[:, 0], known)
    assert (found.flagged, found.rows) == (np.sum(others >= found.value), 2250)
    assert qf.threshold(learner, "fraud", at=found.value) == found


def test_a_small_audit_says_what_to_draw_and_that_is_enough():
    learner = taught()
    audit(learner, 60)
    with pytest.raises(qf.QueryForestError, match=r"too small to show a recall of 90%.*`audit") as refusal:
        qf.threshold(learner, "fraud", recall=0.9)
    more = int(re.search(r"about (\d+) more", str(refusal.value))[1])
    assert 30 <= more < 200  # It takes 36 rows of a class that is 30% of the table.
    audit(learner, more)
    assert qf.threshold(learner, "fraud", recall=0.9).recall.low >= 0.9


def test_the_command_that_a_refusal_names_leads_to_a_threshold_for_a_rare_class(run):
    table, truth = rows(12_000, 4, edge=0.9)
    project = qf.Project.create("job", table, model="forest", random_state=0)
    project.teach(rows=range(1000), labels=truth[:1000])
    audit(project, 100, truth)
    told = " ".join(run("threshold job fraud --precision 0.8")[2].split())
    more, command = re.search(r"about ([\d,]+) more rows with `audit (.*?)`", told).groups()
    assert run(f"audit job {command} -n {int(more.replace(',', ''))} -o audit.csv")[0] == 0
    drawn = pl.read_csv("audit.csv")["row"].to_numpy()
    project.teach(rows=drawn, labels=truth[drawn])
    assert len(drawn) == 600
    assert qf.threshold(project, "fraud", precision=0.8).precision.low >= 0.8


def test_no_more_rows_are_advised_than_the_table_has():
    learner = taught(qf.ActiveLearner(TABLE[:260], random_state=0))
    audit(learner, 60)
    with pytest.raises(qf.QueryForestError, match="All the rows that are left would probably not be enough"):
        qf.threshold(learner, "fraud", recall=0.97)


def test_after_a_search_each_refusal_points_to_new_rows():
    table, truth = rows(3000, 5, edge=0.98)
    learner = qf.ActiveLearner(table, strategy=qf.strategies.Rare("fraud"), model="forest", random_state=0)
    found = np.union1d(np.arange(40), np.flatnonzero(truth == "fraud"))
    learner.teach(found, truth[found])
    for cause in ("There is no audit yet", "None of the 50 audit rows"):
        with pytest.raises(qf.QueryForestError, match=rf"{cause}.*For a threshold that suits new rows, `add"):
            qf.threshold(learner, "fraud", precision=0.9)
        audit(learner, 50, truth)
    with pytest.raises(qf.QueryForestError, match=r"not 2\.$"):
        qf.threshold(learner, "fraud", at=2)


def test_audits_from_before_and_after_a_search_are_kept_apart(run):
    table, truth = rows(3000, 5, edge=0.93)
    project = qf.Project.create("job", table, strategy=qf.strategies.Rare("fraud"), model="forest", random_state=0)
    audit(taught(project, truth), 300, truth)
    batch = project.query(200)
    project.teach(batch, truth[batch.rows])
    before = qf.threshold(project, "fraud", at=0.5)
    assert "the figures are for new rows" in repr(before)
    with pytest.raises(qf.QueryForestError, match=r"cannot be enlarged.*`add"):
        qf.threshold(project, "fraud", recall=0.95)
    audit(project, 100, truth)
    after = qf.threshold(project, "fraud", at=0.5)
    assert after.recall == pytest.approx(before.recall)
    assert "100 audit rows from after the search are left out" in repr(after)
    assert run("report job -o report.html")[0] == 0
    page = Path("report.html").read_text("utf-8")
    assert "the curve is for new rows" in page
    assert "threshold job fraud --precision 0.9" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one aim"),
        ({"precision": 0.9, "recall": 0.9}, "exactly one aim"),
        ({"precision": 90}, "at most 1"),
        ({"recall": 1}, "100%"),
        ({"at": 2}, "from 0 to 1"),
        ({"at": 1}, "flags no audit row"),
        ({"at": 0.5, "last": 3001}, "from 1 to 3,000"),
        ({"at": 0.5, "last": 1}, "None of the 0 audit rows"),
    ],
)
def test_a_threshold_that_cannot_be_given_is_refused(arguments, message):
    learner = taught()
    audit(learner, 40)
    with pytest.raises(qf.QueryForestError, match=message):
        qf.threshold(learner, "fraud", **arguments)


def test_a_saved_threshold_decides_among_three_classes(tmp_path):
    learner = taught(truth=np.where(TABLE["x"] < 0.3, "low", TRUTH))
    learner.save_model(tmp_path / "model.qf", threshold={"ok": 0.9})
    model, chances = qf.load_model(tmp_path / "model.qf"), learner.predict_proba()
    expected = np.where(chances[:, 2] >= 0.9, "ok", np.where(chances[:, 0] >= chances[:, 1], "fraud", "low"))
    assert model.threshold == {"ok": 0.9}
    assert list(model.predict(TABLE)) == list(expected) != list(learner.predict())
    with pytest.raises(qf.QueryForestError, match="with its class"):
        learner.save_model(tmp_path / "model.qf", threshold=0.9)
    with pytest.raises(qf.QueryForestError, match="Only numbers"):
        learner.predict_interval()


def test_the_commands_lead_from_a_threshold_to_flagged_rows(run):
    audit(taught(qf.Project.create("job", TABLE, random_state=0)), 300)
    TABLE.write_csv("new.csv")
    value = json.loads(run("threshold job fraud --recall 0.9 --json")[1])["value"]
    _, shown, told = run("threshold job fraud --recall 0.9")
    assert f"at least {value}." in shown
    assert run(told.partition("queryforest ")[2])[0] == 0
    assert run("predict model.qf new.csv -o flagged.csv --confidence")[0] == 0
    written = pl.read_csv("flagged.csv")
    assert written.columns == ["row", "label", "p_fraud", "p_ok", "confidence"]
    flagged = written["p_fraud"] >= value
    assert (written["label"] == "fraud").equals(flagged)
    assert np.array_equal(written["confidence"], np.where(flagged, written["p_fraud"], written["p_ok"]))
    assert run("predict job -o plain.csv --confidence")[0] == 0
    assert np.allclose(pl.read_csv("plain.csv")["confidence"], written.select("p_fraud", "p_ok").max_horizontal())
    assert "as in fraud=0.4" in run("save-model job -o other.qf --threshold 0.4")[2]


def test_after_a_search_an_audit_of_added_rows_judges_the_model_and_the_report_plots_it(run):
    (old, old_truth), (new, new_truth) = rows(1500, 2, edge=0.95), rows(1500, 3, edge=0.95)
    project, truth = qf.Project.create("job", old, random_state=0), np.append(old_truth, new_truth)
    found = np.union1d(np.arange(40), np.flatnonzero(old["x"] > 0.88))
    project.teach(rows=found, labels=truth[found])
    project.add(new)
    audit(project, 500, truth, stratify="fraud")
    judged = qf.threshold(project, "fraud", at=0.5, last=1500)
    flagged, real = project.predict_proba(new)[:, 0] >= 0.5, new_truth == "fraud"
    assert judged.precision.low <= real[flagged].mean() <= judged.precision.high
    assert judged.recall.low <= flagged[real].mean() <= judged.recall.high
    assert judged.rows < 1500
    assert "unlike new ones" not in repr(judged)
    assert "unlike new ones" in repr(qf.threshold(project, "fraud", at=0.5))
    assert run("report job -o report.html")[0] == 0
    page = Path("report.html").read_text("utf-8")
    assert "Recall: the share that is found" in page
    assert "<b>Accuracy</b>" not in page

import json
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import queryforest as qf


def rows(n, seed):
    """The noise is ten times as large at one site."""
    random = np.random.default_rng(seed)
    x, noisy = random.uniform(size=n), random.integers(2, size=n)
    return pl.DataFrame({"x": x, "noisy": noisy}), 5 * x + random.normal(size=n) * np.where(noisy, 2, 0.2)


TABLE, TRUTH = rows(900, 0)
NEW, NEW_TRUTH = rows(3000, 1)


def taught(labels, audit=0, job=None, model="forest"):
    job = job or qf.ActiveLearner(TABLE, task="regression", model=model, random_state=0)
    job.teach(rows=range(labels), labels=TRUTH[:labels])
    if audit:
        batch = job.audit(audit)
        job.teach(batch, TRUTH[batch.rows])
    return job


def covered(interval, truth):
    return (interval.low <= truth) & (truth <= interval.high)


@pytest.mark.parametrize("model", ["auto", "forest", LinearRegression()])
def test_audited_intervals_cover_new_rows_and_are_wider_where_the_errors_are(model):
    learner = taught(200, 500, model=model)
    found, noisy = learner.predict_interval(NEW), NEW["noisy"].to_numpy() == 1
    assert covered(found, NEW_TRUTH).mean() == pytest.approx(0.9, abs=0.04)
    assert covered(learner.predict_interval(NEW, 0.5), NEW_TRUTH).mean() == pytest.approx(0.5, abs=0.06)
    width = found.high - found.low
    assert width[noisy].mean() > 2 * width[~noisy].mean()
    assert (found.low + found.high) / 2 == pytest.approx(learner.predict(NEW))
    assert np.allclose(learner.predict_interval(), learner.predict_interval(TABLE))


def test_an_interval_ends_at_the_conformal_rank_of_the_audit_s_errors():
    learner = taught(5)
    batch = learner.audit(24)
    learner.teach(batch, learner.predict()[batch.rows] + np.arange(1, 25))
    low, high = learner.predict_interval(NEW, 0.9)
    assert (high - low) / 2 == pytest.approx(23)  # 0.9 of 24 + 1, rounded up
    with pytest.warns(qf.QueryForestWarning, match="rough: this coverage takes 99 audit rows, not 24"):
        learner.predict_interval(NEW, 0.99)
    learner.teach(batch, learner.predict()[batch.rows] + 1)
    assert np.diff(learner.predict_interval(NEW), axis=0) == pytest.approx(2)


def test_without_an_audit_intervals_are_rough_in_a_saved_model_too(tmp_path):
    learner = taught(200)
    learner.save_model(tmp_path / "model.qf")
    for job in (learner, qf.load_model(tmp_path / "model.qf")):
        with pytest.warns(qf.QueryForestWarning, match="rough.*`audit"):
            assert covered(job.predict_interval(NEW), NEW_TRUTH).mean() == pytest.approx(0.9, abs=0.06)


def test_labels_that_are_all_equal_give_intervals_of_no_width():
    learner = qf.ActiveLearner(TABLE, task="regression", model="forest")
    learner.teach(rows=range(12), labels=[2] * 12)
    with pytest.warns(qf.QueryForestWarning, match="rough"):
        assert np.allclose(learner.predict_interval(), 2)


@pytest.mark.parametrize(
    ("labels", "coverage", "message"),
    [(3, 0.9, "at least 10"), (12, 90, "at most 1"), (12, 1, "below 1"), (12, None, "above 0")],
)
def test_an_interval_that_cannot_be_given_is_refused(labels, coverage, message):
    with pytest.raises(qf.QueryForestError, match=message):
        taught(labels).predict_interval(coverage=coverage)


def test_a_project_its_saved_model_and_the_command_give_the_same_intervals(run):
    project = taught(60, 40, qf.Project.create("job", TABLE, "low", task="regression", model="forest"))
    expected = project.predict_interval(coverage=0.8)
    TABLE.write_csv("new.csv")
    assert run("save-model job -o model.qf")[0] == 0
    assert np.allclose(qf.load_model("model.qf").predict_interval(TABLE, 0.8), expected)
    for source in ("job", "job new.csv", "model.qf new.csv"):
        status, _, told = run(f"predict {source} -o out.csv --interval 0.8")
        assert (status, "rough" in told) == (0, False), told
        written = pl.read_csv("out.csv")
        assert written.columns == ["row", "low", "low_", "high"]
        assert np.allclose(written.select("low_", "high").to_numpy().T, expected)
    assert "Ask for --interval 0.9" in run("predict job -o other.csv --confidence")[2]


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header["spread"].update(errors=header["spread"]["knots"], knots=header["spread"]["errors"]),
        lambda header: header["spread"].pop("forest"),
        lambda header: header.update(threshold={"class": 0, "value": 0.5}),
    ],
)
def test_a_damaged_spread_or_threshold_is_refused(tmp_path, change):
    taught(20).save_model(tmp_path / "sound.qf")
    with zipfile.ZipFile(tmp_path / "sound.qf") as sound, zipfile.ZipFile(tmp_path / "damaged.qf", "w") as damaged:
        header = json.loads(sound.read("model.json"))
        change(header)
        for name in sound.namelist():
            damaged.writestr(name, json.dumps(header) if name == "model.json" else sound.read(name))
    with pytest.raises(qf.QueryForestError, match="damaged"):
        qf.load_model(tmp_path / "damaged.qf")

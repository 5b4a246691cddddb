import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score, precision_score, roc_auc_score

import queryforest as qf

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 2))
SIGNAL = X[:, 0] + RNG.normal(0, 0.7, 600)
Y, CHANCES = np.where(SIGNAL > 0, "yes", "no"), 1 / (1 + np.exp(-3 * (SIGNAL + RNG.normal(0, 0.2, 600))))
THEIRS = np.where(CHANCES > 0.5, "yes", "no")
IDS = [f"{row:05}" for row in range(600)]
FRAME = pl.DataFrame({"key": IDS, "a": X[:, 0], "b": X[:, 1]})


def audited(job, labels, n=60):
    job.teach(rows=range(n), labels=labels[:n])
    batch = job.audit(200)
    job.teach(batch, [labels[row] for row in batch.rows])
    return job, batch.rows


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rivals") / "job"
    return audited(qf.Project.create(folder, FRAME, "y", id_column="key", model="forest", random_state=0), Y)


def test_their_figures_are_those_of_the_audit_rows_and_are_not_stored(job):
    project, rows = job
    found, ours = qf.estimate(project, predictions=CHANCES), np.mean(project.predict()[rows] == Y[rows])
    assert found["accuracy"].value == pytest.approx(np.mean(THEIRS[rows] == Y[rows]))
    assert found["auc"].value == pytest.approx(roc_auc_score(Y[rows], CHANCES[rows]))
    assert found["precision"].value == pytest.approx(precision_score(Y[rows], THEIRS[rows], pos_label="yes"))
    assert found.compared["accuracy"].difference.value == pytest.approx(found["accuracy"].value - ours)
    assert "Theirs beat ours in accuracy and AUC." in found.notes
    assert "too good" in repr(found)
    assert project.status()["estimate"] is None


def test_ours_cannot_be_told_from_itself_and_noise_loses(job):
    same = qf.estimate(job[0], predictions=job[0].predict_proba()).compared
    assert {(each.verdict, each.difference.value) for each in same.values()} == {("unclear", 0)}
    noise = qf.estimate(job[0], predictions=np.where(X[:, 1] > 0, "yes", "no"))
    assert noise.compared["accuracy"].verdict == "worse"
    assert "probabilities" in noise.withheld["auc"]


@pytest.mark.parametrize(
    "given",
    [
        THEIRS.tolist(),
        np.column_stack([1 - CHANCES, CHANCES]).tolist(),
        pd.Series(THEIRS, pd.Index(IDS, name="key"))[::-1],
        pl.DataFrame({"key": IDS, "y": Y, "y_pred": THEIRS}).reverse(),
        pd.DataFrame({"Key": IDS, "yes": CHANCES, "no": 1 - CHANCES}),
        pl.DataFrame({"key": IDS, "p_no": 1 - CHANCES}),
    ],
    ids=range(6),
)
def test_every_form_gives_the_same(job, given):
    assert qf.estimate(job[0], predictions=given)["accuracy"] == qf.estimate(job[0], predictions=THEIRS)["accuracy"]


def test_a_file_from_a_spreadsheet_need_only_cover_the_audit(job, tmp_path):
    project, rows = job
    lines = [f"{row};{THEIRS[row].upper()} ;{CHANCES[row]:.6f}".replace(".", ",") for row in rows]
    (tmp_path / "theirs.csv").write_text("\r\n".join(["key;y;P Yes", *lines]))
    found = qf.estimate(project, predictions=tmp_path / "theirs.csv")
    assert dict(found) == dict(qf.estimate(project, predictions=CHANCES))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (THEIRS[1:], 'has 599 rows and no column "key"'),
        (pl.DataFrame({"id": IDS, "y": THEIRS}), 'no column "key"'),
        (pl.DataFrame({"key": IDS, "y": THEIRS})[:300], "of the 200 audit rows, such as key"),
        (pl.DataFrame({"key": IDS * 2, "y": [*THEIRS, *Y]}), "another prediction"),
        (pl.DataFrame({"key": IDS, "one": THEIRS, "two": Y}), "not clear which"),
        ((SIGNAL > 0).astype(int), r"is not one of the classes \(no, yes\)"),
        ([None] * 600, "holds no prediction"),
        (SIGNAL, "is no probability"),
        (np.full((600, 2), 0.9), "add up to 1.8"),
        (np.ones((600, 3)), "3 columns"),
    ],
    ids=range(10),
)
def test_what_is_unclear_is_refused(job, given, message):
    with pytest.raises(qf.QueryForestError, match=message):
        qf.estimate(job[0], predictions=given)


def test_numbers_are_better_where_their_errors_are_lower():
    learner, rows = audited(qf.ActiveLearner(X, task="regression", model="forest", random_state=0), SIGNAL)
    found = qf.estimate(learner, predictions=pl.DataFrame({"row": rows, "guess": SIGNAL[rows] + 0.1}))
    assert found["mae"].value == pytest.approx(0.1)
    assert found.compared["rmse"].verdict == "better"
    with pytest.raises(qf.QueryForestError, match="counted from 0"):
        qf.estimate(learner, predictions=pl.DataFrame({"row": range(1, 601), "guess": SIGNAL}))


def test_tags_are_scored_as_lists_texts_or_marks():
    truth, marks = X > 0, X > 0.3
    tags, said = ([[name for name, on in zip("ab", own, strict=True) if on] for own in each] for each in (truth, marks))
    learner, rows = audited(qf.ActiveLearner(X, task="tags", random_state=0), tags)
    for given in (said, [";".join(own) or "none" for own in said], marks):
        found = qf.estimate(learner, predictions=given)
        for mean in ("micro", "macro"):
            assert found[f"{mean}_f1"].value == pytest.approx(f1_score(truth[rows], marks[rows], average=mean))

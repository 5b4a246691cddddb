import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import queryforest as qf

RULE = "amount > 1000 and country != DE"


def make(n=2000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, 6)), columns=list("abcdef"))
    frame["amount"] = random.lognormal(5.5, 1.2, n).round(2)
    frame["country"] = random.choice(["DE", "FR", "Italy"], n)
    return frame, ((frame.amount > 1000) & (frame.country != "DE")).to_numpy()


FRAME, COVERED = make()
TRUTH = np.where(COVERED, "fraud", "fine")


@pytest.fixture(params=["learner", "project"])
def start(request, tmp_path):
    if request.param == "learner":
        return lambda **settings: qf.ActiveLearner(FRAME, random_state=0, **settings)
    return lambda **settings: qf.Project.create(tmp_path / "job", FRAME, random_state=0, **settings)


def test_a_hint_predicts_without_labels_and_is_saved_with_the_model(start, tmp_path):
    job = start(classes=["fine", "fraud"])
    assert job.hint(RULE, "FRAUD") == job.hint(f" {RULE.lower()}", "fraud") == 1
    assert (job.predict() == TRUTH).all()
    new, covered = make(300, seed=1)
    job.save_model(tmp_path / "model.qf")
    assert (qf.load_model(tmp_path / "model.qf").predict(new) == np.where(covered, "fraud", "fine")).all()
    assert 3 <= COVERED[job.query(10).rows].sum() <= 9  # They are a twelfth of the pool.


def test_hints_tell_what_they_cover_and_leave_out_the_audit(start):
    job = start(classes=["fine", "fraud"])
    job.hint(RULE, "fraud")
    audit = job.audit(300)
    job.teach(audit, TRUTH[audit.rows])
    rows = np.setdiff1d(np.flatnonzero(COVERED), audit.rows)[:4]
    job.teach(rows, ["fraud", "fraud", "fraud", "fine"])
    said = {"number": 1, "condition": RULE, "label": "fraud", "rows": COVERED.sum(), "labelled": 4, "agree": 3}
    assert job.hints()[0].items() >= (said | {"counts": True}).items()
    assert (audit.rows == qf.ActiveLearner(FRAME, random_state=0).audit(300).rows).all()


def test_labels_overrule_a_wrong_hint(start):
    job = start(classes=["fine", "fraud"])
    job.hint(RULE, "fine")
    for _ in range(4):
        batch = job.query(10)
        job.teach(batch, TRUTH[batch.rows])
    assert not job.hints()[0]["counts"]
    assert roc_auc_score(COVERED, job.predict_proba()[:, 1]) > 0.99


def test_dropping_a_hint_leaves_no_trace_and_the_other_numbers(start):
    job = start()
    job.teach(np.arange(60), TRUTH[:60])
    before = job.predict_proba()
    assert [job.hint("a > 0", "odd"), job.hint(RULE, "fraud")] == [1, 2]
    assert job.classes_.tolist() == ["fine", "fraud", "odd"]
    job.drop_hint(1)
    assert [each["number"] for each in job.hints()] == [2]
    job.drop_hint(2)
    assert (job.predict_proba() == before).all()
    with pytest.raises(qf.QueryForestError, match="no hint 2"):
        job.drop_hint(2)


def test_a_hint_of_the_only_known_class_shapes_the_first_batch(start):
    job = start()
    job.hint("amount > 4000", "fraud")  # One row in a hundred.
    assert (FRAME.amount[job.query(10).rows] > 4000).sum() >= 3


@pytest.mark.parametrize("settings", [{}, {"classes": ["fine", "fraud"]}])
def test_rare_starts_where_a_hint_points(start, settings):
    job = start(strategy="rare", **settings)
    job.hint(RULE, "fraud")
    for _ in range(2):
        batch = job.query(16)
        assert COVERED[batch.rows].sum() >= 13
        job.teach(batch, TRUTH[batch.rows])


def test_in_regression_a_hint_says_high_or_low(start):
    job, prices = start(task="regression"), 5e5 - 1e4 * FRAME.a.to_numpy()
    job.teach(np.arange(4), prices[:4])
    before = np.corrcoef(job.predict(), prices)[0, 1]
    job.hint("a > 0", "Low")
    assert np.corrcoef(job.predict(), prices)[0, 1] > before + 0.02
    job.hint("a > 0.5", "high")
    job.teach(np.arange(60), prices[:60])
    assert [each["counts"] for each in job.hints()] == [True, False]
    with pytest.raises(qf.QueryForestError, match='"high" or "low"'):
        job.hint("a > 0", 7)


@pytest.mark.parametrize(
    ("condition", "label", "message"),
    [
        ("country = Itlay", "fraud", 'character 11: .* Did you mean "Italy"'),
        ("a > 0", "frod", "not one of the classes"),
        ("a > 0", None, "names one class"),
        ("b > 0", "fraud", 'needs the column "b"'),
    ],
)
def test_a_bad_hint_changes_nothing(start, condition, label, message):
    job = start(classes=["fine", "fraud"], ignore=["b"])
    with pytest.raises(qf.QueryForestError, match=message):
        job.hint(condition, label)
    assert job.hints() == []


def test_every_form_of_a_table_gives_one_answer(tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    answers = []
    for table in (FRAME, tmp_path / "rows.csv", dd.from_pandas(FRAME, npartitions=3)):
        learner = qf.ActiveLearner(table, classes=["fine", "fraud"], random_state=0)
        learner.hint(f"{RULE} or country contains ital and a < -1", "fraud")
        answers.append((learner.query(8).rows.tolist(), learner.hints()))
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_matrix_takes_hints_by_its_columns_numbers(form):
    matrix = np.maximum(FRAME[list("abcdef")].to_numpy(), 0)
    learner = qf.ActiveLearner(form(matrix), classes=[0, 1])
    learner.hint("x2 > 1", 1)
    assert (learner.predict(form(matrix[:500])) == (matrix[:500, 2] > 1)).all()


def test_a_projects_hints_follow_its_changes(run, tmp_path):
    qf.Project.create("job", FRAME[:1500], classes=["fine", "fraud"])
    assert f"{COVERED[:1500].sum()}" in run(["hint", "job", RULE, "fraud"])[1]
    job = qf.Project.open("job")
    job.add(FRAME[1500:], relearn=True)
    job.configure(rename={"fraud": "theft"})
    [hint] = json.loads(run("hint job --json")[1])
    assert (hint["label"], hint["rows"]) == ("theft", COVERED.sum())
    for change, message in [({"ignore": ["amount"]}, "needs the column"), ({"classes": ["fine", "x"]}, "hints have")]:
        with pytest.raises(qf.QueryForestError, match=message):
            job.configure(**change)
    assert run("predict job -o all.csv")[0] == run("report job -o report.html")[0] == run("query job -o b.csv")[0] == 0
    assert (pd.read_csv("all.csv").label == "theft").tolist() == COVERED.tolist()
    assert "no hints" in run("hint job --drop 1")[1]


def test_misses_overrule_a_hint_whose_class_has_no_label():
    learner = qf.ActiveLearner(FRAME, classes=["fine", "fraud"])
    learner.hint("a > 0", "fraud")
    learner.teach(np.flatnonzero(~COVERED)[:150], ["fine"] * 150)
    assert not learner.hints()[0]["counts"]


def test_a_comparison_that_no_row_meets_is_pointed_out():
    with pytest.warns(qf.QueryForestWarning, match='No row meets "country contains DE or FR"'):
        qf.ActiveLearner(FRAME).hint("country contains DE or FR", "fraud")


@pytest.mark.parametrize(("said", "labels"), [(1, COVERED), ("1", COVERED.astype(int))])
def test_labels_come_back_as_given_however_a_hint_spelt_their_class(start, said, labels):
    job = start()
    job.hint(RULE, said)
    job.teach(np.arange(100), labels[:100])
    assert job.predict().dtype == labels.dtype
    assert job.hints()[0]["agree"] == COVERED[:100].sum()


def test_a_model_of_hints_alone_is_explained_and_audited(start):
    job = start(classes=["fine", "fraud"])
    job.hint(RULE, "fraud")
    (reasons,) = qf.explain(job, rows=[COVERED.argmax()])
    assert {name for name, share in reasons.contributions.items() if abs(share) > 1e-9} == {"amount", "country"}
    audit = job.audit(100, stratify="fraud")
    job.teach(audit, TRUTH[audit.rows])
    assert qf.estimate(job)["accuracy"].value > 0.97

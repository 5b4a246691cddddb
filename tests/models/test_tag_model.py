"""The predictor and the strategy for tags."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score
from text_models import TOPICS, UNSEEN, tickets

import queryforest as qf
from queryforest.errors import ModelError
from queryforest.learner.snapshot import snapshot_of
from queryforest.strategies import doubt

TAGS = ["high", "left", "wide"]


@pytest.fixture(scope="module")
def data():
    numbers = np.random.default_rng(0).normal(size=(600, 5))
    marks = np.column_stack([numbers[:, 0] > 0.5, numbers[:, 1] < 0, numbers[:, 2] > 1])
    labels = [[tag for tag, has in zip(TAGS, own, strict=True) if has] for own in marks]
    return pl.DataFrame(numbers, schema=list("abcde")), labels, marks


@pytest.fixture(scope="module")
def learner(data):
    table, labels, _ = data
    learner = qf.ActiveLearner(table, task="tags", random_state=0)
    for n in (1, 2, 27, 60):
        rows = learner.query(n).rows
        learner.teach(rows, [labels[row] for row in rows])
    return learner


def test_each_tag_is_learned_with_a_probability_of_its_own(data, learner):
    _, labels, marks = data
    chances = learner.predict_proba()
    assert learner.classes_.tolist() == TAGS
    assert np.abs(chances.mean(axis=0) - marks.mean(axis=0)).max() < 0.06
    assert np.mean([said == own for said, own in zip(learner.predict(), labels, strict=True)]) > 0.75


def test_a_saved_model_says_the_same(data, learner, tmp_path):
    learner.save_model(tmp_path / "tags.qf")
    model = qf.load_model(tmp_path / "tags.qf")
    assert model.predict(data[0]).tolist() == learner.predict().tolist()
    np.testing.assert_allclose(model.predict_proba(data[0]), learner.predict_proba())


def test_the_whole_table_has_each_set_with_the_chance_that_all_of_it_is_right(data, learner):
    whole, chances = learner.all_labels(), learner.predict_proba()
    guessed, right = (whole["source"] == "model").to_numpy(), np.array([";".join(own) or "none" for own in data[1]])
    said = np.array([";".join(own) or "none" for own in learner.predict()])
    assert whole["label"].to_list() == np.where(guessed, said, right).tolist()
    marks = np.array([[tag in own for tag in TAGS] for own in learner.predict()])
    expected = np.where(guessed, np.where(marks, chances, 1 - chances).prod(axis=1), 1)
    np.testing.assert_allclose(whole["confidence"], expected, atol=1e-3)


@pytest.mark.parametrize(
    "option",
    [
        {"strategy": "sqbf"},
        {"strategy": "rare"},
        {"model": "forest"},
        {"goal": {"accuracy": 0.9}},
        {"goal": {"recall": 0.9}},
    ],
)
def test_what_takes_one_class_a_row_is_refused_at_creation(data, option, tmp_path):
    with pytest.raises(qf.QueryForestError, match="tags"):
        qf.ActiveLearner(data[0], task="tags", **option)
    with pytest.raises(qf.QueryForestError, match="tags"):
        qf.Project.create(tmp_path / "job", data[0], task="tags", **option)
    assert not (tmp_path / "job").exists()


def test_a_threshold_is_refused(learner, tmp_path):
    with pytest.raises(qf.QueryForestError, match="its own threshold"):
        learner.save_model(tmp_path / "tags.qf", threshold={"high": 0.4})


def test_train_points_to_a_project(run, data):
    data[0].with_columns(tags=pl.lit("a;b")).write_csv("rows.csv")
    status, _, error = run("train rows.csv --target tags --task tags -o tags.qf")
    assert status
    assert "save-model" in error


@pytest.mark.parametrize("classes", [None, TAGS])
@pytest.mark.parametrize("labels", [[["left"]], [["left"]] * 20, [["left"], []] * 10, [["left", "wide"], ["left"]]])
def test_few_or_equal_labels_give_no_tag_that_nobody_gave(data, classes, labels):
    learner = qf.ActiveLearner(data[0], task="tags", classes=classes, random_state=0)
    learner.teach(range(len(labels)), labels)
    assert len(learner.query(5)) == 5
    assert {"left"} <= set().union(*learner.predict()) <= set().union(*labels)


@pytest.mark.parametrize("n", [3, 30])
def test_labels_without_any_tag(data, n):
    listed, unlisted = (qf.ActiveLearner(data[0], task="tags", classes=own, random_state=0) for own in (TAGS, None))
    for learner in (listed, unlisted):
        learner.teach(range(n), [[]] * n)
        assert len(learner.query(5)) == 5
    assert listed.predict().tolist() == [[]] * 600
    with pytest.raises(qf.QueryForestError, match="no tags to predict from"):
        unlisted.predict()


@pytest.mark.parametrize("classes", [None, TAGS])
def test_a_hint_gives_its_tag_without_a_label_and_labels_judge_it(data, classes):
    table, labels, marks = data
    learner = qf.ActiveLearner(table, task="tags", classes=classes, random_state=0)
    learner.hint("a > 0.5", "high")
    assert (
        np.mean([said == ["high"] * has for said, has in zip(learner.predict(), marks[:, 0].tolist(), strict=True)])
        > 0.9
    )
    assert len(learner.query(5)) == 5
    learner.hint("b > 0", "left")
    learner.teach(range(60), labels[:60])
    right, wrong = learner.hints()
    assert (right["agree"], right["counts"], wrong["agree"], wrong["counts"]) == (marks[:60, 0].sum(), True, 0, False)


def test_tags_that_describe_themselves_are_predicted_without_a_label(default_text_model, tmp_path):
    learner = qf.ActiveLearner(tickets()[0], task="tags", classes=list(TOPICS), text_model="default", random_state=0)
    assert len(learner.query(5)) == 5
    learner.save_model(tmp_path / "tags.qf")
    said = qf.load_model(tmp_path / "tags.qf").predict(pl.DataFrame({"note": list(UNSEEN.values()), "age": 2}))
    assert all(tag in own and len(own) < len(TOPICS) for tag, own in zip(UNSEEN, said, strict=True))


def worded(n):
    """Each of 12 tags has a word of its own, among others that say nothing."""
    random = np.random.default_rng(0)
    marks = random.random((n, 12)) < 0.15
    return np.hstack([marks, random.random((n, 200)) < 0.05]), [np.flatnonzero(own).tolist() for own in marks], marks


@pytest.mark.filterwarnings("ignore:.*gives the label away")
@pytest.mark.parametrize("form", ["text", "sparse"])
def test_each_tag_finds_its_own_word(form, tmp_path):
    has, labels, marks = worded(500)
    texts = pl.DataFrame({"note": [" ".join(f"word{at}" for at in np.flatnonzero(own)) for own in has]})
    table = texts if form == "text" else csr_array(has.astype(float))
    learner = qf.ActiveLearner(table, task="tags", kinds={"note": "text"} if form == "text" else None, random_state=0)
    learner.teach(range(100), labels[:100])
    learner.save_model(tmp_path / "tags.qf")
    said = [[tag in own for tag in range(12)] for own in qf.load_model(tmp_path / "tags.qf").predict(table)]
    assert f1_score(marks[100:], said[100:], average="micro") > 0.95
    assert len(learner.query(5)) == 5


def test_copies_in_a_group_do_not_make_the_model_sure_of_noise():
    random = np.random.default_rng(0)
    numbers, marks, group = random.normal(size=(200, 8)), random.random((200, 3)) < 0.4, np.arange(1000) // 5
    table = pl.DataFrame(numbers[group] + random.normal(0, 0.01, (1000, 8))).with_columns(group=group)
    learner = qf.ActiveLearner(table, task="tags", group_column="group", random_state=0)
    learner.teach(range(250), [np.flatnonzero(own).tolist() for own in marks[group[:250]]])
    assert learner.predict_proba()[250:].std(axis=0).max() < 0.12


def test_a_pool_too_large_to_weigh_whole_is_screened(learner, monkeypatch):
    monkeypatch.setattr(doubt, "_MOST_ROWS", 100)
    monkeypatch.setattr(doubt, "_FEWEST_ROWS", 100)
    found = doubt.doubted_rows(snapshot_of(learner).round())
    assert len(found.rows) < 200
    assert found.stands_for.sum() == pytest.approx(510, rel=0.3)


def test_auto_asks_for_the_rows_whose_tags_are_in_doubt(learner):
    chances = learner.predict_proba()
    variances = (chances * (1 - chances)).sum(axis=1)
    assert variances[learner.query(20).rows].mean() > 1.3 * variances.mean()


def test_dask_predictions_have_a_cell_of_tags(data, learner):
    frame = pytest.importorskip("dask.dataframe").from_pandas(data[0].to_pandas(), npartitions=2)
    found = learner.predict_dask(frame).compute(scheduler="synchronous")
    assert found["prediction"].tolist() == [";".join(own) or "none" for own in learner.predict()]
    np.testing.assert_allclose(found[[f"p_{tag}" for tag in TAGS]], learner.predict_proba(), atol=1e-6)


@pytest.mark.parametrize(("part", "change"), [("tags", 3), ("tags", -1), ("starts", 1), ("shares", np.nan)])
def test_a_file_whose_leaves_point_astray_is_refused(learner, tmp_path, part, change):
    learner.save_model(tmp_path / "whole.qf")
    with zipfile.ZipFile(tmp_path / "whole.qf") as source, zipfile.ZipFile(tmp_path / "changed.qf", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith(f"members/1/{part}.npy"):
                np.save(buffer := io.BytesIO(), np.load(io.BytesIO(content)) + change)
                content = buffer.getvalue()
            target.writestr(name, content)
    with pytest.raises(ModelError, match="share"):
        qf.load_model(tmp_path / "changed.qf")

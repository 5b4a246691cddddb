from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.models.auto import blend
from queryforest.models.auto.kernel_members import AnchoredMember
from queryforest.models.auto.likeness import weighted_sums

TABLE = np.random.default_rng(0).normal(size=(700, 5))
TASKS = {
    "two classes": (TABLE[:, 0] > 1, {}),
    "three classes": (np.digitize(TABLE[:, 0], [-0.5, 0.5]), {}),
    "number": (np.exp(TABLE[:, 0]), {"task": "regression"}),
}


def model_of(table, labels, rows, **settings):
    learner = qf.ActiveLearner(table, random_state=0, **settings)
    learner.teach(rows, labels[rows])
    return snapshot_of(learner).model()


def with_and_without(monkeypatch, table, labels, rows, **settings):
    outputs = model_of(table, labels, rows, **settings).of_new(table)
    monkeypatch.setattr(blend, "MEMBERS", [kind for kind in blend.MEMBERS if not issubclass(kind, AnchoredMember)])
    return outputs, model_of(table, labels, rows, **settings).of_new(table)


@pytest.mark.parametrize(("squarings", "power"), [(0, 1), (2, 4)])
@pytest.mark.parametrize("n_axes", [1, 4, 7])
def test_the_sums_equal_the_formula(squarings, power, n_axes):
    rng = np.random.default_rng(0)
    points, anchors, values = rng.normal(size=(300, n_axes)), rng.normal(size=(9, n_axes)), rng.random((9, 3))
    expected = (1 + cdist(points, anchors, "sqeuclidean")) ** -power @ values
    np.testing.assert_allclose(weighted_sums(points, anchors, values, squarings), expected, rtol=1e-4)


def test_one_label_speaks_for_its_whole_cluster(monkeypatch):
    rng = np.random.default_rng(0)
    cluster = np.arange(1500) % 5
    table = rng.normal(size=(5, 16))[cluster] + rng.normal(size=(1500, 16))
    errors = [np.mean(own.argmax(axis=1) != cluster) for own in with_and_without(monkeypatch, table, cluster, range(5))]
    assert errors[0] < 0.7 * errors[1]


def test_a_rare_class_is_sought_where_rows_are_sparse(monkeypatch):
    rng = np.random.default_rng(0)
    rare = np.arange(1500) % 10 == 0
    crowded = rng.normal(size=(6, 6))[rng.integers(6, size=1500)] + 0.15 * rng.normal(size=(1500, 6))
    table = np.where(rare[:, None], 0.7 * rng.normal(size=(1500, 6)), crowded)
    aucs = [roc_auc_score(rare, own[:, 1]) for own in with_and_without(monkeypatch, table, rare, range(6))]
    assert aucs[0] > aucs[1] + 0.02


@pytest.mark.parametrize("n_labels", [100, 280])  # fewer and more than the anchors
def test_a_smooth_curved_target_is_fitted_better(monkeypatch, n_labels):
    target = TABLE[:, 0] * TABLE[:, 1] + TABLE[:, 0] + TABLE[:, 1]
    outputs = with_and_without(monkeypatch, TABLE, target, range(n_labels), task="regression")
    errors = [np.std(own[300:, 0] - target[300:]) for own in outputs]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize("task", TASKS)
def test_a_saved_model_gives_a_row_the_same_outputs_in_any_block(task, tmp_path, monkeypatch):
    model = model_of(TABLE, TASKS[task][0], range(40), **TASKS[task][1])
    assert isinstance(model.predictor.members[-1], AnchoredMember)
    expected = model.of_new(TABLE)
    model.save(tmp_path / "a.qf")
    loaded = qf.load_model(tmp_path / "a.qf")
    monkeypatch.setattr(blend, "_BLOCK_CELLS", 1000)
    outputs = loaded.predict_proba(TABLE[7:]) if model.classes else loaded.predict(TABLE[7:])[:, None]
    np.testing.assert_allclose(outputs, expected[7:], rtol=1e-5)


@pytest.mark.parametrize("n_rows", [3, 400])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_pool_of_a_few_distinct_rows_is_no_fault(n_rows, task):
    kind = np.arange(n_rows) % 3
    outputs = model_of(np.eye(3)[kind], kind, range(3), task=task).of_new(np.eye(3))
    assert (outputs.argmax(axis=1) if task == "classification" else outputs[:, 0].argsort()).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("fields", "fault"),
    [({"anchors": np.zeros((40, 9))}, "anchors have the wrong shape"), ({"values": np.zeros((2, 1))}, "wrong shape")],
)
def test_anchors_in_a_file_are_checked(fields, fault, tmp_path):
    model = model_of(TABLE, TASKS["number"][0], range(40), task="regression")
    *others, last = model.predictor.members
    predictor = replace(model.predictor, members=(*others, replace(last, **fields)))
    replace(model, predictor=predictor).save(tmp_path / "a.qf")
    with pytest.raises(qf.QueryForestError, match=fault):
        qf.load_model(tmp_path / "a.qf")

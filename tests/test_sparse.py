"""A sparse matrix gives the answers of its dense form."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import queryforest as qf
from queryforest.engine.sparse import SparseCodes, joined, shuffled, varying
from queryforest.evaluation.influence import influence
from queryforest.learner.snapshot import snapshot_of
from queryforest.models.auto import embedding
from queryforest.table.coding.coder import code_block
from queryforest.table.coding.inference import learn_schema
from queryforest.table.wrapping import as_table


def matrix(rows=300, columns=120, gaps=True):
    """Negative cells, stored zeros, gaps, a full column and an empty one."""
    rng = np.random.default_rng(0)
    dense = np.round(rng.normal(size=(rows, columns)), 1) * (rng.random((rows, columns)) < 0.06)
    dense[:, 0], dense[:, 1], dense[:, 2] = rng.normal(size=rows), 0, rng.integers(0, 3, rows)
    signal = dense[:, 0] / 2 + dense[:, 3:40].sum(axis=1)
    if gaps:
        dense[rng.random(dense.shape) < 0.005] = np.nan
    stored = sparse.csr_array(dense)
    stored.data[::50] = 0
    return stored, signal


def targets(signal, task):
    return {"two": (signal > 0) * 1, "three": np.digitize(signal, [-0.5, 0.5]), "number": signal}[task]


def test_sparse_codes_index_as_their_array_does():
    X, _ = matrix()
    schema = learn_schema(as_table(X), kinds={"x2": "nominal"})
    codes, dense = code_block(schema, as_table(X)), code_block(schema, as_table(X.toarray()))
    rows = np.array([7, 3, 3, 299])
    assert isinstance(codes[:, rows], SparseCodes)
    for index in (rows, slice(5, 40), slice(None, None, 3), np.arange(300) % 7 == 0, rows[:0]):
        np.testing.assert_array_equal(np.asarray(codes[:, index]), dense[:, index])
    np.testing.assert_array_equal(list(codes), dense)
    np.testing.assert_array_equal(np.asarray(joined([codes[:, :9], codes[:, 9:9], codes[:, 9:]])), dense)
    for some in (rows, rows[:1], np.arange(300)):
        expected = [at for at, line in enumerate(dense[:, some]) if len(set(line) - {0}) > 1]
        assert varying(codes[:, some]).tolist() == expected
    for inputs in ([0], [2], [1, 2, 50]):
        order = np.roll(np.arange(300), 5)
        np.testing.assert_array_equal(np.asarray(shuffled(codes, inputs, order)), shuffled(dense, inputs, order))


@pytest.mark.parametrize(
    ("name", "task", "settings"),
    [
        ("RandomForestClassifier", "two", {"n_estimators": 10}),
        ("RandomForestClassifier", "three", {"n_estimators": 10, "criterion": "entropy", "kinds": {"x2": "nominal"}}),
        ("RandomForestRegressor", "number", {"n_estimators": 10, "feature_sampling": "tree"}),
        ("DecisionTreeClassifier", "three", {"pruning": "mdl"}),
        ("DecisionTreeRegressor", "number", {}),
        ("GradientBoostingClassifier", "three", {"n_estimators": 10, "min_samples_leaf": 3, "subsample": 0.7}),
        ("GradientBoostingRegressor", "number", {"n_estimators": 30, "kinds": {"x2": "nominal"}}),
    ],
)
def test_an_estimator_predicts_as_on_the_dense_form(name, task, settings):
    X, signal = matrix()
    y, answers = targets(signal, task), []
    for form in (X, X.toarray()):
        fitted = getattr(qf, name)(random_state=0, **settings).fit(form[:200], y[:200])
        answers.append(getattr(fitted, "predict_proba", fitted.predict)(form))
    assert np.ptp(answers[1]) > 0.3
    np.testing.assert_allclose(*answers, atol=1e-9)


def test_a_forest_reports_as_on_the_dense_form():
    X, signal = matrix(1500)  # Its trees are too large to be swept.
    answers = []
    for form in (X, X.toarray()):
        forest = qf.RandomForestRegressor(4, max_features=10, random_state=0).fit(form, signal)
        answers.append(
            [
                forest.predict(form),
                forest.permutation_importances(),
                forest.density(form),
                forest.outlier_scores(),
                *forest.nearest_rows(form[:20]),
            ]
        )
    for own, expected in zip(*answers, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-9)


def learners(task="two", labels=60, **settings):
    X, signal = matrix(gaps=False)
    for form in (X, X.toarray()):
        learner = qf.ActiveLearner(
            form, task="regression" if task == "number" else "classification", random_state=1, **settings
        )
        learner.teach(rows=np.arange(labels), labels=targets(signal, task)[:labels])
        yield learner


@pytest.mark.parametrize("strategy", qf.strategies.BY_NAME)
def test_a_strategy_picks_as_on_the_dense_form(strategy):
    own, expected = (learner.query(8) for learner in learners(strategy=strategy, model="forest"))
    np.testing.assert_array_equal(own.rows, expected.rows)
    assert sparse.issparse(own.table)


@pytest.mark.parametrize(
    ("model", "task"), [("auto", "two"), ("auto", "number"), ("forest", "three"), ("boosting", "two"), ("cv", "two")]
)
def test_a_model_predicts_as_on_the_dense_form(model, task):
    own, expected = (
        each.predict() if task == "number" else each.predict_proba() for each in learners(task, model=model)
    )
    np.testing.assert_allclose(own, expected, atol=1e-4)


def test_auto_embeds_only_the_liveliest_columns_of_a_very_wide_table(monkeypatch):
    monkeypatch.setattr(embedding, "_MOST_INPUTS", 30)
    own, expected = learners()
    np.testing.assert_allclose(own.predict_proba(), expected.predict_proba(), atol=1e-4)
    columns = snapshot_of(own).survey.embedding.columns.tolist()
    assert (len(columns), 0 in columns, 1 in columns) == (30, True, False)


@pytest.mark.parametrize("model", ["forest", LogisticRegression()])
def test_reasons_name_only_filled_cells_and_add_up(model):
    own, expected = learners(model=model)
    X = matrix(gaps=False)[0]
    for found in (qf.explain(own, [100])[0], qf.explain(own, new=X[[100]])[0]):
        twin = qf.explain(expected, [100])[0]
        assert (found.value, found.base) == pytest.approx((twin.value, twin.base))
        assert found.base + sum(found.contributions.values()) + found.rest == pytest.approx(found.value)
        assert "x0" in found.contributions
        assert set(found.contributions) <= {f"x{index}" for index in np.flatnonzero(X.toarray()[100])}


def test_a_users_estimator_gets_sparse_rows():
    def only_sparse(X):
        assert sparse.issparse(X)
        return X

    X, signal = matrix(gaps=False)
    learner = qf.ActiveLearner(
        X, strategy="margin", model=make_pipeline(FunctionTransformer(only_sparse), LogisticRegression())
    )
    learner.teach(rows=np.arange(60), labels=signal[:60] > 0)
    expected = LogisticRegression().fit(X[:60], signal[:60] > 0).predict_proba(X)
    np.testing.assert_allclose(learner.predict_proba(), expected)
    assert len(learner.query(5)) == 5


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_format_gives_the_schema_and_codes_of_the_dense_form(form, kind):
    X = matrix(40, 45)[0]
    table, dense = as_table(getattr(sparse, f"{form}_{kind}")(X)), as_table(X.toarray())
    schema = learn_schema(table)
    assert schema == learn_schema(dense)
    np.testing.assert_array_equal(np.asarray(code_block(schema, table)), code_block(schema, dense))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint64, bool])
def test_duplicates_are_summed_and_the_callers_matrix_stays_as_it_is(dtype):
    X = sparse.csr_array((np.array([1, 2, 1, 0, 3], dtype), [2, 0, 2, 1, 1], [0, 3, 4, 5]), (3, 3))
    table, dense = as_table(X), as_table(X.toarray().astype(float))
    schema = learn_schema(table)
    assert schema == learn_schema(dense)
    np.testing.assert_array_equal(np.asarray(code_block(schema, table)), code_block(schema, dense))
    assert X.indices.tolist() == [2, 0, 2, 1, 1]


def test_the_empty_columns_of_a_hashed_matrix_cost_nothing(tmp_path):
    X, signal = matrix(gaps=False)
    hashed = sparse.csr_array((X.data, X.indices * 30_000, X.indptr), (300, 2**22))
    learner = qf.ActiveLearner(hashed, model="forest", ignore=["x7"], kinds={"x60000": "nominal"}, random_state=0)
    twin = qf.ActiveLearner(X, model="forest", ignore=["x1"], kinds={"x2": "nominal"}, random_state=0)
    for each in (learner, twin):
        each.teach(rows=np.arange(60), labels=signal[:60] > 0)
    np.testing.assert_array_equal(learner.query(8).rows, twin.query(8).rows)
    learner.save_model(tmp_path / "model.qf")
    model = qf.load_model(tmp_path / "model.qf")
    np.testing.assert_array_equal(model.predict_proba(hashed), twin.predict_proba())
    columns = model.schema.columns
    assert (len(columns), columns[7].ignored, columns[60_000].kind) == (2**22, True, "nominal")
    assert (columns[-1].name, columns[-1].kind) == ("x4194303", "constant")
    assert len(model.schema.to_json()) < 100_000


def test_doubts_and_influence_are_those_of_the_dense_form():
    own, expected = learners(model="forest")
    assert influence(snapshot_of(own)) == pytest.approx(influence(snapshot_of(expected)))
    assert [each.row for each in qf.doubtful_labels(own)] == [each.row for each in qf.doubtful_labels(expected)]


def test_no_array_of_rows_times_columns_is_made():
    X = sparse.random_array((50_000, 2_000), density=5e-4, format="csr", rng=np.random.default_rng(0))
    y = np.arange(50_000) % 2

    def work(X, y):
        qf.RandomForestClassifier(2, max_depth=8, random_state=0).fit(X, y).predict(X)
        qf.GradientBoostingClassifier(n_estimators=2, max_depth=2, min_samples_leaf=2).fit(X, y).predict(X)
        learner = qf.ActiveLearner(X, strategy="rare")
        learner.teach(rows=np.arange(40), labels=y[:40])
        learner.query(10)
        learner.predict()

    work(matrix()[0], y[:300])  # Compiling takes memory too.
    tracemalloc.start()
    work(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 2_000 / 3


def test_labels_may_be_a_column_of_the_matrix():
    matrix = sparse.csr_matrix(np.array([[0, 0], [1, 2], [0, 0], [1, 3]]))
    learner = qf.ActiveLearner(matrix[:, 1:])
    learner.teach(range(4), matrix[:, 0])
    assert learner.labelled()[1].tolist() == [0, 1, 0, 1]

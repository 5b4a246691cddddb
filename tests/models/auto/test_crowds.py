from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.models.auto import crowd_member
from queryforest.models.auto.blend import check_blend, fit_blend
from queryforest.models.auto.hearing import _log_likelihood, hear
from queryforest.models.auto.member import Material

GENERATOR = np.random.default_rng(0)
WORDS = GENERATOR.choice([a + b + c for a in "bcdfghklmn" for b in "aeiou" for c in "prst"], (500, 12))
NUMBERS = GENERATOR.normal(size=(500, 6))
TOPICS = np.arange(500) % 10
CENTRES = GENERATOR.normal(size=(10, 48))
VECTORS = CENTRES[TOPICS] + 1.5 * GENERATOR.normal(size=(500, 48))
PARTS = {
    "vector": (pl.DataFrame({"vector": VECTORS}), TOPICS - 4.5),
    "numbers": (pl.DataFrame(NUMBERS), NUMBERS[:, 0] + NUMBERS[:, 1]),
    "text": (pl.DataFrame({"text": [*map(" ".join, WORDS)]}), np.isin(WORDS, WORDS[0, :8]).sum(axis=1) - 0.5),
}
EVERYTHING = pl.DataFrame([column for table, _ in PARTS.values() for column in table])


def material_of(table, labels, n_classes=None):
    learner = qf.ActiveLearner(table, random_state=0, n_jobs=1)
    learner.teach(range(len(labels)), labels)
    snapshot = snapshot_of(learner)
    training = replace(snapshot.training, n_classes=n_classes or snapshot.training.n_classes)
    return Material(training, snapshot.survey.plain, 0, 1), snapshot.pool.take(np.arange(len(table)))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("telling", PARTS)
def test_useless_columns_drown_no_others(telling, task):
    alone, score = PARTS[telling]

    def auc(table):
        learner = qf.ActiveLearner(table, task=task, random_state=0, n_jobs=1)
        learner.teach(range(150), score[:150] if task == "regression" else score[:150] > 0)
        outputs = learner.predict() if task == "regression" else learner.predict_proba()[:, 1]
        return roc_auc_score(score[150:] > 0, outputs[150:])

    assert auc(EVERYTHING) > auc(alone) - 0.03 > 0.85


def test_the_likelihood_ranks_guesses_as_a_conditional_normal_density_does():
    generator = np.random.default_rng(1)
    rows, truth = generator.normal(size=(8, 3)), generator.normal(size=8)

    def density(spread):
        pull = np.linalg.solve(spread[:3, :3], spread[:3, 3:]).T
        left, gaps = spread[3:, 3:] - pull @ spread[:3, 3:], truth[3:] - pull @ truth[:3]
        return multivariate_normal(cov=left * (gaps @ np.linalg.solve(left, gaps)) / 5).logpdf(gaps)

    first, second = (size * rows @ rows.T + np.eye(8) for size in (1, 9))
    found = _log_likelihood(first, truth[:, None], 3) - _log_likelihood(second, truth[:, None], 3)
    assert found == pytest.approx(density(first) - density(second))


@pytest.mark.parametrize("telling", PARTS)
def test_the_labels_show_which_part_tells(telling):
    heard = hear(material_of(EVERYTHING, PARTS[telling][1][:200] > 0)[0])
    found = {"numbers": heard.plain, "vector": heard.shares[:2].sum(), "text": heard.shares[2]}
    assert found[telling] > 0.7
    assert (heard.crowds > 0.7) == (telling != "numbers")


@pytest.mark.parametrize("most_paired", [0, 1500])
@pytest.mark.parametrize("regression", [False, True])
def test_words_are_fitted_as_scikit_learn_fits_tf_idf(regression, most_paired, monkeypatch):
    monkeypatch.setattr(crowd_member, "_MOST_PAIRED", most_paired)
    table, labels = PARTS["text"][0], (PARTS["text"][1][:120] + 0.5).clip(0, 2).astype(int)
    material, codes = material_of(table, labels)
    rows = TfidfVectorizer(binary=True).fit_transform(table["text"]).toarray()
    rows -= rows.mean(axis=0)
    if regression:
        material = replace(material, training=replace(material.training, n_classes=0))
        peer = Ridge(hear(material).noise, fit_intercept=False).fit(rows[:120], labels - labels.mean())
        expected = peer.predict(rows)[:, None]
    else:
        balanced = np.sum(np.bincount(labels) ** 2) / 120 / np.bincount(labels)[labels]
        peer = LogisticRegression(C=15, fit_intercept=False, tol=1e-8).fit(rows[:120], labels, balanced)
        expected = peer.decision_function(rows)
    found = crowd_member.CrowdMember.fit(material).member.scores(codes, 0)
    assert np.std(found - expected) < 0.1 * np.std(expected)


def test_the_pool_helps_a_vector_past_logistic_regression():
    learner = qf.ActiveLearner(PARTS["vector"][0], random_state=0, n_jobs=1)
    learner.teach(range(10), TOPICS[:10])
    peer = LogisticRegression().fit(VECTORS[:10], TOPICS[:10]).score(VECTORS, TOPICS)
    assert np.mean(learner.predict() == TOPICS) > peer + 0.1


def test_examples_speak_before_labels_and_labels_overrule_wrong_ones():
    material, codes = material_of(PARTS["vector"][0], TOPICS[:50])

    def accuracy(n_labels, examples):
        own = replace(material, training=material.training.take(np.arange(n_labels)), examples=examples)
        return np.mean(fit_blend(own).predict(codes).argmax(axis=1)[50:] == TOPICS[50:])

    right = material.training.take(np.arange(40, 50))
    wrong = replace(right, targets=np.roll(right.targets, 1))
    assert accuracy(0, right) > 0.7 > 0.1 > accuracy(0, wrong)
    assert accuracy(20, wrong) > accuracy(20, None) - 0.02


def test_a_row_is_predicted_alike_alone_and_by_a_saved_model(tmp_path):
    learner = qf.ActiveLearner(EVERYTHING, random_state=0, n_jobs=1)
    learner.teach(range(40), TOPICS[:40])
    learner.save_model(tmp_path / "model.qf")
    model, expected = qf.load_model(tmp_path / "model.qf"), learner.predict_proba()
    np.testing.assert_array_equal(model.predict_proba(EVERYTHING), expected)
    np.testing.assert_allclose(model.predict_proba(EVERYTHING[77:78]), expected[77:78], atol=1e-6)


@pytest.mark.parametrize(
    "vectors", [[None, *VECTORS[:29].tolist()], [[1.0] * 20] * 29 + [[2.0] * 20], VECTORS[:30] * 1e200]
)
def test_odd_vectors_give_probabilities_and_batches(vectors):
    learner = qf.ActiveLearner(pl.DataFrame({"vector": vectors, "number": NUMBERS[:30, 0]}), random_state=0, n_jobs=1)
    learner.teach(range(6), TOPICS[:6] % 2)
    np.testing.assert_allclose(learner.predict_proba().sum(axis=1), 1)
    assert len(learner.query(3).rows) == 3


@pytest.mark.parametrize(
    ("field", "change"),
    [("inputs", lambda own: own + 10_000), ("lookup", lambda own: own[:, :9]), ("anchors", lambda own: own[1:])],
)
def test_a_damaged_crowd_is_refused(field, change):
    material = material_of(PARTS["vector"][0], TOPICS[:20])[0]
    blend = fit_blend(material)
    check_blend(blend, material.survey.schema, 10)
    places, near = blend.members[0].crowds
    member = replace(blend.members[0], crowds=(places, replace(near, **{field: change(getattr(near, field))})))
    with pytest.raises(ValueError, match=r"no column|wrong shape"):
        check_blend(replace(blend, members=(member, *blend.members[1:])), material.survey.schema, 10)

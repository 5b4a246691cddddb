import naive
import numpy as np
import pandas as pd
import pytest

from queryforest.errors import QueryForestError, QueryForestWarning
from queryforest.estimators.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor

STEP = [[1], [2], [3], [4]], ["a", "a", "b", "b"]


@pytest.mark.parametrize(("minority", "leaves"), [(3, 1), (4, 2)])
def test_mdl_keeps_a_binary_split_only_if_it_saves_more_than_three_errors(minority, leaves):
    # The split costs 1 + log2(2) + 1 + 1 = 4, and the leaf minority + 1.
    labels = [0] * 10 + [1] * minority
    assert DecisionTreeClassifier(pruning="mdl").fit(np.array(labels)[:, None], labels).get_n_leaves() == leaves


@pytest.mark.parametrize(("weight", "leaves"), [(4.5, 1), (4.6, 3)])
def test_mdl_charges_a_multiway_split_for_its_children(weight, leaves):
    # The split costs 1 + log2(3) + 3 = 5.585, and the leaf weight + 1.
    tree = DecisionTreeClassifier(pruning="mdl", nominal_split="multiway")
    assert tree.fit([["a"], ["b"], ["c"]], [0, 0, 1], [9, 9, weight]).get_n_leaves() == leaves


def test_reduced_error_on_the_training_rows_drops_only_splits_that_mend_nothing():
    rows, labels = [[1]] * 3 + [[2]] * 3 + [[3]] * 5, [0, 0, 0] + [0, 0, 1] + [1] * 5
    assert DecisionTreeClassifier().fit(rows, labels).get_n_leaves() == 3
    pruned = DecisionTreeClassifier(pruning="reduced_error").fit(rows, labels)
    assert pruned.to_text().splitlines()[:-2] == ["x0 <= 2.5 *: 0 (6 rows, 83%)", "x0 > 2.5: 1 (5 rows, 100%)"]


@pytest.mark.parametrize(("split_point", "leaves"), [("lower", 2), ("midpoint", 1)])
def test_the_pruning_set_is_sent_down_by_the_real_thresholds(split_point, leaves):
    tree = DecisionTreeClassifier(pruning="reduced_error", split_point=split_point)
    assert tree.fit(*STEP, pruning_set=([[2.2]], ["B "])).get_n_leaves() == leaves


@pytest.mark.parametrize(("target", "leaves"), [(7.4, 1), (7.6, 2)])
def test_regression_keeps_a_split_whose_leaf_is_nearer_than_the_mean(target, leaves):
    tree = DecisionTreeRegressor(pruning="reduced_error")
    assert tree.fit([[1], [2]], [1e9, 1e9 + 10], pruning_set=([[2]], [1e9 + target])).get_n_leaves() == leaves


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_pruning_equals_a_recursive_twin_and_leaves_nothing_unused(kind):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"x": rng.normal(size=600), "a": rng.choice(list("pqrs"), 600), "b": rng.choice(list("uvw"), 600)}
    )
    labels = np.digitize(table.x + (table.a == "q") - (table.b == "u") + rng.normal(0, 0.7, 600), [-0.5, 0.5])
    train, held = (table[:300], labels[:300]), (table[300:], labels[300:])
    full = kind(nominal_split="multiway").fit(*train)
    tree, codes = full._fitted.predictor.trees, full._codes(held[0])
    reaching = {at: rows for at, _, rows in naive.visits(tree, 0, codes, np.arange(300))}

    def loss(predicted, truth):
        return np.sum(predicted != truth if kind is DecisionTreeClassifier else (predicted - truth) ** 2)

    def best(at):
        node, value = tree.nodes[at], tree.values[at]
        as_leaf = loss(value.argmax() if len(value) > 1 else value[0], held[1][reaching[at]]), 1
        below = [best(node["child"] + child) for child in range(node["children"])]
        return as_leaf if not below or as_leaf[0] <= np.sum(below, axis=0)[0] + 1e-9 else np.sum(below, axis=0)

    pruned = kind(nominal_split="multiway", pruning="reduced_error").fit(*train, pruning_set=held)
    assert (loss(pruned.predict(held[0]), held[1]), pruned.get_n_leaves()) == pytest.approx(tuple(best(0)))
    small = pruned._fitted.predictor.trees
    assert len(small.nodes) == 1 + small.nodes["children"].sum() < len(tree.nodes)
    assert len(small.routes) == small.n_codes[small.nodes["column"][small.nodes["route"] >= 0]].sum() > 0


@pytest.mark.parametrize(
    ("pruning", "pruning_set", "message"),
    [
        ("mdl", STEP, "Only reduced-error"),
        ("reduced_error", STEP[0], "a pair"),
        ("reduced_error", (STEP[0], ["a"]), "4 rows but 1 labels"),
        ("reduced_error", ([[1]], [None]), "missing"),
        ("reduced_error", ([[1]], [0]), "only labels that the training rows lack"),
    ],
)
def test_an_unusable_pruning_set_is_refused(pruning, pruning_set, message):
    with pytest.raises(QueryForestError, match=message):
        DecisionTreeClassifier(pruning=pruning).fit(*STEP, pruning_set=pruning_set)


def test_a_class_that_only_the_pruning_set_has_is_reported_and_not_counted():
    with pytest.warns(QueryForestWarning, match="'c'"):
        tree = DecisionTreeClassifier(pruning="reduced_error").fit(*STEP, pruning_set=([[4]] * 3, ["b", "c", "c"]))
    assert tree.get_n_leaves() == 2


def test_mdl_is_refused_for_regression():
    with pytest.raises(QueryForestError, match="reduced_error"):
        DecisionTreeRegressor(pruning="mdl").fit([[1], [2]], [1, 2])

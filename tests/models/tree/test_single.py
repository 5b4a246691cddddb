from itertools import combinations

import naive
import numpy as np
import pandas as pd
import pytest

from queryforest.errors import QueryForestError
from queryforest.models.fitting import prepare
from queryforest.models.model import TreeModel
from queryforest.models.tree.growing import TreeSettings, fit_tree
from queryforest.table.coding.coder import code_table

# The weather tables of J. R. Quinlan: Induction of Decision Trees (1986), and C4.5 (1993).
WEATHER = pd.DataFrame(
    [
        ("sunny", "hot", 85, "high", 85, False, "no"),
        ("sunny", "hot", 80, "high", 90, True, "no"),
        ("overcast", "hot", 83, "high", 86, False, "yes"),
        ("rainy", "mild", 70, "high", 96, False, "yes"),
        ("rainy", "cool", 68, "normal", 80, False, "yes"),
        ("rainy", "cool", 65, "normal", 70, True, "no"),
        ("overcast", "cool", 64, "normal", 65, True, "yes"),
        ("sunny", "mild", 72, "high", 95, False, "no"),
        ("sunny", "cool", 69, "normal", 70, False, "yes"),
        ("rainy", "mild", 75, "normal", 80, False, "yes"),
        ("sunny", "mild", 75, "normal", 70, True, "yes"),
        ("overcast", "mild", 72, "high", 90, True, "yes"),
        ("overcast", "hot", 81, "normal", 75, False, "yes"),
        ("rainy", "mild", 71, "high", 91, True, "no"),
    ],
    columns=["outlook", "temperature", "degrees", "humidity", "percent", "windy", "play"],
)
NOMINAL = WEATHER[["outlook", "temperature", "humidity", "windy"]]
NUMERIC = NOMINAL.assign(temperature=WEATHER.degrees, humidity=WEATHER.percent)


def fit(table, labels, **settings):
    return TreeModel(fit_tree(prepare(table, labels, regression=False, max_bins=None), TreeSettings(**settings), 0))


def root_gain(model):
    root = model._fitted.predictor.trees.nodes[0]
    return root["gain"] / root["weight"]


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio"])
@pytest.mark.parametrize(
    ("table", "sunny"),
    [
        (NOMINAL, ["|   humidity = high *: no (3 rows, 100%)", "|   humidity = normal: yes (2 rows, 100%)"]),
        (NUMERIC, ["|   humidity <= 77.5: yes (2 rows, 100%)", "|   humidity > 77.5 *: no (3 rows, 100%)"]),
    ],
)
def test_the_weather_tables_give_the_textbook_tree(criterion, table, sunny):
    assert fit(table, WEATHER.play, criterion=criterion, nominal_split="multiway").to_text().splitlines()[:-2] == [
        "outlook = overcast: yes (4 rows, 100%)",
        "outlook = rainy *",
        "|   windy = false *: yes (3 rows, 100%)",
        "|   windy = true: no (2 rows, 100%)",
        "outlook = sunny",
        *sunny,
    ]


@pytest.mark.parametrize(
    ("column", "gain"), [("outlook", 0.247), ("humidity", 0.152), ("windy", 0.048), ("temperature", 0.029)]
)
def test_the_weather_columns_have_the_textbook_gains(column, gain):
    model = fit(NOMINAL[[column]], WEATHER.play, criterion="entropy", nominal_split="multiway")
    assert root_gain(model) == pytest.approx(gain, abs=5e-4)


def test_parting_seven_rows_from_six_gains_their_whole_entropy():
    model = fit(np.arange(13.0)[:, None], [0] * 7 + [1] * 6, criterion="entropy")
    assert root_gain(model) == pytest.approx(0.9957, abs=5e-5)


def entropy(weights):
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log2(shares)).sum()


def impurity(criterion, targets, weights):
    """Times the weight."""
    if criterion == "squared_error":
        return (weights * (targets - np.average(targets, weights=weights)) ** 2).sum()
    totals = np.bincount(targets, weights)
    return totals.sum() * (1 - ((totals / totals.sum()) ** 2).sum() if criterion == "gini" else entropy(totals))


def score(criterion, sides, targets, weights):
    """The gain of a split and its split information. A gap's side is -1."""
    parts = [sides == side for side in np.unique(sides[sides >= 0])]
    whole, *children = (impurity(criterion, targets[part], weights[part]) for part in [sides >= 0, *parts])
    return whole - sum(children), entropy(np.bincount(sides + 1, weights))


def all_splits(values, nominal, multiway):
    seen = np.unique(values[~np.isnan(values)])
    if nominal and multiway:
        ways = [seen.searchsorted(values)] * (len(seen) > 1)
    else:
        sizes = range(1, len(seen))
        ways = [np.isin(values, left) for n in sizes for left in (combinations(seen, n) if nominal else [seen[:n]])]
    return [np.where(np.isnan(values), -1, way) for way in ways]


@pytest.mark.parametrize("nominal_split", ["binary", "multiway"])
@pytest.mark.parametrize("untidy", [False, True], ids=["plain", "gaps and weights"])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("squared_error", 0), *((c, k) for c in ("gini", "entropy", "gain_ratio") for k in (2, 4))],
)
def test_every_split_is_as_good_as_brute_force_on_the_raw_values(criterion, n_classes, untidy, nominal_split):
    rng, n = np.random.default_rng(n_classes), 70
    raw = np.column_stack([rng.normal(size=n), *(rng.integers(0, most, n) for most in (9, 6, 3))])
    signal = raw[:, 0] + raw[:, 2] % 2 + rng.normal(size=n)
    targets = signal.argsort().argsort() * n_classes // n if n_classes else signal
    raw[rng.random(raw.shape) < 0.2 * untidy] = np.nan
    weights = rng.uniform(0.2, 3, n) if untidy else np.ones(n)
    kinds = {"x2": "nominal", "x3": "nominal"}
    labelled = prepare(raw, targets, regression=not n_classes, weights=weights, max_bins=None, kinds=kinds)
    model = fit_tree(labelled, TreeSettings(criterion=criterion, nominal_split=nominal_split), 0)
    tree, codes = model.predictor.trees, code_table(model.schema, labelled.table)
    assert len(tree.nodes) > 20
    for at, _, rows in naive.visits(tree, 0, codes, np.arange(n)):
        own = targets[rows], weights[rows]
        splits = [all_splits(raw[rows, column], column >= 2, nominal_split == "multiway") for column in range(4)]
        scores = [np.array([score(criterion, sides, *own) for sides in ways]) for ways in splits if ways]
        assert tree.nodes[at]["rows"] == len(rows)
        if tree.is_leaf[at]:
            assert not scores or len(set(targets[rows])) == 1
            continue
        column = codes[tree.nodes[at]["column"], rows]
        gain, information = score(criterion, np.where(column > 0, naive.sides(tree, at, column).astype(int), -1), *own)
        gains = np.array([each[:, 0].max() for each in scores])
        if criterion != "gain_ratio":
            assert gain == pytest.approx(gains.max(), abs=1e-9)
            continue
        # Where a column's best splits tie on gain, any of them may stand for it.
        best = [each[each[:, 0] > each[:, 0].max() - 1e-9] for each in scores]
        ratios = [(each[:, 0] / each[:, 1]).min() for each in best if each[0, 0] > gains.mean() - 1e-9]
        assert gain > gains.mean() - 1e-9
        assert np.isclose(gain, gains).any()
        assert gain / information > max(ratios) - 1e-9


def test_an_exact_tree_finds_a_cut_that_no_bin_has():
    values = np.arange(5000.0)[:, None]
    assert fit(values, values[:, 0] > 1234).to_text().startswith("x0 <= 1234.5: False (1,235 rows, 100%)\n")


def test_thousands_of_levels_are_split_as_the_frequent_ones_and_the_rest():
    table = pd.DataFrame({"shop": ["a", "b"] * 2000 + [f"s{i}" for i in range(1000)]})
    labels = (table.shop == "a").to_numpy()
    for nominal_split in ("binary", "multiway"):
        assert (fit(table, labels, nominal_split=nominal_split).predict(table) == labels).all()


@pytest.mark.parametrize("wrong", [{"criterion": "squared_error"}, {"split_point": "mid"}], ids=str)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(QueryForestError, match=next(iter(wrong))):
        fit(NOMINAL, WEATHER.play, **wrong)

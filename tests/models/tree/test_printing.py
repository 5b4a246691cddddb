import numpy as np
import pandas as pd
import polars as pl
import pytest

from queryforest.errors import QueryForestError
from queryforest.estimators.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor

WIND = pd.DataFrame({"wind": [1, 2, 3, 4, 10, 12, 30]})


@pytest.fixture
def sail():
    return DecisionTreeClassifier().fit(WIND, pd.Series(["no"] * 4 + ["yes"] * 2 + ["no"], name="sail"))


def test_a_rule_names_a_column_once_and_only_one_rule_takes_its_gaps(sail):
    assert sail.to_rules().splitlines()[:-2] == [
        "if wind <= 7 * then sail = no (4 rows, 100%)",
        "if 7 < wind <= 21 then sail = yes (2 rows, 100%)",
        "if wind > 21 then sail = no (1 row, 100%)",
    ]


def test_a_branch_lists_only_levels_that_can_reach_it():
    table = pd.DataFrame({"sky": ["a"] * 5 + ["b, c"] * 3 + ["d"]})
    assert DecisionTreeClassifier().fit(table, [0] * 5 + [1] * 3 + [2]).to_text().splitlines()[:-2] == [
        "sky = a *: 0 (5 rows, 100%)",
        'sky in {"b, c", d}',
        '|   sky = "b, c" *: 1 (3 rows, 100%)',
        "|   sky = d: 2 (1 row, 100%)",
    ]


def test_max_depth_marks_where_the_tree_goes_on(sail):
    assert sail.to_text(max_depth=1).splitlines()[1] == "wind > 7: yes (3 rows, 67%) ..."
    assert sail.to_rules(max_depth=0) == "always sail = no (7 rows, 71%) ..."
    assert sail.to_graphviz(max_depth=1).count("->") == 2


def test_a_tree_of_one_leaf_reads_as_such():
    tree = DecisionTreeRegressor().fit(WIND, [2.5] * 7)
    assert (tree.to_text(), tree.path([3])) == ("all rows: 2.5 (7 rows)", "so 2.5 (7 rows)")


def test_large_targets_that_differ_are_printed_apart():
    text = DecisionTreeRegressor().fit([[1], [2]], [50_000_001, 50_000_002]).to_text()
    assert ": 50000001 (" in text
    assert ": 50000002 (" in text


@pytest.mark.parametrize(
    "row",
    [{"wind": 11, "crew": 2}, pd.Series({"crew": 2, "wind": 11}), [11], np.array([11]), pl.DataFrame({"wind": [11]})],
    ids=lambda row: type(row).__name__,
)
def test_a_path_lists_the_branches_of_a_row_in_any_form(sail, row):
    assert sail.path(row) == "wind > 7\nwind <= 21\nso sail = yes (2 rows, 100%)"


def test_a_path_needs_only_the_columns_that_it_asks_about():
    days = pl.DataFrame({"wind": [1, 1, 1, 1, 9, 9, 9, 9], "crew": [1, 2, 1, 2, 1, 1, 1, 2]})
    tree = DecisionTreeClassifier().fit(days, ["no"] * 4 + ["yes"] * 3 + ["no"])
    assert tree.path({"wind": 1}) == "wind <= 5\nso no (4 rows, 100%)"
    with pytest.raises(QueryForestError, match='asks for "crew"'):
        tree.path({"wind": 9})


def test_a_path_says_where_a_gap_went(sail):
    assert sail.path({"wind": None}) == "wind has no value, and goes with wind <= 7\nso sail = no (4 rows, 100%)"


@pytest.mark.parametrize(("row", "message"), [({"wnid": 3}, '"wind"'), (WIND, "one row")])
def test_a_path_needs_one_whole_row(sail, row, message):
    with pytest.raises(QueryForestError, match=message):
        sail.path(row)


def test_users_text_stays_text():
    tree = DecisionTreeClassifier().fit(pd.DataFrame({'a"\\N&lt;': ["x\ny", "z"]}), ["\x1b[1m", "b"])
    assert 'a"\\N&lt; = x\\ny *: \\x1b[1m (1 row, 100%)' in tree.to_text().splitlines()
    assert r'0 [label="a\"\\N&amp;lt;?\n2 rows"' in tree.to_graphviz()


def test_a_tree_deeper_than_the_recursion_limit_can_be_pruned_and_read():
    rows = np.arange(1500.0)[:, None]
    tree = DecisionTreeClassifier(pruning="reduced_error").fit(rows, np.arange(1500) % 2)
    assert tree.get_depth() > 1400
    assert tree.to_text().count("row, ") == tree.to_rules().count("if ") == 1500
    assert tree.to_graphviz().count("->") == 2998
    assert max(tree.path([value]).count("\n") for value in (0, 1499)) > 1400

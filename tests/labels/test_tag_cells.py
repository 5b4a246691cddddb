"""What a cell means where a row can have several tags."""

import warnings
from collections import Counter

import pytest

from queryforest.errors import LabelError, QueryForestWarning
from queryforest.labels.classes import Classes, checked_labels
from queryforest.labels.parsing import Manner, parse_keyed, parse_labels
from queryforest.labels.target import Target

KNOWN = Classes(("billing", "card", "food, drink"), renamed=(("cards", "card"),), tags=True)
BATCH = Manner(batch=True, doubts=True)
BOTH = [
    *("billing;card", "card; Billing ", "card;;billing;", "cards;card;billing", "billing, card", "billing|card"),
    *("['billing', 'card']", '["card","billing"]', "['card' 'billing']", "{billing,card}", "[billing, card]"),
    *("('billing', 'card')", 'c("card", "billing")', "billing\ncard", '"billing;card"', "'card'; 'billing'"),
]


def parsed(*cells, classes=KNOWN, manner=BATCH):
    return parse_labels(Counter(cells), classes, manner)


@pytest.mark.parametrize("cell", BOTH)
def test_every_way_to_write_two_tags_is_one_label(cell):
    both = {"billing", "card"}
    assert parsed(cell).labels[cell] == checked_labels([0], [cell], KNOWN)[0] == both
    assert checked_labels([0], [parse_keyed([cell], KNOWN)[cell]], KNOWN)[0] == both


def test_no_tag_a_skip_and_no_label_stay_apart():
    found = parsed("none", " None", "[]", "skip", "N/A", "Food, drink;card", "loan;card")
    assert found.gaps == {"N/A": 1}
    assert [*found.labels.values()] == [set(), set(), set(), None, {"food, drink", "card"}, {"loan", "card"}]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("card;biling", 'slip for "billing"'),
        ("card;none", "beside a tag"),
        ("card;skip", "beside a tag"),
        ("card;n/a", "beside a tag"),
        ("card, loan", "one tag or several"),
        ("card billing", "one tag or several"),
        ("card and billing", "one tag or several"),
        ("no tags", 'slip for "none"'),
        (";", "names no tag"),
    ],
)
def test_a_doubtful_cell_is_a_fault(cell, cause):
    assert cause in parsed(cell).faults[cell].cause


def test_a_new_tag_with_a_comma_must_be_asked_for():
    found = parsed("tax, duty", "card, loan", manner=Manner(batch=True, literal=True))
    assert (found.labels, [*found.faults]) == ({"tax, duty": {"tax, duty"}}, ["card, loan"])
    with pytest.raises(LabelError, match="give it in a list"):
        checked_labels([0], ["tax, duty"], KNOWN)


def test_fixed_classes_hold_for_each_tag():
    assert '"c" is not one' in parsed("a;c", classes=Classes.given(["a", "b"], True)).faults["a;c"].cause


@pytest.mark.parametrize("from_file", [False, True])
def test_a_target_may_use_commas_throughout(from_file):
    _, labels = Target(["a", "a,b", "c, a", "a,d,e", "none"], "t", from_file).labelled(False, tags=True)
    assert labels == [{"a"}, {"a", "b"}, {"a", "c"}, {"a", "d", "e"}, set()]
    with pytest.raises(LabelError, match='"c, d" can be one tag or several'):
        Target(["a;b", "c, d"], "t", from_file).labelled(False, tags=True)


def test_whole_numbers_in_a_file_are_numbers():
    assert Target(["1;2", "2", "none"], "t", True).labelled(False, tags=True)[1] == [{1, 2}, {2}, set()]


@pytest.mark.parametrize("cell", ["a;b", "a|b", "a, b", "['a', 'b']"])
def test_a_class_like_a_list_points_to_tags(cell):
    with pytest.warns(QueryForestWarning, match='task="tags"'):
        assert Target(["a", "b", cell], "t", True).labelled(False)[1] == ["a", "b", cell]
    with pytest.warns(QueryForestWarning, match='task="tags"'):
        checked_labels([0], [cell], Classes(("a", "b")))


def test_other_classes_do_not():
    with warnings.catch_warnings(action="error"):
        assert len(checked_labels(range(5), ["Smith, J.", "[0, 5]", "1,2", "1", "2"], Classes())) == 5

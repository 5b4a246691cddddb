import numpy as np
import pytest

import queryforest as qf
from queryforest.project.agreement import Agreement, Conflict, Person, agreement


@pytest.fixture
def job(tmp_path):
    return qf.Project.create(tmp_path / "job", np.arange(60.0).reshape(30, 2), random_state=0)


def test_people_who_have_labelled_nothing_are_listed_without_pairs(job):
    assert agreement(job._workspace) == Agreement((), (), ())
    job.query(3, person="A")
    job.query(2, person="B")
    assert agreement(job._workspace) == Agreement((Person("A", 0, 3), Person("B", 0, 2)), (), ())


def test_each_pair_is_compared_on_its_own_rows(job):
    job.teach(range(6), list("xxxyyz"), person="A")
    job.teach(range(4), list("xxyy"), person="B")
    job.teach([4, 5, 6], list("zyx"), person="C")
    found = agreement(job._workspace)
    assert [(each.first, each.second, each.shared, each.agreement, each.kappa) for each in found.pairs] == [
        ("A", "B", 4, 0.75, 0.5),
        ("A", "C", 2, 0, -1),
    ]
    assert [each.row for each in found.conflicts] == [2, 4, 5]


def test_a_conflict_ends_when_one_gives_way_and_returns_with_undo(job):
    job.teach([0], ["x"], person="A")
    job.teach([0], ["y"], person="B")
    job.teach([0], ["y"], person="A")
    assert agreement(job._workspace).conflicts == ()
    job.undo()
    assert agreement(job._workspace).conflicts == (Conflict(0, 0, {"A": "x", "B": "y"}, "y"),)

import numpy as np
import pytest

import queryforest as qf
from queryforest.strategies import Rare


def cases(n_common, *clusters, seed=0):
    """A normal cloud, then clusters given as (rows, centre). Also each row's cluster, 0 for the cloud."""
    rng = np.random.default_rng(seed)
    groups = [rng.normal(size=(n_common, 6)), *(rng.normal(centre, 0.5, (n, 6)) for n, centre in clusters)]
    return np.vstack(groups), np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def search(table, cluster, known, sizes, strategy="rare", seed=0, **options):
    """The clusters of each batch's rows."""
    labels = np.where(cluster > 0, "fraud", "fine")
    learner, found = qf.ActiveLearner(table, strategy=strategy, random_state=seed, **options), []
    if len(known):
        learner.teach(known, labels[known])
    for n in sizes:
        batch = learner.query(n)
        learner.teach(batch, labels[batch.rows])
        found.append(cluster[batch.rows])
    return found


NEAR = [2, 2, 2, 0, 0, 0]


@pytest.mark.parametrize("classes", [None, ["fine", "fraud"], ["fraud", "fine"]])
def test_old_cases_alone_lead_to_new_ones(classes):
    table, cluster = cases(6000, (400, NEAR))
    (found,) = search(table, cluster, range(6000, 6300), [50], classes=classes)
    assert found.sum() >= 40  # A uniform draw finds one.


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("positives", "negatives"), [(300, 3), (300, 40), (3, 100), (30, 30)])
def test_the_class_that_is_rare_in_the_pool_is_wanted_whatever_the_mix_of_the_first_labels(positives, negatives, seed):
    table, cluster = cases(4000, (400, [1, 1, 1, 0, 0, 0]), seed=seed)
    (found,) = search(table, cluster, range(4000 - negatives, 4000 + positives), [40], seed=seed)
    assert found.sum() >= 8  # A uniform draw finds at most four, and a search for the other class none.


@pytest.mark.parametrize("seed", range(3))
def test_a_cold_start_turns_to_the_class_that_its_first_batch_lacked_or_had_few_of(seed):
    table, cluster = cases(3000, (60, NEAR), seed=seed)
    assert np.concatenate(search(table, cluster, [], [10] + [20] * 6, seed=seed)).sum() >= 40


def test_the_search_stays_on_a_class_that_has_become_most_of_the_labels():
    table, cluster = cases(3000, (300, NEAR))
    found = search(table, cluster, [*range(10), 3000], [40] * 4)
    assert 1 + np.concatenate(found[:-1]).sum() > (11 + 120) / 2
    assert found[-1].sum() >= 32


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("explore", [None, 0.1])
def test_a_second_distant_cluster_is_found_only_by_exploring(explore, seed):
    table, cluster = cases(5000, (400, NEAR), (40, [-4, -4, 0, 0, 4, 0]), seed=seed)
    exploring, greedy = (
        np.concatenate(search(table, cluster, range(5000, 5005), [30] * 6, Rare(explore=share), seed))
        for share in (explore, 0)
    )
    assert (exploring == 2).any()
    assert not (greedy == 2).any()


def test_exploring_that_finds_nothing_dies_down_unless_its_share_is_given():
    table, cluster = cases(5000, (800, [4, 4, 4, 0, 0, 0]))
    default, tenth = (
        np.concatenate(search(table, cluster, range(5000, 5020), [30] * 10, strategy)[5:])
        for strategy in ("rare", Rare(explore=0.1))
    )
    assert np.sum(default == 0) <= 3
    assert np.sum(tenth == 0) >= 13  # of 150


@pytest.mark.parametrize(("misses_last", "least", "most"), [(True, 40, 50), (False, 0, 1)])
def test_exploring_comes_back_when_the_finds_run_out(misses_last, least, most):
    table, _ = cases(3000, (300, NEAR))
    steps, rankings = [(range(3001, 3061), "fraud"), (range(60), "fine")], []
    for share in (None, 0):
        learner = qf.ActiveLearner(table, strategy=Rare(explore=share), random_state=0)
        for rows, label in [([3000], "fraud"), *(steps if misses_last else steps[::-1])]:
            learner.teach(rows, [label] * len(rows))
        rankings.append(learner.query(100).rows)
    assert least <= np.sum(~np.isin(*rankings)) <= most


@pytest.mark.parametrize("seed", range(3))
def test_a_first_case_is_found_in_the_thick_of_the_pool_too(seed):
    table, _ = cases(5000, seed=seed)
    central = np.argsort(np.argsort(np.linalg.norm(table, axis=1))) < 400
    (found,) = search(table, central * 1, np.flatnonzero(~central)[:5], [150], Rare(wanted="fraud"), seed)
    assert found.any()


def test_a_tenth_of_every_prefix_explores():
    table, _ = cases(5000, (800, NEAR))
    rankings = []
    for share in (0.1, 0):
        learner = qf.ActiveLearner(table, strategy=Rare(explore=share), random_state=0)
        learner.teach(range(5000, 5020), ["fraud"] * 20)
        rankings.append(learner.query(500).rows)
    explored = np.cumsum(~np.isin(*rankings))
    assert [explored[n - 1] for n in (10, 50, 100)] == [1, 5, 10]


def one_at_a_time(learner, cluster, n):
    """How many of n rows are fraud, when each is the first of a fresh ranking."""
    found = 0
    for _ in range(n):
        (row,) = learner.query(1).rows
        learner.teach([row], ["fraud" if cluster[row] else "fine"])
        found += cluster[row]
    return found


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("first", ["skipped", "taken back", "fine", "fraud", "brought fraud"])
def test_rows_taught_one_at_a_time_lead_to_the_rare_class_whatever_the_first_was(first, seed):
    table, cluster = cases(1500, (120, NEAR), seed=seed)
    learner = qf.ActiveLearner(table, strategy="rare", random_state=seed)
    rows = np.arange(len(table)) if first.startswith("brought") else learner.query(500).rows
    row = rows[cluster[rows] == first.endswith("fraud")][0]
    if first != "skipped":
        learner.teach([row], ["fraud" if cluster[row] else "fine"])
    if first == "taken back":
        one_at_a_time(learner, cluster, 2)
    if first in ("skipped", "taken back"):
        learner.skip([row])
    one_at_a_time(learner, cluster, 30)
    assert one_at_a_time(learner, cluster, 15) >= 8  # A uniform draw finds one.


def test_a_named_class_is_sought_even_if_it_is_common_or_spelt_otherwise():
    table, cluster = cases(300, (200, NEAR))
    (found,) = search(table, cluster, range(280, 305), [30], Rare(wanted="FINE ", explore=0))
    assert not found.any()


def test_a_large_batch_can_be_all_exploration():
    table, _ = cases(3000)
    learner = qf.ActiveLearner(table, strategy=Rare(wanted="fraud", explore=1), random_state=0)
    learner.teach([0], ["fine"])
    assert len(set(learner.query(2500).rows) - {0}) == 2500


def test_a_job_without_the_wanted_class_is_refused():
    table, _ = cases(20)
    with pytest.raises(qf.QueryForestError, match="regression has none"):
        qf.ActiveLearner(table, task="regression", strategy="rare")
    with pytest.raises(qf.QueryForestError, match="'frud' is not one of the classes"):
        qf.ActiveLearner(table, classes=["fine", "fraud"], strategy=Rare(wanted="frud"))


@pytest.mark.parametrize("explore", [-0.1, 1.5, "0.1"])
def test_a_bad_share_is_named(explore):
    with pytest.raises(qf.QueryForestError, match="explore"):
        Rare(explore=explore)

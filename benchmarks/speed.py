"""Time and memory of one round, beside modAL and scikit-activeml.

A round fits 700 trees of depth 6 on 500 labels and picks 100 rows. The peers score every row, and we only those that
the draw needs. Each library runs in a process of its own: a warm-up on a few rows, then timed rounds, each on other
labels. The least time counts.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from harness import in_own_process, load_set, one_hot, peak_megabytes, print_machine, print_table, restart_peak, timed
from numpy.typing import NDArray
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import queryforest as qf

PARTS = ("compile", "numeric", "mixed", "large", "huge", "beyond", "covertype_rare_286k", "adult")
DEPTH = 6
BATCH = 100
WARM_UP_ROWS = 2_000
CHECKED_ROWS = 20_000
AUC_TOLERANCE = 0.003
UNITS_PER_MODAL_ROUND = 12
DEFAULT_TREES = 100  # of scikit-learn's forest
HUGE = 100  # times the rows

Rows = NDArray[np.int64]


class Ours:
    """It imports late, as the peers do, so that no library's memory counts in another's process."""

    def __init__(self, frame: pd.DataFrame, trees: int) -> None:
        from queryforest.learner.snapshot import snapshot_of

        self.trees, strategy = trees, qf.strategies.SQBF(n_trees=trees, max_depth=DEPTH)
        self.blank = snapshot_of(qf.ActiveLearner(frame, classes=[0, 1], strategy=strategy, random_state=0))

    def round(self, rows: Rows, labels: Rows) -> Rows:
        self.taught = self.blank.teach(rows.tolist(), labels.tolist())
        return self.taught.batch(self.taught.pick(BATCH)).rows

    def rows_scored(self) -> int:
        """By the last round, which is run again."""
        from queryforest.engine.scoring import LeafSums

        with mock.patch.object(LeafSums, "reduce", autospec=True, side_effect=LeafSums.reduce) as scoring:
            self.taught.pick(BATCH)
        return sum(call.args[1].shape[1] for call in scoring.call_args_list)

    def votes(self, rows: Rows) -> tuple[int, NDArray[np.float64]]:
        """The number of trees of the last round that have a split, and their mean opinion of these rows."""
        from queryforest.engine.scoring import LeafSums
        from queryforest.strategies.committee import grow_committee

        last = self.taught.round()
        trees = grow_committee(last, self.trees, DEPTH)
        return int(np.sum(np.diff(trees.roots) > 1)), LeafSums(trees, trees.values)(last.pool.take(rows))[:, 1]


class Peer:
    forest: RandomForestClassifier

    def __init__(self, matrix: NDArray[np.float32], trees: int) -> None:
        self.matrix, self.trees = matrix, trees

    def new_forest(self) -> RandomForestClassifier:
        return RandomForestClassifier(self.trees, max_depth=DEPTH, n_jobs=-1, random_state=0)

    def votes(self, rows: Rows) -> tuple[int, NDArray[np.float64]]:
        return sum(tree.get_depth() > 0 for tree in self.forest), self.forest.predict_proba(self.matrix[rows])[:, 1]


class ModAL(Peer):
    def round(self, rows: Rows, labels: Rows) -> Rows:
        from modAL.models import ActiveLearner

        # Its fit and teach fail on current scikit-learn, but its constructor fits too.
        learner = ActiveLearner(self.new_forest(), X_training=self.matrix[rows], y_training=labels)
        self.forest = learner.estimator
        return learner.query(self.matrix, n_instances=BATCH)[0]


class ScikitActiveML(Peer):
    def round(self, rows: Rows, labels: Rows) -> Rows:
        from skactiveml.classifier import SklearnClassifier
        from skactiveml.pool import UncertaintySampling

        known = np.full(len(self.matrix), np.nan)
        known[rows] = labels
        model = SklearnClassifier(self.new_forest(), classes=[0, 1]).fit(self.matrix[rows], labels)
        self.forest = model.estimator_
        return UncertaintySampling(random_state=0).query(self.matrix, known, model, fit_clf=False, batch_size=BATCH)


OURS = "queryforest"
PEERS = {"modAL": ModAL, "scikit-activeml": ScikitActiveML}


@dataclass(frozen=True)
class Result:
    cells: int
    round_seconds: float
    coding_seconds: float
    pool_bytes: float
    added_megabytes: float  # by the rounds, to what the process held before them
    peak_megabytes: float
    trees: int  # the fewest grown in any round
    auc: float
    rows_scored: int


def generated(n_rows: int) -> tuple[pd.DataFrame, Rows]:
    numbers, target = make_classification(n_rows, 50, n_informative=20, random_state=0)
    return pd.DataFrame(numbers.astype(np.float32)).add_prefix("x"), target


def mixed(frame: pd.DataFrame) -> pd.DataFrame:
    """Every other column as text with 4 to 28 levels, whose names tell nothing of their order. A tenth are gaps."""
    generator, columns = np.random.default_rng(0), {}
    for place, (name, column) in enumerate(frame.items()):
        if place % 2:
            levels = [f"level {number}" for number in generator.permutation(4 + place // 2)]
            column = pd.qcut(column, len(levels), levels).astype("str")
        columns[name] = column.mask(generator.random(len(frame)) < 0.1)
    return pd.DataFrame(columns)


def tenfold(frame: pd.DataFrame, target: Rows) -> tuple[pd.DataFrame, Rows]:
    """Ten noisy copies: the same problem, with no two rows alike."""
    generator = np.random.default_rng(0)
    columns = {
        name: np.tile(column, 10) + generator.standard_normal(10 * len(frame), np.float32) / 10
        for name, column in frame.items()
    }
    return pd.DataFrame(columns, copy=False), np.tile(target, 10)


def draw_labelled(target: Rows, count: int, seed: int) -> Rows:
    """Random rows, among which are both classes."""
    generator = np.random.default_rng(seed)
    while True:
        rows = generator.choice(len(target), count, replace=False)
        if np.ptp(target[rows]):
            return rows


def warm_up(contestant: Callable[[Any, int], Any], table: Any, options: argparse.Namespace) -> None:
    contestant(table[:WARM_UP_ROWS], options.trees).round(np.arange(options.labels), np.arange(options.labels) % 2)


def measure(library: str, file: Path, options: argparse.Namespace) -> Result:
    table, target = pd.read_pickle(file)
    make = PEERS.get(library, Ours)
    warm_up(make, table, options)
    codings = []
    for _ in range(options.repeats):
        contestant = None  # Frees the last pool, which would count towards the peak.
        seconds, contestant = timed(make, table, options.trees)
        codings.append(seconds)
    peak, rounds = peak_megabytes(), []
    for seed in range(options.repeats):
        rows = draw_labelled(target, options.labels, seed)
        before = restart_peak()
        seconds, batch = timed(contestant.round, rows, target[rows])
        added, peak = peak_megabytes() - before, max(peak, peak_megabytes())
        assert len(set(batch)) == BATCH
        held_out = np.setdiff1d(draw_labelled(target, min(CHECKED_ROWS, len(target)), 1_000), rows)
        trees, votes = contestant.votes(held_out)
        rounds.append((seconds, added, trees, roc_auc_score(target[held_out], votes)))
    times, additions, grown, aucs = np.transpose(rounds)
    pool_bytes = contestant.blank.pool.nbytes if library == OURS else table.nbytes
    quality = int(min(grown)), aucs.mean(), contestant.rows_scored() if library == OURS else len(table)
    return Result(table.size, min(times), min(codings), pool_bytes, max(additions), peak, *quality)


def small_round(library: str, frame: pd.DataFrame, target: Rows, options: argparse.Namespace) -> float:
    """The least seconds of a peer with its default forest, on a table of the first rows."""
    contestant, seconds = PEERS[library](frame.to_numpy(), DEFAULT_TREES), []
    for seed in range(options.repeats + 1):  # The first is the warm-up.
        rows = draw_labelled(target[: len(frame)], options.labels, seed)
        seconds.append(timed(contestant.round, rows, target[rows])[0])
    return min(seconds[1:])


def huge_rounds(frame: pd.DataFrame, target: Rows, options: argparse.Namespace) -> list[float]:
    """The least seconds to pick from the pool, and from many copies of its codes. So large a table is never made."""
    from queryforest.table.pool import Pool

    blank, least = Ours(frame, options.trees).blank, []
    for copies in (1, HUGE):
        pool = Pool.from_blocks([part.block().copy() for part in blank.pool.parts * copies], None)
        seconds = []
        for seed in range(options.repeats + 1):  # The first is the warm-up.
            rows = draw_labelled(target, options.labels, seed)
            spread = rows + len(frame) * (np.arange(len(rows)) % copies)
            taught = replace(blank, pool=pool).teach(spread.tolist(), target[rows].tolist())
            seconds.append(timed(taught.pick, BATCH)[0])
        least.append(min(seconds[1:]))
    return least


def beyond_the_round(frame: pd.DataFrame, target: Rows, options: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """The least seconds, and the most megabytes added, of other work. A default round includes the predictor's fit."""
    from learners import changed, restarted

    density = qf.strategies.Density(n_trees=options.trees, max_depth=DEPTH)
    coded, results = qf.ActiveLearner(frame, classes=[0, 1]), {}
    jobs = {
        "A default round": lambda one: one.query(BATCH),
        "A default round of 8,000 rows": lambda one: one.query(8_000),
        "A round of density": lambda one: changed(one, strategy=density).query(BATCH),
        "Fitting auto and predicting": lambda one: one.predict(),
    }
    if len(frame) > options.rows:
        jobs = {"A default round on ten times the rows": jobs["A default round"]}
    for name, job in jobs.items():
        runs = []
        for seed in range(options.repeats + 1):  # The first is the warm-up.
            learner, rows = restarted(coded, seed=seed), draw_labelled(target, options.labels, seed)
            learner.teach(rows, target[rows])
            before = restart_peak()
            runs.append((timed(job, learner)[0], peak_megabytes() - before))
        results[name] = min(seconds for seconds, _ in runs[1:]), max(added for _, added in runs[1:])
    return results


def compile_seconds(folder: str, options: argparse.Namespace) -> float:
    """How much longer the first round takes than the second, with no compiled kernel on disk."""
    os.environ["NUMBA_CACHE_DIR"] = folder
    assert "numba" not in sys.modules
    frame = mixed(generated(WARM_UP_ROWS)[0])
    return timed(warm_up, Ours, frame, options)[0] - timed(warm_up, Ours, frame, options)[0]


def compare(
    part: str, frame: pd.DataFrame, target: Rows, peers: list[str], options: argparse.Namespace
) -> dict[str, Result]:
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table"
        for library in [OURS, *peers]:
            # scikit-activeml takes no gaps. The peers' encoding is not timed.
            table = frame if library == OURS else one_hot(frame.fillna(frame.median(numeric_only=True)))
            pd.to_pickle((table, target), file)
            results[library] = in_own_process(measure, library, file, options)
    ours = results[OURS]
    print_table(
        f"{part}: {len(frame):,} rows of {frame.shape[1]} columns, coded in {ours.coding_seconds:.2f} s",
        [
            "Library",
            "Round",
            "Times ours",
            "Rows scored",
            "Round adds",
            "Process peak",
            "Trees with a split",
            "Held-out AUC",
        ],
        [
            [
                library,
                f"{result.round_seconds:.3f} s",
                f"{result.round_seconds / ours.round_seconds:.1f}",
                f"{result.rows_scored:,}",
                f"{result.added_megabytes:,.0f} MB",
                f"{result.peak_megabytes:,.0f} MB",
                result.trees,
                f"{result.auc:.4f}",
            ]
            for library, result in results.items()
        ],
    )
    if peers:
        behind = max(results[peer].auc for peer in peers) - ours.auc
        verdict = "passed" if behind <= AUC_TOLERANCE else "FAILED"
        print(f"\nQuality check {verdict}: our committee's AUC is {-behind:+.4f} from the best peer's.")
    return results


def summarise(results: dict[str, dict[str, Result]]) -> None:
    """The figures that are ratios within this run."""
    numeric, rows = results["numeric"], []
    ours = numeric[OURS]
    if peers := [result.round_seconds for library, result in numeric.items() if library != OURS]:
        rows.append(["The faster peer's round over ours", f"{min(peers) / ours.round_seconds:.1f}"])
    for part in [part for part in ("numeric", "mixed", "large") if part in results]:
        result = results[part][OURS]
        if part != "numeric":
            rows.append([f"Our round, {part} over numeric", f"{result.round_seconds / ours.round_seconds:.2f}"])
        if "modAL" in numeric and part != "large":
            unit = numeric["modAL"].round_seconds / UNITS_PER_MODAL_ROUND
            rows.append([f"Coding {part}, in units of {unit:.2f} s", f"{result.coding_seconds / unit:.2f}"])
        rows.append([f"Pool bytes a cell, {part}", f"{result.pool_bytes / result.cells:.2f}"])
    print_table("Summary", ["Measure", "Result"], rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, help="default: all that can be run")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="give none to time only ours")
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="of the generated table; large has 10 times that, huge 100"
    )
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--trees", type=int, default=700)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    options.parts = options.parts or (PARTS if options.data else PARTS[:6])
    if not options.data and set(options.parts) & set(PARTS[6:]):
        parser.error("the public sets need --data")
    return options


def main() -> None:
    options = parse_options()
    print_machine("modAL-python", "scikit-activeml")
    print(f"{options.trees} trees, {options.labels} labels, the least of {options.repeats} timings")
    if "compile" in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\nCompiling a round's kernels, once: {in_own_process(compile_seconds, folder, options):.1f} s")
    results = {}
    if set(options.parts) & {"numeric", "mixed", "large", "huge", "beyond"}:
        frame, target = generated(options.rows)
        results["numeric"] = compare(
            "numeric", frame, target, options.peers if "numeric" in options.parts else [], options
        )
        ours = results["numeric"][OURS]
        for peer in list(results["numeric"])[1:]:
            took = in_own_process(small_round, peer, frame[: ours.rows_scored], target, options)
            times = f"{took:.3f} s, {took / ours.round_seconds:.1f} times ours"
            print(f"{peer} with {DEFAULT_TREES} trees on {ours.rows_scored:,} rows: {times}.")
        if "huge" in options.parts:
            once, huge = in_own_process(huge_rounds, frame, target, options)
            print(
                f"\nPicking from {HUGE * len(frame):,} rows in memory: {huge:.3f} s, {huge / once:.2f} times as long."
            )
        if "mixed" in options.parts:
            results["mixed"] = compare("mixed", mixed(frame), target, [], options)
        if "large" in options.parts:
            results["large"] = compare("large", *tenfold(frame, target), [], options)
        summarise(results)
        if "beyond" in options.parts:
            modal = results["numeric"].get("modAL")
            timings = in_own_process(beyond_the_round, frame, target, options)
            if "large" in options.parts:
                timings |= in_own_process(beyond_the_round, *tenfold(frame, target), options)
            rows = [
                [name, f"{took:.2f} s", f"{modal.round_seconds / took:.1f}" if modal else "", f"{added:.0f} MB"]
                for name, (took, added) in timings.items()
            ]
            print_table("Beyond the paper's round", ["Work", "Time", "modAL's round over it", "Adds"], rows)
    for name in PARTS[6:]:
        if name in options.parts:
            compare(name, *load_set(options.data, name), options.peers, options)


if __name__ == "__main__":
    main()

"""The labels that a goal takes, and how often a proof is false.

table   all labels until a public table of at most 10,000 rows is proved right, in batches that grow by an eighth,
        and how the forecasts before each batch compare with the labels that were really left
false   proofs on generated tables whose model is sure of itself, and wrong for just too many rows
search  the labels, and the share that is truly found, until a recall is proved
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import add_seeds, cores, fresh_processes, load_set, print_machine, print_table, read_set, seeds_of
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.learner.goals.outlook import outlook_of
from queryforest.learner.snapshot import snapshot_of

SETS = ["spambase", "mushroom", "musk2", "sylva_agnostic", "pendigits", "satimage", "splice", "segment"]
SEARCHES = ["mammography", "sick", "ozone_8hr"]
MOST_ROWS = 10_000
FORECASTS = ["First forecast", "Forecasts that held", "Labels left / likely figure"]


class Stubborn(ClassifierMixin, BaseEstimator):
    """Says the class that the first column names, with this certainty, whatever it is taught."""

    def __init__(self, certainty: float = 1.0) -> None:
        self.certainty = certainty

    def fit(self, rows: Any, labels: Any) -> "Stubborn":
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, rows: Any) -> NDArray[np.int64]:
        return self.predict_proba(rows).argmax(axis=1)

    def predict_proba(self, rows: Any) -> NDArray[np.float64]:
        ones = np.where(np.asarray(rows)[:, 0] > 0, self.certainty, 1 - self.certainty)
        return np.column_stack([1 - ones, ones])


def finish(
    learner: qf.ActiveLearner, truth: NDArray[Any], look: Callable[[int], None] = lambda spent: None
) -> NDArray[np.int64]:
    """The rows that were labelled, in order."""
    rows = np.zeros(0, np.int64)
    while len(batch := learner.query(max(20, len(rows) // 8))):
        look(len(rows))
        learner.teach(batch, truth[batch.rows])
        rows = np.append(rows, batch.rows)
    return rows


def forecasts(learner: qf.ActiveLearner, truth: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Finish the job. For each forecast from 100 labels on, its low, likely and high figures and the truth."""
    lines = []

    def look(spent: int) -> None:
        now = snapshot_of(learner)
        if spent >= 100 and (forecast := outlook_of(now, now.pursuit).forecast):
            lines.append([*forecast, -spent])

    rows = finish(learner, truth, look)
    return rows, np.reshape(lines, (-1, 4)) + np.array([0, 0, 0, len(rows)])


def judged(runs: list[Any]) -> list[str]:
    """The cells under FORECASTS."""
    low, likely, high, real = np.concatenate([each.result()[-1] for each in runs]).T
    if not len(real):
        return [""] * len(FORECASTS)
    within, ratios = np.sum((low <= real) & (real <= high)), real / likely
    return [f"{low[0]:,} to {high[0]:,}", f"{within} of {len(real)}", f"{ratios.min():.1f} to {ratios.max():.1f}"]


def of_table(folder: Path, name: str, level: float, seed: int) -> tuple[int, float, NDArray[np.int64]]:
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    frame, target = read_set(folder, name)
    kept = np.random.default_rng(seed).permutation(len(frame))[:MOST_ROWS]
    truth = np.unique_inverse(np.asarray(target))[1][kept]
    with threadpool_limits(1):
        learner = qf.ActiveLearner(frame.take(kept), goal={"accuracy": level}, random_state=seed, n_jobs=1)
        rows, lines = forecasts(learner, truth)
        return len(rows), float(np.mean(learner.all_labels()["label"].to_numpy() == truth)), lines


def is_false(seed: int) -> bool:
    """Of 2,000 rows, 100 may be wrong. The model is wrong for 105 to 200, which nothing tells from the others."""
    random = np.random.default_rng(seed)
    table = random.normal(size=(2000, 2))
    truth = ((table[:, 0] > 0) ^ (random.permutation(2000) < [105, 115, 130, 200][seed % 4])).astype(int)
    model = Stubborn([1.0, 0.99, 0.9][seed % 3])
    learner = qf.ActiveLearner(table, strategy="random", model=model, goal={"accuracy": 0.95}, random_state=seed)
    finish(learner, truth)
    return bool(np.mean(learner.all_labels()["label"].to_numpy() == truth) < 0.95)


def of_search(folder: Path, name: str, seed: int) -> tuple[int, int, float, NDArray[np.int64]]:
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    frame, truth = load_set(folder, name)
    with threadpool_limits(1):
        rare = qf.strategies.Rare(wanted=1)
        learner = qf.ActiveLearner(frame, strategy=rare, goal={"recall": 0.9}, random_state=seed, n_jobs=1)
        rows, lines = forecasts(learner, truth)
    return len(frame), len(rows), float(truth[rows].sum() / truth.sum()), lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["table", "false", "search"])
    parser.add_argument("--data", type=Path, help="the folder of public sets")
    parser.add_argument("--sets", nargs="+", help="in place of each part's own")
    parser.add_argument("--levels", nargs="+", type=float, default=[0.95, 0.98])
    parser.add_argument("--runs", type=int, default=400, help="of the part false")
    add_seeds(parser, 3, first=100)
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    print_machine()
    with fresh_processes(options.processes) as processes:

        def each_seed(function: Any, *arguments: Any) -> list[Any]:
            return [processes.submit(function, options.data, *arguments, seed) for seed in seeds_of(options)]

        def mean(runs: list[Any]) -> Any:
            return np.mean([each.result()[:-1] for each in runs], axis=0)

        if "table" in options.parts:
            runs = {(name, at): each_seed(of_table, name, at) for name in options.sets or SETS for at in options.levels}
            lines = [
                [*key, f"{mean(own)[0]:,.0f}", f"{min(each.result()[1] for each in own):.2%}", *judged(own)]
                for key, own in runs.items()
            ]
            print_table("A whole table", ["Set", "Goal", "Mean labels", "Lowest true accuracy", *FORECASTS], lines)
        if "false" in options.parts:
            print(f"\nFalse proofs: {sum(processes.map(is_false, range(options.runs)))} of {options.runs}")
        if "search" in options.parts:
            found = {name: each_seed(of_search, name) for name in options.sets or SEARCHES}
            lines = [
                [name, *map(format, mean(own), [",.0f", ",.0f", ".1%"]), *judged(own)] for name, own in found.items()
            ]
            print_table("A recall of 90%", ["Set", "Rows", "Mean labels", "Mean true recall", *FORECASTS], lines)


if __name__ == "__main__":
    main()

"""Positives found by `rare` on whole sets, beside the top scores of scikit-learn's forest, and random sampling.

For each seed: start from one positive row, which counts, and query up to 6, 12, 24, ... labels.
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from harness import (
    add_seeds,
    cores,
    doubling,
    fresh_processes,
    last_set,
    one_hot,
    print_machine,
    print_table,
    seeds_of,
)
from learners import restarted
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import queryforest as qf

TUNED_ON = ("mammography", "coil2000", "ozone_8hr")
SETS = (*TUNED_ON, "bank_small", "hiva_agnostic", "covertype_rare_286k")

Integers = NDArray[np.int64]


def found_by_forest(matrix: NDArray[np.float32], target: Integers, first: int, seed: int, sizes: list[int]) -> int:
    """Ties go at random, and so does the whole batch until there is a negative."""
    generator, rows = np.random.default_rng([seed, 1]), np.array([first])
    for size in sizes[1:]:
        forest = RandomForestClassifier(100, random_state=seed).fit(matrix[rows], target[rows])
        others = generator.permutation(np.delete(np.arange(len(target)), rows))
        scores = forest.predict_proba(matrix)[others, -1]
        rows = np.append(rows, others[np.argsort(-scores, kind="stable")[: size - len(rows)]])
    return int(target[rows].sum())


def found_by_learner(learner: qf.ActiveLearner, target: Integers, first: int, sizes: list[int]) -> int:
    learner.teach([first], [1])
    for n in np.diff(sizes):
        batch = learner.query(n)
        learner.teach(batch, target[batch.rows])
    return int(learner.labelled()[1].sum())


def run(folder: Path, name: str, seed: int, sizes: list[int]) -> list[int]:
    """The set's positives, and those found by random sampling, the forest and `rare`, on one core."""
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    frame, target = last_set(folder, name)
    first = int(np.random.default_rng(seed).choice(np.flatnonzero(target)))
    coded = qf.ActiveLearner(frame, random_state=seed, n_jobs=1)
    with threadpool_limits(1):
        learners = [restarted(coded, strategy=name) for name in ("random", "rare")]
        random, rare = (found_by_learner(each, target, first, sizes) for each in learners)
        return [int(target.sum()), random, found_by_forest(one_hot(frame), target, first, seed, sizes), rare]


def line(name: str, counts: Integers) -> list[str]:
    """From one set's (seeds, 4) results."""
    positives, *_ = counts[0]
    spreads = [f"{own.mean():.1f} ({own.min()} to {own.max()})" for own in counts.T[1:]]
    return [
        name,
        "yes" if name in TUNED_ON else "no",
        f"{positives:,}",
        *spreads,
        f"{counts[:, 3].sum() / counts[:, 2].sum():.0%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--sets", nargs="+", default=SETS)
    add_seeds(parser, 5)
    parser.add_argument("--budget", type=int, default=384)
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    sizes = doubling(options.budget)
    seeds = seeds_of(options)
    print_machine()
    with fresh_processes(options.processes) as processes:
        runs = [processes.submit(run, options.data, name, seed, sizes) for name, seed in product(options.sets, seeds)]
        counts = np.reshape([running.result() for running in runs], (len(options.sets), len(seeds), -1))
    print_table(
        f"Positives among {sizes[-1]} labels: mean and range over {options.seeds} seeds from {options.first_seed}",
        ["Set", "Tuned on", "Positives", "Random", "Forest's top scores", "rare", "rare / forest"],
        map(line, options.sets, counts),
    )


if __name__ == "__main__":
    main()

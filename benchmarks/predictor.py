"""The default predictor on other tasks and sizes, beside one-hot columns, scikit-learn's forest and random sampling.

The protocol is that of labels.py. `calibration` gives the Brier score on the suite, `classes` the macro AUC, and
`regression` the RMSE as a share of the target's deviation. `many` sets auto beside our forest and our boosting on
5,000 labels that sqbf chose from a whole set.
"""

import argparse
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from harness import (
    CLASSES,
    REGRESSION,
    SUITE,
    add_seeds,
    cores,
    fresh_processes,
    load_set,
    one_hot,
    print_machine,
    print_table,
    read_set,
    seeds_of,
)
from labels import MOST_ROWS
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.evaluation.metrics import auc

LARGE = ("sylva_agnostic", "adult", "covertype_50k", "magic", "mammography")  # over 10,000 rows
SETS = {"calibration": SUITE, "classes": CLASSES, "regression": REGRESSION, "many": LARGE}
SIZES = (6, 12, 24, 48, 96, 192, 384)
MANY_TEST_ROWS = 5_000


@lru_cache(1)
def task_set(folder: Path, name: str, part: str) -> tuple[Any, NDArray[Any]]:
    if part in ("calibration", "many"):
        return load_set(folder, name)
    frame, target = read_set(folder, name)
    return frame, target.to_numpy(float) if part == "regression" else np.unique(target, return_inverse=True)[1]


def score(part: str, truth: NDArray[Any], outputs: NDArray[np.float64]) -> float:
    if part == "regression":
        return float(np.sqrt(np.mean((outputs - truth) ** 2)) / truth.std())
    return float(np.mean((outputs[:, 1] - truth) ** 2)) if part == "calibration" else auc(truth, outputs)


def baseline_outputs(part: str, matrix: Any, target: Any, rows: Any, test: Any, seed: int) -> NDArray[np.float64]:
    if part == "regression":
        return RandomForestRegressor(random_state=seed).fit(matrix[rows], target[rows]).predict(matrix[test])
    forest = RandomForestClassifier(random_state=seed).fit(matrix[rows], target[rows])
    outputs = np.zeros((len(test), target.max() + 1))
    outputs[:, forest.classes_] = forest.predict_proba(matrix[test])
    return outputs


def curves(part: str, name: str, seed: int, options: argparse.Namespace) -> list[list[float]]:
    """Each method's score at each size that is measured."""
    warnings.simplefilter("ignore")
    frame, target = task_set(options.data, name, part)
    order = np.random.default_rng(seed).permutation(len(target))
    held_out = min(MANY_TEST_ROWS, len(order) // 2)
    test, pool = np.split(order, [held_out]) if part == "many" else np.array_split(order[:MOST_ROWS], 2)
    first = int(np.argmax(target[pool] == 1)) if part in ("calibration", "many") else 0
    pool[[0, first]] = pool[[first, 0]]
    task = {"task": "regression"} if part == "regression" else {"classes": range(target.max() + 1)}
    learner = qf.ActiveLearner(frame.take(pool), **task, random_state=seed, n_jobs=1)
    rows, test_rows, scores = np.array([0]), frame.take(test), []
    learner.teach(rows, target[pool[rows]])
    sizes = [*SIZES, options.many // 4, options.many // 2, options.many] if part == "many" else SIZES
    for size in (size for size in sorted(sizes) if size > len(rows)):
        rows = np.append(rows, learner.query(size - len(rows)).rows)
        learner.teach(rows, target[pool[rows]])
        if size in measured(part, options):
            with threadpool_limits(1):
                outputs = [learner.predict(test_rows) if part == "regression" else learner.predict_proba(test_rows)]
                if part == "many":
                    for other in (qf.RandomForestClassifier, qf.GradientBoostingClassifier):
                        outputs.append(
                            other(random_state=seed, n_jobs=1).fit(*learner.labelled()).predict_proba(test_rows)
                        )
                else:
                    outputs.append(baseline_outputs(part, one_hot(frame), target, pool[:size], test, seed))
            scores.append([score(part, target[test], own) for own in outputs])
    return scores


def measured(part: str, options: argparse.Namespace) -> tuple[int, ...]:
    return (options.many,) if part == "many" else SIZES[4:] if part == "calibration" else SIZES[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--parts", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--sets", nargs="+", help="default: all of each part")
    add_seeds(parser, 3)
    parser.add_argument("--many", type=int, default=5_000, help="the labels of the part `many`")
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    print_machine()
    seeds = seeds_of(options)
    with fresh_processes(options.processes) as processes:
        for part in options.parts:
            names = [name for name in SETS[part] if name in (options.sets or SETS[part])]
            runs = [[processes.submit(curves, part, name, seed, options) for seed in seeds] for name in names]
            means = np.array([[run.result() for run in own] for own in runs]).mean(axis=1)
            print_table(
                f"{part}: " + ("auto / forest / boosting" if part == "many" else "ours / baseline"),
                ["Set", *map(str, measured(part, options))],
                [
                    [name, *(" / ".join(f"{value:.4f}" for value in point) for point in own)]
                    for name, own in zip([*names, "Mean"], [*means, means.mean(axis=0)], strict=True)
                ],
            )


if __name__ == "__main__":
    main()

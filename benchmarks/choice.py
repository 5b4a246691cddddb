"""The choice of rows alone: each strategy against random sampling, all with the default predictor.

For each seed: shuffle a set, keep at most 12,000 rows, and hold out a third. Two classes start from one positive row,
and the other tasks from none. A lead is the mean difference from `random` over the sizes from 24 labels on.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    CLASSES,
    REGRESSION,
    SUITE,
    add_seeds,
    cores,
    fresh_processes,
    load_set,
    print_machine,
    print_table,
    read_set,
    seeds_of,
)
from labels import labels_to_reach, lead
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.learner.snapshot import Snapshot, snapshot_of

SIZES = (6, 12, 24, 48, 72, 96, 144, 192, 288, 384)
FIRST_JUDGED = 24
MOST_ROWS = 12_000
TASKS = {
    "two": ([name for name in SUITE if name not in ("gina_agnostic", "hiva_agnostic")], ["AUC"]),
    "more": ([*CLASSES, "covertype_50k"], ["accuracy", "macro F1"]),
    "regression": (list(REGRESSION), ["RMSE over the deviation"]),
    "xgboost": (["adult"], ["AUC of XGBoost on the picked rows"]),
}

Array = NDArray[Any]


def figures(task: str, now: Snapshot, test: pd.DataFrame, truth: Array) -> list[float]:
    if task == "xgboost":
        from xgboost import XGBClassifier

        known, labels = now.table.take(now.answers.rows), now.answers.values
        if len(set(labels)) == 1:
            return [0.5]
        fitted = XGBClassifier(enable_categorical=True, n_jobs=1).fit(known, labels)
        return [roc_auc_score(truth, fitted.predict_proba(test)[:, 1])]
    if task == "two":
        return [roc_auc_score(truth, now.predict_proba(test)[:, 1])]
    said = now.predict(test)
    if task == "more":
        return [np.mean(said == truth), f1_score(truth, said, labels=np.unique(truth), average="macro")]
    return [np.sqrt(np.mean((said - truth) ** 2)) / truth.std()]


def labelling(now: Snapshot, answers: Array, sizes: list[int]) -> Iterator[Snapshot]:
    for size in sizes:
        rows = now.pick(size - len(now.answers.labels)).rows
        now = now.teach(rows.tolist(), answers[rows].tolist())
        if size >= FIRST_JUDGED:
            yield now


def run(folder: Path, task: str, name: str, seed: int, strategies: list[str], sizes: list[int]) -> dict[str, Any]:
    """Each strategy's figures as (sizes, measures), on one set and seed, on one core."""
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    two = task in ("two", "xgboost")
    frame, target = load_set(folder, name) if two else read_set(folder, name)
    target = np.asarray(target, float) if task == "regression" else np.unique_inverse(np.asarray(target))[1]
    if task == "xgboost":
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    kept = np.random.default_rng(seed).permutation(len(frame))[:MOST_ROWS]
    pool, test = np.split(kept, [2 * len(kept) // 3])
    settings = {"task": "regression"} if task == "regression" else {"classes": [0, 1] if two else None}
    with threadpool_limits(1):
        start = snapshot_of(qf.ActiveLearner(frame.take(pool), random_state=seed, n_jobs=1, **settings))
        start = start.teach([int(target[pool].argmax())], [1]) if two else start
        return {
            strategy: [
                figures(task, now, frame.take(test), target[test])
                for now in labelling(replace(start, strategy=qf.strategies.resolve(strategy)), target[pool], sizes)
            ]
            for strategy in strategies
        }


def report(task: str, sets: list[str], results: dict[str, Array], sizes: list[int]) -> None:
    """`results` are (sets, seeds, sizes, measures). The first, third... sets are those that were tuned on."""
    sign = -1 if task == "regression" else 1
    for at, measure in enumerate(TASKS[task][1]):
        curves = {name: own[..., at].mean(axis=(0, 1)) for name, own in results.items()}
        leads = {name: (own - results["random"])[..., at].mean(axis=2) for name, own in results.items()}
        lines = [
            [
                name,
                lead(own.mean(axis=0)) if own.shape[1] > 1 else f"{own.mean():+.3f}",
                *(f"{half.mean():+.3f}" if half.size else "" for half in (own[::2], own[1::2])),
                f"{sign * (sign * own.mean(axis=1)).min():+.3f}",
                labels_to_reach(sign * curves["random"][-1], sign * curves[name], sizes),
                *(f"{value:.3f}" for value in curves[name]),
            ]
            for name, own in leads.items()
        ]
        header = ["Strategy", "Lead (95%, across seeds)", "Tuned on", "Others", "Worst set", "Labels to tie", *sizes]
        print_table(f"{task}: {measure}", header, lines)
        by_set = ([name, *(f"{own[place].mean():+.3f}" for own in leads.values())] for place, name in enumerate(sets))
        print_table(f"{task}: lead by set", ["Set", *leads], by_set)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--sets", nargs="+", help="only these of each task's sets")
    parser.add_argument("--strategies", nargs="+", default=["auto", "sqbf", "margin"])
    add_seeds(parser, 12, first=100)
    parser.add_argument("--budget", type=int, default=SIZES[-1])
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    sizes, strategies = [size for size in SIZES if size <= options.budget], ["random", *options.strategies]
    print_machine()
    with fresh_processes(options.processes) as processes:
        for task in options.tasks:
            sets = [name for name in TASKS[task][0] if name in (options.sets or [name])]
            runs = [
                [processes.submit(run, options.data, task, name, seed, strategies, sizes) for seed in seeds_of(options)]
                for name in sets
            ]
            results = {name: np.array([[one.result()[name] for one in own] for own in runs]) for name in strategies}
            report(task, sets, results, [size for size in sizes if size >= FIRST_JUDGED])


if __name__ == "__main__":
    main()

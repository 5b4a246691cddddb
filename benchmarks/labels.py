"""Label efficiency on the suite, beside one-hot columns, scikit-learn's forest and random sampling.

For each seed: shuffle a set, keep at most 6,000 rows, and hold out half. Start from one positive row, and take the
test AUC at 6, 12, 24, ... labels. Every method gets the same rows and the same start.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import (
    SUITE,
    add_seeds,
    auc_curve,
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
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.evaluation.curves import mean_interval
from queryforest.evaluation.oracle import Split
from queryforest.learner.snapshot import snapshot_of

BASELINE = "baseline"
MOST_ROWS = 6_000

Scores = dict[str, NDArray[np.float64]]  # For each method, the AUC as (sets, seeds, points).


def draw_split(target: NDArray[np.int64], seed: int) -> Split:
    generator = np.random.default_rng(seed)
    pool, test = map(np.sort, np.array_split(generator.permutation(len(target))[:MOST_ROWS], 2))
    return Split(pool, test, int(generator.choice(np.flatnonzero(target[pool]))))


def baseline_curve(
    matrix: NDArray[np.float32], target: NDArray[np.int64], split: Split, seed: int, sizes: list[int]
) -> Iterator[float]:
    others = np.random.default_rng([seed, 1]).permutation(np.delete(split.pool, split.first))
    order = np.append(split.pool[split.first], others)
    for size in sizes:
        forest = RandomForestClassifier(100, random_state=seed).fit(matrix[order[:size]], target[order[:size]])
        yield roc_auc_score(target[split.test], forest.predict_proba(matrix[split.test])[:, -1])


def run(folder: Path, name: str, seed: int, methods: list[str], sizes: list[int]) -> dict[str, list[float]]:
    """Each method's curve on one set and seed, on one core."""
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    frame, target = last_set(folder, name)
    split = draw_split(target, seed)
    curves = {}
    coded = qf.ActiveLearner(frame.take(split.pool), classes=[0, 1], n_jobs=1)
    with threadpool_limits(1):
        for method in methods:
            if method == BASELINE:
                curves[method] = list(baseline_curve(one_hot(frame), target, split, seed, sizes))
                continue
            strategy, _, model = method.partition("/")
            start = snapshot_of(restarted(coded, strategy=strategy, model_choice=model or "auto", seed=seed))
            curves[method] = auc_curve(start, frame, target, split, sizes)
    return curves


def measure(options: argparse.Namespace, sizes: list[int]) -> Scores:
    """Only the baseline is ever cached, so that no figure of ours can be stale."""
    cache = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    seeds = seeds_of(options)
    keys = {(name, seed): f"{name}, seed {seed}, {sizes}" for name in options.sets for seed in seeds}
    results = []
    with fresh_processes(options.processes) as processes:
        runs = []
        for (name, seed), key in keys.items():
            methods = options.methods if key in cache else [BASELINE, *options.methods]
            runs.append(processes.submit(run, options.data, name, seed, methods, sizes))
        for ((name, seed), key), running in zip(keys.items(), runs, strict=True):
            results.append({BASELINE: cache.get(key)} | running.result())
            cache[key] = results[-1][BASELINE]
            if seed == seeds[-1]:
                print(f"{name} is done", file=sys.stderr)
                if options.cache:
                    options.cache.write_text(json.dumps(cache))
    shape = (len(options.sets), len(seeds), len(sizes))
    return {method: np.reshape([result[method] for result in results], shape) for method in results[0]}


def labels_to_reach(goal: float, curve: NDArray[np.float64], sizes: list[int]) -> str:
    """Where a curve, joined by straight lines over log2(labels), first reaches the goal."""
    if curve.max() < goal:
        return f"over {sizes[-1]}"
    point = int(np.argmax(curve >= goal))
    segment = slice(max(point - 1, 0), point + 1)
    return f"{2 ** np.interp(goal, curve[segment], np.log2(sizes[segment])):.0f}"


def lead(differences: NDArray[np.float64]) -> str:
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*mean_interval(differences))


def report(scores: Scores, sets: list[str], sizes: list[int]) -> None:
    areas = {
        method: np.apply_along_axis(lambda curve: qf.alc(sizes, curve), 2, aucs) for method, aucs in scores.items()
    }
    means = {method: aucs.mean(axis=(0, 1)) for method, aucs in scores.items()}
    goal, methods = means[BASELINE][-1], list(scores)
    print_table(
        "Mean test AUC by the number of labels",
        ["Method", *map(str, sizes), "ALC", f"Labels to reach {goal:.3f}"],
        [
            [method, *(f"{x:.3f}" for x in [*curve, areas[method].mean()]), labels_to_reach(goal, curve, sizes)]
            for method, curve in means.items()
        ],
    )
    print_table(
        "Differences in mean ALC, paired by seed",
        ["Method", "Minus", "Difference (95% interval)"],
        [
            [method, other, lead((areas[method] - areas[other]).mean(axis=0))]
            for place, other in enumerate(methods)
            for method in methods[place + 1 :]
        ],
    )
    print_table(
        "ALC by set",
        ["Set", *methods, f"{methods[-1]} minus {BASELINE}"],
        [
            [name, *(f"{areas[m][i].mean():.3f}" for m in methods), lead(areas[methods[-1]][i] - areas[BASELINE][i])]
            for i, name in enumerate(sets)
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--sets", nargs="+", default=SUITE, help="default: the whole suite")
    parser.add_argument("--methods", nargs="+", default=["auto", "sqbf"], help="each STRATEGY or STRATEGY/MODEL")
    add_seeds(parser, 12)
    parser.add_argument("--budget", type=int, default=384)
    parser.add_argument("--processes", type=int, default=cores())
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps the baseline's curves between runs")
    options = parser.parse_args()
    sizes = doubling(options.budget)
    print_machine()
    print(f"{len(options.sets)} sets, {options.seeds} seeds from {options.first_seed}")
    report(measure(options, sizes), options.sets, sizes)


if __name__ == "__main__":
    main()

"""What it saves to know the costs: `auto` with a cost column against `auto` without, on sets with two classes.

Each row costs 1 or 10 by the toss of a coin. For each seed: shuffle a set, keep at most 6,000 rows, hold out a third,
and start from one positive row. Both label in the same growing batches, and the cost-blind one stops at `--labels`.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import add_seeds, load_set, print_machine, print_table, seeds_of
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

import queryforest as qf

SETS = ("adult", "phoneme", "spambase", "magic")
SIZES = (6, 12, 24, 48, 72, 96, 144, 192, 288, 384, 576, 768)
MOST_ROWS = 6000


def curve(folder: Path, name: str, seed: int, sizes: list[int], aware: bool) -> Iterator[tuple[float, float]]:
    """What was spent and the AUC, at each size."""
    (frame, target), random = load_set(folder, name), np.random.default_rng(seed)
    kept = random.permutation(len(frame))[:MOST_ROWS]
    pool, test = np.split(kept, [2 * len(kept) // 3])
    costs, answers = random.choice([1, 10], len(pool)), target[pool]
    role = {"cost_column": "price"} if aware else {"ignore": ["price"]}
    learner = qf.ActiveLearner(
        frame.take(pool).assign(price=costs), classes=[0, 1], random_state=seed, n_jobs=1, **role
    )
    rows = [int(answers.argmax())]
    learner.teach(rows, [1])
    for size in sizes:
        batch = learner.query(size - len(rows))
        learner.teach(batch, answers[batch.rows])
        rows += batch.rows.tolist()
        yield costs[rows].sum(), roc_auc_score(target[test], learner.predict_proba(frame.take(test))[:, 1])


def line(name: str, blind: NDArray[np.float64], aware: NDArray[np.float64]) -> list[str]:
    """From two mean curves, whose points are joined by straight lines."""
    (spent, goal), (costs, scores) = blind[-1], aware.T
    figures = [name, f"{goal:.3f}", f"{spent:,.0f}"]
    if scores.max() < goal:
        return [*figures, f"over {costs[-1]:,.0f}", ""]
    at = int(np.argmax(scores >= goal))
    near = slice(max(at - 1, 0), at + 1)
    needed = np.interp(goal, scores[near], costs[near])
    return [*figures, f"{needed:,.0f}", f"{needed / spent:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--labels", type=int, choices=SIZES, default=192)
    add_seeds(parser, 3, first=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    print_machine()

    def mean_curve(name: str, aware: bool) -> NDArray[np.float64]:
        sizes = [size for size in SIZES if size <= options.labels * (2 if aware else 1)]
        return np.mean([list(curve(options.data, name, seed, sizes, aware)) for seed in seeds_of(options)], axis=0)

    curves = {name: (mean_curve(name, False), mean_curve(name, True)) for name in options.sets}
    curves["Mean curve"] = tuple(np.mean(own, axis=0) for own in zip(*curves.values(), strict=True))
    header = ["Set", "AUC", "Spent, cost-blind", "Spent for the same AUC, with costs", "Share"]
    print_table(
        f"Costs of 1 and 10, {options.labels} labels", header, [line(name, *own) for name, own in curves.items()]
    )


if __name__ == "__main__":
    main()

"""What three hints bring, and what they cost if they are reversed, on the suite's tables.

A generated expert sees 20 positive and 80 other rows, which are then left out. Its hints are the three best conditions
on different columns, by hit rate less false-alarm rate. The rest is as in `choice.py`, but there is no first row.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from choice import MOST_ROWS, TASKS
from harness import add_seeds, cores, doubling, fresh_processes, load_set, print_machine, print_table, seeds_of
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf

WAYS = {"no hints": None, "true hints": 1, "reversed hints": 0}  # with the class that the hints name


def expert(seen: pd.DataFrame, positive: NDArray[np.bool_]) -> list[str]:
    best = []
    for name, cells in seen.items():
        values = cells.dropna().unique()
        if pd.api.types.is_numeric_dtype(cells):
            met = {f"{name} > {value}": cells > value for value in values}
            met |= {f"{name} < {value}": cells < value for value in values}
        else:
            met = {f'{name} = "{value}"': cells == value for value in values}
            met |= {f'{name} != "{value}"': cells != value for value in values}
        flags = {text: own.to_numpy() for text, own in met.items()}
        best += sorted((own[positive].mean() - own[~positive].mean(), text) for text, own in flags.items())[-1:]
    return [text for _, text in sorted(best)[-3:]]


def run(folder: Path, name: str, seed: int, ways: list[str], sizes: list[int]) -> list[list[Any]]:
    """The test AUC as (ways, sizes), on one set and seed, on one core."""
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    frame, target = load_set(folder, name)
    order = np.random.default_rng(seed).permutation(len(frame))
    seen = np.append(order[target[order] == 1][:20], order[target[order] == 0][:80])
    kept = order[~np.isin(order, seen)][:MOST_ROWS]
    pool, test = np.split(kept, [2 * len(kept) // 3])
    conditions, curves = expert(frame.take(seen), target[seen] == 1), []
    with threadpool_limits(1):
        for said in map(WAYS.get, ways):
            learner, curve = qf.ActiveLearner(frame.take(pool), classes=[0, 1], random_state=seed, n_jobs=1), []
            for condition in () if said is None else conditions:
                learner.hint(condition, said)
            for before, size in zip([0, *sizes], sizes, strict=False):
                if size:
                    batch = learner.query(size - before)
                    learner.teach(batch, target[pool][batch.rows])
                blind = said is None and not size
                curve.append(
                    0.5 if blind else roc_auc_score(target[test], learner.predict_proba(frame.take(test))[:, 1])
                )
            curves.append(curve)
    return curves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--sets", nargs="+", default=TASKS["two"][0])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    add_seeds(parser, 5, first=100)
    parser.add_argument("--budget", type=int, default=96)
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    sizes = [0, *doubling(options.budget)[1:]]
    print_machine()
    with fresh_processes(options.processes) as processes:
        runs = [
            processes.submit(run, options.data, name, seed, options.ways, sizes)
            for name in options.sets
            for seed in seeds_of(options)
        ]
        means = np.mean([each.result() for each in runs], axis=0)
    lines = [[way, *(f"{auc:.3f}" for auc in curve)] for way, curve in zip(options.ways, means, strict=True)]
    print_table("Mean test AUC", ["Labels", *map(str, sizes)], lines)


if __name__ == "__main__":
    main()

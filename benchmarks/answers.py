"""Whether intervals and thresholds hold on new rows.

Each set is split in half: a pool, and new rows that the job never sees. The default strategy picks the training labels,
and the audit is drawn after them. MAPIE's split conformal gets the same audit rows, around our own predictions, and
around a forest of scikit-learn's that has the same training labels. Without MAPIE, the same method is done here.
"""

import argparse
import copy
import warnings
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import REGRESSION, add_seeds, doubling, load_set, one_hot, print_machine, print_table, read_set, seeds_of
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import queryforest as qf

MOST_ROWS = 16_000
WANTED = 0.9
CLASSES = ("adult", "magic", "mammography", "musk2", "phoneme", "spambase", "sylva_agnostic")
WAYS = ("rough", "conformal", "MAPIE, our model", "MAPIE, forest")


def taught(frame: pd.DataFrame, target: NDArray[Any], seed: int, labels: int, **settings: Any) -> tuple[Any, Any, Any]:
    """A learner, and the positions of its pool and of the new rows."""
    pool, new = np.array_split(np.random.default_rng(seed).permutation(len(frame))[:MOST_ROWS], 2)
    learner = qf.ActiveLearner(frame.take(pool), random_state=seed, n_jobs=1, **settings)
    for n in np.diff([0, *doubling(labels)[1:]]).tolist():
        batch = learner.query(n)
        learner.teach(batch, target[pool][batch.rows])
    return learner, pool, new


def mapie(model: Any, inputs: NDArray[Any], labels: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    if not find_spec("mapie"):
        errors = np.sort(np.abs(labels - model.predict(inputs)))
        return model.predict(new) + errors[int(np.ceil(WANTED * (len(errors) + 1))) - 1] * np.array([[-1], [1]])
    from mapie.regression import SplitConformalRegressor

    conformal = SplitConformalRegressor(model, confidence_level=WANTED, prefit=True).conformalize(inputs, labels)
    return conformal.predict_interval(new)[1][:, :, 0].T


def intervals(options: argparse.Namespace, name: str, seed: int) -> list[tuple[float, float]]:
    """The coverage and the mean width of each of WAYS."""
    frame, column = read_set(options.data, name)
    target, numbers = column.to_numpy(np.float64), one_hot(frame)
    learner, pool, new = taught(frame, target, seed, options.labels, task="regression")
    ends = [learner.predict_interval(frame.take(new), WANTED)]
    audit = learner.audit(options.audit)
    audited = pool[audit.rows]
    learner.teach(audit, target[audited])
    ends.append(learner.predict_interval(frame.take(new), WANTED))
    own, unchanged = learner.predict(frame.take([*audited, *new]))[:, None], LinearRegression().fit([[0], [1]], [0, 1])
    ends.append(mapie(unchanged, own[: len(audited)], target[audited], own[len(audited) :]))
    rows, labels = learner.labelled()
    forest = RandomForestRegressor(random_state=seed).fit(numbers[rows.index], labels)
    ends.append(mapie(forest, numbers[audited], target[audited], numbers[new]))
    return [(np.mean((low <= target[new]) & (target[new] <= high)), np.mean(high - low)) for low, high in ends]


def thresholds(options: argparse.Namespace, name: str, seed: int, outcomes: dict[Any, list[Any]]) -> None:
    """Add the precision and the recall on the new rows for each aim and audit, or None where it was refused."""
    frame, target = load_set(options.data, name)
    learner, pool, new = taught(frame, target, seed, options.labels, classes=[0, 1])
    scores = learner.predict_proba(frame.take(new))[:, 1]
    for number in range(options.audits):
        # The same learner would draw the same audit, so each is drawn from a random quarter of the pool.
        barred = np.random.default_rng([seed, number]).permutation(len(pool))
        for way, stratify in (("uniform", None), ("stratified", 1)):
            job = copy.copy(learner)
            audit = job.audit(2 * options.audit, stratify=stratify, exclude=barred[: 3 * len(pool) // 4])
            job.teach(audit, target[pool][audit.rows])
            for aim in ("precision", "recall"):
                try:
                    flagged = scores >= qf.threshold(job, 1, **{aim: WANTED}).value
                    hits = target[new][flagged].sum()
                    found = {"precision": hits / max(flagged.sum(), 1), "recall": hits / target[new].sum()}[aim]
                except qf.QueryForestError:
                    found = None
                outcomes[aim, way].append(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--numbers", nargs="*", default=REGRESSION)
    parser.add_argument("--classes", nargs="*", default=CLASSES)
    add_seeds(parser, 8, first=100)
    parser.add_argument("--labels", type=int, default=192)
    parser.add_argument("--audit", type=int, default=200, help="rows for intervals. Thresholds get twice as many.")
    parser.add_argument("--audits", type=int, default=2, help="of each kind, for each model of classes")
    options = parser.parse_args()
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    print_machine(*filter(find_spec, ["mapie"]))
    lines = []
    for name in options.numbers:
        means = np.mean([intervals(options, name, seed) for seed in seeds_of(options)], axis=0)
        lines.append([name, *(f"{covered:.1%}, {width / means[2, 1]:.2f}" for covered, width in means)])
    print_table("Coverage of 90% intervals, and their width over MAPIE's around our model", ["Set", *WAYS], lines)
    outcomes: dict[Any, list[Any]] = defaultdict(list)
    for name in options.classes:
        for seed in seeds_of(options):
            thresholds(options, name, seed, outcomes)
    lines = []
    for key, runs in sorted(outcomes.items()):
        given = np.array([each for each in runs if each is not None])
        lines.append(
            [*key, len(runs), len(given), np.sum(given >= WANTED), f"{given.mean():.1%}" if len(given) else ""]
        )
    print_table("Thresholds for 90%", ["Aim", "Audit", "Runs", "Given", "Held", "Mean on new rows"], lines)


if __name__ == "__main__":
    main()

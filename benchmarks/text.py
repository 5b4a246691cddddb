"""Label efficiency on raw text, beside TF-IDF and logistic regression with margin sampling.

The splits, first rows and sizes are those of labels.py. A peer with labels of one class draws its rows at random.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import load_set, print_machine, print_table
from labels import draw_split, lead
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.evaluation.oracle import Oracle, Split
from queryforest.evaluation.schedules import given_schedule
from queryforest.evaluation.simulation import replay

OURS = "queryforest, defaults"
PEERS = {
    "TF-IDF of words": {},
    "TF-IDF of 2 to 5 characters": {"analyzer": "char_wb", "ngram_range": (2, 5), "min_df": 2, "sublinear_tf": True},
}


def made_up_set(n_rows: int = 400) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """For a trial of this script without the public sets."""
    generator = np.random.default_rng(0)
    words = generator.choice([a + b for a in "bcdfghklmn" for b in ("an", "el", "it", "or", "us")], (n_rows, 8))
    return pd.DataFrame({"text": map(" ".join, words)}), np.isin(words, ["ban", "cel"]).any(axis=1).astype(np.int64)


def peer_curve(
    texts: pd.Series, target: NDArray[np.int64], split: Split, seed: int, sizes: list[int], settings: dict
) -> Iterator[float]:
    vectorizer, generator = TfidfVectorizer(**settings), np.random.default_rng([seed, 1])
    pool, labels = vectorizer.fit_transform(texts.take(split.pool)), target[split.pool]
    test, taught, model = vectorizer.transform(texts.take(split.test)), np.array([split.first]), None
    for size in sizes:
        unasked = generator.permutation(np.setdiff1d(np.arange(len(labels)), taught))
        if model:
            unasked = unasked[np.argsort(np.abs(model.decision_function(pool[unasked])), kind="stable")]
        taught = np.append(taught, unasked[: size - len(taught)])
        if np.ptp(labels[taught]):
            model = LogisticRegression(C=10, class_weight="balanced").fit(pool[taught], labels[taught])
        yield roc_auc_score(target[split.test], model.decision_function(test)) if model else 0.5


def our_curve(frame: pd.DataFrame, target: NDArray[np.int64], split: Split, seed: int, sizes: list[int]) -> list[float]:
    learner = qf.ActiveLearner(frame.take(split.pool), classes=[0, 1], random_state=seed, n_jobs=1)
    return list(replay(learner, Oracle((0, 1), target, 1), split, frame.take(split.test), sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public sets; without it, a small made-up table")
    parser.add_argument("--set", default="sms_spam", help="one whose first column is the text")
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=384)
    options = parser.parse_args()
    sizes = given_schedule([6 * 2**step for step in range(20)], options.budget)
    frame, target = load_set(options.data, options.set) if options.data else made_up_set()
    curves: dict[str, list[list[float]]] = {name: [] for name in [*PEERS, OURS]}
    print_machine()
    with threadpool_limits(1):
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            split = draw_split(target, seed)
            curves[OURS].append(our_curve(frame, target, split, seed, sizes))
            for name, settings in PEERS.items():
                curves[name].append(list(peer_curve(frame.iloc[:, 0], target, split, seed, sizes, settings)))
    areas = {name: np.array([qf.alc(sizes, curve) for curve in own]) for name, own in curves.items()}
    print_table(
        f"Mean test AUC by the number of labels, {options.seeds} seeds from {options.first_seed}",
        ["Method", *map(str, sizes), "ALC"],
        [[name, *(f"{x:.3f}" for x in [*np.mean(own, axis=0), areas[name].mean()])] for name, own in curves.items()],
    )
    # One label gives a peer nothing to fit, so the lead is also given with that point at chance for all.
    later = np.array([qf.alc(sizes, [0.5, *curve[1:]]) for curve in curves[OURS]])
    print_table(
        "Our lead in ALC, paired by seed (95% interval)",
        ["Over", "Lead", "With our first point at 0.5"],
        [[name, lead(areas[OURS] - areas[name]), lead(later - areas[name])] for name in PEERS],
    )


if __name__ == "__main__":
    main()

"""How many of the most doubted labels are wrong, beside cleanlab with scikit-learn's forest."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from harness import (
    CLASSES,
    SUITE,
    add_seeds,
    load_set,
    one_hot,
    print_machine,
    print_table,
    read_set,
    seeds_of,
    timed,
)
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict

import queryforest as qf

POOL = 3000
FLIPPED = 0.1


def ours(pool, labels, n, seed):
    learner = qf.ActiveLearner(pool, random_state=seed, n_jobs=1)
    learner.teach(range(len(labels)), labels)
    return [doubt.row for doubt in qf.doubtful_labels(learner, n)]


def peer(pool, labels, n, seed):
    """Five folds, as cleanlab advises, and its default ranking. For two classes its three rankings are one."""
    forest, folds = RandomForestClassifier(random_state=seed), KFold(5, shuffle=True, random_state=seed)
    shares = cross_val_predict(forest, one_hot(pool[: len(labels)]), labels, cv=folds, method="predict_proba")
    return np.argsort(get_label_quality_scores(labels, shares), kind="stable")[:n]


def trial(inputs, target, n_labels, seed):
    """The precision and the seconds of each, on random rows of which a tenth get another class at random."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(inputs))[:POOL]
    labels, classes = pd.factorize(target[rows[:n_labels]])
    n_classes, n = max(len(classes), 2), round(FLIPPED * len(labels))
    flipped = random.choice(len(labels), n, replace=False)
    labels[flipped] = (labels[flipped] + random.integers(1, n_classes, n)) % n_classes
    labels, pool = pd.factorize(labels)[0], inputs.iloc[rows].reset_index(drop=True)
    runs = [timed(method, pool, labels, n, seed) for method in (ours, peer)]
    return [np.isin(found, flipped).sum() / n for _, found in runs] + [seconds for seconds, _ in runs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=[*SUITE, *CLASSES])
    parser.add_argument("--labels", type=int, default=400)
    add_seeds(parser, 5, first=100)
    options = parser.parse_args()
    print_machine("cleanlab")
    seeds, results = seeds_of(options), {}
    for name in options.sets:
        inputs, target = (read_set if name in CLASSES else load_set)(options.data, name)
        results[name] = np.array([trial(inputs, np.asarray(target), options.labels, seed) for seed in seeds])
    groups = {name: [name] for name in results}
    groups["two classes"] = [name for name in results if name not in CLASSES]
    groups["many classes"] = [name for name in results if name in CLASSES]
    lines = []
    for title, names in groups.items():
        if names:
            runs = np.vstack([results[name] for name in names])
            gaps = runs[:, 0] - runs[:, 1]
            gap = f"{gaps.mean():+.3f} ± {gaps.std() / np.sqrt(max(len(gaps) - 1, 1)):.3f}"
            lines.append([title, *(f"{mean:.3f}" for mean in runs.mean(axis=0)), gap])
    header = ["Set", "queryforest", "cleanlab", "Our seconds", "Its seconds", "Lead ± standard error"]
    print_table("The share of flipped labels among the most doubted", header, lines)


if __name__ == "__main__":
    main()

"""Tags: micro F1 on a held-out third beside the usual methods, and the time that 50 tags take beside 50 classes.

The peers and our runs with random labels are taught the same rows. Only we make use of the tags' names, and only with
the text model, so there is also a run in which the names say nothing.
"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import add_seeds, print_machine, print_table, read_set, seeds_of
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.labels.classes import Classes, as_tags
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.table.coding.meaning import meanings_by_column

SIZES = (96, 192, 384)
BATCHES = (12, 24, 48, 72, 96, 144, 192, 288, 384)  # the labels after each query of auto


def ours(now: Snapshot, labels: list[Any], test: pd.DataFrame, order: Any = None) -> Iterator[Any]:
    """The test rows' tags at each size. The labels come in this `order`, or else by the strategy."""
    for size in BATCHES if order is None else SIZES:
        rows = now.pick(size - len(now.answers.labels)).rows if order is None else order[:size]
        now = now.teach(rows.tolist(), [labels[row] for row in rows])
        if size in SIZES:
            yield now.model().marks(now.outputs(test))


def one_for_each(pool: Any, marks: Any, test: Any, c: float) -> Iterator[Any]:
    """A class-balanced logistic regression for each tag that has a label."""
    for size in SIZES:
        said = np.zeros((test.shape[0], marks.shape[1]), bool)
        for tag in np.flatnonzero(marks[:size].any(axis=0)):
            model = LogisticRegression(C=c, class_weight="balanced", solver="liblinear")
            said[:, tag] = model.fit(pool[:size], marks[:size, tag]).predict(test)
        yield said


def methods(
    pool: pd.DataFrame, marks: Any, test: pd.DataFrame, names: Any, seed: int, text_model: str
) -> Iterator[Any]:
    """Each method's name and predictions. The pool is in random order."""
    is_text, order = pool.shape[1] == 1, np.arange(len(pool))
    labels = [frozenset(np.compress(own, names).tolist()) for own in marks]
    for model in (None, text_model)[: 1 + is_text]:
        learner = qf.ActiveLearner(pool, task="tags", classes=names, text_model=model, random_state=seed, n_jobs=1)
        now, name = snapshot_of(learner), "queryforest, text model" if model else "queryforest"
        yield f"{name}, random", ours(now, labels, test, order)
        yield f"{name}, auto", ours(now, labels, test)
    if not is_text:
        forest = RandomForestClassifier(random_state=seed)
        yield "scikit-learn's forest", (forest.fit(pool[:size], marks[:size]).predict(test) for size in SIZES)
        return
    unnamed = replace(now, answers=replace(now.answers, classes=Classes.given(range(len(names)), tags=True)))
    numbered = [frozenset(np.flatnonzero(own).tolist()) for own in marks]
    yield f"{name}, tags without names, random", ours(unnamed, numbered, test, order)
    texts, (meanings,) = [own.iloc[:, 0].tolist() for own in (pool, test)], meanings_by_column(now.schema).values()
    for peer, features in (("TF-IDF", TfidfVectorizer().fit(texts[0]).transform), ("The same vectors", meanings.of)):
        own, tested = map(features, texts)
        for c in (1, 10, 100):
            yield f"{peer}, logistic regression, C = {c}", one_for_each(own, marks, tested, c)


def compare(folder: Path, name: str, seeds: range, text_model: str) -> None:
    frame, target = read_set(folder, name)
    labels = [as_tags(cell) for cell in target.fillna("")]
    classes, scores = Classes.of(labels), defaultdict(list)
    for seed in seeds:
        test, pool = np.split(np.random.default_rng(seed).permutation(len(frame)), [len(frame) // 3])
        marks = classes.marks(labels)
        for method, said in methods(frame.take(pool), marks[pool], frame.take(test), classes.names, seed, text_model):
            scores[method].append([f1_score(marks[test], own, average="micro") for own in said])
    rows = [[method, *(f"{own:.3f}" for own in np.mean(found, axis=0))] for method, found in scores.items()]
    print_table(f"{name}: micro F1, the mean of {len(seeds)} seeds", ["Labels", *map(str, SIZES)], rows)


def seconds(table: pd.DataFrame, task: str, labels: list[Any], n: int) -> Any:
    """The least CPU time of three for a fit, and for a query with its fit. Each has a label more than the last."""
    learner = qf.ActiveLearner(table, task=task, classes=range(50), random_state=0, n_jobs=1)
    times = []
    for size in range(n, n + 4):
        learner.teach(range(size), labels[:size])
        start = time.process_time()
        snapshot_of(learner).model()
        fitted = time.process_time()
        learner.query(20)
        times.append([fitted - start, time.process_time() - start])
    return np.min(times[1:], axis=0)


def speed(n_rows: int, sizes: list[int]) -> None:
    """A row has three tags of 50, and the first is its class. Each shows in the row's numbers and in its words."""
    generator, rows = np.random.default_rng(0), []
    tags = generator.random((n_rows, 50)).argsort(axis=1)[:, :3]
    numbers = generator.normal(size=(50, 30))[tags].sum(axis=1) + generator.normal(size=(n_rows, 30))
    words = np.hstack([10 * tags + generator.integers(10, size=tags.shape), 500 + generator.zipf(1.3, (n_rows, 9))])
    texts = [" ".join(f"w{word}" for word in own) for own in words]
    for name, table in (("30 numbers", pd.DataFrame(numbers).add_prefix("x")), ("A text", pd.DataFrame({"t": texts}))):
        for n in sizes:
            own = seconds(table, "tags", tags.tolist(), n)
            other = seconds(table, "classification", tags[:, 0].tolist(), n)
            rows.append([name, n, *(f"{a:.2f} / {b:.2f} = {a / b:.1f}" for a, b in zip(own, other, strict=True))])
    header = ["Table", "Labels", "Fit", "Fit and query"]
    print_table(f"CPU seconds with 50 tags / with 50 classes, on {n_rows:,} rows", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public sets; without it, they are left out")
    parser.add_argument("--sets", nargs="+", default=["nlupp_banking", "yeast"])
    parser.add_argument("--text-model", default="default")
    add_seeds(parser, 3)
    parser.add_argument("--speed-rows", type=int, default=20_000, help="0 leaves the timings out")
    parser.add_argument("--speed-labels", type=int, nargs="+", default=[200, 1000])
    options = parser.parse_args()
    print_machine()
    warnings.filterwarnings("ignore", ".*gives the label away")  # The generated words do.
    with threadpool_limits(1):
        for name in options.sets if options.data else ():
            compare(options.data, name, seeds_of(options), options.text_model)
        if options.speed_rows:
            speed(options.speed_rows, options.speed_labels)


if __name__ == "__main__":
    main()

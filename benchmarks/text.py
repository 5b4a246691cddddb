"""Text columns: label efficiency beside TF-IDF and logistic regression with margin sampling, and the speed of coding.

The splits, first rows and sizes are those of labels.py. A peer with labels of one class draws its rows at random.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import add_seeds, doubling, load_set, print_machine, print_table, seeds_of, timed
from labels import draw_split, lead
from numpy.typing import NDArray
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.evaluation.oracle import Oracle, Split
from queryforest.evaluation.simulation import replay
from queryforest.learner.snapshot import snapshot_of

Target = NDArray[np.int64]
PARTS = ("sms_spam", "topics", "mixed", "speed")
OURS = "queryforest, defaults"
PEERS = {
    "TF-IDF of words": {},
    "TF-IDF of 2 to 5 characters": {"analyzer": "char_wb", "ngram_range": (2, 5), "min_df": 2, "sublinear_tf": True},
}


def topics(n_rows: int, seed: int) -> tuple[pd.DataFrame, Target]:
    """Texts on 12 topics, of which 3 are positive. Only their words tell: length, digits and case do not."""
    generator = np.random.default_rng(seed)
    syllables = [*map("".join, product("bdfgklmnprstvz", "aeiou"))]
    words = generator.permutation([*map("".join, product(syllables, repeat=3))])[:20_000]
    zipf = 1 / np.arange(3, len(words) + 3)
    topic, lengths = generator.integers(12, size=n_rows), 4 + generator.poisson(generator.gamma(3, 5, n_rows))
    drawn = generator.choice(len(words), lengths.sum(), p=zipf / zipf.sum())
    own = generator.integers(50, 3000, (12, 100))  # A quarter of a text's words are among its topic's hundred.
    special = own[np.repeat(topic, lengths), generator.choice(100, len(drawn), p=zipf[:100] / zipf[:100].sum())]
    said, ends = words.astype(object)[np.where(generator.random(len(drawn)) < 0.25, special, drawn)], np.cumsum(lengths)
    texts = [" ".join(said[end - length : end]) for end, length in zip(ends, lengths, strict=True)]
    return pd.DataFrame({"text": texts}), (topic < 3).astype(np.int64)


def numbers(n_rows: int, seed: int) -> tuple[pd.DataFrame, Target]:
    """Eight columns, of which four tell: two in a sum, and two in a product."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(n_rows, 8))
    score = x[:, 0] + 0.7 * x[:, 1] + x[:, 2] * x[:, 3] + generator.normal(0, 0.5, n_rows)
    return pd.DataFrame(x).add_prefix("x"), (score > 1).astype(np.int64)


def peer_curve(
    texts: pd.Series, target: Target, split: Split, seed: int, sizes: list[int], settings: dict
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


def our_curve(frame: pd.DataFrame, target: Target, split: Split, seed: int, sizes: list[int]) -> list[float]:
    learner = qf.ActiveLearner(frame.take(split.pool), classes=[0, 1], random_state=seed, n_jobs=1)
    return list(replay(snapshot_of(learner), Oracle((0, 1), target, 1), split, frame.take(split.test), sizes))


def print_curves(title: str, curves: dict[str, list[list[float]]], sizes: list[int]) -> dict[str, NDArray[np.float64]]:
    """Returns each seed's ALC."""
    areas = {name: np.array([qf.alc(sizes, curve) for curve in own]) for name, own in curves.items()}
    rows = [[name, *(f"{x:.3f}" for x in [*np.mean(own, axis=0), areas[name].mean()])] for name, own in curves.items()]
    print_table(f"{title}: mean test AUC by the number of labels", ["", *map(str, sizes), "ALC"], rows)
    return areas


def beside_peers(title: str, frame: pd.DataFrame, target: Target, seeds: range, sizes: list[int]) -> None:
    splits = {seed: draw_split(target, seed) for seed in seeds}
    curves = {
        name: [list(peer_curve(frame.iloc[:, 0], target, splits[seed], seed, sizes, settings)) for seed in seeds]
        for name, settings in PEERS.items()
    }
    curves[OURS] = [our_curve(frame, target, splits[seed], seed, sizes) for seed in seeds]
    areas = print_curves(title, curves, sizes)
    # One label gives a peer nothing to fit, so the lead is also given with that point at chance for all.
    later = np.array([qf.alc(sizes, [0.5, *curve[1:]]) for curve in curves[OURS]])
    print_table(
        "Our lead in ALC, paired by seed (95% interval)",
        ["Over", "Lead", "With our first point at 0.5"],
        [[name, lead(areas[OURS] - areas[name]), lead(later - areas[name])] for name in PEERS],
    )


def mixed(n_rows: int, seeds: range, sizes: list[int]) -> None:
    """What a useless column costs. The two generated tables are independent, so each is useless to the other."""
    (words, by_words), (figures, by_figures) = topics(n_rows, 0), numbers(n_rows, 1)
    vectors = list(np.random.default_rng(2).normal(size=(n_rows, 128)))
    tables = {
        "numbers": (figures, by_figures),
        "numbers, and useless text": (figures.join(words), by_figures),
        "numbers, and useless vectors": (figures.assign(vector=vectors), by_figures),
        "text": (words, by_words),
        "text, and useless numbers": (figures.join(words), by_words),
    }
    curves = {
        name: [our_curve(frame, target, draw_split(target, seed), seed, sizes) for seed in seeds]
        for name, (frame, target) in tables.items()
    }
    print_curves("Mixed tables", curves, sizes)


def speed(n_rows: int) -> None:
    frame, target = topics(n_rows, 0)
    warm = qf.ActiveLearner(frame[:300], n_jobs=1)
    warm.teach(range(100), target[:100])
    warm.query(20)
    coding, learner = timed(lambda: qf.ActiveLearner(frame, random_state=0, n_jobs=1))
    learner.teach(range(200), target[:200])
    rows = [
        ["queryforest: learn the schema and code", coding],
        ["queryforest: a query with 200 labels", timed(learner.query, 20)[0]],
        ["scikit-learn: HashingVectorizer", timed(HashingVectorizer().transform, frame["text"])[0]],
    ]
    print_table(f"{n_rows:,} texts on one core", ["", "Seconds"], [[name, f"{took:.1f}"] for name, took in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public sets; without it, sms_spam is left out")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    add_seeds(parser, 8)
    parser.add_argument("--budget", type=int, default=384)
    parser.add_argument("--rows", type=int, default=4000, help="of each generated table")
    parser.add_argument("--speed-rows", type=int, default=1_000_000)
    options = parser.parse_args()
    sizes = doubling(options.budget)
    seeds = seeds_of(options)
    print_machine()
    with threadpool_limits(1):
        if "sms_spam" in options.parts and options.data:
            beside_peers("sms_spam", *load_set(options.data, "sms_spam"), seeds, sizes)
        if "topics" in options.parts:
            beside_peers("Generated topics", *topics(options.rows, 0), seeds, sizes)
        if "mixed" in options.parts:
            mixed(options.rows, seeds, sizes)
        if "speed" in options.parts:
            speed(options.speed_rows)


if __name__ == "__main__":
    main()

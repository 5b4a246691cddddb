"""Text columns: label efficiency beside TF-IDF and logistic regression with margin sampling, and the speed of coding.

With two classes, the splits, first rows and sizes are those of labels.py. With more, a curve starts from no label.
A peer with labels of one class draws its rows at random.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import add_seeds, auc_curve, doubling, load_set, print_machine, print_table, read_set, seeds_of, timed
from labels import draw_split, lead
from numpy.typing import NDArray
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.evaluation.oracle import Split
from queryforest.learner.snapshot import snapshot_of
from queryforest.table.coding.meaning import meanings_by_column

Target = NDArray[np.int64]
PARTS = ("classes", "sms_spam", "topics", "mixed", "speed")
OURS = "queryforest, defaults"
WITH_MODEL = "queryforest, with the text model"
SAME_VECTORS = "The same vectors, logistic regression, margin"
MANY_CLASSES = ("banking77", "clinc_domains", "nlupp_banking")
TEST_ROWS, POOL_ROWS = 2000, 5000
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


def margin_models(pool: Any, labels: Any, first: list[int], seed: int, sizes: list[int], c: float) -> Iterator[Any]:
    """Logistic regression at each size, or None while there is one class or none."""
    generator, taught, model = np.random.default_rng([seed, 1]), np.array(first, np.int64), None
    for size in sizes:
        unasked = generator.permutation(np.setdiff1d(np.arange(len(labels)), taught))
        if model:
            chances = np.sort(model.predict_proba(pool[unasked]), axis=1)
            unasked = unasked[np.argsort(chances[:, -1] - chances[:, -2], kind="stable")]
        taught = np.append(taught, unasked[: size - len(taught)])
        if len(set(labels[taught])) > 1:
            model = LogisticRegression(C=c, class_weight="balanced", max_iter=300).fit(pool[taught], labels[taught])
        yield model


def peer_curve(
    texts: pd.Series, target: Target, split: Split, seed: int, sizes: list[int], settings: dict
) -> Iterator[float]:
    vectorizer = TfidfVectorizer(**settings)
    pool, test = vectorizer.fit_transform(texts.take(split.pool)), vectorizer.transform(texts.take(split.test))
    for model in margin_models(pool, target[split.pool], [split.first], seed, sizes, 10):
        yield roc_auc_score(target[split.test], model.decision_function(test)) if model else 0.5


def our_curve(
    frame: pd.DataFrame, target: Target, split: Split, seed: int, sizes: list[int], text_model: str | None = None
) -> list[float]:
    pool = frame.take(split.pool)
    learner = qf.ActiveLearner(pool, classes=[0, 1], text_model=text_model, random_state=seed, n_jobs=1)
    return auc_curve(snapshot_of(learner), frame, target, split, sizes)


def accuracies(frame: pd.DataFrame, labels: Any, seed: int, sizes: list[int], text_model: str) -> dict[str, Any]:
    """Each method's curve on one split. Only we, with the text model, make use of the classes' names."""
    order, n_test = np.random.default_rng(seed).permutation(len(frame)), min(TEST_ROWS, len(frame) // 2)
    test, pool = order[:n_test], order[n_test:][:POOL_ROWS]
    curves: dict[str, list[float]] = {OURS: [], WITH_MODEL: []}
    for name, model in ((OURS, None), (WITH_MODEL, text_model)):
        classes = sorted(set(labels))
        learner = qf.ActiveLearner(frame.take(pool), classes=classes, text_model=model, random_state=seed, n_jobs=1)
        for before, size in zip([0, *sizes], sizes, strict=False):
            if size:
                rows = learner.query(size - before).rows
                learner.teach(rows, labels[pool[rows]])
            curves[name].append(np.mean(learner.predict(frame.take(test)) == labels[test]) if size or model else np.nan)
    texts, (meanings,) = frame.iloc[:, 0], meanings_by_column(snapshot_of(learner).schema).values()
    tf_idf = TfidfVectorizer().fit(texts.take(pool)).transform
    for name, features, c in (("TF-IDF, logistic regression, margin", tf_idf, 10), (SAME_VECTORS, meanings.of, 30)):
        tested, own = features(texts.take(test).tolist()), features(texts.take(pool).tolist())
        models = margin_models(own, labels[pool], [], seed, sizes, c)
        curves[name] = [model.score(tested, labels[test]) if model else np.nan for model in models]
    return curves


def many_classes(folder: Path, name: str, seeds: range, sizes: list[int], text_model: str) -> None:
    frame, target = read_set(folder, name)
    single = ~target.fillna(";").str.contains(";")  # Of a set with tags, the rows that have one.
    frame, labels = frame[single], target[single].to_numpy(str)
    sizes = [0, *(size for size in sizes if 24 <= size < len(frame) // 2)]
    runs = [accuracies(frame, labels, seed, sizes, text_model) for seed in seeds]
    means = {method: np.mean([run[method] for run in runs], axis=0) for method in runs[0]}
    rows = [[method, *("" if np.isnan(x) else f"{x:.3f}" for x in own)] for method, own in means.items()]
    print_table(f"{name}: mean test accuracy by the number of labels", ["", *map(str, sizes)], rows)


def print_curves(title: str, curves: dict[str, list[list[float]]], sizes: list[int]) -> dict[str, NDArray[np.float64]]:
    """Returns each seed's ALC."""
    areas = {name: np.array([qf.alc(sizes, curve) for curve in own]) for name, own in curves.items()}
    rows = [[name, *(f"{x:.3f}" for x in [*np.mean(own, axis=0), areas[name].mean()])] for name, own in curves.items()]
    print_table(f"{title}: mean test AUC by the number of labels", ["", *map(str, sizes), "ALC"], rows)
    return areas


def beside_peers(
    title: str, frame: pd.DataFrame, target: Target, seeds: range, sizes: list[int], text_model: str | None = None
) -> None:
    splits = {seed: draw_split(target, seed) for seed in seeds}
    curves = {
        name: [list(peer_curve(frame.iloc[:, 0], target, splits[seed], seed, sizes, settings)) for seed in seeds]
        for name, settings in PEERS.items()
    }
    curves[OURS] = [our_curve(frame, target, splits[seed], seed, sizes) for seed in seeds]
    if text_model:
        curves[WITH_MODEL] = [our_curve(frame, target, splits[seed], seed, sizes, text_model) for seed in seeds]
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
    parser.add_argument("--data", type=Path, help="the folder of public sets; without it, they are left out")
    parser.add_argument("--text-model", default="default", help="for the public sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    add_seeds(parser, 8)
    parser.add_argument("--budget", type=int, default=384)
    parser.add_argument("--rows", type=int, default=4000, help="of each generated table")
    parser.add_argument("--speed-rows", type=int, default=1_000_000)
    options = parser.parse_args()
    sizes = doubling(options.budget)
    seeds = seeds_of(options)
    print_machine()
    warnings.filterwarnings("ignore", "The number of unique classes")  # The peer has few labels of many classes.
    with threadpool_limits(1):
        if "classes" in options.parts and options.data:
            for name in MANY_CLASSES:
                many_classes(options.data, name, seeds, sizes, options.text_model)
        if "sms_spam" in options.parts and options.data:
            beside_peers("sms_spam", *load_set(options.data, "sms_spam"), seeds, sizes, options.text_model)
        if "topics" in options.parts:
            beside_peers("Generated topics", *topics(options.rows, 0), seeds, sizes)
        if "mixed" in options.parts:
            mixed(options.rows, seeds, sizes)
        if "speed" in options.parts:
            speed(options.speed_rows)


if __name__ == "__main__":
    main()

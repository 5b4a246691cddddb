"""For tags: how often the intervals hold the truth, how many spoilt labels are doubted, and when the advice stops."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import print_machine, print_table, read_set
from learners import changed, keep_model
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

import queryforest as qf
from queryforest.labels.classes import Classes, as_tags
from queryforest.learner.snapshot import snapshot_of

_SCORES = {"f1": f1_score, "precision": precision_score, "recall": recall_score}


def queried(learner: Any, tags: list[Any], n: int) -> Any:
    while (left := n - len(snapshot_of(learner).answers.labels)) > 0:
        batch = learner.query(min(left, 64))
        learner.teach(batch, [tags[row] for row in batch.rows])
    return learner


def true_figures(learner: Any, tags: list[Any]) -> dict[str, float]:
    """Those of the rows without a training label, by scikit-learn."""
    snapshot = snapshot_of(learner)
    classes, rest = snapshot.answers.classes, np.delete(np.arange(len(tags)), snapshot.answers.rows)
    marks = classes.marks(tags)
    truth, said = marks[rest], classes.marks([*map(frozenset, learner.predict()[rest])])
    by_tag = {name: score(truth, said, average=None, zero_division=0) for name, score in _SCORES.items()}
    figures = {f"micro_{name}": score(truth, said, average="micro") for name, score in _SCORES.items()}
    figures |= {"macro_f1": by_tag["f1"].mean(), "accuracy": accuracy_score(truth, said)}
    for name, values in (by_tag | {"share": marks.mean(axis=0)}).items():
        figures |= {f"{name}_{tag}": value for tag, value in zip(classes.names, values, strict=True)}
    return figures


def coverage(learner: Any, tags: list[Any], given: argparse.Namespace) -> Iterator[list[Any]]:
    model, found = snapshot_of(queried(learner, tags, given.labels)).model(), defaultdict(list)
    truth = true_figures(learner, tags)
    for seed in range(given.runs):
        keep_model(own := changed(learner, seed=1000 + seed), model)
        batch = own.audit(given.audit, stratify=given.stratify)
        own.teach(batch, [tags[row] for row in batch.rows])
        keep_model(own, model)
        for name, (value, low, high) in qf.estimate(own).items():
            kind = name if name.startswith(("micro", "macro", "accuracy")) else f"each tag's {name.split('_')[0]}"
            if low < high:  # A tag that is never given has an F1 of 0 for certain.
                found[kind].append((low - 1e-9 <= truth[name] <= high + 1e-9, high - low, value - truth[name]))
    for kind, runs in found.items():
        held, width, bias = np.mean(runs, axis=0)
        yield [kind, len(runs), f"{held:.1%}", f"{width:.3f}", f"{bias:+.3f}"]


def doubts(learner: Any, tags: list[Any], given: argparse.Namespace) -> Iterator[list[Any]]:
    """A tenth of some random labels lose a tag, or gain one of another row's."""
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero([*map(len, tags)]))[: given.labels].tolist()
    labels, every = [tags[row] for row in rows], [name for label in tags for name in sorted(label)]
    for at in range(n := len(rows) // 10):
        labels[at] ^= {str(random.choice([name for name in every if (name in labels[at]) == at % 2]))}
    learner.teach(rows, labels)
    spoilt = [each for each in qf.doubtful_labels(learner, n) if each.row in rows[:n]]
    yield [n, len(spoilt), sum(set(each.suggested) == tags[each.row] for each in spoilt)]


def stopping(learner: Any, tags: list[Any], _: argparse.Namespace) -> Iterator[list[Any]]:
    for n in (128, 256, 512, 1024):
        advice = qf.advise(queried(learner, tags, n))
        score = true_figures(learner, tags)["micro_f1"]
        yield [n, advice.verdict, f"{advice.figures['expected_gain']:.3f}", f"{score:.3f}"]


PARTS = {
    "coverage": (coverage, ["Figure", "Given", "Coverage", "Mean width", "Bias"]),
    "doubts": (doubts, ["Spoilt", "Among as many most doubted", "With the right suggestion"]),
    "stopping": (stopping, ["Labels", "Verdict", "Expected gain", "Micro F1 of the other rows"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", default=["yeast", "nlupp_banking"])
    parser.add_argument("--runs", type=int, default=100, help="audits of each set")
    parser.add_argument("--audit", type=int, default=200, help="rows")
    parser.add_argument("--stratify", action="store_true", help="for the rarest tag")
    parser.add_argument("--labels", type=int, default=384)
    given = parser.parse_args()
    print_machine()
    for name in given.sets:
        inputs, target = read_set(given.data, name)
        tags = [as_tags(cell) for cell in target.fillna("")]
        for measure, header in map(PARTS.__getitem__, given.parts):
            learner = qf.ActiveLearner(inputs, task="tags", classes=Classes.of(tags).names, random_state=0, n_jobs=1)
            print_table(name, header, list(measure(learner, tags, given)))


if __name__ == "__main__":
    main()

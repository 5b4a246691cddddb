"""Forests and boosting beside scikit-learn, YDF, LightGBM and XGBoost.

Speed is on a generated table of 50 columns, on every core, with coding included: a warm-up, then the least of several
timings. The part `wide` boosts on a sparse table of wide.py's shape, with 0.5% of its cells filled.

Quality is with default settings, on at most 6,000 rows of each set, half of them held out. The part
`small` trains on 400 rows, of which a tenth have another row's label. A star marks the sets that boosting was tuned on.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    CLASSES,
    REGRESSION,
    SUITE,
    add_seeds,
    cores,
    fresh_processes,
    in_own_process,
    load_set,
    one_hot,
    print_machine,
    print_table,
    read_set,
    seeds_of,
    timed,
)
from numpy.typing import NDArray
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from wide import COLUMNS, ROWS, generated

import queryforest as qf

WARM_UP_ROWS = 2_000
REMOVED_SHARE = 0.2
COPIES = "noisy_copies"  # generated
SMALL_ROWS, SHUFFLED_SHARE = 400, 0.1
TUNED_ON = {
    *("ada_agnostic", "adult", "coil2000", "credit_approval", "magic", "ozone_8hr", "sick"),
    *("letter", "satimage", "splice", "abalone", "ames", "california_housing", "concrete"),
}


class Ydf:
    """YDF's forest, set to do the same work as the others."""

    def __init__(self, trees: int, seed: int) -> None:
        import ydf

        ydf.verbose(0)
        self.learner = ydf.RandomForestLearner(
            label="target",
            num_trees=trees,
            max_depth=-1,
            min_examples=1,
            compute_oob_performances=False,
            winner_take_all=False,
            random_seed=seed + 1,
            num_threads=cores(),
        )

    def fit(self, inputs: NDArray[Any], target: NDArray[Any]) -> None:
        self.model = self.learner.train({**self.by_name(inputs), "target": target})

    def predict_proba(self, inputs: NDArray[Any]) -> NDArray[Any]:
        positive = self.model.predict(self.by_name(inputs), num_threads=cores())
        return np.column_stack([1 - positive, positive])

    @staticmethod
    def by_name(inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {f"x{place}": column for place, column in enumerate(inputs.T)}


def lightgbm(regression: bool, **settings: Any) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if regression else LGBMClassifier)(verbose=-1, **settings)


def racer(part: str, library: str, trees: int, seed: int) -> Any:
    shared = {"n_estimators": trees, "n_jobs": cores(), "random_state": seed}
    if library == "ydf":
        return Ydf(trees, seed)
    if part == "forest":
        return (qf.RandomForestClassifier if library == "queryforest" else RandomForestClassifier)(**shared)
    if library == "queryforest":
        return qf.GradientBoostingClassifier(max_depth=6, learning_rate=0.1, min_samples_leaf=20, **shared)
    if library == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(max_depth=6, learning_rate=0.1, **shared)
    return lightgbm(False, max_depth=6, num_leaves=64, learning_rate=0.1, min_child_samples=20, **shared)


def time_library(part: str, library: str, trees: int, rows: int, repeats: int) -> tuple[float, float, float]:
    """Seconds to fit, seconds to predict as many new rows with the fresh model, and the mean AUC on them."""
    if part == "wide":
        inputs, target = generated(2 * rows, rows * COLUMNS // ROWS, 0.005)
    else:
        inputs, target = make_classification(2 * rows, 50, n_informative=20, random_state=0)
    inputs, results = inputs.astype(np.float32), []
    for seed, size in enumerate([min(WARM_UP_ROWS, rows), *[rows] * repeats]):
        model = racer(part, library, trees, seed)
        fitting, _ = timed(model.fit, inputs[:size], target[:size])
        predicting, shares = timed(model.predict_proba, inputs[-size:])
        results.append((fitting, predicting, roc_auc_score(target[-size:], shares[:, 1])))
    fits, predictions, aucs = zip(*results[1:], strict=True)
    return min(fits), min(predictions), float(np.mean(aucs))


def race(part: str, options: argparse.Namespace) -> None:
    trees = options.trees if part == "forest" else options.rounds
    rows = min(options.rows, ROWS) if part == "wide" else options.rows
    libraries = ["queryforest", *(peer for peer in RACES[part] if peer in options.peers)]
    results = [in_own_process(time_library, part, name, trees, rows, options.repeats) for name in libraries]
    our_fit, our_prediction, _ = results[0]
    print_table(
        f"{part.capitalize()}: {trees} trees on {rows:,} rows, the least of {options.repeats} timings",
        ["Library", "Fit, s", "Over ours", "Prediction, s", "Over ours", "Held-out AUC"],
        [
            [name, f"{fit:.2f}", f"{fit / our_fit:.2f}", f"{new:.3f}", f"{new / our_prediction:.2f}", f"{auc:.4f}"]
            for name, (fit, new, auc) in zip(libraries, results, strict=True)
        ],
    )


def noisy_copies(rows: int) -> tuple[pd.DataFrame, NDArray[Any]]:
    """Three noisy readings of each of eight causes."""
    causes, target = make_classification(rows, 8, n_informative=8, n_redundant=0, random_state=0)
    readings = np.repeat(causes, 3, axis=1) + np.random.default_rng(0).normal(0, 0.4, (rows, 24))
    return pd.DataFrame(readings), target


@cache
def labelled_set(folder: Path, name: str, measure: str, rows: int) -> tuple[pd.DataFrame, NDArray[Any]]:
    if name == COPIES:
        frame, target = noisy_copies(rows)
    else:
        frame, target = (load_set if measure == "AUC" else read_set)(folder, name)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), "category"))
    frame.columns = [f"x{place}" for place in range(frame.shape[1])]  # LightGBM refuses some names.
    return frame, np.asarray(target, float) if measure == "RMSE" else pd.factorize(target, sort=True)[0]


def our_forest(regression: bool, **settings: Any) -> Any:
    return (qf.RandomForestRegressor if regression else qf.RandomForestClassifier)(**settings)


def their_forest(regression: bool, **settings: Any) -> Any:
    return (RandomForestRegressor if regression else RandomForestClassifier)(**settings)


def our_boosting(regression: bool, **settings: Any) -> Any:
    return (qf.GradientBoostingRegressor if regression else qf.GradientBoostingClassifier)(**settings)


METHODS: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "Forest": (our_forest, {}),
    "scikit-learn": (their_forest, {}),
    "Boosting": (our_boosting, {}),
    "LightGBM": (lightgbm, {}),
    "Feature selection": (our_boosting, {"feature_selection": True}),
    "No selection": (our_boosting, {"feature_selection": False}),
    "Surrogates": (our_boosting, {"max_surrogates": 5}),
    "Larger child": (our_boosting, {"max_surrogates": 0}),
}
PEERS = [("Forest", "scikit-learn"), ("Boosting", "LightGBM")]
RACES = {"forest": ("scikit-learn", "ydf"), "boosting": ("lightgbm", "xgboost"), "wide": ("lightgbm",)}
# For each part: its measure, its sets, and the pairs of methods that it compares.
CONTESTS = {
    "suite": ("AUC", SUITE, PEERS),
    "small": ("AUC", (*SUITE, "credit_approval"), [("Boosting", "LightGBM")]),
    "classes": ("Error", CLASSES, PEERS),
    "regression": ("RMSE", REGRESSION, PEERS),
    "madelon": ("AUC", ("madelon",), [("Feature selection", "No selection")]),
    "surrogates": ("Error", (COPIES, "satimage", "segment"), [("Surrogates", "Larger child")]),
}


def held_out_score(part: str, name: str, method: str, seed: int, options: argparse.Namespace) -> float:
    measure, rng = CONTESTS[part][0], np.random.default_rng(seed)
    frame, target = labelled_set(options.data, name, measure, options.set_rows)
    kept = rng.permutation(len(frame))[: options.set_rows]
    frame, target, half = frame.iloc[kept], target[kept], len(kept) // 2
    if part == "small":
        half = min(half, SMALL_ROWS)
        wrong = np.flatnonzero(rng.random(half) < SHUFFLED_SHARE)
        target[wrong] = rng.permutation(target[wrong])
    inputs = one_hot(frame) if method == "scikit-learn" else frame
    make, settings = METHODS[method]
    model = make(measure == "RMSE", n_jobs=1, random_state=seed, **settings).fit(inputs[:half], target[:half])
    new, truth = inputs[half:], target[half:]
    if part == "surrogates":
        new = new.mask(rng.random(new.shape) < REMOVED_SHARE)
    if measure == "AUC":
        return roc_auc_score(truth, model.predict_proba(new)[:, 1])
    predicted = model.predict(new)
    return root_mean_squared_error(truth, predicted) if measure == "RMSE" else np.mean(predicted != truth)


def side_by_side(measure: str, scores: NDArray[np.float64]) -> list[str]:
    """Each pair of scores, and then their difference (AUC) or their ratio (errors)."""
    cells = []
    for ours, other in scores.reshape(-1, 2):
        gap = f"{ours - other:+.4f}" if measure == "AUC" else f"{ours / other:.3f}" if other else "-"
        cells += [*(f"{score:.4f}" if score < 100 else f"{score:,.0f}" for score in (ours, other)), gap]
    return cells


def contest(part: str, processes: Any, options: argparse.Namespace) -> None:
    measure, sets, pairs = CONTESTS[part]
    sets = [name for name in sets if not options.sets or name in options.sets]
    if not sets:
        return
    methods = [method for pair in pairs for method in pair]
    seeds = seeds_of(options)
    jobs = [
        processes.submit(held_out_score, part, n, m, seed, options) for n in sets for m in methods for seed in seeds
    ]
    scores = np.reshape([job.result() for job in jobs], (len(sets), len(methods), -1)).mean(axis=2)
    rows = [
        [name + "*" * (name in TUNED_ON), *side_by_side(measure, line)] for name, line in zip(sets, scores, strict=True)
    ]
    for title, own in (("", scores), (" without *", scores[[name not in TUNED_ON for name in sets]])):
        if len(own) > 1 and measure == "RMSE":  # The sets' units differ.
            rows.append([f"Geometric mean{title}", *side_by_side(measure, np.exp(np.log(own).mean(axis=0)))])
        elif len(own) > 1:
            rows.append([f"Mean{title}", *side_by_side(measure, own.mean(axis=0))])
    header = [cell for pair in pairs for cell in (*pair, "Difference" if measure == "AUC" else "Ratio")]
    print_table(f"{part.capitalize()}: held-out {measure}, the mean of {options.seeds} seeds", ["Set", *header], rows)


def parse_options() -> argparse.Namespace:
    peers = sorted({peer for names in RACES.values() for peer in names})
    sets = sorted({name for _, names, _ in CONTESTS.values() for name in names})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public sets")
    parser.add_argument("--parts", nargs="+", choices=[*RACES, *CONTESTS], help="default: all that can be run")
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="give none to time only ours")
    parser.add_argument("--rows", type=int, default=100_000, help="of the generated table")
    parser.add_argument("--trees", type=int, default=30, help="of the timed forest")
    parser.add_argument("--rounds", type=int, default=100, help="of the timed boosting")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sets", nargs="+", choices=sets, metavar="SET", help="default: all of each part")
    parser.add_argument("--set-rows", type=int, default=6_000, help="the most rows taken from a set")
    add_seeds(parser, 3)
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    options.parts = options.parts or [*RACES, *(CONTESTS if options.data else ())]
    if not options.data and set(options.parts) & set(CONTESTS):
        parser.error("the public sets need --data")
    return options


def main() -> None:
    options = parse_options()
    print_machine("lightgbm", "ydf")
    for part in RACES:
        if part in options.parts:
            race(part, options)
    with fresh_processes(options.processes) as processes:
        for part in CONTESTS:
            if part in options.parts:
                contest(part, processes, options)


if __name__ == "__main__":
    main()

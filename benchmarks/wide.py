"""One round on a wide sparse table, beside modAL on the same matrix, and how memory follows the filled cells.

The table has the paper's widest shape, and is generated like word counts: a few columns are common and most are rare.
A round is that of speed.py: 700 trees of depth 6 on 500 labels, every row scored, and 100 picked.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import in_own_process, peak_megabytes, print_machine, print_table, restart_peak, timed
from learners import restarted
from scipy import sparse
from sklearn.metrics import roc_auc_score
from speed import BATCH, OURS, ModAL, Ours, Rows, draw_labelled, warm_up

import queryforest as qf

LIBRARIES = {OURS: Ours, "modAL": ModAL}
ROWS, COLUMNS = 9_733, 16_969


def generated(n_rows: int, n_columns: int, share: float) -> tuple[Any, Rows]:
    """Counts in `share` of the cells. The class depends on a tenth of the columns."""
    generator, chances = np.random.default_rng(0), 1 / (np.arange(n_columns) + 50)
    cells, wanted = np.empty(0, np.int64), round(n_rows * n_columns * share)
    while missing := wanted - len(cells):
        columns = generator.choice(n_columns, missing, p=chances / chances.sum())
        cells = np.sort(np.append(cells, generator.integers(n_rows, size=missing) * n_columns + columns))
        cells = cells[np.diff(cells, prepend=-1) > 0]
    counts, places = generator.geometric(0.6, wanted).astype(np.float32), np.int32(np.divmod(cells, n_columns))
    matrix = sparse.csr_matrix((counts, tuple(places)), (n_rows, n_columns))
    signal = matrix @ (generator.standard_normal(n_columns) * (generator.random(n_columns) < 0.1))
    return matrix, (signal > np.median(signal)).astype(np.int64)


def measure(library: str, file: Path, options: argparse.Namespace) -> dict[str, float]:
    matrix, target = sparse.load_npz(file), np.load(file.with_suffix(".npy"))
    warm_up(LIBRARIES[library], matrix, options)
    before = restart_peak()
    coding, contestant = timed(LIBRARIES[library], matrix, options.trees)
    rounds = []
    for seed in range(options.repeats):
        rows = draw_labelled(target, options.labels, seed)
        seconds, batch = timed(contestant.round, rows, target[rows])
        assert len(set(batch)) == BATCH
        added, held_out = peak_megabytes() - before, np.setdiff1d(np.arange(len(target)), rows)
        rounds.append((seconds, added, roc_auc_score(target[held_out], contestant.votes(held_out)[1])))
    times, additions, aucs = np.transpose(rounds)
    stored = contestant.blank.pool.nbytes if library == OURS else np.nan
    return {"coding": coding, "round": times.min(), "added": additions[0], "auc": aucs.mean(), "pool": stored}


def beyond_the_round(file: Path, options: argparse.Namespace) -> list[list[str]]:
    """Each strategy's round and each predictor, with their defaults, after a warm-up on a corner of the table."""
    matrix, target = sparse.load_npz(file), np.load(file.with_suffix(".npy"))
    small, coded, lines = qf.ActiveLearner(matrix[:300, :300]), qf.ActiveLearner(matrix), []
    jobs = [("strategy", name, lambda one: one.query(BATCH)) for name in qf.strategies.BY_NAME]
    jobs += [("model_choice", name, lambda one: one.predict()) for name in ("auto", "forest", "boosting")]
    for seed, (setting, name, job) in enumerate(jobs):  # With one seed they would share a fit.
        for each, n_labels in ((small, 40), (coded, options.labels)):
            learner = restarted(each, seed=seed, **{setting: name})
            learner.teach(np.arange(n_labels), target[:n_labels])
            before = restart_peak()
            seconds = timed(job, learner)[0]
        work = f"A round of {name}" if setting == "strategy" else f"Fitting {name} and predicting"
        lines.append([work, f"{seconds:.2f} s", f"{peak_megabytes() - before:,.0f} MB"])
    return lines


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--columns", type=int, default=COLUMNS)
    parser.add_argument("--filled", type=float, nargs="+", default=[0.005, 0.02], help="shares of the cells")
    parser.add_argument("--peers", nargs="*", choices=["modAL"], default=["modAL"], help="give none to time only ours")
    parser.add_argument("--beyond", action="store_true", help="also time every strategy and predictor")
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--trees", type=int, default=700)
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    print_machine("scipy", *["modAL-python" for _ in options.peers])
    print(f"{options.trees} trees, {options.labels} labels, the least of {options.repeats} timings")
    for share in options.filled:
        matrix, target = generated(options.rows, options.columns, share)
        with tempfile.TemporaryDirectory() as folder:
            sparse.save_npz(file := Path(folder) / "table.npz", matrix, compressed=False)
            np.save(file.with_suffix(".npy"), target)
            results = {library: in_own_process(measure, library, file, options) for library in [OURS, *options.peers]}
            ours = results[OURS]
            print_table(
                f"{options.rows:,} rows of {options.columns:,} columns, {matrix.nnz:,} cells filled ({share:.2%}). "
                f"Coded once in {ours['coding']:.2f} s, into {ours['pool'] / 1e6:.1f} MB.",
                ["Library", "Round", "Times ours", "Coding and a round add", "Held-out AUC"],
                [
                    [
                        library,
                        f"{own['round']:.3f} s",
                        f"{own['round'] / ours['round']:.1f}",
                        f"{own['added']:,.0f} MB",
                        f"{own['auc']:.4f}",
                    ]
                    for library, own in results.items()
                ],
            )
            if options.beyond and share == options.filled[0]:
                lines = in_own_process(beyond_the_round, file, options)
                print_table("Beyond the round", ["Work", "Time", "Adds"], lines)


if __name__ == "__main__":
    main()

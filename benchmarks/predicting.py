"""The time that the default predictor takes to predict a generated table of 50 columns, by its number of labels.

The labels are of random rows. Fitting is timed once, on other labels than the warm-up's. Predicting includes coding,
and the least time counts. Only public names are used, so the same script can time an earlier release.
"""

import argparse

from harness import print_machine, print_table, timed
from sklearn.metrics import roc_auc_score
from speed import draw_labelled, generated

import queryforest as qf

WARM_UP_ROWS = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--labels", type=int, nargs="+", default=[500, 5_500])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_machine()
    (frame, target), lines = generated(options.rows), []
    for count in options.labels:
        for seed in (1, 0):  # The first is the warm-up.
            learner, rows = qf.ActiveLearner(frame, classes=[0, 1], random_state=0), draw_labelled(target, count, seed)
            learner.teach(rows, target[rows])
            fitting, _ = timed(learner.predict_proba, frame[:1])
            learner.predict_proba(frame[:WARM_UP_ROWS])
        runs = [timed(learner.predict_proba, frame) for _ in range(options.repeats)]
        least, auc = min(seconds for seconds, _ in runs), roc_auc_score(target, runs[0][1][:, 1])
        lines.append([f"{count:,}", f"{fitting:.2f} s", f"{least:.2f} s", f"{auc:.4f}"])
    print_table(f"Predicting {options.rows:,} rows", ["Labels", "Fitting", "Predicting", "AUC"], lines)


if __name__ == "__main__":
    main()

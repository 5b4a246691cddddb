"""Compile the kernels now, so that no later run waits for them."""

import argparse
from functools import partial
from typing import Any

import numpy as np

import queryforest as qf

_ROWS, _LABELS, _LARGE_ROWS = 800, 400, 2500


def _job(table: Any, numbers: Any, **settings: Any) -> None:
    learner = qf.ActiveLearner(table, **settings)
    learner.query(5)
    learner.teach(np.arange(_LABELS), numbers[:_LABELS] if "task" in settings else numbers[:_LABELS] > 0.5)
    learner.predict()
    learner.query(5)


def main() -> None:
    parser = argparse.ArgumentParser("python -m queryforest.warm", description=__doc__)
    parser.add_argument("--share", nargs=2, type=int, help=argparse.SUPPRESS)  # a process's number, and their count
    share = parser.parse_args().share

    from scipy.sparse import csr_array

    table = np.random.default_rng(0).random((_ROWS, 3))
    target = table[:, 0]
    with_gaps = np.where(table < 0.05, np.nan, table)  # Surrogate splits have a kernel of their own.
    # A first run needs a forest first and compiles that itself, so the processes beside it begin with the rest.
    usual = [
        partial(_job, with_gaps, target, model="boosting"),
        partial(_job, table, target, model="forest", strategy="sqbf"),
        partial(_job, table.astype(np.float32), target, task="regression"),
        partial(_job, csr_array(table), target),
    ]
    if share:
        for job in usual[share[0] :: share[1]]:
            job()
        return
    qf.DecisionTreeRegressor().fit(table, target).predict(table)
    noise = np.random.default_rng(0).random((_LARGE_ROWS, 4))  # Large trees have kernels of their own.
    qf.RandomForestRegressor(4, n_jobs=1).fit(noise[:, 1:], noise[:, 0]).predict(noise[:, 1:])
    qf.RandomForestClassifier(4).fit(table, np.arange(_ROWS) % 40).predict(table)  # So have many classes.
    _job(table, target, model="forest", strategy="density")
    for job in reversed(usual):
        job()
    _report()


def _report() -> None:
    from tempfile import TemporaryFile

    from queryforest.engine.kernel_cache import FOLDER

    try:
        with TemporaryFile(dir=FOLDER, buffering=0) as probe:
            probe.write(b"room")
    except OSError as error:
        raise SystemExit(f"{FOLDER} cannot be written: {error.strerror}. Name another with NUMBA_CACHE_DIR.") from None
    print(f"The kernels are in {FOLDER}")


if __name__ == "__main__":
    main()

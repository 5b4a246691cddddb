"""Fill the kernels' cache on two cores, so that the tests' processes do not each compile the same kernels."""

from concurrent.futures import ProcessPoolExecutor

import naive
import numpy as np
from scipy import sparse

import queryforest as qf
from queryforest.engine.grower import grow_trees
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafCounts, LeafSums


def forests():
    for dtype in (np.uint8, np.uint32):
        training = naive.training_set(0, dtype=dtype)
        trees = grow_trees(training, Rules(max_depth=2), 1, key=0)
        if dtype is np.uint8:  # Only bytes are swept.
            LeafSums(trees, trees.values)(training.codes)
            LeafCounts(trees)(training.codes)


def boosting_and_coding():
    numbers = np.random.default_rng(0).random((60, 3))
    for table in (numbers, numbers.astype(np.float32), sparse.csr_matrix(numbers)):
        qf.GradientBoostingRegressor().fit(table, numbers[:, 0]).predict(table)
        qf.ActiveLearner(table).query(5)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as processes:
        for job in [processes.submit(forests), processes.submit(boosting_and_coding)]:
            job.result()

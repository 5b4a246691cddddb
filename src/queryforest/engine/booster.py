"""The memory and threads with which `stepwise.py` grows one boosted tree after another."""

from functools import partial
from itertools import pairwise

import numpy as np

from queryforest.engine.filled import Filled, new_chains, separate
from queryforest.engine.grower import Training
from queryforest.engine.histogram import RECORD, ROWS, SUMS, WEIGHT, aligned_zeros, new_histogram
from queryforest.engine.rules import Rules
from queryforest.engine.splitter import CANDIDATE, new_scratch
from queryforest.engine.stepwise import (
    CHOOSE,
    DIVIDE,
    LAST,
    NODES,
    PREPARE,
    ROUTES,
    SEARCH,
    SPAN,
    STORED_ROWS,
    Columns,
    Growth,
    Signal,
    Worker,
    add_leaves,
    advance,
)
from queryforest.engine.surrogates import new_tally
from queryforest.engine.threads import share_out
from queryforest.engine.trees import NODE, SURROGATE, Floats, Integers, Records, Trees, plain

_STORE_BYTES = 2**28
_COLUMN_CELLS = 40  # Searching a column takes about as long as summing this many of its cells.
_SHARED_CELLS = 300_000  # With fewer cells to sum, handing a step to other threads takes longer than doing it.


class Booster:
    """Grows trees on one training set. It is for one caller at a time."""

    def __init__(self, training: Training, rules: Rules, n_surrogates: int, threads: int) -> None:
        self._columns = columns = _new_columns(training, rules.min_leaf, n_surrogates > 0)
        self._growth = _new_growth(len(training), rules, columns, n_surrogates)
        cells = _cells(columns.filled, len(training))
        drawn_share = min(1, rules.node_columns / max(len(columns.varying), 1))
        shares = threads if cells[columns.varying].sum() * drawn_share >= _SHARED_CELLS else 1
        work = np.append(0, np.cumsum(cells[columns.searched] + _COLUMN_CELLS))
        bounds = work.searchsorted(np.linspace(0, work[-1], shares + 1)).tolist()
        self._workers = [_new_worker(columns, self._growth, start, stop) for start, stop in pairwise(bounds)]

    @property
    def varying(self) -> Integers:
        """The columns that a `Signal` has chances for."""
        return self._columns.varying

    def grow(self, signal: Signal, rules: Rules, shrinkage: float, key: int, scores: Floats) -> Trees:
        """One tree of shrunken Newton steps, which it adds to every row's entry in `scores`.

        The `rules` must have the depth and the leaf size that the booster was made with.
        """
        self._grow_levels(signal, rules, key)
        growth, n = self._growth, self._growth.counts[NODES]
        values = shrinkage * growth.totals[:n, SUMS] / np.maximum(growth.totals[:n, WEIGHT] + rules.l2, 1e-150)
        add_leaves(growth.nodes[:n], growth.spans, growth.rows, values, scores)
        surrogates, routes = self._surrogates(n, growth.routes[: growth.counts[ROUTES]].copy())
        return Trees(
            np.array([0, n]), growth.nodes[:n].copy(), values[:, None], routes, self._columns.n_codes, surrogates
        )

    def _grow_levels(self, signal: Signal, rules: Rules, key: int) -> None:
        def run(first: int, stop: int, shares: int, share: int) -> None:
            worker = self._workers[share]
            advance(rules, self._columns, self._growth, signal, worker, key, first, stop, share, shares)

        shares, counts = len(self._workers), self._growth.counts
        if shares == 1:
            run(0, 4 * min(rules.max_depth, len(signal.bag)), 1, 0)
            return
        for level in range(0, 4 * rules.max_depth, 4):
            run(level + PREPARE, level + SEARCH, 1, 0)
            share_out(partial(run, level + SEARCH, level + CHOOSE, shares), shares)
            run(level + CHOOSE, level + DIVIDE, 1, 0)
            if counts[NODES] == counts[LAST]:
                break
            share_out(partial(run, level + DIVIDE, level + DIVIDE + 1, shares), shares)

    def _surrogates(self, n_nodes: int, routes: Integers) -> tuple[Records, Integers]:
        """The surrogates in use, and `routes` with theirs added."""
        growth = self._growth
        nodes, places = np.nonzero(np.arange(growth.surrogates.shape[1]) < growth.spans["surrogates"][:n_nodes, None])
        kept = growth.surrogates[nodes, places]
        kept["node"] = nodes
        if len(nominal := np.flatnonzero(kept["route"] >= 0)):
            lengths = self._columns.n_codes[kept["column"][nominal]]
            padded = growth.surrogate_routes.reshape(len(growth.nodes), -1, 256)[nodes[nominal], places[nominal]]
            kept["route"][nominal] = len(routes) + np.cumsum(lengths) - lengths
            routes = np.concatenate([routes, padded[np.arange(256) < lengths[:, None]]])
        return kept, routes


def _cells(filled: Filled, n_rows: int) -> Integers:
    """How many cells of each input are stored."""
    return np.where(filled.lines < 0, np.diff(filled.starts) if len(filled.starts) else 0, n_rows)


def _new_columns(training: Training, min_leaf: int, with_surrogates: bool) -> Columns:
    codes, filled = separate(training.codes)
    varying, nominal, n_codes = (
        training.varying_columns,
        np.array(training.nominal),
        np.array(training.n_codes, np.int32),
    )
    enough = _cells(filled, len(training))[varying] >= min_leaf
    searched = varying[enough]
    return Columns(
        codes=codes,
        by_row=plain(codes.T if with_surrogates else codes[:, :0].T),
        filled=filled,
        nominal=nominal,
        n_codes=n_codes,
        varying=varying,
        searched=searched,
        ranks=np.where(enough, np.cumsum(enough) - 1, len(searched)),
        offsets=np.append(0, np.cumsum(n_codes[searched], dtype=np.int64)),
        route_offsets=np.append(0, np.cumsum((n_codes * nominal)[searched], dtype=np.int64)),
        gaps=codes.min(axis=1) == 0,
    )


def _new_worker(columns: Columns, growth: Growth, start: int, stop: int) -> Worker:
    most_codes, n_sparse = int(columns.n_codes.max()), len(growth.homes)
    return Worker(
        start=start,
        stop=stop,
        waiting=np.zeros((2, 3), np.int64),
        inherited=np.zeros(len(columns.searched), bool),
        chains=new_chains(len(growth.nodes), n_sparse),
        histogram=new_histogram(most_codes, 1),
        scratch=new_scratch(most_codes, 1),
        tally=new_tally(columns.n_codes, n_sparse > 0),
        ends=np.zeros(2, np.int64),
        line=np.empty(n_sparse, columns.codes.dtype),
        row=np.empty(len(columns.n_codes), columns.codes.dtype),
    )


def _new_growth(n_rows: int, rules: Rules, columns: Columns, n_surrogates: int) -> Growth:
    leaves = max(1, min(1 << min(rules.max_depth, 31), n_rows // rules.min_leaf))
    widest, n_cells = min(1 << min(rules.max_depth - 1, 31), leaves), int(columns.offsets[-1])
    sparse, route_size = len(columns.codes) < len(columns.n_codes), 256 if columns.nominal.any() else 0
    stored = columns.n_codes.max() <= 256 and not sparse and n_rows >= STORED_ROWS
    n_stores = min(widest, _STORE_BYTES // (8 * RECORD * n_cells + 1)) if stored else 0
    records = aligned_zeros(n_rows, RECORD)
    records[:, ROWS] = 1
    return Growth(
        counts=np.zeros(5, np.int64),
        nodes=np.zeros(2 * leaves, NODE),
        spans=np.zeros(2 * leaves, SPAN),
        totals=np.zeros((2 * leaves, RECORD)),
        routes=np.zeros(route_size * leaves, np.uint8),
        surrogates=np.zeros((2 * leaves, n_surrogates), SURROGATE),
        surrogate_routes=np.zeros((2 * leaves, route_size * n_surrogates), np.uint8),
        rows=np.zeros(n_rows + 1, np.uint32),
        spare=np.zeros(n_rows, np.uint32),
        sides=np.zeros(n_rows, np.uint8),
        places=np.zeros(n_rows * sparse, np.uint32),
        homes=np.zeros(n_rows * sparse, np.uint32),
        records=records,
        stores=aligned_zeros(n_stores, n_cells, RECORD),
        held=np.zeros((n_stores, len(columns.searched)), bool),
        candidates=np.zeros((widest, len(columns.searched) + 1), CANDIDATE),
        candidate_routes=np.zeros((widest, columns.route_offsets[-1]), np.uint8),
    )

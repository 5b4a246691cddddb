"""What `auto` learns from the unlabelled pool: each value's rank, the main directions, and what counts as remote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import Block, SparseCodes, lines_of
from queryforest.engine.threads import spans
from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.table.pool import Pool
from queryforest.table.schema import Schema

Singles = NDArray[np.float32]

MOST_CELLS = 2**25  # of a feature matrix that is held whole
_BLOCK_CELLS = 2**20
_SAMPLE_ROWS = 3000
_MOST_INPUTS = 20_000  # Of a wider table, those that most often leave their commonest code get features.
_COMPONENTS = 10
_CROWD_SIZE = 8.0
_MOST_LEVELS = 50  # of one column that get a feature
_LEVEL_SIZE = 1.6  # With two or three levels, a nominal column then varies about as much as a numeric one.


@dataclass(frozen=True)
class Embedding:
    """Feature f of a row is lookup[f, its code in columns[f]]. Features are centred, and their variances sum to 1."""

    columns: Integers
    lookup: Singles  # (features, 256)
    axes: Singles  # (features, components), scaled so that each component has variance 1
    length_mean: float  # of the pool's feature vectors
    length_spread: float

    def features(self, codes: Block) -> Singles:
        """(features + 1, rows). The last is remoteness: the row's standardised distance from the pool's centre."""
        features = np.empty((len(self.columns) + 1, codes.shape[1]), np.float32)
        columns = self.columns
        if isinstance(codes, SparseCodes):
            inputs, columns = np.unique_inverse(columns)
            codes = lines_of(codes, inputs)
        for own, lookup, column in zip(features, self.lookup, columns, strict=False):
            lookup.take(codes[column], out=own, mode="clip")
        lengths = np.sqrt(np.einsum("fr,fr->r", features[:-1], features[:-1]))
        features[-1] = (lengths - self.length_mean) / self.length_spread
        return features

    def project(self, codes: Block, directions: Floats) -> tuple[Block, Floats]:
        """The codes with the components' below them, and (rows, k) products with (features + 1, k) directions."""
        n_axes = self.axes.shape[1]
        both = np.hstack([np.pad(self.axes, ((0, 1), (0, 0))), directions], dtype=np.float32)
        sparse = isinstance(codes, SparseCodes)
        products = self._sparse_products(codes, both) if sparse else self._products(codes, both)
        components = np.rint(128 + 40 * products[:n_axes]).clip(1, 255).astype(np.uint8)
        extended = codes.extended(components) if sparse else np.vstack([codes, components])
        return extended, products[n_axes:].T.astype(np.float64)

    def _products(self, codes: Codes, directions: Singles) -> Singles:
        blocks = spans(codes.shape[1], max(_BLOCK_CELLS // len(directions), 2048))
        # einsum, because BLAS would start threads of its own and round differently from block to block.
        return np.hstack([np.einsum("fk,fr->kr", directions, self.features(codes[:, a:b])) for a, b in blocks])

    def _sparse_products(self, codes: SparseCodes, directions: Singles) -> Singles:
        """A row is the row of defaults, plus what its filled cells change. An ordered input has at most one feature."""
        from scipy.sparse import csr_array

        n_rows, dense = codes.shape[1], np.isin(self.columns, codes.dense_inputs)
        usual = np.where(dense, 0, self.lookup[np.arange(len(dense)), codes.defaults[self.columns]]).astype(np.float64)
        feature_of = np.full(len(codes), -1, np.int32)
        feature_of[self.columns] = np.arange(len(dense))
        kept = feature_of[codes.inputs] >= 0
        features, starts = feature_of[codes.inputs[kept]], np.append(0, np.cumsum(kept))[codes.starts]
        values, rows = self.lookup[features, codes.codes[kept]], np.repeat(np.arange(n_rows), np.diff(starts))
        changes = csr_array((values - usual[features], features, starts), (n_rows, len(usual)))
        products = (changes @ directions[:-1] + np.einsum("f,fk->k", usual, directions[:-1])).T
        squares = np.sum(usual**2) + np.bincount(rows, values**2 - usual[features] ** 2, n_rows)
        for feature, line in zip(
            np.flatnonzero(dense), codes.dense_inputs.searchsorted(self.columns[dense]), strict=True
        ):
            own = self.lookup[feature].take(codes.dense[line])
            products, squares = products + directions[feature, :, None] * own, squares + own**2
        remoteness = (np.sqrt(squares.clip(0)) - self.length_mean) / self.length_spread
        return np.asarray(products + directions[-1, :, None] * remoteness, np.float32)


def _lookups(counts: Integers, nominal: bool) -> Floats:
    """One column's features, as (features, 256): its frequent levels' indicators, or its mid-ranks as normal scores."""
    if nominal:
        levels = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return np.asarray(_LEVEL_SIZE * (levels[counts[levels] > 1, None] == np.arange(256)))
    from scipy.special import ndtri  # Slow to load, and a query does not need it.

    known = counts[1:]
    return np.append(0.0, ndtri((np.cumsum(known) - known / 2 + 0.5) / (known.sum() + 1)))[None]


def _damping(schema: Schema, variances: Floats) -> Floats:
    """A factor for each input, so that all the words of a text, or places of a vector, count as a few columns."""
    factors = np.ones(len(variances))
    if schema.crowd is not None:
        for places in schema.by_column.values():
            own = np.array(places)[schema.crowd[places]]
            factors[own] = np.sqrt(_CROWD_SIZE / max(variances[own].sum(), _CROWD_SIZE))
    return factors


def _main_axes(features: Singles) -> Singles:
    """The first principal axes of centred (features, rows), by subspace iteration."""
    basis = generator(0).standard_normal((len(features), min(2 * _COMPONENTS, len(features))), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(features @ (features.T @ basis))[0]
    scores = basis.T @ features
    variances, rotation = np.linalg.eigh(scores @ scores.T / features.shape[1])
    kept = np.flatnonzero(variances > 1e-5)[::-1][:_COMPONENTS]
    return np.asarray(basis @ rotation[:, kept] / np.sqrt(variances[kept]), np.float32)


class Survey:
    """A bounded sample of the pool and its embedding. Neither depends on labels or seeds, so each is made once."""

    def __init__(self, pool: Pool, schema: Schema) -> None:
        self._pool, self._schema = pool, schema

    @cached_property
    def sample(self) -> Block:
        n_features = np.where(self._schema.nominal, np.minimum(self._schema.n_codes, _MOST_LEVELS), 1).sum()
        size = min(len(self._pool), _SAMPLE_ROWS, max(MOST_CELLS // int(n_features), 500))
        return self._pool.take(np.sort(generator(make_key("survey")).choice(len(self._pool), size, replace=False)))

    @cached_property
    def embedding(self) -> Embedding:
        inputs = np.arange(len(self._schema.inputs))
        if len(inputs) > _MOST_INPUTS:
            commonest = [each.counts.max() for each in self._schema.inputs]
            inputs = np.sort(np.argsort(commonest, kind="stable")[:_MOST_INPUTS])
        counts = np.array([np.bincount(line, minlength=256) for line in lines_of(self.sample, inputs)], np.int32)
        lookups = [_lookups(own, nominal) for own, nominal in zip(counts, self._schema.nominal[inputs], strict=True)]
        places = np.repeat(np.arange(len(lookups)), [len(own) for own in lookups])
        columns, lookup, shares = inputs[places], np.vstack(lookups), counts[places] / self.sample.shape[1]
        del lookups
        lookup -= (lookup * shares).sum(axis=1, keepdims=True)
        lookup *= _damping(self._schema, np.bincount(columns, (lookup**2 * shares).sum(axis=1), len(self._schema.inputs)))[columns, None]
        lookup = (lookup / np.sqrt(max((lookup**2 * shares).sum(), 1e-12))).astype(np.float32)
        features = Embedding(columns, lookup, lookup[:, :0], 0.0, 1.0).features(self.sample)
        # Where all rows are about equally far out, the floor keeps rounding from counting as remoteness.
        spread = max(float(features[-1].std()), 0.02)
        return Embedding(columns, lookup, _main_axes(features[:-1]), float(features[-1].mean()), spread)

"""What `auto` learns from the unlabelled pool: each value's rank, the main directions, and what counts as remote."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import Block, SparseCodes, lines_of
from queryforest.engine.threads import spans
from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.models.auto.axes import main_axes, normal_scores
from queryforest.models.auto.crowds import View, find_crowds, views_of
from queryforest.models.auto.likeness import Singles, nearness
from queryforest.models.auto.neighbourhoods import Neighbourhoods, find_neighbourhoods
from queryforest.table.pool import Pool
from queryforest.table.schema import Input, Schema

if TYPE_CHECKING:
    from queryforest.models.auto.sparse_features import SparseFeatures

MOST_CELLS = 2**25  # of a feature matrix that is held whole
_BLOCK_CELLS = 2**20
_SPARSE_ROWS = 8192  # in a block
_JITTER = 1e-8  # Equal rows would leave a Gram matrix without a Cholesky factor.
_SAMPLE_ROWS, _VIEWED_ROWS = 3000, 6000
_MOST_INPUTS = 20_000  # Of a wider table, those that most often leave their commonest code get features.
_COMPONENTS = 10
_NEIGHBOUR_AXES = 16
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
        features[-1] = self._remoteness(lengths)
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

    def extended(self, codes: Block) -> Block:
        """The codes with the components' below them."""
        return self.project(codes, np.zeros((len(self.columns) + 1, 0)))[0]

    def with_components(self, training: Training) -> Training:
        """The same rows, with the components as further ordered inputs."""
        codes, added = self.extended(training.codes), (0, self.axes.shape[1])
        nominal, n_codes = np.pad(training.nominal, added), np.pad(training.n_codes, added, constant_values=256)
        return replace(training, codes=codes, nominal=nominal, n_codes=n_codes)

    def extended_schema(self, schema: Schema) -> Schema:
        """With an input for each component, to check trees against."""
        component = Input("", "numeric", np.zeros(256, np.int64), np.arange(254.0))
        return replace(schema, inputs=schema.inputs + (component,) * self.axes.shape[1])

    def likeness(self, codes: Block) -> Singles:
        """How near each two rows are."""
        if isinstance(codes, SparseCodes):
            return nearness(self.sparse_features(codes).gram().astype(np.float32))
        features = self.features(codes)[:-1]
        return nearness(features.T @ features)

    def _products(self, codes: Codes, directions: Singles) -> Singles:
        blocks = spans(codes.shape[1], max(_BLOCK_CELLS // len(directions), 2048))
        # einsum, because BLAS would start threads of its own and round differently from block to block.
        return np.hstack([np.einsum("fk,fr->kr", directions, self.features(codes[:, a:b])) for a, b in blocks])

    def _sparse_products(self, codes: SparseCodes, directions: Singles) -> Singles:
        def block(own: SparseCodes) -> Floats:
            rows = self.sparse_features(own)
            remoteness = np.outer(self._remoteness(rows.lengths()), directions[-1])
            return np.asarray(rows.times(directions[:-1]) + remoteness)

        step = min(max(_BLOCK_CELLS // max(len(codes.dense), 1), 2048), _SPARSE_ROWS)
        return np.vstack([block(codes[:, a:b]) for a, b in spans(codes.shape[1], step)], dtype=np.float32).T

    def coordinates(self, codes: Block, factors: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The rows for a linear model, with remoteness last, and what turns its coefficients into those of `features`.

        Each feature is multiplied by its factor. Sparse rows that are fewer than the features are given in an
        orthonormal basis of their own span.
        """
        scales = np.append(factors, 1.0)[:, None]
        if not isinstance(codes, SparseCodes) or codes.shape[1] >= len(self.columns):
            return (self.features(codes) * scales).T, lambda coefficients: coefficients * scales
        from scipy.linalg import solve_triangular

        plain = self.sparse_features(codes)
        rows = plain.scaled(factors)
        spanned = np.linalg.cholesky(rows.gram() + _JITTER * np.eye(codes.shape[1]))

        def lifted(coefficients: Floats) -> Floats:
            own = rows.combined(solve_triangular(spanned.T, coefficients[:-1]))
            return np.asarray(np.vstack([own, coefficients[-1:]]) * scales)

        return np.column_stack([spanned, self._remoteness(plain.lengths())]), lifted

    def sparse_features(self, codes: SparseCodes) -> "SparseFeatures":
        from queryforest.models.auto.sparse_features import SparseFeatures  # SciPy is slow to load.

        return SparseFeatures.of(codes, self.columns, self.lookup)

    def _remoteness(self, lengths: Any) -> Any:
        return (lengths - self.length_mean) / self.length_spread


def _lookups(counts: Integers, nominal: bool) -> Floats:
    """One column's features, as (features, codes): frequent levels' indicators, or its mid-ranks as normal scores."""
    if nominal:
        levels = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return np.asarray(_LEVEL_SIZE * (levels[counts[levels] > 1, None] == np.arange(len(counts))))
    return normal_scores(counts)[None]


def _damping(schema: Schema, variances: Floats) -> Floats:
    """A factor for each input, so that all the words of a text, or places of a vector, count as a few columns."""
    factors = np.ones(len(variances))
    if schema.crowd is not None:
        for places in schema.by_column.values():
            own = np.array(places)[schema.crowd[places]]
            factors[own] = np.sqrt(_CROWD_SIZE / max(variances[own].sum(), _CROWD_SIZE))
    return factors


def _code_counts(codes: Block, inputs: Integers, width: int) -> Integers:
    """How often each of these inputs has each code, as (inputs, width)."""
    if not isinstance(codes, SparseCodes):
        return np.array([np.bincount(codes[index], minlength=width) for index in inputs])
    places = np.full(len(codes), len(inputs))  # The others are counted in a last line.
    places[inputs] = np.arange(len(inputs))
    counts = np.bincount(places[codes.inputs] * width + codes.codes, minlength=(len(inputs) + 1) * width)
    counts = counts.reshape(-1, width)
    counts[places[inputs], codes.defaults[inputs]] += codes.shape[1] - counts[:-1].sum(axis=1)
    for index, line in zip(codes.dense_inputs, codes.dense, strict=True):
        counts[places[index]] = np.bincount(line, minlength=width)
    return counts[:-1]


class Survey:
    """A bounded sample of the pool and its embedding. Neither depends on labels or seeds, so each is made once."""

    def __init__(self, pool: Pool, schema: Schema, inputs: Integers | None = None) -> None:
        """The embedding is of these `inputs`, or of all."""
        self._pool, self.schema = pool, schema
        self.inputs = np.arange(len(schema.inputs)) if inputs is None else inputs

    @cached_property
    def plain(self) -> "Survey":
        """With an embedding of the ordinary inputs, unless there are none. Texts and vectors have their `views`."""
        ordinary = np.setdiff1d(self.inputs, np.concatenate([self.inputs[:0], *find_crowds(self.schema)]))
        return Survey(self._pool, self.schema, ordinary) if 0 < len(ordinary) < len(self.inputs) else self

    @property
    def has_plain(self) -> bool:
        return sum(map(len, find_crowds(self.schema))) < len(self.schema.inputs)

    @cached_property
    def views(self) -> list[View]:
        if not (crowds := find_crowds(self.schema)):
            return []
        n_places = sum(len(own) for own in crowds if not self.schema.inputs[own[0]].is_word)
        sample = self._drawn(_VIEWED_ROWS, n_places)
        return [view for inputs in crowds for view in views_of(self.schema, inputs, sample)]

    @cached_property
    def sample(self) -> Block:
        n_features = np.where(self.schema.nominal, np.minimum(self.schema.n_codes, _MOST_LEVELS), 1).sum()
        return self._drawn(_SAMPLE_ROWS, int(n_features))

    def _drawn(self, most: int, width: int) -> Block:
        size = min(len(self._pool), most, max(MOST_CELLS // max(width, 1), 500))
        return self._pool.take(np.sort(generator(make_key("survey")).choice(len(self._pool), size, replace=False)))

    @cached_property
    def embedding(self) -> Embedding:
        inputs = self.inputs
        if len(inputs) > _MOST_INPUTS:
            commonest = [self.schema.inputs[place].counts.max() for place in inputs]
            inputs = np.sort(inputs[np.argsort(commonest, kind="stable")[:_MOST_INPUTS]])
        counts = _code_counts(self.sample, inputs, int(self.schema.n_codes.max()))
        lookups = [_lookups(own, nominal) for own, nominal in zip(counts, self.schema.nominal[inputs], strict=True)]
        places = np.repeat(np.arange(len(lookups)), [len(own) for own in lookups])
        columns, lookup, shares = inputs[places], np.vstack(lookups), counts[places] / self.sample.shape[1]
        del lookups
        lookup -= (lookup * shares).sum(axis=1, keepdims=True)
        variances = np.bincount(columns, (lookup**2 * shares).sum(axis=1), len(self.schema.inputs))
        lookup *= _damping(self.schema, variances.astype(np.float64))[columns, None]
        lookup = (lookup / np.sqrt(max((lookup**2 * shares).sum(), 1e-12))).astype(np.float32)
        bare = Embedding(columns, np.pad(lookup, ((0, 0), (0, 256 - lookup.shape[1]))), lookup[:, :0], 0.0, 1.0)
        axes, lengths = self._axes_and_lengths(bare, _COMPONENTS)
        # Where all rows are about equally far out, the floor keeps rounding from counting as remoteness.
        return Embedding(columns, bare.lookup, axes, float(lengths.mean()), max(float(lengths.std()), 0.02))

    @cached_property
    def variances(self) -> Floats:
        """Those of the embedding's features."""
        inputs, places = np.unique_inverse(self.embedding.columns)
        counts = _code_counts(self.sample, inputs, 256)
        return np.asarray(np.einsum("fc,fc->f", self.embedding.lookup**2, counts[places]) / self.sample.shape[1])

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        axes = self._axes_and_lengths(self.embedding, _NEIGHBOUR_AXES)[0].astype(np.float64)
        directions = np.pad(axes / np.linalg.norm(axes, axis=0), ((0, 1), (0, 0)))
        return find_neighbourhoods(self.embedding.project(self.sample, directions)[1], directions)

    def _axes_and_lengths(self, embedding: Embedding, count: int) -> tuple[Singles, Floats]:
        if isinstance(self.sample, SparseCodes):
            rows = embedding.sparse_features(self.sample)
            return main_axes(rows.times, rows.combined, len(embedding.columns), count), rows.lengths()
        features = embedding.features(self.sample)
        return main_axes(features[:-1].T.dot, features[:-1].dot, len(embedding.columns), count), features[-1]

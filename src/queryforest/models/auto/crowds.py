"""The ways in which `auto` sees a text or a vector: by its words, by its places, and by the rows near it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from queryforest.engine.sparse import Block, SparseCodes, lines_of
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.axes import main_axes, normal_scores
from queryforest.models.auto.likeness import Singles, weighted_means
from queryforest.models.auto.neighbourhoods import cluster_means, shares
from queryforest.models.soundness import check_array, require
from queryforest.table.schema import Input, Schema

_FEWEST_PLACES = 16  # A shorter vector, such as a point on a map, counts as ordinary columns.
_MOST_SPREAD = 3.0  # of one place, over that of the median place
_AXES, _ANCHORS = 64, 1024
_SQUARINGS = 4
_REACH = 3.0  # squared, over the mean squared distance from a row to its nearest anchor
_HAS = 2  # the code of a word that a text has
_LARGEST = 1e6


@dataclass(frozen=True)
class Crowd(ABC):
    """The features that many inputs of one column give together."""

    inputs: Integers

    @abstractmethod
    def features(self, codes: Block) -> Any:
        """(rows, features), as an array or a sparse matrix. For fitting."""

    @abstractmethod
    def times(self, codes: Block, coefficients: Floats) -> Floats:
        """The features' products with (features, k) coefficients. A row's do not depend on the other rows."""

    @abstractmethod
    def checked_width(self, schema: Schema) -> int:
        """The number of features. Raises a ValueError if, as read from a file, it is not safe to predict with."""


@dataclass(frozen=True)
class Words(Crowd):
    """TF-IDF of unit length, where a word counts once."""

    rarities: Floats

    @classmethod
    def of(cls, schema: Schema, inputs: Integers) -> "Words":
        counts = np.array([schema.inputs[place].counts for place in inputs])
        return cls(inputs, 1 + np.log((counts.sum(axis=1) + 1) / (counts[:, _HAS] + 1)))

    def features(self, codes: Block) -> Any:
        from scipy.sparse import csr_array  # SciPy is slow to load.

        if isinstance(codes, SparseCodes):
            flags = csr_array((codes.codes == _HAS, codes.inputs, codes.starts), codes.shape[::-1])[:, self.inputs]
        else:
            flags = csr_array(codes[self.inputs].T == _HAS)
        lengths = np.sqrt(np.maximum(flags @ self.rarities**2, 1e-12))
        values = flags.data * self.rarities[flags.indices] / np.repeat(lengths, np.diff(flags.indptr))
        return csr_array((values.astype(np.float32), flags.indices, flags.indptr), flags.shape)

    def times(self, codes: Block, coefficients: Floats) -> Floats:
        return np.asarray(self.features(codes) @ coefficients)

    def checked_width(self, schema: Schema) -> int:
        _check_inputs(self.inputs, [each.is_word for each in schema.inputs])
        _check_numbers(self.rarities, "rarities", np.float64, len(self.inputs))
        return len(self.inputs)


@dataclass(frozen=True)
class Places(Crowd):
    """A vector, centred and of about unit length."""

    lookup: Singles  # (inputs, 256): each code's value

    @classmethod
    def of(cls, schema: Schema, inputs: Integers) -> "Places":
        own, lookup = [schema.inputs[place] for place in inputs], np.zeros((len(inputs), 256))
        spreads = np.array([each.cuts.clip(-1e100, 1e100).std() if len(each.cuts) > 2 else 0.0 for each in own])
        usual = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
        factors, variance = np.where(spreads > 0, np.minimum(spreads / usual, _MOST_SPREAD), 1.0), 1e-12
        for line, each, factor in zip(lookup, own, factors, strict=True):
            scores, weights = factor * normal_scores(each.counts)[1:], each.counts[1:] / max(each.counts[1:].sum(), 1)
            line[1 : each.n_codes] = scores - scores @ weights
            variance += line[1 : each.n_codes] ** 2 @ weights
        return cls(inputs, (lookup / np.sqrt(variance)).astype(np.float32))

    def features(self, codes: Block) -> Singles:
        return np.take_along_axis(self.lookup, lines_of(codes, self.inputs), axis=1).T

    def times(self, codes: Block, coefficients: Floats) -> Floats:
        return _row_products(self.features(codes), coefficients)

    def checked_width(self, schema: Schema) -> int:
        _check_inputs(self.inputs, [_is_place(each) for each in schema.inputs])
        _check_numbers(self.lookup, "places", np.float32, len(self.inputs), 256)
        return len(self.inputs)


@dataclass(frozen=True)
class Neighbours(Places):
    """A vector's shares in the anchors that lie in about its direction."""

    axes: Floats  # (inputs, axes)
    anchors: Floats  # (anchors, axes)
    radius: float  # of the sphere on which they lie

    def features(self, codes: Block) -> Singles:
        points = _on_sphere(super().features(codes) @ self.axes, self.radius)
        return np.asarray(shares(points.astype(np.float32), self.anchors.astype(np.float32), _SQUARINGS), np.float32)

    def times(self, codes: Block, coefficients: Floats) -> Floats:
        points = _on_sphere(_row_products(super().features(codes), self.axes), self.radius)
        return weighted_means(points, self.anchors, coefficients, _SQUARINGS)

    def checked_width(self, schema: Schema) -> int:
        _check_numbers(self.axes, "axes", np.float64, super().checked_width(schema), None)
        _check_numbers(self.anchors, "anchors", np.float64, None, self.axes.shape[1])
        require(0 < self.radius < _LARGEST, "the anchors are out of range")
        return len(self.anchors)


@dataclass(frozen=True)
class View:
    """A crowd as a linear model sees it: the features times `basis`, less their mean over the pool."""

    crowd: Crowd
    centre: Singles
    basis: Singles | None = None

    def rows(self, codes: Block) -> Any:
        """They are not centred, so that sparse ones stay so."""
        features = self.crowd.features(codes)
        return features if self.basis is None else features @ self.basis

    def gram(self, codes: Block) -> Singles:
        return centred_gram(self.rows(codes), self.centre)


def centred_gram(rows: Any, centre: Singles) -> Singles:
    """Every row's product with every other, once the centre is taken from each."""
    products, along = rows @ rows.T, rows @ centre - centre @ centre / 2
    return np.asarray((products if isinstance(rows, np.ndarray) else products.toarray()) - along - along[:, None])


def find_crowds(schema: Schema) -> list[Integers]:
    """The inputs of each column's words, and those of its vector."""
    if schema.crowd is None:
        return []
    found = []
    for places in schema.by_column.values():
        words = [place for place in places if schema.inputs[place].is_word]
        vector = [place for place in places if _is_place(schema.inputs[place])]
        found += [words] * bool(words) + [vector] * (len(vector) >= _FEWEST_PLACES)
    return [np.array(inputs, np.int64) for inputs in found]


def views_of(schema: Schema, inputs: Integers, sample: Block) -> list[View]:
    if schema.inputs[inputs[0]].is_word:
        words = Words.of(schema, inputs)
        return [View(words, words.features(sample).mean(axis=0))]
    places = Places.of(schema, inputs)
    vectors = places.features(sample)
    axes = main_axes(vectors.dot, vectors.T.dot, len(inputs), _AXES).astype(np.float64)
    if not axes.size:  # All rows are alike.
        return [View(places, vectors.mean(axis=0))]
    axes /= np.linalg.norm(axes, axis=0)
    points = _on_sphere(vectors @ axes).astype(np.float32)
    anchors = _on_sphere(cluster_means(points, min(_ANCHORS, -(-len(points) // 4))))
    nearest = 2 - 2 * (points @ anchors.T).max(axis=1)
    radius = float(max(_REACH * nearest.mean(), 0.05)) ** -0.5  # With less, a far row's shares would underflow.
    neighbours = Neighbours(inputs, places.lookup, axes, radius * anchors.astype(np.float64), radius)
    own = neighbours.features(sample)
    means = _on_sphere(own.T @ vectors)  # An anchor stands for the rows around it.
    return [View(places, vectors.mean(axis=0)), View(neighbours, own.mean(axis=0) @ means, means)]


def _is_place(each: Input) -> bool:
    return each.role in ("place", "meaning")


def _on_sphere(points: Any, radius: float = 1.0) -> Any:
    return points * (radius / np.sqrt(np.maximum(np.sum(points * points, axis=1, keepdims=True), 1e-30)))


def _row_products(features: Singles, directions: Floats) -> Floats:
    # einsum, because BLAS would start threads of its own and round differently from block to block.
    return np.asarray(np.einsum("fk,fr->kr", directions.astype(np.float32), features.T).T, np.float64, order="C")


def _check_inputs(inputs: Integers, allowed: list[bool]) -> None:
    check_array(inputs, "inputs", np.int64, None)
    require(np.isin(inputs, np.flatnonzero(allowed)), "a feature has no column")
    require(np.diff(inputs) > 0, "the inputs are out of order")


def _check_numbers(numbers: Any, what: str, dtype: Any, *shape: int | None) -> None:
    check_array(numbers, what, dtype, *shape)
    require(numbers.size and np.abs(numbers).max() < _LARGEST, f"the {what} are out of range")

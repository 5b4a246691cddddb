"""Sums over a few hundred anchor points, weighted by how alike a row and each anchor are."""

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.jit import kernel
from queryforest.engine.trees import Floats

Singles = NDArray[np.float32]

_TILE = 256  # rows, whose coordinates stay in the first cache


@kernel
def _add_sums(tiles: Singles, anchors: Singles, values: Singles, squarings: int, alike: Singles, sums: Singles) -> None:
    """`tiles` is (tiles, axes, rows) and `sums` (tiles, k, rows). The inner loops run along rows, so they vectorise."""
    for tile in range(len(tiles)):
        for anchor in range(len(anchors)):
            for row in range(len(alike)):
                alike[row] = 1
            for axis in range(anchors.shape[1]):
                place = anchors[anchor, axis]
                for row in range(len(alike)):
                    gap = tiles[tile, axis, row] - place
                    alike[row] += gap * gap
            for row in range(len(alike)):
                alike[row] = np.float32(1) / alike[row]
            for _ in range(squarings):
                for row in range(len(alike)):
                    alike[row] *= alike[row]
            for output in range(values.shape[1]):
                value = values[anchor, output]
                for row in range(len(alike)):
                    sums[tile, output, row] += value * alike[row]


def weighted_sums(points: Floats, anchors: Floats, values: Floats, squarings: int = 0) -> Floats:
    """(rows, k) sums of the anchors' (anchors, k) values, each times 1 / (1 + distance²) squared so many times.

    A row's sums do not depend on the other rows, as they would with BLAS.
    """
    n_tiles = -(-len(points) // _TILE)
    padded = np.zeros((points.shape[1], n_tiles * _TILE), np.float32)
    padded[:, : len(points)] = points.T
    tiles = np.ascontiguousarray(padded.reshape(len(padded), n_tiles, _TILE).transpose(1, 0, 2))
    sums = np.zeros((n_tiles, values.shape[1], _TILE), np.float32)
    anchors32, values32 = (np.ascontiguousarray(each, np.float32) for each in (anchors, values))
    _add_sums(tiles, anchors32, values32, squarings, np.empty(_TILE, np.float32), sums)
    return sums.transpose(0, 2, 1).reshape(-1, values.shape[1])[: len(points)].astype(np.float64)


def weighted_means(points: Floats, anchors: Floats, values: Floats, squarings: int) -> Floats:
    """As `weighted_sums`, with each row's weights scaled to add up to 1."""
    sums = weighted_sums(points, anchors, np.pad(values, ((0, 0), (0, 1)), constant_values=1), squarings)
    return np.asarray(sums[:, :-1] / np.maximum(sums[:, -1:], 1e-37))


def squared_distances(points: Floats, others: Floats) -> Floats:
    """(points, others), for fitting."""
    squares = points @ (-2 * others.T)
    squares += np.sum(points**2, axis=1)[:, None]
    squares += np.sum(others**2, axis=1)
    return squares.clip(0, out=squares)


def likeness(points: Floats, anchors: Floats, squarings: int = 0) -> Floats:
    """The (points, anchors) weights of `weighted_sums`, for fitting."""
    weights = 1 / (1 + squared_distances(points, anchors))
    for _ in range(squarings):
        weights *= weights
    return weights


def nearness(products: Singles) -> Singles:
    """A smooth kernel, from every two rows' product. It suits rows of about unit length."""
    halves = np.diag(products) / 2
    return np.asarray((np.exp(products - halves[:, None] - halves) + products / 2) / 1.5, np.float32)

"""Generated tables whose truth is known. Each function gives the inputs, the true classes and the given labels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
Classes = NDArray[np.int64]
Generated = tuple[Points, Classes, Classes]

SQUARES = 4  # along each side of the board
CLUSTERS = np.array([[0.2, 0.25], [0.75, 0.2], [0.6, 0.8]])
CLUSTER_RADIUS = 0.065  # The three together hold 4% of the rows.
FLIPPED = 0.2
IRRELEVANT = 50


def checkerboard(rows: int, generator: np.random.Generator) -> Generated:
    points = generator.random((rows, 2))
    truth = (points * SQUARES).astype(np.int64).sum(axis=1) % 2
    return points, truth, truth


def rare_clusters(rows: int, generator: np.random.Generator) -> Generated:
    points = generator.random((rows, 2))
    truth = (np.linalg.norm(points[:, None] - CLUSTERS, axis=2).min(axis=1) < CLUSTER_RADIUS).astype(np.int64)
    return points, truth, truth


def plane(rows: int, generator: np.random.Generator) -> Generated:
    """The control for the next two: five normal columns, and the 19% of rows whose sum is over 2 are positive."""
    points = generator.normal(size=(rows, 5))
    truth = (points.sum(axis=1) > 2).astype(np.int64)
    return points, truth, truth


def label_noise(rows: int, generator: np.random.Generator) -> Generated:
    points, truth, _ = plane(rows, generator)
    return points, truth, truth ^ (generator.random(rows) < FLIPPED)


def irrelevant_columns(rows: int, generator: np.random.Generator) -> Generated:
    points, truth, _ = plane(rows, generator)
    return np.hstack([points, generator.normal(size=(rows, IRRELEVANT))]), truth, truth


GENERATED: dict[str, Callable[[int, np.random.Generator], Generated]] = {
    make.__name__: make for make in (checkerboard, rare_clusters, plane, label_noise, irrelevant_columns)
}

import numpy as np
import pytest
from scipy.optimize import minimize

from queryforest.models.auto import stacking
from queryforest.models.auto.minimum import minimum


def by_scipy(cost, size, bound):
    return minimize(cost, np.zeros(size), jac=True, bounds=[(-bound, bound)] * size, tol=1e-14).x


@pytest.mark.parametrize("n_classes", [0, 2, 30])
@pytest.mark.parametrize("n_rows", [30, 5000])
def test_the_weights_are_those_that_scipy_finds(monkeypatch, n_classes, n_rows):
    random = np.random.default_rng(0)
    targets = random.integers(n_classes, size=n_rows) if n_classes else random.normal(size=n_rows)
    truth = np.eye(n_classes)[targets] if n_classes else targets[:, None]
    opinions = np.array([worth * truth + random.normal(size=truth.shape) for worth in (2, 1, 0.9, 0, -1)])
    given = opinions, targets.astype(float), np.full(5, 0.2), not n_classes
    ours = np.concatenate(stacking.fit_weights(*given))
    monkeypatch.setattr(stacking, "minimum", by_scipy)
    assert ours == pytest.approx(np.concatenate(stacking.fit_weights(*given)), abs=2e-3)


def test_it_keeps_within_the_bound():
    def cost(point):
        away = np.array([point[0] - 50, point[1] - point[0] / 2, point[2] + 50])
        return away @ away / 2, np.array([away[0] - away[1] / 2, away[1], away[2]])

    assert minimum(cost, 3, bound=10) == pytest.approx([10, 5, -10], abs=1e-3)

import numpy as np
import pytest

from queryforest.engine.coding import IN_FLIGHT, code_cells, code_ordered


@pytest.mark.parametrize("n_cuts", [0, 1, 2, 3, 7, 8, 100, 254])
def test_the_search_agrees_with_counting_the_cuts_below(n_cuts):
    rng = np.random.default_rng(n_cuts)
    cuts = np.sort(rng.normal(size=n_cuts))
    x = np.concatenate([rng.normal(size=600), cuts, [np.nan, np.inf, -np.inf]])
    values = np.stack([-x, x])
    values.flags.writeable = False
    out = np.full((2, len(x) + 5), 77, np.uint8)
    bounds = np.array([0, 1, 1 + n_cuts])

    code_ordered(values, np.array([-1, 1]), np.r_[9.0, cuts], bounds, np.empty(IN_FLIGHT, np.uint64), out, 3)

    naive = [0 if np.isnan(value) else 1 + sum(cut < value for cut in cuts) for value in x]
    assert out[1].tolist() == [77] * 3 + naive + [77] * 2
    assert (out[0] == 77).all()

    cells = np.empty(len(x), np.uint8)
    code_cells(x, np.ones(len(x), np.int32), np.r_[9.0, cuts], bounds, cells)
    assert cells.tolist() == naive

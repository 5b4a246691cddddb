import numba
import numpy as np
import pytest

from queryforest.engine.coding import IN_FLIGHT, code_ordered


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="`make test-bounds` runs it")
def test_the_checked_kernels_refuse_an_index_past_the_end():
    """The cache must tell them from the unchecked ones."""
    values, out, scratch = np.zeros((1, 4)), np.zeros((1, 4), np.uint8), np.empty(IN_FLIGHT, np.uint64)
    values.flags.writeable = False
    one_short = np.array([0, 1])[:1]  # An unchecked kernel reads the second item, which is harmless.
    with pytest.raises(IndexError):
        code_ordered(values, np.array([0]), np.array([0.5]), one_short, scratch, out, 0)

import naive
import numpy as np

from queryforest.engine.fingerprints import fingerprints


def test_rows_share_a_fingerprint_exactly_if_they_are_equal_in_either_form():
    codes = naive.coded_rows(np.random.default_rng(0), [4] * 5, 600)
    prints = fingerprints(codes)
    np.testing.assert_array_equal(prints[:, None] == prints, (codes[:, :, None] == codes[:, None]).all(axis=0))
    np.testing.assert_array_equal(fingerprints(naive.as_sparse(codes, np.array([1]), 2)), prints)

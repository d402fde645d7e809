"""Set operations by sorting, against NumPy's."""

import itertools

import numpy as np
import pytest

from tieform.core.integer_sets import compute_difference, compute_union, is_member


@pytest.mark.parametrize("sizes", list(itertools.product([0, 1, 200], repeat=2)))
def test_operations_equal_those_of_numpy(sizes):
    rng = np.random.default_rng(0)
    first, second = (rng.integers(-100, 100, size) << 40 for size in sizes)
    for function, reference in (
        (compute_union, np.union1d),
        (compute_difference, np.setdiff1d),
        (is_member, np.isin),
    ):
        np.testing.assert_array_equal(
            function(first, second), reference(first, second), strict=True
        )

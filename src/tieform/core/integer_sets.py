"""Set operations on large arrays of integers, such as the keys of pairs, by sorting.

NumPy's own call `np.unique`, whose hash table is many times slower on mostly distinct values.
"""

import numpy as np

from tieform.core.kernels import Array


def compute_union(*arrays: Array) -> Array:
    """Return the distinct values of the one-dimensional `arrays`, ascending."""
    values = np.sort(np.concatenate(arrays))
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def compute_difference(values: Array, excluded: Array) -> Array:
    """Return the distinct `values` that are not in `excluded`, ascending."""
    values = compute_union(values)
    return values[~is_member(values, excluded)]


def is_member(values: Array, members: Array) -> Array:
    """Return whether each of `values` is in `members`."""
    if not len(members):
        return np.zeros(np.shape(values), bool)
    members = np.sort(members)
    return np.asarray(members.take(members.searchsorted(values), mode="clip") == values)

"""Spells of one pair that overlap in time, in a history whose times are steps."""

from dataclasses import replace

import numpy as np

from tieform.core.integer_sets import compute_union
from tieform.core.kernels import Array, kernel
from tieform.network.history import NO_STEP, Events, History


def find_first_spells(history: History, directed: bool) -> Array:
    """Return, for each spell, the row that begins the pair's chain of overlapping spells."""
    ties = history.ties
    keys, ends = ties.encode_pairs(directed), history.endings.tabulate_steps(len(ties))
    return _link_overlaps(np.argsort(keys, kind="stable"), keys, np.asarray(ties.time), ends)


def merge_reciprocal_spells(history: History) -> History:
    """Return the undirected history, in which a pair is tied while either of its ties is alive.

    A merged spell has the data of the first.
    """
    ends = history.endings.tabulate_steps(len(history.ties))
    first_rows = find_first_spells(history, directed=False)
    np.maximum.at(ends, first_rows, ends.copy())
    rows = compute_union(first_rows)
    ends = ends[rows]
    ended_rows = np.argsort(ends, kind="stable")[: np.count_nonzero(ends != NO_STEP)]
    endings = Events(ended_rows, ends[ended_rows].astype(history.endings.time.dtype))
    return replace(history, ties=history.ties[rows], endings=endings)


@kernel
def _link_overlaps(order: Array, keys: Array, starts: Array, ends: Array) -> Array:
    first_rows, first_row, last_end = np.empty(len(order), np.int64), -1, 0
    for row in order:
        if first_row < 0 or keys[row] != keys[first_row] or starts[row] >= last_end:
            first_row, last_end = row, ends[row]
        first_rows[row], last_end = first_row, max(last_end, ends[row])
    return first_rows

"""The table of a panel's waves, which complements the spells in an export, in both directions.

Its columns are `time`, `wave`, `status`, `source` and `target`. Each wave has one row without a
status, and one for each pair that it does not observe. A blank agent stands for every agent.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import TieformError
from tieform.core.integer_sets import compute_union
from tieform.core.kernels import Array
from tieform.io.cells import convert_to_text, find_first, match_any
from tieform.io.inputs import ReadOptions
from tieform.io.table import ENDS, RawTable
from tieform.io.values import parse_times
from tieform.io.waves import list_time_labels
from tieform.network.columns import MISSING, to_text
from tieform.network.history import History
from tieform.network.panel import PairSet, Panel, Wave, decode_pairs, encode_pairs

COLUMNS = ("time", "wave", "status", *ENDS)
_STATUSES = ("missing", "structural_zero", "structural_one")


def build_wave_table(history: History, panel: Panel) -> pa.Table:
    """Return the rows of each wave in turn."""
    parts = []
    for index, wave in enumerate(panel.waves):
        parts.append(np.array([[index], [MISSING], [MISSING], [MISSING]]))
        for status, pairs in enumerate(wave.unobserved):
            ends = decode_pairs(pairs.keys), (pairs.sources, MISSING), (MISSING, pairs.targets)
            parts += [np.array(np.broadcast_arrays(index, status, *pair)) for pair in ends]
    rows = np.concatenate(parts, axis=1)
    rows = rows[:, rows[2:].max(axis=0) < history.node_count]  # a snapshot lacks later agents
    labels = pa.array([to_text(wave.label) for wave in panel.waves], pa.string())
    columns = [
        pa.DictionaryArray.from_arrays(pa.array(indexes, mask=indexes == MISSING), values)
        for indexes, values in zip(rows, (labels, _STATUSES, history.ids, history.ids), strict=True)
    ]
    return pa.table([pa.array(panel.times[rows[0]]), *columns], COLUMNS)


def parse_wave_table(table: RawTable, history: History, options: ReadOptions) -> Panel:
    """Return the panel that `table` describes, for the agents of `history`."""
    if absent := [name for name in COLUMNS if name not in table.columns]:
        raise TieformError(f"{table.origin} has no column {absent[0]!r}. Export it again.")
    parsed = parse_times(table, "time", options, history.node_time.dtype.kind == "M")
    if (row := find_first(parsed.is_null())) is not None:
        raise table.make_error(row, "there is no time in column 'time'.")
    statuses = _find_indexes(table, "status", pa.array(_STATUSES))
    source, target = (_find_indexes(table, end, history.ids) for end in ENDS)
    times, first_rows, indexes = np.unique(parsed.to_numpy(), True, True)
    if not len(times) or (times.dtype.kind == "M") != (history.node_time.dtype.kind == "M"):
        raise TieformError(f"{table.origin} lacks the times of the waves. Export it again.")
    labels = convert_to_text(table.columns["wave"].take(first_rows)).to_pylist()
    if labels == list(map(to_text, time_labels := list_time_labels(times))):
        labels = time_labels

    def build_pair_set(rows: Array) -> PairSet:
        has_source, has_target = source[rows] != MISSING, target[rows] != MISSING
        keys = encode_pairs(source[rows], target[rows])[has_source & has_target]
        sources, targets = source[rows][~has_target], target[rows][~has_source]
        return PairSet(compute_union(keys), sources[sources >= 0], targets[targets >= 0])

    groups = np.split(np.argsort(indexes, kind="stable"), np.cumsum(np.bincount(indexes))[:-1])
    waves = (
        Wave(label, *(build_pair_set(rows[statuses[rows] == code]) for code in range(3)))
        for label, rows in zip(labels, groups, strict=True)
    )
    return Panel(times, tuple(waves))


def _find_indexes(table: RawTable, name: str, values: pa.Array) -> Array:
    """Return the index in `values` of each cell of the column `name`, or `MISSING` if blank."""
    cells = convert_to_text(table.columns[name])
    indexes = pc.index_in(cells, values)
    if (row := find_first(pc.and_not(indexes.is_null(), match_any(cells, [""])))) is not None:
        cause = f"{cells[row].as_py()!r} in column {name!r} is not in the exported network."
        raise table.make_error(row, f"{cause} Export it again.")
    return indexes.fill_null(MISSING).to_numpy().astype(np.int64)

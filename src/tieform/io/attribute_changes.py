"""The table of attribute changes, in both directions.

Its columns are `id`, the time, `attribute`, `old_value` and `new_value`. The rows of one attribute
are in time order. An agent's value on arrival is the `old_value` of its first change.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.kernels import Array, kernel
from tieform.io.cells import Cells, concatenate_text, convert_to_text, encode_text, try_cast
from tieform.io.output import tables
from tieform.network.columns import Categories, Column
from tieform.network.history import Events, History
from tieform.network.network import Network
from tieform.network.spells import list_changing_attributes

VALUE_COLUMNS = ("old_value", "new_value")
EARLY_COLUMN = "is_intervention"  # present only if some change is one
_CHUNK_SIZE = 1 << 20

# Raises if any of these rows of the table is invalid. The text completes "row N ...".
RowCheck = Callable[[Array, str], None]


def build_change_table(network: Network, history: History) -> pa.Table:
    """Return one row for each change, attribute by attribute.

    The values are doubles if every changing attribute is numeric. Otherwise they are text, and
    each number is the shortest decimal that parses to the same double.
    """
    names, time_name = list_changing_attributes(network), tables.get_time_name(network)
    is_text = any(isinstance(history.attributes[name], Categories) for name in names)
    value_type = pa.string() if is_text else pa.float64()

    def convert_values(cells: Cells) -> Cells:
        """Cast in chunks, since one holds at most 2 GB of text."""
        chunks = (cells[row : row + _CHUNK_SIZE] for row in range(0, len(cells), _CHUNK_SIZE))
        casts = (chunk.cast(value_type, safe=False).combine_chunks() for chunk in chunks)
        return pa.chunked_array(list(casts), value_type)

    def build_part(title: str, agents: Array, times: Cells, values: list[Cells]) -> pa.Table:
        titles = pa.DictionaryArray.from_arrays(np.zeros(len(agents), np.int32), [title])
        columns = [tables.encode_agents(network, agents.astype(np.int32)), times, titles]
        columns += map(convert_values, values)
        return pa.table(columns, ["id", time_name, "attribute", *VALUE_COLUMNS])

    parts, count = [], history.node_count
    for name in names:
        log = tables.build_value_log(network, history, name)
        agents = history.attribute_changes[name].index
        title = tables.get_attribute_title(network, name)
        values = [log["value"].take(_find_previous_rows(agents, count)), log["value"][count:]]
        parts.append(build_part(title, agents, log["start"][count:], values))
    if not parts:
        times = tables.convert_times(network, history.node_time[:0])
        parts.append(build_part("", np.empty(0), times, [pa.nulls(0)] * 2))
    return pa.concat_tables(parts)


def append_early_column(table: pa.Table, network: Network, history: History) -> pa.Table:
    """Return the table of `build_change_table` with `EARLY_COLUMN`, unless it would be false."""
    logs = [history.attribute_changes[name] for name in list_changing_attributes(network)]
    flags = [np.zeros(len(log), bool) if log.is_early is None else log.is_early for log in logs]
    if not any(each.any() for each in flags):
        return table
    return table.append_column(EARLY_COLUMN, pa.array(np.concatenate(flags)))


def restore_changes(
    history: History, changes: Events, table: pa.Table, check_rows: RowCheck
) -> History:
    """Return `history` with the changes in `table`, and the values that agents had on arrival.

    Args:
        history: A history without changes, whose `attributes` hold the last values.
        changes: The agent's index and the time in each row of `table`.
        table: The columns `attribute`, `old_value` and `new_value`.
        check_rows: Called with the rows, if any, that contradict `history` or each other.
    """
    too_early = changes.time < history.node_time[changes.index]
    check_rows(np.flatnonzero(too_early), "precedes the agent's arrival")
    codes, names = encode_text(convert_to_text(table["attribute"]))
    initial_columns, logs = dict(history.attributes), {}
    for code, name in enumerate(names.to_pylist()):
        rows = np.flatnonzero(codes == code)
        if name not in history.attributes:
            check_rows(rows, "names an attribute that the agents do not have")
        log = changes[rows]
        check_rows(rows[:-1][log.time[1:] < log.time[:-1]], "is followed by an earlier change")
        column, is_whole = history.attributes[name], len(rows) == len(table)
        cells = [table[key] if is_whole else table[key].take(rows) for key in VALUE_COLUMNS]
        if (decoded := _decode_values(column, cells)) is None:
            check_rows(rows, "or a later one has text for a numeric attribute")
            continue
        last, old, new, build_column = decoded
        previous_rows = _find_previous_rows(log.index, len(last))
        initial, is_first = last.copy(), previous_rows < len(last)
        initial[log.index[is_first]] = old[is_first]
        is_broken = _are_different(old, np.append(initial, new)[previous_rows])
        check_rows(rows[is_broken], "has an old_value that is not the previous new_value")
        is_last = np.ones(len(rows), bool)
        is_last[previous_rows[~is_first] - len(last)] = False
        is_stale = _are_different(new[is_last], last[log.index[is_last]])
        check_rows(rows[is_last][is_stale], "has a last new_value that is not in the node table")
        initial_columns[name] = build_column(initial)
        logs[name] = replace(log, value=build_column(new))
    return replace(history, attributes=initial_columns, attribute_changes=logs)


def _decode_values(
    last: Column, columns: list[Cells]
) -> tuple[Array, Array, Array, Callable[[Array], Column]] | None:
    """Return the last, old and new values as numbers or codes, and a function that wraps those.

    Returns None if `last` is numeric and one of `columns` has other text.
    """
    if not isinstance(last, Categories):
        old, new = (try_cast(cells, pa.float64()) for cells in columns)
        if old is None or new is None:
            return None
        return last.astype(float), old.to_numpy(), new.to_numpy(), np.asarray
    texts = [pc.if_else(cells.is_valid(), convert_to_text(cells), None) for cells in columns]
    known = pa.chunked_array([last.values], pa.string())
    codes, categories = encode_text(concatenate_text([known, *texts]))
    old, new, values = *np.split(codes[len(known) :], 2), tuple(categories.to_pylist())
    return last.codes.astype(np.int32), old, new, lambda codes: Categories(codes, values)


def _are_different(first: Array, second: Array) -> Array:
    return (first != second) & ~(np.isnan(first) & np.isnan(second))


@kernel
def _find_previous_rows(agents: Array, agent_count: int) -> Array:
    """Return the row of the value that each change replaces, in a `build_value_log` table."""
    last_rows, previous_rows = np.arange(agent_count), np.empty(len(agents), np.int64)
    for change in range(len(agents)):
        previous_rows[change] = last_rows[agents[change]]
        last_rows[agents[change]] = agent_count + change
    return previous_rows

"""Reading when ties end and agents depart."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import TieformError, describe_unknown, quote_value
from tieform.core.kernels import Array
from tieform.core.progress import log_warning
from tieform.io import roles
from tieform.io.cells import Cells, find_first, mask_missing
from tieform.io.node_tables import find_agent_rows
from tieform.io.table import AssemblyState, RawTable, SpellRows, get_max_time
from tieform.io.values import convert_times, parse_times

_NO_END_MARKERS = (
    *("", "inf", "+inf", "infinity", "+infinity", "9999-12-31"),
    *("present", "current", "ongoing", "now"),
)
_OPEN_YEAR = 9999


def parse_end_times(state: AssemblyState, has_dates: bool) -> tuple[Cells | None, Cells | None]:
    """Return each tie's end and each agent's departure. Either is None if there is none."""
    ends = departures = None
    if "end" in state.roles:
        ends = _parse_column(state, state.ties, state.roles["end"], "end", has_dates)
    for table in state.nodes:
        if (name := _find_departure_column(state, table)) is not None:
            state.node_roles["departure"] = name
            if (times := _parse_column(state, table, name, "departure", has_dates)) is not None:
                rows = find_agent_rows(state, table)
                departures = times.take(pa.array(rows, mask=rows < 0))
            del table.columns[name]
    if roles.is_named(key := state.options.departure) and "departure" not in state.node_roles:
        names = [name for table in state.nodes for name in table.columns]
        raise TieformError(
            f"In the node table, --departure: {describe_unknown('column', key, names)}"
        )
    if state.options.private and not (ends is None and departures is None):
        raise TieformError(
            f"{state.ties.origin}: --epsilon does not cover ties that end or agents that depart. "
            "Give --end none to use every tie that ever existed."
        )
    return ends, departures


def _find_departure_column(state: AssemblyState, table: RawTable) -> str | None:
    if (key := state.options.departure) is not None:
        return None if roles.is_declined(key) else roles.find_column(table, key)
    if roles.is_declined(state.options.end):
        return None
    return roles.find_end_time_column(table, "departure", [state.id_columns[table]])


def _parse_column(
    state: AssemblyState, table: RawTable, name: str, role: str, has_dates: bool
) -> Cells | None:
    """Parse a column of end times, with null for no end. Return None if all are null."""
    cells = table.columns[name]
    if cells.type == pa.string() or pa.types.is_floating(cells.type):
        cells = pc.if_else(mask_missing(cells, _NO_END_MARKERS).is_valid(), cells, None)
    if cells.null_count == len(cells):
        return None
    times = parse_times(replace(table, columns={name: cells}), name, state.options, has_dates, role)
    if not pa.types.is_timestamp(times.type):
        times = _mask_open_year(times)
    if (row := find_first(times.is_valid())) is None:
        return None
    if pa.types.is_timestamp(times.type) != has_dates:
        raise table.make_error(
            row,
            f"{quote_value(cells[row].as_py())} in column {quote_value(name)} is not "
            f"{'a date' if has_dates else 'a number'}, as the start times are. Write both in the "
            f"same way, or give --{role} none.",
        )
    return times


def _mask_open_year(times: Cells) -> Cells:
    """Replace 9999 by null if all the other end times are years, and there is one."""
    others = pc.if_else(pc.equal(times, _OPEN_YEAR), None, times)
    low, high = pc.min_max(others).as_py().values()
    return others if low is not None and 1000 <= low <= high <= 2200 else times


def apply_end_times(state: AssemblyState, ends: Cells | None, departures: Cells | None) -> None:
    """Set `departure_time`, and make `edges` spells that end by their agents' departures."""
    edges, arrival = state.edges, np.asarray(state.node_time)
    start, max_time = np.asarray(edges.time), get_max_time(arrival.dtype)
    end = np.full(len(edges), max_time) if ends is None else convert_times(ends, arrival.dtype)
    if (row := find_first(end < start)) is not None:
        cause = f"this tie ends at {format_time(end[row])}, before its start at "
        fix = "Correct it, or give --end none to read the network without end times."
        readings = {"ignore the end times": {"end": "none"}}
        raise state.ties.make_question(row, f"{cause}{format_time(start[row])}.", readings, fix)
    spells = state.edges = SpellRows(edges.source, edges.target, start, edges.data, end)
    if departures is None:
        return
    departure = state.departure_time = convert_times(departures, arrival.dtype)
    limit = np.minimum(departure[edges.source], departure[edges.target])
    if shortened_count := np.count_nonzero((start <= limit) & (limit < end) & (end < max_time)):
        note = "of the ties end before their own end time, when one of their agents departs."
        state.ties.notes.append(f"{shortened_count:,} {note}")
    np.minimum(end, limit, out=end)
    # Gephi accepts such a tie, and never shows it.
    if state.start_column and (late_count := np.count_nonzero(limit < start)):
        reason = "start after one of their agents has departed"
        state.ties.notes.append(note := f"Not ties: {late_count:,} of the rows, which {reason}.")
        log_warning("%s: %s To keep them, give --end none.", state.ties.origin, note)
        state.take_ties(rows := np.flatnonzero(limit >= start))
        state.edges = spells[rows]
    _check_departures(state, departure)


def _check_departures(state: AssemblyState, departure: Array) -> None:
    """Refuse a departure before a tie of that agent forms, or before its arrival."""
    start, arrival = np.asarray(state.edges.time), np.asarray(state.node_time)
    fix = "Correct it, or give --departure none to read the network without departures."
    for agents in (state.edges.source, state.edges.target):
        if (row := find_first(departure[agents] < start)) is not None:
            cause = f"this tie starts at {format_time(start[row])}, after agent "
            cause += (
                f"{state.quote_id(agents[row])} departs at {format_time(departure[agents[row]])}."
            )
            raise state.ties.make_error(row, f"{cause} {fix}")
    for table, agents in reversed(list(zip(state.nodes, state.row_agents, strict=True))):
        if (row := find_first((departure < arrival)[agents])) is not None:
            agent = agents[row]
            cause = f"agent {state.quote_id(agent)} departs at {format_time(departure[agent])}, "
            cause += f"before its arrival at {format_time(arrival[agent])}."
            raise table.make_error(row, f"{cause} {fix}")


def format_time(time: Any) -> str:
    """Return a number or a date as text for a message."""
    return str(np.datetime_as_string(time, "auto") if time.dtype.kind == "M" else time)

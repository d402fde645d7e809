"""Assigning the arrival time of each agent and the formation time of each tie."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import TieformError
from tieform.core.kernels import Array
from tieform.io import roles
from tieform.io.cells import Cells, find_first, make_cells, sample_values, trim_cells
from tieform.io.end_times import apply_end_times, parse_end_times
from tieform.io.node_tables import find_agent_rows
from tieform.io.roles import normalise_name
from tieform.io.table import AssemblyState, RawTable
from tieform.io.values import convert_times, parse_times

_NO_TIMES_HINT = "or give --time none to read the network without times."
_NO_TIMES_READINGS = {"ignore the times": {"time": "none"}}
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}(:[0-9.]+)?( ?[AaPp][Mm])?")
_TIME_GROUP = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_INFINITE_TIMES = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"}
_TIME_SET_NAMES = ("timeset", "interval", "timeinterval")
UNCERTAIN_TIME_NAMES = ("date", "year", "wave", "period")  # may be a birth date or a school year
_MIN_CONSISTENT_SHARE = 0.9


def parse_time_set(text: str, has_intervals: bool) -> list[tuple[str, str]]:
    """Return each start and end in Gephi's notation: times <[1, 2]>, intervals <[1, 2]; [5, 7]>."""
    groups = [[*map(clean_time, group.split(","))] for group in _TIME_GROUP.findall(text)]
    if has_intervals:
        return [(group[0], [*group, ""][1]) for group in groups] or [("", "")]
    return [(time, "") for group in groups for time in group] or [("", "")]


def clean_time(text: str) -> str:
    """Return a time of Gephi's without quotes, or "" if it is infinite."""
    text = text.strip(' "')
    return "" if text.lower() in _INFINITE_TIMES else text


def prepare_time_columns(state: AssemblyState) -> None:
    """Join dates with clock times, expand time sets, and default `time` to the format's column."""
    ties = state.ties
    names = {normalise_name(name): name for name in ties.columns}
    if "date" in names and "time" in names and not ties.is_export:
        date, time_of_day = (trim_cells(ties.columns[names[name]]) for name in ("date", "time"))
        if (values := sample_values(time_of_day)) and all(map(_TIME_OF_DAY.fullmatch, values)):
            date = pc.if_else(pc.equal(date, ""), None, date)
            ties.columns[names["time"]] = pc.binary_join_element_wise(date, time_of_day, " ")
            ties.notes.append(f"Times join the columns {names['date']!r} and {names['time']!r}.")
    for table in (ties, *state.nodes):
        for name in list(table.columns):
            is_time_set = normalise_name(name) in _TIME_SET_NAMES and not ties.is_export
            if is_time_set and name not in (state.ends or ()):
                _expand_time_sets(state, table, name)
    has_start = any(state.start_column in table.columns for table in (state.ties, *state.nodes))
    if has_start and state.options.time is None and not roles.is_named(state.options.wave):
        state.options = replace(state.options, time=state.start_column)


def _expand_time_sets(state: AssemblyState, table: RawTable, name: str) -> None:
    """Replace a column of Gephi's time sets by `start` and `end`. Each tie's spells are rows."""
    texts = trim_cells(table.columns[name]).to_pylist()
    groups = [group for text in texts for group in _TIME_GROUP.findall(text)]
    if not groups or "start" in table.columns:
        return
    has_intervals = all(group.count(",") == 1 for group in groups)
    times = [parse_time_set(text, has_intervals) for text in texts]
    del table.columns[name]
    state.start_column = "start"
    if table is state.ties:
        state.take_ties(np.repeat(np.arange(len(times)), [len(spells) for spells in times]))
        table, times = state.ties, [[spell] for spells in times for spell in spells]
    table.columns["start"] = make_cells([spells[0][0] for spells in times])
    if any(ends := [spells[-1][1] for spells in times]):
        table.columns.setdefault("end", make_cells(ends))


def assign_times(state: AssemblyState) -> None:
    """Set `node_time`, the time of `edges` and any end times, if any table has a time."""
    tie_times = node_times = None
    if "time" in state.roles:
        tie_times = parse_times(state.ties, state.roles["time"], state.options, False)
        tie_times = _drop_if_empty(tie_times)
    for table in state.nodes:
        if (name := _find_node_time_column(state, table)) is None:
            continue
        if (times := _parse_node_times(state, table, name, tie_times)) is None:
            state.time_candidate = name
        else:
            node_times, state.node_roles["agent's time"] = _drop_if_empty(times), name
            del table.columns[name]
    if start_times := tie_times or node_times or next(iter(state.row_times.values()), None):
        ends, departures = parse_end_times(state, _has_dates(start_times))
        _fill_times(state, node_times, tie_times, ends, departures)
        if ends or departures or state.row_times or state.wave_table:
            apply_end_times(state, ends, departures)
    elif roles.is_named(state.options.end) or roles.is_named(state.options.departure):
        cause = "--end and --departure need start times too. Name their column with --time."
        raise TieformError(f"{state.ties.origin}: {cause}")


def _find_node_time_column(state: AssemblyState, table: RawTable) -> str | None:
    if table in state.time_columns:
        return state.time_columns[table]
    key, id_column = state.options.time, state.id_columns[table]
    if key is not None:
        name = None if roles.is_declined(key) else roles.find_column(table, key)
        return None if name == id_column else name
    if table.has_header:
        return roles.find_role_column(table, "time", [id_column], state.options)
    others = (name for name in table.columns if name != id_column)
    return next((name for name in others if roles.contains_timestamps(table.columns[name])), None)


def _parse_node_times(
    state: AssemblyState, table: RawTable, name: str, tie_times: Cells | None
) -> Cells | None:
    """Return each agent's time, or None if the column is uncertain and lacks support from ties."""
    title = normalise_name(name)
    # In a nomination table, a timestamp or a start date says when the questionnaire was filled in.
    is_answer_time = state.is_survey and table.is_derived and title.startswith(("time", "start"))
    is_uncertain = is_answer_time or not table.has_header or title in UNCERTAIN_TIME_NAMES
    is_uncertain &= state.options.time is None and table not in state.time_columns
    expects_dates = title == "joined" if tie_times is None else _has_dates(tie_times)
    try:
        times = parse_times(table, name, state.options, expects_dates)
    except TieformError:
        if is_uncertain and title != "date":  # such as a year called "first"
            return None
        raise
    if table in state.time_columns:
        state.row_times[table] = times
    rows = find_agent_rows(state, table)
    times = times.take(pa.array(rows, mask=rows < 0))
    return None if is_uncertain and not _is_supported_by_ties(state, times, tie_times) else times


def _is_supported_by_ties(state: AssemblyState, node_times: Cells, tie_times: Cells | None) -> bool:
    """Return whether the ties show that `node_times` are arrivals rather than, say, births."""
    arrival, has_arrival = _unpack_times(node_times, len(state.ids), np.float64)
    rows = has_arrival[state.edges.source] & has_arrival[state.edges.target]
    source, target = arrival[state.edges.source[rows]], arrival[state.edges.target[rows]]
    if tie_times is None:  # ties must run consistently from later to earlier agents, or back
        counts = int(np.count_nonzero(source > target)), int(np.count_nonzero(source < target))
        return max(counts) >= max(3, _MIN_CONSISTENT_SHARE * sum(counts))
    formation = _unpack_times(tie_times, len(rows), np.float64)[0][rows]
    if not len(formation) or _has_dates(tie_times) != _has_dates(node_times):
        return False
    # Ties must not precede their agents, and some agent must arrive after the first tie.
    is_consistent = np.mean(np.maximum(source, target) <= formation) >= _MIN_CONSISTENT_SHARE
    return bool(is_consistent and arrival[has_arrival].max() >= formation.min())


def _fill_times(
    state: AssemblyState,
    node_times: Cells | None,
    tie_times: Cells | None,
    ends: Cells | None,
    departures: Cells | None,
) -> None:
    """Give every agent and tie a time, so that no tie is older than its ends."""
    later_times = [cells for cells in (ends, departures, *state.row_times.values()) if cells]
    columns = [cells for cells in (node_times, tie_times) if cells is not None] + later_times
    if len(set(map(_has_dates, columns))) > 1:
        raise TieformError(
            f"{state.ties.origin}: of the agents' and the ties' time columns, one has dates and "
            "the other has numbers. Write both in the same way, or name the one to use with --time."
        )
    source, target = state.edges.source, state.edges.target
    storage_type = np.float64 if any(cells.type == pa.float64() for cells in columns) else np.int64
    given, has_given = _unpack_times(node_times, len(state.ids), storage_type)
    formation, has_time = _unpack_times(tie_times, len(source), storage_type)
    known = np.concatenate([given[has_given], formation[has_time]])
    if state.start_column and state.options.time == state.start_column:  # blank: from the beginning
        unpacked = (_unpack_times(cells, len(cells), storage_type) for cells in later_times)
        known = np.concatenate([known, *(times[is_valid] for times, is_valid in unpacked)])
        given, has_given = np.where(has_given, given, known.min()), np.ones_like(has_given)
    elif tie_times is None:
        if (row := find_first(~(has_given[source] & has_given[target]))) is not None:
            agent = state.quote_id(target[row] if has_given[source[row]] else source[row])
            cause = f"this tie cannot be dated, since agent {agent} has no time."
            advice = f"Give it one, {_NO_TIMES_HINT}"
            raise state.ties.make_question(row, cause, _NO_TIMES_READINGS, advice)
    elif (row := find_first(~has_time)) is not None:
        cause = f"this tie has no time ({tie_times.null_count:,} of the rows have none)."
        advice = f"Fill it in, {_NO_TIMES_HINT}"
        raise state.ties.make_question(row, cause, _NO_TIMES_READINGS, advice)
    arrival, is_timed = np.where(has_given, given, known.max()), has_given.copy()
    formation[~has_time] = known.max()  # so that a tie without a time moves no agent
    for end in (source, target):
        np.minimum.at(arrival, end, formation)
        is_timed[end] = True
    if not has_time.all():
        formation = np.where(has_time, formation, np.maximum(arrival[source], arrival[target]))
        state.ties.notes.append("A tie with no time of its own has that of its later agent.")
    state.moved_count = int(np.count_nonzero(has_given & (arrival < given)))
    state.undated_count = int(np.count_nonzero(~is_timed))
    data_type: Any = "datetime64[us]" if _has_dates(columns[0]) else storage_type
    state.node_time = arrival.view(data_type)
    if departures is not None:  # an agent without a time or a tie arrives by its departure
        latest = np.minimum(state.node_time, convert_times(departures, state.node_time.dtype))
        state.node_time[~is_timed] = latest[~is_timed]
    state.edges = replace(state.edges, time=formation.view(data_type))
    last_time = formation.max(initial=arrival.max())
    span, noun = np.array([arrival.min(), last_time]).view(data_type), "numbers"
    if _has_dates(columns[0]):
        span, noun = np.datetime_as_string(span, "auto"), "dates"
    state.ties.notes.insert(0, f"Times are {noun}, from {span[0]} to {span[1]}.")


def sort_by_time(state: AssemblyState) -> None:
    """Put the agents and the ties in stable order of time."""
    if state.edges.time is not None and (order := _find_sort_order(state.edges.time)) is not None:
        state.edges = state.edges[order]
    if state.node_time is not None and (order := _find_sort_order(state.node_time)) is not None:
        new_indexes = np.empty(len(order), np.int32)
        new_indexes[order] = np.arange(len(order))
        state.reindex_agents(state.ids.take(order), new_indexes)
        state.node_time = state.node_time[order]
        if state.departure_time is not None:
            state.departure_time = state.departure_time[order]


def _find_sort_order(times: Array) -> Array | None:
    """Return the indexes that sort `times` stably, or None if they are sorted."""
    if np.all(times[1:] >= times[:-1]):
        return None
    if times.dtype.kind != "f":
        # Sorting one integer that packs the time and the row is much faster than a stable argsort.
        ticks, row_bits = times.view(np.int64), len(times).bit_length()
        offsets = (ticks - ticks.min()).view(np.uint64)
        offsets //= np.gcd.reduce(offsets)  # dates are microseconds, but few are that precise
        if int(offsets.max()).bit_length() + row_bits < 64:
            keys = offsets.view(np.int64) << row_bits | np.arange(len(times))
            return np.sort(keys) & ((1 << row_bits) - 1)
    return np.argsort(times, kind="stable")


def _has_dates(times: Cells) -> bool:
    return pa.types.is_timestamp(times.type)


def _drop_if_empty(times: Cells) -> Cells | None:
    return None if times.null_count == len(times) else times


def _unpack_times(times: Cells | None, length: int, storage_type: Any) -> tuple[Array, Array]:
    """Return the times as plain numbers of type `storage_type`, and which of them are present."""
    if times is None:
        return np.zeros(length, storage_type), np.zeros(length, bool)
    numbers = times.cast(pa.int64()) if _has_dates(times) else times
    return numbers.fill_null(0).to_numpy().astype(storage_type), times.is_valid().to_numpy()

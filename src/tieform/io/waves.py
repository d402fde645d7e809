"""Reading a panel: the order of its waves, their agents, and the pairs that they do not observe."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tieform.core.errors import TieformError, quote_value
from tieform.core.integer_sets import compute_difference, compute_union
from tieform.core.kernels import Array
from tieform.io import cells as cell_ops
from tieform.io.dates import is_date
from tieform.io.inputs import AmbiguousInputError
from tieform.io.table import AssemblyState, PairCode, SpellRows, get_max_time
from tieform.io.values import parse_times
from tieform.network.audit import format_count
from tieform.network.columns import to_text
from tieform.network.history import History
from tieform.network.panel import PairSet, Panel, Wave, encode_pairs

MAX_WAVES = 1000
_BEFORE_AND_AFTER_LABELS = ({"pre", "post"}, {"pretest", "posttest"}, {"before", "after"})


def index_waves(state: AssemblyState) -> None:
    """Set `panel` and `row_times`, make each row a spell of one wave, and set coded pairs aside."""
    name = state.roles["wave"]
    columns = {state.ties: name} | state.time_columns
    texts = [cell_ops.mask_missing(table.columns[column]) for table, column in columns.items()]
    for (table, column), cells in zip(columns.items(), texts, strict=True):
        if (row := cell_ops.find_first(cells.is_null())) is not None:
            cause = f"there is no wave in column {quote_value(column)}."
            raise table.make_error(row, f"{cause} Fill it in, or delete the row.")
    file_numbers = cell_ops.convert_to_text(cell_ops.make_cells(np.arange(state.file_count) + 1))
    codes, distinct = cell_ops.encode_text(cell_ops.concatenate_text([*texts, file_numbers]))
    if len(distinct) > MAX_WAVES:
        raise AmbiguousInputError(
            f"{state.ties.origin}: column {quote_value(name)} has {len(distinct):,} waves, and the "
            f"limit is {MAX_WAVES:,}.",
            {"it holds the times of ties": {"time": name}},
            f"If it holds the times of ties, give --time {name!r}.",
        )
    tie_codes, *node_codes, _ = np.split(codes, np.cumsum([len(cells) for cells in texts]))
    label_times, labels = _parse_labels(state, distinct, tie_codes)
    times, first_codes, waves = np.unique(label_times, return_index=True, return_inverse=True)
    state.panel = Panel(times, tuple(Wave(labels[code]) for code in first_codes))
    is_surveyed = np.isin(np.arange(len(times)), waves[tie_codes])
    is_surveyed |= np.isin(times, np.arange(state.file_count) + 1) if state.file_count else False
    for (table, column), codes in zip(state.time_columns.items(), node_codes, strict=True):
        is_surveyed[waves[codes]] |= table.is_derived
        if (row := cell_ops.find_first(~is_surveyed[waves[codes]])) is not None:
            cause = f"wave {quote_value(labels[codes[row]])} is not among those of the ties in"
            fix = "Name the waves alike in both, or delete its rows. If the wave was observed and "
            fix += "had no ties, give it one row there from an agent to itself."
            raise table.make_error(row, f"{cause} {state.ties.origin}. {fix}")
        state.row_times[table] = cell_ops.make_cells(label_times[codes])
        del table.columns[column]
    ends, waves = np.append(times[1:], get_max_time(times.dtype)), waves[tie_codes]
    state.edges = SpellRows(state.edges.source, state.edges.target, times[waves], {}, ends[waves])
    if (pair_codes := state.pair_codes) is not None:
        for code in (PairCode.MISSING, PairCode.STRUCTURAL_ZERO, PairCode.STRUCTURAL_ONE):
            state.coded_pairs.append((code, state.edges[pair_codes == code]))
        rows = np.flatnonzero(pair_codes == PairCode.OBSERVED)
        state.take_ties(rows)
        state.edges = state.edges[rows]


def _parse_labels(state: AssemblyState, texts: pa.Array, tie_codes: Array) -> tuple[Array, Any]:
    """Return the time and the label of each distinct value of the wave columns."""
    labels, name = texts.to_pylist(), state.roles["wave"]
    tie_labels = labels[: tie_codes.max(initial=-1) + 1] or labels
    value_count = sum(cell_ops.is_number(label) or is_date(label) for label in tie_labels)
    if 2 * value_count <= len(tie_labels) or all(map(_is_school_year, tie_labels)):
        return _number_labels(labels, state.ties.notes), labels

    for label in labels[len(tie_labels) :]:
        if not (cell_ops.is_number(label) or is_date(label)):
            raise TieformError(
                f"Wave {quote_value(label)} of the node table is not among those of the ties in "
                f"{state.ties.origin}, such as {quote_value(labels[0])}. "
                "Name the waves alike in both."
            )

    def locate(code: int) -> str:
        row = cell_ops.find_first(tie_codes == code)
        return "or its node table" if row is None else locate_tie(row)

    locate_tie, columns = state.ties.locate, {name: cell_ops.make_cells(texts)}
    table = replace(state.ties, columns=columns, locate=locate)
    parsed = parse_times(table, name, state.options, False, "wave")
    if (code := cell_ops.find_first(parsed.is_null())) is not None:
        raise table.make_error(
            code, f"{quote_value(labels[code])} is no wave, but a missing value."
        )
    times = (
        cell_ops.try_cast(parsed, pa.int64()) if parsed.type == pa.float64() else None
    ) or parsed
    times = times.to_numpy()
    return times, list_time_labels(times)


def _is_school_year(label: str) -> bool:
    """Return whether `label` has the form 2019/20 or 2019-2020."""
    match = re.fullmatch("([0-9]{4})[-/\u2013](?:[0-9]{2})?([0-9]{2})", label)
    return match is not None and (int(match[1]) + 1) % 100 == int(match[2])


def _number_labels(labels: list[str], notes: list[str]) -> Array:
    """Return each label's position from 1. Labels that differ only in case or spaces share one."""
    codes, keys = pd.factorize(
        np.array(["".join(text.casefold().split()) for text in labels], object)
    )
    years = [re.findall("(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])", key) for key in keys]
    ranks = [int(found[0]) for found in years] if all(years) else [0] * len(keys)
    if len({re.sub("[0-9]{1,9}", "", key, count=1) for key in keys}) == 1:  # W2, W10
        ranks = [int(re.findall("[0-9]{1,9}", f"{key} 0")[0]) for key in keys]
    if set(keys) in _BEFORE_AND_AFTER_LABELS:
        ranks = [int(key.startswith(("post", "after"))) for key in keys]
    if len(set(ranks)) < len(ranks):
        order = "year, then of first appearance" if all(years) else "first appearance"
        notes.append(f"The waves are in order of {order}. For another order, number them.")
    return np.argsort(np.argsort(ranks, kind="stable"))[codes] + 1


def list_time_labels(times: Array) -> Any:
    """Return the labels of waves that are named by their `times`: numbers, or dates as text."""
    return (np.datetime_as_string(times, "auto") if times.dtype.kind == "M" else times).tolist()


def assign_presence(state: AssemblyState, panel: Panel) -> None:
    """Set `node_time` and `departure_time` from each agent's first and last wave."""
    is_present = _find_participants(state, panel)[1]
    ends = np.append(panel.times, get_max_time(panel.times.dtype))
    state.node_time = panel.times[is_present.argmax(axis=0)]
    state.departure_time = ends[len(panel) - is_present[::-1].argmax(axis=0)]


def _find_participants(state: AssemblyState, panel: Panel) -> tuple[Array, Array]:
    """Return, by wave and agent, who answered and who is present.

    An agent is absent only from a wave in which it has no tie, and for which a node table lists
    others. If it is only a target there, or has no row of nominations, it did not answer.
    """
    is_present, has_answered = (_find_listed(state, panel, derived) for derived in (False, True))
    is_present[:, ~is_present.any(axis=0)] = True
    waves = panel.times.searchsorted(np.asarray(state.edges.time))
    is_present[waves, state.edges.source] = True
    has_answered &= is_present
    is_present[waves, state.edges.target] = True
    return has_answered, is_present


def _find_listed(state: AssemblyState, panel: Panel, is_derived: bool) -> Array:
    """Return which agents the node tables list in each wave: all, if they list none."""
    is_listed = np.zeros((len(panel), len(state.ids)), bool)
    for table, agents in zip(state.nodes, state.row_agents, strict=True):
        if table in state.row_times and table.is_derived == is_derived and not state.is_unnamed:
            is_listed[panel.times.searchsorted(state.row_times[table].to_numpy()), agents] = True
        elif is_derived and table.is_derived and state.is_survey:  # one row for all waves
            is_listed[:, agents] = True
    is_listed[~is_listed.any(axis=1)] = True
    return is_listed


def build_panel(state: AssemblyState, panel: Panel, directed: bool) -> Panel:
    """Return `panel` with the pairs that each wave does not observe."""
    has_answered, is_present = _find_participants(state, panel)
    waves = []
    for index, (time, wave) in enumerate(zip(panel.times, panel.waves, strict=True)):
        keys = {code: np.empty(0, np.int64) for code in PairCode}
        for code, rows in state.coded_pairs:
            keys[code] = compute_union(keys[code], _encode_wave(rows, time, directed))
        for code in (PairCode.MISSING, PairCode.STRUCTURAL_ZERO):
            if len(keys[code]):  # without direction, the reverse pair may be a tie
                keys[code] = compute_difference(
                    keys[code], _encode_wave(state.edges, time, directed)
                )
        absent = np.flatnonzero(~is_present[index])
        is_by_row = directed or state.is_survey
        sources = np.flatnonzero(~has_answered[index]) if is_by_row else absent
        missing = PairSet(keys[PairCode.MISSING], sources, absent if directed else sources)
        zeros, ones = keys[PairCode.STRUCTURAL_ZERO], keys[PairCode.STRUCTURAL_ONE]
        waves.append(Wave(wave.label, missing, PairSet(zeros), PairSet(ones)))
    return Panel(panel.times, tuple(waves))


def _encode_wave(rows: Any, time: Any, directed: bool) -> Array:
    """Return the keys of the pairs among `rows` that have this `time`, without loops."""
    is_selected = (rows.time == time) & (rows.source != rows.target)
    source, target = rows.source[is_selected], rows.target[is_selected]
    keys = encode_pairs(source, target)
    return keys if directed else np.append(keys, encode_pairs(target, source))


def describe_panel(history: History, panel: Panel, has_wave_column: bool) -> list[str]:
    """Return the audit's notes on the waves."""
    tie_counts = np.asarray(history.ties.time).searchsorted(panel.times, "right")
    tie_counts -= history.endings.time.searchsorted(panel.times, "right")
    listing = ", ".join(
        f"{to_text(wave.label)} ({format_count(count, 'tie')})"
        for wave, count in zip(panel.waves, tie_counts.tolist(), strict=True)
    )
    note = f"This is a panel of {format_count(len(panel), 'wave')}: {listing}. "
    note += "Each is a complete observation, and the network is the last, or that of --at WAVE."
    notes = [
        note + " To accumulate the ties instead, name that column with --time." * has_wave_column
    ]
    for wave in panel.waves:
        counts = {
            "pairs that are missing": len(wave.missing.keys),
            "structural zeros": len(wave.structural_zeros.keys),
            "structural ones": len(wave.structural_ones.keys),
            "agents that are absent or did not answer": len(wave.missing.sources),
        }
        if parts := [f"{subject}: {count:,}" for subject, count in counts.items() if count]:
            notes.append(
                f"In wave {to_text(wave.label)}, not counted in changes are {'; '.join(parts)}."
            )
    return notes

"""Edge lists: tables with one tie in each row."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import quote_value
from tieform.io import roles
from tieform.io.cells import is_mostly_numbers, make_cells, match_any, trim_cells, try_cast
from tieform.io.identifiers import NO_ANSWER_WORDS
from tieform.io.inputs import AmbiguousInputError, ReadOptions
from tieform.io.layouts import grid as grids
from tieform.io.layouts.grid import GROUP_WORDS, PERSON_WORDS, SAMPLE_SIZE, Grid
from tieform.io.roles import find_named_ends, normalise_name
from tieform.io.table import NetworkTables, RawTable, build_two_mode_nodes

_MIN_OVERLAP = 0.3  # the Jaccard index of two columns that may hold the same set of agents
_MAX_LOOP_SHARE = 0.02


def read_edges(grid: Grid, options: ReadOptions) -> NetworkTables:
    """Read a grid as an edge list, with or without a header."""
    if len(grid.top_row) < 2:
        cause = "A tie needs two agents, separated by a comma, a semicolon, a tab or a space."
        raise grid.body.make_error(-1, f"{quote_value(grid.top_row[0])} is not a tie. {cause}")
    if grid.has_header is None and (tables := _read_with_count_row(grid, options)):
        return tables
    table = _split_header(grid, options)
    ends = None if table.has_header or options.has_ends else _find_positional_ends(table, options)
    ends = ends or roles.find_end_columns(table, options)
    implies_direction = normalise_name(ends[0]).startswith(roles.DIRECTED_END_NAMES)
    tables = NetworkTables("an edge list", table, ends=ends, implies_direction=implies_direction)
    tables.is_survey = normalise_name(ends[0]).startswith(("ego", "nominator", "respondent"))
    if options.layout == "two-mode":
        return _split_modes(tables, ends, options)
    if options.layout is None and _can_be_two_mode(table, ends):
        raise AmbiguousInputError(
            f"{table.origin}: some identifiers are in both {ends[0]!r} and {ends[1]!r}.",
            {
                "the two columns hold different sets of agents": {"layout": "two-mode"},
                "an identifier is the same agent in both": {"layout": "edges"},
            },
        )
    return tables


def _split_modes(
    tables: NetworkTables, ends: tuple[str, str], options: ReadOptions
) -> NetworkTables:
    """Make the two columns different sets of agents, prefixing their identifiers if necessary."""
    table = tables.ties
    default_codes = () if "none" in options.missing_values else NO_ANSWER_WORDS
    codes = ["", *options.missing_codes, *default_codes]
    modes = [trim_cells(table.columns[end]) for end in ends]
    if all(map(is_mostly_numbers, modes)) or pc.any(pc.is_in(modes[0], modes[1].unique())).as_py():
        prefixes = ends if table.has_header else ("row", "column")
        modes = [
            pc.if_else(match_any(ids, codes), ids, pc.binary_join_element_wise(prefix, ids, " "))
            for prefix, ids in zip(prefixes, modes, strict=True)
        ]
        table.notes.append("Agents are named '{} 1', '{} 1' and so on.".format(*prefixes))
    table.columns |= dict(zip(ends, modes, strict=True))
    distinct = (ids.filter(pc.invert(match_any(ids, codes))).unique() for ids in modes)
    nodes = replace(build_two_mode_nodes(table.origin, *distinct), is_derived=True)
    return replace(tables, format="a two-mode edge list", nodes=[nodes], directed=False, ends=ends)


def _split_header(grid: Grid, options: ReadOptions) -> RawTable:
    """Return the table below the header, if any. Default column names count as no header."""
    if grid.ragged_error:
        raise grid.ragged_error
    top_row, columns = grid.top_row, list(grid.body.columns.values())
    has_known_names = grids.is_known_header(top_row, options, for_ties=True)
    has_header = grids.infer_tie_header(grid, options, has_known_names, id_count=2)
    is_numbered = top_row == [*map(str, range(len(top_row)))]
    if is_numbered and grid.has_header is None and not options.private:
        # pandas numbers the columns by default, which is detectable only above text.
        has_header = not (is_mostly_numbers(columns[0]) or grids.contains_any(columns[:2], top_row))
    if has_header is None:
        raise grids.make_header_error(grid, find_named_ends(top_row) or top_row[:2])
    has_default_names = has_header and all(re.fullmatch(r"V\d+|X\d+|\d*", name) for name in top_row)
    columns = columns if top_row[0] else columns[1:]  # without the row names
    if has_default_names and len(columns) > 2 and not options.has_ends:
        return grids.build_grid([], columns, grid.body).body
    return grid.get_table(has_header)


def _read_with_count_row(grid: Grid, options: ReadOptions) -> NetworkTables | None:
    """Read an edge list whose first row holds the agent count and tie count, or return None."""
    counts = [int(cell) for cell in grid.top_row if re.fullmatch("[0-9]{1,8}", cell)]
    has_counts = 1 < len(counts) == sum(map(bool, grid.top_row))
    has_counts = has_counts and len(grid.body) in (counts[-1], 2 * counts[-1])  # or both ways
    if not has_counts or len(set(counts[:-1])) > 1 or options.has_ends or options.private:
        return None
    ends = list(grid.body.columns)[:2]
    ids = set().union(*(trim_cells(grid.body.columns[end]).unique().to_pylist() for end in ends))
    first_id = 0 if "0" in ids else 1
    is_in_range = all(agent.isdecimal() and int(agent) < first_id + counts[0] for agent in ids)
    if counts[0] != len(ids) and not (is_in_range and counts[0] <= 2 * len(ids)):
        return None
    if len(counts) == len(grid.top_row) and is_in_range and counts[-1] <= counts[0]:
        raise grid.body.make_question(
            -1,
            "this row may give the numbers of agents and ties. If so, delete it.",
            {"it is a tie": {"source": 1, "target": 2}},
            "If it is a tie, give --source 1 and --target 2.",
        )
    tables = read_edges(replace(grid, has_header=False, ragged_error=None), options)
    if is_in_range:
        all_ids = make_cells(np.arange(counts[0]) + first_id)
        tables.nodes = [RawTable(grid.body.origin, {"id": all_ids})]
    tables.ties.notes.append("The first row was read as the numbers of agents and ties.")
    return tables


def _find_positional_ends(table: RawTable, options: ReadOptions) -> tuple[str, str] | None:
    """Without a header, return the two columns that hold agents, unless they are the first two."""
    if len(names := list(table.columns)[:5]) == 2:
        return None
    rows = np.arange(0, len(table), len(table) // SAMPLE_SIZE + 1)
    sample = [trim_cells(table.columns[name].take(rows)) for name in names]
    ids = [set(cells.to_pylist()) for cells in sample]
    pairs = list(combinations(range(len(names)), 2))
    overlaps = {(i, j): len(ids[i] & ids[j]) / max(len(ids[i] | ids[j]), 1) for i, j in pairs}
    times = try_cast(sample[0], pa.float64())
    is_sorted = times is not None and len(ids[0]) > 1 and np.all(np.diff(times.to_numpy()) >= 0)
    # If the first two columns share agents, only a sorted first column (a time) is ambiguous.
    candidates = [(1, 2)] * bool(is_sorted) if overlaps[0, 1] else pairs
    min_overlap = max(_MIN_OVERLAP, 0.75 * overlaps[0, 1]) if overlaps[0, 1] else 0
    alternatives = [
        (i, j)
        for i, j in candidates
        if overlaps[i, j] > min_overlap
        and pc.mean(pc.equal(sample[i], sample[j])).as_py() <= _MAX_LOOP_SHARE
    ]
    are_timestamps = [roles.contains_timestamps(cells) for cells in sample[:2]]
    is_counter = alternatives and is_sorted and not overlaps[0, 1] and overlaps[1, 2] > _MIN_OVERLAP
    is_time_first = are_timestamps == [True, False] or is_counter
    if is_time_first and set(alternatives) <= {(1, 2)} and not options.private:
        return names[1], names[2]
    if alternatives or options.private:
        readings = {
            f"the agents are in columns {i + 1} and {j + 1}": {"source": i + 1, "target": j + 1}
            for i, j in [(0, 1), *alternatives]
        }
        raise AmbiguousInputError(f"{table.origin}: the table has no header.", readings)
    return None


def _can_be_two_mode(table: RawTable, ends: tuple[str, str]) -> bool:
    """Return whether the columns share identifiers, although they seem to hold different sets."""
    names = [normalise_name(end) for end in ends]
    if table.is_export or (find_named_ends(ends) and names[0] != "v1"):
        return False
    is_group = [bool(re.match(GROUP_WORDS, name)) for name in names]
    if all(re.match(PERSON_WORDS, name) for name in names) and not any(is_group):
        return False
    modes = [trim_cells(table.columns[end][:SAMPLE_SIZE]) for end in ends]
    small, large = sorted((set(ids.to_pylist()) for ids in modes), key=len)
    if is_group[0] != is_group[1]:
        return bool(small & large)
    # Two modes that are numbered separately both count up from 0 or 1, to different sizes.
    is_renumbered = any(
        all(ids == set(map(str, range(first, first + len(ids)))) for ids in (small, large))
        for first in (0, 1)
    )
    has_loop = pc.any(pc.equal(*modes)).as_py()
    if table.has_header and has_loop and all(agent.isdecimal() for agent in small | large):
        # Chance matches look like loops, and many identifiers exceed all of the other column's.
        limit = max(map(int, small))
        if sum(int(agent) > limit for agent in large) >= max(3, len(large) / 5):
            return True
    return is_renumbered and 2 < 2 * len(small) <= len(large) and (table.has_header or has_loop)

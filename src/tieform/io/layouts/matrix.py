"""Adjacency matrices and two-mode matrices, with or without names."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import quote_value
from tieform.core.kernels import Array
from tieform.io import cells as cell_ops
from tieform.io.cells import MISSING_MARKERS, is_number, make_cells, normalise_text
from tieform.io.inputs import AmbiguousInputError, ReadOptions
from tieform.io.layouts.grid import ATTRIBUTE_NAME, PERSON_WORDS, Grid
from tieform.io.roles import find_named_ends, is_total, normalise_name
from tieform.io.table import (
    CodedMatrix,
    NetworkTables,
    PairCode,
    RawTable,
    build_matrix_ties,
    build_two_mode_nodes,
)
from tieform.io.values import convert_booleans

_CHECK_MARKS = {"x", "×", "✓", "✔"}
_DECIMALS = ("", ".0", ".00", ",00", f".{'0' * 18}e+00")  # the last is that of numpy.savetxt
_BINARY = {*_CHECK_MARKS, *cell_ops.BOOLEANS, *map("".join, product("01", _DECIMALS))}
_SIENA_CODES = {"9", "10", "11"}
_ID_HEADING = re.compile(f"id|({PERSON_WORDS})(id)?")
_MAX_EDGE_LIST_WIDTH = 4  # without a header


def match_layouts(grid: Grid, options: ReadOptions) -> dict[str, bool]:
    """Return the matrix layouts that fit `grid`, each with whether it is certain."""
    if len(grid.top_row) < 3 or not len(grid.body):
        return {"matrix": True} if len(grid.top_row) > 3 and not grid.top_row[0] else {}
    # The limit never truncates a square matrix, and keeps a long edge list cheap.
    cells, rows, columns = _split_names(grid, options, row_limit=2 * len(grid.top_row) + 1000)
    counts = pd.Series(cells.ravel("K"), dtype=object).value_counts().drop("", errors="ignore")
    word_count = counts[[not _is_entry(cell) for cell in counts.index]].sum()
    if 2 * word_count >= max(counts.sum(), 1):
        return {}
    (height, width), row_set, column_set = cells.shape, set(rows), set(columns)
    if 2 * len(shared := row_set & column_set) > max(len(row_set), width):
        # Numbered rows and columns of different lengths are as likely to be two modes.
        is_nested = shared in (row_set, column_set) and not all(map(is_number, rows + columns))
        return {"matrix": row_set == column_set or is_nested, "two-mode": False}
    if word_count or grid.ragged_error or not _is_unique(rows):
        return {}
    is_binary = _list_values(counts.index.to_numpy()) - set(options.missing_codes) <= _BINARY
    if find_named_ends(grid.top_row):  # an edge list, or agents named "source" and "target"
        return {"matrix": False} if height == width and is_binary else {}
    # A diagonal of blanks among many blanks is no evidence, since adjacency lists have one too.
    has_diagonal = _has_empty_diagonal(cells) and (is_binary or counts.sum() >= 0.6 * cells.size)
    is_sparse = is_binary or counts.get("0", 0) >= 0.3 * counts.sum()
    is_wide = width > _MAX_EDGE_LIST_WIDTH
    if height == width and not (rows and columns):  # names on one side at most
        is_certain = is_binary or has_diagonal or (is_wide and is_sparse)
        return {"matrix": is_certain} if is_certain or is_wide or is_sparse else {}
    if height == width and _has_empty_diagonal(cells):  # the names may be spelled differently
        return {"matrix": False, "two-mode": False}
    if rows and columns:
        # Below a blank corner, numbered rows may be the row names of an edge list.
        has_counts = not grid.top_row[0] and not any(map(is_number, rows))
        is_certain = has_counts or (is_binary and (width > 2 or not grid.top_row[0]))
        is_certain &= all(map(is_number, shared))
        if grid.top_row[0] and all(map(is_number, columns)):  # as in "person,2001,2002"
            return {"two-mode": is_certain}
    else:  # an empty diagonal may belong to a square matrix that has lost some rows
        is_certain = is_binary and width > 2 and not has_diagonal and not options.private
    return {"two-mode": is_certain} if is_certain or is_sparse else {}


def is_two_mode_matrix(grid: Grid, layout: str, options: ReadOptions) -> bool:
    """Return whether `layout` is "two-mode" and `grid` is a matrix rather than a list of pairs."""
    top_row = grid.top_row
    if layout != "two-mode" or options.has_ends or len(top_row) < 3:
        return False
    if find_named_ends(top_row) and top_row[0]:
        return False
    return len(top_row) > _MAX_EDGE_LIST_WIDTH or bool(match_layouts(grid, options))


def read_matrix(grid: Grid, layout: str, options: ReadOptions) -> NetworkTables:
    """Read a grid as a matrix of the given `layout`."""
    if grid.ragged_error:
        raise grid.ragged_error
    cells, rows, columns = _split_names(grid, options)
    if not cells.size:
        raise grid.body.make_error(-1, "it names the columns of a matrix, but no rows follow.")
    table, (height, width) = grid.get_table(has_header=bool(columns)), cells.shape
    _check_names(table, rows, "row")
    _check_names(table, columns, "column")
    is_unnamed, is_two_mode = not rows and not columns, layout == "two-mode"
    row_numbers, column_numbers = ([*map(str, range(1, size + 1))] for size in cells.shape)
    if is_two_mode and options.private and not (rows and columns):
        raise table.make_error(0, "with --epsilon, name the rows and the columns of two modes.")
    if is_two_mode:
        rows, columns = rows or row_numbers, columns or column_numbers
        if set(rows) & set(columns):
            rows = [f"row {name}" for name in rows]
            columns = [f"column {name}" for name in columns]
        nodes = build_two_mode_nodes(table.origin, rows, columns)
    else:
        if not set(rows) & set(columns):
            if height != width:
                cause = f"the matrix has {height:,} rows and {width:,} columns."
                readings = {"rows and columns are different sets of agents": {"layout": "two-mode"}}
                advice = "If they are different agents, give --layout two-mode."
                raise table.make_question(0, cause, readings, advice)
            rows = columns = rows or columns or row_numbers
        attributes = _find_attribute_columns(cells, rows, columns, options)
        cells = cells[:, [name not in attributes for name in columns]]
        columns = [name for name in columns if name not in attributes]
        ids = list(dict.fromkeys(rows + columns))
        nodes = RawTable(table.origin, {"id": make_cells(ids)}, has_semicolons=table.has_semicolons)
        for name, texts in attributes.items():
            nodes.columns[name] = make_cells([*texts, *[""] * (len(ids) - height)])
        if rows == columns and {cell.lower() for cell in cells.diagonal()} <= _CHECK_MARKS:
            np.fill_diagonal(cells, "0" if _list_values(cells) - _CHECK_MARKS else "")  # not ties
        if unmatched := sorted(set(rows) ^ set(columns)):
            table.notes.append(f"Without a row or a column: {quote_value(unmatched)}.")
    values, codes = _parse_cells(table, cells, layout, options)
    source, target = np.nonzero(np.nan_to_num(values))
    ends = pa.array(rows).take(source), pa.array(columns).take(target)
    ties = build_matrix_ties(table.origin, *ends, values[source, target])
    ties = replace(ties, locate=lambda tie: table.locate(int(source[tie])), notes=table.notes)
    coded_matrix = CodedMatrix(codes, rows, columns, values)
    if is_two_mode:
        return NetworkTables("a two-mode matrix", ties, [nodes], False, coded_matrix=coded_matrix)
    tables = NetworkTables(
        "an adjacency matrix, with ties from row to column",
        ties,
        [nodes],
        coded_matrix=coded_matrix,
    )
    has_both_triangles = bool(np.any(source < target) and np.any(source > target))
    return replace(tables, implies_direction=has_both_triangles, is_unnamed=is_unnamed)


def _find_attribute_columns(
    cells: Array, rows: list[str], columns: list[str], options: ReadOptions
) -> dict[str, Array]:
    """Return the columns without a row that differ from agents in their names or their values."""
    extras = {name: cells[:, index] for index, name in enumerate(columns) if name not in rows}
    inner = set(cells[:, [name in rows for name in columns]].ravel()) if extras else set()
    styles = {(is_number(name), name.islower()) for name in rows}
    return {
        name: texts
        for name, texts in extras.items()
        if ATTRIBUTE_NAME.fullmatch(name.lower())
        or (len(styles) == 1 and (is_number(name), name.islower()) not in styles)
        or (inner.isdisjoint([*texts]) and len(set(texts)) > 1 and not options.private)
        if name != "id" and not is_number(name) and len(extras) == len(columns) - len(rows)
    }


def _is_entry(text: str) -> bool:
    return is_number(text) or text.lower() in _BINARY or text.lower() in MISSING_MARKERS


def _list_values(cells: Array) -> set[str]:
    return {cell.lower() for cell in set(cells.ravel("K").tolist())} - set(MISSING_MARKERS)


def _has_empty_diagonal(cells: Array) -> bool:
    return all(
        re.fullmatch(r"[0.,]+(e\+00)?|false", cell) for cell in _list_values(cells.diagonal())
    )


def _is_unique(names: Collection[str]) -> bool:
    return len(set(names) - {""}) == len(names)


def _split_names(
    grid: Grid, options: ReadOptions, row_limit: int | None = None
) -> tuple[Array, list[str], list[str]]:
    """Return the cells as a 2-D array of text, and the names of the rows and columns, if any."""
    parts = (cell_ops.convert_to_text(cells[:row_limit]) for cells in grid.body.columns.values())
    chunks = [grid.top_row, *(chunk for cells in parts for chunk in cells.chunks)]
    codes, texts = cell_ops.encode_text(pa.chunked_array(chunks, pa.string()))
    cells = np.array(normalise_text(make_cells(texts)).to_pylist(), object)[codes]
    width = len(grid.top_row)
    top_row, cells = list(cells[:width]), cells[width:].reshape(width, -1).T
    if top_row == [*cells[:, 0], ""]:  # the header begins one cell too early
        top_row = ["", *top_row[:-1]]
    has_header = grid.has_header
    if has_header is None:
        all_cells = np.vstack([np.array(top_row, object), cells])
        has_words = not all(map(_is_entry, top_row[1:]))
        has_header = has_words or _has_numeric_header(grid, all_cells, options)
        cells = cells if has_header else all_cells
    row_names = list(cells[:, 0])
    if has_header and _ID_HEADING.fullmatch(normalise_name(top_row[0])):
        has_numbers = _is_unique(row_names)
    else:  # counts are seldom distinct in many rows, but a square table needs all its columns
        is_long = has_header and len(row_names) > 5 and _is_unique(row_names)
        has_numbers = len(row_names) != width and (is_long or _can_label(row_names, cells[:, 1:]))
    if all(map(_is_entry, row_names)) and not (has_numbers or (has_header and not top_row[0])):
        return cells, [], top_row if has_header else []
    columns = top_row[1:] if has_header else []
    # R rewrites column names as X1, V1 or Ann.Lee, or else numbers them from V1.
    names = {f"{prefix}{i}": name for prefix in "vx" for i, name in enumerate(row_names, 1)}
    prefixes = ["v", "x", ""]
    values = _list_values(cells[:, 1:]) if columns and not options.private else set()
    if "0" in values and (values <= _BINARY or _has_empty_diagonal(cells[:, 1:])):
        # A checklist question has a column for each agent, as in friend_1 or Q3_Ann.
        prefix = normalise_name(columns[0]).removesuffix(normalise_name(row_names[0]))
        prefixes += [prefix] if re.fullmatch(rf"({PERSON_WORDS}|advice|q\d+)s?", prefix) else []
    names |= {prefix + normalise_name(name): name for prefix in prefixes for name in row_names}
    restored = [names.get(normalise_name(name), name) for name in columns]
    is_rewritten = set(columns) != set(row_names) == set(restored)
    return cells[:, 1:], row_names, restored if is_rewritten else columns


def _is_consecutive(names: list[str]) -> bool:
    first = int(names[0]) if re.fullmatch("[0-9]{1,18}", names[0]) else 0
    return names == [str(first + index) for index in range(len(names))]


def _can_label(names: list[str], rest: Array) -> bool:
    """Return whether numeric `names` differ in form from `rest`, the cells that they would name."""
    if len(names) < 3 or not _is_unique(names):
        return False
    if rest.shape[0] == rest.shape[1] and (_is_consecutive(names) or _has_empty_diagonal(rest)):
        return True
    return _list_values(rest) <= _BINARY and len(set(names) - _BINARY) > 1


def _has_numeric_header(grid: Grid, cells: Array, options: ReadOptions) -> bool:
    """Return whether the first row of `cells`, which holds numbers, names the columns."""
    (corner, *names), row_names, inner = cells[0], list(cells[1:, 0]), cells[1:, 1:]
    if not _is_unique(names):
        return False
    if not _is_entry(corner):  # "id,1,2" is a header, and "Ann,0,2" is not
        return bool(_ID_HEADING.fullmatch(normalise_name(corner))) or all(map(is_number, row_names))
    # The corner may belong to the diagonal of a weighted matrix without names.
    is_diagonal = len(names) == len(row_names) and set(cells.diagonal()) == {corner}
    is_mirrored = names == row_names and len(names) > 2 and not grid.ragged_error
    if not corner:
        is_header = not is_diagonal or _is_consecutive(names) or _list_values(inner) <= _BINARY
        is_header = is_header or (is_mirrored and not np.array_equal(inner, inner.T))
    elif is_mirrored:
        is_header = _list_values(inner) <= _BINARY and len(set(names) - _BINARY) > 1
    else:
        is_header = len(row_names) == len(cells[0]) and _can_label(list(cells[0]), cells[1:])
    is_resolved = corner not in ("", "0") or (corner and options.layout)
    is_ambiguous = is_mirrored and is_diagonal and all(map(str.isdigit, names)) and not is_resolved
    depends_on_ties = options.private and bool(corner or is_diagonal)
    if depends_on_ties if is_header else is_ambiguous:
        cause = "this row may hold the agents' numbers or their ties. For the first, write 'id' in"
        fix = "its first cell. For the second, write 0 there and give --layout matrix."
        raise grid.body.make_error(-1, f"{cause} {fix}")
    return is_header


def _check_names(table: RawTable, names: list[str], axis: str) -> None:
    seen = {""}
    for index, name in enumerate(names):
        row = index if axis == "row" else -1
        if name in seen:
            cause = f"a second {axis} is named {name!r}" if name else f"a {axis} has no name"
            raise table.make_error(row, f"{cause}. Give each {axis} its own name.")
        if index == len(names) - 1 and is_total(name):
            raise table.make_error(row, f"{name!r} looks like sums. Delete them.")
        seen.add(name)


def _parse_cells(
    table: RawTable, cells: Array, layout: str, options: ReadOptions
) -> tuple[Array, Array]:
    """Return the cells as numbers, with NaN for a missing value, and the `PairCode` of each."""
    missing_codes = [*map(str.lower, options.missing_codes), *["9"] * (layout == "siena")]
    missing_codes += [code + suffix for code in missing_codes for suffix in _DECIMALS[1:]]
    indexes, texts = pd.factorize(cells.ravel())
    values = _list_values(texts) - set(missing_codes)
    codes = {re.sub(r"\.0+$", "", value) for value in values - _BINARY}
    missing_values = options.missing_values
    is_resolved = layout == "siena" or options.layout == "matrix" or "none" in missing_values
    if codes and not is_resolved and codes <= {*_SIENA_CODES, "99", "-9", "-99", "-999"}:
        readings: dict[str, Any] = {"they are weights": {"missing": [*missing_values, "none"]}}
        if codes <= _SIENA_CODES and layout == "matrix":
            readings["they are RSiena's codes"] = {"layout": "siena"}
        if codes.isdisjoint({"10", "11"}):
            readings["they mean no answer"] = {"missing": [*missing_values, *sorted(codes)]}
        cause = f"beside 0 and 1, the matrix holds only {', '.join(sorted(codes))}."
        raise AmbiguousInputError(f"{table.origin}: {cause}", readings)
    text = cell_ops.mask_missing(make_cells(texts), [*MISSING_MARKERS, *missing_codes])
    is_checklist = values <= _CHECK_MARKS  # among numbers, a cross may mean "no tie"
    text = pc.if_else(text.is_valid(), "1", text) if is_checklist else convert_booleans(text)
    try:
        numbers = cell_ops.parse_numbers(text, options.decimal, table.has_semicolons).to_numpy()
    except cell_ops.CellError as error:
        fix = error.fix or "Write 0 for no tie, and 1 or a weight for a tie."
        row = int(np.argmax(indexes == error.row)) // cells.shape[1]
        cause = f"{error.value} in the matrix {error.cause}."
        raise table.make_question(row, cause, error.readings, fix) from None
    pair_codes = np.where(np.isnan(numbers), PairCode.MISSING, PairCode.OBSERVED).astype(np.int8)
    if layout == "siena":
        pair_codes[numbers == 10] = PairCode.STRUCTURAL_ZERO
        pair_codes[numbers == 11] = PairCode.STRUCTURAL_ONE
        numbers = np.select([numbers == 10, numbers == 11], [0, 1], numbers)
    if missing_count := np.count_nonzero(np.isnan(numbers)[indexes]):
        table.notes.append(
            f"{missing_count:,} of the cells had no value, and were read as no tie or, in a "
            "panel, as missing."
        )
    return numbers[indexes].reshape(cells.shape), pair_codes[indexes].reshape(cells.shape)

"""Tables in plain text, which is the format of any file that no other module matches."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tieform.core.errors import TieformError
from tieform.io.attribute_changes import append_early_column, build_change_table
from tieform.io.cells import Cells, contains_bytes, is_number, make_cells
from tieform.io.inputs import InputFile, ReadOptions
from tieform.io.layouts import grid as grids
from tieform.io.layouts.grid import HEAD_ROW_COUNT, Grid, is_known_header
from tieform.io.output import tables
from tieform.io.roles import find_named_ends, normalise_name
from tieform.io.table import RawTable
from tieform.network.history import History
from tieform.network.network import Network

SUFFIX = ".csv"
MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 4_000_000

Row = tuple[int, list[str]]  # the line on which it begins, and its cells

_SEPARATORS = ("\t", ";", "|", ",")
_WHOLE_LINE = "\1"  # a separator that occurs in no table
# "#metoo" is an agent, and "# Nodes: 5" is a comment. So is the fence around pasted code.
_COMMENT = re.compile(r"\s*([#%]([\s#%=-]|$)|%[a-zA-Z]+\s+\w|```)")
_SPACED_NUMBERS = re.compile(r"\s*\d+[ \t]+\d+([ \t]+[-+\d.,eE]+)*\s*")
_EXPORT_HEADER = re.compile(r'"source","target","(type|direction)"(.*\n$|(?s:.*)"(Und|D)irected")')
_BINARY_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19\ufffd]")
_UNSUPPORTED_START = re.compile(  # UTF-16, markup, JSON or Graphviz
    r".?\0.\0|<(\?xml|!doctype|html)|\{\s*\"|\[\s*[\[{]|(strict\s+)?(di)?graph\b[^\n{,]*\{",
    re.IGNORECASE,
)


def read_grid(file: InputFile, options: ReadOptions, for_ties: bool) -> Grid | None:
    """Return the table below any titles, or None if the file has no rows."""
    if _UNSUPPORTED_START.match(file.start) or _BINARY_CHARACTER.search(file.start):
        raise file.make_error(
            "it is not a table in text, nor in another format that is read. It may be an archive, "
            "a web page, or text in an encoding that needs --encoding. Save it as CSV or xlsx."
        )
    # An adjacency list may have a colon after each agent, as in "Ann: Bob, Cy".
    if all(re.match(r"[^,;\t:]+:( |$)", row[0]) for row in _read_head(file, _WHOLE_LINE)):
        if options.private and file.start:
            raise file.make_error(
                "with --epsilon, put the separator, not a colon, after each agent."
            )
        replacement = rb"\1," if b"," in file.text else rb"\1 "
        file.text = re.sub(rb"(?m)^([^:\n]+):", replacement, file.text)
    if re.match(rb"#.*\n# GMT ", file.text):  # NetworkX writes its command line without a space
        file.text = b"# " + file.text[1:]
    if re.match(rb"\s*\[,1\]", file.text):  # a matrix as R prints it, with [,1] and [1,]
        file.text = re.sub(rb"\[,?(\d+),?\]", rb"\1", file.text)
    separator = _infer_separator(file, options, for_ties)
    head = list(islice(_parse_rows(file, separator), HEAD_ROW_COUNT))
    if not (rows := [cells for _, cells in head]):
        return None
    # Qualtrics writes three header rows: the questions' codes, their texts, and import keys.
    is_qualtrics = len(rows) > 2 and rows[2][0].startswith('{"ImportId"')
    title_count = 2 if is_qualtrics else grids.count_title_rows(rows, options, for_ties)
    first_line, top_row = head[title_count - is_qualtrics]
    if len(top_row) > MAX_COLUMNS:
        cause = f"it has over {MAX_COLUMNS:,} cells. Write one tie in each row."
        raise file.make_error(cause, first_line)
    if _is_corner_missing(file, top_row, rows[title_count + 1 :]):
        top_row = ["", *top_row]

    def iterate_body() -> Iterator[Row]:
        return islice(_parse_rows(file, separator), title_count + 1, None)

    def locate(row: int) -> str:
        return f"line {next(islice(iterate_body(), row, None))[0] if row >= 0 else first_line}"

    body = RawTable(file.name, {}, locate, has_semicolons=separator == ";")
    body.is_export = bool(_EXPORT_HEADER.match(file.start))
    body.notes += grids.describe_titles(file.name, rows[: title_count - is_qualtrics])
    columns, error = None, None
    if len(head) > title_count + 1:
        columns = _parse_with_arrow(file, separator, head[title_count + 1][0], len(top_row))
    if columns is None:
        columns, error = _transpose_rows(file, list(iterate_body()), top_row, first_line)
    top_row = top_row + [""] * (len(columns) - len(top_row))
    if b"'" in file.text and re.search(rb"' *[=+\-@\t]", file.text):
        body.notes.append(f"In {file.name}, an apostrophe before =, +, - or @ was dropped.")
        top_row = tables.unescape_formulas(pa.array(top_row)).to_pylist()
        columns = [tables.unescape_formulas(cells) for cells in columns]
    grid = replace(grids.build_grid(top_row, columns, body), ragged_error=error)
    return _apply_comment_header(file, grid, first_line, options) if for_ties else grid


def write_network(network: Network, path: Path) -> None:
    """Write one row for each tie, with Gephi's column that says whether it is directed."""
    ties = tables.build_tie_table(network)
    direction = ["Directed" if network.directed else "Undirected"]
    directions = pa.DictionaryArray.from_arrays(np.zeros(len(ties), np.int8), direction)
    name = "direction" if "type" in map(normalise_name, ties.column_names) else "type"
    _write_table(ties.add_column(2, name, directions), path)


def write_nodes(network: Network, path: Path) -> None:
    """Write one row for each agent."""
    _write_table(tables.build_node_table(network), path)


def write_changes(network: Network, history: History, path: Path) -> None:
    """Write one row for each change of an attribute."""
    _write_table(append_early_column(build_change_table(network, history), network, history), path)


def write_waves(network: Network, table: pa.Table, path: Path) -> None:
    """Write the table of a panel's waves."""
    _write_table(table, path)


def _write_table(table: pa.Table, path: Path) -> None:
    tables.check_characters(table, r"[\x00-\x08\x0e-\x19]", "CSV")
    tables.write_csv(table, path)


def _parse_rows(file: InputFile, separator: str) -> Iterator[Row]:
    """Yield each row that is neither blank nor a comment."""
    first_line = 0

    def iterate_lines() -> Iterator[str]:
        nonlocal first_line
        stream = io.BytesIO(file.text)
        for number, data in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b""), 1):
            if len(data) > MAX_LINE_BYTES:
                raise file.make_error("it is longer than 4 MB. Write one tie on each line.", number)
            line = data.decode()
            if first_line or not _COMMENT.match(line):
                first_line = first_line or number
                yield line.replace("\t", " ").strip() + "\n" if separator == " " else line

    strict = separator != _WHOLE_LINE
    reader = csv.reader(iterate_lines(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield first_line, cells
            first_line = 0
    except csv.Error:
        cause = (
            'a quotation mark (") is misplaced or never closed, or a cell has over '
            f"{csv.field_size_limit():,} characters. Put the whole cell in quotes, and write a "
            'quotation mark inside it as "".'
        )
        raise file.make_error(cause, first_line) from None


def _read_head(file: InputFile, separator: str) -> list[list[str]]:
    """Return the first rows, up to any that `separator` cannot parse."""
    rows: list[list[str]] = []
    with suppress(TieformError):
        rows.extend(cells for _, cells in islice(_parse_rows(file, separator), HEAD_ROW_COUNT))
    return rows


def _infer_separator(file: InputFile, options: ReadOptions, for_ties: bool) -> str:
    """Return the separator that aligns rows with a known header, or else splits the most rows."""
    heads = {separator: _read_head(file, separator) for separator in (*_SEPARATORS, " ")}
    counts = {separator: sum(len(row) > 1 for row in head) for separator, head in heads.items()}
    is_ragged = {separator: len(set(map(len, head))) > 1 for separator, head in heads.items()}
    ranked = sorted(_SEPARATORS, key=lambda separator: (-counts[separator], is_ragged[separator]))
    for separator in [*ranked, " "] if for_ties else ranked:
        head = heads[separator]
        rows = list(dropwhile(lambda row: not is_known_header(row, options, for_ties), head))
        if len(rows) > len(head) / 3 and {len(row) for row in rows} == {len(rows[0])} != {1}:
            return separator
    lines = [row[0].strip() for row in _read_head(file, _WHOLE_LINE)]
    if all(map(_SPACED_NUMBERS.fullmatch, lines)) and any(" " in line for line in lines):
        return " "  # any comma is a decimal mark
    # A node table may be a single column of names with spaces in them.
    is_csv = file.name.lower().endswith(".csv") and not file.start.lower().startswith("id ")
    is_single_column = not for_ties and (is_csv or is_ragged[" "])
    return ranked[0] if is_single_column or 2 * counts[ranked[0]] >= max(counts[" "], 1) else " "


def _is_corner_missing(file: InputFile, top_row: list[str], rows: list[list[str]]) -> bool:
    """Return whether `top_row` has no cell above the row names, as in R's write.table."""
    names, values = [row[0] for row in rows], {cell for row in rows for cell in row[1:]} - {"NA"}
    if {len(row) for row in rows} != {len(top_row) + 1} or len(set(names)) < len(names):
        return False
    is_quoted = file.start.startswith('"') and not any(map(is_number, top_row))
    if names == [str(n + 1) for n in range(len(rows))] and (is_quoted or find_named_ends(top_row)):
        return True
    is_header = is_quoted or names == top_row[: len(names)]
    return values <= {"0", "1"} or (is_header and all(map(is_number, values)))


def _parse_with_arrow(file: InputFile, separator: str, line: int, width: int) -> list[Cells] | None:
    """Parse the rows from `line` on, or return None unless they are all regular."""
    text = file.text
    offset = sum(map(len, islice(io.BytesIO(text), line - 1)))
    # Arrow accepts an unclosed quote, and takes a quote after a space literally.
    has_quotes = text.find(b'"', offset) >= 0
    if has_quotes and (text.count(b'"') % 2 or f'{separator} "'.encode() in text):
        return None
    text = text.replace(b"\t", b" ") if separator == " " else text
    names = [str(index) for index in range(width)]
    read_options = arrow_csv.ReadOptions(column_names=names, block_size=MAX_LINE_BYTES // 2)
    parse_options = arrow_csv.ParseOptions(delimiter=separator)
    parse_options.invalid_row_handler = lambda row: "skip" if _COMMENT.match(row.text) else "error"
    types = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, "string"), check_utf8=False)
    try:
        source = pa.BufferReader(pa.py_buffer(text)[offset:])
        columns = arrow_csv.read_csv(source, read_options, parse_options, types).columns
    except pa.ArrowInvalid:
        return None
    # Blank rows, comments and runs of spaces parse as rows with a blank or commented cell.
    checked = columns if separator == " " else columns[:1]
    has_blanks = any(pc.min(pc.binary_length(cells)).as_py() == 0 for cells in checked)
    if contains_bytes(columns[0], b" \t#%`"):
        has_blanks |= pc.any(pc.match_substring_regex(columns[0], r"^\s*($|[#%]|```)")).as_py()
    spans_lines = has_quotes and any(contains_bytes(cells, b"\n") for cells in columns)
    return None if has_blanks or spans_lines else columns


def _transpose_rows(
    file: InputFile, rows: list[Row], top_row: list[str], first_line: int
) -> tuple[list[Cells], TieformError | None]:
    """Transpose `rows`. Also return an error for the first that is not as wide as `top_row`."""
    width, error = len(top_row), None
    for line, cells in rows:
        if len(cells) != width and "".join(cells[width:] + top_row[len(cells) :]).strip():
            fix = "Complete or delete the row. Put a value that contains the separator in quotes."
            cause = f"it has {len(cells):,} cells, but line {first_line} has {width:,}. {fix}"
            error = file.make_error(cause, line)
            break
    all_rows = [top_row, *(cells for _, cells in rows)]
    if max(map(len, all_rows)) * len(all_rows) > 10 * sum(map(len, all_rows)) + 10**6:
        # Padding would take too much memory, so each row's other cells are joined into a list.
        top_row[1:] = ["\0".join(top_row[1:])]
        all_rows = [[cells[0], "\0".join(cells[1:])] for cells in all_rows]
    columns = zip_longest(*all_rows, fillvalue="")
    return [make_cells(pa.array(column[1:], pa.string())) for column in columns], error


def _apply_comment_header(file: InputFile, grid: Grid, line: int, options: ReadOptions) -> Grid:
    """Use a last comment such as "# source target time" as the header."""
    comments = [text for text in file.start.split("\n")[: line - 1] if _COMMENT.match(text)]
    names = re.findall(r"[^\s,;|#%]+", comments[-1]) if comments else []
    is_header = len(set(names)) == len(names) == len(grid.top_row)
    is_header = is_header and is_known_header(names, options, for_ties=True)
    if not is_header or is_known_header(grid.top_row, options, for_ties=True):
        return grid
    return replace(grid, top_row=names, body=grid.get_table(has_header=False), has_header=True)

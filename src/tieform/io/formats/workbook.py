"""Excel workbooks (.xlsx and .xls), including NodeXL's."""

import datetime
import io
import re
import subprocess
import sys
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tieform.core.errors import describe_unknown, quote_value
from tieform.io.cells import encode_text, make_cells
from tieform.io.inputs import AmbiguousInputError, InputFile, ReadOptions
from tieform.io.layouts import grid as grids
from tieform.io.layouts import read_layout
from tieform.io.roles import normalise_name
from tieform.io.table import NetworkTables, RawTable
from tieform.network.columns import to_text

SIGNATURE = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")  # a zip archive or an OLE file
MAX_SHEET_CELLS = 20_000_000

_TIE_SHEETS = ("edges", "edgelist", "ties", "links")
_NODE_SHEETS = ("nodes", "nodelist", "agents", "vertices", "attributes")
_SHARED_CELL = re.compile(rb""" t=["']s["'][^<]{0,200}<(?:\w+:)?v>([0-9]{1,10})<""")
_CELL_NAME = re.compile(rb""" r=["']([A-Z]{1,7})([0-9]{1,10})["'][^>]*>(?<!/>)""")
# The 1904 date system: an attribute in .xlsx, and the record Date1904 before its usual successors
_EPOCH_1904 = re.compile(rb"""date1904=["'](1|true)|\x22\x00\x02\x00\x01\x00(\x0e|\x3d)\x00""")
# calamine aborts if it cannot allocate an .xls sheet, so a child process measures the text first.
_XLS_SCRIPT = f"""
import io, sys, python_calamine
book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
if any(sheet.height * sheet.width > {MAX_SHEET_CELLS} for sheet in sheets):
    sys.exit(1)
rows = (row for sheet in sheets if sheet.height for row in sheet.iter_rows())
print(sum(len(cell) for row in rows for cell in row if isinstance(cell, str)))
"""
_DAMAGED_CAUSE = (
    "it is not an Excel workbook, or is damaged. If it is a zip archive, unpack it first."
)


def read_tables(file: InputFile, options: ReadOptions) -> NetworkTables:
    """Read the sheet of ties and, if one is named as such, the sheet of agents."""
    sheets = _read_sheets(file, options, for_ties=True)
    node_names = [name for name in sheets if _is_node_sheet(name) and name != options.sheet]
    names = [name for name in sheets if name not in node_names]
    if options.sheet is not None:
        names = [name for name in sheets if name.casefold() == str(options.sheet).casefold()]
        if not names:
            raise file.make_error(describe_unknown("filled sheet", options.sheet, sheets))
    names = (
        [name for name in names if normalise_name(name) in _TIE_SHEETS]
        or [name for name in names if grids.is_known_header(sheets[name].top_row, options, True)]
        or names
    )
    if len(names) > 1:
        raise AmbiguousInputError(
            f"{file.name}: it has the sheets {', '.join(map(quote_value, sheets))}.",
            {f"the ties are in {name!r}": {"sheet": name} for name in names},
            "Name that of the ties with --sheet.",
        )
    tables = read_layout(file.name, sheets[names[0]] if names else None, options)
    for name in [name for name in node_names if name not in names][:1]:
        nodes = grids.read_node_grid(sheets[name], tables.ties, options)
        if "Vertex" in nodes.columns:  # NodeXL may list a vertex twice
            codes, _ = encode_text(nodes.columns["Vertex"])
            nodes = nodes.take(np.unique(codes, return_index=True)[1])
        tables.nodes.append(nodes)
        names.append(name)
    if unread := [name for name in sheets if name not in names]:
        sheet_list = ", ".join(map(quote_value, unread))
        tables.ties.notes.append(f"Sheets that were not read: {sheet_list}.")
    return tables


def read_grid(file: InputFile, options: ReadOptions, for_ties: bool) -> grids.Grid:
    """Return the only sheet, or the one that is named as the sheet of agents."""
    sheets = _read_sheets(file, options, for_ties)
    names = [name for name in sheets if _is_node_sheet(name)] or list(sheets)
    if len(names) != 1:
        raise file.make_error("it is not clear which sheet lists the agents. Name it 'nodes'.")
    return sheets[names[0]]


def _read_sheets(file: InputFile, options: ReadOptions, for_ties: bool) -> dict[str, grids.Grid]:
    """Return a grid for every visible sheet that has a filled cell."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    settings = _check_xlsx(file) if file.data.startswith(b"PK") else _check_xls(file)
    body = RawTable(file.name, {}, serial_epoch=24_107 if _EPOCH_1904.search(settings) else 25_569)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        sheets = {
            info.name: book.get_sheet_by_name(info.name, load_merged_cells=False)
            for info in book.sheets_metadata
            if (info.typ, info.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }
    except (CalamineError, OSError):
        raise file.make_error(_DAMAGED_CAUSE) from None
    sheet_grids = {}
    for name, sheet in sheets.items():
        rows = [list(map(_format_cell, row)) for row in sheet.to_python(preserve_errors=True)]
        filled = [index for index, row in enumerate(rows) if "".join(row).strip()]
        if not filled or sheet.start is None:
            continue
        rows, origin = [rows[index] for index in filled], f"{file.name}, sheet {quote_value(name)}"
        is_tie_sheet = for_ties and (not _is_node_sheet(name) or name == options.sheet)
        title_count = grids.count_title_rows(rows[: grids.HEAD_ROW_COUNT], options, is_tie_sheet)
        lines = np.array(filled[title_count:]) + sheet.start[0] + 1
        body = replace(body, origin=origin, notes=grids.describe_titles(origin, rows[:title_count]))
        body.locate = lambda row, lines=lines: f"row {lines[row + 1]}"  # type: ignore[misc]
        table_rows = rows[title_count:]
        columns = [pa.array(cells[1:], pa.string()) for cells in zip(*table_rows, strict=True)]
        sheet_grids[name] = grids.build_grid(table_rows[0], [*map(make_cells, columns)], body)
    return sheet_grids


def _is_node_sheet(name: str) -> bool:
    return normalise_name(name) in _NODE_SHEETS


def _format_cell(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return to_text(getattr(value, "value", value))  # an error, such as #N/A, has its text there


def _check_xls(file: InputFile) -> bytes:
    """Refuse an .xls file that would exceed the limits, and return its first records."""
    command = [sys.executable, "-Pc", _XLS_SCRIPT]
    child = subprocess.run(command, input=file.data, capture_output=True)
    if child.returncode:
        raise file.make_error(f"it is damaged, or a sheet spans over {MAX_SHEET_CELLS:,} cells.")
    file.check_size(int(child.stdout))
    return file.data[:16_384]


def _check_xlsx(file: InputFile) -> bytes:
    """Refuse an .xlsx file that would exceed the limits in memory, and return its workbook.xml."""
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            size = sum(part.file_size for part in archive.infolist())
            names = [name for name in archive.namelist() if name.endswith(".xml")]
            parts = {name: archive.read(name) for name in names if size <= file.size_limit}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise file.make_error(_DAMAGED_CAUSE) from None
    file.check_size(size)
    sheets = [part for name, part in parts.items() if re.search(r"sheet[^/]*\.xml$", name)]
    if not sheets:
        raise file.make_error(_DAMAGED_CAUSE)
    strings = b"".join(part for name, part in parts.items() if name.endswith("sharedStrings.xml"))
    lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", strings)[1:]]
    indexes = (int(index) for sheet in sheets for index in _SHARED_CELL.findall(sheet))
    file.check_size(sum(lengths[index] for index in indexes if index < len(lengths)))
    for cells in filter(None, map(_CELL_NAME.findall, sheets)):
        last_column = max({column for column, _ in cells}, key=lambda text: (len(text), text))
        width = sum((code - 64) * 26**power for power, code in enumerate(last_column[::-1]))
        if width * max(int(row) for _, row in cells) > MAX_SHEET_CELLS:
            raise file.make_error(
                f"a sheet spans over {MAX_SHEET_CELLS:,} cells, which is the limit. Delete any "
                "stray cells far from the table, or save it as CSV."
            )
    return parts.get("xl/workbook.xml", b"")

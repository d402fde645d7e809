"""Parsing a table's columns as times, weights and attributes."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import quote_value
from tieform.core.kernels import Array
from tieform.io import cells as cell_ops
from tieform.io.cells import CellError, Cells, find_first, parse_numbers
from tieform.io.dates import convert_numeric_dates, parse_dates
from tieform.io.inputs import ReadOptions
from tieform.io.table import RawTable, get_max_time, make_unique_names
from tieform.network.columns import MISSING, Categories, Column

_MISSING_CATEGORIES = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", ".")


def parse_times(
    table: RawTable, name: str, options: ReadOptions, expects_dates: bool, role: str = "time"
) -> Cells:
    """Parse a column as numbers or timestamps, with null for a missing time."""
    cells = _apply_missing_codes(table.columns[name], options)
    expects_dates |= not {"date", "month"}.isdisjoint(re.split(r"[\W_]+", name.lower()))
    with _report_cell_errors(table, name, role):
        if not cell_ops.is_mostly_numbers(cells):
            return parse_dates(cells, options.dates)
        numbers = _parse_finite_numbers(table, cells, options)
        times = convert_numeric_dates(numbers, expects_dates, table.serial_epoch)
    if times is not numbers:
        table.notes.append(f"The numbers in column {quote_value(name)} were read as dates.")
    return times


def convert_times(times: Cells, data_type: np.dtype[Any]) -> Array:
    """Convert parsed times to an array of `data_type`, with `get_max_time` for null."""
    values = times.fill_null(pa.scalar(0).cast(times.type)).to_numpy().astype(data_type)
    return np.where(times.is_valid().to_numpy(), values, get_max_time(data_type))


def parse_weights(table: RawTable, name: str, options: ReadOptions) -> Array:
    """Parse a column of numbers or booleans, with NaN for a missing weight."""
    with _report_cell_errors(table, name, "weight"):
        cells = convert_booleans(_apply_missing_codes(table.columns[name], options))
        return _parse_finite_numbers(table, cells, options).to_numpy()


def convert_booleans(cells: Cells) -> Cells:
    """Replace true and yes by 1, and false and no by 0, if a column begins with such words."""
    if not any(value.lower() in cell_ops.BOOLEANS for value in cell_ops.sample_values(cells)):
        return cells
    text = cell_ops.trim_cells(cells)
    indexes = pc.index_in(pc.utf8_lower(text), pa.array(list(cell_ops.BOOLEANS)))
    return pc.coalesce(pa.array(cell_ops.BOOLEANS.values()).take(indexes), text)


def parse_other_columns(
    table: RawTable, used: Collection[str], reserved_names: Collection[str], options: ReadOptions
) -> dict[str, Column]:
    """Parse the columns that are not `used` as attributes, renaming any with a reserved name."""
    names = [name for name in table.columns if name not in used]
    collisions = [name for name in names if name in reserved_names]
    new_names = iter(make_unique_names(collisions, [*reserved_names, *table.columns]))
    attributes = {}
    for name in names:
        if (key := next(new_names) if name in reserved_names else name) != name:
            table.notes.append(f"Column {quote_value(name)} is kept as {key!r}: its name is taken.")
        attributes[key] = parse_attribute(table, name, options)
    return attributes


def parse_attribute(table: RawTable, name: str, options: ReadOptions) -> Column:
    """Parse a column as numbers if all its values are numbers, and otherwise as categories."""
    cells = _apply_missing_codes(table.columns[name], options)
    labels = table.value_labels.get(name)
    if labels and labels.keys() >= set(cells.drop_null().to_pylist()):
        return Categories.from_values([labels.get(code) for code in cells.to_pylist()])
    is_untyped = cells.type == pa.string() and name not in table.text_columns
    is_numeric_text = is_untyped and cell_ops.is_mostly_numbers(cells) and not _contains_ids(cells)
    if is_numeric_text or cell_ops.is_numeric_type(cells):
        try:
            numbers = parse_numbers(cells, options.decimal, table.has_semicolons).to_numpy()
        except CellError as error:
            note = f"Column {quote_value(name)} is kept as text, since {error.value} {error.cause}."
            table.notes.append(f"{note} {error.fix}".strip())
        else:
            return _mask_outlying_digits(table, name, numbers, options)
    codes, texts = cell_ops.encode_text(cell_ops.convert_to_text(cells))
    texts = cell_ops.normalise_text(texts)
    has_markers = is_untyped and not table.is_export and "none" not in options.missing_values
    is_marker = cell_ops.match_any(texts, _MISSING_CATEGORIES if has_markers else ())
    if marker_count := np.count_nonzero(np.asarray(is_marker)[codes]):
        table.notes.append(
            f"In column {quote_value(name)}, {texts.filter(is_marker)[0].as_py()!r} is read as "
            f"missing ({marker_count:,} of the rows). To keep it as a value, give --missing none."
        )
    texts = pc.if_else(pc.or_(is_marker, pc.equal(texts, "")), None, texts)
    merged_codes, texts = cell_ops.encode_text(texts)
    return Categories(np.append(merged_codes, np.int32(MISSING))[codes], tuple(texts.to_pylist()))


def _contains_ids(text: Cells) -> bool:
    """Return whether conversion to numbers would change a cell: 007, 0x1F, or 16 digits or more."""
    return pc.any(pc.match_substring_regex(text, r"^\s*[+-]?(0[0-9xX]|[0-9]{16,}\s*$)")).as_py()


def _apply_missing_codes(cells: Cells, options: ReadOptions) -> Cells:
    """Nullify the codes of `--missing`, except single digits, which are usually real values."""
    if not (codes := [code for code in options.missing_codes if not re.fullmatch(r"\d", code)]):
        return cells
    return pc.if_else(cell_ops.match_any(cell_ops.trim_cells(cells), codes), None, cells)


def _mask_outlying_digits(
    table: RawTable, name: str, numbers: Array, options: ReadOptions
) -> Array:
    """Replace a one-digit code of `--missing` by NaN if it exceeds the other values by over 1."""
    digits = [int(code) for code in options.missing_codes if re.fullmatch(r"\d", code)]
    if not digits or not len(others := numbers[~np.isin(numbers, digits) & ~np.isnan(numbers)]):
        return numbers
    for digit in digits:
        if digit - 1 > others.max() and (is_code := numbers == digit).any():
            numbers = np.where(is_code, np.nan, numbers)
            table.notes.append(
                f"In column {quote_value(name)}, {digit} is read as missing ({is_code.sum():,} of "
                "the rows)."
            )
    return numbers


def _parse_finite_numbers(table: RawTable, cells: Cells, options: ReadOptions) -> Cells:
    numbers = parse_numbers(cells, options.decimal, table.has_semicolons)
    if numbers.type != pa.int64() and (row := find_first(pc.is_inf(numbers))) is not None:
        raise CellError(cells, row, "is not a finite number")
    return numbers


@contextmanager
def _report_cell_errors(table: RawTable, name: str, role: str) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        fix = error.fix or f"Correct it, or give --{role} none to read the network without {role}s."
        cause = f"{error.value} in column {quote_value(name)} {error.cause}."
        readings = error.readings if error.fix else {f"ignore the {role}s": {role: "none"}}
        raise table.make_question(error.row, cause, readings, fix) from None

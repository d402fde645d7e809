"""Operations on columns of cells, and their conversion to text and numbers."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import quote_value
from tieform.core.kernels import Array
from tieform.io.inputs import Readings
from tieform.network.columns import MISSING, to_text

Cells: TypeAlias = pa.ChunkedArray

# What statistical programs and spreadsheets write for a missing value, in lower case
MISSING_MARKERS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", ".", "-", "\\n")
BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_GROUP_SEPARATORS = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}
_NUMBER_PATTERNS = {
    mark: rf"^[+\-−]?(([0-9]+|[1-9][0-9]{{0,2}}([{separators}][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][+\-]?[0-9]+)?$"
    for mark, separators in _GROUP_SEPARATORS.items()
}
_NUMBER = re.compile("|".join([*_NUMBER_PATTERNS.values(), "[+-]?(INF|Inf|inf|Infinity)$"]))


class CellError(Exception):
    """A cell that cannot be parsed. `cause` completes a sentence that begins with `value`.

    `readings` has the options that `fix` advises, as in `AmbiguousInputError`.
    """

    def __init__(
        self, cells: Cells, row: int, cause: str, fix: str = "", readings: Readings | None = None
    ) -> None:
        super().__init__(cause)
        self.row, self.value = row, quote_value(cells[row].as_py())
        self.cause, self.fix, self.readings = cause, fix, readings or {}


def make_cells(values: Any) -> Cells:
    """Convert a sequence to a column: typed if its values have one type, and otherwise text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    try:
        return make_cells(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        texts = [None if pd.isna(value) is True else to_valid_text(value) for value in values]
        return pa.chunked_array([texts], pa.string())


def concatenate_text(columns: Iterable[Cells]) -> Cells:
    """Concatenate columns of text without copying them."""
    return pa.chunked_array([chunk for cells in columns for chunk in cells.chunks], pa.string())


def to_valid_text(value: object) -> str:
    """Convert any object to text, with escapes for lone surrogates."""
    return str(value).encode(errors="backslashreplace").decode()


def find_first(condition: Cells | Array) -> int | None:
    """Return the index of the first row where `condition` holds, or None."""
    if isinstance(condition, np.ndarray):
        return int(condition.argmax()) if condition.any() else None
    return None if (row := pc.index(condition, True).as_py()) < 0 else row


def contains_bytes(text: Cells, characters: bytes) -> bool:
    """Return whether a cell may contain one of `characters`, by a fast scan of the buffers."""
    buffers = (bytes(chunk.buffers()[2] or b"") for chunk in make_cells(text).chunks)
    return any(character in buffer for buffer in buffers for character in characters)


def convert_to_text(cells: Cells) -> Cells:
    """Convert any column to text, with "" for null. Integral floats get no decimals."""
    if cells.type == pa.string() and not cells.null_count:
        return cells
    with suppress(pa.ArrowException):
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if not pa.types.is_boolean(cells.type):
            values = cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells
            return values.cast(pa.string()).fill_null("")
    return pa.chunked_array([[to_text(value) for value in cells.to_pylist()]], pa.string())


def trim_cells(cells: Cells) -> Cells:
    """Convert a column to text without surrounding white space."""
    return pc.utf8_trim(convert_to_text(cells), " \t\r\n\0\xa0\u2009\u202f\u200b\u3000\ufeff")


def normalise_text(cells: Cells) -> Cells:
    """Trim a column, and unify its line ends, no-break spaces and composed accents."""
    text = trim_cells(cells)
    if contains_bytes(text, b"\r"):
        text = pc.replace_substring_regex(text, "\r\n?", "\n")
    if is_ascii(text):
        return text
    composed = [unicodedata.normalize("NFC", cell) for cell in text.to_pylist()]
    return pc.replace_substring(make_cells(composed), "\xa0", " ")


def is_ascii(text: Cells) -> bool:
    """Return whether every cell consists of ASCII characters."""
    return pc.all(pc.string_is_ascii(text), min_count=0).as_py()


def match_any(text: Cells, values: Any) -> Cells:
    """Return which cells equal one of `values`."""
    return pc.is_in(text, pa.array(list(values), pa.string()))


def mask_missing(cells: Cells, markers: Any = MISSING_MARKERS) -> Cells:
    """Convert a column to trimmed text, in which each of the `markers` becomes null."""
    text = trim_cells(cells)
    return pc.if_else(match_any(pc.utf8_lower(text), markers), None, text)


def sample_values(cells: Cells) -> list[str]:
    """Return the first values of a column that are not missing."""
    values = mask_missing(cells[:200]).drop_null() or mask_missing(cells).drop_null()
    return values[:200].to_pylist()


def encode_text(text: Cells) -> tuple[Array, pa.Array]:
    """Return a code for each cell (-1 for null), and the distinct texts in order of appearance."""
    encoded = make_cells(text).dictionary_encode().combine_chunks()
    return encoded.indices.fill_null(MISSING).to_numpy(), encoded.dictionary


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with either decimal mark."""
    return _NUMBER.match(text) is not None


def is_numeric_type(cells: Cells) -> bool:
    """Return whether a column has a numeric Arrow type."""
    predicates = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(predicate(cells.type) for predicate in predicates)


def is_mostly_numbers(cells: Cells) -> bool:
    """Return whether a column is typed as numbers, or most of its first values are numbers."""
    values = sample_values(cells)
    return is_numeric_type(cells) or 2 * sum(map(is_number, values)) > len(values)


def try_cast(cells: Cells, *types: pa.DataType) -> Cells | None:
    """Cast a column to the first of `types` that fits every cell, or return None."""
    for data_type in types:
        is_exact = data_type != pa.float64()  # a large integer may be rounded to a float
        with suppress(pa.ArrowException):
            cells[:100].cast(data_type, is_exact)  # a failing cast of the whole column is slow
            return cells.cast(data_type, is_exact)
    return None


def parse_numbers(cells: Cells, decimal: str | None, has_semicolons: bool = False) -> Cells:
    """Parse a column as int64 or float64, with null for a missing value, or raise `CellError`."""
    accepts_point = decimal == "." or (decimal is None and not has_semicolons)
    numbers = None
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        numbers = cells.cast(pa.float64())
    elif is_numeric_type(cells) or (accepts_point and cells.type == pa.string()):
        numbers = try_cast(cells, pa.int64(), pa.float64())
    if numbers is None and accepts_point:  # again, without spaces and missing values
        numbers = try_cast(mask_missing(cells), pa.int64(), pa.float64())
    if numbers is None:
        numbers = _parse_localised_numbers(mask_missing(cells), decimal)
    return numbers if numbers.type == pa.int64() else pc.if_else(pc.is_nan(numbers), None, numbers)


def _parse_localised_numbers(text: Cells, decimal: str | None) -> Cells:
    """Parse a column with whichever decimal mark fits all of it."""
    candidates, error_row = [], 0
    for mark in decimal or ".,":
        row = find_first(pc.invert(pc.match_substring_regex(text, _NUMBER_PATTERNS[mark])))
        if row is None:
            digits = pc.replace_substring_regex(text, rf"^\+|[{_GROUP_SEPARATORS[mark]}]", "")
            digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")
            candidates.append(try_cast(digits, pa.int64(), pa.float64()))
        error_row = max(error_row, row or 0)
    if not candidates:
        qualifier = " as the others are written" if is_number(text[error_row].as_py()) else ""
        raise CellError(text, error_row, f"is not a number{qualifier}")
    point, comma = (make_cells(candidates[index]).cast(pa.float64(), False) for index in (0, -1))
    if (row := find_first(pc.not_equal(point, comma))) is not None:
        cause = f"could be {point[row].as_py():g} or {comma[row].as_py():g}"
        fix = "Give the decimal mark with --decimal . or --decimal ,"
        marks = {"point": ".", "comma": ","}
        readings = {f"the decimal mark is a {name}": {"decimal": marks[name]} for name in marks}
        raise CellError(text, row, cause, fix, readings)
    return candidates[0]

"""Recognising and parsing dates that are written as text or as numbers."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieform.io.cells import CellError, Cells, find_first, make_cells, mask_missing, try_cast

_TIMESTAMP = pa.timestamp("us")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_YEAR_FIRST = r"^[0-9]{4}[-/.][0-9]{1,2}([-/.][0-9]{1,2}([T ,].*)?)?$"
_YEAR_LAST = (
    r"^(?P<first>[0-9]{1,2})[-/.] ?(?P<second>[0-9]{1,2})[-/.] ?(?P<year>[0-9]{4}|[0-9]{2})"
    r"(?P<time_of_day>[ ,].*|)$"
)
_WITH_MONTH_NAME = rf"^(.*{_MONTH}.*\b[12][0-9]{{3}}\b.*|[12][0-9]{{3}}\b.*{_MONTH}.*)$"
_DATE = re.compile(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_WITH_MONTH_NAME}", re.IGNORECASE)
_ORDER_HINT = "Give --dates dmy if the day comes first, or --dates mdy if the month does."
_ORDER_READINGS = {
    "the day comes first": {"dates": "dmy"},
    "the month comes first": {"dates": "mdy"},
}
_DAYS_FROM_1970_TO_2100 = 47_482
TICKS_PER_SECOND = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6}
TICKS_PER_SECOND |= {"nanoseconds": 10**9}


def is_date(text: str) -> bool:
    """Return whether `text` has the form of a date."""
    return len(text) <= 60 and _DATE.match(text) is not None


def parse_dates(cells: Cells, order: str | None) -> Cells:
    """Parse a column as UTC timestamps, or raise `CellError`. `order` is "dmy", "mdy" or None."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return cells.cast(_TIMESTAMP, safe=False)
    timestamps = try_cast(cells, _TIMESTAMP, pa.timestamp("us", "UTC"))
    if timestamps is not None:
        return timestamps.cast(_TIMESTAMP)
    text = mask_missing(cells)
    year_first = _move_year_first(text, order)
    distinct = pc.unique(year_first).drop_null()
    dates = [date if _is_valid_date(date) else None for date in distinct.to_pylist()]
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    timestamps = make_cells(parsed).cast(_TIMESTAMP, False).take(pc.index_in(year_first, distinct))
    if (row := find_first(pc.and_(text.is_valid(), timestamps.is_null()))) is not None:
        raise CellError(text, row, "is not a date such as 2024-01-31")
    return timestamps


def convert_numeric_dates(numbers: Cells, expects_dates: bool, serial_epoch: int) -> Cells:
    """Convert 9.2023 to a date and, if `expects_dates`, 202309, 20230930 or the serial 45199."""
    is_integer = numbers.type == pa.int64()
    if numbers.null_count == len(numbers) or (is_integer and not expects_dates):
        return numbers
    quotient, remainder = np.divmod(numbers.to_numpy(), 100 if is_integer else 1)
    year = quotient if is_integer else (remainder * 10_000).round(6)
    month = remainder if is_integer else quotient
    is_invalid = (year < 1900) | (year > 2099) | (year % 1 > 0) | (month < 1) | (month > 12)
    # Short decimals are more likely numbers: 1.2 need not be January 2000.
    is_short_decimal = not is_integer and not np.any(year % (100 if expects_dates else 10) > 0)
    if not is_invalid.any() and not is_short_decimal:
        return make_cells((12 * (year - 1970) + month - 1).astype("M8[M]").astype("M8[us]"))
    low, high = pc.min_max(numbers).as_py().values()
    if expects_dates and is_integer and low >= 1500_01_01 and high <= 2199_12_31:
        text = pc.replace_substring_regex(numbers.cast(pa.string()), "(....)(..)(..)", r"\1-\2-\3")
        return parse_dates(text, None)
    if expects_dates and serial_epoch <= low <= high <= serial_epoch + _DAYS_FROM_1970_TO_2100:
        days = pc.subtract(numbers.cast(pa.float64()), serial_epoch)
        seconds = pc.round(pc.multiply(days, 86_400)).cast(pa.int64())
        return seconds.cast(pa.timestamp("s")).cast(_TIMESTAMP)
    return numbers


def _move_year_first(text: Cells, order: str | None) -> Cells:
    """Rewrite dates such as 31/01/2024, with one order of day and month for the whole column."""
    parts = pc.extract_regex(text, _YEAR_LAST)
    first, second, year, time_of_day = (pc.struct_field(parts, [index]) for index in range(4))
    is_short = pc.equal(pc.binary_length(year), 2)
    if order is None and (row := find_first(is_short)) is not None:
        fix = f"Write the year in full. Or, if all lie between 1969 and 2068: {_ORDER_HINT}"
        readings = {
            f"{description}, and the years are from 1969 to 2068": options
            for description, options in _ORDER_READINGS.items()
        }
        raise CellError(text, row, "has a year of two digits", fix, readings)
    century = pc.if_else(is_short, pc.if_else(pc.less(year, "69"), "20", "19"), "")
    order = order or _infer_order(text, first.cast(pa.int8()), second.cast(pa.int8()))
    day, month = (first, second) if order == "dmy" else (second, first)
    month, day = pc.utf8_lpad(month, 2, "0"), pc.utf8_lpad(day, 2, "0")
    rewritten = pc.binary_join_element_wise(century, year, "-", month, "-", day, time_of_day, "")
    return pc.coalesce(rewritten, text)


def _infer_order(text: Cells, first: Cells, second: Cells) -> str:
    day_first, month_first = find_first(pc.greater(first, 12)), find_first(pc.greater(second, 12))
    if day_first is not None and month_first is not None and day_first != month_first:
        earlier, later = sorted((day_first, month_first))
        cause = f"has its day and month in the opposite order to {text[earlier].as_py()!r}"
        raise CellError(text, later, cause, "Write all the dates in one way.")
    ambiguous_row = find_first(pc.not_equal(first, second))
    if day_first is None and month_first is None and ambiguous_row is not None:
        cause = "could be day first or month first"
        raise CellError(text, ambiguous_row, cause, _ORDER_HINT, _ORDER_READINGS)
    return "mdy" if day_first is None else "dmy"


def _is_valid_date(text: str) -> bool:
    """Return False for text that pandas would repair: a missing year, or a month above 12."""
    return is_date(text) and not re.match(r"\d{4}[-/.](1[3-9]|[2-9]\d|00)", text)


def detect_unix_unit(first: Any, last: Any) -> str | None:
    """Return the unit in which these numbers are Unix times between 1973 and 2128, if any."""
    for unit, ticks in TICKS_PER_SECOND.items():
        if first.dtype.kind != "M" and 1e8 <= first / ticks <= last / ticks <= 5e9:
            return unit
    return None

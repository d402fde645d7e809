"""Standard output: its configuration, and results as tables or JSON."""

import io
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tieform.api.serialisation import to_builtin_types, to_json
from tieform.core.errors import TieformError
from tieform.core.output_paths import describe_os_error


class _OutputFile(io.FileIO):
    """Raises `TieformError` for the first failed write, and discards all output after it."""

    _has_failed = False

    def write(self, data: Any) -> int:
        if self._has_failed:  # the interpreter flushes again at exit
            return len(data)
        try:
            return super().write(data)
        except BrokenPipeError:  # as after `| head`, which Typer ends silently
            raise
        except OSError as error:
            self._has_failed = True
            cause = describe_os_error(error)
            raise TieformError(f"Standard output cannot be written: {cause}.") from None


def configure_standard_output() -> None:
    """Report failed writes, and escape characters that the encoding lacks. JSON is all ASCII."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper):
        return
    stream.reconfigure(errors="backslashreplace")
    if stream is sys.__stdout__ and not stream.isatty():
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(_OutputFile(stream.fileno(), "w", closefd=False)),
            encoding=stream.encoding,
            errors=stream.errors,
            line_buffering=stream.write_through,  # as with PYTHONUNBUFFERED
        )


def print_json(data: Any) -> None:
    """Print `data` as one JSON object."""
    print(to_json(data))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], numeric_columns: Sequence[int] = ()
) -> None:
    """Print a table with text aligned left, and numbers and `numeric_columns` aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rows = [to_builtin_types(row) for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True, pad_edge=False)
    for index, name in enumerate(header):
        is_text = index not in numeric_columns and all(isinstance(row[index], str) for row in rows)
        table.add_column(name, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(format_cell, row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def format_cell(value: Any) -> str:
    """Format a table cell, with the standard error if `value` is an estimate."""
    if value is None:
        return "-"
    if hasattr(value, "error"):
        return f"{value:.4g} (error {value.error:.2g})"
    if isinstance(value, float):
        if 1e-7 <= abs(value) < 1e-4:  # ".4g" would give an exponent, which is easily overlooked
            return f"{value:.7f}".rstrip("0")
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)

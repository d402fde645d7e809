"""The data model of reports and notebook cards, and the writer of `report.html`."""

import base64
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import jinja2
import pandas as pd

from tieform import __version__
from tieform.core.errors import TieformError
from tieform.io.paths import PLOTS_DIRECTORY, REPORT_FILE
from tieform.io.table import make_unique_names
from tieform.io.yaml_documents import format_yaml, parse_yaml
from tieform.report.figures.style import Plot, render_figure
from tieform.report.formatting import format_number, format_time, truncate

MAX_LISTING_LENGTH, MAX_CARD_ROWS, MAX_CARD_COLUMNS = 8000, 12, 8
_MISSING_GLYPHS_NOTE = (
    "Some names have letters that the plots' fonts lack, so the PNG files show boxes for them. "
    "This page and the SVG files keep the letters."
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tieform.report"), autoescape=True, trim_blocks=True
)
Headlines = Mapping[str, str]  # a few key values by label, displayed in large type


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. `numeric_columns` are right-aligned, and given by index."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric_columns: Sequence[int] = ()
    caption: str = ""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Format the first MAX_CARD_COLUMNS columns of a DataFrame."""
        column_count, frame = frame.shape[1], frame.iloc[:, :MAX_CARD_COLUMNS]
        rows = [list(map(_format_cell, frame, row)) for row in frame.itertuples(index=False)]
        numeric = [index for index, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
        caption = f"Only {MAX_CARD_COLUMNS} of {column_count:,} columns are shown."
        header = [truncate(name, 30) for name in frame]
        return cls(header, rows, numeric, caption if column_count > MAX_CARD_COLUMNS else "")

    def truncate(self, source: str, row_count: int = 0, max_rows: int = MAX_CARD_ROWS) -> Self:
        """Keep the first rows, and say that the attribute `source` has all `row_count`."""
        row_count = row_count or len(self.rows)
        if row_count <= max_rows:
            return self
        caption = f"The first {max_rows} of {row_count:,} rows. {source} has them all. "
        return replace(self, rows=self.rows[:max_rows], caption=caption + self.caption)


def _format_cell(column: str, value: Any) -> str:
    if column in ("step", "time") and isinstance(value, numbers.Real | pd.Timestamp):
        return format_time(value)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    is_identifier = column in ("source", "target", "seed")
    return format_number(value) if is_number and not is_identifier else truncate(value, 40)


@dataclass(frozen=True)
class Section:
    """A section of a report. Empty paragraphs, None plots and empty sections are omitted."""

    heading: str
    paragraphs: Sequence[str] = ()
    plots: Sequence[Plot | None] = ()
    tables: Sequence[Table] = ()
    listing: str = ""


@dataclass(frozen=True)
class Card:
    """The summary that a notebook displays for a result. Building one runs no costly analysis."""

    title: str
    headlines: Headlines
    table: Table | None
    plot: Plot | None
    paragraphs: Sequence[str] = ()
    notes: Sequence[str] = ()


def build_listing_section(heading: str, text: str, file_name: str) -> Section:
    """Build a section that lists a YAML file, abridged, up to MAX_LISTING_LENGTH characters."""
    note = ""
    with suppress(TieformError):  # it may exceed the parser's limit on size
        data = parse_yaml(text, file_name).data
        if (abridged := _abridge_settings(data)) != data:
            text, note = format_yaml(abridged), "This omits directories and any covariance matrix."
    if len(text) > MAX_LISTING_LENGTH:
        note = f"{note} This is only its beginning.".strip()
    paragraph = note and f"{note} The whole is in {file_name}."
    return Section(heading, [paragraph] * bool(note), listing=text[:MAX_LISTING_LENGTH])


def _abridge_settings(value: Any, key: str = "") -> Any:
    """Return the `value` of `key` without covariance matrices or the directories of start files."""
    if isinstance(value, dict):
        items = (item for item in value.items() if (key, item[0]) != ("uncertainty", "covariance"))
        return {name: _abridge_settings(item, name) for name, item in items}
    if isinstance(value, list):
        return [_abridge_settings(item, key) for item in value]
    is_path = isinstance(value, str) and key.rpartition(".")[2] in ("file", "nodes")
    return Path(value).name if is_path and Path(value).is_absolute() else value


def write_document(
    directory: Path,
    sections: Iterable[Section],
    *,
    kind: str,
    title: str,
    command: str,
    description: str = "",
    headlines: Headlines | None = None,
    notes: Sequence[str] = (),
) -> Path:
    """Write `report.html` and each plot as PNG and SVG, and return the page's path.

    The page shows `kind` above the title and `description` below it. It ends with the `notes`
    and the `command` that reproduces it.
    """
    plot_directory, path = Path(directory, PLOTS_DIRECTORY), Path(directory, REPORT_FILE)
    plot_directory.mkdir(parents=True, exist_ok=True)
    body, stems, notes = [], list[str](), list(notes)
    for section in sections:
        figures = []
        for plot in filter(None, section.plots):
            stems.append(stem := _choose_file_stem(plot.name, stems))
            png, svg, has_missing_glyphs = render_figure(plot.figure)
            (plot_directory / f"{stem}.png").write_bytes(png)
            (plot_directory / f"{stem}.svg").write_bytes(svg)
            if has_missing_glyphs:
                notes.append(_MISSING_GLYPHS_NOTE)
            image = base64.b64encode(svg).decode()
            figures.append({"plot": plot, "number": len(stems), "stem": stem, "image": image})
        if figures or any(section.paragraphs) or section.tables or section.listing:
            body.append((section, figures))
    header = {"kind": kind, "title": title, "description": description, "headlines": headlines}
    footer = {"notes": list(dict.fromkeys(notes)), "command": command, "version": __version__}
    path.write_bytes(render_template("report.html", **header, sections=body, **footer))
    return path


def _choose_file_stem(name: str, used: Sequence[str]) -> str:
    """Return a stem that is valid on every file system and not in `used`."""
    stem = re.sub(r"[^a-z0-9]+", "_", name.lower())[:60].strip("_") or "plot"
    return make_unique_names([stem], used)[0]


def render_template(name: str, **variables: Any) -> bytes:
    """Render a template as UTF-8, with all text escaped and any lone surrogate replaced."""
    return _TEMPLATES.get_template(name).render(**variables).encode("utf-8", "replace")

"""Grids of cells, and the detection of their title rows and header."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import TieformError, quote_value
from tieform.io import cells as cell_ops
from tieform.io.cells import Cells, is_number, make_cells, sample_values, trim_cells
from tieform.io.dates import is_date
from tieform.io.inputs import AmbiguousInputError, ReadOptions
from tieform.io.roles import ROLE_NAMES, find_named_ends, list_named_columns, normalise_name
from tieform.io.table import ENDS, RawTable, make_unique_names

HEAD_ROW_COUNT = 40
SAMPLE_SIZE = 20_000
_ROW_LABELS = "__index_level_0__"  # as pandas names them in Arrow
PERSON_WORDS = (
    "person|people|name|pupil|student|child|respondent|friend|contact|nominee|nominator|member"
    "|author|user|follower|actor|agent|director|employee|ego|alter"
)
GROUP_WORDS = (
    "club|group|team|event|company|paper|movie|film|board|firm|organi[sz]ation|association|class"
    "|school|course|committee|project|article|product|item|affiliation|meeting|party|department"
    "|org|bill|activity|venue|institution|society|topic"
)
ATTRIBUTE_NAME = re.compile(
    "(gender|sex|age|grade|class?|classroom|school|year|wave|time|timestamp|date|weight|score"
    "|count)(id)?$"
)
_AGENT_NOUN = re.compile(f"({PERSON_WORDS}|{GROUP_WORDS})s?(id|name)?")
_ROLE_WORDS = {name for names in ROLE_NAMES.values() for name in names}


@dataclass(frozen=True, eq=False)
class Grid:
    """A first row and the rows below it. `has_header` is None unless the format declares it."""

    top_row: list[str]
    body: RawTable
    has_header: bool | None = None
    ragged_error: TieformError | None = None  # names the first row of a different length
    directed: bool | None = None  # as the format declares

    def get_table(self, has_header: bool) -> RawTable:
        """Return the body named by `top_row`, or else all the rows with positional names."""
        if not has_header and self.has_header is not None:
            return self.body
        pairs = list(zip(self.top_row, self.body.columns, strict=True))
        if has_header:
            names = make_unique_names(name or position for name, position in pairs)
            columns = dict(zip(names, self.body.columns.values(), strict=True))
            return replace(self.body, columns=columns, has_header=True)
        columns = {
            position: pa.chunked_array([[cell], *self.body.columns[position].chunks], pa.string())
            for cell, position in pairs
        }
        return replace(self.body, columns=columns, locate=lambda row: self.body.locate(row - 1))

    def drop_empty_columns(self) -> "Grid":
        """Return the grid without the columns that are blank throughout."""
        columns = self.body.columns
        pairs = zip(columns, self.top_row, strict=True)
        kept = {key: cell for key, cell in pairs if cell or sample_values(columns[key])}
        body = replace(self.body, columns={key: columns[key] for key in kept})
        return replace(self, top_row=list(kept.values()), body=body) if len(body) else self


def build_grid(top_row: Sequence[str], columns: Sequence[Cells], body: RawTable) -> Grid:
    """Build a grid from a first row and the `columns` below it. `body` gives the other fields."""
    named = {f"column {number}": cells for number, cells in enumerate(columns, 1)}
    names = trim_cells(make_cells(pa.array(top_row, pa.string()))).to_pylist()
    return Grid(names, replace(body, columns=named, has_header=False))


def build_typed_grid(origin: str, table: pa.Table) -> Grid:
    """Build a grid from named and typed columns. pandas' row labels are kept only for a matrix."""
    names, columns = table.column_names, table.columns
    for index, field in enumerate(table.schema):
        extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode("latin-1")
        if getattr(field.type, "extension_name", extension) == "pandas.period":
            periods = table.select([index]).to_pandas().iloc[:, 0]
            columns[index] = make_cells(periods.dt.to_timestamp())
        elif field.type == pa.large_string():
            columns[index] = columns[index].cast(pa.string())
    if _ROW_LABELS in names:
        labels = columns.pop(names.index(_ROW_LABELS))
        names.remove(_ROW_LABELS)
        is_named = not cell_ops.is_numeric_type(labels) or (
            len(labels) == len(names) and set(trim_cells(labels).to_pylist()) == set(names)
        )
        if is_named and all(map(cell_ops.is_numeric_type, columns)):
            names, columns = ["", *names], [labels, *columns]
    if not names:
        raise TieformError(f"There are no columns in {origin}.")
    grid = build_grid(names, columns, RawTable(origin, {}))
    grid.body.text_columns = {*grid.get_table(has_header=True).columns, *grid.body.columns}
    return replace(grid, top_row=names, has_header=True)


def build_frame_grid(origin: str, frame: pd.DataFrame) -> Grid:
    """Build a grid from a DataFrame. Its index is a column if it has a name."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [make_cells(series) for _, series in frame.items()]
    names = [cell_ops.to_valid_text(name) for name in frame.columns]
    is_positional = isinstance(frame.columns, pd.RangeIndex)
    if not is_positional and not isinstance(frame.index, pd.RangeIndex):
        columns, names = [*columns, make_cells(frame.index)], [*names, _ROW_LABELS]
    grid = build_typed_grid(origin, pa.table(columns, names))
    return replace(grid, has_header=not is_positional)


def is_value(text: str) -> bool:
    """Return whether `text` is a number or a date."""
    return is_number(text) or is_date(text)


def contains_any(columns: Iterable[Cells], texts: Iterable[str]) -> bool:
    """Return whether any of `texts` occurs in `columns`. An early match ends the search."""
    values = pa.array([text for text in texts if text], pa.string())
    parts = (part for cells in columns for part in (cells[:1000], cells[1000:]))
    return any(pc.any(pc.is_in(trim_cells(part), values)).as_py() for part in parts)


def is_known_header(cells: Sequence[str], options: ReadOptions, for_ties: bool) -> bool:
    """Return whether a row has the conventional column names, or those that the user gave."""
    if not for_ties:
        candidates = [cell for cell in cells if not cell.strip().endswith(":")]
        return bool(list_named_columns("id", candidates))
    ends = (normalise_name(end) for end in (options.source, options.target) if end is not None)
    if names := {name for name in ends if not name.isdigit()}:
        return names <= set(map(normalise_name, cells))
    return find_named_ends(cells) is not None


def infer_header(grid: Grid, is_known: bool, id_count: int | None) -> bool | None:
    """Return whether the first row is a header, or None if that is unclear.

    `is_known` says whether it has conventional names. The first `id_count` columns hold agents.
    """
    top_row, columns = grid.top_row, list(grid.body.columns.values())
    if len(top_row) > 2 and not top_row[0]:  # a column of row names
        return True
    words = [name for name in top_row[: None if is_known else id_count] if not is_value(name)]
    id_columns = [cells[:SAMPLE_SIZE] if is_known else cells for cells in columns[:id_count]]
    has_agent = bool(words) and contains_any(id_columns, words)
    has_nouns = all(_AGENT_NOUN.fullmatch(normalise_name(name)) for name in top_row[:2][:id_count])
    if (is_known or has_nouns) and not (has_agent or is_value(top_row[0])):
        return True
    if any(map(is_value, top_row)) or (has_agent and not is_known):
        return False
    for name, values in zip(top_row, map(sample_values, columns), strict=True):
        if name.lower() not in cell_ops.MISSING_MARKERS and values and all(map(is_value, values)):
            return True  # a word above numbers or dates
    if has_agent:
        return None
    if any(normalise_name(name) in _ROLE_WORDS for name in top_row):
        return True
    patterns = {re.sub(r"\d+|^.$", "0", name) for name in (top_row[0], *sample_values(columns[0]))}
    repeats = (contains_any([cells], [name]) for name, cells in zip(top_row, columns, strict=True))
    return False if any(repeats) or len(patterns) == 1 else None  # u17 and u204 share a pattern


def infer_tie_header(
    grid: Grid, options: ReadOptions, is_known: bool, id_count: int | None
) -> bool | None:
    """Return the result of `infer_header`, unless the format or the options determine it."""
    if grid.has_header is not None or grid.body.is_export:
        return grid.has_header is not False
    if not all(str(end or 1).isdigit() for end in (options.source, options.target)):
        return True
    has_header = is_known if options.private else infer_header(grid, is_known, id_count)
    return bool(has_header) if options.has_ends else has_header


def make_header_error(grid: Grid, ends: Sequence[str], **options: object) -> AmbiguousInputError:
    """Return the error that asks whether the cells `ends` of the first row are column names."""
    names: dict[str, object] = dict(zip(ENDS, ends, strict=False))
    positions: dict[str, object] = {role: position for position, role in enumerate(names, 1)}
    subject = " and ".join(map(quote_value, grid.top_row[:2] if len(ends) < 2 else ends))
    cause = f"it is not clear whether {subject} are two agents or the names of columns."
    readings = {"they name the columns": options | names, "they are agents": options | positions}
    return AmbiguousInputError(f"{grid.body.origin}, {grid.body.locate(-1)}: {cause}", readings)


def count_title_rows(head: Sequence[Sequence[str]], options: ReadOptions, for_ties: bool) -> int:
    """Return how many of the first rows `head` are a title or other text above the table."""
    rows = [list(filter(None, map(str.strip, row))) for row in head]
    widths = sorted(map(len, rows))

    def is_data(index: int) -> bool:
        others = {cell for row in (*rows[:index], *rows[index + 1 :]) for cell in row}
        cells = rows[index][: 1 if rows[index][0].endswith(":") else None]
        return not others.isdisjoint(cells) or all(map(is_number, cells))

    def is_title(index: int) -> bool:
        row, is_ragged = rows[index], len(set(map(len, head[index + 2 :]))) > 1
        if len(row) == 1 < widths[-1]:  # in ragged rows, a single word is an agent without ties
            is_outlier = " " in row[0] or not is_ragged
        else:  # words above numbers, unless they are about as wide as a header
            has_numbers = any(map(is_number, rows[-1][: 1 if is_ragged else None]))
            is_outlier = has_numbers and not any(map(is_number, row))
            is_outlier &= abs(len(head[index]) - len(head[-1])) > 1
        return (is_outlier or row[0].endswith(":")) and not is_data(index)

    indexes = range(min(len(rows), HEAD_ROW_COUNT // 2))
    min_width = 0 if for_ties else widths[len(rows) // 2]
    for index in indexes:
        if is_known_header(row := rows[index], options, for_ties) and len(row) >= min_width:
            if not index or not (is_data(index) or (is_data(0) and len(rows[0]) == len(row))):
                if index and options.private and for_ties and len(rows[0]) == len(row):
                    raise TieformError("With --epsilon, delete the rows above the header.")
                return index
            break
    return next((index for index in indexes if index == len(rows) - 1 or not is_title(index)), 0)


def describe_titles(origin: str, rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the audit's note on the skipped `rows`, if there are any."""
    texts = [quote_value(" ".join(row).strip()) for row in rows]
    return [f"Skipped above the table in {origin}: {', '.join(texts)}."] if rows else []


def read_node_grid(grid: Grid, ties: RawTable, options: ReadOptions) -> RawTable:
    """Return a grid as a node table. Its first row is a header unless it is an agent."""
    if grid.ragged_error:
        raise grid.ragged_error
    grid = grid.drop_empty_columns()
    if grid.has_header is not None or is_known_header(grid.top_row, options, for_ties=False):
        return grid.get_table(grid.has_header is not False)
    is_in_ties = not options.private and contains_any(ties.columns.values(), grid.top_row[:1])
    has_header = not is_in_ties and infer_header(grid, is_known=False, id_count=1)
    if has_header is None and options.private:
        cause = f"{quote_value(grid.top_row[0])} is an agent or the name of a column"
        fix = "Give the column of identifiers the header 'id'."
        raise grid.body.make_error(-1, f"it is not clear whether {cause}. {fix}")
    return grid.get_table(has_header is not False)

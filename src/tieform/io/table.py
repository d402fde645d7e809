"""Raw tables, the intermediate form between every format and a `Network`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import TieformError, quote_value
from tieform.core.kernels import Array
from tieform.io import cells as cell_ops
from tieform.io.cells import Cells, find_first, make_cells, to_valid_text, trim_cells
from tieform.io.inputs import AmbiguousInputError, InputFile, Readings, ReadOptions
from tieform.network.columns import Column
from tieform.network.history import Events
from tieform.network.panel import Panel
from tieform.network.ties import Ties

MAX_CELLS = 200_000_000
ENDS = ("source", "target")


class PairCode(IntEnum):
    """What a wave's matrix says about a pair, apart from whether it is tied."""

    OBSERVED = 0
    MISSING = 1
    STRUCTURAL_ZERO = 2
    STRUCTURAL_ONE = 3


class CodedMatrix(NamedTuple):
    """The `PairCode` of each cell of a matrix, and the names of its rows and columns."""

    codes: Array
    rows: list[str]
    columns: list[str]
    values: Array | None = None  # if a cell without a value may also stand for no tie


@dataclass(frozen=True, eq=False)
class SpellRows(Ties):
    """Rows of ties that last from `time` until `end`, which is `get_max_time` if they never end."""

    time: Array
    end: Array

    def __getitem__(self, rows: slice | Array) -> "SpellRows":
        return SpellRows(**vars(super().__getitem__(rows)), end=self.end[rows])


def get_max_time(data_type: np.dtype[Any]) -> Any:
    """Return the value of `data_type` that is later than every time."""
    return np.inf if data_type.kind == "f" else np.int64(np.iinfo(np.int64).max).view(data_type)


@dataclass(eq=False)
class RawTable:
    """Columns of cells as they were written, as text or typed."""

    origin: str  # the name of the file or object, for messages
    columns: dict[str, Cells]
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"  # such as "line 7" in a file
    has_header: bool = True  # False if the column names are only positions
    text_columns: Collection[str] = ()  # declared as text, even if they look like numbers
    has_exact_roles: bool = False  # a column has a role only under that role's own name
    is_export: bool = False  # Tieform wrote it, so every value is taken literally
    is_derived: bool = False  # of a node table: its rows depend on the ties, and declare no agents
    change_time_column: str | None = None  # of a node table with a further row for each change
    has_semicolons: bool = False  # semicolons separate the cells, so 1.234 may mean 1234
    serial_epoch: int = 25_569  # the spreadsheet serial number of 1970-01-01
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # Stata and SPSS
    notes: list[str] = field(default_factory=list)  # sentences for the audit

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def take(self, rows: Array, names: Iterable[str] | None = None) -> "RawTable":
        """Select `rows` of the columns `names` (by default all), keeping their positions."""
        selected = self.columns if names is None else names
        columns = {name: self.columns[name].take(rows) for name in selected}
        return replace(self, columns=columns, locate=lambda row: self.locate(int(rows[row])))

    def make_error(self, row: int, cause: str) -> TieformError:
        """Return an error that names the file and the line of `row`."""
        return TieformError(f"{self.origin}, {self.locate(row)}: {cause}")

    def make_question(self, row: int, cause: str, readings: Readings, advice: str) -> TieformError:
        """Return the error of `make_error`, for a `cause` that each of `readings` resolves."""
        return AmbiguousInputError(str(self.make_error(row, cause)), readings, advice)


@dataclass(eq=False)
class NetworkTables:
    """The tie table, node tables and metadata of one input."""

    format: str  # such as "a GML file"
    ties: RawTable
    nodes: list[RawTable] = field(default_factory=list)
    directed: bool | Array | None = None  # as the file declares, for all ties or for each
    start_column: str | None = None  # the format's time column, where a blank means the start
    ends: tuple[str, str] | None = None  # the source and target columns, if the layout has them
    implies_direction: bool = False  # the layout implies that an unreciprocated tie is directed
    is_survey: bool = False  # respondents name the targets, so 0 may mean "no answer"
    is_unnamed: bool = False  # a matrix without names, whose rows a node table may name
    coded_matrix: CodedMatrix | None = None  # if the ties are from a matrix
    file_count: int = 0  # if several files were combined, each as one wave
    pair_codes: Array | None = None  # of combined files: the `PairCode` of each row of `ties`
    wave_table: RawTable | None = None  # of an exported panel, as `wave_tables` describes


@dataclass(eq=False, kw_only=True)
class AssemblyState(NetworkTables):
    """The tables and options, and the results that the steps of `assemble_network` add in turn."""

    options: ReadOptions
    roles: dict[str, str] = field(default_factory=dict)  # the column of `ties` for each role
    node_roles: dict[str, str] = field(default_factory=dict)
    id_columns: dict[RawTable, str] = field(default_factory=dict)  # for each node table
    ids: pa.Array = field(init=False)  # the identifiers in node tables come first
    row_agents: list[Array] = field(init=False)  # for each node table, each row's agent index
    edges: Ties = field(init=False)  # `ties` with agent indexes and parsed columns
    declared_agent_count: int = 0
    attributes: dict[str, Column] = field(default_factory=dict)
    attribute_changes: dict[str, Events] = field(default_factory=dict)
    node_time: Array | None = None
    departure_time: Array | None = None  # `get_max_time` for an agent that stays
    # For each node table that has several rows for an agent: its time column, and that parsed
    time_columns: dict[RawTable, str] = field(default_factory=dict)
    row_times: dict[RawTable, Cells] = field(default_factory=dict)
    panel: Panel | None = None  # only the times and labels of the waves
    coded_pairs: list[tuple[PairCode, Ties]] = field(default_factory=list)
    time_candidate: str | None = None  # these three are described by `Audit`
    moved_count: int = 0
    undated_count: int = 0

    def count_listed(self, table_count: int | None = None) -> int:
        """Return how many agents the first `table_count` node tables list."""
        maxima = (int(agents.max(initial=-1)) for agents in self.row_agents[:table_count])
        return max(maxima, default=-1) + 1

    def quote_id(self, agent: int) -> str:
        """Return the identifier of the agent with this index, for a message."""
        return quote_value(self.ids[agent].as_py())

    def reindex_agents(self, ids: pa.Array, new_indexes: Array) -> None:
        """Replace the agents by `ids`, where `new_indexes` maps each old index to its new one."""

        def reindex(ties: Ties) -> Ties:
            return replace(ties, source=new_indexes[ties.source], target=new_indexes[ties.target])

        self.ids, self.edges = ids, reindex(self.edges)
        self.coded_pairs = [(code, reindex(pairs)) for code, pairs in self.coded_pairs]
        self.row_agents = [new_indexes[agents] for agents in self.row_agents]

    def take_ties(self, rows: Array) -> None:
        """Select `rows` of `ties`, with their declared directions."""
        self.ties = self.ties.take(rows)
        if isinstance(self.directed, np.ndarray):
            self.directed = self.directed[rows] if len(rows) else bool(self.directed.any())


def check_cell_count(origin: str, cell_count: int) -> None:
    """Refuse a table of more than `MAX_CELLS` cells before it is built."""
    if cell_count > MAX_CELLS:
        raise TieformError(
            f"{origin}: its rows and columns make over {MAX_CELLS:,} cells, which is the limit. "
            "Leave out the columns or attributes that you do not need."
        )


def make_unique_names(names: Iterable[str], reserved_names: Iterable[str] = ()) -> list[str]:
    """Return `names`, with the suffix _2, _3 and so on where one is reserved or repeated."""
    used_names, unique_names, suffixes = set(reserved_names), [], dict[str, int]()
    for name in names:
        candidate = name
        while candidate in used_names:
            suffixes[name] = suffixes.get(name, 1) + 1
            candidate = f"{name}_{suffixes[name]}"
        used_names.add(candidate)
        unique_names.append(candidate)
    return unique_names


def build_record_table(
    origin: str,
    keys: Mapping[str, Sequence[Any] | Array],
    records: Sequence[Mapping[Any, Any]] = (),
    lines: Sequence[int] | None = None,
) -> RawTable:
    """Build a table from the `keys` columns and, for each row, a mapping of further values."""
    names = dict.fromkeys(name for record in records for name in record)
    check_cell_count(origin, len(names) * len(records))
    columns = [(name, make_cells(values)) for name, values in keys.items()]
    for name in names:
        values = [record.get(name) for record in records]
        if {dict, list} & set(map(type, values)):  # Arrow would give each row every nested key
            values = [None if value is None else to_valid_text(value) for value in values]
        if (cells := make_cells(values)).null_count < len(cells):
            columns.append((to_valid_text(name), cells))
    unique_names = make_unique_names(name for name, _ in columns)
    table = RawTable(origin, dict(zip(unique_names, (cells for _, cells in columns), strict=True)))
    return table if lines is None else replace(table, locate=lambda row: f"line {lines[row]}")


def build_matrix_ties(origin: str, source: Any, target: Any, values: Array) -> RawTable:
    """Build the ties of a matrix's nonzero cells. `values` are weights unless all are 1."""
    weights = {"weight": values} if np.any(values != 1) else {}
    return build_record_table(origin, {"source": source, "target": target, **weights})


def use_labels_as_ids(file: InputFile, ties: RawTable, nodes: RawTable) -> None:
    """In a format that numbers its agents, check the ties' ends, and use labels if all differ."""
    ids = trim_cells(nodes.columns["id"]).combine_chunks()
    labels = cell_ops.normalise_text(nodes.columns.get("label", nodes.columns["id"]))
    if len(ids.unique()) == len(ids) == len(set(labels.to_pylist()) - {""}):
        nodes.columns["id"] = nodes.columns.pop("label", nodes.columns["id"])
    elif "label" in nodes.columns:
        nodes.notes.append("Agents are identified by number, since labels are missing or shared.")
    for end in ENDS:
        rows = pc.index_in(trim_cells(ties.columns[end]), ids)
        if (row := find_first(rows.is_null())) is not None:
            agent = quote_value(ties.columns[end][row].as_py())
            raise ties.make_error(row, f"agent {agent} is not among those that the file declares.")
        sizes = pc.binary_length(trim_cells(nodes.columns["id"])).take(rows)
        file.check_size(pc.sum(sizes, min_count=0).as_py())
        ties.columns[end] = nodes.columns["id"].take(rows)


def build_two_mode_nodes(origin: str, row_ids: Any, column_ids: Any) -> RawTable:
    """Build the node table of two-mode data, with the attribute `mode`."""
    modes = pa.array(["row", "column"]).take(np.repeat([0, 1], [len(row_ids), len(column_ids)]))
    ids = cell_ops.concatenate_text(trim_cells(make_cells(side)) for side in (row_ids, column_ids))
    return RawTable(origin, {"id": ids, "mode": make_cells(modes)})

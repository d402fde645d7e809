"""Indexing agents in order of first appearance, and resolving ambiguous identifiers."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieform.core.errors import TieformError, quote_value
from tieform.core.kernels import Array
from tieform.core.threads import MIN_ROWS_FOR_THREADS, map_in_threads
from tieform.io import cells as cell_ops
from tieform.io.cells import Cells, encode_text, find_first, make_cells, match_any, trim_cells
from tieform.io.inputs import AmbiguousInputError
from tieform.io.roles import find_column, get_option_column, normalise_name
from tieform.io.table import ENDS, AssemblyState, RawTable
from tieform.network.columns import MISSING
from tieform.network.ties import Ties

_NUMERIC_MISSING = (".", "-", "NA", "na", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null")
_MISSING_WORDS: tuple[str, ...] = ("none", "nobody", "no one", "missing", "no answer", "--", "?")
_MISSING_WORDS += ("don't know", "refused", "unknown", "-1", "-9", "-99", "-999", "-99.0", "-999.0")
NO_ANSWER_WORDS = (*_NUMERIC_MISSING, *_MISSING_WORDS, *map(str.capitalize, _MISSING_WORDS), "NONE")
_HIGH_MISSING_CODES = (88, 97, 98, 99, 888, 997, 998, 999, 9_998, 9_999, 99_999)
_INTEGER = re.compile(r"-?[0-9]+(\.0*)?|[1-9](\.[0-9]+)?[eE]\+?[01]?[0-9]")
_CORRUPTED_BY_SPREADSHEET = r"^(#(DIV/0!|REF!|NAME\?|VALUE!|NUM!)|[0-9][.,][0-9]+E\+[0-9]+)$"
_MAX_CODE_COUNT = 5
_ID_SUFFIX = "(id|uuid|no|nr|num|number|code)?"
_EGO_NAMES = "ego|resp|respondent|participant|interview|case|network|net|graph|.+ego(?=uuid)"
_GROUP_NAMES = "[ck]lass?e?|classroom|school|village|household|team|group"
_EGO_COLUMN = re.compile(f"({_EGO_NAMES}){_ID_SUFFIX}")
_GROUP_COLUMN = re.compile(f"({_GROUP_NAMES}){_ID_SUFFIX}")
_MAX_GROUPS_PER_AGENT = 1.25  # on average, which allows for some ties across groups


def index_agents(state: AssemblyState) -> None:
    """Set `ids`, `row_agents` and `edges`. An end that means "no answer" is `MISSING`."""
    columns = [*state.id_columns.items(), *((state.ties, state.roles[end]) for end in ENDS)]
    encoded, texts = _encode_columns([table.columns[name] for table, name in columns])
    node_codes, end_codes = encoded[:-2], np.stack(encoded[-2:], 1).ravel()
    codes, distinct = pd.factorize(np.concatenate([*node_codes, end_codes]))
    offsets = np.cumsum([len(rows) for rows in node_codes], dtype=int)
    *state.row_agents, ends = np.split(codes.astype(np.int32), offsets)
    state.edges = Ties(ends[::2].copy(), ends[1::2].copy(), None, {})
    if texts is None:  # plain integers have no blanks, and only one spelling
        state.ids = pa.array(distinct).cast(pa.string())
        _remove_missing(state, distinct)
    else:
        state.ids = texts.take(distinct)
        _replace_ids(state, cell_ops.normalise_text(make_cells(state.ids)))
        _check_blanks(state, columns)
        _remove_missing(state, None)
        if not state.ties.is_export:
            _check_corrupted_ids(state)
            _merge_numbers(state)
            _merge_case(state)


def _encode_columns(columns: list[Cells]) -> tuple[list[Array], pa.Array | None]:
    """Return the columns as integers, and the text for each; None if they are their own text."""
    parsed = map_in_threads(_parse_plain_integers, columns, len(columns[-1]) > MIN_ROWS_FOR_THREADS)
    if len(integers := [part for part in parsed if part is not None]) == len(columns):
        return integers, None
    codes, texts = encode_text(cell_ops.concatenate_text(map(_convert_ids_to_text, columns)))
    return np.split(codes, np.cumsum([len(cells) for cells in columns])[:-1]), texts


def _convert_ids_to_text(cells: Cells) -> Cells:
    """Convert to text. A null among typed numbers becomes NaN, which means "no answer"."""
    text = cell_ops.convert_to_text(cells)
    return pc.if_else(cells.is_valid(), text, "NaN") if cell_ops.is_numeric_type(cells) else text


def _parse_plain_integers(cells: Cells) -> Array | None:
    """Return a column as integers, unless that would change the spelling of one, such as 007."""
    is_text = cells.type == pa.string()
    if cells.null_count or not (is_text or pa.types.is_integer(cells.type)):
        return None
    if (integers := cell_ops.try_cast(cells, pa.int32(), pa.int64())) is None:  # 32 bits are faster
        return None
    if is_text:  # the filter is much faster than the regular expression
        candidates = cells.filter(pc.or_(pc.starts_with(cells, "0"), pc.less_equal(integers, 0)))
        if pc.any(pc.match_substring_regex(candidates, "^(0.|-0)")).as_py():
            return None
    return integers.to_numpy()


def _replace_ids(state: AssemblyState, replacements: Cells) -> None:
    """Replace each identifier. Equal replacements are merged, and null removes the agent."""
    if not make_cells(replacements).equals(make_cells(state.ids)):
        codes, ids = encode_text(replacements)
        state.reindex_agents(ids, np.append(codes, np.int32(MISSING)))


def _check_blanks(state: AssemblyState, columns: list[tuple[RawTable, str]]) -> None:
    if (blank := pc.index(state.ids, "").as_py()) < 0:
        return
    indexes = [*state.row_agents, state.edges.source, state.edges.target]
    for (table, name), agents in zip(columns, indexes, strict=True):
        is_allowed = table is state.ties and "" in state.options.missing_codes
        if not is_allowed and (row := find_first(agents == blank)) is not None:
            cause = f"there is no agent in column {quote_value(name)}."
            cause += " Fill it in, or delete the row."
            if table is not state.ties:
                raise table.make_error(row, cause)
            readings = {"a blank means no answer": {"missing": [*state.options.missing_values, ""]}}
            advice = 'If a blank means "no answer", give --missing "".'
            raise table.make_question(row, cause, readings, advice)


def _remove_missing(state: AssemblyState, numbers: Array | None) -> None:
    """Remove the unlisted identifiers that mean "no answer". `numbers` is `ids`, if integers."""
    if state.ties.is_export:
        return
    ids, missing_values = make_cells(state.ids), state.options.missing_values
    is_unlisted = np.arange(len(ids)) >= state.count_listed()
    codes = [code + suffix for code in state.options.missing_codes for suffix in ("", ".0")]
    is_missing, is_ambiguous = np.array(match_any(ids, codes)), np.zeros(len(ids), bool)
    if numbers is None and "none" not in missing_values:
        is_ambiguous |= np.asarray(match_any(ids, NO_ANSWER_WORDS))
        floats = cell_ops.try_cast(pc.if_else(is_ambiguous | is_missing, None, ids), pa.float64())
        if floats is not None and floats.null_count < len(floats):  # so NA is not a name
            numbers = floats.to_numpy()
            is_missing |= np.asarray(match_any(ids, _NUMERIC_MISSING))
        elif cell_ops.is_mostly_numbers(ids):  # a word among numbers, such as DK
            pattern = r"^\pL+$" if state.is_survey else r"^\pL{2,}$"
            words = np.flatnonzero(pc.match_substring_regex(ids, pattern))
            if len(words) <= _MAX_CODE_COUNT:
                is_ambiguous[words] |= ~np.isin(words, state.edges.source)
        elif state.is_survey:  # a numeric code among names
            is_ambiguous |= np.asarray(match_any(ids, map(str, (0, *_HIGH_MISSING_CODES))))
    if numbers is not None and "none" not in missing_values:
        is_ambiguous |= _find_numeric_codes(state, numbers)
    if candidates := ids.filter(is_ambiguous & is_unlisted & ~is_missing).to_pylist():
        codes = ["NONE" if text == "none" else text for text in candidates]
        raise AmbiguousInputError(
            f"{state.ties.origin}: {', '.join(map(quote_value, candidates))} may mean no answer.",
            {
                "it means no answer, so its rows are not ties": {
                    "missing": [*missing_values, *codes]
                },
                "it is an agent": {"missing": [*missing_values, "none"]},
            },
        )
    if is_missing.any():
        _replace_ids(state, pc.if_else(is_missing & is_unlisted, None, ids))


def _find_numeric_codes(state: AssemblyState, numbers: Array) -> Array:
    """Flag a few negative identifiers, and 99 or a survey's 0 outside the range of the others."""
    is_negative = numbers < 0
    is_code = np.isin(numbers, _HIGH_MISSING_CODES) | (state.is_survey & np.isin(numbers, [0, 9]))
    is_code &= (numbers == 0) | (numbers > 1.2 * np.nanmax(numbers[~is_code], initial=0))
    for agent in np.flatnonzero(is_code):
        is_code[agent] = agent not in state.edges.source  # a code is never a source
    has_few_negatives = np.count_nonzero(is_negative) <= min(_MAX_CODE_COUNT, len(numbers) / 2)
    return is_code | (is_negative & has_few_negatives)


def _check_corrupted_ids(state: AssemblyState) -> None:
    unlisted = state.ids[state.count_listed() :]
    if "none" in state.options.missing_values or not cell_ops.contains_bytes(unlisted, b"#+"):
        return
    if corrupted := unlisted.filter(pc.match_substring_regex(unlisted, _CORRUPTED_BY_SPREADSHEET)):
        raise AmbiguousInputError(
            f"{state.ties.origin}: a spreadsheet seems to have replaced an identifier by "
            f"{quote_value(corrupted[0].as_py())}.",
            {"it is an agent": {"missing": [*state.options.missing_values, "none"]}},
            "Restore it, or give --missing none to keep it.",
        )


def _merge_numbers(state: AssemblyState) -> None:
    """Among integer identifiers, merge spellings such as 2 and 2.0, or 1e+05 and 100000."""
    if not all(_INTEGER.fullmatch(text.as_py()) for text in state.ids):
        return
    spellings = [
        text if re.match(r"-?0\d", text) else f"{Decimal(text).to_integral_value():f}"
        for text in state.ids.to_pylist()
    ]
    # A node table that lists both 2 and 2.0 shows that they are two agents.
    groups = (set(agents.tolist()) for agents in state.row_agents)
    is_listed_twice = any(len({spellings[i] for i in agents}) < len(agents) for agents in groups)
    if len(set(spellings)) == len(spellings) or is_listed_twice:
        return
    if state.options.private:
        raise TieformError(
            f"{state.ties.origin}: some identifiers are spelled in two ways, such as 2 and 2.0. "
            "With --epsilon they are not merged, so write each in one way."
        )
    state.ties.notes.append("Spellings of one number, such as 2 and 2.0, are read as one agent.")
    _replace_ids(state, make_cells(spellings))


def _merge_case(state: AssemblyState) -> None:
    """Apply `id_case`, which is required if an unlisted identifier differs only in case."""
    if cell_ops.is_ascii(state.ids):
        casefolded = pc.ascii_lower(state.ids)
    else:  # NFKC also unifies variants such as full-width digits
        casefolded = pc.utf8_normalize(pc.utf8_lower(state.ids), "NFKC")
    if cell_ops.contains_bytes(casefolded, b" "):  # as in "Ann  Lee"
        casefolded = pc.replace_substring_regex(casefolded, "  +", " ")
    if cell_ops.contains_bytes(casefolded, b"."):  # as in "Ann."
        casefolded = pc.ascii_rtrim(casefolded, ".")
    if state.options.id_case == "keep" or casefolded.equals(state.ids):
        return
    codes, agents = encode_text(casefolded)[0], np.arange(len(casefolded))
    first_agents = np.unique(codes, return_index=True)[1][codes]
    # A table with a row for each agent and wave may itself spell one agent in two ways.
    repeats_agents = any(len(pd.unique(rows)) < len(rows) for rows in state.row_agents)
    listed_count = 0 if repeats_agents and "wave" in state.roles else state.count_listed()
    is_unlisted_variant = (first_agents != agents) & (agents >= listed_count)
    if state.options.id_case == "merge":
        _replace_ids(state, state.ids.take(first_agents))
    elif (agent := find_first(is_unlisted_variant)) is not None:
        raise AmbiguousInputError(
            f"{state.ties.origin}: the identifiers {state.quote_id(first_agents[agent])} and "
            f"{state.quote_id(agent)} differ only in case, spacing or a final dot.",
            {"they are one agent": {"id_case": "merge"}, "they are two": {"id_case": "keep"}},
        )


def apply_group_prefixes(state: AssemblyState) -> None:
    """Apply `within`, which gives agents identifiers such as "7a/12"."""
    is_supported = state.format in ("an edge list", "a nomination table")
    if (name := get_option_column(state.ties, state.options, "within")) is None:
        if is_supported and state.options.within is None and not state.ties.is_export:
            _check_group_columns(state)
        return
    if not is_supported:
        raise TieformError(f"{state.ties.origin}: --within cannot apply to {state.format}.")

    def add_prefix(table: RawTable, agents: Array) -> Cells:
        ids = make_cells(state.ids.take(pa.array(agents, mask=agents == MISSING)))
        if (column := find_column(table, name)) is None:
            return ids
        return pc.binary_join_element_wise(trim_cells(table.columns[column]), ids, "/")

    tables = [*state.nodes, state.ties, state.ties]
    indexes = [*state.row_agents, state.edges.source, state.edges.target]
    parts = list(map(add_prefix, tables, indexes))
    codes, state.ids = encode_text(cell_ops.concatenate_text(parts))
    *state.row_agents, source, target = np.split(codes, np.cumsum([*map(len, parts)])[:-1])
    state.edges = replace(state.edges, source=source, target=target)


def _check_group_columns(state: AssemblyState) -> None:
    """Require `within` if agents recur under several values of a column that names groups."""
    agents = np.concatenate([state.edges.source, state.edges.target])
    for name, cells in state.ties.columns.items():
        is_ego = _EGO_COLUMN.fullmatch(normalise_name(name))
        is_group = is_ego or _GROUP_COLUMN.fullmatch(normalise_name(name))
        if name in state.roles.values() or not is_group:
            continue
        groups = np.tile(encode_text(trim_cells(cells))[0], 2)
        members = pd.DataFrame({"agent": agents, "group": groups})[agents != MISSING]
        group_counts = members.groupby("agent")["group"].nunique()
        if group_counts.mean() > (1 if is_ego else _MAX_GROUPS_PER_AGENT):
            raise AmbiguousInputError(
                f"{state.ties.origin}: identifiers recur under several values of {name!r}.",
                {
                    "each value has its own agents": {"within": name},
                    "an identifier is the same agent everywhere": {"within": "none"},
                },
            )

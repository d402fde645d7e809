"""Assigning roles to columns: by option, then by name, then by position."""

import re
from collections.abc import Collection, Iterable, Mapping

from tieform.core.errors import TieformError, describe_unknown, quote_value
from tieform.io.cells import Cells, is_number, sample_values, trim_cells
from tieform.io.dates import is_date
from tieform.io.inputs import AmbiguousInputError, Readings, ReadOptions
from tieform.io.table import ENDS, AssemblyState, RawTable

# Conventional names, as `normalise_name` returns them. An earlier name has priority.
_NEUTRAL_ENDS = (
    "source-target from-to src-dst src-tgt src-dest source-destination origin-destination"
)
_DIRECTED_ENDS = (
    "sender-receiver sender-recipient ego-alter citing-cited nominator-nominee follower-followee"
)
_END_PAIRS = [
    (source + suffix, target + suffix)
    for suffix in ("", "id", "node", "nodeid", "nid", "name")
    for source, target in (pair.split("-") for pair in f"{_NEUTRAL_ENDS} {_DIRECTED_ENDS}".split())
] + [("i", "j"), ("u", "v")]
DIRECTED_END_NAMES = tuple(re.split("[ -]", _DIRECTED_ENDS))
ROLE_NAMES = {
    "time": (
        *("time", "timestamp", "datetime", "date", "step", "start", "startdate", "starttime"),
        *("onset", "arrival", "joined", "year", "wave", "period"),
    ),
    "weight": ("weight", "weights", "value", "strength", "count"),
    "label": ("label", "sign", "rating", "relation", "relationship", "tietype", "type"),
    "id": ("id", "nodeid", "node", "vertex", "agent", "actor", "name", "label"),
}
_END_NAMES = ("endtime", "endstep", "enddate", "endyear", "end", "until", "terminus")
_DEPARTURE_NAMES = ("departuretime", "departurestep", "departuredate", "departure", "departed")
_SPELL_PAIRS = (
    *(("startyear", "endyear"), ("fromyear", "toyear"), ("since", "until")),
    *(("begin", "end"), ("start", "stop")),
)
_END_TIME_NAMES = {"end": _END_NAMES, "departure": _DEPARTURE_NAMES + _END_NAMES}
AGGREGATE_END_NAME = "spell_end_time"  # in the export of a network that includes ended ties
_DATA_ROLES = ("time", "weight", "label")
_NON_END_NAMES = {"id", "column1"}.union(*(ROLE_NAMES[role] for role in _DATA_ROLES))
_FIRST_NUMBERED_END = re.compile(r"(node|vertex|actor|agent|person|user|name|id|v)1")
_UNIX_TIME = re.compile(r"[0-9]{9,13}(\.[0-9]*)?")


def normalise_name(name: object) -> str:
    """Return a column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def is_declined(option: object) -> bool:
    """Return whether an option says that no column has its role."""
    return option is not None and normalise_name(option) == "none"


def is_named(option: object) -> bool:
    """Return whether an option names a column."""
    return option is not None and not is_declined(option)


def is_total(name: str) -> bool:
    """Return whether `name` is the usual heading of a row or column of sums."""
    return normalise_name(name) in ("total", "totals", "grandtotal", "sum")


def contains_timestamps(cells: Cells) -> bool:
    """Return whether the first values of a column are dates or Unix times."""
    values = sample_values(cells)
    return bool(values) and all(is_date(value) or _UNIX_TIME.fullmatch(value) for value in values)


def find_named_ends(names: Iterable[str]) -> tuple[str, str] | None:
    """Return the source and target columns, if `names` includes a conventional pair."""
    by_name = {normalise_name(name): name for name in reversed(dict.fromkeys(names))}
    stems = [name[:-1] for name in by_name if _FIRST_NUMBERED_END.fullmatch(name)]
    pairs = _END_PAIRS + [(f"{stem}1", f"{stem}2") for stem in stems if f"{stem}3" not in by_name]
    named_pairs = (pair for pair in pairs if by_name.keys() >= set(pair))
    return next(((by_name[source], by_name[target]) for source, target in named_pairs), None)


def list_named_columns(role: str, names: Iterable[str]) -> list[str]:
    """Return those of `names` that are conventional for `role`, in order of priority."""
    ranks = {name: rank for rank, name in enumerate(ROLE_NAMES[role])}
    matches = (name for name in names if normalise_name(name) in ranks)
    return sorted(matches, key=lambda name: ranks[normalise_name(name)])


def find_column(table: RawTable, key: str | int) -> str | None:
    """Return the column that `key` gives by name, or by position counted from 1."""
    matches = [name for name in table.columns if name == str(key)]
    matches += [name for name in table.columns if normalise_name(name) == normalise_name(key) != ""]
    matches += [name for index, name in enumerate(table.columns, 1) if str(index) == str(key)]
    return matches[0] if matches else None


def get_option_column(table: RawTable, options: ReadOptions, role: str) -> str | None:
    """Return the column that the option `role` selects, if any. An unknown one is an error."""
    key = getattr(options, role)
    if key is None or (is_declined(key) and role not in ENDS):
        return None
    if (name := find_column(table, key)) is None:
        cause = describe_unknown("column", key, table.columns)
        raise TieformError(f"{table.origin}, --{role}: {cause}")
    return name


def find_end_columns(table: RawTable, options: ReadOptions) -> tuple[str, str]:
    """Return the source and target columns of an edge list."""
    source, target = (get_option_column(table, options, role) for role in ENDS)
    if source is not None and source == target:
        raise TieformError(f"{table.origin}: --source and --target name the same column.")
    keys = (getattr(options, role) for role in (*_DATA_ROLES, "within", "wave", "end"))
    reserved = {source, target, *(find_column(table, key) for key in keys if key is not None)}
    unused = [name for name in table.columns if name not in reserved]
    if table.has_header:
        by_name = {normalise_name(name): name for name in unused}
        named = find_named_ends(unused) or (by_name.get("source"), by_name.get("target"))
        source, target = source or named[0], target or named[1]
        non_ends = {name for name in unused if normalise_name(name) in _NON_END_NAMES}
        if options.layout == "two-mode" and len(unused) == 2:  # as in "id,club"
            non_ends.clear()
        unused = [name for name in unused if name not in (source, target, *non_ends)]
        if len(unused) > (source, target).count(None):  # as in "a,b,start,end"
            unused = [name for name in unused if normalise_name(name) not in _END_NAMES]
    missing_count = (source, target).count(None)
    max_count = missing_count if table.has_header else 4  # the ends, a weight and a time
    if missing_count and not missing_count <= len(unused) <= max_count:
        raise AmbiguousInputError(
            f"{table.origin}: it is not clear which two columns hold the ends of each tie. The "
            f"columns are: {', '.join(map(quote_value, list(table.columns)[:20]))}.",
            _list_end_readings(table, source, target),
            "Name the two with --source and --target, or give --layout matrix, nominations or "
            "two-mode.",
        )
    return source or unused.pop(0), target or unused.pop(0)


def _list_end_readings(table: RawTable, source: str | None, target: str | None) -> Readings:
    """Return a reading for each column that may be the first unknown end, and for other layouts."""
    role, preposition = ("source", "from") if source is None else ("target", "to")
    readings: dict[str, dict[str, object]] = {
        f"ties run {preposition} {name!r}": {role: name if table.has_header else position}
        for position, name in enumerate(list(table.columns)[:20], 1)
        if name not in (source, target)
    }
    if source is None and target is None:
        readings["each row lists one agent's nominations"] = {"layout": "nominations"}
        readings["the table is a matrix"] = {"layout": "matrix"}
    return readings


def assign_tie_roles(state: AssemblyState) -> None:
    """Set `state.roles`: source, target and, if present, time, wave, end, weight and label."""
    table, nodes, options = state.ties, state.nodes, state.options
    roles: dict[str, str | None] = {}
    roles["source"], roles["target"] = state.ends or find_end_columns(table, options)
    for role in _DATA_ROLES:
        key = getattr(options, role)
        if role == "time" and key and any(find_column(node_table, key) for node_table in nodes):
            roles[role] = find_column(table, key)  # which the tie table need not have
        else:
            roles[role] = get_option_column(table, options, role)
    roles["end"] = get_option_column(table, options, "end")
    wave = roles["wave"] = find_wave_column(table, options, roles.values())
    if wave is not None:
        _check_panel_options(table, options)
    for role in _DATA_ROLES:
        if getattr(options, role) is None and not (role == "time" and wave):
            roles[role] = find_role_column(table, role, roles.values(), options)
    if not wave and table.has_header and not (table.has_exact_roles or table.is_export):
        roles |= _find_spell_columns(table, options, roles)
    has_times = roles["time"] or (state.start_column and options.time == state.start_column)
    if options.end is None and has_times and roles["end"] is None:
        roles["end"] = find_end_time_column(table, "end", roles.values())
    state.roles = {role: name for role, name in roles.items() if name is not None}
    for role in ("wave", "end"):
        if role in state.roles and list(roles.values()).count(roles[role]) > 1:
            cause = f"column {quote_value(roles[role])} has another role already."
            raise TieformError(f"{table.origin}, --{role}: {cause}")


def _find_spell_columns(
    table: RawTable, options: ReadOptions, roles: Mapping[str, str | None]
) -> dict[str, str]:
    """Return the roles "time" and "end" of columns whose names are conventional only as a pair."""
    used = {name for role, name in roles.items() if role != "time"}
    by_name = {normalise_name(name): name for name in table.columns if name not in used}
    for keys in _SPELL_PAIRS if options.time is None and options.end is None else ():
        if by_name.keys() >= set(keys):
            start, end = (by_name[key] for key in keys)
            if roles["time"] in (None, start) and _has_end_times(table.columns[end]):
                return {"time": start, "end": end}
    return {}


def find_wave_column(
    table: RawTable, options: ReadOptions, used: Collection[str | None] = ()
) -> str | None:
    """Return the column that `wave` selects or, without `time`, an unused one of that name."""
    if not options.detects_waves:
        return get_option_column(table, options, "wave")
    if table.is_export and not {"time", "step"}.isdisjoint(table.columns):
        return None
    names = (name for name in table.columns if normalise_name(name) == "wave" and name not in used)
    return next((name for name in names if sample_values(table.columns[name])), None)


def _check_panel_options(table: RawTable, options: ReadOptions) -> None:
    for role in ("time", "end", "departure"):
        if is_named(getattr(options, role)):
            raise TieformError(
                f"{table.origin} is read as a panel, whose waves say when ties and agents exist, "
                f"so --{role} cannot apply. Leave it out, or give --wave none."
            )
    if options.private:  # one tie could add a last wave, and so replace the whole network
        raise TieformError(
            f"{table.origin}: --epsilon does not cover a panel. Save one wave to a file of its "
            "own, or give --wave none to use the ties of all waves together."
        )


def find_end_time_column(table: RawTable, role: str, used: Collection[str | None]) -> str | None:
    """Return the unused column that has the `role` "end" or "departure" by its name."""
    unused = [name for name in table.columns if name not in used]
    if table.has_exact_roles or table.is_export:
        exact = [AGGREGATE_END_NAME] * (role == "end") + [f"{role}_time", f"{role}_step"]
        return next((name for name in unused if name in exact), None)
    names = (
        name for key in _END_TIME_NAMES[role] for name in unused if normalise_name(name) == key
    )
    return next((name for name in names if _has_end_times(table.columns[name])), None)


def _has_end_times(cells: Cells) -> bool:
    return any(re.search(r"\d|^inf", value.lower()) for value in sample_values(cells))


def find_role_column(
    table: RawTable, role: str, used: Collection[str | None], options: ReadOptions
) -> str | None:
    """Return the unused column that has `role` by its name or, without a header, its position."""
    unused = [name for name in table.columns if name not in used]
    if not table.has_header:
        return None if options.private else _find_positional_column(table, role, unused)
    names = list_named_columns(role, unused)
    if role == "time" and {"i", "j"} <= set(used) and "t" in unused:  # the usual contact list
        names.append("t")
    if options.private and role != "time" and len(names) > 1:  # one tie can add a column
        raise TieformError(f"{table.origin}: with --epsilon, name one column with --{role}.")
    if not options.private:
        exact = [name for name in names if name in (role, "step")]
        empty = [name for name in exact[:1] if not sample_values(table.columns[name])]
        plausible = [name for name in names if _has_role_values(table.columns[name], role)]
        names = exact if table.has_exact_roles else plausible + empty
    return next(iter(names), None)


def _has_role_values(cells: Cells, role: str) -> bool:
    values = sample_values(cells)
    if role == "label":  # a minus alone is a sign here, and not a missing value
        return bool(values) or trim_cells(cells[:1]).to_pylist() == ["-"]
    return any(re.search(r"\d|^(true|false|yes|no)$", value.lower()) for value in values)


def _find_positional_column(table: RawTable, role: str, unused: list[str]) -> str | None:
    """Without a header, a weight or label follows the ends, and a time comes fourth or first."""
    samples = {name: values for name in unused if (values := sample_values(table.columns[name]))}
    numeric = [name for name, values in samples.items() if all(map(is_number, values))]
    timestamps = [name for name in samples if contains_timestamps(table.columns[name])]
    candidates = {
        "time": timestamps[::-1] or [name for name in numeric if name in ("column 1", "column 4")],
        "weight": [name for name in numeric if name == "column 3" or name not in timestamps],
        "label": [name for name in samples if name not in numeric and name not in timestamps],
    }
    return next(iter(candidates[role]), None)

"""The scene of a network that was read from files: its frames, and what colours its agents."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tieform.analysis.diagnostics import get_ambiguous_time_column
from tieform.analysis.measurement import find_grouping_attribute
from tieform.analysis.periods import build_periods
from tieform.core.errors import TieformError
from tieform.io.dates import TICKS_PER_SECOND, detect_unix_unit
from tieform.network.columns import Categories, to_text
from tieform.network.network import Network
from tieform.network.spells import expand_history, list_changing_attributes, list_event_times
from tieform.page.data.uploads import COMMAND_HINT
from tieform.page.display.scene import Scene
from tieform.page.limits import MAX_AGENTS, MAX_TIES
from tieform.report.formatting import format_time, truncate

MAX_FRAMES, MIN_FRAMES, MAX_COLOUR_ATTRIBUTES = 60, 10, 12
FRAME_TIE_BUDGET = 6_000_000  # frames times ties, since every frame is measured in advance


def build_observed_scene(network: Network, has_time_option: bool = False) -> Scene:
    """Return the scene of `network`. With `has_time_option`, the user has named its times.

    Raises:
        TieformError: If the network exceeds the page's limits.
    """
    whole = expand_history(network)
    if whole.node_count > MAX_AGENTS or whole.tie_count > MAX_TIES:
        raise TieformError(
            f"The data has {whole.node_count:,} agents and {whole.tie_count:,} ties, and the page "
            f"takes up to {MAX_AGENTS:,} and {MAX_TIES:,}. {COMMAND_HINT}"
        )
    if not whole.node_count:
        raise TieformError("There are no agents in the data.")
    frame_count = min(MAX_FRAMES, max(MIN_FRAMES, FRAME_TIE_BUDGET // (whole.tie_count + 1)))
    times, labels, notes = _list_frames(network, frame_count, has_time_option)
    attributes = list_colour_attributes(network)
    if len(attributes) > MAX_COLOUR_ATTRIBUTES:
        notes.append(
            f"Only {MAX_COLOUR_ATTRIBUTES} of {len(attributes):,} attributes can be the colour."
        )
    return Scene.from_network(
        network, times, attributes[:MAX_COLOUR_ATTRIBUTES], labels=labels, notes=notes
    )


def list_colour_attributes(network: Network) -> list[str]:
    """Return the attributes that are not names: `measure`'s groups and those that change first."""
    names = [find_grouping_attribute(network), *list_changing_attributes(network)]
    names += [
        name
        for name, column in network.attributes.items()
        if not isinstance(column, Categories) or len(column.values) <= network.node_count // 2 + 1
    ]
    return [name for name in dict.fromkeys(names) if name is not None]


def _list_frames(
    network: Network, max_count: int, has_time_option: bool
) -> tuple[list[Any], list[str], list[str]]:
    """Return the time and the label of each frame, and a note if those are not all the times."""
    if network.history is not None and (panel := network.history.panel) is not None:
        count = min(len(panel), max_count)
        indexes = np.linspace(0, len(panel) - 1, count).round().astype(int)
        labels = [f"Wave {truncate(to_text(panel.waves[i].label), 30)}" for i in indexes]
        notes = [f"{count} of the {len(panel):,} waves are played."] * (count < len(panel))
        return list(panel.times[indexes]), labels, notes
    is_ambiguous = network.history is None and get_ambiguous_time_column(network)
    if not (columns := list_event_times(network)) or (is_ambiguous and not has_time_option):
        return [None], ["All ties"], []
    times = np.unique(np.concatenate(columns))
    ends, notes = _convert_to_dates(times), []
    if len(times) > max_count:
        notes = [f"The data has {len(times):,} distinct times. A frame shows the end of a period."]
        day_count = (ends[-1] - ends[0]).days + 2 if isinstance(ends, pd.DatetimeIndex) else 0
        if day_count > max_count // 2:
            periods = build_periods(network, f"{math.ceil(day_count / max_count)} days", None)
            ends = periods.labels["time"].astype("M8[D]")
        else:
            periods = build_periods(network, None, max_count)
            ends = periods.labels["step" if network.grown else "time"]
        times = times[times.searchsorted(periods.edges[1:]) - 1]
    elif len(times) > 2 and (gaps := np.diff(times)).max() > 1.2 * gaps.min():
        notes = ["The times are unevenly spaced, but the plots give each frame the same width."]
    is_dated = np.asarray(ends).dtype.kind == "M"
    labels = [format_time(pd.Timestamp(end).floor("s") if is_dated else end) for end in ends]
    return list(times), labels if is_dated else [f"Time {label}" for label in labels], notes


def _convert_to_dates(times: Any) -> Any:
    """Return `times` as dates if they are dates or Unix times, and otherwise as they are."""
    if unit := detect_unix_unit(times[0], times[-1]):
        return pd.to_datetime(times // TICKS_PER_SECOND[unit], unit="s")
    return pd.DatetimeIndex(times) if times.dtype.kind == "M" else times

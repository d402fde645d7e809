"""The history of a network in which ties end, agents depart or attributes change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from tieform.core.kernels import Array
from tieform.network.audit import format_count
from tieform.network.columns import Categories, Column, take_rows
from tieform.network.panel import Panel
from tieform.network.ties import Ties

NO_STEP = np.iinfo(np.int64).max  # later than every step


@dataclass(frozen=True, eq=False)
class Events:
    """An append-only log of events, in time order.

    Attributes:
        index: The tie's row, or the agent's index, in the `History`.
        time: When each event occurred, in the type of the network's times.
        value: For the changes of an attribute or of the ties' data, the new values. For the
            endings of a run, optionally the number of ties that had formed before each.
        is_early: For the attribute changes of a run, optionally whether each preceded the ties
            of its own step, as an intervention does.
    """

    index: Array
    time: Array
    value: Column | None = None
    is_early: Array | None = None

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice | Array) -> Events:
        return Events(*take_rows([self.index, self.time, self.value, self.is_early], rows))

    def truncate(self, time: Any, inclusive: bool = True) -> Events:
        """Return the events up to `time`."""
        return self[_slice_until(self.time, time, inclusive)]

    def tabulate_steps(self, row_count: int) -> Array:
        """Return the step at which each tie ends or each agent departs, or `NO_STEP`."""
        steps = np.full(row_count, NO_STEP)
        steps[self.index] = self.time
        return steps


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """Every agent and tie that a network has had, and the events that ended or changed them.

    A tie is alive at time t if it formed at or before t and did not end by t, and likewise an
    agent is present. A departure ends the agent's ties, so those are among the `endings`. Every
    log is in time order, so the history up to an earlier time is a prefix of each.

    Attributes:
        node_time: When each agent arrived.
        ids: Each agent's identifier as text, or None if agents are identified by index.
        attributes: Each agent's values on arrival.
        ties: One row for each spell of a tie. A pair that is tied again has another row.
        endings: The rows of `ties` that have ended.
        departures: The agents that have departed. None returns.
        attribute_changes: The changes of each attribute that has any.
        tie_data_changes: Likewise for the ties' data, such as a weight that differs by wave.
        panel: The waves, if the data are a panel.
    """

    node_time: Array
    ids: pa.Array | None
    attributes: Mapping[str, Column]
    ties: Ties
    endings: Events
    departures: Events
    attribute_changes: Mapping[str, Events] = field(default_factory=dict)
    tie_data_changes: Mapping[str, Events] = field(default_factory=dict)
    panel: Panel | None = None

    @property
    def node_count(self) -> int:
        """The number of agents that have ever arrived."""
        return len(self.node_time)

    def truncate(self, time: Any, inclusive: bool = True) -> History:
        """Return the history up to `time`. Nothing is copied."""
        agents = _slice_until(self.node_time, time, inclusive)
        panel = self.panel
        return replace(
            self,
            node_time=self.node_time[agents],
            ids=None if self.ids is None else self.ids[agents],
            attributes={name: column[agents] for name, column in self.attributes.items()},
            ties=self.ties[_slice_until(np.asarray(self.ties.time), time, inclusive)],
            endings=self.endings.truncate(time, inclusive),
            departures=self.departures.truncate(time, inclusive),
            attribute_changes=_truncate_logs(self.attribute_changes, time, inclusive),
            tie_data_changes=_truncate_logs(self.tie_data_changes, time, inclusive),
            panel=None if panel is None else panel[_slice_until(panel.times, time, inclusive)],
        )

    def count_earlier_ties(self, events: Events) -> Array:
        """Return the number of ties that had formed before each of the endings or departures.

        Unless `events` records it, an event follows all the ties of its own time.
        """
        if events.value is not None:
            return np.asarray(events.value, np.int64)
        return search_times(np.asarray(self.ties.time), events.time, "right")

    def list_present_agents(self) -> Array:
        """Return the indexes of the agents that have not departed, ascending."""
        return np.delete(np.arange(self.node_count), self.departures.index)

    def list_live_ties(self) -> Array:
        """Return the rows of the ties that have not ended, ascending."""
        return np.delete(np.arange(len(self.ties)), self.endings.index)

    def list_ties_since(self, time: Any) -> Array:
        """Return the rows of the ties that are alive at `time` or form from then on, ascending."""
        ended = self.endings.truncate(time).index
        older_count = search_times(np.asarray(self.ties.time), time)
        return np.delete(np.arange(len(self.ties)), ended[ended < older_count])

    def compute_last_values(self) -> dict[str, Column]:
        """Return each attribute after all its changes, for every agent that has arrived."""
        return _apply_changes(self.attributes, self.attribute_changes)

    def compute_last_ties(self) -> Ties:
        """Return `ties` with their data after all its changes."""
        return replace(self.ties, data=_apply_changes(self.ties.data, self.tie_data_changes))

    def count_events(self) -> dict[str, int]:
        """Return the numbers of tie endings, departures and attribute changes."""
        return {
            "total_ties_ended": len(self.endings),
            "total_agents_departed": len(self.departures),
            "total_attribute_changes": sum(map(len, self.attribute_changes.values())),
        }

    def describe_events(self) -> str:
        """Return `count_events` as a sentence."""
        ended, departed, changed = self.count_events().values()
        return (
            f"In all, {format_count(ended, 'tie')} ended, {format_count(departed, 'agent')} "
            f"departed and {format_count(changed, 'attribute value')} changed."
        )

    def summarise_waves(self) -> list[dict[str, Any]]:
        """Return `wave, nodes, edges, ties_formed, ties_ended, jaccard` for each wave of `panel`.

        Changes are counted among the pairs that are observed in both the wave and the previous
        one. They are None for the first wave, and so is `jaccard` if no such pair has a tie.
        """
        if self.panel is None:
            return []
        rows: list[dict[str, Any]] = []
        has_ended = np.zeros(len(self.ties), bool)
        live_rows, tie_count, ending_count = np.empty(0, np.int64), 0, 0
        for index, wave in enumerate(self.panel.waves):
            past = self.truncate(self.panel.times[index])
            has_ended[past.endings.index[ending_count:]] = True
            # Only the ties of the previous wave and the new ones are visited.
            spells = np.append(live_rows, np.arange(tie_count, len(past.ties)))
            was_alive, is_alive = spells < tie_count, ~has_ended[spells]
            live_rows, tie_count, ending_count = spells[is_alive], len(past.ties), len(past.endings)
            formed = ended = jaccard = None
            if index:
                previous = self.panel.waves[index - 1]
                pairs = self.ties.source[spells], self.ties.target[spells]
                is_observed = previous.is_observed(*pairs) & wave.is_observed(*pairs)
                states = (2 * was_alive + is_alive)[is_observed]
                _, formed, ended, kept = np.bincount(states, minlength=4).tolist()
                jaccard = kept / total if (total := kept + formed + ended) else None
            node_count = past.node_count - len(past.departures)
            rows.append(
                {"wave": wave.label, "nodes": node_count, "edges": len(live_rows)}
                | {"ties_formed": formed, "ties_ended": ended, "jaccard": jaccard}
            )
        return rows


def _slice_until(times: Array, time: Any, inclusive: bool) -> slice:
    return slice(search_times(times, time, "right" if inclusive else "left"))


def _truncate_logs(logs: Mapping[str, Events], time: Any, inclusive: bool) -> dict[str, Events]:
    return {name: events.truncate(time, inclusive) for name, events in logs.items()}


def _apply_changes(initial: Mapping[str, Column], logs: Mapping[str, Events]) -> dict[str, Column]:
    columns = dict(initial)
    for name, changes in logs.items():
        last_change = np.full(len(columns[name]), -1)
        np.maximum.at(last_change, changes.index, np.arange(len(changes)))
        changes = changes[last_change[last_change >= 0]]
        columns[name] = _replace_rows(columns[name], changes.index, changes.value)
    return columns


def _replace_rows(column: Column, rows: Array, values: Any) -> Column:
    if isinstance(column, Categories):
        return Categories(
            np.asarray(_replace_rows(column.codes, rows, values.codes)), column.values
        )
    column = column.astype(np.result_type(column, values))
    column[rows] = values
    return column


def search_times(times: Array, time: Any, side: Literal["left", "right"] = "left") -> Any:
    """Return `times.searchsorted(time, side)`. `time` may be an array, or a date as text."""
    time = np.asarray(time, "M" if times.dtype.kind == "M" else None)
    with np.errstate(invalid="ignore"):
        converted = time.astype(times.dtype)  # otherwise NumPy converts all of `times`
    return times.searchsorted(converted if (converted == time).all() else time, side)

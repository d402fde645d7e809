"""What the page shows: a network with its history, and a table of metrics with a row per frame.

A scene does not know whether its network was simulated or read from a file.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from tieform.analysis.metrics.graph import compute_degrees
from tieform.analysis.metrics.registry import get_metrics
from tieform.network.columns import Categories
from tieform.network.labels import NEGATIVE, get_tie_labels
from tieform.network.network import Network
from tieform.network.spells import expand_history, has_removals, list_changing_attributes
from tieform.page.display.colour_scales import CategoryScale, NumericScale, create_scale
from tieform.page.display.placement import FixedPlacement, MovingPlacement, list_agent_keys
from tieform.report.figures.layout import count_sampled_agents

MAX_DRAWN_TIES = 15_000
NETWORK_METRICS = ("nodes", "edges", "max_degree", "average_clustering", "degree_assortativity")
GROUP_METRICS = ("assortativity", "share", "top_share")
NUMERIC_METRICS = ("numeric_assortativity", "attribute_mean", "attribute_sd")
_HASH_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)


def list_metric_names(categorical: Iterable[str], numeric: Iterable[str]) -> list[str]:
    """Return the metrics that a scene with these attributes plots."""
    names = [f"{metric}.{name}" for name in categorical for metric in GROUP_METRICS]
    names += [f"{metric}.{name}" for name in numeric for metric in NUMERIC_METRICS]
    return [*NETWORK_METRICS, *names]


class Scene:
    """A sequence of frames, indexed by `step`, each of which is a snapshot of one network.

    Args:
        network: The network, with its history if it has one.
        times: The time of each frame. None stands for the whole network.
        series: For each of `list_metric_names`, its value in each frame.
        attributes: The attributes by which agents can be coloured.
        labels: The name of each frame, if it is not a step of a run.
        marked_steps: The frames that the plots mark, for the timed changes of a run.
        notes: Sentences that qualify what is shown.
        seed: The seed of the layout and of any sample.
    """

    def __init__(
        self,
        network: Network,
        times: Sequence[Any],
        series: Mapping[str, Sequence[Any]],
        attributes: Sequence[str],
        *,
        labels: Sequence[str] = (),
        marked_steps: Iterable[int] = (),
        notes: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        self.network, self.step_count = network, len(times) - 1
        self._times, self._seed = times, seed
        self.scales = [create_scale(network, name) for name in attributes]
        self._last_snapshot: tuple[int, Network] | None = None
        changing = list_changing_attributes(network)
        self.data: dict[str, Any] = {
            "steps": self.step_count,
            "labels": list(labels),
            "has_history": network.history is not None,
            "has_negative_ties": NEGATIVE in get_tie_labels(expand_history(network)).codes,
            "has_removals": has_removals(network),
            "drawn_agent_count": count_sampled_agents(max(series["nodes"])),
            "series": {name: _to_json_numbers(series[name]) for name in NETWORK_METRICS},
            "groupings": [
                _serialise_grouping(scale, series) | {"is_changing": scale.name in changing}
                for scale in self.scales
            ],
            "changes": sorted(set(marked_steps)),
            "notes": list(notes),
        }

    @classmethod
    def from_network(
        cls, network: Network, times: Sequence[Any], attributes: Sequence[str], **options: Any
    ) -> Self:
        """Measure `network` at each of `times`. `options` are the keywords of `Scene`."""
        numeric = [n for n in attributes if not isinstance(network.attributes[n], Categories)]
        names = list_metric_names((name for name in attributes if name not in numeric), numeric)
        metrics = get_metrics(names, network, None)
        series: dict[str, list[Any]] = {name: [] for name in names}
        for time in times:
            snapshot = _take_snapshot(network, time)
            for name, metric in metrics.items():
                series[name].append(metric(snapshot))
        return cls(network, times, series, attributes, **options)

    @cached_property
    def _placement(self) -> FixedPlacement | MovingPlacement:
        if has_removals(self.network):
            return MovingPlacement(self.step_count + 1, self._seed)
        return FixedPlacement(self.network, self._seed)

    def _get_snapshot(self, step: int) -> Network:
        if (cached := self._last_snapshot) is None or cached[0] != step:
            cached = self._last_snapshot = step, _take_snapshot(self.network, self._times[step])
        return cached[1]

    def get_frame(self, step: int) -> dict[str, Any]:
        """Return the distributions that the plots show at `step`, which count all agents.

        `tail_counts` pairs each positive degree with the number of agents that have at least it.
        `histograms` has the counts in each numeric attribute's bins.
        """
        network = self._get_snapshot(step)
        degree = compute_degrees(network)
        values, counts = np.unique(degree[degree > 0], return_counts=True)
        return {
            "step": step,
            "tail_counts": np.column_stack([values, counts[::-1].cumsum()[::-1]]).tolist(),
            "histograms": {
                scale.name: scale.count_values(np.asarray(network.attributes[scale.name]))
                for scale in self.scales
                if isinstance(scale, NumericScale)
            },
        }

    def get_drawing(self, step: int) -> dict[str, Any]:
        """Return the agents and ties that are drawn at `step`.

        `source` and `target` index the drawn agents. An agent's key is its index in the history,
        which is the same in all frames. `members` has the agents' groups, for each grouping.
        """
        network: Any = self._get_snapshot(step)
        agents, positions = self._placement.compute_positions(step, network)
        keys, drawn_index = list_agent_keys(network)[agents], np.full(network.node_count, -1)
        drawn_index[agents] = np.arange(len(agents))
        endpoints = drawn_index[np.array([network.source, network.target])]
        ties = induced_ties = np.flatnonzero((endpoints >= 0).all(axis=0))
        if len(ties) > MAX_DRAWN_TIES:  # by a hash of the pair, so that frames draw the same ties
            hashes = _HASH_MULTIPLIERS @ keys[endpoints[:, ties]].astype(np.uint64)
            ties = ties[np.argsort(hashes)[:MAX_DRAWN_TIES]]
        return {
            "step": step,
            "keys": keys.tolist(),
            "ids": list(map(str, network.get_ids(agents).tolist())),
            "x": np.round(positions[0], 4).tolist(),
            "y": np.round(positions[1], 4).tolist(),
            "extent": self._placement.extent,
            "degrees": compute_degrees(network)[agents].tolist(),
            "members": [
                scale.assign_groups(network.attributes[scale.name][agents]).tolist()
                for scale in self.scales
            ],
            "source": endpoints[0, ties].tolist(),
            "target": endpoints[1, ties].tolist(),
            "negative": np.flatnonzero(get_tie_labels(network).codes[ties] == NEGATIVE).tolist(),
            "sample": _describe_sample(len(agents), network.node_count, len(induced_ties)),
        }


def _take_snapshot(network: Network, time: Any) -> Network:
    return network if time is None else network.snapshot(time)


def _serialise_grouping(
    scale: CategoryScale | NumericScale, series: Mapping[str, Sequence[Any]]
) -> dict[str, Any]:
    """Return the legend of an attribute, with its time series."""
    name, data = scale.name, scale.to_dict()
    if isinstance(scale, NumericScale):
        return data | {
            "mean": _to_json_numbers(series[f"attribute_mean.{name}"]),
            "sd": _to_json_numbers(series[f"attribute_sd.{name}"]),
            "assortativity": _to_json_numbers(series[f"numeric_assortativity.{name}"]),
        }
    groups = [dict[str, Any](group) for group in scale.groups]
    for group in groups[: scale.group_by_code[-1]]:
        for metric in ("share", "top_share"):
            rows = series[f"{metric}.{name}"]
            group[metric] = _to_json_numbers([row.get(group["name"], 0) for row in rows])
    assortativity = _to_json_numbers(series[f"assortativity.{name}"])
    return data | {"groups": groups, "assortativity": assortativity}


def _describe_sample(drawn_count: int, agent_count: int, induced_tie_count: int) -> str:
    sentences = []
    if drawn_count < agent_count:
        sentences.append(
            f"The drawing is a sample: {drawn_count:,} of the {agent_count:,} agents, "
            "reached along ties from the best connected."
        )
    if induced_tie_count > MAX_DRAWN_TIES:
        ties = f"{induced_tie_count:,} ties{' among them' * bool(sentences)}"
        sentences.append(f"A random {MAX_DRAWN_TIES:,} of the {ties} are drawn.")
    return " ".join([*sentences, "The plots count everything."]) if sentences else ""


def _to_json_numbers(series: Iterable[Any]) -> list[float | None]:
    return [float(value) if math.isfinite(value) else None for value in series]

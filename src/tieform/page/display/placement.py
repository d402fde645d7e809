"""Which agents of a frame are drawn, and where."""

import numpy as np

from tieform.core.kernels import Array
from tieform.network.network import Network
from tieform.report.figures.layout import compute_layout, relax_layout, sample_subgraph

MIN_ANIMATION_FRAMES = 13  # with fewer, as with a panel's waves, each layout is relaxed fully


def list_agent_keys(network: Network) -> Array:
    """Return each agent's index in the network's history."""
    history = network.history
    return np.arange(network.node_count) if history is None else history.list_present_agents()


class FixedPlacement:
    """The layout of the whole of a network from which nothing is removed. Agents do not move.

    Attributes:
        extent: The largest absolute x and y in any frame.
    """

    def __init__(self, network: Network, seed: int) -> None:
        sample, self._positions = sample_subgraph(network, seed), np.empty((2, 0))
        order = np.argsort(sample.agents)
        self._agents = sample.agents[order]
        if len(order):
            self._positions = compute_layout(len(order), sample.ties, seed)[:, order]
        self.extent = abs(self._positions).max(axis=1, initial=0).tolist()

    def compute_positions(self, step: int, snapshot: Network) -> tuple[Array, Array]:
        """Return the indexes of the drawn agents of `snapshot`, and rows of their x and y."""
        count = self._agents.searchsorted(snapshot.node_count)
        return self._agents[:count], self._positions[:, :count]


class MovingPlacement:
    """A layout of each frame's own ties, continued from the nearest frame that has been placed.

    One layout for all frames would show groups apart before they separate, and under turnover
    would leave the present agents in a corner. A frame costs the same however long the run is.
    """

    extent = (1, 1)

    def __init__(self, frame_count: int, seed: int) -> None:
        self._seed, self._is_animation = seed, frame_count >= MIN_ANIMATION_FRAMES
        self._frames: dict[int, tuple[Array, Array]] = {}  # ascending keys, and raw positions

    def compute_positions(self, step: int, snapshot: Network) -> tuple[Array, Array]:
        """Return the indexes of the drawn agents of `snapshot`, and rows of their x and y."""
        keys = list_agent_keys(snapshot)
        if step not in self._frames:
            self._frames[step] = self._continue_layout(step, snapshot, keys)
        drawn_keys, positions = self._frames[step]
        return keys.searchsorted(drawn_keys), _map_to_unit_disc(positions)

    def _continue_layout(self, step: int, snapshot: Network, keys: Array) -> tuple[Array, Array]:
        nearest = min(self._frames, key=lambda other: abs(other - step), default=step)
        known_keys, known_positions = self._frames.get(nearest, (keys[:0], np.empty((0, 2))))
        survivors = np.flatnonzero(np.isin(keys, known_keys))
        sample = sample_subgraph(snapshot, self._seed, survivors, max_root_share=1)
        drawn_keys, initial = keys[sample.agents], np.full((len(sample.agents), 2), np.nan)
        is_known = np.isin(drawn_keys, known_keys)
        initial[is_known] = known_positions[known_keys.searchsorted(drawn_keys[is_known])]
        is_similar = abs(nearest - step) == 1 and 2 * is_known.sum() >= len(is_known)
        is_gradual = self._is_animation and bool(is_similar)
        positions = relax_layout(initial, sample.ties, self._seed, is_gradual)
        order = np.argsort(drawn_keys)
        return drawn_keys[order], positions[order]


def _map_to_unit_disc(positions: Array) -> Array:
    """Compress the periphery. The scale is a quantile, so one isolate does not change it."""
    if len(positions) < 2:
        return np.zeros((2, len(positions)))
    centred = positions.T.astype(float) - np.median(positions, axis=0)[:, None]
    radius = np.hypot(*centred)
    return centred / (radius**3 + (0.9 * np.quantile(radius, 0.8)) ** 3) ** (1 / 3)

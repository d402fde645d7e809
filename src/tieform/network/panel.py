"""The waves of a panel, and the pairs that each wave did not observe."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from tieform.core.integer_sets import compute_union, is_member
from tieform.core.kernels import Array


def encode_pairs(source: Array, target: Array) -> Array:
    """Return one int64 key for each ordered pair of indexes. Keys sort by source, then target."""
    return np.asarray(source, np.int64) << 32 | target


def decode_pairs(keys: Array) -> tuple[Array, Array]:
    """Return the source and the target of each key of `encode_pairs`, as int32."""
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def _create_empty() -> Array:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class PairSet:
    """A set of ordered pairs of agents, by their indexes in the `History`.

    In an undirected network it holds each pair in both orders.

    Attributes:
        keys: Single pairs, from `encode_pairs`.
        sources: The agents whose whole row of the adjacency matrix is in the set.
        targets: The agents whose whole column is in the set.
    """

    keys: Array = field(default_factory=_create_empty)
    sources: Array = field(default_factory=_create_empty)
    targets: Array = field(default_factory=_create_empty)

    def __bool__(self) -> bool:
        return bool(len(self.keys) or len(self.sources) or len(self.targets))

    def contains(self, source: Array, target: Array) -> Array:
        """Return whether each pair is in the set."""
        is_listed = is_member(encode_pairs(source, target), self.keys)
        return is_listed | np.isin(source, self.sources) | np.isin(target, self.targets)

    def has_pair_among(self, agents: Array) -> bool:
        """Return whether the set has a pair of two of `agents`, or the row or column of one."""
        is_listed = np.isin(decode_pairs(self.keys), agents).all(axis=0)
        return bool(is_listed.any() or np.isin(np.append(self.sources, self.targets), agents).any())

    def list_keys(self, node_count: int) -> Array:
        """Return the key of every pair of two different agents in the set, ascending."""
        agents = np.arange(node_count)
        rows = encode_pairs(self.sources[:, None], agents)
        columns = encode_pairs(agents[:, None], self.targets)
        keys = compute_union(self.keys, rows.ravel(), columns.ravel())
        return keys[np.not_equal(*decode_pairs(keys))]

    def to_matrix(self, node_count: int) -> Array:
        """Return the set as a dense Boolean matrix, with a false diagonal."""
        matrix = np.zeros((node_count, node_count), bool)
        source, target = decode_pairs(self.keys)
        is_inside = np.maximum(source, target) < node_count
        matrix[source[is_inside], target[is_inside]] = True
        matrix[self.sources[self.sources < node_count]] = True
        matrix[:, self.targets[self.targets < node_count]] = True
        np.fill_diagonal(matrix, False)
        return matrix


@dataclass(frozen=True, eq=False)
class Wave:
    """One observation of the whole network.

    Attributes:
        label: The wave's value in the data: a number, or text such as "spring" or a date.
        missing: The pairs without an answer, including all pairs of an agent that is absent from
            this wave. They are not ties in the wave's snapshot.
        structural_zeros: The pairs that cannot be tied.
        structural_ones: The pairs that must be tied. They are ties in the wave's snapshot.
    """

    label: int | float | str
    missing: PairSet = field(default_factory=PairSet)
    structural_zeros: PairSet = field(default_factory=PairSet)
    structural_ones: PairSet = field(default_factory=PairSet)

    @property
    def unobserved(self) -> tuple[PairSet, PairSet, PairSet]:
        """The missing pairs, the structural zeros and the structural ones."""
        return self.missing, self.structural_zeros, self.structural_ones

    def is_observed(self, source: Array, target: Array) -> Array:
        """Return whether each pair is neither missing nor structurally determined."""
        is_observed = np.ones(len(source), bool)
        for pairs in filter(None, self.unobserved):
            is_observed &= ~pairs.contains(source, target)
        return is_observed


@dataclass(frozen=True, eq=False)
class Panel:
    """The waves in which a `History` was observed.

    The snapshot at a wave's time has exactly that wave's ties and values. Nothing is imputed: a
    tie that becomes missing ends, and a missing value is NaN or `MISSING`. A pair that is tied in
    consecutive waves is one spell.

    Attributes:
        times: The time of each wave in the history, ascending.
        waves: The waves, in the same order.
    """

    times: Array
    waves: tuple[Wave, ...]

    def __len__(self) -> int:
        return len(self.waves)

    def __getitem__(self, waves: slice) -> Panel:
        return Panel(self.times[waves], self.waves[waves])

"""The periods between consecutive waves: where each starts, and what its targets leave out."""

from collections.abc import Sequence

import numpy as np

from tieform.core.integer_sets import compute_difference, compute_union
from tieform.core.intrinsics import slice_unchecked
from tieform.core.kernels import Array
from tieform.core.structs import Struct, compiled_method
from tieform.network.adjacency import build_sorted_adjacency, group_by_key
from tieform.network.panel import decode_pairs, encode_pairs
from tieform.network.wave_states import (
    Blocks,
    WaveState,
    select_inner_pairs,
)


class PairLists(Struct):
    """A set of ordered pairs, as the ascending targets of each source."""

    offsets: Array
    targets: Array

    def __init__(self, keys: Array, agent_count: int) -> None:
        offsets, targets = build_sorted_adjacency(*decode_pairs(keys), agent_count)
        super().__init__(offsets=offsets, targets=targets)

    def list_keys(self) -> Array:
        """Return the pairs as ascending keys of `encode_pairs`."""
        source = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
        return encode_pairs(source, self.targets)

    @compiled_method
    def get_targets(self, source: int) -> Array:
        """Return the targets of `source`."""
        start = self.offsets[np.uint64(source)]
        return slice_unchecked(self.targets, start, self.offsets[np.uint64(source + 1)] - start)

    @compiled_method
    def contains(self, source: int, target: int) -> bool:
        """Return whether the pair is in the set."""
        targets = self.get_targets(source)
        start, length = 0, len(targets)
        while length > 1:
            start += (targets[np.uint64(start + length // 2)] <= target) * (length // 2)
            length -= length // 2
        return length > 0 and targets[np.uint64(start)] == target


class BlockTies(Struct):
    """Ties within blocks, grouped by block."""

    offsets: Array
    source: Array
    target: Array

    def __init__(self, keys: Array, labels: Array) -> None:
        keys = select_inner_pairs(keys, labels)
        offsets, keys = group_by_key(labels[keys >> 32], keys, labels.max() + 1)
        source, target = decode_pairs(keys)
        super().__init__(offsets=offsets, source=source, target=target)

    @compiled_method
    def get_block(self, block: int) -> tuple[Array, Array]:
        """Return the sources and the targets of the ties in `block`."""
        start, stop = self.offsets[block], self.offsets[block + 1]
        return self.source[start:stop], self.target[start:stop]


class Period(Struct):
    """The time between two waves. Its blocks of agents change independently of each other.

    A pair is masked if it is missing or structural in either wave. In the targets it is a tie only
    if it is a structural one, for which the first wave takes precedence. The pairs of an absent
    agent are structural zeros.
    """

    agent_offsets: Array  # by block
    agents: Array
    labels: Array  # by agent, its block
    end_labels: Array
    start_ties: BlockTies
    end_ties: BlockTies  # as observed
    fixed_pairs: PairLists  # those that cannot change in this period
    masked_pairs: PairLists  # besides the masked sources and targets
    is_masked_source: Array
    is_masked_target: Array
    counted_ties: PairLists  # the ties at the start that are not masked
    structural_ties: BlockTies
    lagged_ties: PairLists  # the ties at the start that are not missing in either wave
    start_values: Array  # by outcome and agent, with missing values imputed
    end_values: Array  # likewise, with NaN unless it was observed in both waves

    def __init__(
        self,
        waves: Sequence[WaveState],
        blocks: Sequence[Blocks],
        start_values: Array,
        end_values: Array,
    ) -> None:
        (start, end), labels, agent_count = waves, blocks[0].labels, len(blocks[0].labels)
        present = np.flatnonzero(labels >= 0).astype(np.int32)
        agent_offsets, agents = group_by_key(labels[present], present, labels.max() + 1)
        missing = [state.wave.missing for state in waves]
        masked = [each.keys for each in missing] + [each.fixed_pairs for each in blocks]
        lagged = select_inner_pairs(start.observed_ties, labels)
        source, target = decode_pairs(lagged)
        has_departure = ~(end.is_present[source] & end.is_present[target])
        lagged = lagged[has_departure | ~missing[1].contains(source, target)]
        counted = select_inner_pairs(lagged, blocks[1].labels)
        end_ones = compute_difference(end.structural_ones, blocks[0].fixed_pairs)
        indexes = np.arange(agent_count)
        super().__init__(
            agent_offsets=agent_offsets,
            agents=agents,
            labels=labels,
            end_labels=blocks[1].labels,
            start_ties=BlockTies(start.completed_ties, labels),
            end_ties=BlockTies(end.observed_ties, labels),
            fixed_pairs=PairLists(blocks[0].fixed_pairs, agent_count),
            masked_pairs=PairLists(masked_keys := compute_union(*masked), agent_count),
            is_masked_source=np.isin(indexes, np.append(*(each.sources for each in missing))),
            is_masked_target=np.isin(indexes, np.append(*(each.targets for each in missing))),
            counted_ties=PairLists(compute_difference(counted, masked_keys), agent_count),
            structural_ties=BlockTies(compute_union(start.structural_ones, end_ones), labels),
            lagged_ties=PairLists(lagged, agent_count),
            start_values=np.ascontiguousarray(start_values),
            end_values=np.ascontiguousarray(end_values),
        )

    @compiled_method
    def get_agents(self, block: int) -> Array:
        """Return the agents of `block`."""
        return self.agents[self.agent_offsets[block] : self.agent_offsets[block + 1]]

    @compiled_method
    def is_masked(self, source: int, target: int) -> bool:
        """Return whether a pair within a block is masked."""
        if self.is_masked_source[source] | self.is_masked_target[target]:
            return True
        is_separated = self.end_labels[source] != self.end_labels[target]
        return is_separated or self.masked_pairs.contains(source, target)

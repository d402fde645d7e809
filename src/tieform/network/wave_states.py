"""Each wave of a panel as a complete state, from which a model of change can start."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tieform.core.integer_sets import compute_union, is_member
from tieform.core.kernels import Array
from tieform.network.adjacency import build_sorted_adjacency
from tieform.network.columns import MISSING, Categories, Column
from tieform.network.history import History
from tieform.network.panel import Wave, decode_pairs, encode_pairs


@dataclass(frozen=True, eq=False)
class WaveState:
    """One wave, over every agent of the history. Ties are ascending keys of `encode_pairs`.

    Attributes:
        wave: The pairs that it did not observe.
        is_present: Whether each agent has arrived and not departed.
        observed_ties: The ties that it lists.
        completed_ties: Those, and each missing pair that was a tie when it was last observed.
        structural_zeros: Its own, and each missing pair that was one when it was last observed.
        structural_ones: Likewise.
        values: Each attribute as it was observed. An absent agent's values are missing.
    """

    wave: Wave
    is_present: Array
    observed_ties: Array
    completed_ties: Array
    structural_zeros: Array
    structural_ones: Array
    values: dict[str, Column]


def list_wave_states(history: History) -> list[WaveState]:
    """Return the state at each wave of a directed panel."""
    assert history.panel is not None
    keys = encode_pairs(history.ties.source, history.ties.target)
    states, completed = [], [keys[:0]] * 3
    for time, wave in zip(history.panel.times, history.panel.waves, strict=True):
        past, is_present = history.truncate(time), np.zeros(history.node_count, bool)
        is_present[present := past.list_present_agents()] = True
        observed = np.sort(keys[past.list_live_ties()])
        structural = [pairs.list_keys(history.node_count) for pairs in wave.unobserved[1:]]
        completed = [
            compute_union(current, previous[wave.missing.contains(*decode_pairs(previous))])
            for current, previous in zip([observed, *structural], completed, strict=True)
        ]
        values = {}
        for name, column in past.compute_last_values().items():
            numbers = np.full(history.node_count, np.nan)
            numbers[present] = to_numbers(column)[present]
            values[name] = from_numbers(numbers, column)
        ties, zeros, ones = completed
        states.append(WaveState(wave, is_present, observed, ties, zeros, ones, values))
    return states


def to_numbers(column: Column) -> Array:
    """Return the numbers or the codes of `column` as floats, with NaN for a missing value."""
    if isinstance(column, Categories):
        return np.where(column.codes == MISSING, np.nan, column.codes)
    return np.asarray(column, float)


def from_numbers(numbers: Array, template: Column) -> Column:
    """Return the inverse of `to_numbers`, with the categories of `template` if it has any."""
    if isinstance(template, Categories):
        return Categories(np.nan_to_num(numbers, nan=MISSING).astype(np.int32), template.values)
    return numbers


def find_constant_values(columns: Sequence[Column]) -> Column | None:
    """Return each agent's only known value in the waves' `columns`, or None if any has two."""
    numbers = np.array(list(map(to_numbers, columns)))
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return None if np.any(low < high) else from_numbers(low, columns[0])


def list_covariate_columns(states: Sequence[WaveState], name: str) -> list[Column]:
    """Return a covariate's values in each wave. A constant one is known in all, if in any."""
    columns = [state.values[name] for state in states]
    constant = find_constant_values(columns)
    return columns if constant is None else [constant] * len(columns)


def impute_values(columns: Sequence[Array]) -> Array:
    """Return the values by wave and agent.

    A missing one is the agent's last observed value, or else its next, or else the wave's least
    mode, if the wave has any value.
    """
    observed = pd.DataFrame(np.array(columns, float))
    modes = [pd.Series(column).mode().min() for column in columns]
    values = observed.ffill().bfill().to_numpy()
    return np.where(np.isnan(values), np.array(modes)[:, None], values)


@dataclass(frozen=True, eq=False)
class Blocks:
    """A partition of a wave's agents, such as classes, with no possible tie between two blocks.

    Attributes:
        labels: Each agent's block, numbered from 0, or -1 if it is absent.
        fixed_pairs: The ascending keys of the structural zeros and ones within the blocks.
    """

    labels: Array
    fixed_pairs: Array


def find_blocks(state: WaveState, groups: Array | None = None) -> Blocks:
    """Return the finest blocks that the structural zeros allow, within the `groups`' codes."""
    agent_count, zeros = len(state.is_present), state.structural_zeros
    source, target = decode_pairs(zeros)
    is_mutual = is_member(encode_pairs(target, source), zeros)
    offsets, excluded = build_sorted_adjacency(source[is_mutual], target[is_mutual], agent_count)
    labels, unlabelled = np.full(agent_count, -1), np.flatnonzero(state.is_present)
    while len(unlabelled):  # a search in the complement of the mutual zeros
        label, pending, unlabelled = unlabelled[0], [unlabelled[0]], unlabelled[1:]
        labels[label] = label
        while pending and len(unlabelled):
            agent = pending.pop()
            is_excluded = np.isin(unlabelled, excluded[offsets[agent] : offsets[agent + 1]])
            reached, unlabelled = unlabelled[~is_excluded], unlabelled[is_excluded]
            labels[reached] = label
            pending += reached.tolist()
    keys = encode_pairs(labels, labels if groups is None else groups)[state.is_present]
    labels[state.is_present] = np.unique(keys, return_inverse=True)[1]
    fixed = compute_union(zeros, state.structural_ones)
    return Blocks(labels, select_inner_pairs(fixed, labels))


def select_inner_pairs(keys: Array, labels: Array) -> Array:
    """Return those of the pairs `keys` whose two agents are in one block."""
    source, target = decode_pairs(keys)
    return keys[(labels[source] == labels[target]) & (labels[source] >= 0)]

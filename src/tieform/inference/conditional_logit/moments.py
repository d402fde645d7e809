"""The weighted moments of the terms over all the candidates of each choice.

A moment matrix is the lower triangle of Σ weight × d d', where d holds a candidate's values and
then 1. So it has the total weight in its corner, and the first moments in its last row.

A candidate that is not near the chooser has no local term. If its other terms depend only on its
own degrees and on attribute values, such candidates enter through a running matrix for each group
of equal values. A choice then costs as much as the chooser's neighbourhood, and is still exact.
"""

import numpy as np
from numba.extending import register_jitable

from tieform.core.kernels import Array, kernel, to_int64
from tieform.core.streams import Stream
from tieform.core.structs import Struct, compiled_method
from tieform.inference.conditional_logit.replay import Replay, open_choice

# How a term's value for a candidate is found
LOCAL, CACHED, GROUPED, GENERAL = range(4)
GROUP_COST = 2  # of a group in a choice, relative to that of one candidate
MIN_REMAINING_SHARE = 1e-5  # below this share of the running sums, rounding errors would show
MAX_LOG_WEIGHT = 300.0
BATCH_SIZE = 256


class MomentState(Struct):
    """The running sums and scratch arrays for one block of choices."""

    replay: Replay
    coefficients: Array
    roles: Array  # by term
    max_alternatives: int  # a choice with more distant candidates takes a sample of them
    stream: Stream
    shift: float
    is_stale: bool
    cached_values: Array  # by agent: its CACHED terms, 0 for the others, and 1
    cached_weights: Array  # by agent: exp(the utility of those - `shift`), or 0 if it is absent
    groups: Array  # by agent; empty if the running sums are not used
    representatives: Array  # by group, one of its agents
    group_moments: Array
    peak_weights: Array  # by group, the greatest total so far, which scales its rounding error
    group_offsets: Array  # by group: its GROUPED terms minus the target's values
    group_factors: Array  # by group, what turns a cached weight into one relative to the target's
    target_values: Array
    batch_agents: Array
    batch_values: Array  # [term, agent of the batch], minus the target's; the last row is 1
    batch_weights: Array
    batch_rows: Array  # begins with the rows of `batch_values` that can differ from 0
    all_rows: Array
    moments: Array  # of the current choice, with values and weights relative to the target's

    def __init__(
        self, replay: Replay, coefficients: Array, roles: Array, groups: Array, max_count: int
    ) -> None:
        size, agent_count = len(roles) + 1, len(replay.changed.flags)
        representatives = np.unique(groups, return_index=True)[1]
        group_count = len(representatives)
        super().__init__(
            replay=replay,
            coefficients=np.array(coefficients, float),
            roles=roles,
            max_alternatives=max_count,
            stream=Stream(0, "alternatives"),
            is_stale=True,
            cached_values=np.zeros((agent_count, size)),
            cached_weights=np.zeros(agent_count),
            groups=groups,
            representatives=representatives,
            group_moments=np.zeros((group_count, size, size)),
            peak_weights=np.zeros(group_count),
            group_offsets=np.zeros((group_count, size)),
            group_factors=np.zeros(group_count),
            target_values=np.zeros(size),
            batch_agents=np.zeros(BATCH_SIZE, np.int32),
            batch_values=np.ones((size, BATCH_SIZE)),
            batch_weights=np.zeros(BATCH_SIZE),
            batch_rows=np.arange(size),
            all_rows=np.arange(size),
            moments=np.zeros((size, size)),
        )

    @compiled_method
    def compute_utility(self, values: Array) -> float:
        """Return the sum of the coefficients times the leading `values`."""
        utility = 0.0
        for index in range(len(self.coefficients)):
            utility += self.coefficients[index] * values[index]
        return utility

    @compiled_method
    def add_outer_product(self, moments: Array, values: Array, weight: float) -> None:
        """Add one candidate to a moment matrix."""
        for row in range(len(values)):
            if values[row]:
                for column in range(row + 1):
                    moments[row, column] += weight * values[row] * values[column]


@kernel
def evaluate_choices(
    state: MomentState, rows: Array, candidate_counts: Array, scores: Array, information: Array
) -> float:
    """Return the log-likelihood of the ties in `rows`, and add their information (lower triangle).

    For each of them, store its gradient in `scores` and its number of candidates, which is 0 if
    the target is not among them.
    """
    replay, moments, size, log_likelihood = state.replay, state.moments, len(state.roles), 0.0
    for position, row in enumerate(rows):
        candidate_counts[position] = open_choice(replay, row) * replay.candidate_count
        if candidate_counts[position] < 2:
            continue
        _update_cache(state)
        target = to_int64(replay.log.target[row])
        for index in range(size):
            state.target_values[index] = replay.table.evaluate_term(index, target)
        if not (_can_use_groups(state) and _sum_by_group(state)):
            _sum_by_candidate(state, target, state.stream.peek(row, 0))
        total = moments[size, size]
        log_likelihood -= np.log(total)
        for first in range(size):
            scores[position, first] = -moments[size, first] / total
            for second in range(first + 1):
                mean_product = scores[position, first] * scores[position, second]
                information[first, second] += moments[first, second] / total - mean_product
    return log_likelihood


@kernel
def _can_use_groups(state: MomentState) -> bool:
    view, cost = state.replay.table.term_view, GROUP_COST * len(state.representatives)
    is_cheaper = 0 < cost < min(view._present_count - 2 * view._near_count, state.max_alternatives)
    return is_cheaper and state.replay.candidate_limit == view.count


@kernel
def _sum_by_candidate(state: MomentState, target: int, uniform_draw: float) -> None:
    """Fill `moments` from the near candidates, and from every `stride`-th of the others.

    If the target is distant, the sample is the one that includes it. Weighting the sample by
    `stride` then gives the exact likelihood of the choice given the sample.
    """
    view = state.replay.table.term_view
    state.moments[:] = 0
    stride = (view._present_count - 1) // state.max_alternatives + 1 | 1
    start = view._present_positions[target] % stride
    if view._is_near(target):
        start = int(uniform_draw * stride)
    _add_candidates(state, view._near_agents[: view._near_count], True, 1)
    _add_candidates(
        state, view._present_agents[start : view._present_count : stride], False, stride
    )


@kernel
def _sum_by_group(state: MomentState) -> bool:
    """Fill `moments` from the running sums. Return False if the result is not accurate."""
    table, moments, size, magnitude = state.replay.table, state.moments, len(state.roles), 0.0
    moments[:] = 0
    for group, representative in enumerate(state.representatives):
        offsets, sums = state.group_offsets[group], state.group_moments[group]
        for index in range(size):
            offsets[index] = -state.target_values[index]
            if state.roles[index] == GROUPED:
                offsets[index] += table.evaluate_term(index, representative)
        factor = state.group_factors[group] = np.exp(state.shift + state.compute_utility(offsets))
        magnitude += factor * state.peak_weights[group]
        for row in range(size + 1):
            first_moment = sums[size, row] + offsets[row] * sums[size, size]
            for column in range(row + 1):
                shifted = offsets[row] * sums[size, column] + offsets[column] * first_moment
                moments[row, column] += factor * (sums[row, column] + shifted)
    near_agents = table.term_view._near_agents[: table.term_view._near_count]
    for start in range(0, len(near_agents), BATCH_SIZE):
        _subtract_batch(state, near_agents[start : start + BATCH_SIZE])
    _add_candidates(state, near_agents, True, 1)
    return MIN_REMAINING_SHARE * magnitude < moments[size, size] < np.inf


@kernel
def _subtract_batch(state: MomentState, agents: Array) -> None:
    """Take out of `moments` what the running sums hold for `agents`."""
    for position, agent in enumerate(agents):
        row, group = np.uint32(agent), np.uint64(state.groups[np.uint32(agent)])
        state.batch_weights[position] = -state.cached_weights[row] * state.group_factors[group]
        for index in range(len(state.roles)):
            offset = state.group_offsets[group, index]
            state.batch_values[index, position] = state.cached_values[row, index] + offset
    _accumulate_batch(state, len(agents), state.all_rows)


@kernel
def _add_candidates(state: MomentState, agents: Array, are_near: bool, multiplicity: int) -> None:
    """Add to `moments` the candidates among `agents` that are near, or else those that are not."""
    replay, view, count = state.replay, state.replay.table.term_view, 0
    for agent in agents:
        state.batch_agents[np.uint64(count)] = agent
        is_selected = view._is_near(agent) == are_near
        count += is_selected & view._is_candidate(agent) & (agent < replay.candidate_limit)
        if count == BATCH_SIZE:
            _add_batch(state, count, are_near, multiplicity)
            count = 0
    _add_batch(state, count, are_near, multiplicity)


@kernel
def _add_batch(state: MomentState, count: int, are_near: bool, multiplicity: int) -> None:
    agents, weights = state.batch_agents[:count], state.batch_weights[:count]
    weights[:], row_count = 0, 0
    for index, role in enumerate(state.roles):
        values, target_value = state.batch_values[index], state.target_values[index]
        is_zero = role == LOCAL and not are_near
        if is_zero and target_value == 0:
            continue
        state.batch_rows[np.uint64(row_count)], row_count = index, row_count + 1
        if is_zero:
            values[:count] = 0
        elif role != CACHED:
            state.replay.table.evaluate_agents(index, state.batch_agents, 0, count, values)
        else:
            for position, agent in enumerate(agents):
                values[position] = state.cached_values[np.uint32(agent), index]
        coefficient = state.coefficients[index]
        for position in range(len(weights)):
            values[position] -= target_value
            weights[position] += coefficient * values[position]
    for position in range(len(weights)):
        weights[position] = multiplicity * np.exp(weights[position])
    state.batch_rows[row_count] = len(state.roles)
    _accumulate_batch(state, count, state.batch_rows[: row_count + 1])


@kernel
def _accumulate_batch(state: MomentState, count: int, rows: Array) -> None:
    """Add the batch to `moments`. Outside the ascending `rows`, its values count as 0."""
    weights, values = state.batch_weights[:count], state.batch_values
    for position, row in enumerate(rows):
        for column in rows[: position + 1]:
            state.moments[row, column] += _sum_products(weights, values[row], values[column])


@register_jitable(fastmath={"reassoc", "contract"})  # so that the sum is vectorised
def _sum_products(weights: Array, first: Array, second: Array) -> float:
    total = 0.0
    for position in range(len(weights)):
        total += weights[position] * first[position] * second[position]
    return total


@kernel
def _update_cache(state: MomentState) -> None:
    """Evaluate the CACHED terms again for the agents that changed, or for all if `is_stale`."""
    changed, view = state.replay.changed, state.replay.table.term_view
    for agent in changed.agents[: changed.size]:
        changed.flags[agent] = False
        _update_agent(state, to_int64(agent))
    changed.size = 0
    if state.is_stale:
        agents, max_utility = view._present_agents[: view._present_count], -np.inf
        for agent in agents:
            _update_agent(state, to_int64(agent))
            max_utility = max(max_utility, state.compute_utility(state.cached_values[agent]))
        state.cached_weights[:], state.group_moments[:], state.peak_weights[:] = 0, 0, 0
        state.shift, state.is_stale = max_utility, False
        for agent in agents:
            _add_to_group(state, to_int64(agent))


@kernel
def _update_agent(state: MomentState, agent: int) -> None:
    table, values = state.replay.table, state.cached_values[agent]
    weight = state.cached_weights[agent]
    if weight > 0:
        state.add_outer_product(state.group_moments[state.groups[agent]], values, -weight)
        state.cached_weights[agent] = 0
    if table.term_view._present_positions[agent] >= 0:
        values[-1] = 1
        for index in range(len(state.roles)):
            if state.roles[index] == CACHED:
                values[index] = table.evaluate_term(index, agent)
        if not state.is_stale:
            _add_to_group(state, agent)


@kernel
def _add_to_group(state: MomentState, agent: int) -> None:
    if len(state.groups):
        values, group = state.cached_values[agent], state.groups[agent]
        log_weight = state.compute_utility(values) - state.shift
        state.is_stale |= log_weight > MAX_LOG_WEIGHT
        weight = state.cached_weights[agent] = np.exp(min(log_weight, MAX_LOG_WEIGHT))
        state.add_outer_product(state.group_moments[group], values, weight)
        total = max(state.group_moments[group, -1, -1], 1e-280)  # weights may have underflowed
        state.peak_weights[group] = max(state.peak_weights[group], total)

"""Exact sampling of a candidate in proportion to exp(utility), without evaluating all of them.

The candidates near the chooser are enumerated. The others are drawn by rejection from a
`UtilityProposal`.
"""

from collections.abc import Mapping

import numpy as np

from tieform.agents.contract import View, World
from tieform.agents.engine.term_mirror import TermMirror, update_mirror
from tieform.agents.engine.tie_log import SOURCE, TARGET
from tieform.agents.samplers.sum_tree_sampler import find_leaf, set_leaf
from tieform.agents.samplers.utility_proposal import (
    CONSTANT,
    LOCAL,
    UtilityProposal,
    compute_utility_bound,
    rebuild_tree,
    update_leaf,
)
from tieform.agents.terms.formula import parse_terms
from tieform.agents.terms.graph import IN
from tieform.agents.terms.table import TermTable
from tieform.agents.terms.view import TermView, focus_view
from tieform.core.intrinsics import prefetch
from tieform.core.kernels import Array, kernel, to_int64
from tieform.core.structs import Struct

SAMPLER_BYTES_PER_AGENT = 60


class LogitSampler(Struct):
    """Draws by one set of coefficients. Each array of coefficients is 0 for the other terms."""

    mirror: TermMirror
    table: TermTable
    proposal: UtilityProposal
    all_coefficients: Array
    distant_coefficients: Array  # of the terms that are not LOCAL
    value_change_count: float
    agent_cursor: int
    tie_cursor: int
    ending_cursor: int
    departure_cursor: int
    excluded_count: int
    excluded: Array  # the agents whose leaves are 0 during this draw
    candidates: Array
    cumulative_weights: Array

    def __init__(self, coefficients: Mapping[str, float], world: World) -> None:
        products, mirror = parse_terms(coefficients), world.term_state.get_mirror()
        values = np.array(list(coefficients.values()), float)
        table = TermTable(products, world, mirror.term_view)
        proposal = UtilityProposal(table, products, values)
        super().__init__(
            mirror=mirror,
            table=table,
            proposal=proposal,
            all_coefficients=values * (proposal.roles != CONSTANT),
            distant_coefficients=values * (proposal.roles > LOCAL),
            excluded=np.zeros(world.agents, np.int32),
            candidates=np.zeros(world.agents, np.int32),
            cumulative_weights=np.zeros(world.agents),
        )


@kernel
def draw_by_utility(sampler: LogitSampler, me: View) -> int:
    """Return a random agent to which `me` can link. At least one must exist."""
    view = sampler.table.term_view
    _apply_events(sampler, me)
    focus_view(view, me.id, sampler.table.path_mask)
    other = _draw_by_rejection(sampler, me)
    for agent in sampler.excluded[: sampler.excluded_count]:
        update_leaf(sampler.proposal, to_int64(agent))
    sampler.excluded_count = 0
    if other < 0:
        count, _ = _weigh_candidates(sampler, view._present_agents[: view._present_count])
        other = _pick_candidate(sampler, count, me.random())
    _prefetch_new_tie(view, other)
    return other


@kernel
def _draw_by_rejection(sampler: LogitSampler, me: View) -> int:
    """Return the agent drawn, or -1 if evaluating every candidate is necessary or cheaper."""
    view, tree = sampler.table.term_view, sampler.proposal.tree
    bound = compute_utility_bound(sampler.proposal)
    if not bound < np.inf:
        return -1
    near_agents = view._near_agents[: view._near_count]
    for agent in near_agents:
        _prefetch_agent(view, to_int64(agent))
    near_count, near_log_weight = _weigh_candidates(sampler, near_agents)
    attempt_count = 0
    while attempt_count < 16 + view._present_count // 4:
        if tree[1] == 0:
            return _pick_candidate(sampler, near_count, me.random())
        log_odds = np.log(tree[1]) + sampler.proposal.shift + bound - near_log_weight
        if me.random() * (1 + np.exp(log_odds)) < 1:
            return _pick_candidate(sampler, near_count, me.random())
        other = find_leaf(tree, me.random())
        _prefetch_agent(view, other)
        prefetch(me._link_flags, other)
        if view._is_near(other):
            sampler.excluded[sampler.excluded_count] = other
            sampler.excluded_count += 1
            set_leaf(tree, other, 0.0)
            continue
        utility = sampler.table.compute_utility(sampler.distant_coefficients, other)
        if me.random() * tree[len(tree) // 2 + other] < np.exp(
            utility - sampler.proposal.shift - bound
        ):
            return other
        update_leaf(sampler.proposal, other)  # tightens the bound of a DECAYING term
        attempt_count += 1
    sampler.proposal.needs_rebuild = True  # `shift` may be stale
    return -1


@kernel
def _prefetch_agent(view: TermView, agent: int) -> None:
    """Prefetch the state of a candidate, so that its cache misses overlap."""
    prefetch(view._graph.headers, agent)
    prefetch(view._present_positions, agent)


@kernel
def _prefetch_new_tie(view: TermView, target: int) -> None:
    """Prefetch what the next draw writes for a tie to `target`, and its list of out-neighbours."""
    graph = view._graph
    header = graph.headers[np.uint64(target)]
    new_entry = header["middle"] + header["degrees"][IN]
    prefetch(graph.pool, header["middle"] - 1)
    prefetch(graph.pool, new_entry)
    prefetch(graph.twin_offsets, new_entry)
    prefetch(view._activity_ranks, target)


@kernel
def _weigh_candidates(sampler: LogitSampler, agents: Array) -> tuple[int, float]:
    """Store the candidates among `agents`. Return their count, and their total weight's log."""
    weights, count, max_utility = sampler.cumulative_weights, 0, -np.inf
    for agent in agents:
        if sampler.table.term_view._is_candidate(agent):
            is_near = sampler.table.term_view._is_near(agent)
            coefficients = sampler.all_coefficients if is_near else sampler.distant_coefficients
            sampler.candidates[count] = agent
            weights[count] = sampler.table.compute_utility(coefficients, agent)
            max_utility = max(max_utility, weights[count])
            count += 1
    total = 0.0
    for index in range(count):
        total += np.exp(weights[index] - max_utility)
        weights[index] = total
    return count, max_utility + np.log(total)


@kernel
def _pick_candidate(sampler: LogitSampler, count: int, uniform_draw: float) -> int:
    weights = sampler.cumulative_weights[:count]
    index = np.searchsorted(weights, uniform_draw * weights[-1], side="right")
    return int(sampler.candidates[min(index, count - 1)])


@kernel
def _apply_events(sampler: LogitSampler, me: View) -> None:
    """Update the mirror, and the leaf of each agent that an event since the last draw concerns."""
    log, live, row_count = me._log, me._live, me._first_row + me.made
    update_mirror(sampler.mirror, log, live, row_count)
    for agent in range(sampler.agent_cursor, me.count):
        update_leaf(sampler.proposal, agent)
    for row in range(sampler.tie_cursor, row_count):
        for side in range(SOURCE, TARGET + 1):
            if log.ends[side, row] < sampler.agent_cursor:
                update_leaf(sampler.proposal, to_int64(log.ends[side, row]))
    for row in live.ended_ties[sampler.ending_cursor : live.ending_count]:
        for side in range(SOURCE, TARGET + 1):
            update_leaf(sampler.proposal, to_int64(log.ends[side, row]))
    for agent in live.departed_agents[sampler.departure_cursor : live.departure_count]:
        update_leaf(sampler.proposal, to_int64(agent))
    sampler.agent_cursor, sampler.tie_cursor = me.count, row_count
    sampler.ending_cursor, sampler.departure_cursor = live.ending_count, live.departure_count
    value_change_count = sampler.table.count_value_changes()
    if sampler.proposal.needs_rebuild or value_change_count != sampler.value_change_count:
        rebuild_tree(sampler.proposal)
        sampler.value_change_count = value_change_count

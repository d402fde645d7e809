"""Exact sampling of the agents to which the current agent can link: uniform, or by sum tree."""

import numpy as np

from tieform.agents.contract import View
from tieform.agents.engine.attributes import GroupIndex
from tieform.agents.engine.tie_log import SOURCE, TARGET
from tieform.agents.urn import INFINITE_WEIGHT_MESSAGE, compute_log_weight
from tieform.core.errors import TieformError
from tieform.core.intrinsics import prefetch
from tieform.core.kernels import Array, kernel
from tieform.core.structs import Struct, compiled_method

NO_AGENT = -1
MAX_POWER = 30  # so that a sum of weights neither overflows nor underflows
_CACHED_NODES = 2**14  # the top of a sum tree, which stays in the cache without prefetching


@kernel
def draw_candidate(me: View) -> int:
    """Return a uniform random agent to which `me` can link. At least one must exist."""
    while True:
        other = me.anyone()
        if me.can_link(other):
            return other


@kernel
def draw_candidate_from(me: View, agents: Array, after: int = NO_AGENT) -> int:
    """Return a uniform entry of `agents` above `after` to which `me` can link, or NO_AGENT.

    Rejection sampling comes first, so a long array is scanned only if it has few candidates.
    """
    for _ in range((len(agents) + 7) // 8):
        other = me.pick(agents)
        if other > after and me.can_link(other):
            return other
    candidate_count = 0
    for other in agents:
        candidate_count += (other > after) & me.can_link(other)
    if candidate_count:
        rank = me.below(candidate_count)
        for other in agents:
            rank -= (other > after) & me.can_link(other)
            if rank < 0:
                return other
    return NO_AGENT


class HomophilousUrn(Struct):
    """An `Urn` with weights times `homophily` within a group, and 1 - `homophily` across groups.

    Each group has a sum tree of its agents' weights, and one more tree sums the groups. So a
    draw takes logarithmic time, however little weight either side has. A drawn agent to which
    no tie can be made has weight 0 for the rest of the turn.

    The trees follow the initial values. Once a value has changed, they only propose agents by
    weight, and homophily is applied by rejection.
    """

    power: float
    log_appeal: float
    homophily: float
    turn: int
    agent_cursor: int
    tie_cursor: int
    ending_cursor: int
    departure_cursor: int
    attribute: GroupIndex
    own_group: int  # that of the current agent
    excluded_count: int
    excluded: Array
    weights: Array  # by degree; 0 until first used
    groups: Array  # by agent; group 0 holds those with a missing value
    leaves: Array  # by agent, its leaf in its group's tree
    members: Array  # the agents, by group and leaf
    offsets: Array  # by group, its start in `members`
    agent_trees: Array  # the groups' trees, concatenated
    group_tree: Array  # the total weight of each group other than `own_group`

    def __init__(
        self, power: float, appeal: float, homophily: float, attribute: GroupIndex
    ) -> None:
        groups = attribute.codes.astype(np.int32) + 1
        order = np.argsort(groups, kind="stable")
        sizes, leaves = np.bincount(groups, minlength=1), np.empty_like(groups)
        leaves[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[groups[order]]
        # With a power of two of leaves, their order does not depend on how many agents follow.
        offsets = np.append(0, np.cumsum(2 ** np.frexp(np.maximum(sizes - 1, 0))[1].astype(int)))
        members = np.zeros(offsets[-1], np.int32)
        members[offsets[groups] + leaves] = np.arange(len(groups))
        super().__init__(
            power=float(power),
            log_appeal=np.log(appeal) if appeal else -np.inf,
            homophily=float(homophily),
            turn=-1,
            attribute=attribute,
            excluded=np.zeros_like(leaves),
            weights=np.zeros(len(groups) + 1),
            groups=groups,
            leaves=leaves,
            members=members,
            offsets=offsets,
            agent_trees=np.zeros(2 * len(members)),
            group_tree=np.zeros(2 << (len(sizes) - 1).bit_length()),
        )

    @compiled_method
    def draw(self, me: View) -> int:
        """Return a random agent to which `me` can link. At least one must exist."""
        if self.turn != me.turn:
            self._start_turn(me)
        if self.attribute.updates.revision:
            return _draw_by_rejection(self, me)
        while True:
            group = self.own_group
            own_weight = self.homophily * self._get_group_weight(group) if group else 0.0
            total = own_weight + (1 - self.homophily) * self.group_tree[1]
            if total == 0:
                return draw_candidate(me)
            if not total < np.inf:
                raise TieformError(INFINITE_WEIGHT_MESSAGE)
            if me.random() * total >= own_weight:
                group = find_leaf(self.group_tree, me.random())
            leaf = find_leaf(self._get_tree(group), me.random())
            other = self.members[self.offsets[group] + leaf]
            if me.can_link(other):
                return other
            self._exclude_agent(other)

    @compiled_method
    def _exclude_agent(self, agent: int) -> None:
        self.excluded[self.excluded_count] = agent
        self.excluded_count += 1
        self._set_weight(agent, 0.0)

    @compiled_method
    def _start_turn(self, me: View) -> None:
        previous_group, self.own_group, self.turn = self.own_group, self.groups[me.id], me.turn
        self._update_group(previous_group)
        self._update_group(self.own_group)
        for agent in self.excluded[: self.excluded_count]:
            self._update_agent(me, agent)
        for agent in range(self.agent_cursor, me.count):
            self._update_agent(me, agent)
        ends = me._log.ends
        for row in range(self.tie_cursor, me._first_row):
            self._update_agent(me, ends[TARGET, row])
            if not me.directed and ends[SOURCE, row] < self.agent_cursor:
                self._update_agent(me, ends[SOURCE, row])
        if me._live.is_enabled:
            _apply_removals(self, me)
        self.excluded_count, self.agent_cursor, self.tie_cursor = 0, me.count, me._first_row

    @compiled_method
    def _update_agent(self, me: View, agent: int) -> None:
        degree = np.uint64(me.in_degree(agent))
        if self.weights[degree] == 0:
            log_weight = compute_log_weight(float(degree), self.power, self.log_appeal)
            self.weights[degree] = np.exp(log_weight)
        has_departed = me.present_count < me.count and not me.is_present(agent)
        self._set_weight(agent, 0.0 if has_departed else self.weights[degree])

    @compiled_method
    def _set_weight(self, agent: int, weight: float) -> None:
        group = self.groups[agent]
        set_leaf(self._get_tree(group), self.leaves[agent], weight)
        self._update_group(group)

    @compiled_method
    def _update_group(self, group: int) -> None:
        weight = 0.0 if 0 < group == self.own_group else self._get_group_weight(group)
        set_leaf(self.group_tree, group, weight)

    @compiled_method
    def _get_group_weight(self, group: int) -> float:
        tree = self._get_tree(group)
        return tree[1] if len(tree) else 0.0

    @compiled_method
    def _get_tree(self, group: int) -> Array:
        return self.agent_trees[2 * self.offsets[group] : 2 * self.offsets[group + 1]]


@kernel
def _apply_removals(urn: HomophilousUrn, me: View) -> None:
    live = me._live
    for row in live.ended_ties[urn.ending_cursor : live.ending_count]:
        for side in range(TARGET if me.directed else SOURCE, TARGET + 1):
            urn._update_agent(me, me._log.ends[side, row])
    for agent in live.departed_agents[urn.departure_cursor : live.departure_count]:
        urn._set_weight(agent, 0.0)
    urn.ending_cursor, urn.departure_cursor = live.ending_count, live.departure_count


@kernel
def _draw_by_rejection(urn: HomophilousUrn, me: View) -> int:
    """Draw by the current attribute values. If few proposals are accepted, scan all agents."""
    previous_group, urn.own_group = urn.own_group, 0  # so that `group_tree` covers every group
    urn._update_group(previous_group)
    same_factor, other_factor = urn.homophily, 1 - urn.homophily
    for _ in range(8 + me.present_count // 16):
        if not 0 < urn.group_tree[1] < np.inf:
            break
        group = find_leaf(urn.group_tree, me.random())
        other = urn.members[urn.offsets[group] + find_leaf(urn._get_tree(group), me.random())]
        factor = same_factor if me.is_like_me(other, urn.attribute) else other_factor
        if not me.can_link(other):
            urn._exclude_agent(other)
        elif me.chance(factor / max(same_factor, other_factor)):
            return other
    drawn, total = NO_AGENT, 0.0
    for rank in range(me.present_count):  # weighted reservoir sampling
        other = me.get_present_agent(rank)
        factor = same_factor if me.is_like_me(other, urn.attribute) else other_factor
        if factor > 0 and me.can_link(other):
            weight = factor * urn.weights[me.in_degree(other)]
            total += weight
            drawn = other if me.random() * total < weight else drawn
    if not total < np.inf:
        raise TieformError(INFINITE_WEIGHT_MESSAGE)
    return draw_candidate(me) if drawn == NO_AGENT else drawn


@kernel
def set_leaf(tree: Array, leaf: int, weight: float) -> None:
    """Update a sum tree, whose entry i is entry 2i plus entry 2i + 1. Leaves are the last half."""
    one, node = np.uint64(1), np.uint64(len(tree) // 2 + leaf)
    tree[node] = weight
    while node > one:
        weight += tree[node ^ one]
        node >>= one
        tree[node] = weight


@kernel
def find_leaf(tree: Array, uniform_draw: float) -> int:
    """Map `uniform_draw` to a leaf by weight. Rounding never selects a leaf of weight 0."""
    node, leaf_count, position = 1, len(tree) // 2, uniform_draw * tree[1]
    while node < leaf_count:
        if _CACHED_NODES <= 16 * node < len(tree):  # its descendants four levels down
            for offset in (0, 8, 15):
                prefetch(tree, 16 * node + offset)
        left, right = tree[np.uint64(2 * node)], tree[np.uint64(2 * node + 1)]
        is_right = (position >= left) & (right > 0)
        node, position = 2 * node + is_right, position - left * is_right
    return node - leaf_count

"""Prefetching for the attributed random walks of consecutive newcomers.

Each move of a walk needs the result of the previous one, so in a large network a walk waits for
one cache miss after another. But every newcomer has a random stream of its own, so a batch of walks
can be predicted in lockstep, with their misses overlapping. A wrong prediction costs only time.
"""

import numpy as np

from tieform.agents.contract import View
from tieform.agents.engine.attributes import GroupIndex
from tieform.core.intrinsics import prefetch
from tieform.core.kernels import Array, kernel, to_int64
from tieform.core.structs import Struct

MIN_PREFETCHED_AGENTS = 2**17  # the adjacency lists of fewer agents fit in the processor's cache
BATCH_SIZE, MAX_MOVES = 32, 24
# The draws of one visit, in the order in which `AttributedRandomWalk.choose` makes them
_DIRECTION_DRAW, _NEIGHBOUR_DRAW, _LINK_DRAW, _JUMP_DRAW, _DRAWS_PER_VISIT = range(5)
_WALK = np.dtype([(name, "i8") for name in ("seed", "current", "draw_index", "entry")])


class WalkPrefetcher(Struct):
    """The parameters of `arw` that determine a walk's moves, and the predicted walks."""

    groups: GroupIndex
    p_seed_same: float
    p_out: float
    p_jump: float
    moves_per_tie: float  # the number of moves to predict for each of `links`
    last_agent: int
    consecutive_count: int  # the number of consecutive newcomers that made one call each
    walks: Array

    def __init__(self, groups: GroupIndex, **parameters: float) -> None:
        super().__init__(groups=groups, walks=np.zeros(BATCH_SIZE, _WALK), **parameters)


@kernel
def prefetch_walks(prefetcher: WalkPrefetcher, me: View) -> None:
    """Prefetch the next batch of walks, if the whole previous batch of newcomers also walked."""
    is_consecutive = me.id == me.count == prefetcher.last_agent + 1 and me.made == 0 < me.links
    prefetcher.consecutive_count = prefetcher.consecutive_count + 1 if is_consecutive else 0
    prefetcher.last_agent = me.id
    if prefetcher.consecutive_count < BATCH_SIZE:
        return
    prefetcher.consecutive_count = 0
    walks = prefetcher.walks[: len(prefetcher.groups.codes) - me.id]
    for later, walk in enumerate(walks):
        seed, walk["draw_index"] = _predict_seed(prefetcher, me, later)
        walk["seed"] = walk["current"] = seed
        me._adjacency.prefetch_agent(seed)
    for _ in range(int(min(me.links * prefetcher.moves_per_tie, MAX_MOVES))):
        _predict_moves(prefetcher, me, walks)


@kernel
def _predict_seed(prefetcher: WalkPrefetcher, me: View, later: int) -> tuple[int, int]:
    """Return the seed of newcomer `me.id + later`, and the number of draws that choose it.

    The result is an agent that is present now, even if the true seed is yet to arrive.
    """
    groups, agent = prefetcher.groups, me.id + later
    members, code = groups.get_members(agent, me.count), groups.get_value(agent)
    group_size, candidate_count = len(members), me.present_count + later  # as of that turn
    for newcomer in range(me.id, agent):
        group_size += groups.get_value(newcomer) == code
    draw = me.foresee(later, 1)
    if len(members) and me.foresee(later, 0) < prefetcher.p_seed_same:
        return to_int64(members[min(int(draw * group_size), len(members) - 1)]), 2
    candidate = me.get_present_agent(min(int(draw * candidate_count), me.present_count - 1))
    if groups.get_value(candidate) != code or not 0 < len(members) < me.present_count:
        return candidate, 2
    rank = int(me.foresee(later, 2) * (candidate_count - group_size))
    return groups.find_non_member(agent, min(rank, me.present_count - len(members) - 1)), 3


@kernel
def _predict_moves(prefetcher: WalkPrefetcher, me: View, walks: Array) -> None:
    """Advance `walks` by one move. Each of the two loops prefetches what the other one reads."""
    adjacency = me._adjacency
    for later, walk in enumerate(walks):
        header, index = adjacency.headers[np.uint64(walk["current"])], walk["draw_index"]
        out_degree, in_degree = header["out_degree"], header["in_degree"]
        outwards = me.foresee(later, index + _DIRECTION_DRAW) < prefetcher.p_out
        outwards = outwards & (out_degree > 0) | (in_degree == 0)
        left = (outwards | (not me.directed)) * out_degree
        count = left + ((not outwards) | (not me.directed)) * in_degree
        offset = int(me.foresee(later, index + _NEIGHBOUR_DRAW) * count)
        walk["entry"] = header["middle"] - left + offset if count else -1
        prefetch(adjacency.pool, walk["entry"])
        prefetch(adjacency.pool, header["middle"] + in_degree)  # the entry of a new tie
    for later, walk in enumerate(walks):
        successor = adjacency.pool[walk["entry"]] if walk["entry"] >= 0 else walk["seed"]
        jumps = me.foresee(later, walk["draw_index"] + _JUMP_DRAW) < prefetcher.p_jump
        walk["current"] = current = walk["seed"] if jumps else successor
        walk["draw_index"] += _DRAWS_PER_VISIT
        adjacency.prefetch_agent(current)
        prefetch(me._link_flags, current)
        prefetch(prefetcher.groups.codes, current)

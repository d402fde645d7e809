"""Attributed random walks."""

import math
from typing import Any, Self

from pydantic import Field, model_validator

from tieform.agents.behaviours.preferential import GroupAttribute
from tieform.agents.contract import JUMPED, MAX_ATTEMPTS, MOVED, SEEDED, Behaviour, View, World
from tieform.agents.engine.walk_prefetcher import (
    MIN_PREFETCHED_AGENTS,
    WalkPrefetcher,
    prefetch_walks,
)
from tieform.agents.registry import behaviour
from tieform.core.errors import SettingError
from tieform.core.settings import Integer, Probability


@behaviour("arw")
class AttributedRandomWalk(Behaviour):
    """Attributed random walk: a newcomer walks from a seed agent, and links to some that it visits.

    The seed is in the newcomer's group with probability p_same / (p_same + p_diff). After each
    visit the walk jumps back to the seed, or else follows a tie (Shah, Kumar and Sundaram, 2019).
    """

    attribute: GroupAttribute = None
    p_same: Probability | None = Field(
        None,
        description="With an attribute: the probability of linking to a visited agent of the "
        "same group.",
        json_schema_extra={"with_attribute": True, "required_if_applicable": True},
    )
    p_diff: Probability | None = Field(
        None,
        description="With an attribute: the probability of linking to one of another group. A walk "
        "also starts in the newcomer's own group with probability p_same / (p_same + p_diff). So "
        "if the two are equal, half of all walks start in a minority, however small it is, and "
        "it gets more than its share of ties.",
        json_schema_extra={"with_attribute": True, "required_if_applicable": True},
    )
    p_link: Probability | None = Field(
        None,
        description="Without an attribute: the probability of linking to a visited agent.",
        json_schema_extra={"with_attribute": False, "required_if_applicable": True},
    )
    p_jump: Probability = Field(
        description="The probability of returning to the seed after a visit. Higher keeps ties "
        "local."
    )
    p_out: Probability = Field(
        0.5,
        description="The probability of following an out-tie rather than an in-tie. Higher leads "
        "to older agents of higher in-degree. It has no effect in an undirected network.",
    )
    patience: Integer | None = Field(
        None,
        ge=1,
        le=10**9,
        description="The number of visits without a new tie after which a walk ends. "
        "By default 1,000 divided by the larger probability of linking, and at most 100,000.",
    )
    walks: Integer = Field(
        1,
        ge=1,
        le=100,
        description="The maximum number of walks in a turn. Each starts from a new seed.",
    )

    @model_validator(mode="after")
    def _check_probabilities(self) -> Self:
        required = ["p_link"] if self.attribute is None else ["p_same", "p_diff"]
        case, names = "Without" if self.attribute is None else "With", " and ".join(required)
        rule = f"{case} an `attribute`, the walk takes {names}"
        for name in ("p_same", "p_diff", "p_link"):
            if name not in required and getattr(self, name) is not None:
                raise SettingError(f"{rule}, not {name}.", name)
        for name in required:
            if getattr(self, name) is None:
                raise SettingError(f"{rule}, but {name} is missing.")
        if not any(getattr(self, name) for name in required):
            raise SettingError(f"With {names} at 0, a walk could never make a tie.", required[0])
        return self

    def prepare(self, world: World) -> dict[str, Any]:
        """Apply the defaults. Without an attribute, all agents are in one group."""
        p_same, p_diff = self.p_link or self.p_same or 0.0, self.p_diff or 0.0
        groups, p_seed_same = world.groups[self.attribute], p_same / (p_same + p_diff)
        moves = {"p_seed_same": p_seed_same, "p_jump": self.p_jump, "p_out": self.p_out}
        moves_per_tie = 1.5 / max(p_same, p_diff)  # more than most walks need
        return moves | {
            "groups": groups,
            "group_names": list(world.values.get(self.attribute or "", ())),
            "prefetcher": WalkPrefetcher(groups, moves_per_tie=moves_per_tie, **moves),
            "p_link_same": p_same,
            "p_link_diff": p_diff,
            "walks": self.walks,
            "max_visits": self.patience or math.ceil(min(1000 / max(p_same, p_diff), MAX_ATTEMPTS)),
        }

    def choose(self, me: View) -> None:
        """Walk until the agent has its ties, or every walk has reached its visit limit."""
        if me.present_count >= MIN_PREFETCHED_AGENTS:
            prefetch_walks(self.prefetcher, me)
        for walk in range(1, self.walks + 1):
            seed = current = move = -1
            while me.wants_more(walk * self.max_visits):
                if current < 0:
                    move = SEEDED
                    if me.chance(self.p_seed_same):
                        seed = current = me.someone_like_me(self.groups)
                    else:
                        seed = current = me.someone_unlike_me(self.groups)
                me.trace(current, move)

                # For speed, the next move is loaded first, and `&` and `*` replace `and`.
                # `walk_prefetcher.py` mirrors the order of these draws.
                out_degree = len(me.neighbours(current, ins=False))
                in_degree = len(me.neighbours(current, outs=False))
                outwards = me.chance(self.p_out) & (out_degree > 0) | (in_degree == 0)
                neighbours = me.neighbours(current, outwards, not outwards)
                successor = me.pick(neighbours) if len(neighbours) else -1  # reseed at an isolate

                is_same = me.is_like_me(current, self.groups)
                p_link = self.p_link_same if is_same else self.p_link_diff
                if me.chance(p_link * me.can_link(current)):
                    me.link(current)
                current, move = (seed, JUMPED) if me.chance(self.p_jump) else (successor, MOVED)

    def explain(self, me: View, other: int, outwards: bool) -> tuple[float, str] | None:
        """Name the groups of both agents, and the probability of linking that applied."""
        if self.attribute is None:
            return None
        codes = [me.value(agent, self.groups) for agent in (me.id, other)]
        own_group, other_group = (self.group_names[c] if c >= 0 else "missing" for c in codes)
        is_same = me.is_like_me(other, self.groups)
        name, probability = ("p_same", self.p_same) if is_same else ("p_diff", self.p_diff)
        return math.nan, (
            f"The walker had {self.attribute}: {own_group}, and <agent {other}> had "
            f"{self.attribute}: {other_group}, so the probability of linking was {name} = "
            f"{probability:g}."
        )

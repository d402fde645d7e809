"""The terms of an outcome: a statistic of an agent's value z, times optional moderators.

A moderator is a term of ties that reads one agent alone, such as `ego:age` or `in_degree`, and it
is evaluated for the agent itself. A term without a statistic has `linear`.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from tieform.agents.contract import World
from tieform.agents.registry import TERMS
from tieform.agents.terms.base import Inputs
from tieform.agents.terms.formula import Product, collect_distinct_terms, parse_term
from tieform.core.errors import SettingError, describe_unknown
from tieform.core.kernels import Array, kernel

STATISTICS = {
    "linear": "The tendency towards high values: z.",
    "quadratic": "z². A negative effect draws values to the middle, and a positive one apart.",
    "average_alter": "Influence: z times the mean z of those that the agent links to.",
    "total_alter": "Influence: z times the sum of z over those that the agent links to.",
    "average_similarity": "Influence: the mean centred similarity to those that it links to.",
    "total_similarity": "Influence: the sum of the centred similarities to those that it links to.",
}
LINEAR, QUADRATIC, AVERAGE_ALTER, TOTAL_ALTER, AVERAGE_SIMILARITY, TOTAL_SIMILARITY = range(6)
SCALE_RECORD = np.dtype([(name, "f8") for name in ("mean", "low", "high", "mean_similarity")])


@dataclass(frozen=True)
class OutcomeTerm:
    """One term of an outcome. `statistic` is an index into `STATISTICS`."""

    name: str
    statistic: int
    moderator: Product

    @property
    def key(self) -> Hashable:
        """A value that is equal for two spellings of one term."""
        return self.statistic, self.moderator.key

    @property
    def is_influence(self) -> bool:
        """Whether it reads the values of the agents that the agent links to."""
        return self.statistic >= AVERAGE_ALTER

    def check(self, outcome: str, world: World) -> None:
        """Raise `SettingError` at `name` if it cannot be a term of `outcome` in `world`."""
        self.moderator.check(world)
        if outcome in self.moderator.attributes:
            raise SettingError(
                f"A term of {outcome!r} cannot name {outcome!r} itself. Its effect on itself is "
                "the term quadratic.",
                self.name,
            )


def parse_outcome_terms(names: Iterable[str]) -> list[OutcomeTerm]:
    """Return the term of each of `names`, or raise `SettingError` at the first that is invalid."""
    return collect_distinct_terms(map(_parse_outcome_term, names), "An outcome")


def _parse_outcome_term(name: str) -> OutcomeTerm:
    try:
        return _build_outcome_term(name)
    except SettingError as error:
        raise SettingError(str(error), name) from None


def _build_outcome_term(name: str) -> OutcomeTerm:
    parts = [part.strip() for part in name.split("*")]
    statistics = [part for part in parts if part in STATISTICS]
    if len(statistics) > 1:
        raise SettingError(f"A product takes only one of {' and '.join(statistics)}.")
    moderators = [part for part in parts if part not in STATISTICS]
    choices = _list_moderators() if moderators else []
    for kind in (part.partition(":")[0].strip() for part in moderators):
        if kind not in choices:
            raise SettingError(describe_unknown("outcome term", kind, [*STATISTICS, *choices]))
    factors = parse_term("*".join(moderators) or "density").factors
    statistic = list(STATISTICS).index(statistics[0]) if statistics else LINEAR
    return OutcomeTerm(name, statistic, Product(name, factors))


def _list_moderators() -> list[str]:
    terms = TERMS.get_all().items()
    return ["ego", *(kind for kind, each in terms if each.inputs == Inputs.CANDIDATE_DEGREE)]


@kernel
def compute_statistic(
    statistic: int, value: float, scale: Array, values: Array, neighbours: Array
) -> float:
    """Return a statistic of an agent with `value`, given everybody's `values`.

    A neighbour whose value is NaN counts as the mean for `_alter`, and not for `_similarity`.
    """
    centred = value - scale["mean"]
    if statistic < AVERAGE_ALTER:
        return centred if statistic == LINEAR else centred * centred
    total, known_count = 0.0, 0
    for other in neighbours:
        other_value = values[np.uint64(other)]
        if not math.isnan(other_value):
            is_alter = statistic < AVERAGE_SIMILARITY
            total += other_value - scale["mean"] if is_alter else abs(other_value - value)
            known_count += 1
    if statistic < AVERAGE_SIMILARITY:
        return centred * total / (max(1, len(neighbours)) if statistic == AVERAGE_ALTER else 1)
    total = known_count * (1 - scale["mean_similarity"]) - total / (scale["high"] - scale["low"])
    return total / (max(1, known_count) if statistic == AVERAGE_SIMILARITY else 1)

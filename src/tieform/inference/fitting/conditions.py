"""What every model takes from the data: each period's arrivals, ties and attribute shares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tieform.agents.registry import BEHAVIOURS
from tieform.core.kernels import Array
from tieform.inference.fitting.arrival import MIN_PERIOD_SIZE, ArrivalOrder, infer_arrival_order
from tieform.inference.fitting.attribute_distributions import build_distributions, get_scenario_name
from tieform.inference.fitting.disclosure import MIN_GROUP_SIZE
from tieform.inference.fitting.rounding import collapse_constant
from tieform.inference.fitting.tie_sequence import TieSequence, build_tie_sequence
from tieform.inference.fitting.turn_settings import (
    TurnSettings,
    estimate_returned,
    extract_turn_settings,
)
from tieform.network.network import Network

MAX_FINAL_STEPS = 10  # steps without arrivals, if all ties formed after the last arrival


@dataclass(frozen=True)
class Conditions:
    """The part of a scenario that is not fitted. Only counts and shares reach the scenario.

    Attributes:
        settings: The scenario's `steps`, `directed`, `arrivals`, and any start and attributes.
        turns: The turns of a behaviour that takes `links`.
        reciprocating_turns: Those of a behaviour that returns ties by its own choices.
        returned: The share of mutual pairs, or 0 if that is negligible.
        attribute: The name in the scenario of the attribute whose mixing is fitted, if any.
        arrival: The order of arrival on which the periods rest.
        growth: The `nodes` and `edges` after each period.
        notes: Where the models cannot follow the data.
    """

    settings: dict[str, Any]
    turns: TurnSettings
    reciprocating_turns: TurnSettings
    returned: float
    attribute: str | None
    arrival: ArrivalOrder
    growth: pd.DataFrame
    notes: list[str]

    def build_kind(self, behaviour: Mapping[str, Any], tabulate: bool = False) -> dict[str, Any]:
        """Return a kind of agent that has the data's timing, and makes every tie by `behaviour`.

        A behaviour that takes no `links` cannot be active, so it makes all its ties on arrival.
        A `reciprocity` term replaces `returned` if there are later turns, in which it can act.
        With `tabulate`, `links` has the data's distribution where it would have only the mean.
        """
        if not BEHAVIOURS.get(behaviour["kind"]).takes_links:
            return _format_returned(self.returned) | {"behaviour": dict(behaviour)}
        terms = behaviour.get("terms", ()) if behaviour["kind"] == "logit" else ()
        has_reciprocity = any("reciprocity" in re.split(r"\s*\*\s*", term) for term in terms)
        turns = self.reciprocating_turns if has_reciprocity else self.turns
        kind = _format_returned(turns.returned) | {"behaviour": dict(behaviour)}
        if turns.active is not None:
            kind["active"] = {"behaviour": dict(behaviour), **turns.active}
        return kind | {"links": (tabulate and turns.tabulated_links) or turns.links}

    def build_scenario(self, agents: dict[str, Any]) -> dict[str, Any]:
        """Return the scenario with these `agents`, which precede its long lists."""
        leading = {key: self.settings[key] for key in ("steps", "directed")}
        return leading | {"agents": agents} | self.settings

    def scale(self, factor: float, keeps_start: bool = True) -> "Conditions":
        """Return the same periods with `factor` times the agents and ties.

        A start keeps its size. Unless `keeps_start`, its agents arrive in the first step instead.
        """
        settings = {
            key: self.settings[key] for key in self.settings if keeps_start or key != "start"
        }
        start_count = settings.get("start", {}).get("complete", 0)
        growth = (self.growth * factor).round().astype(int)
        growth["nodes"] = growth["nodes"].clip(start_count)
        arrivals = np.diff(growth["nodes"], prepend=start_count).tolist()
        return replace(self, settings=settings | {"arrivals": arrivals}, growth=growth)


def build_timed_scenario(
    network: Network, attributes: Sequence[str], behaviour: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return a scenario in which `behaviour` makes the ties, with the timing of `network`.

    Args:
        network: The observed network. Its history is not used.
        attributes: The attributes that the scenario needs. A column of numbers stays numeric. A
            reserved name such as `kind` becomes that of `get_scenario_name`.
        behaviour: Scenario data such as `{"kind": "logit", "terms": {"reciprocity": 2}}`.

    Returns:
        The scenario as plain data, with the one kind `member`, and notes on its attributes.
    """
    numeric = [name for name in attributes if isinstance(network.attributes.get(name), np.ndarray)]
    categorical = [name for name in attributes if name not in numeric]
    conditions = extract_conditions(network, None)
    distributions, notes = build_distributions(
        network, categorical, numeric, conditions.arrival, conditions.settings["steps"]
    )
    kind = conditions.build_kind(behaviour)
    return conditions.build_scenario({"member": kind}) | distributions, notes


def extract_conditions(network: Network, attribute: str | None) -> Conditions:
    """Return the conditions of `network`, with the shares of `attribute` if there is one."""
    arrival = infer_arrival_order(network)
    ties = build_tie_sequence(network, arrival.ranks)
    tie_steps, bounds = _assign_steps(ties, arrival.period_bounds)
    tie_counts = np.bincount(tie_steps, minlength=len(bounds) - 1).cumsum()
    start: dict[str, Any] = {}
    if start_count := _count_start_agents(network, arrival, ties):
        is_chosen = np.maximum(ties.source, ties.target) >= start_count
        ties, tie_steps = ties.select_rows(is_chosen), tie_steps[is_chosen]
        start, bounds = {"start": {"complete": start_count}}, np.append(start_count, bounds[1:])
    returned = estimate_returned(ties.is_mutual[~ties.is_return])
    turns = reciprocating_turns = extract_turn_settings(
        ties, tie_steps, bounds, network.directed, bool(returned)
    )
    if returned and (arrival.has_times or ties.is_after_arrivals.any()):
        by_tie = extract_turn_settings(ties, tie_steps, bounds, network.directed, False)
        reciprocating_turns = turns if by_tie.active is None else by_tie
    step_count, arrivals = len(bounds) - 1, collapse_constant(np.diff(bounds).tolist())
    categorical = [] if attribute is None else [attribute]
    distributions, notes = build_distributions(network, categorical, [], arrival, step_count)
    return Conditions(
        settings={"steps": step_count, "directed": network.directed, "arrivals": arrivals}
        | start
        | distributions,
        turns=turns,
        reciprocating_turns=reciprocating_turns,
        returned=returned,
        attribute=attribute and get_scenario_name(attribute),
        arrival=arrival,
        growth=pd.DataFrame({"nodes": bounds[1:], "edges": tie_counts}),
        notes=_describe_turns(ties, turns, returned, network.directed) + notes,
    )


def _count_start_agents(network: Network, arrival: ArrivalOrder, ties: TieSequence) -> int:
    """Return the number of the first time's agents if all were then mutually tied, or else 0.

    In a directed network, newcomers could not form such a group, which a walk along out-ties never
    leaves. It must be within the first period, and hold a minority of the ties.
    """
    count = int(arrival.time_bounds[1])
    is_small = MIN_GROUP_SIZE <= count < MIN_PERIOD_SIZE and 2 * count**2 < network.tie_count
    if not (network.directed and is_small and count + MIN_GROUP_SIZE <= arrival.period_bounds[1]):
        return 0
    is_inside = np.maximum(ties.source, ties.target) < count
    is_inside &= ties.times == ties.times.min()
    return count if is_inside.sum() == count * (count - 1) else 0


def _assign_steps(ties: TieSequence, period_bounds: Array) -> tuple[Array, Array]:
    """Return each tie's step from 0, and the number of agents before the first and after each.

    The steps are the periods. If many ties formed after the last arrival, steps without arrivals
    follow, which share those ties equally.
    """
    steps = period_bounds.searchsorted(ties.arrived_counts) - 1
    final_count = int(ties.is_after_arrivals.sum())
    if extra_count := MAX_FINAL_STEPS * final_count // len(steps):
        offsets = np.arange(final_count) * extra_count // final_count
        steps[ties.is_after_arrivals] = len(period_bounds) - 1 + offsets
    return steps, np.pad(period_bounds, (0, extra_count), "edge")


def _describe_turns(
    ties: TieSequence, turns: TurnSettings, returned: float, directed: bool
) -> list[str]:
    notes = []
    if turns.active is not None:
        notes.append(
            f"{turns.later_share:.0%} of the choices were made after the chooser's period of "
            "arrival. In the models, active agents make them by the same behaviour, with the "
            "data's number in each period and its inequality between agents. A model that "
            "decides its own number of ties, such as forest-fire, makes them all on arrival."
            + " The chooser of a tie is taken to be the end that arrived later."
            * (not directed)
        )
    if returned:
        notes.append(
            f"{returned:.0%} of linked pairs are mutual, which means that "
            f"{2 * returned / (1 + returned):.0%} of ties are returned. The growth models match "
            "that, with `returned`."
        )
    is_reversed = (ties.chooser != ties.source) & ~(ties.is_mutual & bool(returned))
    if directed and is_reversed.mean() > 0.1:
        notes.append(
            f"{is_reversed.mean():.0%} of the ties lead one way only, to an agent on its arrival. "
            "In the growth models, all such ties lead from the newcomer to an earlier agent."
        )
    return notes


def _format_returned(probability: float) -> dict[str, Any]:
    return {"returned": probability} if probability else {}

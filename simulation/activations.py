"""The random draws that decide which agents take another turn in a step."""

from functools import partial

import numpy as np

from tieform.agents.engine.population import Population
from tieform.agents.engine.turn_loop import ACTIVATION
from tieform.core.kernels import Array
from tieform.core.keyed_draws import draw_keyed_uniforms
from tieform.core.streams import draw_success_indexes, draw_uniforms
from tieform.simulation.scenario.numeric import NumericDistribution, compute_quantiles
from tieform.simulation.scenario.schedules import draw_links
from tieform.simulation.scenario.schema import find_phase_index
from tieform.simulation.validation import ValidatedScenario

MAX_ARRIVED_PER_PRESENT = 4  # part of the definition of the draws, so it must not change
MAX_TURNS_PER_STEP = 2**12  # of one agent; the key of a turn's stream has 12 bits for its index


class ActivationSchedule:
    """The activations of the kinds that stay active.

    An agent that was present before a step has floor(`rate`) turns in it, and one more with the
    probability of the fractional part. The turns of all kinds are shuffled together. With a
    `propensity`, an agent's rate is `rate` times its weight, divided by the mean weight of the
    kind's agents that arrived before the step.

    At first the turns are drawn for all that have arrived, as in a run without departures, and
    those of departed agents are dropped. Beyond MAX_ARRIVED_PER_PRESENT that would cost too much,
    so each agent present draws from its own stream. Neither lets a departure shift others' turns.
    """

    def __init__(self, validated: ValidatedScenario, population: Population) -> None:
        self._population, plan = population, population.plan
        self._seed, self._agent_counts = validated.world.seed, plan.agent_counts
        self._phases = validated.phases
        self._kinds_by_phase = [
            [
                (name, kind.active, indexes["agents", name, "active"])
                for name, kind in phase.scenario.agents.items()
                if kind.active is not None
            ]
            for phase, indexes in zip(validated.phases, validated.policy_indexes, strict=True)
        ]
        self.members = {
            name: np.flatnonzero(plan.activity_codes == plan.kind_names.index(name))
            for name in {name for kinds in self._kinds_by_phase for name, *_ in kinds}
        }
        self._weights: dict[str, tuple[NumericDistribution, Array, Array]] = {}  # by kind

    def draw_turns(self, step: int) -> Array:
        """Return the `ACTIVATION` records of `step`, in order."""
        arrived_count = self._agent_counts.item(step)
        present_count = arrived_count - self._population.live.departure_count
        is_sparse = arrived_count > MAX_ARRIVED_PER_PRESENT * present_count
        batches, sort_keys = [np.zeros(0, ACTIVATION)], [np.zeros(0)]
        for name, active, policy in self._kinds_by_phase[find_phase_index(self._phases, step)]:
            rate = active.rate[step - 1] if isinstance(active.rate, list) else active.rate
            if is_sparse or active.propensity is not None:
                agents, repeats, draws = self._draw_for_present(step, name, rate, active.propensity)
            else:
                agents, repeats, draws = self._draw_for_arrived(step, name, rate)
            if not len(agents):
                continue
            turns, steps = np.zeros(len(agents), ACTIVATION), np.full(len(agents), step)
            turns["agent"], turns["policy"] = agents, policy
            present_counts = np.full(len(agents), present_count)
            turns["links"] = draw_links(active.links, steps, present_counts, draws[:, 0])
            turns["stream"] = repeats << 51 | step << 31 | agents  # an arrival's is its index
            batches.append(turns)
            sort_keys.append(draws[:, 1])
        if len(batches) == 1:
            return batches[0]
        order = _argsort_stably(np.concatenate(sort_keys))
        return np.concatenate(batches, dtype=ACTIVATION).take(order)

    def _draw_for_arrived(self, step: int, name: str, rate: float) -> tuple[Array, Array, Array]:
        """Return each turn's agent, its index among that agent's turns, and two uniform draws."""
        members, population = self.members[name], self._population
        members = members[: members.searchsorted(self._agent_counts[step - 1])]
        extra = draw_success_indexes(self._seed, f"active {step} {name}", rate % 1, len(members))
        if rate < 1 and not len(extra):  # the usual case at a low rate
            return extra, extra, np.zeros((0, 2))
        agents, repeats = _list_turns(members, int(rate), extra)
        draws = draw_uniforms(self._seed, f"turns {step} {name}", 2 * len(agents)).reshape(-1, 2)
        if not population.has_removals:
            return agents, repeats, draws
        rows = np.flatnonzero(~population.live.has_departed[agents])
        return agents[rows], repeats[rows], draws[rows]

    def _draw_for_present(
        self, step: int, name: str, rate: float, propensity: NumericDistribution
    ) -> tuple[Array, Array, Array]:
        """Return the same as `_draw_for_arrived`, in time linear in the number present."""
        population, members = self._population, self.members[name]
        arrived_count = self._agent_counts[step - 1]
        member_count = int(members.searchsorted(arrived_count))
        candidates, rates = members[:member_count], np.array(rate)
        if population.live.departure_count:
            plan, present = population.plan, population.list_present_agents()
            is_member = plan.activity_codes[present] == plan.kind_names.index(name)
            candidates = present[is_member & (present < arrived_count)].astype(np.int64)
        if propensity is not None:
            weights, cumulative = self._get_weights(name, propensity)
            if total := cumulative[member_count]:  # otherwise the weights are equal, at 0
                weights = weights[members.searchsorted(candidates)]
                rates = np.minimum(weights / total * member_count * rate, MAX_TURNS_PER_STEP)
        draw = partial(draw_keyed_uniforms, self._seed, f"keyed turns {step}")
        counts = np.ceil(rates - draw(candidates)).astype(np.int64)
        agents = candidates.repeat(counts)
        repeats = np.arange(len(agents)) - agents.searchsorted(agents)
        return agents, repeats, np.column_stack([draw(agents, 2 * repeats + i) for i in (1, 2)])

    def _get_weights(self, name: str, propensity: NumericDistribution) -> tuple[Array, Array]:
        """Return the weight of each of a kind's members, and their cumulative sums from 0."""
        if name not in self._weights or self._weights[name][0] is not propensity:
            draws = draw_keyed_uniforms(self._seed, "propensity", self.members[name])
            weights = compute_quantiles(propensity, draws)
            self._weights[name] = propensity, weights, np.append(0, weights.cumsum())
        return self._weights[name][1:]


def _argsort_stably(keys: Array) -> Array:
    """Return the stable order of `keys`. If they are distinct, a far faster sort gives the same."""
    order = np.argsort(keys)
    return order if np.diff(keys.take(order)).all() else np.argsort(keys, kind="stable")


def _list_turns(members: Array, base_rate: int, extra: Array) -> tuple[Array, Array]:
    """Return each turn's agent and its index among that agent's turns.

    Each of `members` has `base_rate` turns, and those at the indexes `extra` have one more.
    """
    agents = np.concatenate([*[members] * base_rate, members[extra]])
    return agents, np.minimum(np.arange(len(agents)) // max(1, len(members)), base_rate)

"""Running a period on a population's current state, and logging its net changes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tieform.agents.actor_oriented.process import TIES, ActorProcess
from tieform.agents.engine.population import GROUPING, MINISTEPS, Population
from tieform.agents.engine.replay import TieTrace
from tieform.agents.terms.table import TermValueError
from tieform.core.errors import TieformError
from tieform.core.integer_sets import is_member
from tieform.core.kernels import Array
from tieform.core.streams import Stream
from tieform.network.adjacency import compute_offsets
from tieform.network.columns import Categories, Column
from tieform.network.panel import decode_pairs, encode_pairs
from tieform.network.wave_states import to_numbers
from tieform.simulation.actor_oriented.panel_start import PanelStart
from tieform.simulation.actor_oriented.period import (
    PeriodMinisteps,
    draw_opportunities,
    run_ministeps,
)
from tieform.simulation.actor_oriented.scales import build_scale
from tieform.simulation.actor_oriented.tracing import trace_addition
from tieform.simulation.scenario.actor_oriented import ActorOriented
from tieform.simulation.scenario.schema import Phase, find_phase_index

ChunkRunner = Callable[[Callable[[int], None], int, int], None]


class MinistepSchedule:
    """The actor-oriented model of each phase.

    Attributes:
        scales: The `Scale` of each numeric attribute that a phase's model reads.
        completed_steps: The number of periods so far, with a fraction for the current one.
        observer: For a replay, an agent and the mapping that receives its ties' traces by row.
    """

    def __init__(self, phases: Sequence[Phase], population: Population) -> None:
        self._population, plan = population, population.plan
        self._phases = phases
        self._settings = list(filter(None, (phase.scenario.actor_oriented for phase in phases)))
        names = {name for settings in self._settings for name in settings.model.attributes}
        self.scales = {
            name: build_scale(phases[0].scenario, plan.start, name, column[: plan.start.node_count])
            for name, column in plan.attributes.items()
            if name in names and not isinstance(column, Categories)
        }
        self.completed_steps = 0.0
        self.observer: tuple[int, dict[int, TieTrace]] | None = None
        self._process: tuple[ActorOriented, ActorProcess] | None = None
        self._get_process(self._settings[0])  # a user's term that cannot be compiled fails here

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}  # a copy of it would not share its own arrays

    def _get_process(self, settings: ActorOriented) -> ActorProcess:
        if self._process is None or self._process[0] is not settings:
            population, start = self._population, self._population.plan.start
            world = replace(population.world, scales=self.scales)
            stream = Stream(population.seed, "ministeps")
            process = ActorProcess(settings.model, world, self._read_columns(settings), stream)
            coefficients = [value for each in settings.variables for value in each.terms.values()]
            process.set_coefficients(np.array(coefficients, float))
            if isinstance(start, PanelStart):
                source, process.ties.fixed_targets = decode_pairs(start.fixed_pairs)
                counts = np.bincount(source, minlength=world.agents)
                process.ties.fixed_offsets = compute_offsets(counts)
            self._process = settings, process
        return self._process[1]

    def _read_columns(self, settings: ActorOriented) -> dict[str, Column]:
        """Return the current values. Later arrivals have none, or they would alter the draws."""
        population, columns = self._population, {}
        for name in settings.model.attributes:
            columns[name] = column = population.attributes.get_column(name)
            if not isinstance(column, Categories):
                columns[name] = numbers = column.copy()
                numbers[population.log.agent_count :] = np.nan
        return columns

    def _label_groups(self, settings: ActorOriented, agents: Array) -> Array:
        """Return each agent's group from 0. An agent with no value of `group` is alone in one."""
        start, groups = self._population.plan.start, np.zeros(self._population.world.agents, int)
        if isinstance(start, PanelStart):
            groups[: start.node_count] = start.blocks
        if settings.group is not None:
            values = to_numbers(self._population.attributes.get_column(settings.group)[agents])
            codes = np.unique(values, return_inverse=True, equal_nan=False)[1]
            groups[agents] = np.unique(encode_pairs(groups[agents], codes), return_inverse=True)[1]
        return groups

    def run_step(self, step: int, run_in_chunks: ChunkRunner) -> None:
        """Run the period `step`. A tie that it adds and drops again leaves no trace."""
        population = self._population
        settings = self._settings[find_phase_index(self._phases, step)]
        agents, rows = population.list_present_agents(), population.list_live_ties()
        groups = self._label_groups(settings, agents)
        source, target = population.log.ends[:, rows]
        is_inner = groups[source] == groups[target]
        population.end_ties(rows[~is_inner], GROUPING)
        rows, keys = rows[is_inner], encode_pairs(source, target)[is_inner]
        rates = {"ties": settings.ties.rate}
        rates |= {f"attribute {name}": each.rate for name, each in settings.attributes.items()}
        ministeps = draw_opportunities(population.seed, step, agents, rates)
        period = PeriodMinisteps(agents, groups, np.sort(keys), ministeps)
        columns = self._read_columns(settings)
        self._check_outcomes(settings, columns, agents, step)
        process = self._get_process(settings)
        process.set_values(columns)
        process.reserve(len(keys), len(ministeps))

        def run_until(stop: int) -> None:
            try:
                run_ministeps(period, process, stop)
            except MemoryError:
                raise
            except Exception as error:  # a user's term can raise any type
                raise TieformError(_describe_failure(error, settings, period, step)) from error
            self.completed_steps = step - 1 + stop / len(ministeps)

        run_in_chunks(run_until, 0, len(ministeps))
        first_row = population.log.tie_count
        additions = self._log_tie_changes(period, rows, keys)
        for name, values in zip(settings.attributes, process.outcomes.values, strict=True):
            known = agents[~np.isnan(values[agents])]
            population.attributes.set_values(name, known, values[known])
        if self.observer:
            is_observed = period.ministeps["agent"][additions] == self.observer[0]
            for offset in np.flatnonzero(is_observed).tolist():
                trace = trace_addition(settings, process, period, columns, additions[offset])
                self.observer[1][first_row + offset] = trace
        self.completed_steps = step

    def _log_tie_changes(self, period: PeriodMinisteps, rows: Array, keys: Array) -> Array:
        """Log the net changes to the live `rows`. Return each addition's index in `ministeps`."""
        toggled, last_ministeps = period.find_toggles(len(period.ministeps))
        self._population.end_ties(rows[is_member(keys, toggled)], MINISTEPS)
        additions = last_ministeps[~is_member(toggled, keys)]
        additions = additions[np.argsort(period.ministeps["time"][additions], kind="stable")]
        added = period.ministeps[additions]
        self._population.add_ties(added["agent"], added["result"], MINISTEPS)
        return additions

    def _check_outcomes(
        self, settings: ActorOriented, columns: dict[str, Column], agents: Array, step: int
    ) -> None:
        for name in settings.attributes:
            values, scale = np.asarray(columns[name][agents]), self.scales[name]
            is_invalid = (values % 1 > 0) | (values < scale.low) | (values > scale.high)
            if is_invalid.any():
                raise TieformError(
                    f"In step {step}, the outcome {name!r} has the value "
                    f"{values[is_invalid][0]:g}, but actor_oriented needs whole numbers from "
                    f"{scale.low:g} to {scale.high:g}. An influence rule or your own code set it."
                )


def _describe_failure(
    error: Exception, settings: ActorOriented, period: PeriodMinisteps, step: int
) -> str:
    record = period.ministeps[period.cursor]
    context = f"In step {step}, in a ministep of agent {record['agent']}"
    if isinstance(error, TermValueError) and record["variable"] == TIES:
        name = list(settings.ties.terms)[error.index]
        return f"{context}, the value of the term {name!r} is not a finite number."
    return f"{context}, a term stopped with {type(error).__name__}: {error}"

"""The terms of `dissolution`, which make some ties likelier to end than others."""

from collections.abc import Mapping, Sequence

import numpy as np

from tieform.agents.contract import World
from tieform.agents.engine.population import Population
from tieform.agents.engine.term_mirror import update_mirror
from tieform.agents.engine.tie_log import SOURCE, TARGET
from tieform.agents.terms.formula import check_terms, parse_terms
from tieform.agents.terms.table import TermTable
from tieform.agents.terms.view import ANY_TWO, IN_IN, OUT_IN, OUT_OUT, REVERSE, TermView, focus_view
from tieform.core.errors import SettingError, TieformError
from tieform.core.kernels import Array, kernel, to_int64
from tieform.core.plugins import describe_user_error
from tieform.simulation.scenario.schema import Phase

LOOKUP_COST = 32  # of the ties between two agents, relative to reading one entry of a list


def check_dissolution_terms(phases: Sequence[Phase], world: World) -> None:
    """Raise `SettingError` if a term of any kind's `dissolution` cannot be evaluated."""
    for phase in phases:
        for name, kind in phase.scenario.agents.items():
            try:
                check_terms(kind.dissolution_terms, world)
            except SettingError as error:
                raise phase.wrap_error(error.prepend_key("agents", name, "dissolution")) from None


class DissolutionTerms:
    """Evaluates the ties of a population, each on the network without that tie."""

    def __init__(self, phases: Sequence[Phase], population: Population) -> None:
        self._population, world = population, population.world
        kinds = (kind for phase in phases for kind in phase.scenario.agents.values())
        self._tables = {
            names: TermTable(parse_terms(names), world, world.term_state.get_mirror().term_view)
            for names in {tuple(kind.dissolution_terms) for kind in kinds} - {()}
        }

    def compute_utilities(self, coefficients: Mapping[str, float], rows: Array) -> Array:
        """Return the weighted sum of the terms for each of the log's `rows`."""
        population, log = self._population, self._population.log
        update_mirror(population.world.term_state.get_mirror(), log, population.live, log.tie_count)
        source, target = log.ends[SOURCE, rows], log.ends[TARGET, rows]
        table, utilities = self._tables[tuple(coefficients)], np.empty(len(rows))
        values, order = np.array([*coefficients.values()], float), source.argsort(kind="stable")
        try:
            _evaluate_ties(table, values, source, target, order, utilities)
        except Exception as error:
            cause = describe_user_error(error, None)
            step = population.view.step
            raise TieformError(f"In step {step}, a term of `dissolution` stopped{cause}") from error
        return utilities


@kernel
def _evaluate_ties(
    table: TermTable,
    coefficients: Array,
    source: Array,
    target: Array,
    order: Array,
    utilities: Array,
) -> None:
    """Fill `utilities`. `order` groups the ties by source, so that its paths are counted once."""
    me, chooser, uses_lookups = table.term_view, -1, False
    reverse_mask = table.path_mask & 1 << REVERSE
    for index in order:
        if source[index] != chooser:
            chooser = to_int64(source[index])
            uses_lookups = table.path_mask != reverse_mask and _has_hub_neighbour(me, chooser)
            focus_view(me, chooser, reverse_mask if uses_lookups else table.path_mask)
        if uses_lookups:
            _count_paths_to(me, to_int64(target[index]))
        me._hide_tie(target[index])
        utilities[index] = table.compute_utility(coefficients, target[index])
        me._restore_tie(target[index])


@kernel
def _has_hub_neighbour(me: TermView, agent: int) -> bool:
    """Return whether a neighbour's list costs more to read than all the look-ups for `agent`."""
    max_degree = 0
    for neighbour in me.neighbours(agent):
        max_degree = max(max_degree, me.degree(neighbour))
    return max_degree > LOOKUP_COST * me.degree(agent) ** 2


@kernel
def _count_paths_to(me: TermView, target: int) -> None:
    """Count the chooser's two-paths to `target` alone, as `focus_view` does for every agent."""
    counts, out_degree = me._near_states[target]["counts"], me.out_degree(me.id)
    for index, other in enumerate(me.neighbours(me.id)):  # the out-neighbours come first
        if other != target:
            is_out, is_repeat = index < out_degree, index >= out_degree and me.has_tie(me.id, other)
            links_to, links_from = me.has_tie(other, target), me.has_tie(target, other)
            counts[OUT_OUT] += is_out and links_to
            counts[OUT_IN] += is_out and links_from
            counts[IN_IN] += not is_out and links_from
            counts[ANY_TWO] += not is_repeat and (links_to or links_from)

"""Estimation of one growth model's parameters, by a search over simulations."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from tieform.core.errors import TieformError
from tieform.core.kernels import Array
from tieform.core.streams import derive_seed
from tieform.inference.fitting.attachment import estimate_attachment_power
from tieform.inference.fitting.evaluation import (
    LARGE_TIE_COUNT,
    SEARCH_TIME_SHARE,
    FitContext,
    describe_stop,
)
from tieform.inference.fitting.loss import STRUCTURE_MEASURES
from tieform.inference.fitting.models import GrowthModel
from tieform.inference.fitting.objective import Objective
from tieform.inference.fitting.optimiser import minimise_in_stages, sample_sublevel_set
from tieform.inference.fitting.results import EQUIVALENCE_MARGIN, FittedModel
from tieform.inference.fitting.shortening import (
    ATTRIBUTE_MARGIN_FACTOR,
    LARGE_STAGE_MARGINS,
    LARGE_TRIAL_RUN_COUNT,
    SHORTENED_NOTE,
    STAGE_MARGINS,
    TRIAL_RUN_COUNT,
    is_far_behind,
    list_leaders,
)
from tieform.inference.fitting.surrogate import Simulator, minimise_by_surrogate
from tieform.inference.fitting.time_budget import StopReason, TimeBudget

AGENTS_PER_POINT = 3000  # a smaller network is replicated for each point, to reduce noise
COARSE_TIES_PER_POINT = 15_000  # the coarse stages stop replicating at this many ties
MIN_COARSE_AGENTS, MIN_COARSE_SCALE = 5000, 0.1  # the coarse stages shrink a large network
LIKELIHOOD_MARGIN = 3  # standard deviations of the score
MIN_SEARCH_SEEDS = 8  # a search cycles through its seeds, so that each is planned only once


class ModelSearch:
    """The search for one growth model's `best_point`. `advance` gets each batch's point count."""

    best_point: Array
    _stages: Iterator[list[Array]]
    _budget: TimeBudget  # that of the current stage

    def __init__(self, model: GrowthModel, context: FitContext, advance: Callable[[int], None]):
        self._model, self._context, self._advance = model, context, advance
        agent_count, tie_count = context.conditions.growth[["nodes", "edges"]].iloc[-1]
        self._replicates = min(4, math.ceil(AGENTS_PER_POINT / agent_count))
        self._coarse_replicates = min(
            math.ceil(self._replicates / 2), math.ceil(COARSE_TIES_PER_POINT / tie_count)
        )
        self._is_large = is_large = context.network.tie_count > LARGE_TIE_COUNT
        conditions, scorer = context.conditions, context.scorer
        self._fine = self._coarse = Objective(model, conditions, scorer, is_large)
        if (scale := max(MIN_COARSE_AGENTS / agent_count, MIN_COARSE_SCALE)) < 0.5:
            self._coarse = Objective(model, conditions.scale(scale), scorer, is_large)
        indexes = range(max(MIN_SEARCH_SEEDS, 4 * self._replicates))
        seeds = [derive_seed(context.seed, f"search {index}") for index in indexes]
        # A trial must not advance the cycle, or a search would depend on the other models.
        self._trial_seeds = seeds[: LARGE_TRIAL_RUN_COUNT if is_large else TRIAL_RUN_COUNT]
        self._seeds = cycle(seeds)
        self._stop_reason: StopReason | None = None
        self._is_shortened = False
        self._rivals: Sequence[FittedModel] = ()
        self._candidates, self._stage_count = [np.zeros(0)], 0

    def _score_points(
        self, objective: Objective, replicates: int, budget: TimeBudget, points: Sequence[Array]
    ) -> Any:
        seeds = list(islice(self._seeds, replicates))
        scores = objective.evaluate(points, seeds, budget.should_stop)
        self._advance(len(points))
        return scores

    def start(self, guesses: Sequence[Array], budget: TimeBudget) -> None:
        """Run the first stage, which scores a Latin hypercube and any `guesses`."""

        def build_simulator(objective: Objective, replicates: int) -> Simulator:
            return Simulator(
                lambda points: self._score_points(objective, replicates, self._budget, points),
                objective.samples,
                objective.loss.evaluate_statistics,
            )

        self._budget, self._stages = budget, iter([self._candidates])
        if dimensions := len(self._model.ranges):
            coarse = build_simulator(self._coarse, self._coarse_replicates)
            fine = build_simulator(self._fine, self._replicates)
            options = dimensions, guesses, derive_seed(self._context.seed, "optimiser")
            if self._is_large:
                self._stages = minimise_by_surrogate(coarse, fine, *options)
            else:
                self._stages = minimise_in_stages(coarse.score, fine.score, *options)
        self._run_stage()

    def _run_stage(self) -> None:
        self._candidates, self._stage_count = next(self._stages, []), self._stage_count + 1
        self._record_stop()

    def _record_stop(self) -> None:
        if self._model.ranges:
            self._stop_reason = self._stop_reason or self._budget.get_stop_reason()

    def get_best_coarse_score(self) -> float:
        """Return the lowest score of the coarse stages so far, or infinity."""
        return min((score for _, score in self._coarse.history), default=math.inf)

    def _is_far_behind(self, point: Array, margin: float) -> bool:
        history = self._fine.history or self._coarse.history
        best_score = min(score for _, score in history) if self._is_large else math.inf
        if not list_leaders(self._rivals, best_score - margin):  # this spares a costly trial
            return False
        runs = self._fine.grow_networks(point, self._trial_seeds, self._budget.should_stop)
        return is_far_behind(runs, self._rivals, self._context.scorer, margin)

    def finish(self, budget: TimeBudget, rivals: Sequence[FittedModel] = ()) -> FittedModel:
        """Run the remaining stages until far behind `rivals`, and evaluate the best point."""
        self._budget, self._rivals = budget.allocate(SEARCH_TIME_SHARE), rivals
        fine, coarse, dimensions = self._fine, self._coarse, len(self._model.ranges)
        self._is_shortened = False
        margins = LARGE_STAGE_MARGINS if self._is_large else STAGE_MARGINS
        while dimensions and self._stage_count <= len(margins):
            margin = margins[self._stage_count - 1]
            margin *= 1 if self._model.is_mixture else dimensions  # its components are fitted
            margin *= ATTRIBUTE_MARGIN_FACTOR if self._model.has_attribute else 1
            if self._candidates and self._is_far_behind(self._candidates[0], margin):
                self._is_shortened = True
                break
            self._run_stage()
        replicates = self._replicates * (1 if self._is_large else 2)
        scores = self._score_points(fine, replicates, self._budget, self._candidates)
        if np.isfinite(scores).any():
            self.best_point = self._candidates[int(np.nanargmin(scores))]
        else:
            self.best_point, score = min(fine.history or coarse.history, key=lambda entry: entry[1])
            if score == math.inf:
                raise TieformError(fine.last_error or coarse.last_error)
        self._record_stop()
        return self._evaluate_best(budget)

    def retry_for_structure(self, fitted: FittedModel, budget: TimeBudget) -> FittedModel:
        """Search again with penalties for hubs and isolates, if `fitted` misses only those.

        In a small network, the distances often cannot tell the parameters that give its hubs from
        those that do not. The new result is adopted only if it is adequate.
        """
        model = self._model
        if self._is_large or model.matches_structure or not model.ranges or budget.should_stop():
            return fitted
        if fitted.adequate or fitted.shortened or fitted.by_likelihood or fitted.stop_reason:
            return fitted
        if not set(fitted.missed) <= set(STRUCTURE_MEASURES):
            return fitted
        families = {
            kind: replace(family, matches_structure=True) for kind, family in model.families.items()
        }
        search = ModelSearch(replace(model, families=families), self._context, self._advance)
        search.start([self.best_point], budget.allocate(SEARCH_TIME_SHARE))
        retried = search.finish(budget)
        if retried.stop_reason or not retried.adequate:
            return fitted
        self.best_point, self._fine = search.best_point, search._fine
        return retried

    def try_point(self, point: Array, budget: TimeBudget, margin: float) -> FittedModel | None:
        """Adopt and evaluate `point` if it scores below the best point's score plus `margin`."""
        if not len(point) or budget.should_stop():
            return None
        points, replicates = (
            [self.best_point, point],
            self._replicates * (1 if self._is_large else 4),
        )
        old_score, new_score = self._score_points(self._fine, replicates, budget, points)
        if not new_score < old_score + margin:
            return None
        self.best_point = point
        self._budget = budget
        self._is_shortened = self._is_shortened and self._is_far_behind(point, 0)
        return self._evaluate_best(budget)

    def refine_power(self, fitted: FittedModel, budget: TimeBudget) -> FittedModel:
        """Move plain preferential attachment to its maximum-likelihood power.

        The distances see only the final network. The order of the ties is far more informative.
        Without later ties, the estimate must score about as well as the searched power.
        """
        network, arrival = self._context.network, self._context.conditions.arrival
        family, *_ = self._model.families.values()
        has_later_ties = self._context.conditions.turns.active is not None
        if fitted.shortened and not has_later_ties:
            return fitted
        if not (arrival.has_times and family.has_likelihood and [*self._model.ranges] == ["power"]):
            return fitted
        parameters, bounds = family.parameters, family.ranges["power"]
        if "attribute" in parameters or bounds.low < 0 or bounds.high > 10:
            return fitted
        appeal = network.directed if parameters.get("appeal") is None else parameters["appeal"]
        power, standard_error = estimate_attachment_power(
            network, arrival.ranks, float(appeal), (bounds.low, bounds.high)
        )
        if 4 * standard_error > (bounds.high - bounds.low) / 2:  # the data shows too few choices
            return fitted
        previous_point = self.best_point
        position = (power - bounds.low) / (bounds.high - bounds.low)
        refined = self.try_point(np.array([position]), budget, math.inf)
        if refined is None:
            return fitted
        # Hubs make every network different, so it is enough that the best run comes close.
        margin = LIKELIHOOD_MARGIN * refined.standard_deviations["score"]
        scores_worse = refined.runs["score"].min() > fitted.means["score"] + margin
        # With later ties, the distances confound the power with whatever else the model lacks.
        if scores_worse and not has_later_ties:
            self.best_point = previous_point
            return fitted
        if refined.stop_reason:
            return refined
        low = round(max(bounds.low, power - 2 * standard_error), 3)
        high = round(min(bounds.high, power + 2 * standard_error), 3)
        note = (
            f"The power {refined.parameters['power']:g} makes the observed choices likeliest."
            + " Another power scores better, a sign that degree alone does not explain the choices."
            * bool(scores_worse)
        )
        refined = replace(refined, plausible={"power": (low, high)}, not_pinned_down=[])
        return replace(refined, notes=[note, *refined.notes], by_likelihood=True)

    def _evaluate_best(self, budget: TimeBudget) -> FittedModel:
        """Evaluate `best_point`. A search that was cut short stays so at an adopted point."""
        model, context = self._model, self._context
        values = model.to_values(self.best_point)
        scenario = model.build_scenario(values, context.conditions)
        runs, adequacy, measured = context.evaluate_scenario(scenario, budget, self._fine.map_runs)
        stop_reason, cut_short = self._stop_reason, self._stop_reason is not None
        is_complete = not (cut_short or self._is_shortened)
        has_ranges = adequacy.adequate and is_complete
        plausible, unidentified = self._find_ranges(measured, budget) if has_ranges else ({}, [])
        if not cut_short and (values or len(runs) < context.run_count):
            stop_reason = budget.get_stop_reason()
        notes = describe_stop(stop_reason, cut_short, len(runs))
        notes += [SHORTENED_NOTE] * self._is_shortened
        if is_complete:
            notes += model.describe_active_bounds(self.best_point)
        notes += [note for family in model.families.values() for note in family.notes]
        if not self._fine.is_compiled:
            notes.append("It could not be compiled, so it runs as plain Python.")
        return FittedModel(
            name=model.name,
            description=model.description,
            parameters=model.add_derived_values(values),
            scenario=scenario,
            runs=runs,
            adequacy=adequacy,
            plausible={} if stop_reason else plausible,
            not_pinned_down=[] if stop_reason else unidentified,
            notes=notes,
            cut_short=cut_short,
            shortened=self._is_shortened,
            compiled=self._fine.is_compiled,
            stop_reason=stop_reason,
        )

    def _find_ranges(self, runs: pd.DataFrame, budget: TimeBudget) -> tuple[Any, list[str]]:
        """Return `plausible` and `not_pinned_down`, which are valid only if `budget` lasts."""
        model, run_scores = self._model, self._fine.loss.add_penalties(runs)
        threshold = run_scores.mean() + EQUIVALENCE_MARGIN * run_scores.std()
        known = [point for point, score in self._fine.history if score <= threshold]
        score = partial(self._score_points, self._fine, self._coarse_replicates, budget)
        points = sample_sublevel_set(score, [self.best_point, *known], threshold, next(self._seeds))
        low, high = model.to_values(points.min(axis=0)), model.to_values(points.max(axis=0))
        widths = zip(model.ranges, np.ptp(points, axis=0), strict=True)
        unidentified = [name for name, width in widths if width > 0.5]
        return {name: (low[name], high[name]) for name in model.ranges}, unidentified

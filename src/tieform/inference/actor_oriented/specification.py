"""From the names that a user gives to an estimated model, with defaults for the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tieform.agents.actor_oriented.outcome_terms import OutcomeTerm, parse_outcome_terms
from tieform.agents.actor_oriented.process import ActorModel, check_tie_term
from tieform.agents.terms.formula import Product, parse_terms
from tieform.core.errors import SettingError, TieformError, describe_unknown, quote_value
from tieform.inference.actor_oriented.changes import check_group, check_outcome, check_panel
from tieform.inference.actor_oriented.estimator import ActorEstimate, Progress, estimate_model
from tieform.inference.actor_oriented.groups import find_separating_attribute
from tieform.inference.actor_oriented.notes import list_panel_notes
from tieform.inference.actor_oriented.panel_data import describe_world, prepare_panel
from tieform.inference.coefficients import TIES_EQUATION
from tieform.inference.homophily_terms import MAX_ATTRIBUTES, list_homophily_terms
from tieform.inference.term_checks import (
    EstimationError,
    check_term_attributes,
    estimate_without_failing_terms,
    name_invalid_term,
)
from tieform.network.columns import to_pandas, to_text
from tieform.network.network import Network
from tieform.network.wave_states import (
    WaveState,
    find_constant_values,
    list_covariate_columns,
    list_wave_states,
    to_numbers,
)

DEFAULT_STRUCTURAL_TERMS = ("reciprocity", "gwesp", "sqrt_in_degree", "sqrt_activity")
DEFAULT_INFLUENCE_TERM = "average_similarity"
OUTCOME_SEPARATOR = "~"  # `alcohol~average_alter` is a term of that outcome alone


def estimate_actor_model(
    network: Network,
    terms: Sequence[str] = (),
    outcomes: Sequence[str] = (),
    outcome_terms: Sequence[str] = (),
    *,
    group: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ActorEstimate:
    """Estimate an actor-oriented model from a panel. The result says whether it has converged.

    Args:
        network: A panel.
        terms: The terms of ties besides `density`. By default, a set that suits the data.
        outcomes: The attributes that change in ministeps.
        outcome_terms: The terms of outcomes besides `linear` and `quadratic`. Without any terms of
            either type, each outcome has `DEFAULT_INFLUENCE_TERM`.
        group: An attribute, such as a class, between whose values no tie is possible. By default,
            one whose values no tie ever crosses.
        seed: The seed of the simulations.
        progress: Called, from any thread, with each number of finished simulations.

    Raises:
        TieformError: If the panel or a term cannot support a model.
    """
    check_panel(network)
    assert network.history is not None
    states, outcomes = list_wave_states(network.history), list(dict.fromkeys(outcomes))
    with name_invalid_term():
        if group is not None:
            check_group(group, states)
        for name in outcomes:
            check_outcome(name, states)
        if not (terms or outcome_terms):
            outcome_terms = [DEFAULT_INFLUENCE_TERM] * bool(outcomes)
        by_outcome, notes = _resolve_outcome_terms(outcome_terms, outcomes, states)
        homophily = [name.partition(":")[2] for name in terms if name.startswith("same:")]
        if group is None and (group := find_separating_attribute(states, [*outcomes, *homophily])):
            notes.append(
                f"No tie joins agents with different values of {group}, so it is the --group: "
                "each value is a network of its own, and all share one model."
            )
        names = list(terms) or _list_default_terms(states, outcomes, group, notes)

    def estimate_terms(kept: list[str]) -> ActorEstimate:
        with name_invalid_term():
            model = ActorModel(_resolve_tie_terms(kept, states), by_outcome)
        data = prepare_panel(states, model.attributes, outcomes, group)
        estimate = estimate_model(model, data, seed, progress)
        if not terms and (optional := _list_optional_failing_terms(estimate)):
            raise EstimationError(
                optional[:1], "With it the fit did not converge.", "Leave it out."
            )
        return replace(estimate, notes=list_panel_notes(data, estimate.changes))

    estimate, drop_notes = estimate_without_failing_terms(
        lambda dropped: [name for name in names if name not in dropped],
        estimate_terms,
        can_drop=lambda name, kept: not terms and name in kept,
    )
    return replace(estimate, notes=[*notes, *drop_notes, *estimate.notes])


def _list_optional_failing_terms(estimate: ActorEstimate) -> list[str]:
    """Return the terms at fault, if all are terms of ties that the question does not need."""
    indexes = [index for index in estimate.failing_indexes if estimate.terms[index] != "density"]
    required = [f"similarity:{name}" for name in estimate.simulator.data.outcomes]
    optional = {term.name for term in estimate.simulator.model.tie_terms} - {*required}
    names = [estimate.terms[index] for index in indexes]
    is_of_ties = all(estimate.equations[index] == TIES_EQUATION for index in indexes)
    return names if is_of_ties and optional >= {*names} else []


def _list_default_terms(
    states: Sequence[WaveState], outcomes: Sequence[str], group: str | None, notes: list[str]
) -> list[str]:
    """Return the structural terms, each outcome's selection, and homophily on other attributes."""
    columns = {name: list_covariate_columns(states, name)[0] for name in states[0].values}
    excluded = [*outcomes, group or "", "kind", *_list_wave_copies(states)]
    homophily = list_homophily_terms(columns, excluded, "similarity")
    if omitted := homophily[MAX_ATTRIBUTES:]:
        notes.append(f"To keep the model small, these were left out: {', '.join(omitted[:20])}.")
    selection = [f"{kind}:{name}" for name in outcomes for kind in ("ego", "alter", "similarity")]
    return [*DEFAULT_STRUCTURAL_TERMS, *selection, *homophily[:MAX_ATTRIBUTES]]


def _list_wave_copies(states: Sequence[WaveState]) -> list[str]:
    """Return the constant attributes that are one wave of a changing one, as in a wide table.

    As controls they would absorb its selection, and a later wave would explain earlier ties.
    """
    constant, changing = {}, []
    for name in states[0].values:
        columns = [state.values[name] for state in states]
        if (column := find_constant_values(columns)) is None:
            changing += [pd.Series(to_pandas(each), dtype=object).dropna() for each in columns]
        else:
            constant[name] = pd.Series(to_pandas(column), dtype=object)
    return [
        name
        for name, values in constant.items()
        if any(len(wave) and (values[wave.index] == wave).all() for wave in changing)
    ]


def _resolve_tie_terms(names: Sequence[str], states: Sequence[WaveState]) -> list[Product]:
    products = parse_terms(["density", *(name for name in names if name.strip() != "density")])
    for product in products:
        _check_attributes(product, states)
        check_tie_term(product, describe_world(states, {}))
    return products


def _resolve_outcome_terms(
    texts: Sequence[str], outcomes: Sequence[str], states: Sequence[WaveState]
) -> tuple[dict[str, list[OutcomeTerm]], list[str]]:
    """Return the terms of each outcome, and a note on each that has no `quadratic`."""
    names, notes = {outcome: ["linear", "quadratic"] for outcome in outcomes}, []
    for outcome in outcomes:
        values = np.array([state.values[outcome] for state in states])
        if np.nanmax(values) - np.nanmin(values) == 1:
            names[outcome].remove("quadratic")
            notes.append(
                f"{outcome} has two values, so quadratic would repeat linear, and is left out."
            )
    required = {outcome: names[outcome].copy() for outcome in outcomes}
    for text in texts:
        if not outcomes:
            raise TieformError(f"The outcome term {quote_value(text)} needs an --outcome.")
        owner, _, name = (part.strip() for part in text.rpartition(OUTCOME_SEPARATOR))
        if owner and owner not in outcomes:
            raise SettingError(describe_unknown("outcome", owner, outcomes), text)
        named = parse_outcome_terms([name])[0].moderator.attributes
        others = [outcome for outcome in outcomes if outcome not in named]
        for outcome in [owner] if owner else others or outcomes:
            names[outcome] += [name] * (name not in required[outcome])
    terms = {outcome: parse_outcome_terms(names[outcome]) for outcome in outcomes}
    for outcome in outcomes:
        for term in terms[outcome]:
            _check_attributes(term.moderator, states)
            term.check(outcome, describe_world(states, {}))
    return terms, notes


def _check_attributes(product: Product, states: Sequence[WaveState]) -> None:
    """Raise `SettingError` unless each attribute has values at the start of every period."""
    check_term_attributes(product, states[0].values)
    for name in product.attributes:
        for state, column in zip(states[:-1], list_covariate_columns(states, name), strict=False):
            if np.isnan(to_numbers(column)).all():
                wave = to_text(state.wave.label)
                raise SettingError(
                    f"No agent has a value of {name!r} in wave {wave}.", product.name
                )

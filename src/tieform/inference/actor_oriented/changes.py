"""The observed changes in each period, and the checks that a panel can support a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tieform.analysis.diagnostics import find_missing_codes
from tieform.core.errors import TieformError, quote_value
from tieform.core.integer_sets import is_member
from tieform.inference.actor_oriented.panel_data import PanelData
from tieform.inference.actor_oriented.periods import Period
from tieform.inference.actor_oriented.simulator import PanelSimulator
from tieform.inference.coefficients import TIES_EQUATION
from tieform.inference.term_checks import check_attribute_name
from tieform.network.audit import format_count
from tieform.network.columns import Categories, to_text
from tieform.network.network import Network
from tieform.network.panel import decode_pairs, encode_pairs
from tieform.network.wave_states import WaveState, to_numbers

MAX_OUTCOME_RANGE = 20  # the difference of an outcome's extremes


@dataclass(frozen=True)
class Change:
    """How one variable changed in one period, among what both waves observed.

    Attributes:
        up: The ties that formed, or the sum of an outcome's increases.
        down: The ties that ended, or the sum of its decreases.
        kept: The ties that were kept, or the agents whose value is the same.
    """

    up: int
    down: int
    kept: int


def check_panel(network: Network) -> None:
    """Raise `TieformError` unless the panel is directed and has two waves."""
    assert network.history is not None
    assert network.history.panel is not None
    if len(network.history.panel) < 2:
        raise TieformError(
            "The panel has only one wave, and a model of change needs at least two. To describe "
            "one wave, use `tieform measure`."
        )
    if not network.directed:
        raise TieformError(
            "The panel is undirected. In an actor-oriented model each agent decides on its "
            "outgoing ties, and an undirected tie does not say who decided. If each row is one "
            "agent's nomination of another, add --directed. RSiena has models for mutual ties."
        )


def check_outcome(name: str, states: Sequence[WaveState]) -> None:
    """Raise `TieformError` unless the attribute `name` is a small whole number in every wave."""
    check_attribute_name(name, states[0].values)
    columns = [state.values[name] for state in states]
    subject = f"The outcome {quote_value(name)}"
    advice = "An outcome is a whole number on a short scale, such as 1 to 5."
    if name == TIES_EQUATION:
        raise TieformError(f"{subject} has the name of the ties' equation. Rename its column.")
    if symbols := sorted({*"*="} & {*name}):
        raise TieformError(
            f"{subject} has {symbols[0]!r} in its name, which is an operator in terms. Rename its "
            "column."
        )
    if isinstance(columns[0], Categories):
        texts = ", ".join(map(quote_value, columns[0].values[:8]))
        raise TieformError(
            f"{subject} has values that are not numbers: {texts}. {advice} Code it so, or give "
            "--missing for a text that means no answer."
        )
    for state, column in zip(states, columns, strict=True):
        if np.isnan(to_numbers(column)).all():
            raise TieformError(
                f"{subject} has no value in wave {to_text(state.wave.label)}. Give a node table "
                "with a row for each agent and wave, or a column for each wave."
            )
    values = np.unique(np.array(columns, float))
    values = values[~np.isnan(values)]
    if len(fractions := values[values % 1 != 0]):
        raise TieformError(f"{subject} has the value {fractions[0]:g}. {advice} Round or group it.")
    if len(codes := find_missing_codes(values)):
        raise TieformError(
            f"{subject} has the value {codes[0]:g}, far from its others. If that means no answer, "
            f"add --missing {codes[0]:g}. Otherwise recode it. {advice}"
        )
    if values[-1] - values[0] > MAX_OUTCOME_RANGE:
        raise TieformError(
            f"{subject} ranges from {values[0]:g} to {values[-1]:g}, over more than "
            f"{MAX_OUTCOME_RANGE} steps. {advice} Group its values, or give --missing for a code "
            "that means no answer."
        )


def check_group(name: str, states: Sequence[WaveState]) -> None:
    """Raise `TieformError` unless each agent has a value of `name` in some wave."""
    check_attribute_name(name, states[0].values)
    is_missing = np.isnan([to_numbers(state.values[name]) for state in states])
    if count := int(is_missing.all(axis=0).sum()):
        raise TieformError(
            f"The group {quote_value(name)} is missing for {format_count(count, 'agent')}. Give "
            "every agent a value."
        )


def count_changes(simulator: PanelSimulator) -> list[list[Change]]:
    """Return the change by period and variable. Raise `TieformError` if one cannot be modelled."""
    data, changes = simulator.data, []
    for index, period in enumerate(data.periods):
        end, start = simulator.get_observed_end_state(index), period.counted_ties
        kept = int(is_member(start.list_keys(), encode_pairs(end.source, end.target)).sum())
        formed = len(end.source) - len(period.structural_ties.source) - kept
        changes.append([Change(formed, len(start.targets) - kept, kept)])
        for steps in end.values - period.start_values:
            up, down = steps[steps > 0].sum(), -steps[steps < 0].sum()
            changes[-1].append(Change(int(up), int(down), int((steps == 0).sum())))
        for outcome, change in zip([None, *data.outcomes], changes[-1], strict=True):
            _check_change(data, index, outcome, change)
    return changes


def count_observed_pairs(period: Period) -> int:
    """Return the number of ordered pairs that are neither missing nor structural in `period`."""
    cells = np.unique(encode_pairs(period.labels + 1, period.end_labels + 1), return_inverse=True)[
        1
    ]
    is_present = (period.labels >= 0) & (period.end_labels >= 0)
    is_source, is_target = (
        is_present & ~period.is_masked_source,
        is_present & ~period.is_masked_target,
    )
    count = np.bincount(cells, is_source) @ np.bincount(cells, is_target)
    source, target = decode_pairs(period.masked_pairs.list_keys())
    is_inner = (cells[source] == cells[target]) & (source != target)
    masked_count = np.sum(is_source[source] & is_target[target] & is_inner)
    return int(count - np.sum(is_source & is_target) - masked_count)


def describe_period(data: PanelData, index: int) -> str:
    """Return the start of a sentence about the period `index`."""
    first, second = (to_text(state.wave.label) for state in data.states[index : index + 2])
    return f"From wave {first} to wave {second}"


def _check_change(data: PanelData, index: int, outcome: str | None, change: Change) -> None:
    if change.up and change.down:
        return
    period = describe_period(data, index)
    if not (change.up or change.down):
        subject = "no tie" if outcome is None else f"no value of {quote_value(outcome)}"
        advice = "Check that they are two observations, or leave one of them out."
        if outcome is not None:
            advice = (
                "An outcome needs a node table with a row for each agent and wave, or a column "
                "for each wave. For columns such as score1 and score2, the outcome is score."
            )
        elif data.group:
            advice += f" Ties between different values of --group {data.group!r} do not count."
        raise TieformError(
            f"{period}, {subject} changed among those observed in both, so there is no rate of "
            f"change to estimate. {advice}"
        )
    fact = f"ties only {'formed' if change.up else 'ended'}"
    advice = "RSiena can restrict a period to one direction."
    if outcome is not None:
        fact = f"{quote_value(outcome)} only {'rose' if change.up else 'fell'}"
    elif change.up:
        advice = "If ties cannot end, they are timed ties: use --time wave."
    raise TieformError(
        f"{period}, {fact}. The model lets change go both ways, so it cannot describe change in "
        f"one direction only. {advice}"
    )

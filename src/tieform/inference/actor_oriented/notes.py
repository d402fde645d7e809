"""What an estimate left out of a panel, and the properties of the panel that weaken it."""

from collections.abc import Iterator, Sequence

import numpy as np

from tieform.agents.actor_oriented.process import TIES
from tieform.analysis.diagnostics import find_missing_codes
from tieform.core.errors import quote_value
from tieform.core.integer_sets import compute_union
from tieform.core.kernels import Array
from tieform.inference.actor_oriented.changes import Change, describe_period
from tieform.inference.actor_oriented.groups import count_crossing_ties
from tieform.inference.actor_oriented.panel_data import PanelData
from tieform.network.audit import format_count
from tieform.network.columns import to_text
from tieform.network.panel import decode_pairs, encode_pairs
from tieform.network.wave_states import (
    find_constant_values,
    select_inner_pairs,
    to_numbers,
)

MIN_JACCARD = 0.2
MIN_CORRELATION = 0.2  # of an outcome between two waves
MAX_MISSING_SHARE = 0.2
_DIGIT_CODE = 9  # the usual code for no answer on a short scale


def list_panel_notes(data: PanelData, changes: Sequence[Sequence[Change]]) -> list[str]:
    """Return the notes on `data`, given the change in each period and variable."""
    notes = [*_describe_groups(data), *_describe_nonresponse(data)]
    if all(_is_symmetric(state.observed_ties) for state in data.states):
        notes.append("Every tie is reciprocated, but the model takes each for one agent's choice.")
    for index, (period, row) in enumerate(zip(data.periods, changes, strict=True)):
        change, subject = row[TIES], describe_period(data, index)
        if (jaccard := change.kept / (change.kept + change.up + change.down)) < MIN_JACCARD:
            notes.append(
                f"{subject}, the Jaccard index is only {jaccard:.2f}. The model assumes gradual "
                "change, and its rates are poorly determined when so few ties last."
            )
        notes += [
            f"{subject}, the correlation of {name} with itself is only {correlation:.2f}, so its "
            "rate is poorly determined. Check that it was measured in the same way in both."
            for name, start, end in zip(
                data.outcomes, period.start_values, period.end_values, strict=True
            )
            if (correlation := _compute_correlation(start, end)) < MIN_CORRELATION
        ]
        ends = (data.states[index].completed_ties, data.states[index + 1].completed_ties)
        source, target = decode_pairs(select_inner_pairs(compute_union(*ends), period.labels))
        missing = [
            state.wave.missing.contains(source, target) for state in data.states[index : index + 2]
        ]
        shares = {"the ties are in pairs that are": np.any(missing, axis=0).mean()}
        for name, values in zip(data.outcomes, period.end_values, strict=True):
            shares[f"the values of {name} are"] = np.isnan(values[period.agents]).mean()
        notes += [
            f"{subject}, {share:.0%} of {items} missing in one of the two. The estimate assumes "
            "that this has nothing to do with the ties or the outcomes."
            for items, share in shares.items()
            if share > MAX_MISSING_SHARE
        ]
    return notes


def list_missing_code_notes(data: PanelData, missing_codes: Sequence[str]) -> list[str]:
    """Return a note on each value that the model reads as a number, and that may mean no answer.

    Args:
        data: The panel, with the attributes that the model reads.
        missing_codes: The codes of `--missing`. The reader keeps most values of one digit.
    """
    notes = []
    for name in data.world.scales:
        values = np.unique([state.values[name] for state in data.states])
        values = values[~np.isnan(values)]
        codes = find_missing_codes(values).tolist()
        if len(values) > 2 and values[-1] == _DIGIT_CODE and values[-2] < _DIGIT_CODE - 1:
            codes.append(_DIGIT_CODE)
        notes += [
            f"{quote_value(name)} has the value {code:g}, which the estimate takes as a number. "
            f"If it means no answer, the estimate is wrong: add --missing {code:g}."
            for code in codes
        ]
        notes += [
            f"--missing {code} does not apply to {quote_value(name)}, where {code} could be a real "
            "value. If it means no answer there, the estimate is wrong: leave those cells blank."
            for code in missing_codes
            if len(code) == 1 and code.isdecimal() and int(code) in values
        ]
    return notes


def _describe_nonresponse(data: PanelData) -> Iterator[str]:
    """Yield a note on each wave in which agents have neither outgoing ties nor changing values."""
    changing = [
        name
        for name in data.states[0].values
        if find_constant_values([state.values[name] for state in data.states]) is None
    ]
    for state in data.states:
        masks = [np.isnan(to_numbers(state.values[name])) for name in changing]
        if not (masks := [mask for mask in masks if not mask.all()]):
            continue
        is_blank, wave = state.is_present & np.all(masks, axis=0), state.wave
        for keys in (state.observed_ties, wave.missing.keys, state.structural_zeros):
            is_blank[decode_pairs(keys)[0]] = False
        is_blank[wave.missing.sources] = False
        if count := int(is_blank.sum()):
            yield (
                f"In wave {to_text(wave.label)}, {format_count(count, 'agent')} named nobody and "
                "gave no value of a changing attribute. The estimate takes that as a choice to "
                "have no ties. If they were absent or did not answer, it is biased: give a node "
                "table with a row for each agent and wave, and leave out their rows in that wave."
            )


def _is_symmetric(keys: Array) -> bool:
    source, target = decode_pairs(keys)
    return np.array_equal(keys, np.sort(encode_pairs(target, source)))


def _compute_correlation(start: Array, end: Array) -> float:
    """Return Pearson's correlation where `end` is known, or NaN if either is constant there."""
    is_known = ~np.isnan(end)
    with np.errstate(invalid="ignore"):
        return float(np.corrcoef(start[is_known], end[is_known])[0, 1])


def _describe_groups(data: PanelData) -> Iterator[str]:
    """Yield a note on ties between the groups, or on an attribute that looks like a group."""
    has_blocks = any(len(period.agent_offsets) > 2 for period in data.periods)
    for name in [data.group] if data.group else [] if has_blocks else data.states[0].values:
        crossing_count, expected_count = count_crossing_ties(data.states, name)
        if data.group and crossing_count:
            count = format_count(crossing_count, "tie")
            yield f"Over all waves, {count} between different values of {name} were left out."
        elif not data.group and not crossing_count and expected_count > 0:
            yield (
                f"No tie joins agents with different values of {name}. If such ties could not be "
                f"reported, as between separate classes, add --group {name!r}."
            )

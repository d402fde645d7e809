"""The terms that are estimated if the user names none."""

from dataclasses import replace

import pandas as pd

from tieform.inference.conditional_logit.choices import ChoiceSequence
from tieform.inference.conditional_logit.diagnostics import list_missing_value_controls
from tieform.inference.conditional_logit.estimator import (
    ChoiceEstimate,
    estimate_products,
    read_choices,
    resolve_terms,
)
from tieform.inference.conditional_logit.likelihood import ALL_ALTERNATIVES, Likelihood, Progress
from tieform.inference.homophily_terms import MAX_ATTRIBUTES, list_homophily_terms
from tieform.inference.term_checks import estimate_without_failing_terms
from tieform.network.columns import to_pandas
from tieform.network.network import Network

MAX_CODE_COUNT = 50  # a column with up to this many distinct integers may hold categories


def estimate_default_model(
    network: Network, *, progress: Progress | None = None, separate_returns: bool | None = None
) -> ChoiceEstimate:
    """Estimate popularity, reciprocity, closure and homophily, as far as the data allows.

    A term that has no estimate is left out, and a note says why. Unless `separate_returns` is
    given, returns are separated if they are common.
    """
    sequence = read_choices(network, separate_returns)
    names = ["log_in_degree", *["reciprocity"] * network.directed, "log_two_paths"]
    time_columns = network.audit.columns.values() if network.audit else ["kind"]
    candidates = list_homophily_terms(sequence.network.attributes, time_columns, "distance")
    notes = []
    for name in candidates[:MAX_ATTRIBUTES]:
        likelihood = Likelihood(sequence, resolve_terms([*names, name], sequence), None)
        names += [name] * (likelihood.max_alternatives == ALL_ALTERNATIVES)
    if omitted := [name for name in candidates if name not in names]:
        notes.append(f"To keep the model small, these were left out: {', '.join(omitted[:20])}.")
    notes += _describe_attribute_terms(sequence, names)

    def list_terms(dropped: set[str]) -> list[str]:
        kept = [name for name in names if name not in dropped]
        controls = list_missing_value_controls(sequence, kept)
        return [*kept, *(name for name in controls if name not in dropped)]

    estimate, drop_notes = estimate_without_failing_terms(
        list_terms,
        lambda terms: estimate_products(
            sequence, resolve_terms(terms, sequence), progress=progress
        ),
        can_drop=lambda _, terms: len(terms) > 1,
    )
    return replace(estimate, notes=[*notes, *drop_notes, *estimate.notes])


def _describe_attribute_terms(sequence: ChoiceSequence, names: list[str]) -> list[str]:
    """Return a note on each attribute that may hold codes, or whose name no term can contain."""
    notes = []
    for name, column in sequence.network.attributes.items():
        if {*"*="} & {*name}:
            notes.append(f"No term can name {name!r}, since it contains * or =. Rename the column.")
        elif f"distance:{name}" in names:
            values = pd.Series(to_pandas(column)).dropna().drop_duplicates()
            if len(values) <= MAX_CODE_COUNT and (values % 1 == 0).all():
                notes.append(
                    f"The values of {name!r} are taken as quantities. If they are codes of "
                    f"categories, name the terms with --term, and use same:{name}."
                )
    return notes

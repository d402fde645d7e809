"""What a user can choose for the reports of `measure` and `estimate`, given a network."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from tieform.agents.actor_oriented.outcome_terms import STATISTICS
from tieform.agents.registry import TERMS
from tieform.agents.terms.base import Inputs
from tieform.analysis.measurement import MAX_GROUP_COUNT
from tieform.core.errors import TieformError
from tieform.inference.actor_oriented.changes import check_outcome
from tieform.inference.actor_oriented.specification import DEFAULT_INFLUENCE_TERM
from tieform.network.columns import Categories, as_categories
from tieform.network.network import Network
from tieform.network.spells import is_panel
from tieform.network.wave_states import list_wave_states

MAX_FORM_ATTRIBUTES = 100
NO_TIMES_MESSAGE = (
    "An estimate needs to know when ties formed, and this data has neither times nor waves. Add a "
    "wave, or name the “Time column” among the reading options."
)
Field = dict[str, Any]


def list_report_fields(command: str, network: Network) -> list[Field]:
    """Return the fields of the form of `command`.

    Each has the `name` of a keyword, a `label` and `help`, its `choices`, and whether it
    `is_multiple`. A choice has a `value`, a `label` and `help`. The first is the default.
    """
    fields = _list_fields(command, network, list(network.attributes)[:MAX_FORM_ATTRIBUTES])
    if fields and len(network.attributes) > MAX_FORM_ATTRIBUTES:
        fields[0]["help"] += f" Only the first {MAX_FORM_ATTRIBUTES} attributes are offered here."
    return fields


def _list_fields(command: str, network: Network, names: list[str]) -> list[Field]:
    groups = [
        _make_choice(name)
        for name in names
        if len(as_categories(network.attributes[name]).values) <= MAX_GROUP_COUNT
    ]
    groups.insert(0, _make_choice("", label="automatic"))
    if command == "measure":
        help = "The attribute whose groups are compared."
        return [_make_field("attribute", "Group by", help, groups)] * (len(groups) > 1)
    help = "With none ticked, a default set suits the data. Otherwise only those ticked are used."
    fields = [_make_field("terms", "Terms", help, list(_iter_terms(network, names)), True)]
    if not is_panel(network):
        return fields
    if outcomes := list(_iter_outcomes(network, names)):
        help = "Attributes whose change is modelled too, to tell influence from selection."
        influence = [DEFAULT_INFLUENCE_TERM, "average_alter", "total_similarity", "total_alter"]
        choices = [_make_choice(name, STATISTICS[name]) for name in influence]
        choices.append(_make_choice("linear", "The outcome does not depend on others.", "none"))
        fields[:0] = [
            _make_field("outcomes", "Outcomes", help, outcomes, True),
            _make_field("outcome_terms", "Influence", "", choices) | {"requires": "outcomes"},
        ]
    help = "An attribute, such as a class, between whose values no tie is possible."
    return fields + [_make_field("group", "Separate groups", help, groups)] * (len(groups) > 1)


def parse_form(fields: list[Field], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords for the `values` of `fields`, omitting any that is not a choice."""
    keywords: dict[str, Any] = {}
    for field in fields:
        name, offered = field["name"], [choice["value"] for choice in field["choices"]]
        if field["is_multiple"]:
            value: Any = [each for each in offered if each in values.get(name, ())]
        else:
            value = values[name] if values.get(name) in offered else offered[0]
        if value and ("requires" not in field or field["requires"] in keywords):
            keywords[name] = value
    return keywords


def _make_field(
    name: str, label: str, help: str, choices: list[dict[str, str]], is_multiple: bool = False
) -> Field:
    return {
        "name": name,
        "label": label,
        "help": help,
        "choices": choices,
        "is_multiple": is_multiple,
    }


def _make_choice(value: str, help: str = "", label: str = "") -> dict[str, str]:
    return {"value": value, "label": label or value, "help": help}


def _iter_outcomes(network: Network, names: list[str]) -> Iterator[dict[str, str]]:
    assert network.history is not None
    states = list_wave_states(network.history)
    for name in names:
        with suppress(TieformError):
            check_outcome(name, states)
            if network.history.attribute_changes.get(name):
                yield _make_choice(name)


def _iter_terms(network: Network, names: list[str]) -> Iterator[dict[str, str]]:
    """Yield the structural terms that the method allows, then those of each attribute."""
    terms, has_waves = TERMS.get_all(), is_panel(network)
    descriptions = {
        kind: (inspect.getdoc(term) or "").partition("\n")[0] for kind, term in terms.items()
    }
    for kind, term in terms.items():
        # Without waves, what is the same for all candidates cancels.
        is_estimable = (
            Inputs.CLOCK not in term.inputs if has_waves else term.inputs != Inputs.CHOOSER
        )
        if kind != "density" and is_estimable and "attribute" not in term.model_fields:
            yield _make_choice(kind, descriptions[kind])
    numeric_kinds = ("ego", "alter", "similarity") if has_waves else ("alter", "distance")
    for name in names:
        is_numeric = not isinstance(network.attributes[name], Categories)
        if name == name.strip() and not {*"*="} & {*name}:  # these are operators in terms
            for kind in ("same", *numeric_kinds * is_numeric):
                yield _make_choice(f"{kind}:{name}", descriptions[kind].partition(" or, as")[0])

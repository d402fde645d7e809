"""Applying the change of one control to a scenario's data."""

import copy
import functools
import math
import operator
import statistics
from typing import Any

from tieform.agents.registry import BEHAVIOURS
from tieform.core.errors import KeyPath
from tieform.page.scenario.control import Control, InvalidNumber
from tieform.page.scenario.schema import (
    WITH_ATTRIBUTE,
    Data,
    ScenarioSchema,
    is_applicable,
    is_share_key,
    list_attribute_parameters,
)

MAX_INPUT_LENGTH = 40
INITIAL_LINKS = 2
SHARE_PARAMETERS = (("shares",), ("digit_shares",))
RAMP_ENDPOINTS: KeyPath = ("from", "to")
# For behaviours whose schema alone does not give valid parameters.
INITIAL_PARAMETERS: dict[str, Data] = {
    "kronecker": {"initiator": [[0.99, 0.6], [0.6, 0.2]], "levels": 12},
    "logit": {"terms": {"log_in_degree": 1}},
    "team": {"p_incumbent": 0.3},
}

# Values that a choice removed from the scenario, to be restored if it is reverted: a behaviour's
# parameters under (*key, name), and a turn's `links` under its key.
SavedValues = dict[KeyPath, Any]


def is_selection(control: Control) -> bool:
    """Return whether `control` selects a behaviour or its attribute, and so replaces others."""
    return control.type == "choice" and control.key[-1] in ("kind", "attribute")


def save_values(
    data: Data, control: Control, schema: ScenarioSchema, saved: SavedValues
) -> SavedValues:
    """Return `saved`, extended by the values that a change of `control` may remove."""
    if not is_selection(control):
        return saved
    key, turn_key = control.key[:-1], _get_turn_key(control.key[:-1])
    behaviour, turn = _get_value(data, key), _get_value(data, turn_key)
    kind = behaviour["kind"]
    schemas = schema.behaviours[kind]["properties"]
    previous = saved.get((*key, kind), {})
    values = {
        name: previous[name] for name in previous if not is_applicable(schemas[name], behaviour)
    }
    values |= dict.fromkeys(list_attribute_parameters(kind) if data["attributes"] else ())
    values |= {name: behaviour[name] for name in behaviour if name in schemas}
    links: SavedValues = {(*turn_key, "links"): turn["links"]} if "links" in turn else {}
    return saved | links | {(*key, kind): values}


def apply_edit(
    data: Data,
    control: Control,
    entry: Any,
    schema: ScenarioSchema,
    saved: SavedValues | None = None,
) -> Data:
    """Return a copy of `data` with `entry`, which is typed text or the index of a choice."""
    data, key, saved = copy.deepcopy(data), control.key, copy.deepcopy(saved or {})
    parent = _get_value(data, key[:-1])
    if control.type == "choice":
        value = control.choices[int(entry)]
        if key[-1] == "kind":
            _replace_behaviour(data, key[:-1], value, schema, saved)
        else:
            parent[key[-1]] = value
            if key[-1] == "attribute":
                parent |= saved.get((*key[:-1], parent["kind"]), {}) | parent
                _fill_parameters(parent, schema)
    elif control.type == "number":
        value = _parse_number(str(entry).strip()[:MAX_INPUT_LENGTH])
        if value != "" or not control.placeholder:
            parent[key[-1]] = value
            _normalise_shares(data, key, value)
        elif control.placeholder == "default":
            parent.pop(key[-1], None)
    return data


def _get_value(data: Any, key: KeyPath) -> Any:
    return functools.reduce(operator.getitem, key, data)


def _parse_number(text: str) -> Any:
    try:
        if text.isdecimal():
            return int(text)
        number = float(text[:-1].strip() + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        return InvalidNumber(text)
    return number if math.isfinite(number) else InvalidNumber(text)


def _get_turn_key(behaviour_key: KeyPath) -> KeyPath:
    return behaviour_key[: -1 if behaviour_key[-1] == "behaviour" else -2]


def _replace_behaviour(
    data: Data, key: KeyPath, kind: str, schema: ScenarioSchema, saved: SavedValues
) -> None:
    turn_key, in_mixture = _get_turn_key(key), key[-1] != "behaviour"
    behaviour, turn = _get_value(data, key), _get_value(data, turn_key)
    retained = {"weight": behaviour["weight"]} if in_mixture else {}
    for name in list_attribute_parameters(kind) if data["attributes"] else ():
        retained[name] = behaviour.get(name) or next(iter(data["attributes"]))
    behaviour.clear()
    behaviour |= {"kind": kind} | retained | copy.deepcopy(INITIAL_PARAMETERS.get(kind, {}))
    behaviour |= saved.get((*key, kind), {})
    _fill_parameters(behaviour, schema)
    if BEHAVIOURS.get(kind).takes_links:
        turn.setdefault("links", saved.get((*turn_key, "links"), INITIAL_LINKS))
    elif not in_mixture:
        turn.pop("links", None)


def _fill_parameters(behaviour: Data, schema: ScenarioSchema) -> None:
    """Initialise the missing parameters of `behaviour`, and remove those that do not apply."""
    behaviour_schema = schema.behaviours[behaviour["kind"]]
    for name, parameter in behaviour_schema["properties"].items():
        if not is_applicable(parameter, behaviour):
            behaviour.pop(name, None)
        elif parameter.get("default") is not None:
            behaviour.setdefault(name, parameter["default"])
        elif WITH_ATTRIBUTE in parameter:
            behaviour.setdefault(name, 0.5)  # neutral between the groups
        elif name not in behaviour_schema["required"]:
            continue
        elif choices := schema.list_choices(parameter):
            behaviour.setdefault(name, choices[0])
        elif parameter.get("type") in ("number", "integer"):
            lower, upper = parameter.get("minimum", -math.inf), parameter.get("maximum", math.inf)
            initial = 0.3 if upper == 1 and parameter["type"] == "number" else 1
            behaviour.setdefault(name, min(max(initial, lower), upper))


def _normalise_shares(data: Data, key: KeyPath, value: Any) -> None:
    """If `key` is a share, rescale its siblings proportionally so that all sum to 1."""
    is_per_kind = key[0] == "agents" and key[2] == "attributes" and key[3] in data["attributes"]
    depth = 5 if is_per_kind else 3
    share_key, endpoints = key[:depth], key[depth:]
    is_timed = key[0] == "changes" and len(key) > 3 and is_share_key(str(key[3]))
    if key[0] == "attributes" or is_per_kind:
        siblings = [(*share_key[:-1], name) for name in _get_value(data, share_key[:-1])]
    elif key[0] == "agents" and key[2] == "share":
        siblings = [("agents", name, "share") for name in data["agents"]]
    elif is_timed or key[-2:-1] in SHARE_PARAMETERS:
        share_key, endpoints, shares = key, (), _get_value(data, key[:-1])
        names = list(shares if isinstance(shares, dict) else range(len(shares)))
        if is_timed and len(key) == 4:
            names = [name for name in names if _get_distribution(name) == _get_distribution(key[3])]
        siblings = [(*key[:-1], name) for name in names]
    else:
        return
    siblings.remove(share_key)
    if isinstance(value, str) or not 0 <= value <= 1:
        return
    previous = [_get_value(data, sibling) for sibling in siblings]
    ramps = [{end: _evaluate_share(share, end) for end in RAMP_ENDPOINTS} for share in previous]
    for end in endpoints or RAMP_ENDPOINTS:
        total = sum(ramp[end] for ramp in ramps)
        for ramp in ramps:
            ramp[end] = round((1 - value) * (ramp[end] / total if total else 1 / len(ramps)), 5)
    for sibling, ramp, share in zip(siblings, ramps, previous, strict=True):
        is_constant = ramp["from"] == ramp["to"] and not isinstance(share, dict)
        _get_value(data, sibling[:-1])[sibling[-1]] = ramp["from"] if is_constant else ramp


def _get_distribution(dotted_key: Any) -> str | None:
    """Return the key of the distribution in which a timed change sets a share, or None."""
    if not is_share_key(dotted_key):
        return None
    return "agents" if dotted_key.startswith("agents.") else dotted_key.rpartition(".")[0]


def _evaluate_share(share: Any, endpoint: str | int) -> float:
    """Return a ramp's value at `endpoint`, a list's mean, a constant, or 0 if it is invalid."""
    if isinstance(share, list):
        return statistics.fmean(share)
    share = share[endpoint] if isinstance(share, dict) else share
    return 0 if isinstance(share, str) or not 0 <= share <= 1 else share

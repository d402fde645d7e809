"""The page's controls for a scenario, derived from its schema."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tieform.agents.actor_oriented.outcome_terms import STATISTICS
from tieform.agents.registry import BEHAVIOURS, TERMS
from tieform.core.errors import KeyPath
from tieform.page.scenario.control import Control, InvalidNumber
from tieform.page.scenario.schema import (
    REQUIRED_IF_APPLICABLE,
    Data,
    ScenarioSchema,
    Schema,
    find_type,
    is_applicable,
    is_share_key,
    list_attribute_parameters,
)
from tieform.page.upload_paths import shorten_upload_paths

MAX_LIST_CONTROLS = 16
MAX_READ_ONLY_LENGTH = 200
SHARE_HELP = "The probability that a new agent is in this group."
COEFFICIENT_SCHEMA = {"type": "number", "minimum": -1e6, "maximum": 1e6}


def build_controls(data: Data, schema: ScenarioSchema) -> list[Control]:
    """Return the controls for scenario `data` in display order, behaviours first."""
    return list(_ControlBuilder(data, schema).build_all())


class _ControlBuilder:
    def __init__(self, data: Data, schema: ScenarioSchema) -> None:
        self.data, self.schema, self.section = data, schema, ""

    def build_all(self) -> Iterator[Control]:
        has_arrivals = self.data.get("arrivals") != 0
        for name, kind in self.data["agents"].items():
            self.section = f"Agents of the kind “{name}”" + ", if any arrive" * (not has_arrivals)
            on_arrival = list(self.build_turn(("agents", name), kind, "Kind"))
            later = list(self.build_dynamics(name, kind))
            yield from on_arrival + later if has_arrivals else later + on_arrival
        if "actor_oriented" in self.data:
            yield from self.build_actor_oriented(self.data["actor_oriented"])
        for name in ("attributes", "numeric_attributes"):
            yield from self.build_distributions((name,), self.data.get(name, {}))
        for name, kind in self.data["agents"].items():
            key, suffix = ("agents", name, "attributes"), f" in the kind “{name}”"
            yield from self.build_distributions(key, kind.get("attributes", {}), suffix)
        self.section = "The run"
        for name in ("arrivals", "steps", "seed", "directed", "start"):
            if name in self.data and (name != "arrivals" or self.data["agents"]):
                yield from self.build_setting(
                    (name,), self.data[name], self.schema.properties[name]
                )
        yield from self.build_changes()

    def build_changes(self) -> Iterator[Control]:
        """Yield the step, the new settings and the interventions of each timed change."""
        step_schema = self.schema.definitions["Change"]["properties"]["at"]
        for index, change in enumerate(self.data.get("changes", ())):
            self.section = f"Change {index + 1}, during the run"
            yield from self.build_setting(("changes", index, "at"), change["at"], step_schema)
            for dotted_key, value in change["set"].items():
                key = ("changes", index, "set", dotted_key)
                yield from self.build_setting(key, value, _infer_change_schema(dotted_key, value))
            for name, definition in (("assign", "Assignment"), ("remove", "Removal")):
                if name in change:
                    path, schema = ("changes", index, name), self.schema.definitions[definition]
                    yield from self.build_parameters(path, change[name], schema, name)

    def build_distributions(
        self, key: KeyPath, distributions: Data, title_suffix: str = ""
    ) -> Iterator[Control]:
        """Yield the controls of each attribute's initial shares or numeric distribution."""
        properties = self.schema.properties
        share_schema = properties["attributes"]["additionalProperties"]["additionalProperties"]
        numeric_schema = properties["numeric_attributes"]["anyOf"][0]["additionalProperties"]
        for name, distribution in distributions.items():
            if name in self.data["attributes"]:
                self.section = f"Shares of “{name}”{title_suffix}"
                schema = share_schema | {"description": SHARE_HELP}
                for group, share in distribution.items():
                    yield from self.build_setting((*key, name, group), share, schema)
            else:
                self.section = f"Initial values of “{name}”{title_suffix}"
                for control in self.build_setting((*key, name), distribution, numeric_schema):
                    yield replace(control, label=control.label.removeprefix(f"{name}: "))

    def build_actor_oriented(self, model: Data) -> Iterator[Control]:
        """Yield the rate and the coefficients of the ties and of each outcome."""
        key, definitions = ("actor_oriented",), self.schema.definitions
        self.section = "How ties change"
        yield from self.build_parameters((*key, "ties"), model["ties"], definitions["TieDynamics"])
        for name, outcome in model.get("attributes", {}).items():
            self.section, schema = f"How “{name}” changes", definitions["OutcomeDynamics"]
            yield from self.build_parameters((*key, "attributes", name), outcome, schema)

    def build_terms(self, key: KeyPath, coefficients: Data, label_prefix: str) -> Iterator[Control]:
        """Yield a control for each term's coefficient, with the term's meaning as its help."""
        for name, value in coefficients.items():
            schema = COEFFICIENT_SCHEMA | {"description": _describe_term(name, key)}
            yield from self.build_setting((*key, name), value, schema, label_prefix + name)

    def build_dynamics(self, kind_name: str, kind: Data) -> Iterator[Control]:
        """Yield the controls of a kind's `active`, `dissolution`, `departure` and `influence`."""
        key = ("agents", kind_name)
        if "active" in kind:
            self.section = f"What each “{kind_name}” does later"
            yield from self.build_turn((*key, "active"), kind["active"], "Active")
        self.section = f"What ends for each “{kind_name}”"
        for name in ("dissolution", "departure"):
            if name in kind:
                schema = self.schema.definitions[name.capitalize()]
                yield from self.build_parameters((*key, name), kind[name], schema, name)
        influence = kind.get("influence", [])
        is_list = isinstance(influence, list)
        for index, rule in enumerate(influence if is_list else [influence]):
            self.section = f"Influence {index + 1} on each “{kind_name}”: {rule['kind']}"
            rule_key = (*key, "influence", index) if is_list else (*key, "influence")
            yield from self.build_parameters(rule_key, rule, self.schema.rules[rule["kind"]])

    def build_parameters(
        self, key: KeyPath, values: Data, schema: Schema, prefix: str = ""
    ) -> Iterator[Control]:
        """Yield a control for each of `values` but `kind`. Free text is read-only."""
        for name, parameter in schema["properties"].items():
            if name == "kind" or name not in values:
                continue
            value, description = values[name], {"description": parameter.get("description", "")}
            number = find_type(self.schema.list_alternatives(parameter), "number", "integer")
            if number and type(value) in (int, float, InvalidNumber):
                parameter = number | description
            elif isinstance(value, str) and value not in self.schema.list_choices(parameter):
                parameter = description  # a category's schema also allows Booleans and numbers
            label = f"{prefix}: {name}" if prefix else name
            yield from self.build_setting((*key, name), value, parameter, label)

    def build_turn(self, key: KeyPath, turn: Data, definition: str) -> Iterator[Control]:
        properties, behaviour = self.schema.definitions[definition]["properties"], turn["behaviour"]
        if isinstance(behaviour, list):
            for index, component in enumerate(behaviour):
                yield from self.build_behaviour((*key, "behaviour", index), component)
        else:
            yield from self.build_behaviour((*key, "behaviour"), behaviour, definition == "Kind")
        for name in ("rate", "links", "share", "signs"):
            if name in turn:
                yield from self.build_setting((*key, name), turn[name], properties[name])

    def build_behaviour(
        self, key: KeyPath, behaviour: Data, for_newcomers: bool = False
    ) -> Iterator[Control]:
        selected, in_mixture = behaviour["kind"], key[-1] != "behaviour"
        schema = self.schema.behaviours[selected]
        summary = " ".join(schema.get("description", "").split("\n\n")[0].split())
        label = f"behaviour {int(key[-1]) + 1}" if in_mixture else "behaviour"
        names = [
            name
            for name in self.schema.behaviours
            if BEHAVIOURS.get(name).suits_newcomers or not for_newcomers or name == selected
        ]
        yield Control((*key, "kind"), self.section, label, summary, "choice", selected, "", names)
        if in_mixture:
            description = "How often this behaviour is used, relative to the others' weights."
            weight_schema = {"type": "number", "minimum": 0, "description": description}
            yield from self.build_setting((*key, "weight"), behaviour.get("weight"), weight_schema)
        for name, parameter in schema["properties"].items():
            if name in list_attribute_parameters(selected):
                attributes = [*self.data["attributes"], *["kind"] * (behaviour.get(name) == "kind")]
                if not attributes:
                    continue
                parameter = parameter | {"anyOf": [{"enum": [None, *attributes]}]}
            if name != "kind" and is_applicable(parameter, behaviour):
                optional = "default" in parameter and not parameter.get(REQUIRED_IF_APPLICABLE)
                yield from self.build_setting(
                    (*key, name), behaviour.get(name), parameter, optional=optional
                )

    def build_setting(
        self, key: KeyPath, value: Any, schema: Schema, label: str = "", optional: bool = False
    ) -> Iterator[Control]:
        """Yield one control, or one for each element of a mapping or a short list."""
        label, description = label or str(key[-1]), schema.get("description", "")
        alternatives = self.schema.list_alternatives(schema)
        number, array = (
            find_type(alternatives, "number", "integer"),
            find_type(alternatives, "array"),
        )
        create_control = partial(Control, key, self.section, label, description)
        if isinstance(value, dict) and schema.get("title") == "Terms":
            yield from self.build_terms(key, value, label.removesuffix("terms"))
        elif isinstance(value, dict) and (mapping := _find_mapping_schema(value, alternatives)):
            for name, element in value.items():
                child = mapping.get("properties", {}).get(name) or mapping["additionalProperties"]
                text = f"{description} {child.get('description', '')}".strip()
                child = child | {"description": text or schema.get("description", "")}
                yield from self.build_setting((*key, name), element, child, f"{label}: {name}")
                description = ""
        elif isinstance(value, list) and array and not number and _is_short_list(value):
            for index, element in enumerate(value):
                child = array.get("items") or array["prefixItems"][index]
                child = child | {"description": "" if index else description}
                yield from self.build_setting(
                    (*key, index), element, child, f"{label} [{index + 1}]"
                )
        elif choices := self.schema.list_choices(schema):
            is_nullable = optional and {"type": "null"} in alternatives
            yield create_control("choice", value, choices=[None] * is_nullable + choices)
        elif number and not find_type(alternatives, "string"):
            limits = (number.get("minimum"), number.get("maximum"), number["type"] == "integer")
            if isinstance(value, list):
                yield create_control("number", None, "by step", limits=limits)
            else:
                yield create_control("number", value, "default" * optional, limits=limits)
        elif value is not None:  # free text is read-only, because it could name a file
            text = str(shorten_upload_paths(value))
            yield create_control("read_only", text[:MAX_READ_ONLY_LENGTH])


def _describe_term(name: str, key: KeyPath) -> str:
    """Return the meaning of the term `name` among the coefficients at `key`."""
    kind = name.partition(":")[0].strip()
    if "*" in name:
        return "An interaction: the product of these terms."
    if key[0] == "actor_oriented" and name == "density":
        return "The value of any tie. The lower it is, the fewer ties there are."
    if key[:2] == ("actor_oriented", "attributes"):
        meaning = STATISTICS.get(kind, "z times the agent's own value of this.")
        return meaning + " The agent's value is z." * ("z" in meaning)
    docstring = inspect.getdoc(TERMS.get(kind)) or "" if kind in TERMS.get_all() else ""
    return " ".join(docstring.split("\n\n")[0].replace("`", "").split())


def _infer_change_schema(dotted_key: str, value: Any) -> Schema:
    """Infer the schema of a timed change's value, which the scenario's schema leaves open."""
    schema: Schema = {"description": "From then on, this replaces the setting above."}
    number = {"type": "number"} | ({"minimum": 0, "maximum": 1} if is_share_key(dotted_key) else {})
    if isinstance(value, dict) and dotted_key.startswith("attributes."):
        return schema | {"additionalProperties": number}
    return schema | number if type(value) in (int, float, InvalidNumber) else schema


def _find_mapping_schema(value: Data, alternatives: list[Schema]) -> Schema | None:
    for schema in alternatives:
        has_free_keys = schema.get("additionalProperties") not in (None, True, False)
        if has_free_keys or value.keys() <= schema.get("properties", {}).keys():
            return schema
    return None


def _is_short_list(values: list[Any]) -> bool:
    return _count_leaves(values) <= MAX_LIST_CONTROLS


def _count_leaves(value: Any) -> int:
    return sum(map(_count_leaves, value)) if isinstance(value, list) else 1

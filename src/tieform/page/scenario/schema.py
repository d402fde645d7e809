"""Queries on the scenario's JSON Schema, from which the page derives its controls."""

from typing import Any, get_args

from tieform.agents.contract import Attribute
from tieform.agents.registry import BEHAVIOURS
from tieform.simulation.scenario.json_schema import build_plain_schema

Data = dict[str, Any]  # scenario data, which need not be valid
Schema = dict[str, Any]
# In a parameter's schema: true if it applies only with an attribute, false if only without one.
WITH_ATTRIBUTE = "with_attribute"
# In such a parameter's schema: true if it has no default where it applies.
REQUIRED_IF_APPLICABLE = "required_if_applicable"


class ScenarioSchema:
    """The scenario's JSON Schema, with the behaviours that are registered now.

    Attributes:
        properties: The schemas of the top-level keys.
        definitions: The named subschemas.
        behaviours: The schema of each behaviour, by name.
        rules: The schema of each influence rule, by name.
    """

    def __init__(self) -> None:
        root = build_plain_schema()
        self.properties, self.definitions = root["properties"], root["$defs"]
        self.behaviours = self._index_by_kind("Behaviour")
        self.rules = self._index_by_kind("Influence")

    def _index_by_kind(self, definition: str) -> dict[str, Schema]:
        return {
            alternative["properties"]["kind"]["const"]: alternative
            for alternative in self.definitions[definition]["anyOf"]
            if "properties" in alternative
        }

    def list_alternatives(self, subschema: Schema) -> list[Schema]:
        """Return the leaves of `subschema` after resolving `$ref` and `anyOf`."""
        if "$ref" in subschema:
            return self.list_alternatives(self.definitions[subschema["$ref"].rpartition("/")[2]])
        branches = subschema.get("anyOf", ())
        leaves = [leaf for branch in branches for leaf in self.list_alternatives(branch)]
        return leaves or [subschema]

    def list_choices(self, subschema: Schema) -> list[Any]:
        """Return the enumerated and Boolean values that `subschema` allows."""
        alternatives = self.list_alternatives(subschema)
        choices = [choice for leaf in alternatives for choice in leaf.get("enum", ())]
        return [*choices, False, True] if find_type(alternatives, "boolean") else choices


def find_type(alternatives: list[Schema], *types: str) -> Schema | None:
    """Return the first alternative that has one of the JSON `types`."""
    return next((leaf for leaf in alternatives if leaf.get("type") in types), None)


def list_attribute_parameters(behaviour_name: str) -> list[str]:
    """Return the behaviour's parameters whose value is the name of an attribute."""
    return [
        name
        for name, field in BEHAVIOURS.get(behaviour_name).model_fields.items()
        if Attribute in (field.annotation, *get_args(field.annotation))
    ]


def is_applicable(parameter: Schema, behaviour: Data) -> bool:
    """Return whether `parameter` has an effect, given that `behaviour` has an attribute or not."""
    return parameter.get(WITH_ATTRIBUTE) in (None, bool(behaviour.get("attribute")))


def is_share_key(dotted_key: str) -> bool:
    """Return whether a timed change's key sets the share of a group or of a kind."""
    return dotted_key.startswith("attributes.") or dotted_key.split(".")[::2] == ["agents", "share"]

"""The models that can be fitted, and their parameter ranges."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tieform.agents.contract import Attribute
from tieform.agents.registry import BEHAVIOURS
from tieform.core.errors import TieformError, quote_value
from tieform.core.kernels import Array, is_built_in
from tieform.inference.fitting.conditions import Conditions

ParameterOverrides = Mapping[str, Any]  # by parameter: a fixed value, or a ParameterRange


@dataclass(frozen=True)
class ParameterRange:
    """A search interval. With an `exponent` above 1, small values have a finer resolution."""

    low: float
    high: float
    exponent: float = 1
    is_integer: bool = False

    def to_value(self, position: float) -> float:
        """Map `position` from [0, 1] to a value of four significant figures."""
        value = self.low + (self.high - self.low) * position**self.exponent
        if self.is_integer:
            return round(value)
        return min(self.high, max(self.low, float(f"{value:.4g}")))

    def __str__(self) -> str:
        return f"{self.low:g}..{self.high:g}"


class ProbabilityRange(ParameterRange):
    """The interval [0, 1], with a finer resolution near both ends."""

    def to_value(self, position: float) -> float:
        """Map `position` from [0, 1] to a probability of four decimals."""
        return round(position**2 / (position**2 + (1 - position) ** 2), 4)


class ShareRange(ParameterRange):
    """The interval [0, 1] in multiples of 0.05, since each share needs its own plan of a run."""

    def to_value(self, position: float) -> float:
        """Round `position` to a multiple of 0.05."""
        return round(20 * position) / 20


def parse_range(name: str, value: Any) -> Any:
    """Convert "LOW..HIGH" or a tuple to a `ParameterRange`. Return any other value unchanged."""
    match = isinstance(value, str) and re.fullmatch(r"(.+?)\.\.(.+)", value)
    if not match and not isinstance(value, tuple):
        return value
    with suppress(ValueError):
        low, high = map(float, match.groups() if match else value)
        if -1e9 <= low < high <= 1e9:
            return ParameterRange(low, high)
    raise TieformError(
        f"--set {name}: Write LOW..HIGH, the smaller first, as in 0..2.5, not {quote_value(value)}."
    )


@dataclass(frozen=True)
class ModelFamily:
    """A behaviour, with a fixed value or a `ParameterRange` for each of its `parameters`."""

    kind: str
    description: str
    parameters: Mapping[str, Any]
    notes: Sequence[str] = ()
    has_likelihood: bool = False  # agents choose by degree alone, so `power` has a likelihood
    matches_structure: bool = False  # as for `Loss`
    max_degree: float = math.inf  # the search aborts a run in which an in-degree exceeds this

    @property
    def ranges(self) -> dict[str, ParameterRange]:
        """The parameters that are searched."""
        items = self.parameters.items()
        return {name: value for name, value in items if isinstance(value, ParameterRange)}

    def list_keys(self) -> list[str]:
        """Return the names of the parameters that an override can set."""
        return list(BEHAVIOURS.get(self.kind).get_keys())

    def derive_values(self, searched: Mapping[str, float]) -> dict[str, float]:
        """Return the parameters that follow from the data, given the `searched` values."""
        return {}

    def build_behaviour(self, searched: Mapping[str, float], agent_count: int) -> dict[str, Any]:
        """Return the `behaviour` with the `searched` values, for a run of `agent_count` agents."""
        return {"kind": self.kind, **self.derive_values(searched), **self.parameters, **searched}

    def describe_fixed_values(self, overrides: ParameterOverrides) -> list[str]:
        """Return a note for each of the family's parameters that `overrides` fixes."""
        return [
            f"{name} was fixed at {value}."
            for name, value in overrides.items()
            if name in self.list_keys() and not isinstance(value, ParameterRange)
        ]

    def apply_overrides(self, overrides: ParameterOverrides) -> "ModelFamily":
        """Return the family with those of `overrides` that are parameters of its behaviour."""
        behaviour, parameters = BEHAVIOURS.get(self.kind), dict(self.parameters)
        # Their order is that of a point's coordinates, so it must not depend on string hashes.
        for name in (key for key in self.list_keys() if key in overrides):
            parameters[name] = value = overrides[name]
            if isinstance(value, ParameterRange):
                is_integer = get_parameter_schemas(self.kind)[name].get("type") == "integer"
                parameters[name] = replace(value, is_integer=is_integer)
        notes = self.describe_fixed_values(overrides)
        for name, field in behaviour.model_fields.items():
            if field.is_required() and (field.alias or name) not in parameters:
                advice = (
                    f"Add --set {name}=LOW..HIGH to search it, or --set {name}=VALUE to fix it."
                )
                if field.annotation is Attribute:
                    advice = "Name one with --attribute."
                raise TieformError(f"The model {self.kind} needs {name!r}. {advice}")
        if not is_built_in(behaviour.choose):
            notes += [
                f"{name} was left at {field.default}. To search it, add --set {name}=LOW..HIGH."
                for name, field in behaviour.model_fields.items()
                if type(field.default) in (int, float) and name not in parameters
            ]
        return replace(self, parameters=parameters, notes=notes)


def get_parameter_schemas(kind: str) -> dict[str, dict[str, Any]]:
    """Return the JSON Schema of each parameter of a behaviour; of a union, its first variant."""
    properties = BEHAVIOURS.get(kind).model_json_schema().get("properties", {})
    return {name: schema.get("anyOf", [schema])[0] for name, schema in properties.items()}


@dataclass(frozen=True)
class GrowthModel:
    """One family, or a mixture of two, by kind of agent.

    A point has a position in [0, 1] for each of `ranges`, in order.
    """

    name: str
    families: Mapping[str, ModelFamily]

    @property
    def is_mixture(self) -> bool:
        """Whether the model has two kinds of agent."""
        return len(self.families) > 1

    @property
    def has_attribute(self) -> bool:
        """Whether its agents' choices depend on the fit's attribute, by a parameter or a term."""
        names = [name for family in self.families.values() for name in family.parameters]
        return any(name == "attribute" or name.startswith("same:") for name in names)

    @property
    def matches_structure(self) -> bool:
        """Whether its search also matches hubs and isolates. The paper's models' does not."""
        return self.is_mixture or any(family.matches_structure for family in self.families.values())

    @property
    def description(self) -> str:
        """What its agents do."""
        texts = [family.description for family in self.families.values()]
        if not self.is_mixture:
            return texts[0]
        first, second = self.families
        return f"A `share` of newcomers are {first}: {texts[0]} The rest are {second}: {texts[1]}"

    @cached_property
    def ranges(self) -> dict[str, ParameterRange]:
        """The parameters that are searched. A mixture prefixes their kinds, and adds `share`."""
        ranges = {
            self._get_full_name(kind, name): bounds
            for kind, family in self.families.items()
            for name, bounds in family.ranges.items()
        }
        return ranges | ({"share": ShareRange(0, 1)} if self.is_mixture else {})

    def add_derived_values(self, values: Mapping[str, float]) -> dict[str, float]:
        """Return the searched `values` after those that follow from them and from the data."""
        derived = {
            self._get_full_name(kind, name): value
            for kind, family in self.families.items()
            for name, value in family.derive_values(self._select_values(kind, values)).items()
        }
        return {**derived, **values}

    def _select_values(self, kind: str, values: Mapping[str, float]) -> dict[str, float]:
        names = self.families[kind].ranges
        return {name: values[self._get_full_name(kind, name)] for name in names}

    def _get_full_name(self, kind: str, name: str) -> str:
        return f"{kind}.{name}" if self.is_mixture else name

    def combine_points(self, component_points: Sequence[Array]) -> list[Array]:
        """Return points of a mixture with its components at their own points, in several shares."""
        positions = np.concatenate(component_points)
        return [np.append(positions, share) for share in (0.1, 0.5, 0.8, 0.95)]

    def get_main_component(self, point: Array) -> tuple[str, Array]:
        """Return the name and the point of the model with the greater share at `point`."""
        names, split = self.name.split("+"), len(next(iter(self.families.values())).ranges)
        return (names[0], point[:split]) if point[-1] > 0.5 else (names[1], point[split:-1])

    def to_values(self, point: Array) -> dict[str, float]:
        """Return the value of each searched parameter at `point`."""
        coordinates = zip(self.ranges.items(), point.tolist(), strict=True)
        return {name: bounds.to_value(position) for (name, bounds), position in coordinates}

    def describe_active_bounds(self, point: Array) -> list[str]:
        """Return a note for each parameter that is at a bound of its range at `point`."""
        return [
            f"{name} is at a bound of its search range, {bounds.low:g} to {bounds.high:g}."
            for (name, bounds), position in zip(self.ranges.items(), point, strict=True)
            if name != "share" and not 0.02 < position < 0.98
        ]

    def build_agents(self, values: Mapping[str, float], conditions: Conditions) -> Any:
        """Return the `agents` of a scenario with the parameters `values`."""
        shares = [values["share"], round(1 - values["share"], 12)] if self.is_mixture else [1]
        agents, agent_count = {}, conditions.growth["nodes"].iloc[-1]
        for (kind, family), share in zip(self.families.items(), shares, strict=True):
            behaviour = family.build_behaviour(self._select_values(kind, values), agent_count)
            # The paper's models get only the mean out-degree, and so too few isolates.
            tabulate = self.is_mixture or family.kind == "logit"
            settings = conditions.build_kind(behaviour, tabulate=tabulate)
            agents[kind] = ({"share": share} if self.is_mixture else {}) | settings
        return agents

    def build_scenario(self, values: Mapping[str, float], conditions: Conditions) -> dict[str, Any]:
        """Return the scenario with the parameters `values`, as plain data."""
        return conditions.build_scenario(self.build_agents(values, conditions))


@dataclass(frozen=True)
class KroneckerModel:
    """A Kronecker graph with an initiator of `size` rows, which `method` estimates directly."""

    name: str
    method: Any
    size: int

    @property
    def description(self) -> str:
        """What its agents do, and how it is estimated."""
        names = {"likelihood": "maximum likelihood", "moments": "moments", "svd": "singular values"}
        return f"Ties follow the affinity of agents' digits, fitted by {names[self.method]}."

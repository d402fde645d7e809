"""The checks of `actor_oriented` against the rest of a scenario, and its expected size."""

from collections.abc import Iterator, Sequence

import numpy as np

from tieform.agents.actor_oriented.process import check_tie_term
from tieform.agents.contract import World
from tieform.core.errors import SettingError, describe_unknown_attribute
from tieform.core.kernels import Array
from tieform.network.network import Network
from tieform.simulation import resource_limits
from tieform.simulation.actor_oriented.panel_start import PanelStart
from tieform.simulation.actor_oriented.scales import find_extremes, list_possible_values
from tieform.simulation.scenario.actor_oriented import ActorOriented
from tieform.simulation.scenario.changes import Assignment
from tieform.simulation.scenario.schema import Phase
from tieform.simulation.size_estimates import SizeEstimate, get_step_rows

KEY = "actor_oriented"
BYTES_PER_MINISTEP = 200  # within one step


def check_actor_oriented(
    phases: Sequence[Phase], world: World, start: Network | None, agent_counts: Array
) -> None:
    """Raise `SettingError` if the scenario's `actor_oriented` cannot run. `start` is its file."""
    scenario = phases[0].scenario
    if (settings := scenario.actor_oriented) is None:
        return
    _check_attribute_names(settings, world)
    for phase in phases:
        try:
            _check_terms(phase, world)
            if np.diff(agent_counts)[get_step_rows(phase)].any():
                _check_newcomers(phase, start)
        except SettingError as error:
            raise phase.wrap_error(error) from None
    for name in settings.scales:
        low, high = find_extremes(scenario, start, name) or (0, 1)
        if low > high:
            message = f"`min` must not exceed `max`, but they are {low:g} and {high:g}."
            raise SettingError(message, KEY, "scales", name)
    for name in settings.attributes:
        _check_outcome(phases, start, name)


def _check_attribute_names(settings: ActorOriented, world: World) -> None:
    numeric = world.numeric_attributes
    for section in ("attributes", "scales"):
        for name in (name for name in getattr(settings, section) if name not in numeric):
            cause = describe_unknown_attribute(name, numeric)
            raise SettingError(
                f"{f'{name!r} is categorical.' if name in world.attributes else cause} This needs "
                "one of the `numeric_attributes`, or a column of numbers in the start file.",
                *(KEY, section, name),
            )
    if settings.group not in (None, *(names := [*world.attributes, *numeric])):
        raise SettingError(describe_unknown_attribute(str(settings.group), names), KEY, "group")


def _check_terms(phase: Phase, world: World) -> None:
    assert phase.scenario.actor_oriented is not None
    model, key = phase.scenario.actor_oriented.model, ["ties"]
    try:
        for product in model.tie_terms:
            check_tie_term(product, world)
        for name, terms in model.outcome_terms.items():
            key = ["attributes", name]
            for term in terms:
                term.check(name, world)
    except SettingError as error:
        raise error.prepend_key(KEY, *key, "terms") from None
    if "kind" in model.attributes and not phase.scenario.agents:
        message = "A term names `kind`, but `agents` has none. A data column is `start_kind` here."
        raise SettingError(message, KEY)


def _check_newcomers(phase: Phase, start: Network | None) -> None:
    scenario, settings = phase.scenario, phase.scenario.actor_oriented
    assert settings is not None
    if not scenario.agents:
        raise SettingError(
            "Newcomers need a kind under `agents`, such as {member: {links: 0, behaviour: "
            "uniform}}. For agents who are present from step 0, write `start: {empty: 50}`.",
            "arrivals",
        )
    if isinstance(start, PanelStart) and start.blocks.any():
        raise SettingError(
            "Structural zeros divide the start's agents into blocks, and a newcomer would be in "
            "none. Mark the blocks with an attribute and `actor_oriented.group` instead.",
            "arrivals",
        )
    for name in filter(None, [*settings.model.attributes, settings.group]):
        if name not in ("kind", *scenario.attribute_names):
            raise SettingError(
                f"Newcomers need a value of {name!r}. Give its distribution under `attributes` or "
                "`numeric_attributes`.",
                "arrivals",
            )


def _check_outcome(phases: Sequence[Phase], start: Network | None, name: str) -> None:
    sources = list(_iter_outcome_values(phases, start, name))
    for key, values in sources:
        if values is None or (values % 1).any():
            found = "is continuous" if values is None else f"has {values[values % 1 > 0][0]:g}"
            raise SettingError(
                f"The outcome {name!r} must be whole numbers, as in {{shares: {{1: 0.5, 2: 0.3, "
                f"3: 0.2}}}}, but this {found}.",
                *key,
            )
    low, high = find_extremes(phases[0].scenario, start, name) or (0, 0)
    advice = f"Give its range as `{KEY}.scales.{name}`, such as {{min: 1, max: 5}}."
    if low == high:
        message = f"The outcome {name!r} starts with fewer than two values, so it cannot move."
        raise SettingError(f"{message} {advice}", KEY, "attributes", name)
    if low % 1 or high % 1:
        message = f"An outcome's `min` and `max` must be whole numbers, not {low:g} and {high:g}."
        raise SettingError(message, KEY, "scales", name)
    for key, values in sources:
        if values is not None and len(outside := values[(values < low) | (values > high)]):
            message = f"The outcome {name!r} ranges from {low:g} to {high:g}, but this has"
            raise SettingError(f"{message} {outside[0]:g}. {advice}", *key)


def _iter_outcome_values(
    phases: Sequence[Phase], start: Network | None, name: str
) -> Iterator[tuple[tuple[str | int, ...], Array | None]]:
    """Yield the key of each setting that gives agents a value of `name`, and those values."""
    for phase in phases:
        is_changed = phase.change_index is not None
        for key, values in list_possible_values(phase.scenario, start, name).items():
            yield ("changes", phase.change_index or 0, "set") if is_changed else key, values
        for path, each in phase.interventions.items():
            if isinstance(each, Assignment) and each.attribute == name:
                yield (*path, "value"), np.array([float(each.value)])


def add_ministep_size(size: SizeEstimate, phases: Sequence[Phase], agent_counts: Array) -> None:
    """Add the ministeps to `size`. About half of those of ties can add one."""
    max_ministep_count = 0.0
    for phase in phases:
        if (settings := phase.scenario.actor_oriented) is not None:
            counts = agent_counts[1:][get_step_rows(phase)]
            size.tie_count += counts @ np.minimum(settings.ties.rate, counts) / 2
            change_count = counts.sum() * sum(min(1, each.rate) for each in settings.variables[1:])
            size.table_bytes += resource_limits.estimate_change_bytes(change_count, False)
            total_rate = sum(each.rate for each in settings.variables)
            max_ministep_count = max(max_ministep_count, total_rate * counts.max(initial=0))
    size.table_bytes += BYTES_PER_MINISTEP * max_ministep_count

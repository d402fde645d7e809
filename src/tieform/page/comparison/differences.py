"""The settings in which two scenarios differ."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tieform.core.errors import KeyPath
from tieform.report.experiment_tables import format_setting
from tieform.simulation.scenario.schema import Scenario

_IGNORED_KEYS = ("description", "metrics", "record_every")  # they do not affect the network


class Difference(NamedTuple):
    """A setting's value in two scenarios. It is None in a scenario that lacks the setting."""

    key: KeyPath
    baseline: Any
    current: Any


def list_differences(baseline: Scenario, current: Scenario) -> list[Difference]:
    """Return the differences in settings that can affect the network, in the scenario's order."""
    differences = _iter_differences((), baseline.to_dict(), current.to_dict())
    return [each for each in differences if each.key[0] not in _IGNORED_KEYS]


def _iter_differences(key: KeyPath, baseline: Any, current: Any) -> Iterator[Difference]:
    if baseline == current:
        return
    if isinstance(baseline, dict) and isinstance(current, dict):
        for name in current | baseline:
            yield from _iter_differences((*key, name), baseline.get(name), current.get(name))
    elif _is_nested_list(baseline) and _is_nested_list(current) and len(baseline) == len(current):
        for index, (old, new) in enumerate(zip(baseline, current, strict=True)):
            yield from _iter_differences((*key, index), old, new)
    else:
        yield Difference(key, baseline, current)


def _is_nested_list(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value)


def serialise_differences(baseline: Scenario, current: Scenario) -> list[dict[str, str]]:
    """Return each difference as text, with its dotted key split before the last name."""
    return [
        {
            "prefix": "".join(f"{name}." for name in key[:-1]),
            "name": str(key[-1]),
            "baseline": _format_value(old),
            "current": _format_value(new),
        }
        for key, old, new in list_differences(baseline, current)
    ]


def _format_value(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return format_setting(f"[{', '.join(map(_format_value, value))}]")
    return repr(value).removesuffix(".0") if isinstance(value, float) else format_setting(value)

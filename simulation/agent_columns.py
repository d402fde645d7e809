"""The agents' kinds and attribute values on arrival: drawn, or taken from the start file."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from tieform.core.errors import SettingError, quote_value
from tieform.core.kernels import Array
from tieform.core.streams import draw_uniforms
from tieform.network.columns import MISSING, Categories, Column, as_categories, take_or_missing
from tieform.network.labels import prepend_categories
from tieform.network.network import Network
from tieform.simulation.scenario.numeric import compute_quantiles
from tieform.simulation.scenario.schedules import draw_categories
from tieform.simulation.scenario.schema import Phase
from tieform.simulation.scenario.starts import get_start_column_name


def list_categories(phases: Sequence[Phase], start: Network | None) -> dict[str, tuple[str, ...]]:
    """Return the values of `kind` and of each categorical attribute, in the order of the codes."""
    categories = {"kind": [name for phase in phases for name in phase.scenario.agents]}
    for name in phases[0].scenario.attributes:
        categories[name] = [value for phase in phases for value in phase.scenario.attributes[name]]
        if start is not None and name in start.attributes:
            categories[name] += start.get_categories(name).values
    return {name: tuple(dict.fromkeys(values)) for name, values in categories.items()}


def list_attributes(phases: Sequence[Phase], start: Network | None) -> dict[str, Any]:
    """Return the categories of each attribute that rules can read, or None for a numeric one."""
    scenario, categories = phases[0].scenario, list_categories(phases, start)
    attributes = {name: categories.get(name) for name in scenario.attribute_names}
    for name, column in start.attributes.items() if start and scenario.uses_start_columns else ():
        if name != "kind":
            attributes.setdefault(name, column.values if isinstance(column, Categories) else None)
    return attributes


def draw_columns(
    phases: Sequence[Phase], agent_counts: Array, seed: int, first_agent: int = 0
) -> dict[str, Column]:
    """Draw the `kind` and the attributes of each agent from `first_agent` on.

    An agent's uniform draw depends on neither its kind nor the distribution, and the categories
    keep their order. So a small change of a distribution changes few categories, or numbers little.
    """
    categories = list_categories(phases, None)

    def draw_column(name: str, kind_name: str | None) -> Array:
        def get_distribution(phase: Phase) -> Any:
            return phase.scenario.get_distribution(name, kind_name)

        stream = "kind" if name == "kind" else f"attribute {name}"
        blocks, first = [], first_agent
        for distribution, group in groupby(phases, get_distribution):
            counts = np.minimum(agent_counts, agent_counts[list(group)[-1].last_step])
            if name in categories:
                shares = dict.fromkeys(categories[name], 0.0) | distribution
                blocks.append(draw_categories(shares, counts, seed, stream, first))
            else:
                draws = draw_uniforms(seed, stream, counts[-1] - first, first)
                blocks.append(compute_quantiles(distribution, draws))
            first = counts[-1]
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]

    arrays = {
        name: draw_column(name, None) for name in ["kind", *phases[0].scenario.attribute_names]
    }
    kinds = (item for phase in phases for item in phase.scenario.agents.items())
    for name, kind_name in {(name, key) for key, kind in kinds for name in kind.attributes or ()}:
        is_member = arrays["kind"] == categories["kind"].index(kind_name)
        np.copyto(arrays[name], draw_column(name, kind_name), where=is_member)
    return {
        name: Categories(array, categories[name]) if name in categories else array
        for name, array in arrays.items()
    }


def merge_start_columns(
    drawn: dict[str, Column], start: Network, agent_count: int
) -> dict[str, Column]:
    """Overwrite the `drawn` attributes with the values in `start`, and add its other columns."""
    columns, padding = dict(drawn), (0, agent_count - start.node_count)
    for start_name, observed in start.attributes.items():
        name = get_start_column_name(start_name)
        if isinstance(column := drawn.get(name), Categories):
            initial = prepend_categories(column.values, as_categories(observed))
            column.codes[: len(initial)] = initial.codes
            columns[name] = Categories(column.codes, initial.values)
        elif column is not None:
            column[: len(observed)] = parse_start_numbers(name, observed)
        elif isinstance(observed, Categories):
            codes = np.pad(observed.codes, padding, constant_values=MISSING)
            columns[name] = Categories(codes, observed.values)
        else:
            columns[name] = np.pad(observed.astype(float), padding, constant_values=np.nan)
    return columns


def parse_start_numbers(name: str, column: Column) -> Array:
    """Return the start file's column of a numeric attribute, with NaN for a missing value."""
    if isinstance(column, Categories):
        by_code = pd.to_numeric(pd.Series(column.values, dtype=object), errors="coerce")
        numbers = np.asarray(take_or_missing(by_code.to_numpy(float), column.codes))
        is_invalid = ~np.isfinite(numbers) & (column.codes != MISSING)
    else:
        numbers, is_invalid = column, np.isinf(column)
    if is_invalid.any():
        raise SettingError(
            f"The start file's column {name!r} has the value "
            f"{quote_value(column.item(int(is_invalid.argmax())))}, which is not a finite number. "
            "Correct it, or declare the attribute under `attributes` if it is categorical.",
            *("numeric_attributes", name),
        )
    return numbers

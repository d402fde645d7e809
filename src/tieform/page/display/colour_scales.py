"""The scales by which the page colours agents: categories, or the bins of a numeric attribute."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from tieform.core.kernels import Array
from tieform.network.columns import Categories
from tieform.network.network import Network
from tieform.network.spells import expand_history
from tieform.report.figures.style import COLOURS, GREY

MAX_BINS = 25
TAIL_SHARE, MAX_TAIL_RATIO = 0.01, 1.5  # a tail's length, relative to the range between the tails
LIGHTEST_COLOUR = 0.94  # the last part of viridis is too light for a white background


@dataclass(frozen=True)
class CategoryScale:
    """The groups of a categorical attribute, which are the same in every frame.

    Attributes:
        name: The attribute.
        groups: The name and colour of each group. The last may stand for all other values.
        group_by_code: Each category's index in `groups`, then that of a missing value.
    """

    name: str
    groups: list[dict[str, str]]
    group_by_code: Array

    @classmethod
    def from_columns(cls, name: str, columns: list[Categories]) -> Self:
        """Give a colour to each category or, if there are too many, to the most frequent."""
        labels, codes = columns[0].values, np.concatenate([column.codes for column in columns])
        counts = np.bincount(codes[codes >= 0])
        # The order of the categories is kept, so colours do not shift when a group is empty.
        coloured = np.sort(np.argsort(-counts, kind="stable")[: len(COLOURS)])
        group_by_code = np.full(len(labels) + 1, len(coloured))
        group_by_code[coloured] = np.arange(len(coloured))
        groups = [{"name": labels[code], "colour": COLOURS[i]} for i, code in enumerate(coloured)]
        has_others, has_missing = counts[coloured].sum() < counts.sum(), counts.sum() < len(codes)
        if names := ["others"] * bool(has_others) + ["missing"] * bool(has_missing):
            groups.append({"name": f"({' or '.join(names)})", "colour": GREY})
        return cls(name, groups, group_by_code)

    def assign_groups(self, column: Categories) -> Array:
        """Return the index in `groups` of each value in `column`."""
        return self.group_by_code[column.codes]

    def to_dict(self) -> dict[str, Any]:
        """Return the legend's data."""
        return {"name": self.name, "groups": self.groups}


@dataclass(frozen=True)
class NumericScale:
    """Bins of equal width that cover a numeric attribute in every frame.

    Attributes:
        name: The attribute.
        edges: The boundaries. Bin i is from `edges[i]` up to, but not including, `edges[i + 1]`.
        is_discrete: Whether each bin is centred on its only possible value.
        is_clipped: Whether the first and the last bin also hold the values beyond them.
        has_missing: Whether a value is ever missing. Its group follows the last bin.
    """

    name: str
    edges: Array
    is_discrete: bool
    is_clipped: tuple[bool, bool]
    has_missing: bool

    @classmethod
    def from_columns(cls, name: str, columns: list[Array]) -> Self:
        """Cover the values in `columns`, except for tails so long that the rest would be alike."""
        all_values = np.concatenate(columns).astype(float)
        values = all_values[np.isfinite(all_values)]
        quantiles = np.quantile(values if len(values) else [0], [0, TAIL_SHARE, 1 - TAIL_SHARE, 1])
        lowest, lower, upper, highest = quantiles.tolist()
        is_discrete = lowest == highest or (highest - lowest < MAX_BINS and not np.any(values % 1))
        if is_discrete:
            edges = lowest - 0.5 + np.arange(highest - lowest + 2)
        else:
            max_tail = MAX_TAIL_RATIO * (upper - lower) or np.inf
            ticks = MaxNLocator(MAX_BINS, steps=[1, 2, 5, 10]).tick_values(
                lower if lower - lowest > max_tail else lowest,
                upper if highest - upper > max_tail else highest,
            )
            edges = round_decimals(ticks)
        is_clipped = bool(lowest < edges[0]), bool(highest > edges[-1])
        return cls(name, edges, is_discrete, is_clipped, len(values) < len(all_values))

    def assign_groups(self, column: Array) -> Array:
        """Return the index of the bin of each value in `column`."""
        bins = self.edges[1:-1].searchsorted(column, "right")
        return np.where(np.isfinite(column), bins, len(self.edges) - 1)

    def count_values(self, column: Array) -> list[int]:
        """Return the number of values in each bin."""
        return np.bincount(self.assign_groups(column), minlength=len(self.edges))[:-1].tolist()

    def to_dict(self) -> dict[str, Any]:
        """Return the legend's data: a group for each bin, and the values at the scale's ends."""
        positions = np.linspace(0, LIGHTEST_COLOUR, len(self.edges) - 1)
        groups = [{"colour": to_hex(colour)} for colour in colormaps["viridis"](positions)]
        groups += [{"name": "(missing)", "colour": GREY}] * self.has_missing
        lowest, highest = self.edges[[0, -1]] + np.array([0.5, -0.5]) * self.is_discrete
        return {
            "name": self.name,
            "groups": groups,
            "edges": self.edges.tolist(),
            "is_discrete": self.is_discrete,
            "end_labels": [
                f"{lowest:.12g}{' or less' * self.is_clipped[0]}",
                f"{highest:.12g}{' or more' * self.is_clipped[1]}",
            ],
        }


def round_decimals(values: Iterable[float]) -> Array:
    """Return `values` to 15 significant digits, so that 3 * 0.1 equals 0.3."""
    return np.array([float(f"{value:.15g}") for value in values])


def create_scale(network: Network, name: str) -> CategoryScale | NumericScale:
    """Return the scale that covers the attribute `name` over the whole history."""
    columns: list[Any] = [expand_history(network).attributes[name]]
    if network.history is not None and name in network.history.attribute_changes:
        columns.append(network.history.attribute_changes[name].value)
    scale_type = CategoryScale if isinstance(columns[0], Categories) else NumericScale
    return scale_type.from_columns(name, columns)

"""Node-link drawings of a network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex
from matplotlib.lines import Line2D

from tieform.analysis.metrics.graph import compute_degrees
from tieform.core.kernels import Array
from tieform.network.audit import format_count
from tieform.network.columns import MISSING
from tieform.network.network import Network
from tieform.network.spells import list_changing_attributes
from tieform.report.figures import layout, style
from tieform.report.figures.groups import get_group_colours
from tieform.report.figures.style import COLOURS, PAGE_WIDTH, Plot
from tieform.report.formatting import format_number, quote, truncate, truncate_uniquely

MAX_TIES, MAX_LABELLED_AGENTS = 10_000, 40
COLOUR_MAP, SHADE_COUNT = "viridis", 25


@dataclass(frozen=True)
class Colouring:
    """Each agent's index into a `palette` of (colour, label), with a caption and a legend title.

    The `highlighted` agents are drawn on top, and are the roots of a large network's sample. With
    `bounds`, the palette is a scale of the numbers between them.
    """

    codes: Array
    palette: Sequence[tuple[str, str]]
    caption: str = ""
    title: str = ""
    highlighted: Sequence[int] | Array = ()
    bounds: tuple[float, float] | None = None

    def build_legend_entries(self, agents: Any = slice(None)) -> list[tuple[Any, str]]:
        """Return an entry for each colour that `agents` have."""
        used = [self.palette[code] for code in np.unique(self.codes[agents])]
        return [(Line2D([], [], ls="", marker="o", ms=7, c=colour), text) for colour, text in used]


def has_colour_scale(network: Network, attribute: str) -> bool:
    """Return whether an attribute is numeric, and either changes or has a fractional value."""
    if not isinstance(column := network.attributes.get(attribute), np.ndarray):
        return False
    is_changing = attribute in list_changing_attributes(network)
    return is_changing or bool((column[np.isfinite(column)] % 1).any())


def find_bounds(values: Array) -> tuple[float, float]:
    """Return the range of the finite `values`, widened if it would be empty."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def colour_by_attribute(network: Network, attribute: str | None) -> Colouring:
    """Colour by value if `has_colour_scale`, and otherwise by group."""
    if attribute is not None and has_colour_scale(network, attribute):
        values = np.asarray(network.attributes[attribute])
        return colour_by_value(values, attribute, find_bounds(values))
    return colour_by_group(network, attribute, get_group_colours(network, attribute))


def colour_by_value(values: Array, attribute: str, bounds: tuple[float, float]) -> Colouring:
    """Give each number its shade on a scale between `bounds`, and a missing one grey."""
    (low, high), is_known = bounds, np.isfinite(values)
    shades = np.rint((values - low) / (high - low) * (SHADE_COUNT - 1))
    colour_map = colormaps[COLOUR_MAP]  # each look-up copies it
    palette = [
        (to_hex(colour_map(fraction)), format_number(low + fraction * (high - low)))
        for fraction in np.linspace(0, 1, SHADE_COUNT)
    ]
    palette.append((style.LIGHT_GREY, "(no value)"))
    codes = np.where(is_known, shades, SHADE_COUNT).astype(int)
    caption = f"Colour shows {quote(attribute)}." + " Grey means no value." * (not is_known.all())
    return Colouring(codes, palette, caption, attribute, bounds=bounds)


def colour_by_group(
    network: Network, attribute: str | None, colours: Mapping[str, str]
) -> Colouring:
    """Give the groups their `colours`, and the rest grey."""
    if attribute is None:
        return Colouring(np.zeros(network.node_count, int), [(COLOURS[0], "")])
    column = network.get_categories(attribute)
    ranks = {name: rank for rank, name in enumerate(colours)}
    codes = np.array([ranks.get(name, len(ranks)) for name in column.values] + [0])[column.codes]
    codes[column.codes == MISSING] = len(ranks) + 1
    others = format_count(len(np.unique(column.codes[codes == len(ranks)])), "other group")
    palette = [(colour, name) for name, colour in colours.items()]
    palette += [(style.GREY, f"({others})"), (style.LIGHT_GREY, "(no value)")]
    return Colouring(codes, palette, f"Colour shows {quote(attribute)}.", attribute)


def colour_by_membership(network: Network, members: Array, label: str) -> Colouring:
    """Highlight one set of agents."""
    codes = np.ones(network.node_count, int)
    codes[members] = 0
    palette = [(COLOURS[5], label), (style.BLUE_GREY, "Everybody else")]
    return Colouring(codes, palette, f"{label} is orange.", highlighted=members)


@style.use_style()
def plot_network(
    network: Network, colouring: Colouring, seed: int, name: str = "", wide: bool = True
) -> Plot | None:
    """Draw the network, or a sample of a large one. `name` identifies it among several."""
    if network.node_count == 0:
        return None
    sample = layout.sample_subgraph(network, seed, colouring.highlighted)
    positions = layout.compute_layout(len(sample.agents), sample.ties, seed)
    width, height, x_limit = style.WIDTH, 4.0, 1.03
    if wide:
        width, (height, x_limit) = PAGE_WIDTH, (5.6, 1.1) if len(sample.agents) > 15 else (4.0, 1.7)
    y_limit = 1.04 * max(abs(positions[1]).max(), 0.6)
    axes = style.create_axes(width, height, (0.2, 0.25, 0.2, 0.15))
    axes.set_axis_off()
    axes.set(xlim=(-x_limit, x_limit), ylim=(-y_limit, y_limit))
    degree = compute_degrees(network)[sample.agents]
    draw_subgraph(axes, sample, positions, degree, colouring, width / PAGE_WIDTH)
    if wide and network.ids is not None and network.node_count <= MAX_LABELLED_AGENTS:
        labels = truncate_uniquely(network.get_ids(sample.agents), 20)
        for label, xy in zip(labels, positions.T, strict=True):
            axes.annotate(
                label, xy, (0, -9), "data", "offset points", va="top", ha="center", size=7
            )
    if name:
        axes.figure.text(0.02, 0.01, truncate(name, 48), weight="bold", va="bottom")
    add_colour_key(axes, colouring)
    return Plot(f"network {name}", axes, _describe_drawing(network, sample, colouring, name), wide)


def draw_subgraph(
    axes: Axes,
    subgraph: layout.Subgraph,
    positions: Array,
    degree: Array,
    colouring: Colouring,
    scale: float,
) -> None:
    """Draw up to MAX_TIES ties, and the agents with markers sized by `degree` and `scale`."""
    drawn_ties = np.random.default_rng(0).permutation(subgraph.ties.shape[1])[:MAX_TIES]
    _draw_ties(axes, positions, subgraph.ties[:, drawn_ties])
    _draw_agents(axes, positions, degree, subgraph.agents, colouring, scale)


def add_colour_key(axes: Axes, colouring: Colouring) -> None:
    """Add a colour bar or a legend above the figure of `axes`, if the colours have a meaning."""
    if colouring.bounds is not None:
        width, height = style.add_top_margin(axes.figure, 0.65)
        bar = axes.figure.add_axes(
            (0.5 - 1.3 / width, 1 - 0.38 / height, 2.6 / width, 0.11 / height)
        )
        scale = ScalarMappable(Normalize(*colouring.bounds), COLOUR_MAP)
        axes.figure.colorbar(scale, bar, orientation="horizontal")
        bar.set_title(truncate(colouring.title, 48), size=9, pad=4)
        style.set_scales(bar, "linear", None)
    elif colouring.caption:
        style.add_legend(axes, colouring.build_legend_entries(), colouring.title)


def _draw_ties(axes: Axes, positions: Array, ties: Array) -> None:
    """Draw a few NaN-separated lines: faster and smaller than one per tie, yet overlaps darken."""
    root = max(1, ties.shape[1]) ** 0.5
    alpha, width = np.clip(20 / root, 0.14, 0.7), np.clip(24 / root, 0.3, 1.0)
    for batch in np.array_split(ties, 6, axis=1):
        separators = np.full(batch.shape[1], np.nan)
        x, y = (np.vstack([row[batch], separators]).T.ravel() for row in positions)
        line = Line2D(x, y, c="#66717d", alpha=alpha, lw=width, solid_capstyle="butt", snap=False)
        axes.add_line(line)


def _draw_agents(
    axes: Axes, positions: Array, degree: Array, agents: Array, colouring: Colouring, scale: float
) -> None:
    """Draw small markers under large ones, with one artist per size and colour for speed."""
    min_size = np.clip(90 / len(degree) ** 0.5, 2.6, 7) * scale**0.7
    weights = np.sqrt(degree / max(degree.max(), 2 * degree.mean(), 1))
    size_range = min(10, 70 / (1 + weights @ weights) ** 0.5)  # limits the markers' total area
    sizes = min_size + np.round(weights * 14) / 14 * size_range * scale
    codes, is_highlighted = colouring.codes[agents], np.isin(agents, colouring.highlighted)
    options: Any = {"mec": "white", "mew": 0.4 * scale, "clip_on": False, "snap": False}
    for _, size, code in sorted(set(zip(is_highlighted, sizes, codes, strict=True))):
        x, y = positions[:, (sizes == size) & (codes == code)]
        colour = colouring.palette[code][0]
        axes.add_line(Line2D(x, y, ls="", marker="o", ms=size, mfc=colour, **options))


def _describe_drawing(
    network: Network, sample: layout.Subgraph, colouring: Colouring, name: str
) -> str:
    is_sampled = len(sample.agents) < network.node_count
    scope = f"The network, with its {format_count(network.node_count, 'agent')}."
    if is_sampled:
        roots = "the best connected agent"
        if highlighted_count := len(colouring.highlighted):
            root_count = int(np.isin(sample.agents, colouring.highlighted).sum())
            roots = f"{root_count:,} of the {highlighted_count:,} in the highlighted set"
        scope = (
            f"A sample of {len(sample.agents):,} of the {network.node_count:,} agents, with the "
            f"ties among them. It is a snowball: from {roots}, up to {layout.NEIGHBOURS_PER_AGENT} "
            "random neighbours of each agent were added in turn. Whenever that died out, the best "
            "connected agent left went on. It favours the well connected, so it is not "
            "representative. It is used for this drawing only."
        )
    if (pair_count := sample.ties.shape[1]) > MAX_TIES:
        scope += f" A random {MAX_TIES:,} of the {pair_count:,} linked pairs are drawn."
    sentences = [
        f"{quote(name)}. {scope}" if name else scope,
        f"Larger dots have more neighbours{' in the whole network' * is_sampled}.",
        colouring.caption,
        "Dots with no tie here stand in rows." * (len(np.unique(sample.ties)) < len(sample.agents)),
        "Direction is not shown." * network.directed,
        "Linked agents are pulled together; position has no other meaning.",
    ]
    return " ".join(filter(None, sentences))

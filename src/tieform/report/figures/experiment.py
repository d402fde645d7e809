"""Plots of an experiment: trajectories and final effects, and the axes that sweeps share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tieform.report import formatting
from tieform.report.experiment_tables import ExperimentTables, Quantity, is_share
from tieform.report.figures import style
from tieform.report.figures.style import BLACK, GREY, Plot, Scale
from tieform.report.formatting import get_label, quote, truncate, truncate_uniquely
from tieform.simulation.experiments import verdicts

MAX_ARMS = len(style.COLOURS) - 1  # besides the baseline; the last colour is too light for a line
MAX_LINE_POINTS, MAX_MARKERS, MAX_EFFECT_ROWS = 400, 10, 20
_SIGNIFICANT_VERDICTS = [verdicts.SIGNIFICANT_INCREASE, verdicts.SIGNIFICANT_DECREASE]


def sample_evenly(items: Sequence[Any], max_count: int) -> list[Any]:
    """Return evenly spaced items from the first to the last, or the middle one alone."""
    if max_count == 1:
        return list(items[len(items) // 2 :][:1])
    indexes = np.linspace(0, len(items) - 1, min(max_count, len(items))).round().astype(int)
    return [items[index] for index in indexes]


def select_arms(tables: ExperimentTables, quantity: Quantity) -> tuple[list[str], str]:
    """Return the arms that fit in one plot, and a sentence for the caption if some do not."""
    arms = [arm for arm in tables.get_arms(quantity) if arm in tables.arms[: MAX_ARMS + 1]]
    count = len(tables.arms) - 1
    return arms, f" Only the first {MAX_ARMS} of {count:,} arms are shown." * (count > MAX_ARMS)


def get_arm_style(tables: ExperimentTables, arm: str) -> dict[str, Any]:
    """Return the colour and marker of `arm`, which are the same in every plot."""
    index = tables.arms.index(arm)
    if not tables.has_arms:
        return style.get_line_style(0)
    if index > MAX_ARMS:
        return {"color": GREY, "marker": "o"}
    return style.get_line_style(index - 1) if index else {"color": BLACK, "marker": "X"}


def get_axis_label(quantity: Quantity, metric: str) -> str:
    """Return the label of an axis that shows the mean of `metric`, or the effect on it."""
    return ("Δ " if quantity == "effect" else "") + truncate(get_label(metric), 36)


def describe_delta(metric: str) -> str:
    """Return the sentence of a caption that defines an effect on `metric`."""
    return f"Δ is the arm minus the baseline{', in percentage points' * is_share(metric)}."


def set_value_axis(axes: Axes, quantity: Quantity, metric: str, axis: Any = "y") -> None:
    """Set the ticks of a metric's axis. That of an effect includes 0 and marks it."""
    if quantity == "effect":
        (axes.axhline if axis == "y" else axes.axvline)(0, color=GREY, lw=1, zorder=1)
        axes.update_datalim([(0, 0)], updatex=axis == "x", updatey=axis == "y")
        axes.autoscale(axis=axis)
    scale: Scale = "share" if is_share(metric) else "linear"
    style.set_scales(axes, scale if axis == "x" else None, scale if axis == "y" else None)


def count_columns(panel_count: int) -> int:
    """Return the number of columns in a grid of `panel_count` panels."""
    return 2 if panel_count == 4 else min(panel_count, 3)


@style.use_style()
def plot_trajectories(
    tables: ExperimentTables, metric: str, quantity: Quantity = "mean"
) -> Plot | None:
    """Plot a mean or an effect by step: for the arms of one cell, or for one arm in several."""
    arms, omitted_arms = select_arms(tables, quantity)
    defined_cells = set(tables.get_final_rows(quantity, metric).dropna(subset="value")["cell"])
    all_cells = tables.sort_cells()
    candidates = [cell for cell in all_cells if cell in defined_cells] or all_cells
    cells = sample_evenly(candidates, MAX_ARMS if len(arms) == 1 else 1)
    axes, by_cell = style.create_chart("Step", get_axis_label(quantity, metric)), len(cells) > 1
    entries, change_steps, has_band = [], set[int](), False
    for index, (cell, arm) in enumerate((cell, arm) for cell in cells for arm in arms):
        rows = tables.get_trajectory(quantity, metric, cell, arm)
        if rows[quantity].isna().all():
            continue
        rows = rows.iloc[sample_evenly(range(len(rows)), MAX_LINE_POINTS)]
        options = style.get_line_style(index) if by_cell else get_arm_style(tables, arm)
        marker_step = 1 + int(rows[quantity].count() - 1) // MAX_MARKERS
        marked = list(np.flatnonzero(rows[quantity].notna())[::-marker_step])
        options["zorder"] = 3 if arm == tables.arms[0] else 2
        (line,) = axes.plot(rows["step"], rows[quantity], markevery=marked, **options)
        axes.fill_between(rows["step"], rows["low"], rows["high"], fc=options["color"], alpha=0.2)
        entries.append((line, ", ".join(tables.format_cell_values(cell)) if by_cell else arm))
        change_steps |= tables.get_change_steps(cell, arm)
        has_band |= bool(rows["low"].notna().any())
    if not entries:
        return None
    for step in sorted(change_steps):
        axes.axvline(step, color=GREY, ls=":", lw=1.2)
    style.set_scales(axes, "integer", None)
    set_value_axis(axes, quantity, metric)
    if tables.has_arms or by_cell:
        style.add_legend(axes, entries, ", ".join(tables.key_labels.values()) if by_cell else "")
    if quantity == "mean":
        definition = formatting.get_definition(metric)
        caption = f"{get_label(metric)}, averaged over the runs. {definition}".strip()
    else:
        of_arm = f" of {quote(arms[0])}" if len(arms) == 1 else ""
        caption = f"{get_label(metric)}: the effect{of_arm} in each step. {describe_delta(metric)}"
    caption += f" A band is the 95% interval of the {quantity}." * has_band
    if has_band and quantity == "effect":
        caption += " It can leave out 0 in some steps by chance. Only the last step has a verdict."
    caption += " A dotted line marks the first step of a change." * bool(change_steps)
    if len(cells) == 1 < len(all_cells):
        caption += f" This is one of {len(all_cells):,} cells: {tables.describe_cell(cells[0])}."
    elif len(cells) < len(all_cells):
        caption += f" Only {len(cells)} of {len(all_cells):,} cells are shown."
    return Plot(f"{quantity} over steps {metric}", axes, caption + omitted_arms)


@style.use_style()
def plot_effects(tables: ExperimentTables, metrics: Sequence[str]) -> Plot | None:
    """Plot the final effects and intervals: a panel per metric, and a row per cell and arm."""
    arms = tables.arms[1:][:MAX_EFFECT_ROWS]
    if not metrics or not arms:
        return None
    cells = sample_evenly(tables.sort_cells(), MAX_EFFECT_ROWS // len(arms))
    pairs, labels = [(cell, arm) for arm in arms for cell in cells], []
    for cell, arm in pairs:
        parts = [arm] if len(arms) > 1 or len(tables.cells) == 1 else []
        parts += [", ".join(tables.format_cell_values(cell))] if len(cells) > 1 else []
        labels.append(": ".join(parts))
    labels, y = truncate_uniquely(labels, 44), np.arange(len(pairs))
    header = truncate(", ".join(tables.key_labels.values()), 44)
    left, height = 0.3 + style.estimate_width([*labels, header]), 0.85 + 0.21 * len(pairs)
    columns = count_columns(len(metrics))
    grid = style.create_grid(len(metrics), columns, height, (0, 0.38, 0.35, 0.3), left)
    colours = [get_arm_style(tables, arm)["color"] for _, arm in pairs]
    for index, (axes, metric) in enumerate(zip(grid, metrics, strict=True)):
        rows = tables.get_final_rows("effect", metric).set_index(["cell", "arm"]).loc[pairs]
        fills = np.where(rows["verdict"].isin(_SIGNIFICANT_VERDICTS), colours, "#ffffff")
        axes.hlines(y, rows["low"], rows["high"], colours, lw=1.6)
        axes.scatter(rows["value"], y, 20, list(fills), edgecolors=colours, lw=1.1, zorder=3)
        set_value_axis(axes, "effect", metric, "x")
        axes.locator_params("x", nbins=3)
        axes.margins(x=0.08)
        axes.set_title(truncate(get_label(metric), 32), loc="left", fontsize=8.5, weight="bold")
        style.set_rows(axes, labels, show_labels=index % columns == 0)
    if len(cells) > 1:
        right, top = (left - 0.1) / style.GRID_WIDTH, grid[0].get_position().y1
        axes.figure.text(right, top, header, size=8, style="italic", ha="right", va="bottom")
    caption = (
        "The effects in the last step: the arm minus the baseline. A line is the 95% interval, if "
        "there is one. A dot is filled if the verdict, which allows for the number of comparisons, "
        "is higher or lower."
    )
    caption += " Effects on shares are in percentage points." * any(map(is_share, metrics))
    if len(pairs) < (count := len(tables.cells) * (len(tables.arms) - 1)):
        caption += f" Only {len(pairs)} of the {count:,} combinations of cell and arm are shown."
    if len(cells) == 1 < len(tables.cells):
        caption += f" The cell is {tables.describe_cell(cells[0])}."
    return Plot("effects", axes, caption, wide=True)

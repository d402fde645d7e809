"""Plots of an experiment's final values across its sweep: curves, heat maps and scatters."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tieform.report import formatting
from tieform.report.experiment_tables import ExperimentTables, Quantity, format_setting, is_share
from tieform.report.figures import style
from tieform.report.figures.experiment import (
    MAX_ARMS,
    count_columns,
    describe_delta,
    get_arm_style,
    get_axis_label,
    sample_evenly,
    select_arms,
    set_value_axis,
)
from tieform.report.figures.style import BLACK, GREY, HEIGHT, WIDTH, Plot
from tieform.report.formatting import get_label, quote, truncate, truncate_uniquely
from tieform.simulation.experiments import verdicts

MAX_LEVELS, MAX_ERROR_BARS = MAX_ARMS, 25
MAX_KEYS, MAX_TICKS, MAX_ANNOTATED_LEVELS, MAX_VECTOR_POINTS = 9, 8, 7, 300
_INCONCLUSIVE_VERDICTS = [
    verdicts.NOT_SIGNIFICANT,
    verdicts.INSUFFICIENT_PAIRS,
    verdicts.SINGLE_PAIR,
]
_INCONCLUSIVE_LABEL = "no clear effect, or too few replicates to tell"


class _Curve(NamedTuple):
    label: str
    rows: pd.DataFrame
    line_style: dict[str, Any]


@style.use_style()
def plot_sweep(
    tables: ExperimentTables, metric: str, quantity: Quantity, arm: str | None = None
) -> Plot | None:
    """Plot curves for one swept key, a heat map for a grid of two, or else a scatter per key.

    A heat map or a scatter shows one `arm`: by default, the first that has the quantity.
    """
    key_count = len(tables.key_labels)
    arm = (arm or tables.get_arms(quantity)[0]) if key_count > 1 else None
    values = tables.get_final_rows(quantity, metric, arm)["value"]
    if key_count == 0 or not values.min() < values.max():
        return None
    if arm is None:
        axes, details = _draw_arm_curves(tables, metric, quantity)
    else:
        draw = _draw_heat_map if is_two_key_grid(tables) else _draw_scatters
        axes, details = draw(tables, metric, quantity, arm)
    caption = _describe_final_values(tables, metric, quantity, arm) + details
    wide = arm is not None and not is_two_key_grid(tables)
    return Plot(f"{quantity} swept {metric} {arm or ''}", axes, caption, wide)


@style.use_style()
def plot_grid_curves(
    tables: ExperimentTables, metric: str, quantity: Quantity, arm: str | None = None
) -> Plot | None:
    """Plot a grid of two keys as curves against the first, one for each value of the second.

    It shows one `arm`: by default, the first that has the quantity.
    """
    arm = arm or tables.get_arms(quantity)[0]
    values = tables.get_final_rows(quantity, metric, arm)["value"]
    if not is_two_key_grid(tables) or not values.min() < values.max():
        return None
    axes, details = _draw_level_curves(tables, metric, quantity, arm)
    caption = _describe_final_values(tables, metric, quantity, arm) + details
    return Plot(f"{quantity} curves {metric} {arm}", axes, caption)


def is_two_key_grid(tables: ExperimentTables) -> bool:
    """Return whether the cells are all combinations of the values of exactly two keys."""
    return len(tables.key_labels) == 2 and not tables.sampled_keys


def _describe_final_values(
    tables: ExperimentTables, metric: str, quantity: Quantity, arm: str | None
) -> str:
    of_arm = f" of {quote(arm)}" if arm and tables.has_arms else ""
    caption = f"{get_label(metric)}: the {quantity}{of_arm} in the last step."
    return caption + f" {describe_delta(metric)}" * (quantity == "effect")


def _find_inconclusive(rows: pd.DataFrame) -> Any:
    """Return a mask of the effects that may be due to chance. Means have no verdict."""
    if "verdict" not in rows:
        return np.zeros(len(rows), bool)
    return rows["verdict"].isin(_INCONCLUSIVE_VERDICTS).to_numpy()


def _is_numeric(settings: pd.Series) -> bool:
    return settings.dtype.kind in "if"


def _encode_levels(settings: pd.Series) -> tuple[Any, Any]:
    """Return codes and levels. Numeric levels are sorted; others are in order of appearance."""
    return pd.factorize(settings, sort=_is_numeric(settings))


def _set_level_ticks(axes: Axes, levels: Any, max_characters: int) -> None:
    labels = [format_setting(level) for level in levels]
    tick_count = min(MAX_TICKS, max(3, max_characters // (1 + max(map(len, labels)))))
    ticks = range(0, len(labels), math.ceil(len(labels) / tick_count))
    axes.set_xticks(ticks, truncate_uniquely(labels[:: ticks.step], max_characters // len(ticks)))


def _set_sweep_axis(axes: Axes, settings: pd.Series, max_characters: int) -> Any:
    """Set the x ticks for a swept key, and return each cell's x coordinate."""
    if _is_numeric(settings):
        style.set_scales(axes, "integer" if settings.dtype.kind == "i" else "linear", None)
        return settings.to_numpy(float)
    codes, levels = _encode_levels(settings)
    _set_level_ticks(axes, levels, max_characters)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    return codes


def _draw_curves(
    tables: ExperimentTables,
    metric: str,
    quantity: Quantity,
    curves: Sequence[_Curve],
    legend_title: str | None,
) -> tuple[Axes, str]:
    """Draw `curves` against the first swept key. A `legend_title` of None omits the legend."""
    key, label = next(iter(tables.key_labels.items()))
    settings, axes = tables.cells[key], style.create_chart(label, get_axis_label(quantity, metric))
    x, is_numeric = _set_sweep_axis(axes, settings, 54), _is_numeric(settings)
    point_count = len(curves[0].rows)
    is_sparse, rasterized = point_count <= MAX_ERROR_BARS, point_count > MAX_VECTOR_POINTS
    use_error_bars = is_sparse or not is_numeric
    entries, has_intervals = [], False
    for index, curve in enumerate(curves):
        rows = curve.rows.assign(x=x[curve.rows["cell"].to_numpy()]).sort_values("x")
        curve_x = rows["x"] + (0 if is_numeric else 0.09 * (index - (len(curves) - 1) / 2))
        options: Any = curve.line_style | {"rasterized": rasterized}
        markers: Any = {"marker": options.pop("marker"), "ms": 4.5 if is_sparse else 2}
        (line,) = axes.plot(curve_x, rows["value"], ls="-" * is_numeric, **markers, **options)
        entries.append((line, curve.label))
        if use_error_bars:
            axes.vlines(curve_x, rows["low"], rows["high"], lw=1.2, **options)
        else:
            axes.fill_between(curve_x, rows["low"], rows["high"], alpha=0.2, lw=0, **options)
        has_intervals |= bool(rows["low"].notna().any())
    set_value_axis(axes, quantity, metric)
    if legend_title is not None:
        style.add_legend(axes, entries, legend_title)
    mark = "An upright line" if use_error_bars else "A band"
    return axes, f" {mark} is the 95% interval." * has_intervals


def _draw_arm_curves(tables: ExperimentTables, metric: str, quantity: Quantity) -> tuple[Axes, str]:
    arms, omitted_arms = select_arms(tables, quantity)
    curves = [
        _Curve(arm, tables.get_final_rows(quantity, metric, arm), get_arm_style(tables, arm))
        for arm in arms
    ]
    axes, details = _draw_curves(tables, metric, quantity, curves, "" if tables.has_arms else None)
    return axes, details + omitted_arms


def _draw_level_curves(
    tables: ExperimentTables, metric: str, quantity: Quantity, arm: str
) -> tuple[Axes, str]:
    """Draw a curve for each level of the second swept key, or for `MAX_LEVELS` of them."""
    _, (key, label) = tables.key_labels.items()
    codes, levels = _encode_levels(tables.cells[key])
    rows = tables.get_final_rows(quantity, metric, arm)
    curves = [
        _Curve(format_setting(levels[code]), rows[codes == code], style.get_line_style(index))
        for index, code in enumerate(sample_evenly(range(len(levels)), MAX_LEVELS))
    ]
    axes, details = _draw_curves(tables, metric, quantity, curves, label)
    details = f" Each colour is one value of {truncate(label, 48)}.{details}"
    if len(curves) < len(levels):
        details += f" Only {len(curves)} of its {len(levels):,} values are shown."
    return axes, details


def _draw_heat_map(
    tables: ExperimentTables, metric: str, quantity: Quantity, arm: str
) -> tuple[Axes, str]:
    rows = tables.get_final_rows(quantity, metric, arm)
    (x, x_levels), (y, y_levels) = (_encode_levels(tables.cells[key]) for key in tables.key_labels)
    matrix = np.full((len(y_levels), len(x_levels)), np.nan)
    matrix[y, x] = values = rows["value"].to_numpy()
    y_ticks = sample_evenly(range(len(y_levels)), MAX_TICKS)
    y_tick_labels = truncate_uniquely((format_setting(y_levels[tick]) for tick in y_ticks), 16)
    left, limit = 0.45 + style.estimate_width(y_tick_labels), np.nanmax(abs(values))
    axes = style.create_axes(WIDTH, HEIGHT, (left, 0.5, 0.95, 0.28))
    diverging = {"cmap": "PuOr_r", "vmin": -limit, "vmax": limit}
    colours: dict[str, Any] = diverging if quantity == "effect" else {"cmap": "viridis"}
    image = axes.imshow(matrix, origin="lower", aspect="auto", interpolation="nearest", **colours)
    x_label, y_label = tables.key_labels.values()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(get_axis_label(quantity, metric), loc="left", fontsize=9)
    axes.grid(False)
    _set_level_ticks(axes, x_levels, int(14 * (WIDTH - left - 0.95)))
    axes.set_yticks(y_ticks, y_tick_labels)
    colour_bar = axes.figure.add_axes((0.815, 0.5 / HEIGHT, 0.03, 1 - 0.78 / HEIGHT))
    axes.figure.colorbar(image, colour_bar)
    style.set_scales(colour_bar, None, "share" if is_share(metric) else "linear")
    inconclusive, details = _find_inconclusive(rows), ""
    if max(matrix.shape) <= MAX_ANNOTATED_LEVELS:
        scale, unit = (100, "%") if is_share(metric) else (1, "")
        for cell in np.flatnonzero(np.isfinite(values)):
            text = formatting.format_number(scale * values[cell], 2) + unit
            text = f"({text})" if inconclusive[cell] else text
            luminance = np.dot(image.to_rgba(values[cell])[:3], (0.3, 0.6, 0.1))
            colour = "white" if luminance < 0.55 else BLACK
            axes.text(x[cell], y[cell], text, c=colour, size=7, ha="center", va="center")
        details = f" Brackets mean {_INCONCLUSIVE_LABEL}." if inconclusive.any() else ""
    elif inconclusive.any():
        size = min(3.5, 80 / max(matrix.shape))
        axes.plot(x[inconclusive], y[inconclusive], "o", c=GREY, ms=size, rasterized=True)
        details = f" A dot means {_INCONCLUSIVE_LABEL}."
    return axes, details + " A blank cell has no value." * bool(np.isnan(values).any())


def _draw_scatters(
    tables: ExperimentTables, metric: str, quantity: Quantity, arm: str
) -> tuple[Axes, str]:
    rows, keys = tables.get_final_rows(quantity, metric, arm), list(tables.key_labels)[:MAX_KEYS]
    y, inconclusive = rows["value"].to_numpy(), _find_inconclusive(rows)
    colour, columns = get_arm_style(tables, arm)["color"], count_columns(len(keys))
    is_dense = len(y) > MAX_VECTOR_POINTS
    options: Any = {"ms": 2, "alpha": 0.35, "rasterized": True} if is_dense else {"ms": 4}
    grid = style.create_grid(len(keys), columns, 2.6, (0, 0.5, 0.25, 0.12), left=0.9)
    for index, (axes, key) in enumerate(zip(grid, keys, strict=True)):
        x = _set_sweep_axis(axes, tables.cells[key], 40)
        axes.plot(x[inconclusive], y[inconclusive], "o", mfc="none", mec=GREY, mew=0.8, **options)
        axes.plot(x[~inconclusive], y[~inconclusive], "o", c=colour, **options)
        if key not in tables.sampled_keys:
            means = pd.Series(y).groupby(x).mean()
            line = "-" if _is_numeric(tables.cells[key]) else ""
            axes.plot(means.index, means, c=style.COLOURS[5], ls=line, marker="_", ms=12, mew=1.6)
        set_value_axis(axes, quantity, metric)
        axes.set_xlabel(tables.key_labels[key])
        if index % columns == 0:
            axes.set_ylabel(get_axis_label(quantity, metric), fontsize=8)
        else:
            axes.tick_params(labelleft=False)
    details = (
        " Each panel shows every cell as a dot, against one of the swept keys. A key matters where "
        "the dots follow a slope or a curve."
    )
    if set(keys) - set(tables.sampled_keys):
        details += " A red mark is the average over the other keys."
    details += f" A grey ring means {_INCONCLUSIVE_LABEL}." * bool(inconclusive.any())
    if len(keys) < len(tables.key_labels):
        details += f" Only the first {len(keys)} of {len(tables.key_labels)} keys are shown."
    return axes, details

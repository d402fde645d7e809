"""The `measure` function."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tieform.analysis import measurement
from tieform.analysis.diagnostics import (
    get_ambiguous_time_column,
    list_data_warnings,
    list_history_notes,
    list_missing_code_notes,
)
from tieform.analysis.dynamics import SeriesOptions
from tieform.analysis.measurement import Measurement
from tieform.analysis.metrics.names import NUMERIC_METRICS, parse_metric_name
from tieform.analysis.metrics.registry import get_metrics, undefined_metric
from tieform.analysis.periods import build_periods
from tieform.api.request import (
    AttributeOption,
    AuditCallback,
    NetworkLike,
    Request,
    list_attribute_hints,
    load_network,
    resolve_attribute,
)
from tieform.core.plugins import PluginPaths, load_plugins
from tieform.core.progress import log_notes, track_stages
from tieform.network.spells import is_panel, list_event_times


def measure(
    network: NetworkLike,
    *,
    attribute: AttributeOption = None,
    metrics: str | Sequence[str] = (),
    every: str | float | None = None,
    snapshots: int | None = None,
    window: bool = False,
    seed: int = 0,
    out: str | Path | None = None,
    force: bool = False,
    report: bool = True,
    plugins: PluginPaths = (),
    progress: bool | None = None,
    on_read: AuditCallback = None,
    **reading: Any,
) -> Measurement:
    """Compute the metrics of a network and, if it has times, of its snapshots.

    Args:
        network: A data file, a list with a file for each wave, a run directory, a `Network`, a
            `Run`, a graph or a DataFrame.
        attribute: The attribute that groups agents, or False. By default the only candidate.
        metrics: Compute only these, for the whole network and for each snapshot.
        every: The time between snapshots, such as "week", "2 months" or 5.
        snapshots: Alternatively, the number of evenly spaced snapshots. By default 10.
        window: Whether a snapshot holds only its own period's ties, rather than all so far.
        seed: The seed of the sampled metrics of a large network.
        out: The output directory. Without it nothing is written.
        force: Replace an earlier result in `out`.
        report: Whether `out` gets `report.html` and its plots.
        plugins: Python files that define metrics.
        progress: Whether to show a progress bar. By default, only in a terminal.
        on_read: Called with the network's `audit`, before any note is logged.
        **reading: The options of `tieform.read`.

    Returns:
        The metrics, the distributions and the time series. If ties end or values change, the
        metrics are those of the last state or, for a file of spells, of every tie that ever
        existed. The snapshots of a panel are its waves.

    Raises:
        TieformError: If an argument or a file is invalid, or `out` cannot be written.

    Example:
        >>> import networkx as nx
        >>> result = measure(nx.karate_club_graph(), attribute="club")
        >>> result.metrics["diameter"], round(result.metrics["assortativity"], 2)
        (5, 0.72)
    """
    plugins = load_plugins(plugins)
    request = Request("measure", [network], reading, seed, out, force, report, on_read, plugins)
    last_step = getattr(getattr(network, "model", network), "current_step", None)
    network = load_network(network, reading)
    if last_step is not None:  # a `Run` or a `Model`
        network = replace(network, last_step=last_step)
    grouping = resolve_attribute(network, attribute, measurement.find_grouping_attribute(network))
    selected = [metrics] if isinstance(metrics, str) else list(metrics or ())
    names = series_names = list(dict.fromkeys(["nodes", "edges", *selected]))
    window = window and not is_panel(network)  # each wave holds only its own ties already
    if not selected:
        names = measurement.list_measure_metrics(network, grouping)
        series_names = measurement.list_series_metrics(network, grouping, window)
    has_series = window or every is not None or snapshots is not None
    if network.node_time is not None:
        is_ambiguous = network.history is None and get_ambiguous_time_column(network)
        has_clear_times = bool(list_event_times(network)) and not is_ambiguous
        has_series = has_series or has_clear_times or reading.get("time") is not None
    series_options, stage_count = None, len(names)
    if has_series:
        periods = build_periods(network, every, snapshots)
        series_options = SeriesOptions(periods, series_names, window)
        stage_count += len(periods.edges) - 1
    with track_stages("Measuring", stage_count, progress) as advance:
        result = measurement.measure_network(
            network, grouping, names, seed, advance, series_options
        )
    request.emit_audits(network)
    notes = list_data_warnings(result.network, has_series, window, measuring=True)
    notes += [*list_history_notes(network), *result.notes]
    notes += list_missing_code_notes(network, _list_numeric_metric_attributes(names, grouping))
    if result.no_growth_reason:
        notes.append(result.no_growth_reason)
    if grouping is None and undefined_metric in get_metrics(selected, network, None).values():
        notes.append("A metric about groups is left empty. Name the groups with --attribute.")
    elif attribute is None and grouping is None and not selected:
        notes += list_attribute_hints(network, "measured")
    result = replace(result, notes=log_notes(notes))
    if out is not None:
        command = request.format_command(
            attribute=attribute if grouping is None else grouping,
            metric=selected,
            every=every,
            snapshots=snapshots,
            window=window or None,
        )
        _write_measurement(result, request, command)
    return result


def _list_numeric_metric_attributes(names: Sequence[str], grouping: str | None) -> list[str]:
    """Return the attributes that the numeric metrics among `names` summarise."""
    parsed = map(parse_metric_name, names)
    used = (attribute or grouping for metric, _, attribute in parsed if metric in NUMERIC_METRICS)
    return [name for name in dict.fromkeys(used) if name]


def _write_measurement(result: Measurement, request: Request, command: str) -> None:
    values = pd.Series(result.metrics, dtype=object).rename_axis("metric")
    tables = {"metrics": values.reset_index(name="value"), "series": result.series, **result.tables}
    with request.write_output(summarise_measurement(result), **tables) as directory:
        if request.report:
            from tieform.report.measure import write_measure_report

            title, seed = request.title, request.seed
            write_measure_report(directory, result, title=title, command=command, seed=seed)


def summarise_measurement(result: Measurement) -> dict[str, Any]:
    """Return the content of `measure --json`."""
    trend, densification = result.diameter_trend, result.densification
    return result.metrics | {
        "directed": result.network.directed,
        "attribute": result.attribute,
        "power_law": result.power_laws,
        "densification_exponent": densification and densification.exponent,
        "diameter_trend": trend and trend.verdict,
        "series": result.series,
        **({"waves": result.waves} if result.waves else {}),
        "audit": result.network.audit,
        "notes": result.notes,
    }

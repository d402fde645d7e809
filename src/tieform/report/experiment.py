"""The report, card and plots of `experiment`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tieform.network.audit import format_count
from tieform.report import document
from tieform.report import experiment_text as text
from tieform.report.document import Card, Headlines, Section, Table
from tieform.report.experiment_tables import ExperimentTables, Quantity, format_setting, is_share
from tieform.report.figures.experiment import plot_effects, plot_trajectories
from tieform.report.figures.style import PlotFactories, create_first_plot
from tieform.report.figures.sweep import is_two_key_grid, plot_grid_curves, plot_sweep
from tieform.report.formatting import get_label, quote, truncate
from tieform.simulation.experiments.panel_caveats import list_panel_caveats
from tieform.simulation.experiments.results import Results
from tieform.simulation.experiments.verdicts import IDENTICAL_PAIRS, UNDEFINED_EFFECT

MAX_PLOTTED_METRICS, MAX_FINDINGS, MAX_SWEEP_PLOTS, MAX_ROWS = 6, 40, 12, 60
_TITLE = "An experiment"
_VERDICTS_WITHOUT_INTERVAL = (IDENTICAL_PAIRS, UNDEFINED_EFFECT)


def write_experiment_report(directory: Path, results: Results, *, title: str, command: str) -> Path:
    """Write the report of an experiment in a directory that contains its `experiment.yaml`."""
    tables, source = ExperimentTables(results), (directory / "experiment.yaml").read_text("utf-8")
    listing = document.build_listing_section("The experiment", source, "experiment.yaml")
    sections = [*_build_result_sections(results, tables), _build_failure_section(results, tables)]
    return document.write_document(
        directory,
        [*sections, listing],
        kind=_TITLE,
        title=title,
        description=" ".join(_list_descriptions(results)),
        headlines=_build_headlines(results, tables),
        notes=results.notes,
        command=command,
    )


def build_experiment_card(results: Results) -> Card:
    """Build a card of the final effects or, without arms, the final means."""
    tables, table = ExperimentTables(results), None
    paragraphs = [truncate(description, 800) for description in _list_descriptions(results)]
    if len(results.failures):
        paragraphs.append(
            "Some runs failed, and .failures says why. Any others may not be typical."
        )
    if metrics := _rank_metrics(tables):
        rows, caption = _select_final_rows(tables, metrics), "These are for the last step."
        if tables.has_arms and any(map(is_share, metrics)):
            caption += " Effects on shares are in percentage points."
        caption = f"{caption} {text.describe_correction(tables)}".strip()
        table = replace(_build_final_table(tables, rows), caption=caption)
        table = table.truncate(".effects" if tables.has_arms else ".means", len(rows))
    plot = create_first_plot(_list_plots(tables))
    return Card(_TITLE, _build_headlines(results, tables), table, plot, paragraphs, results.notes)


def list_experiment_plots(results: Results) -> PlotFactories:
    """Return the plots of the final effects, and of each metric by step and across the sweep."""
    return _list_plots(ExperimentTables(results))


def _list_plots(tables: ExperimentTables) -> PlotFactories:
    ranked, is_swept, plots = _rank_metrics(tables), bool(tables.key_labels), PlotFactories()
    if tables.has_arms and ranked:
        plotted = tables.select_varying("effect", ranked) or ranked
        plots["effects"] = partial(plot_effects, tables, plotted[:MAX_PLOTTED_METRICS])
    plot_types: list[tuple[bool, str, Any, str]] = [
        (is_swept, "sweep.", plot_sweep, "mean"),
        (True, "", plot_trajectories, "mean"),
        (tables.has_arms, "effect.", plot_trajectories, "effect"),
        (tables.has_arms and is_swept, "sweep.effect.", plot_sweep, "effect"),
        (is_two_key_grid(tables), "curves.", plot_grid_curves, "mean"),
        (tables.has_arms and is_two_key_grid(tables), "curves.effect.", plot_grid_curves, "effect"),
    ]
    return plots | {
        prefix + metric: partial(plot, tables, metric, quantity)
        for is_available, prefix, plot, quantity in plot_types
        for metric in [*ranked, *tables.metrics]
        if is_available
    }


def _rank_metrics(tables: ExperimentTables) -> list[str]:
    """Return the non-redundant metrics: first those that an arm affects, then those that vary."""
    if not tables.metrics:
        return []
    metrics = tables.select_nonredundant_metrics()
    affected = tables.select_varying("effect", metrics)
    finals = {metric: tables.get_final_rows("mean", metric)["value"] for metric in metrics}
    return sorted(metrics, key=lambda name: (name not in affected, finals[name].nunique() < 2))


def _list_descriptions(results: Results) -> list[str]:
    """Return the descriptions of the experiment and of its scenario, which may list misses."""
    experiment, scenario = results.design.settings.description, results.design.scenario.description
    return list(filter(None, [experiment, scenario and f"The scenario: {scenario}"]))


def _build_headlines(results: Results, tables: ExperimentTables) -> Headlines:
    counts = {
        "Runs": results.runs,
        "Cells": len(tables.cells),
        "Arms, with the baseline": len(tables.arms),
        "Replicates": results.design.settings.replicates,
        "Failed runs": len(results.failures),
    }
    return {label: f"{count:,}" for label, count in counts.items() if count}


def _build_result_sections(results: Results, tables: ExperimentTables) -> Iterator[Section]:
    failure_count, paragraphs = len(results.failures), []
    if not tables.metrics:
        cause = "Every run failed" if failure_count == results.runs else "No metric has a value"
        yield Section("What was found", [f"{cause}, so there are no results."])
        return
    if failure_count:
        paragraphs.append(
            f"{failure_count:,} of the {results.runs:,} runs failed, and are listed below. The "
            "findings are of the others, which may not be typical."
        )
    metrics = tables.select_nonredundant_metrics()
    rows = _select_final_rows(tables, metrics)
    paragraphs.append(_describe_design(tables, metrics != tables.metrics))
    paragraphs += list_panel_caveats(results.design, results.means)
    yield from _build_finding_sections(tables, metrics, paragraphs)
    yield Section("How sure this is", list(text.describe_uncertainty(tables, rows)))
    yield from _build_figure_sections(tables, metrics)
    yield Section("The last step in numbers", tables=[_build_final_table(tables, rows)])


def _describe_design(tables: ExperimentTables, has_redundant_shares: bool) -> str:
    steps = {variants[0].scenario["steps"] for variants in tables.design.cells}
    paragraph = f"The findings are for the last step{f', step {min(steps):,}' * (len(steps) == 1)}."
    if tables.has_arms:
        paragraph += (
            " The baseline is the scenario without any arm’s change. Each run of an arm is paired "
            "with a run of the baseline that has the same seed, and an effect is the mean "
            "difference within those pairs."
        )
    if keys := truncate(", ".join(tables.key_labels), 300):
        paragraph += f" A cell is one setting of what was swept: {keys}."
    if has_redundant_shares:
        paragraph += " Of two groups, only one’s shares are given: the other has the rest."
    return paragraph


def _describe_limit(items: Sequence[str], limit: int, noun: str, verb: str = "plotted") -> str:
    sentence = f"Of {len(items):,} {noun}, only the first {limit} are {verb}."
    return f"{sentence} The CSV files have them all." if len(items) > limit else ""


def _build_finding_sections(
    tables: ExperimentTables, metrics: list[str], paragraphs: list[str]
) -> Iterator[Section]:
    arms = tables.arms[1:]
    described = metrics[: max(MAX_PLOTTED_METRICS, MAX_FINDINGS // max(1, len(arms)))]
    max_arms = MAX_FINDINGS // len(described)
    if not arms:
        paragraphs += [text.describe_mean(tables, metric) for metric in described]
    paragraphs.append(_describe_limit(metrics, len(described), "metrics", "put into words"))
    paragraphs.append(_describe_limit(arms, max_arms, "arms", "put into words"))
    yield Section("What was found", paragraphs)
    for arm in arms[:max_arms]:
        findings = [text.describe_effect(tables, metric, arm) for metric in described]
        findings += [text.describe_top_share_effect(tables, metric, arm) for metric in described]
        yield Section(f"The effect of {quote(arm)}", [text.describe_arm(tables, arm), *findings])


def _build_figure_sections(tables: ExperimentTables, metrics: list[str]) -> Iterator[Section]:
    varying = tables.select_varying("mean", metrics)
    affected = tables.select_varying("effect", metrics)
    means, effects, paragraphs = varying[:MAX_PLOTTED_METRICS], affected[:MAX_PLOTTED_METRICS], []
    if tables.design.settings.replicates > 1 and means:
        paragraphs.append(
            "A band shows how well the mean is known. Single runs vary more than that."
        )
    if constant := [get_label(metric) for metric in metrics if metric not in varying]:
        labels = truncate("; ".join(constant), 400)
        paragraphs.append(f"Not plotted, since they never vary or have no value: {labels}.")
    paragraphs.append(_describe_limit(varying, MAX_PLOTTED_METRICS, "metrics that vary"))
    yield Section("Step by step", paragraphs, [plot_trajectories(tables, name) for name in means])

    limit_note = _describe_limit(affected, MAX_PLOTTED_METRICS, "metrics that differ within pairs")
    plots = [plot_trajectories(tables, metric, "effect") for metric in effects]
    yield Section("The effects", [limit_note], [plot_effects(tables, effects), *plots])

    arms, plots = tables.arms[1:], []
    is_plot_per_arm = len(tables.key_labels) > 1  # with one key, a plot has a curve for each arm
    max_arms = MAX_SWEEP_PLOTS // max(1, len(effects)) if is_plot_per_arm else 1
    plotters = (plot_sweep, plot_grid_curves)
    for metric in dict.fromkeys([*means, *effects]):
        if metric in means:
            plots += [plot(tables, metric, "mean") for plot in plotters]
        if metric in effects:
            for arm in arms[:max_arms]:
                plots += [plot(tables, metric, "effect", arm) for plot in plotters]
    limit_note = _describe_limit(arms, max_arms, "arms") if is_plot_per_arm else ""
    yield Section("Across the sweep", [limit_note], plots)


def _select_final_rows(tables: ExperimentTables, metrics: list[str]) -> pd.DataFrame:
    """Return the last step's effects or, without arms, its means."""
    quantity: Quantity = "effect" if tables.has_arms else "mean"
    return pd.concat(tables.get_final_rows(quantity, metric) for metric in metrics)


def _build_final_table(tables: ExperimentTables, final_rows: pd.DataFrame) -> Table:
    has_arms, rows = tables.has_arms, []
    for row in final_rows[:MAX_ROWS].to_dict("records"):
        texts = text.format_row(row)
        cells = [get_label(row["metric"]), *(format_setting(row[key], 60) for key in tables.cells)]
        if has_arms:
            cells += [truncate(row["arm"]), texts["baseline"], texts["mean"]]
        interval = "" if row.get("verdict") in _VERDICTS_WITHOUT_INTERVAL else texts["interval"]
        cells += [texts["value"], interval or "—", f"{row['replicates']:,}"]
        rows.append([*cells, row["verdict"]] if has_arms else cells)
    header, file_name = ["Metric", *tables.key_labels.values()], "means.csv"
    if has_arms:
        header += ["Arm", "Baseline", "With the arm", "Effect", "95% interval", "Pairs", "Finding"]
        numeric, file_name = range(len(header) - 6, len(header) - 1), "effects.csv"
    else:
        header += ["Mean", "95% interval", "Runs"]
        numeric = range(len(header) - 3, len(header))
    caption = f"{file_name} has every step."
    if len(final_rows) > MAX_ROWS:
        caption = f"The first {MAX_ROWS} of {len(final_rows):,} rows. {file_name} has them all."
    if has_arms and any(map(is_share, final_rows["metric"].unique())):
        caption += " Effects on shares are in percentage points here, and fractions there."
    return Table(header, rows, numeric, caption)


def _build_failure_section(results: Results, tables: ExperimentTables) -> Section:
    if results.failures.empty:
        return Section("Failed runs")
    rows = [
        [
            truncate(row["error"], 300),
            *(format_setting(row[key]) for key in results.swept),
            *(truncate(row[column]) for column in ("arm", "replicate", "seed")),
        ]
        for row in results.failures[:MAX_ROWS].to_dict("records")
    ]
    keys = [tables.key_labels.get(key, truncate(key)) for key in results.swept]
    summary = f"{format_count(len(results.failures), 'run')} failed. failures.csv lists every one"
    summary += f", and here are the first {MAX_ROWS}." if len(results.failures) > MAX_ROWS else "."
    table = Table(["Error", *keys, "Arm", "Replicate", "Seed"], rows)
    return Section("Failed runs", [summary], tables=[table])

"""The commands about networks, from `measure` to `export`."""

from pathlib import Path
from typing import Any

from tieform.api.serialisation import format_command
from tieform.cli import options
from tieform.cli.options import Invocation, define_command, make_argument, make_flag, make_option
from tieform.cli.output import print_json, print_table

TOP_RULE_COUNT = 5  # printed in addition to the named rules
TIE_COLUMNS = ("tie_count", "tie_support", "tie_surprise", "local_tie_surprise")
AGENT_COLUMNS = ("support", "confidence", "surprise", "local_surprise")
SYNTH_METRICS = ("nodes", "edges", "mean_degree", "average_clustering", "effective_diameter")

METRICS_HELP = "Compute only this metric, also for each snapshot. Can be repeated."
SUPPORT_HELP = "The minimum share of all agents who followed a rule. By default 0.01."
CONFIDENCE_HELP = "The minimum share of those who met its precondition. By default 0."
INTERMEDIARIES_HELP = "The maximum number of intermediate agents, up to 3. By default 2."
FIT_SET_HELP = "Fix a parameter (appeal=1) or search a range (power=0..5)."


@define_command(
    options.WAVES,
    options.make_attribute_option(),
    make_option("metrics", list[str], "NAME", METRICS_HELP, "--metric"),
    make_option("every", str, "PERIOD", "The time between snapshots: week, '2 months', 5."),
    make_option("snapshots", int, "N", "Or their number, evenly spaced. By default 10."),
    make_flag("window", "Let a snapshot hold only its own period's ties."),
    options.SEED,
    options.PLUGINS,
    *options.OUTPUT,
    *options.READING,
)
def measure(invocation: Invocation) -> None:
    """Measure a network's structure, and how it changed."""
    result = invocation.call_on_networks()
    if invocation.as_json:
        from tieform.api.measure import summarise_measurement

        print_json(summarise_measurement(result))
        return
    if result.attribute:
        print(f"Agents are grouped by {result.attribute!r}.\n")
    rows, has_selection = [], "metrics" in invocation.arguments
    for name, value in result.values.items():
        if isinstance(value, dict):
            if has_selection:
                rows += [(f"{name}.{group}", number) for group, number in value.items()]
        elif name != "assortativity" or result.attribute or has_selection:
            rows.append((name, value))
    if "power_law_exponent" in result.values:
        power_law = result.power_laws["degree"]
        verdict = "too little data" if power_law is None else power_law.log_normal.verdict
        rows.append(("power law beside a log-normal", verdict))
    if fit := result.densification:
        rows += [("densification_exponent", fit.exponent), ("its R squared", fit.r_squared)]
    if trend := result.diameter_trend:
        rows.append(("diameter_trend", trend.verdict))
    print_table(["metric", "value"], rows)
    print()
    if waves := result.waves:
        cells = [[str(row["wave"]), *list(row.values())[1:]] for row in waves]
        print_table(list(waves[0]), cells)
        print()
    invocation.print_destination()


@define_command(
    options.NETWORK,
    make_option("size", int, "N", "List the members of the best community of this size."),
    options.SEED,
    *options.OUTPUT,
    *options.READING,
)
def communities(invocation: Invocation) -> None:
    """Find the best community of each size."""
    result = invocation.call_on_networks()
    if invocation.as_json:
        print_json(result.summarise())
        return
    table = result.profile.table
    best = table.loc[table.groupby(table["size"].map(int.bit_length))["conductance"].idxmin()]
    print("The best community in each range of sizes. Lower conductance is better.")
    print_table(["size", "conductance"], zip(best["size"], best["conductance"], strict=True))
    size = len(result.members())
    qualifier = "" if result.size in (None, size) else ", the nearest size that was found"
    print(f"\nmembers.csv lists the community of size {size:,}{qualifier}.")
    invocation.print_destination()


@define_command(
    options.NETWORK,
    make_option("min_support", float, "SHARE", SUPPORT_HELP),
    make_option("min_confidence", float, "SHARE", CONFIDENCE_HELP),
    make_option("intermediaries", int, "N", INTERMEDIARIES_HELP),
    make_option("nulls", int, "N", "Randomised networks for each null model. By default 10."),
    make_option("instances", str, "RULE", "List the ties that follow a rule, by number or name."),
    options.SEED,
    *options.OUTPUT,
    *options.READING,
)
def rules(invocation: Invocation) -> None:
    """Find which patterns come before a new tie more often than by chance."""
    result, rule = invocation.call_on_networks(), invocation.arguments.get("instances")
    if invocation.as_json:
        from tieform.api.rules import summarise_rules

        instances = {} if rule is None else {"instances": result.instances(rule)}
        print_json(summarise_rules(result) | instances)
        return
    table = result.table
    distinct = table[table["under"].isna()]
    print(f"{len(table):,} rules, of which {len(distinct):,} do not just repeat a simpler one.")
    if table.empty:
        print("None has so much support and confidence. See also the notes above.")
    else:
        is_printed = distinct["name"].notna() | (distinct["rule"].rank() <= TOP_RULE_COUNT)
        _print_rules(distinct[is_printed], has_verdicts=result.options.nulls > 0)
    if rule is not None:
        print(f"instances.csv lists the ties that follow rule {rule}.")
    invocation.print_destination()


def _print_rules(table: Any, has_verdicts: bool) -> None:
    table = table.assign(label=table["name"].fillna(table["sentence"]))
    by_tie = table[["rule", "label", *TIE_COLUMNS]].copy()
    if has_verdicts:
        by_tie["beyond chance"] = table["beyond_chance"].map({True: "yes", False: "not clearly"})
    for unit, rows in (("tie", by_tie), ("agent", table[["rule", "label", *AGENT_COLUMNS]])):
        print(f"\nCounted by {unit}:")
        print_table(["rule", "", *rows.columns[2:]], rows.itertuples(index=False))
    print(
        "\nSurprise is support over that by chance. Local surprise allows for when ties formed."
        "\nWhere few ties follow a rule, both can be high by chance. By agent, both tend to 1 where"
        "\nagents make many ties, so the verdict rests on ties."
    )


@define_command(
    options.NETWORK,
    options.MODELS,
    options.make_attribute_option("Its mixing is matched. By default none, or a run's only one."),
    make_option("set", list[str], "KEY=VALUE", f"{options.SET_HELP} {FIT_SET_HELP}"),
    options.BUDGET,
    make_option(
        "runs",
        int,
        "N",
        "The number of fresh seeds that score a model. By default 20, or 10 above 50,000 ties.",
    ),
    options.SEED,
    options.PLUGINS,
    *options.OUTPUT,
    *options.READING,
)
def fit(invocation: Invocation) -> None:
    """Find which behaviours could have grown a network."""
    if invocation.as_json:
        print_json(invocation.call_on_networks().summarise())
        return
    arguments = invocation.arguments
    _print_ranking(invocation.call_on_networks())
    invocation.print_destination()
    scenario_path = (arguments["out"] / "fitted.yaml").as_posix()
    command = format_command("run", [scenario_path], {"plugin": arguments.get("plugins")})
    print(f"To grow the first model: {command}")


def _print_ranking(result: Any) -> None:
    from tieform.analysis.comparison import DISTANCE_NAMES
    from tieform.report.fit import (
        SHORTENED_LEGEND,
        SHORTENED_MARK,
        describe_adequacy,
        describe_intervals,
        get_interval_label,
    )

    columns, rows, best = list(DISTANCE_NAMES), [], result.best
    print(describe_adequacy(result), end="\n\n")
    if result.attribute:
        print(f"The assortativity of {result.attribute!r} is {result.assortativity:.3f}.")
        columns.append("assortativity")
    print(
        "Lower is closer to the data, in degrees (ks_degree), clustering (ks_clustering) and\n"
        "clustering by degree (wre). Each figure is a mean over fresh seeds.\n"
    )
    for model in result.models:
        score = f"{model.means['score']:.3f}±{model.standard_deviations['score']:.3f}"
        means = (round(model.means[name], 3) for name in columns)
        name = model.name + SHORTENED_MARK * model.shortened
        rows.append([name, score, *means, len(model.missed)])
    print_table(["model", "score", *columns, "misses"], rows)
    if any(model.shortened for model in result.models):
        print(SHORTENED_LEGEND)
    heading = "First is" if result.adequate else "The closest, though not adequate, is"
    print(f"\n{heading} {best.name}. {best.description}")
    for name, value in best.parameters.items():
        bounds = best.plausible.get(name)
        suffix = f" ({get_interval_label(best)} {bounds[0]:g} to {bounds[1]:g})" if bounds else ""
        print(f"  {name} = {value}{suffix}")
    if explanation := describe_intervals(best):
        print(explanation)
    if names := ", ".join(best.equivalent_models):
        print(f"It cannot be told apart from {names}; the simplest comes first.")
    if best.estimate and best.estimate.reading:
        print(best.estimate.reading)
    print(*best.notes, "", sep="\n")


@define_command(
    make_argument("networks", list[Path], "Data files or run directories; the observed first."),
    options.make_attribute_option(),
    options.SEED,
    *options.OUTPUT,
    make_option("nodes", list[str], "FILE", f"{options.NODES_HELP} Repeat it for each data file."),
    *options.TIE_READING,
)
def compare(invocation: Invocation) -> None:
    """Compare networks, and compute the distance of each from the first."""
    result = invocation.call_on_networks(*invocation.arguments.pop("networks"))
    if invocation.as_json:
        from tieform.api.compare import summarise_comparison

        print_json(summarise_comparison(result))
        return
    print_table(["metric", *result.measurements], result.metrics.itertuples())
    print(f"\nDistances from {next(iter(result.measurements))}, where 0 is alike:")
    print_table(list(result.distances), result.distances.itertuples(index=False))
    print()
    invocation.print_destination()


@define_command(
    options.NETWORK,
    make_option("scale", float, "X", "Grow this many times the agents and ties. By default 1."),
    make_option(
        "epsilon", float, "E", "Fit with edge differential privacy. Lower is more private."
    ),
    make_option("agents", int, "N", "With --epsilon and no --nodes: the public number of agents."),
    options.make_attribute_option("The new agents are given it. By default none."),
    options.MODELS,
    options.BUDGET,
    options.SEED,
    options.PLUGINS,
    *options.OUTPUT,
    *options.READING,
)
def synth(invocation: Invocation) -> None:
    """Grow a synthetic network like a given one, at any scale."""
    is_private = "epsilon" in invocation.arguments  # the directory must not name the source
    result = invocation.call_on_networks(result_name="private-synth" if is_private else None)
    if invocation.as_json:
        print_json(result.summarise())
        return
    from tieform.report.synth import describe_classifier_accuracy, describe_synthetic_misses

    comparison, provenance = result.comparison, result.provenance
    subject = "private synthetic network is undirected, and" if is_private else "synthetic network"
    print(f"The {subject} was grown by the model {provenance['model']}.\n")
    names = [*SYNTH_METRICS, "assortativity"] if result.attribute else list(SYNTH_METRICS)
    print_table(["metric", "source", "synthetic"], comparison.metrics.loc[names].itertuples())
    print("\nDistances from the source, where 0 is alike:")
    print_table(list(result.distances), [list(result.distances.values())])
    print("", *describe_synthetic_misses(comparison, provenance["scale"]), "", sep="\n")
    if result.labelling is not None:
        print(describe_classifier_accuracy(result.labelling), end="\n\n")
    invocation.print_destination()


@define_command(
    options.NETWORK,
    make_argument("file", Path, "The file to write: .csv, .parquet, .graphml or .gexf."),
    make_flag("force", options.FORCE_HELP),
    options.JSON,
    *options.READING,
)
def export(invocation: Invocation) -> None:
    """Write a network for Gephi, R or a spreadsheet."""
    paths = invocation.call()
    if invocation.as_json:
        print_json({"files": paths})
    else:
        print(f"Wrote {(' and ' if len(paths) == 2 else ', ').join(map(str, paths))}.")

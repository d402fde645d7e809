"""The commands about scenarios: `run`, `new`, `why`, `app`, `experiment` and `schema`."""

from pathlib import Path
from typing import Any

from typer import Exit

import tieform
from tieform.cli import options
from tieform.cli.options import Invocation, define_command, make_argument, make_flag, make_option
from tieform.cli.output import format_cell, print_json, print_table

PRINTED_STEP_COUNT = 4
MAX_PRINTED_ROWS = 40

YAML_HELP = "A YAML file, a name that `tieform new` lists, or a directory of its results."
SCENARIO = make_argument("scenario", str, YAML_HELP)
SET = make_option(
    "set", list[str], "KEY=VALUE", f"{options.SET_HELP} For example: agents.walker.links=2"
)
SEED = make_option("seed", int, "N", f"{options.SEED_HELP} By default the file's.")
WORKERS = (
    make_option("workers", int, "N", "The number of processes. By default one for each core."),
    make_option("scheduler", str, "ADDRESS", "Use the workers of this Dask scheduler instead."),
)


@define_command(
    SCENARIO,
    SET,
    SEED,
    options.PLUGINS,
    *options.OUTPUT,
    make_option("shards", int, "N", "Write a Kronecker network in N parts, in little memory."),
    *WORKERS,
)
def run(invocation: Invocation) -> None:
    """Simulate a network from a scenario."""
    if "shards" in invocation.arguments:
        invocation.arguments["report"] = False
    result = invocation.call(result_name=Path(invocation.arguments["scenario"]).stem)
    counts = getattr(result, "event_counts", {})  # a sharded run has none
    if invocation.as_json:
        print_json({name: column.iloc[-1] for name, column in result.metrics.items()} | counts)
        return
    last_row = len(result.metrics) - 1
    rows = {last_row * index // (PRINTED_STEP_COUNT - 1) for index in range(PRINTED_STEP_COUNT)}
    metrics = result.metrics.iloc[sorted(rows)]
    print_table(
        ["", *(f"step {step}" for step in metrics["step"])],
        [[name, *column] for name, column in metrics.items() if name != "step"],
    )
    if counts:
        print("\nEach column counts the agents and ties that existed at that step.")
        if names := [name for name in ("ties_formed", "ties_ended") if name in metrics]:
            print(f"For {' and '.join(names)}, it counts since the previous row of metrics.csv.")
        print(result.network.history.describe_events())
    print(f"\nThe seed was {result.seed}.")
    invocation.print_destination()


@define_command(
    make_argument("name", str, "Its name in the gallery. Leave out to list.", required=False),
    make_argument("file", Path, "The file to write. By default NAME.yaml.", required=False),
    make_flag("force", options.FORCE_HELP),
)
def new(invocation: Invocation) -> None:
    """List the gallery's scenarios and experiments, or copy one to edit."""
    experiments = tieform.gallery(experiments=True)
    if (name := invocation.arguments.pop("name", None)) is None:
        print_table(["scenario", "what it shows"], tieform.gallery().items())
        print("\nRun one with `tieform run NAME`, or copy it with `tieform new NAME`.\n")
        print_table(["experiment", "what it asks"], experiments.items())
        print("\nRun one with `tieform experiment NAME`, or copy it with `tieform new NAME`.")
        return
    path = invocation.call(name)
    quoted_path = f'"{path}"' if " " in str(path) else path
    command = "experiment" if name.removesuffix(".yaml") in experiments else "run"
    print(f"Wrote {path}. Edit it, then: tieform {command} {quoted_path}")


@define_command(
    SCENARIO,
    make_argument("agent", str, "The agent's identifier. Without a start file, they count from 0."),
    SET,
    SEED,
    options.PLUGINS,
    options.JSON,
    options.PROGRESS,
)
def why(invocation: Invocation) -> None:
    """Say which behaviour made each of an agent's ties, and how."""
    explanation = invocation.call()
    if invocation.as_json:
        print_json({"summary": explanation.summary, "ties": explanation.table})
    else:
        print(explanation)


@define_command(
    make_argument("scenario", str, f"{YAML_HELP} By default arw.", required=False),
    make_option("port", int, "N", "By default 8765, or the next that is free."),
    make_option("host", str, "ADDRESS", "0.0.0.0 serves other computers. By default 127.0.0.1."),
    make_flag("no_browser", "Only print the page's address."),
    options.PLUGINS,
)
def app(invocation: Invocation) -> None:
    """Watch a network grow in your browser, and change its settings."""
    from tieform.api.app import READY_MESSAGE

    tieform.app(
        browser=not invocation.arguments.pop("no_browser", False),
        on_ready=lambda url: print(READY_MESSAGE.format(url=url), flush=True),
        **invocation.arguments,
    )


@define_command(options.PLUGINS)
def schema(invocation: Invocation) -> None:
    """Print the JSON Schema of scenarios, for an editor."""
    print_json(invocation.call())


@define_command(
    make_argument("experiment", str, YAML_HELP),
    SET,
    make_option("replicates", int, "N", "The number of runs of each cell and arm."),
    SEED,
    *WORKERS,
    options.PLUGINS,
    options.OUT,
    make_flag("force", f"{options.FORCE_HELP} Only the runs of a different experiment are lost."),
    options.JSON,
    options.NO_REPORT,
    options.PROGRESS,
)
def experiment(invocation: Invocation) -> None:
    """Ask what would happen if, and get effects with intervals."""
    arguments = invocation.arguments
    if "out" not in arguments and not invocation.as_json:  # resume its directory, or use a new one
        directory = Path("results", Path(arguments["experiment"]).stem)
        arguments |= {"out": directory, "or_next": True, "force": False}
    result = invocation.call()
    if invocation.as_json:
        print_json(result.summarise())
    else:
        _print_final_step(result)
        arguments["out"] = result.directory
        invocation.print_destination()
    if len(result.failures):
        raise Exit(1)


def _print_final_step(result: Any) -> None:
    from tieform.report.experiment_tables import ExperimentTables
    from tieform.report.experiment_text import describe_correction

    has_arms = len(result.effects) > 0
    table = result.at_the_end(result.effects if has_arms else result.means)
    columns = ["arm", "metric", "baseline", "effect"] if has_arms else ["metric", "mean"]
    columns += ["95% interval", "verdict"] if has_arms else ["95% interval"]
    rows = table[:MAX_PRINTED_ROWS].to_dict("records")
    for row in rows:
        interval = f"{format_cell(row['low'])} to {format_cell(row['high'])}"
        row["95% interval"] = interval if row["low"] <= row["high"] else "-"
    short_keys = [key.rpartition(".")[2] for key in result.swept]
    header = [*(short_keys if len({*short_keys}) == len(short_keys) else result.swept), *columns]
    if description := result.design.scenario.description:  # a fitted one states its lack of fit
        print(f"The scenario: {' '.join(description.split())}\n")
    print("In the last step" + (", each arm minus the baseline:" if has_arms else ":"))
    print_table(header, ([row[name] for name in [*result.swept, *columns]] for row in rows))
    if len(table) > MAX_PRINTED_ROWS:
        file_name = "effects.csv" if has_arms else "means.csv"
        print(f"There are {len(table) - MAX_PRINTED_ROWS:,} more rows, in {file_name}.")
    if has_arms and (correction := describe_correction(ExperimentTables(result))):
        print(f"\n{correction}")
    if len(result.failures):
        print(f"\n{len(result.failures):,} runs failed. failures.csv has their values and seeds.")
    print()

"""The `estimate` command."""

import sys
from typing import Any

from typer import Exit

from tieform.api.serialisation import format_command
from tieform.cli import options
from tieform.cli.options import Invocation, define_command, make_option
from tieform.cli.output import print_json, print_table
from tieform.core.errors import ConvergenceError

TERMS_HELP = (
    "A term, such as log_in_degree, reciprocity, log_two_paths or same:ATTRIBUTE. Can be repeated. "
    "By default a set that suits the data."
)
OUTCOMES_HELP = "For a panel: an attribute whose change is modelled too. Can be repeated."
OUTCOME_TERMS_HELP = (
    "A term of each outcome, such as average_alter or ego:ATTRIBUTE; NAME~TERM is for one outcome. "
    "Can be repeated. Without any terms of either type, average_similarity."
)
GROUP_HELP = "For a panel: an attribute, such as a class, between whose values no tie is possible."
RETURNED_TIES_HELP = (
    "separate: estimate the terms without reciprocity from the ties that return none. joint: from "
    "all ties. By default joint if --term is given or returns are rare."
)


@define_command(
    options.WAVES,
    make_option("terms", list[str], "TERM", TERMS_HELP, "--term"),
    make_option("outcomes", list[str], "ATTRIBUTE", OUTCOMES_HELP, "--outcome"),
    make_option("outcome_terms", list[str], "TERM", OUTCOME_TERMS_HELP, "--outcome-term"),
    make_option("group", str, "ATTRIBUTE", GROUP_HELP),
    make_option("returned_ties", str, "separate|joint", RETURNED_TIES_HELP),
    options.SEED,
    options.PLUGINS,
    *options.OUTPUT,
    *options.READING,
)
def estimate(invocation: Invocation) -> None:
    """Estimate why ties form, from times or waves, with standard errors."""
    try:
        result = invocation.call_on_networks()
    except ConvergenceError as error:
        if invocation.as_json:
            print_json(error.summary)
        print(f"Error: {error}", file=sys.stderr)
        raise Exit(1) from None
    if invocation.as_json:
        print_json(result.summarise())
        return
    (_print_panel if result.method == "actor_oriented" else _print_timed_ties)(result)
    invocation.print_destination()
    if result.scenario is not None:
        _print_next_commands(invocation.arguments)


def _print_next_commands(arguments: dict[str, Any]) -> None:
    from tieform.io.paths import WHAT_IF_FILE

    for purpose, command, name in (
        ("simulate the model", "run", "fitted.yaml"),
        ("ask what if", "experiment", WHAT_IF_FILE),
    ):
        if (path := arguments["out"] / name).expanduser().is_file():
            text = format_command(command, [path.as_posix()], {"plugin": arguments.get("plugins")})
            print(f"To {purpose}: {text}")


def _print_timed_ties(result: Any) -> None:
    from tieform.report.estimate_text import describe_ranking, format_estimation_table

    table = format_estimation_table(result)
    print_table(table.header, table.rows, table.numeric_columns)
    print("", table.caption, describe_ranking(result), "", sep="\n")
    if result.adequacy is not None:
        from tieform.report.estimate import describe_adequacy

        print(describe_adequacy(result.adequacy, result.network.directed), end="\n\n")


def _print_panel(result: Any) -> None:
    from tieform.report.panel_text import format_panel_table, list_findings

    table = format_panel_table(result)
    print_table(table.header, table.rows, table.numeric_columns)
    print("", table.caption, "", sep="\n")
    for finding in list_findings(result):
        print(finding, end="\n\n")

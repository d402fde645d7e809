"""Declaration of command-line parameters, and their translation to Python arguments.

A parameter has the name of its Python argument and no default, so the function's default applies.
"""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tieform


class Invocation:
    """A parsed command line.

    Attributes:
        command: The name of the command and of its Python function.
        arguments: The Python arguments that were given, by name.
        as_json: Whether `--json` was given.
    """

    def __init__(self, command: str, values: dict[str, Any]) -> None:
        self.command = command
        self.arguments = {name: value for name, value in values.items() if value not in (None, [])}
        self.as_json = self.arguments.pop("json", False)
        if self.arguments.pop("no_report", False):
            self.arguments["report"] = False

    def call(self, *inputs: Any, result_name: str | None = None) -> Any:
        """Call the function. Without --out or --json, `out` is a new results/`result_name`."""
        if result_name is not None and "out" not in self.arguments and not self.as_json:
            from tieform.io.paths import find_unused_path

            self.arguments["out"] = find_unused_path(Path("results", result_name))
        with redirect_stdout(sys.stderr):  # what a plugin prints is not part of the result
            return getattr(tieform, self.command)(*inputs, **self.arguments)

    def call_on_networks(self, *paths: Path | list[Path], result_name: str | None = None) -> Any:
        """Call a function of networks, and print how each file was read before any note on it."""
        stdout, paths = sys.stdout, paths or (self.arguments.pop("network"),)

        def print_audit(audit: Any) -> None:
            print(*audit.lines(), "", sep="\n", file=stdout, flush=True)

        self.arguments["on_read"] = None if self.as_json else print_audit
        first_path = paths[0][0] if isinstance(paths[0], list) else paths[0]
        stem = Path(first_path.resolve().name.removesuffix(".gz")).stem
        return self.call(*paths, result_name=result_name or f"{stem}-{self.command}")

    def print_destination(self) -> None:
        """Print the output directory, and the path of its report."""
        directory, has_report = self.arguments["out"], self.arguments.get("report", True)
        hint = f" Open {directory / 'report.html'} in a browser." if has_report else ""
        print(f"The results are in {directory}.{hint}")


def define_command(*parameters: Parameter) -> Callable[[Callable[[Invocation], None]], Any]:
    """Return a decorator that makes a Typer command with `parameters` from a handler."""

    def decorate(handler: Callable[[Invocation], None]) -> Callable[..., None]:
        def run_command(**values: Any) -> None:
            handler(Invocation(handler.__name__, values))

        run_command.__name__, run_command.__doc__ = handler.__name__, handler.__doc__
        run_command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {item.name: item.annotation for item in parameters}
        return run_command

    return decorate


def make_argument(name: str, value_type: Any, help: str, required: bool = True) -> Parameter:
    """Declare a positional argument."""
    annotation: Any = Annotated[value_type if required else value_type | None, Argument(help=help)]
    default = Parameter.empty if required else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def make_option(name: str, value_type: Any, metavar: Any, help: str, flag: str = "") -> Parameter:
    """Declare an option. Its `flag` is `--name` by default."""
    flag = flag or "--" + name.replace("_", "-")
    option = Option(flag, metavar=metavar, help=help, show_default=False)
    annotation: Any = Annotated[value_type | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def make_flag(name: str, help: str, flag: str = "") -> Parameter:
    """Declare a boolean option."""
    return make_option(name, bool, None, help, flag)


def make_attribute_option(detail: str = "By default the only candidate.") -> Parameter:
    """Declare `--attribute`, with `detail` at the end of its help."""
    help = f"The attribute that groups agents, or none. {detail}"
    return make_option("attribute", str, "NAME", help)


FORCE_HELP = "Replace an earlier result."
NODES_HELP = "A node table, with one row for each agent, or each agent and wave."
SEED_HELP = "The random seed."
SET_HELP = "Set a value; can be repeated."

NETWORK = make_argument("network", Path, "A data file or a run directory.")
WAVES = make_argument(
    "network", list[Path], "A data file, a run directory, or a file for each wave."
)
SEED = make_option("seed", int, "N", f"{SEED_HELP} By default 0.")
PLUGINS = make_option(
    "plugins",
    list[Path],
    "FILE.py",
    "A file with your own behaviours, influence rules, terms or metrics.",
    "--plugin",
)
_MODELS_HELP = (
    "A model, such as arw, preferential, kronecker, forest-fire or the mixture arw+preferential. "
    "Can be repeated. By default a set of about ten."
)
MODELS = make_option("models", list[str], "NAME", _MODELS_HELP, "--model")
BUDGET = make_option("budget", float, "SECONDS", "The time limit for fitting. By default none.")

OUT = make_option(
    "out", Path, "DIR", "The output directory. By default a new one in results/; none with --json."
)
JSON = make_flag("json", "Print one JSON object and nothing else.")
NO_REPORT = make_flag("no_report", "Leave out report.html and its plots.")
PROGRESS = make_flag(
    "progress", "Show a progress bar. By default only in a terminal.", "--progress/--no-progress"
)
_FORCE = make_flag("force", f"{FORCE_HELP} Only files that Tieform wrote are deleted.")
OUTPUT = (OUT, _FORCE, JSON, NO_REPORT, PROGRESS)

TIE_READING = (
    make_flag("directed", "By default inferred from the file.", "--directed/--undirected"),
    make_option("layout", str, "NAME", "edges, matrix, nominations, two-mode or siena."),
    make_option("source", str, "COLUMN", "The column of the ties' sources, by name or number."),
    make_option("target", str, "COLUMN", "The column of their targets."),
    make_option("time", str, "COLUMN", "The column of times, or none."),
    make_option("wave", str, "COLUMN", "The column of a panel's waves, or none."),
    make_option("end", str, "COLUMN", "The column of the ties' end times, or none."),
    make_option("departure", str, "COLUMN", "The node table's column of departure times, or none."),
    make_option("at", str, "TIME", "Read the state at this time or wave, or last."),
    make_option("label", str, "COLUMN", "The column of signs, ratings or types of tie, or none."),
    make_option("weight", str, "COLUMN", "The column of weights, or none. A row with 0 is no tie."),
    make_option("missing", list[str], "CODE", "A code for no answer, or none. Can be repeated."),
    make_option("relation", str, "NAME", "Keep the ties with this label, or all for their union."),
    make_option("id_case", str, "keep|merge", "Whether Ann and ann are two agents or one."),
    make_option(
        "within", str, "COLUMN", "Identifiers are unique only within this column's values."
    ),
    make_option("dates", str, "dmy|mdy", "The order in dates such as 01/02/2024."),
    make_option("decimal", str, ".|,", "The decimal mark in numbers such as 1,234."),
    make_option("sheet", str, "NAME", "The sheet of a workbook that holds the ties."),
    make_option("encoding", str, "NAME", "The encoding, if it is not UTF or Windows-1252."),
)
READING = (make_option("nodes", str, "FILE", NODES_HELP), *TIE_READING)

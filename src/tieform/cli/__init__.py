"""The command line. Each command calls the Python function of the same name.

Slow imports wait until a command runs, so that `--help` is quick.
"""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

from tieform import __version__
from tieform.cli import estimate, lab, networks, scenarios
from tieform.cli.output import configure_standard_output
from tieform.core.errors import TieformError
from tieform.core.output_paths import describe_os_error

app = typer.Typer(
    help=(
        "Simulate, measure and estimate how social networks form and change. "
        "To begin: tieform run preferential"
    ),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    scenarios.run,
    scenarios.new,
    scenarios.why,
    lab.lab,
    scenarios.app,
    scenarios.experiment,
    networks.measure,
    networks.communities,
    networks.rules,
    estimate.estimate,
    networks.fit,
    networks.compare,
    networks.synth,
    networks.export,
    scenarios.schema,
):
    app.command()(command)


class _Terminated(BaseException):
    """Runs `finally` blocks at SIGTERM. An experiment would take `SystemExit` for a failed run."""


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"tieform {__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line. Invalid input gives a message and exit code 2."""
    _configure_process()
    try:
        try:
            return app(prog_name="tieform")
        finally:
            if sys.stdout is not None:
                sys.stdout.flush()  # inside `try`, so that a full disk is reported
    except _Terminated:
        sys.exit(128 + signal.SIGTERM)
    except TieformError as error:
        message = str(error)
    except OSError as error:
        cause = describe_os_error(error)
        message = f"{error.filename}: {cause}." if error.filename else f"{cause}."
    except MemoryError:
        message = "The computer ran out of memory. Nothing was written. Try something smaller."
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)


def _configure_process() -> None:
    configure_standard_output()
    gc.set_threshold(50_000)  # imports allocate many objects and free none
    atexit.register(gc.freeze)  # skips the garbage collection at exit
    signal.signal(signal.SIGTERM, _raise_terminated)


def _raise_terminated(*_: object) -> None:
    raise _Terminated

"""Repeating two scenarios in a background thread, within the page's limits."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tieform.core.errors import TieformError
from tieform.core.threads import ThreadCancelled
from tieform.page.comparison.effects import serialise_effects
from tieform.page.comparison.paired_design import build_paired_design
from tieform.page.limits import TIMEOUT_SECONDS, SizeLimitError, start_timeout, step_within_limits
from tieform.simulation.experiments.design import Design
from tieform.simulation.experiments.dispatch import Dispatcher
from tieform.simulation.experiments.results import (
    RESULTS_FILE,
    Results,
    get_file_signature,
    list_warnings,
)
from tieform.simulation.experiments.store import RunStore
from tieform.simulation.experiments.tabulation import tabulate_runs
from tieform.simulation.model import Model
from tieform.simulation.scenario.schema import Scenario

LOCK_POLL_SECONDS = 0.1
_REPEAT_LOCK = threading.Lock()  # one experiment at a time, however many tabs there are


class _LimitExceeded(BaseException):
    """Ends the experiment, which would record an `Exception` as one failed run and continue."""


class RepeatJob(threading.Thread):
    """Runs the paired experiment of two scenarios, and calls `on_update` after each new `status`.

    Attributes:
        status: Its `state`: "running" with `ended_count` and `run_count`, "finished" with the
            entries of `serialise_effects`, or "failed" with an `error`. The last two have any
            `experiment_yaml` too.
    """

    def __init__(
        self,
        baseline: Scenario,
        current: Scenario,
        metrics: list[str],
        on_update: Callable[[], None],
    ) -> None:
        super().__init__(daemon=True)
        self.status: dict[str, Any] = {"state": "running", "ended_count": 0, "run_count": 0}
        self._arguments, self._on_update = (baseline, current, metrics), on_update
        self._cancellation = threading.Event()

    def cancel(self) -> None:
        """Stop the runs, without waiting for the thread."""
        self._cancellation.set()

    def run(self) -> None:
        """Run the experiment in the calling thread."""
        yaml = None
        try:
            design, yaml = build_paired_design(*self._arguments)
            results = run_repeats(design, self._report_progress, self._cancellation)
            status = {"state": "finished", **serialise_effects(results)}
        except ThreadCancelled:
            return
        except TieformError as error:
            status = {"state": "failed", "error": str(error)}
        except Exception as error:  # otherwise the page would show progress for ever
            message = f"The repeats failed with {type(error).__name__}: {error}"
            status = {"state": "failed", "error": message}
        self._set_status(status | {"experiment_yaml": yaml})

    def _report_progress(self, ended_count: int, run_count: int) -> None:
        self._set_status({"state": "running", "ended_count": ended_count, "run_count": run_count})

    def _set_status(self, status: dict[str, Any]) -> None:
        self.status = status
        if not self._cancellation.is_set():
            self._on_update()


def run_repeats(
    design: Design, on_progress: Callable[[int, int], None], cancellation: threading.Event
) -> Results:
    """Run `design` as `tieform experiment` does, and return its tables of effects and means.

    Args:
        design: The experiment.
        on_progress: Receives the number of runs that have ended, and their total.
        cancellation: Another thread sets this to stop the runs.

    Raises:
        ThreadCancelled: If `cancellation` is set.
        TieformError: If a run is too large for the page, or all together take too long.
    """
    while not _REPEAT_LOCK.acquire(timeout=LOCK_POLL_SECONDS):
        if cancellation.is_set():
            raise ThreadCancelled
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            dispatcher = Dispatcher(design, store := RunStore(connection))
            _dispatch_within_limits(dispatcher, on_progress, cancellation)
            with TemporaryDirectory() as directory:
                effects, means, notes = tabulate_runs(
                    design, store, path := Path(directory, RESULTS_FILE)
                )
                signature = get_file_signature(path)
    except _LimitExceeded as error:
        raise TieformError(str(error)) from None
    finally:
        _REPEAT_LOCK.release()
    failures = dispatcher.tabulate_failures()
    notes = list_warnings(design, failures) + notes
    return Results(design, effects, means, failures, notes, 0, None, path, signature)


def _dispatch_within_limits(
    dispatcher: Dispatcher, on_progress: Callable[[int, int], None], cancellation: threading.Event
) -> None:
    def check_interrupt() -> None:
        if cancellation.is_set():
            raise ThreadCancelled
        if dispatcher.remaining_count and has_timed_out():
            raise _LimitExceeded(
                f"The page stopped after {TIMEOUT_SECONDS} seconds, with "
                f"{dispatcher.remaining_count} of the {dispatcher.run_count} runs left. Make the "
                "runs smaller, or use `tieform experiment`, which has no such limit."
            )

    def run_model(model: Model) -> None:
        try:
            step_within_limits(model, check_interrupt)
        except SizeLimitError as error:  # omitting only the largest runs would bias the effect
            raise _LimitExceeded(f"With the seed {model.settings.seed}: {error}") from None

    def report_progress(ended_count: int) -> None:
        check_interrupt()
        on_progress(ended_count, dispatcher.run_count)

    with start_timeout() as has_timed_out:
        report_progress(0)
        dispatcher.run(1, None, report_progress, run_model)

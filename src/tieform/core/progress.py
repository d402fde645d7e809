"""Progress display, warnings and cancellation for the public functions, on standard error."""

import itertools
import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

from numba.core import event

from tieform.core.kernels import get_cache_directory, is_built_in, is_cache_writable

# If logging is not configured, Python prints the bare message.
log_warning = logging.getLogger("tieform").warning
LOG_INTERVAL_SECONDS = 10


class CompilationListener(event.Listener):
    """Announces compilation and measures its duration. Numba calls it only on a cache miss."""

    _depth = 0
    _start_time = _total_seconds = 0.0

    def on_start(self, compile_event: Any) -> None:
        """Record the start of a compilation, which may be nested in another."""
        if not self._depth:
            if is_built_in(compile_event.data["dispatcher"].py_func):
                _log_first_compilation()
            self._start_time = time.monotonic()
        self._depth += 1

    def on_end(self, compile_event: Any) -> None:
        """Record the end of a compilation, unless another thread began it before this listened."""
        if not self._depth:
            return
        self._depth -= 1
        if not self._depth:
            self._total_seconds += time.monotonic() - self._start_time

    def get_time(self) -> float:
        """Return monotonic time in seconds, excluding the time spent on compilation."""
        return (self._start_time if self._depth else time.monotonic()) - self._total_seconds


@cache  # once in each process
def _log_first_compilation() -> None:
    frequency = "once for each feature"
    if not is_cache_writable():
        frequency = (
            f"each time, as {get_cache_directory()} cannot be written. To avoid that, set the "
            "environment variable NUMBA_CACHE_DIR to a writable directory"
        )
    log_warning("Compiling for this computer. That takes some seconds, %s.", frequency)


@contextmanager
def announce_compilation() -> Iterator[CompilationListener]:
    """Log a warning when the process first compiles one of Tieform's kernels."""
    with event.install_listener("numba:compile", listener := CompilationListener()):
        yield listener


@contextmanager
def show_progress(
    label: str, total: int, enabled: bool | None, is_slow: bool = False
) -> Iterator[Callable[..., None]]:
    """Yield a function to call with the amount completed and, optionally, a new label.

    If `enabled` is None, the bar is shown only in a terminal. Elsewhere, work that `is_slow` is
    logged every `LOG_INTERVAL_SECONDS`.
    """
    if not (sys.stderr.isatty() if enabled is None else enabled):
        interval = LOG_INTERVAL_SECONDS if is_slow and enabled is None else math.inf
        next_log_time = time.monotonic() + interval

        def log_progress(completed: float, label: str = label) -> None:
            nonlocal next_log_time
            if time.monotonic() > next_log_time:
                next_log_time = time.monotonic() + interval
                log_warning("%s: %d%% of the work is done.", label, 100 * completed / total)

        yield log_progress
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done, label=label: bar.update(task, completed=done, description=escape(label))


@contextmanager
def track_stages(label: str, total: int, enabled: bool | None) -> Iterator[Callable[[], None]]:
    """Announce compilation, and yield a function to call after each of `total` stages."""
    counter = itertools.count(1)
    with announce_compilation(), show_progress(label, total, enabled) as update:
        yield lambda: update(next(counter))


class DeferredInterrupt:
    """A context in which Ctrl-C sets `is_requested`. While that is set, Ctrl-C raises as usual."""

    def __init__(self, message: str) -> None:
        self.is_requested, self._message = False, message
        self._can_set_handler = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> Self:
        if self._can_set_handler:
            self._previous_handler = signal.signal(signal.SIGINT, self._handle_signal)
        return self

    def __exit__(self, *_: Any) -> None:
        if self._can_set_handler:
            signal.signal(signal.SIGINT, self._previous_handler)

    def raise_if_requested(self) -> bool:
        """Raise `KeyboardInterrupt` if Ctrl-C was pressed. Otherwise return False."""
        if self.is_requested:
            raise KeyboardInterrupt
        return False

    def _handle_signal(self, *_: Any) -> None:
        self.raise_if_requested()
        self.is_requested = True
        log_warning("%s Press Ctrl-C again to abort.", self._message)


def log_notes(notes: Sequence[str]) -> list[str]:
    """Log each of `notes` as a warning, and return them."""
    for note in notes:
        log_warning("%s", note)
    return list(notes)

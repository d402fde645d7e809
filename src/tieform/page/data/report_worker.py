"""The process that writes one report. It reads a pickled call, and prints lines of JSON.

A line has the `status` and `percent` of the work, or an `error`. The process ends when its
standard input is closed, so it never outlives the server.
"""

import json
import logging
import os
import pickle
import sys
import threading
from importlib import import_module
from typing import Any, TextIO

from tieform.core import progress
from tieform.core.errors import TieformError


class ProgressHandler(logging.Handler):
    """Forwards the log records of progress and of compilation. The report has the other notes."""

    def __init__(self, channel: TextIO) -> None:
        super().__init__()
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        """Send `record` if the function that logged it is one of those two."""
        arguments: Any = record.args
        if record.funcName == "log_progress":
            _send_message(self._channel, status=arguments[0], percent=arguments[1])
        elif record.funcName == "_log_first_compilation":
            _send_message(self._channel, status=record.getMessage(), percent=None)


def _send_message(channel: TextIO, **message: Any) -> None:
    print(json.dumps(message), file=channel, flush=True)


def _exit_after_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def run_call() -> None:
    """Call the function on standard input, in the directory of the uploaded files."""
    channel, sys.stdout = sys.stdout, sys.stderr  # a plugin may print
    function, directory, paths, keywords = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_after_parent, daemon=True).start()
    # On import it reads a configuration file in the working directory, which must not be an upload.
    import_module("matplotlib")
    os.chdir(directory)
    progress.LOG_INTERVAL_SECONDS = 1
    logging.getLogger("tieform").addHandler(ProgressHandler(channel))
    try:
        function(paths, **keywords)
    except TieformError as error:
        _send_message(channel, error=str(error))


if __name__ == "__main__":
    run_call()

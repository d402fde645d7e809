"""One call of `measure` or `estimate` for a tab, in a process that can be stopped."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tieform.core.errors import TieformError
from tieform.io.paths import MANIFEST_FILE, REPORT_FILE
from tieform.io.yaml_documents import format_yaml, read_yaml
from tieform.page.data.messages import format_message
from tieform.page.limits import validate_within_limits
from tieform.page.upload_paths import shorten_upload_paths
from tieform.simulation.scenario.loader import load_scenario
from tieform.simulation.scenario.schema import Scenario

FITTED_FILE, ARCHIVE_FILE = "fitted.yaml", "all.zip"
MAX_CONCURRENT_JOBS = 2
_JOB_SEMAPHORE = threading.Semaphore(MAX_CONCURRENT_JOBS)  # shared by all tabs
_WORKER_MODULE = f"{__package__}.report_worker"


class ReportJob:
    """A report that is being written, has been written, or has failed. It starts on creation.

    Args:
        function: `tieform.measure` or `tieform.estimate`.
        paths: Its first argument, relative to `input_directory`.
        keywords: Its other arguments.
        input_directory: The working directory of the call.
        directory: An empty directory for everything that it writes. `close` deletes it.
        on_change: Called, from another thread, when an attribute has changed.

    Attributes:
        is_running: Whether it has neither finished nor failed.
        status: What it is doing.
        percent: How much of that is done, if known.
        error: Why it failed, or "".
        files: The names of the results that can be downloaded.
        scenario: The fitted scenario, if there is one. It refers to the uploaded files.
        note: Why the page cannot run the fitted scenario, or "".
    """

    def __init__(
        self,
        function: Callable[..., Any],
        paths: str | Sequence[str],
        keywords: Mapping[str, Any],
        input_directory: Path,
        directory: Path,
        on_change: Callable[[], None],
    ) -> None:
        self.is_running, self.status, self.error = True, "Waiting for other reports…", ""
        self.percent: float | None = None
        self.files: list[str] = []
        self.scenario: Scenario | None = None
        self.note = ""
        self._directory, self._output_directory = directory, directory / "results"
        self._input_directory, self._on_change, self._is_closed = input_directory, on_change, False
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()  # `close` must not overlap with the creation of any file
        call = function, input_directory, paths, {**keywords, "out": self._output_directory}
        threading.Thread(target=self._run, args=[pickle.dumps(call)], daemon=True).start()

    def _run(self, call: bytes) -> None:
        try:
            with _JOB_SEMAPHORE:
                self._run_worker(call)
            with self._lock:
                if not (self._is_closed or self.error):
                    self._collect_results()
        except (OSError, TieformError) as error:
            self.error = str(error)
        except Exception as error:  # otherwise the page would show neither a report nor an error
            self.error = f"The report failed with {type(error).__name__}: {error}"
        self._update_state(
            is_running=False, error=format_message(self.error, self._input_directory)
        )

    def _run_worker(self, call: bytes) -> None:
        # With -P and absolute paths, no uploaded file can be imported.
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        with self._lock:
            if self._is_closed:
                return
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", _WORKER_MODULE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": search_path, "TMPDIR": str(self._directory)},
                start_new_session=True,  # Ctrl-C is for the server
            )
        assert process.stdin is not None
        assert process.stdout is not None
        with process:
            process.stdin.write(call)
            process.stdin.flush()
            self._update_state(status="Working…")
            for line in process.stdout:
                with suppress(ValueError, TypeError):  # a plugin's compiled code may print too
                    self._update_state(**json.loads(line))
            if process.wait() and not self.error:
                self.error = (
                    f"The work stopped with exit code {process.returncode}. The terminal of "
                    "`tieform app` may say why."
                )

    def _update_state(self, **values: Any) -> None:
        vars(self).update(values)
        if not self._is_closed:
            self._on_change()

    def _collect_results(self) -> None:
        if (path := self._output_directory / FITTED_FILE).is_file():
            try:
                validate_within_limits(scenario := load_scenario(path)[0])
                self.scenario = scenario
            except TieformError as error:
                cause = format_message(str(error), self._input_directory)
                self.note = f"The fitted scenario cannot be opened on the page. {cause}"
            path.write_text(format_yaml(shorten_upload_paths(read_yaml(path).data)), "utf-8")
        (self._output_directory / MANIFEST_FILE).unlink(missing_ok=True)  # it serves only --force
        names = (path.name for path in self._output_directory.glob("[!.]*") if path.is_file())
        self.files = sorted(names, key=lambda name: (name != REPORT_FILE, name))

    def read_file(self, name: str) -> bytes:
        """Return one of `files` or, for `ARCHIVE_FILE`, a zip archive of them and the plots."""
        if name in self.files:
            return (self._output_directory / name).read_bytes()
        if name != ARCHIVE_FILE or not self.files:
            raise TieformError(f"The results have no file {name!r}.")
        with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(self._output_directory.rglob("[!.]*")):
                archive.write(path, path.relative_to(self._output_directory))
        return stream.getvalue()

    def close(self) -> None:
        """Stop the process, and delete what it has written."""
        with self._lock:
            self._is_closed = True
            if self._process is not None:
                self._process.kill()
                self._process.wait()
            shutil.rmtree(self._directory, ignore_errors=True)

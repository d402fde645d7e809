"""The state of one tab's own data: its files, how they are read, and their reports."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tieform.page.data.questions import Question, ReadingChoices
from tieform.page.data.reading import ReadResult, read_uploads
from tieform.page.data.report_forms import parse_form
from tieform.page.data.report_job import ReportJob
from tieform.page.data.uploads import Uploads
from tieform.simulation.scenario.schema import Scenario


@dataclass(frozen=True)
class Commands:
    """What the page needs of the layer above it.

    Attributes:
        functions: `measure` and `estimate`, by name.
        format_command: Returns the shell command for a name, its inputs and its keywords.
        plugins: The absolute paths of the server's plugins.
    """

    functions: Mapping[str, Callable[..., Any]]
    format_command: Callable[[str, Sequence[Any], Mapping[str, Any]], str]
    plugins: Sequence[Path] = ()


class DataSession:
    """One tab's data. A change of the files or of their reading discards the reports.

    `on_change` is called, from any thread, after each change.

    Attributes:
        uploads: The files.
        choices: How they are to be read.
        result: The result of reading them.
        jobs: The latest report of each command.
        command_lines: The shell command that gives each of those reports.
    """

    def __init__(self, commands: Commands, on_change: Callable[[], None]) -> None:
        self.uploads, self.choices, self.result = Uploads(), ReadingChoices(), ReadResult()
        self.jobs: dict[str, ReportJob] = {}
        self.command_lines: dict[str, str] = {}
        self._commands, self._on_change = commands, on_change

    @property
    def questions(self) -> list[Question]:
        """The questions that have been answered, then those that are open."""
        return [*self.choices.answers, *self.result.open_questions]

    @property
    def fitted_scenario(self) -> Scenario | None:
        """The scenario of the finished estimate, if there is one."""
        job = self.jobs.get("estimate")
        return None if job is None or job.is_running else job.scenario

    def perform_action(self, action: Mapping[str, Any]) -> None:
        """Change the files, an answer or an option as the browser asks, and read the files again.

        Raises:
            TieformError: If a transfer is refused. The earlier files and their reports are kept.
        """
        uploads = self.uploads
        if action["type"] == "begin_transfer":
            uploads.begin_transfer(action["files"], action["mode"])
            self._on_change()
            return
        if action["type"] == "finish_transfer":
            uploads.check_transfer()
        self._discard_reports()
        match action:
            case {"type": "finish_transfer"}:
                if uploads.finish_transfer():
                    self.choices = ReadingChoices()
            case {"type": "remove_all"}:
                uploads.close()
            case {"type": "remove_file", "name": name} if name in uploads.names:
                uploads.remove_file(name)
            case {"type": "move_earlier", "name": name}:
                uploads.move_earlier(name)
            case {"type": "set_role", "name": name, "role": role} if name in uploads.names:
                uploads.node_table = name if role == "nodes" else None
            case {"type": "answer", "index": index, "choice": i} if index < len(self.questions):
                if i < len((question := self.questions[index]).readings):
                    self.choices = self.choices.set_answer(index, question, i)
            case {"type": "set_option", "name": name, "text": text}:
                self.choices = self.choices.set_option(name, text)
        self.choices = self.choices if uploads.names else ReadingChoices()
        self.result = read_uploads(uploads, self.choices.options, self._commands.functions)
        self._on_change()

    def describe_reading(self) -> dict[str, Any]:
        """Return the files and the result of reading them, for the browser."""
        uploads = self.uploads
        return {
            "files": [{"name": name, "size": uploads.sizes[name]} for name in uploads.names],
            "networks": uploads.networks,
            "node_table": uploads.node_table,
            "questions": [question.to_dict() for question in self.questions],
            "options": self.choices.list_fields(),
            "audit": self.result.audit,
            "error": self.result.error,
            "is_read": self.result.scene is not None,
        }

    def start_report(self, command: str, form_values: Mapping[str, Any]) -> None:
        """Start to write the report of `command`, in place of any earlier one."""
        if command not in self.result.fields:  # an earlier event has changed the files
            return
        self.stop_report(command)
        keywords = {"nodes": self.uploads.node_table, **self.choices.options}
        keywords |= parse_form(self.result.fields[command], form_values)
        keywords["plugins"] = list(map(str, self._commands.plugins))
        names = self.uploads.networks
        self.command_lines[command] = self._commands.format_command(command, names, keywords)
        self.jobs[command] = ReportJob(
            self._commands.functions[command],
            names if len(names) > 1 else names[0],
            keywords,
            self.uploads.get_directory(),
            Path(tempfile.mkdtemp(dir=self.uploads.get_directory("reports"))),
            self._on_change,
        )
        self._on_change()

    def stop_report(self, command: str) -> None:
        """Stop and delete the report of `command`, if there is one."""
        if (job := self.jobs.pop(command, None)) is not None:
            job.close()
            self._on_change()

    def _discard_reports(self) -> None:
        while self.jobs:
            self.jobs.popitem()[1].close()

    def close(self) -> None:
        """Stop all work, and delete the files and the reports."""
        self._discard_reports()
        self.uploads.close()
        self.result = ReadResult()

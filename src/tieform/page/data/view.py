"""The data page: a tab's files, their network, and their reports."""

import base64
from pathlib import Path
from typing import Any

import solara

from tieform.core.errors import TieformError
from tieform.io.paths import REPORT_FILE
from tieform.page.data import uploads
from tieform.page.data.components import DataHeader, DataPanel, ReportCard
from tieform.page.data.messages import adapt_report
from tieform.page.data.report_forms import NO_TIMES_MESSAGE
from tieform.page.data.report_job import ARCHIVE_FILE
from tieform.page.data.session import DataSession
from tieform.page.display.components import Plots
from tieform.page.display.player import NetworkPlayer, use_player
from tieform.page.display.scene import Scene

STYLESHEET = Path(__file__).with_name("data.css").read_text("utf-8")
FITTED_SCENARIO = "fitted to your data"
_LIMITS = {
    "bytes": uploads.MAX_BYTES,
    "files": uploads.MAX_FILES,
    "chunk_bytes": uploads.CHUNK_BYTES,
    "message": uploads.LIMIT_MESSAGE,
}
_DESCRIPTIONS = {
    "measure": "Describes the network: degrees, clustering, distances, groups and change.",
    "estimate": "Estimates why ties form: popularity, reciprocity, shared contacts and similarity.",
}


@solara.component
def DataPage(session: DataSession, revision: int) -> None:
    """Render `session`, which is mutable. `revision` changes whenever it does."""
    status, transfer_error = solara.use_reactive(""), solara.use_reactive("")
    files, result = session.uploads, session.result

    def perform_action(action: dict[str, Any]) -> None:
        if action["type"] == "finish_transfer" and not files.is_receiving:  # it was refused
            return
        transfer_error.value, status.value = "", "Reading…"
        try:
            session.perform_action(action)
        except (TieformError, OSError) as error:
            refuse_transfer(error)
        finally:
            status.value = ""

    def append_chunk(index: int, buffers: list[memoryview]) -> None:
        try:
            if files.is_receiving:
                files.append_chunk(index, buffers[0])
        except (TieformError, OSError) as error:
            refuse_transfer(error)

    def refuse_transfer(error: Exception) -> None:
        files.cancel_transfer()
        is_storage_error = isinstance(error, OSError)
        cause = f"The files could not be stored: {getattr(error, 'strerror', '')}."
        transfer_error.value = cause if is_storage_error else str(error)

    state = session.describe_reading() | {"transfer_error": transfer_error.value}
    with solara.Div(classes=["panels", "data-page", *["is-empty"] * (result.scene is None)]):
        solara.Style(STYLESHEET)
        DataHeader(description=", ".join(files.names))
        DataPanel(
            state=state,
            limits=_LIMITS,
            status=status.value or "Receiving…" * files.is_receiving,
            children=[Report(session, name, revision) for name in result.fields],
            event_perform_action=perform_action,
            event_append_chunk=append_chunk,
        )
        if result.scene is not None:
            ObservedPlayer(result.scene, status.value)


@solara.component
def ObservedPlayer(scene: Scene, message: str) -> None:
    """Render the drawing and the plots of `scene`, from its first frame."""
    player = use_player(scene, name := f"data {id(scene)}")
    with solara.Div(classes=["panels"]):
        NetworkPlayer(player, name, message=message)
        Plots(
            scene_json=player.scene_json, frame=player.frame, grouping_index=player.grouping_index
        )


@solara.component
def Report(session: DataSession, command: str, revision: int) -> None:
    """Render the form and the results of `command`. Files are sent over the tab's own websocket."""
    file: solara.Reactive[dict[str, Any]] = solara.use_reactive({})
    job, network = session.jobs.get(command), session.result.network
    is_done = job is not None and not job.is_running and REPORT_FILE in job.files

    def read_report() -> str:
        return adapt_report(job.read_file(REPORT_FILE).decode()) if job and is_done else ""

    def download(name: str) -> None:
        if (job := session.jobs.get(command)) is not None:
            is_generic = name in (REPORT_FILE, ARCHIVE_FILE)
            content = base64.b64encode(job.read_file(name)).decode()
            file.value = {"name": f"{command}-{name}" if is_generic else name, "content": content}

    report_html, state = solara.use_memo(read_report, [job, is_done]), {}
    if job is not None:
        state = {
            "is_running": job.is_running,
            "status": job.status,
            "percent": job.percent,
            "error": "" if job.is_running else job.error,
            "note": job.note,
            "files": job.files,
            "archive": ARCHIVE_FILE,
            "command_line": session.command_lines[command],
            "scenario_name": FITTED_SCENARIO * (job.scenario is not None),
        }
    lacks_times = command == "estimate" and network is not None and network.tie_time is None
    ReportCard(
        command=command,
        description=_DESCRIPTIONS[command],
        obstacle=NO_TIMES_MESSAGE * lacks_times,
        fields=session.result.fields.get(command, []),
        job=state,
        report_html=report_html,
        file=file.value,
        event_start_report=lambda values: session.start_report(command, values),
        event_stop_report=lambda _: session.stop_report(command),
        event_download=download,
        event_clear_file=lambda _: file.set({}),
    )

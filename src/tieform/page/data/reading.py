"""Reading a tab's files into a scene, or else into a question or an error."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tieform.analysis.diagnostics import list_data_warnings, list_history_notes
from tieform.core.errors import TieformError
from tieform.io.inputs import AmbiguousInputError
from tieform.io.reader import read
from tieform.network.network import Network
from tieform.page.data.messages import format_message
from tieform.page.data.observed_scene import build_observed_scene
from tieform.page.data.questions import Question, list_optional_questions
from tieform.page.data.report_forms import Field, list_report_fields
from tieform.page.data.uploads import Uploads
from tieform.page.display.scene import Scene


@dataclass(frozen=True, eq=False)
class ReadResult:
    """The result of reading: a network with its scene, or an error, and any questions."""

    network: Network | None = None
    scene: Scene | None = None
    audit: Sequence[str] = ()
    fields: Mapping[str, list[Field]] = field(default_factory=dict)
    open_questions: Sequence[Question] = ()
    error: str = ""


def read_uploads(
    uploads: Uploads, options: Mapping[str, Any], commands: Iterable[str]
) -> ReadResult:
    """Read `uploads` with the `options` of `tieform.read`, and list the fields of `commands`."""
    if not uploads.networks:
        return ReadResult()
    try:
        return _read_network(uploads, options, commands)
    except TieformError as error:
        if isinstance(error, AmbiguousInputError) and error.readings:
            return ReadResult(open_questions=[Question.from_error(error)])
        message = str(error)
    except Exception as error:  # the previous files' result must not stay on display
        message = f"The files could not be read ({type(error).__name__}: {error})."
    return ReadResult(error=format_message(message, uploads.get_directory()))


def _read_network(
    uploads: Uploads, options: Mapping[str, Any], commands: Iterable[str]
) -> ReadResult:
    directory, nodes = uploads.get_directory(), uploads.node_table
    paths = [directory / name for name in uploads.networks]
    network = read(paths, nodes=directory / nodes if nodes else None, **options)
    scene = build_observed_scene(network, "time" in options)
    scene.get_drawing(0)  # the first layout is the slowest, and its errors are caught here
    lines = network.audit.lines() if network.audit else []
    lines += list_data_warnings(network, scene.step_count > 0, describes_growth=False)
    lines += list_history_notes(network)
    return ReadResult(
        network,
        scene,
        [format_message(line, directory) for line in lines],
        {name: list_report_fields(name, network) for name in commands},
        list_optional_questions(network),
    )

"""A tab's own data, without a browser: transfers, questions, frames and reports."""

import gzip
import io
import json
import logging
import shlex
import stat
import time
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tieform
from tieform.api.serialisation import format_command
from tieform.cli import app
from tieform.core import progress
from tieform.core.errors import TieformError
from tieform.page.data import observed_scene, uploads
from tieform.page.data.messages import adapt_report, replace_flags
from tieform.page.data.report_forms import parse_form
from tieform.page.data.report_worker import ProgressHandler
from tieform.page.data.session import Commands, DataSession
from tieform.report.document import write_document

TIES = "source,target\na,b\nb,a\nb,c\n"
AMBIGUOUS = "source,target\nAnn,Bob\nBob,Ann\nann,NA\nBob,NA\n"


@pytest.fixture
def session():
    commands = Commands({"measure": tieform.measure, "estimate": tieform.estimate}, format_command)
    session = DataSession(commands, lambda: None)
    yield session
    session.close()


def perform_action(session, action_type, **arguments):
    session.perform_action({"type": action_type, **arguments})


def upload(session, files, mode="replace"):
    contents = [text.encode() if isinstance(text, str) else text for text in files.values()]
    sizes = list(zip(files, map(len, contents), strict=True))
    perform_action(session, "begin_transfer", files=sizes, mode=mode)
    for index, content in enumerate(contents):
        session.uploads.append_chunk(index, content[:5])
        session.uploads.append_chunk(index, content[5:])
    perform_action(session, "finish_transfer")


def list_stored_files(session):
    root = session.uploads.get_directory().parent
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("name", ["../../x.csv", "/etc/x", "..", "", "~", "a\\..\\b", "é" * 300])
def test_file_stays_in_a_private_directory_whatever_its_name(session, name):
    upload(session, {name: TIES})
    (stored,) = list_stored_files(session)
    assert Path(stored).parent == Path("files")
    assert session.result.network.tie_count == 3
    root = session.uploads.get_directory().parent
    assert stat.S_IMODE(root.stat().st_mode) == 0o700
    session.close()
    assert not root.exists()


def test_waves_are_in_natural_order_until_one_is_moved(session):
    waves = {f"w{n}.csv": TIES + "".join(f"c,x{i}\n" for i in range(n)) for n in (10, 2, 1)}
    upload(session, waves | {"the nodes.csv": "id,age\na,1\nb,2\nc,3\n"})
    assert session.uploads.node_table == "the nodes.csv"
    assert session.result.scene.data["series"]["edges"] == [4, 5, 13]
    assert session.result.scene.data["labels"] == ["Wave 1", "Wave 2", "Wave 3"]
    perform_action(session, "move_earlier", name="w2.csv")
    upload(session, {"w0.csv": TIES}, "waves")
    assert session.result.scene.data["series"]["edges"] == [5, 4, 13, 3]


def test_new_files_replace_the_old_but_a_table_of_agents_joins_them(session):
    upload(session, {"first.csv": TIES})
    upload(session, {"second.csv": TIES})
    upload(session, {"agents.csv": "id,age\na,1\nb,2\nc,3\n"})
    assert list_stored_files(session) == ["files/agents.csv", "files/second.csv"]
    assert [each["name"] for each in session.result.scene.data["groupings"]] == ["age"]
    perform_action(session, "remove_file", name="second.csv")
    assert (list_stored_files(session), session.result.scene) == (["files/agents.csv"], None)


def test_limits_are_checked_on_the_server_and_keep_the_earlier_files(session, monkeypatch):
    upload(session, {"ties.csv": TIES})
    too_many = [(f"{i}.csv", 1) for i in range(uploads.MAX_FILES)]
    for files in (too_many, [("big.csv", uploads.MAX_BYTES)]):
        with pytest.raises(TieformError, match="The page takes up to"):
            perform_action(session, "begin_transfer", files=files, mode="waves")
    perform_action(session, "begin_transfer", files=[("a.csv", 3)], mode="replace")
    with pytest.raises(TieformError, match="larger than"):
        session.uploads.append_chunk(0, b"four")
    with pytest.raises(TieformError, match="Only a part"):
        perform_action(session, "finish_transfer")
    monkeypatch.setattr(uploads, "MAX_EXPANDED_BYTES", 1000)
    with pytest.raises(TieformError, match="expands beyond"):
        upload(session, {"a.gz": gzip.compress(TIES.encode() * 100)})
    session.uploads.cancel_transfer()
    assert list_stored_files(session) == ["files/ties.csv"]
    assert session.result.network.tie_count == 3
    monkeypatch.setattr(observed_scene, "MAX_TIES", 2)
    upload(session, {"a.gz": gzip.compress(TIES.encode())})
    assert "3 ties, and the page takes up to" in session.result.error


def test_answers_accumulate_and_can_be_changed(session):
    def answer_question(index, text):
        choices = session.describe_reading()["questions"][index]["choices"]
        (choice,) = (i for i, each in enumerate(choices) if text in each)
        perform_action(session, "answer", index=index, choice=choice)

    upload(session, {"class.csv": AMBIGUOUS.replace("NA", "-99")})
    assert session.questions[0].text.startswith("class.csv: ")
    answer_question(0, "no answer")
    answer_question(1, "one agent")
    assert session.result.network.node_count == 2
    answer_question(1, "two")
    assert session.result.network.node_count == 3
    answer_question(0, "is an agent")
    assert [question.answer_index for question in session.questions] == [1, None]
    perform_action(session, "set_option", name="id_case", text="keep")
    assert session.result.network.node_count == 4
    upload(session, {"other.csv": TIES})
    assert session.choices.options == {}


def test_messages_name_controls_and_leave_data_alone(session):
    upload(session, {"ties.csv": TIES})
    assert any("choose “Direction: undirected”" in line for line in session.result.audit)
    perform_action(session, "set_option", name="time", text="--weight")
    assert session.result.error.startswith("ties.csv, “Time column”: There is no column '--weight'")
    message = "If it is, give --time 'born'. Give the agents' table with --nodes."
    expected = "If it is, choose “Time column: born”. Give the agents' table with “Add a table"
    assert replace_flags(message).startswith(expected)


def test_an_opened_report_names_controls_and_keeps_its_command(tmp_path):
    notes, command = ["If '<b> --time' is no time, add --time none."], "tieform measure --at 2"
    path = write_document(tmp_path, [], kind="", title="", command=command, notes=notes)
    report = adapt_report(path.read_text("utf-8"))
    assert "&lt;b&gt; --time&#x27; is no time, choose “Time column: none”.</li>" in report
    assert command in report and "“Reading options”" in report


@pytest.mark.parametrize("unit", ["date", "unix", "number"])
def test_many_times_give_few_frames_whose_labels_are_true(session, unit):
    graph, generator = nx.gnm_random_graph(60, 400, seed=1), np.random.default_rng(1)
    seconds = pd.Series(1_600_000_000 + generator.integers(0, 30_000_000, 400))
    dates = pd.to_datetime(seconds, unit="s")
    times = {"date": dates, "unix": seconds, "number": seconds % 100_000}[unit]
    upload(session, {"t.csv": nx.to_pandas_edgelist(graph).assign(time=times).to_csv(index=False)})
    data = session.result.scene.data
    assert 30 < len(data["labels"]) <= observed_scene.MAX_FRAMES
    for label, count in zip(data["labels"], data["series"]["edges"], strict=True):
        if unit == "number":
            assert count == (times <= float(label.removeprefix("Time "))).sum()
        else:
            assert count == (dates.dt.date <= pd.Timestamp(label).date()).sum()
    assert count == 400


def test_form_passes_only_what_it_offers(session):
    upload(session, {"ties.csv": TIES, "nodes.csv": "id,club\na,x\nb,x\nc,y\n"})
    values = {"terms": ["same:club", "unknown"], "out": "/", "attribute": "unknown"}
    assert parse_form(session.result.fields["estimate"], values) == {"terms": ["same:club"]}
    assert parse_form(session.result.fields["measure"], values) == {}


def write_panel(directory):
    """Write two waves of a simulated panel, under names that a shell would misread."""
    run = tieform.run("selection-and-influence", set={"steps": 3})
    states = [run.network.snapshot(step) for step in (2, 3)]
    files = {
        f"-it's $HOME {wave}.csv": state.edges()[["source", "target"]].to_csv(index=False)
        for wave, state in enumerate(states, 1)
    }
    (outcome,) = run.network.history.attribute_changes
    nodes = [state.nodes()[["id", outcome]].assign(wave=i) for i, state in enumerate(states, 1)]
    files["agents.csv"] = pd.concat(nodes).to_csv(index=False)
    for name, text in files.items():
        (directory / name).write_text(text, "utf-8")
    return files, outcome


def test_estimate_equals_its_command_and_its_scenario_outlives_the_tab(
    session, tmp_path, monkeypatch
):
    files, outcome = write_panel(tmp_path)
    upload(session, files)
    session.start_report("estimate", {"terms": ["reciprocity", f"similarity:{outcome}"]})
    job = session.jobs["estimate"]
    wait_until(lambda: not job.is_running)
    assert not job.error
    monkeypatch.chdir(tmp_path)
    arguments = shlex.split(session.command_lines["estimate"])[1:]
    expected = CliRunner().invoke(app, [*arguments, "--out", "expected", "--no-report"])
    assert expected.exit_code == 0
    assert job.read_file("coefficients.csv") == Path("expected/coefficients.csv").read_bytes()
    archive = zipfile.ZipFile(io.BytesIO(job.read_file("all.zip")))
    assert not any(b"tieform-upload-" in archive.read(name) for name in archive.namelist())
    with pytest.raises(TieformError, match="no file"):
        job.read_file("../../../files/agents.csv")
    in_tab = tieform.run(session.fitted_scenario).network.edges()
    session.close()
    archive.extract("fitted.yaml")
    for path in ("fitted.yaml", "expected/fitted.yaml"):
        pd.testing.assert_frame_equal(tieform.run(path).network.edges(), in_tab)


def test_other_files_stop_and_delete_a_report(session, tmp_path):
    files, outcome = write_panel(tmp_path)
    upload(session, files)
    session.start_report("estimate", {"outcomes": [outcome], "outcome_terms": "total_alter"})
    command = session.command_lines["estimate"]
    assert command.endswith(f"--nodes agents.csv --outcome {outcome} --outcome-term total_alter")
    job = session.jobs["estimate"]
    wait_until(lambda: not job.status.startswith("Waiting"))
    upload(session, {"other.csv": TIES})
    wait_until(lambda: not job.is_running)
    assert (session.jobs, job.files, list_stored_files(session)) == ({}, [], ["files/other.csv"])


def test_the_worker_forwards_progress_and_compilation_but_no_other_note(monkeypatch):
    handler = ProgressHandler(channel := io.StringIO())
    monkeypatch.setattr(logging.getLogger("tieform"), "handlers", [handler])
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", -1)
    with progress.show_progress("Estimating", 4, None, is_slow=True) as update:
        update(1)
    progress.log_notes(["A note."])
    progress._log_first_compilation.__wrapped__()
    stage, compilation = map(json.loads, channel.getvalue().splitlines())
    assert stage == {"status": "Estimating", "percent": 25}
    assert compilation["status"].startswith("Compiling")


@pytest.mark.parametrize(
    ("name", "is_table"),
    [("cities-nodes.csv", True), ("agent_ties.csv", False), ("NodeXL.csv", False)],
)
def test_one_dropped_file_replaces_the_network_unless_it_is_a_table_of_agents(
    session, name, is_table
):
    upload(session, {"first.csv": TIES})
    upload(session, {name: TIES})
    assert session.uploads.networks == ["first.csv" if is_table else name]


@pytest.mark.parametrize(("last_time", "note_count"), [(3, 0), (30, 1)])
def test_unevenly_spaced_times_are_noted(session, last_time, note_count):
    upload(session, {"ties.csv": f"source,target,time\na,b,1\nb,c,2\nc,a,{last_time}\n"})
    assert len(session.result.scene.data["notes"]) == note_count

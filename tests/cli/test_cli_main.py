"""The command line in a process of its own: exit codes, signals, plugins and imports."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from support.scenarios import list_ties, run_cli

import tieform

PLUGIN = """
import tieform
print("loading")

@tieform.behaviour("newest")
class Newest(tieform.Behaviour):
    def choose(self, me):
        me.link(me.count - 1)
"""


def test_another_process_gives_the_same_ties(working_directory):
    process = run_cli("run", "mixture", "--seed", 7, "--set", "steps=5", "--json", "--out", "out")
    result = tieform.run("mixture", seed=7, set={"steps": 5})
    assert json.loads(process.stdout) == result.metrics.iloc[-1].to_dict()
    assert list_ties(tieform.read("out")) == list_ties(result.network)


def test_a_copied_scenario_runs_into_numbered_directories(working_directory):
    assert "preferential" in run_cli("new").stdout
    assert run_cli("new", "uniform", "mine.yaml").returncode == 0
    assert run_cli("new", "arw", "mine.yaml").returncode == 2
    for directory in ("mine", "mine-2"):
        process = run_cli("run", "mine.yaml")
        assert "3,997" in process.stdout
        assert str(Path("results", directory)) in process.stdout
        assert (working_directory / "results" / directory / "run.json").exists()


def test_a_plugin_defines_a_behaviour_and_its_output_stays_off_stdout(working_directory):
    (working_directory / "mine.py").write_text(PLUGIN)
    override = ["--set", "agents.stranger={links: 1, behaviour: newest}"]
    process = run_cli("run", "uniform", "--plugin", "mine.py", "--json", *override)
    assert json.loads(process.stdout)["max_degree"] == 2
    assert sorted(path.name for path in working_directory.glob("[!_]*")) == ["mine.py"]


def test_an_entry_point_plugin_is_loaded(working_directory):
    (working_directory / "mine.py").write_text(PLUGIN)
    (working_directory / "mine-1.dist-info").mkdir()
    (working_directory / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (working_directory / "mine-1.dist-info/entry_points.txt").write_text(
        "[tieform.plugins]\nmine = mine\n"
    )
    assert '"newest"' in run_cli("schema").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["preferentail"], "Did you mean 'preferential'"),
        (["uniform", "--set", "arrivals=1e13"], "GB of memory"),
        (["uniform", "--plugin", "broken.py"], "broken.py failed at line 2: NameError"),
    ],
)
def test_invalid_input_exits_with_2_and_a_message(working_directory, arguments, message):
    (working_directory / "broken.py").write_text("\noops\n")
    process = run_cli("run", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
    assert "Traceback" not in process.stderr
    assert not (working_directory / "results").exists()


def test_only_the_first_run_announces_compilation(working_directory):
    env = os.environ | {"NUMBA_CACHE_DIR": str(working_directory / "cache")}
    runs = [run_cli("run", "uniform", "--set", "metrics=[edges]", "--json", env=env) for _ in "12"]
    assert ["Compiling" in run.stderr for run in runs] == [True, False]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tieform", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Simulate a network" in process.stdout
    assert not any(name in process.stderr for name in ("numpy", "pydantic", "mesa"))


@pytest.mark.parametrize(
    ("arguments", "unused_modules"),
    [
        ("new", "numpy"),
        ("lab", "numpy|yaml"),
        ("compare run run --out out --no-report", "mesa|matplotlib|networkx|jinja2"),
        ("run uniform --out out --no-report", "matplotlib|jinja2|scipy.optimize|scipy.stats"),
        ("measure ties.csv --out out --no-report", "mesa|matplotlib|networkx|scipy.stats"),
    ],
)
def test_a_command_imports_only_what_it_needs(working_directory, arguments, unused_modules):
    tieform.run("uniform", out="run", report=False)
    Path("ties.csv").write_text("source,target\nAnn,Zoë\nZoë,Cy\n", "utf-8-sig")
    process = run_cli(*arguments.split(), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert process.returncode == 0
    assert "typer" in process.stderr
    assert not re.findall(rf"\| +({unused_modules})\b", process.stderr)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_output(working_directory, signal_number):
    (working_directory / "ready.py").write_text(
        "import tieform\n@tieform.metric\ndef ready(network):\n    print('ready', flush=True)\n"
    )
    overrides = ["agents.walker.behaviour.p_jump=1", "arrivals=100000", "metrics=[ready]"]
    command = [sys.executable, "-m", "tieform", "run", "arw", "--plugin=ready.py", "--out=out"]
    with subprocess.Popen(
        command + [f"--set={override}" for override in overrides],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "ready\n" in process.stderr
        time.sleep(0.3)  # so that the signal arrives in the turns, and not in the set-up
        process.send_signal(signal_number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 128 + signal_number
    assert not [*working_directory.glob("out"), *working_directory.glob(".tieform*")]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_during_a_replicate_stops_the_experiment(working_directory):
    program = (
        "import signal, tieform.cli\n"
        "tieform.Model.step = lambda _: signal.raise_signal(signal.SIGTERM)\n"
        "tieform.cli.main()"
    )
    command = [sys.executable, "-c", program, "experiment", "quota", "--workers=1", "--out=out"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (process.returncode, "Traceback" in process.stderr) == (128 + signal.SIGTERM, False)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_exceeding_the_file_size_limit_leaves_no_output(working_directory):
    import resource

    tieform.run("arw")  # fills the compile cache, which the limit would also hit
    set_limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (5000, 5000))
    process = run_cli("run", "arw", "--out", "out", preexec_fn=set_limit)
    assert process.returncode == 2
    assert "out cannot be written" in process.stderr
    assert not list(working_directory.iterdir())


def test_growth_continues_from_the_autonomous_systems_network(working_directory, real_data):
    start = ["--set", f"start.file={real_data / 'as20graph.txt'}", "--set", "steps=10"]
    process = run_cli(
        "run", "preferential", *start, "--set", "arrivals.between=[2000,3000]", "--out", "out"
    )
    assert process.returncode == 0, process.stderr
    metrics = pd.read_csv("out/metrics.csv")
    assert metrics.loc[0, ["nodes", "edges"]].tolist() == [6474, 12572]
    assert metrics.loc[0, "average_clustering"] == pytest.approx(0.2522, abs=5e-5)
    assert metrics["nodes"].diff()[1:].between(2000, 3000).all()
    assert (metrics["edges"].diff() == 2 * metrics["nodes"].diff())[1:].all()
    assert json.loads((working_directory / "out/run.json").read_text())["compiled"] == {
        "follower": True
    }


@pytest.mark.parametrize("directory", ["agents", "simulation", "analysis"])
def test_a_top_level_package_rejects_its_bare_name(directory):
    command = [sys.executable, "-c", f"import {directory}"]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert f"tieform.{directory}, not under its bare name" in process.stderr

"""Experiments, against effects that are known by calculation."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.scenarios import build_scenario, write_start_files
from typer.testing import CliRunner

import tieform
from tieform import TieformError
from tieform.cli import app
from tieform.simulation.experiments import dispatch, tabulation
from tieform.simulation.experiments.design import load_design
from tieform.simulation.experiments.runs import run_batch

WALK = {"kind": "arw", "attribute": "g", "p_same": 0.6, "p_diff": 0.1, "p_jump": 0.3}
BASE = build_scenario(WALK, 2, 30, 4, attributes={"g": {"many": 0.8, "few": 0.2}})
BASE |= {"metrics": ["edges", "average_clustering", "share", "assortativity"]}
QUOTA = {"at": 3, "set": {"attributes.g": {"many": 0.5, "few": 0.5}}}


def run_experiment(options=None, **definition):
    definition = {"scenario": BASE, "replicates": 6} | definition
    return tieform.experiment(definition, workers=1, report=False, **(options or {}))


def list_cells(**definition):
    design = load_design({"scenario": BASE} | definition, {}, ())
    return [arms[0].cell for arms in design.cells]


def test_an_arm_that_changes_nothing_has_an_effect_of_exactly_0():
    identical = [{"at": 2, "set": {"agents.a.behaviour.p_same": 0.6}}]
    identical.append({"set": {"attributes.g": {"few": 0.2, "many": 0.8}}})
    outcome = run_experiment(arms={"same": identical, "quota": QUOTA})
    estimated = outcome.effects.query("replicates > 1")
    unchanged = estimated.query("arm == 'same' or step < 3")
    assert len(unchanged) > 30
    assert (unchanged[["effect", "low", "high"]] == 0).all(axis=None)
    assert (
        estimated.query("arm == 'quota' and step >= 3 and metric == 'share.few'")["low"] > 0
    ).all()


def test_varying_an_unused_attribute_adds_a_note():
    unused_attribute_scenario = build_scenario(
        "uniform", 2, 30, 4, attributes=BASE["attributes"], metrics=["share"]
    )
    assert "looks at 'g'" in " ".join(
        run_experiment(scenario=unused_attribute_scenario, arms={"quota": QUOTA}).notes
    )
    assert "looks at" not in " ".join(run_experiment(arms={"quota": QUOTA}).notes)
    assert "looks at" not in " ".join(
        run_experiment(scenario=unused_attribute_scenario, sweep={"arrivals": [9]}).notes
    )


def test_the_tables_agree_with_scipy_and_pandas(monkeypatch):
    monkeypatch.setattr(tabulation, "MAX_BUFFERED_VALUES", 500)
    outcome = run_experiment(arms={"quota": QUOTA}, replicates=11, sweep={"steps": [4, 5]})
    assert list(outcome.results)[:5] == ["steps", "arm", "replicate", "seed", "step"]
    assert len(outcome.results) == 2 * 11 * (5 + 6)
    assert outcome.results["edges"].dtype == np.int64
    last = outcome.results.query("steps == 5 and step == 5").set_index(["arm", "replicate"])
    assert last["seed"].nunique() == last.loc["baseline", "average_clustering"].nunique() == 11
    quota, baseline = last.loc["quota", "assortativity"], last.loc["baseline", "assortativity"]
    row = (
        outcome.at_the_end(outcome.effects)
        .query("steps == 5 and metric == 'assortativity'")
        .iloc[0]
    )
    interval = stats.ttest_rel(quota, baseline).confidence_interval()
    assert [row["low"], row["high"]] == pytest.approx(list(interval))
    assert row["pairing_gain"] == pytest.approx(
        (quota.var() + baseline.var()) / (quota - baseline).var()
    )
    mean = outcome.means.query("steps == 5 and step == 5 and metric == 'assortativity'").iloc[1]
    assert [mean["mean"], mean["sd"]] == pytest.approx([quota.mean(), quota.std()])


def test_intervals_have_95_percent_coverage():
    # Half of the agents come after the quota, and it raises their probability of "few" by 0.3.
    definition = build_scenario("uniform", 0, 100, 2, attributes=BASE["attributes"]) | {
        "metrics": ["share"]
    }
    covered = 0
    for seed in range(200):
        outcome = run_experiment(
            {"seed": seed}, scenario=definition, replicates=5, arms={"q": QUOTA | {"at": 2}}
        )
        row = outcome.effects.iloc[-1]
        covered += row["low"] <= 0.15 <= row["high"]
    assert row["metric"] == "share.few"
    assert 182 <= covered <= 197


def test_a_category_new_in_an_arm_has_a_baseline_share_of_0():
    outcome = run_experiment(
        arms={"new": {"at": 3, "set": {"attributes.g": {"many": 0, "few": 0, "new": 1}}}}
    )
    assert outcome.effects.query("metric == 'share.new'")["effect"].iloc[-1] == 0.5


def test_ranges_are_exact():
    key = "agents.a.behaviour.p_jump"
    assert list_cells(sweep={key: {"from": 0.1, "to": 0.3, "by": 0.1}}) == [
        {key: p} for p in (0.1, 0.2, 0.3)
    ]
    assert list_cells(sweep={"arrivals": {"from": 30, "to": 5, "by": -10}})[-1] == {"arrivals": 10}


def test_a_latin_hypercube_has_one_point_per_stratum():
    sweep = {"agents.a.behaviour.p_jump": {"between": [0.2, 0.6]}, "directed": [False, True]}
    sweep["arrivals"] = {"between": [1, 20], "whole": True}
    points = pd.DataFrame(list_cells(sweep=sweep, samples=20))
    assert len(points) == 40
    jump, _, arrivals = (column for _, column in points.query("directed").items())
    assert sorted((jump - 0.2) // 0.02) == list(range(20))
    assert sorted(arrivals) == list(range(1, 21))
    assert abs(jump.corr(arrivals)) < 0.6


def test_a_swept_share_rescales_the_others_and_an_arm_can_be_swept():
    thirds = {"attributes.g": {"many": 0.6, "few": 0.2, "rare": 0.2}}
    sweep = {"attributes.g.few": [0.6], "arms.quota.at": [1, 4]}
    design = load_design(
        {"scenario": BASE, "set": thirds, "sweep": sweep, "arms": {"quota": QUOTA}}, {}, ()
    )
    baseline, quota = design.cells[1]
    assert baseline.scenario["attributes"]["g"] == {"many": 0.3, "few": 0.6, "rare": 0.1}
    assert quota.scenario["changes"][0]["at"] == 4
    assert baseline.digest == design.cells[0][0].digest


def test_stored_runs_are_reused_only_for_the_same_start_network(working_directory):
    start = write_start_files(working_directory, [(0, 1), (1, 2)], ["many", "few", "many"])
    definition, out = {"scenario": BASE | {"start": start}}, {"out": "out"}
    first = run_experiment(out, **definition).results
    extended = run_experiment(out, **definition, replicates=8, arms={"quota": QUOTA})
    assert extended.resumed == 6
    assert extended.results[: len(first)].equals(first)
    write_start_files(working_directory, [(0, 1), (1, 2), (0, 2)], ["many", "few", "many"])
    with pytest.raises(TieformError, match="different experiment"):
        run_experiment(out, **definition)
    assert run_experiment(out | {"or_next": True}, **definition).directory.name == "out-2"
    (working_directory / "out/plots").mkdir()
    (working_directory / "out/plots/mine.png").touch()
    forced = run_experiment(out | {"force": True}, **definition)
    assert (forced.resumed, set(forced.results.query("step == 0")["edges"])) == (0, {3})
    assert (working_directory / "out/plots/mine.png").exists()
    assert tieform.experiment("out", workers=1).results.equals(forced.results)


def test_a_failed_run_sets_the_exit_code_and_the_others_continue(working_directory):
    (working_directory / "e.yaml").write_text(
        "scenario: preferential\nset: {steps: 1, arrivals: 9, directed: true, start: null}\n"
        "replicates: 2\nsweep: {agents.follower.behaviour.power: [1, -1]}\n"
    )
    process = CliRunner().invoke(app, "experiment e.yaml --workers 1 --json --out e --no-report")
    assert process.exit_code == 1
    assert [failure["replicate"] for failure in json.loads(process.stdout)["failures"]] == [0, 1]
    assert "negative power" in pd.read_csv("e/failures.csv")["error"][0]
    assert set(pd.read_parquet("e/results.parquet").iloc[:, 0]) == {1}


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"sweep": {"arrivals": {"from": 0.1, "to": 0.3, "by": 0}}}, "Steps of 0 never lead"),
        ({"sweep": {"agents.a.behaviour.p_same": [0.5, 1.5]}}, "p_same = 1.5.*at most 1"),
        ({"sweep": {"p_same": [0.5]}}, "whole key, as in agents.a.behaviour.p_same"),
        ({"sweep": {"seed": [1, 2]}}, "cannot be swept"),
        ({"sweep": {"arrivals": [5, 5]}}, "given twice"),
        ({"sweep": {"arrivals": [5, 10**12]}}, "GB of memory"),
        ({"sweep": {"arrivals": {"between": [1, 5]}}}, "samples: 50"),
        ({"sweep": {k: list(range(1, 999)) for k in ("arrivals", "steps")}}, "29,880,120 runs"),
        (
            {"sweep": {"steps": [4, 2]}, "arms": {"q": QUOTA}},
            "arms.q.at: With steps = 2: Step 3 is past",
        ),
        ({"arms": {"q": {"at": 2, "set": {"directed": True}}}}, "cannot change mid-run"),
        ({"arms": {"q": {"set": {"seed": 4}}}}, "same in every arm"),
        ({"arms": {"baseline": QUOTA}}, "always there"),
        ({"scenario": "arv"}, "Did you mean 'arw'"),
        ({"replicate": 3}, "Did you mean 'replicates'"),
    ],
)
def test_every_cell_and_arm_is_checked_before_anything_is_written(
    working_directory, definition, message
):
    with pytest.raises(TieformError, match=message):
        tieform.experiment({"scenario": BASE} | definition, out="out")
    assert not list(working_directory.iterdir())


def test_a_start_network_is_sent_to_a_worker_once(working_directory, monkeypatch):
    had_start = []

    def record_batch(batch):
        had_start.append(batch.start.network is not None)
        return run_batch(batch)

    monkeypatch.setattr(dispatch, "run_batch", record_batch)
    start = write_start_files(working_directory, [(0, 1), (1, 2)], ["many", "few", "many"])
    definition = {"scenario": BASE | {"start": start}, "sweep": {"arrivals": [3, 4, 5, 6]}}
    serial = run_experiment(**definition).results
    assert sum(had_start) == 1 < len(had_start) - 4
    assert set(serial.query("step == 0")["edges"]) == {2}
    monkeypatch.setattr(dispatch, "run_batch", run_batch)
    assert tieform.experiment(definition, replicates=6, workers=2).results.equals(serial)


def test_variant_digests_are_those_that_format_1_stored(monkeypatch):
    monkeypatch.setattr("tieform.simulation.experiments.design.__version__", "0.1.0")
    shares = {"a": {"from": 0, "to": 1}, "b": {"from": 1, "to": 0}}
    kind = {"links": {"poisson": 2}, "behaviour": ["preferential", "close_triad"]}
    kind |= {"signs": {"negative": 0.1}, "active": {"rate": 1, "behaviour": "walk"}}
    scenario = {"steps": 2, "arrivals": {"first": 3}, "start": {"complete": 3}}
    scenario |= {"attributes": {"g": shares}, "agents": {"a": kind}}
    arms = {"x": {"at": 2, "set": {"arrivals": 5}}}
    design = load_design({"scenario": scenario, "arms": arms}, {}, ())
    assert [variant.digest for variant in design.variants] == [
        "80cf20ecc39034662039e94145019386",
        "d53c5698c93f29652e0ea15314c308b6",
    ]


def test_an_experiment_of_format_1_resumes(working_directory, monkeypatch):
    monkeypatch.setattr("tieform.simulation.experiments.design.__version__", "0.1.0")
    stored = Path(__file__).parents[2] / "io/format_1/experiment"
    shutil.copytree(stored, working_directory / "out")
    outcome = tieform.experiment(stored, out="out", workers=1, report=False)
    assert outcome.resumed == outcome.runs
    assert outcome.results.equals(pd.read_parquet(stored / "results.parquet"))

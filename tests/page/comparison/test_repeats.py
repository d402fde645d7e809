"""The page's repeats of two scenarios, against `tieform.experiment` and against SciPy."""

import threading
from types import SimpleNamespace

import numba
import numpy as np
import pandas as pd
import pytest
from numba.core import event
from scipy import stats

import tieform
from tieform.core import progress
from tieform.page import limits
from tieform.page.address import Address
from tieform.page.comparison.baseline import Baseline
from tieform.page.comparison.paired_design import build_paired_design
from tieform.page.comparison.repeats import RepeatJob, run_repeats
from tieform.page.scenario.recorded_run import RecordedRun
from tieform.simulation.scenario.loader import load_scenario

METRICS = ["max_degree", "assortativity.group", "top_share.group"]
P_DIFF = "agents.walker.behaviour.p_diff"


def load_small(overrides=None, name="arw"):
    return load_scenario(name, {"steps": 3, "arrivals": 10} | (overrides or {}))[0]


def run_job(baseline, current, metrics=METRICS):
    job = RepeatJob(baseline, current, metrics, lambda: None)
    job.run()
    return job.status


def build_removal(count):
    return {"changes": [{"at": 2, "remove": {"count": count}}]}


@pytest.mark.parametrize(
    "overrides",
    [
        {P_DIFF: 0.4, "seed": 9},
        {"agents.walker.behaviour": "uniform", "attributes.group": {"majority": 1, "minority": 0}},
    ],
)
def test_the_downloaded_experiment_gives_the_same_effects(overrides, tmp_path):
    status = run_job(load_small(), load_small(overrides))
    (path := tmp_path / "comparison.yaml").write_text(status["experiment_yaml"], "utf-8")
    results = tieform.experiment(path, workers=1)
    expected = results.at_the_end(results.effects).set_index("metric")
    actual = pd.DataFrame(status["rows"]).set_index("metric")[["effect", "low", "high"]]
    assert len(actual) == 3 and expected["replicates"].max() == 30
    pd.testing.assert_frame_equal(
        actual, expected.loc[actual.index, actual.columns], check_exact=True, check_index_type=False
    )


@pytest.mark.parametrize("overrides", [{"steps": 5}, build_removal(8)])
def test_a_pair_without_a_file_gets_the_paired_t_interval_of_the_last_steps(overrides):
    scenarios = load_small(build_removal(1)), load_small(build_removal(1) | overrides)
    design, yaml = build_paired_design(*scenarios, ["max_degree"])
    assert yaml is None
    values = [], []
    for seed in map(design.get_replicate_seed, range(30)):
        for scenario, degrees in zip(scenarios, values, strict=True):
            (model := tieform.Model(scenario, set={"metrics": []}, seed=seed)).run_model()
            degrees.append(max(d for _, d in model.network.to_networkx().to_undirected().degree))
    results = run_repeats(design, lambda *_: None, threading.Event())
    row = results.at_the_end(results.effects).iloc[0]
    interval = stats.ttest_rel(values[1], values[0]).confidence_interval()
    expected = [*np.mean(values, axis=1), *interval]
    assert row[["baseline", "mean", "low", "high"]].tolist() == pytest.approx(expected)


def test_another_seed_has_no_effect():
    status = run_job(load_small(), load_small({"seed": 7}))
    assert "the same run" in status["notes"][0]
    assert all(row["sentence"].startswith("exactly no difference") for row in status["rows"])


def test_other_step_counts_and_undefined_values_are_stated():
    rare = {"attributes.group": {"majority": 0.98, "minority": 0.02}}
    status = run_job(load_small(rare), load_small(rare | {"steps": 2}))
    assert status["notes"][0].startswith("The last step is 3 in the baseline and 2 now")
    assert "of the 30 pairs have a value" in status["rows"][1]["sentence"]
    assert "may not be typical" in status["notes"][-1]
    assert "steps: 0" in run_job(load_small(), load_small({"steps": 0}))["error"]


def test_only_the_metrics_of_both_runs_are_compared():
    grouped, plain = RecordedRun(load_small()), RecordedRun(load_small(name="uniform"))
    baseline = Baseline.from_scene(Address("uniform"), plain.scenario, plain.scene)
    metrics = baseline.list_compared_metrics(grouped.scene)
    status = run_job(plain.scenario, grouped.scenario, metrics)
    assert {row["metric"] for row in status["rows"]} == {"max_degree", "average_clustering"}


@pytest.mark.parametrize(
    ("name", "message"), [("MAX_TIES", "too large for the page"), ("TIMEOUT_SECONDS", "runs left")]
)
def test_exceeding_a_limit_gives_an_error_and_no_effect(monkeypatch, name, message):
    monkeypatch.setattr(limits, name, -1)
    status = run_job(load_small(), load_small({P_DIFF: 0.4}))
    assert message in status["error"] and "rows" not in status
    assert status["experiment_yaml"]


def test_the_timeout_excludes_compilation(monkeypatch):
    clock, data = SimpleNamespace(monotonic=lambda: now), {"dispatcher": numba.njit(lambda: 0)}
    monkeypatch.setattr(progress, "time", clock)
    now = 1000
    with limits.start_timeout() as has_timed_out:
        event.end_event("numba:compile", data)  # of a compilation that another tab began earlier
        with event.trigger_event("numba:compile", data):
            now += 2 * limits.TIMEOUT_SECONDS
        assert not has_timed_out()
        now += limits.TIMEOUT_SECONDS + 1
        assert has_timed_out()


def test_a_cancelled_job_stops_and_lets_the_next_one_run():
    scenarios, ended_counts = (load_small(), load_small({P_DIFF: 0.4})), []

    def cancel_after_first_run():
        ended_counts.append(job.status["ended_count"])
        if ended_counts[-1]:
            job.cancel()

    (job := RepeatJob(*scenarios, METRICS, cancel_after_first_run)).run()
    assert (ended_counts, job.status["state"]) == ([0, 1], "running")
    assert run_job(*scenarios)["state"] == "finished"


@pytest.mark.parametrize("is_baseline_estimated", [True, False])
def test_an_interval_includes_either_scenario_s_uncertainty(is_baseline_estimated):
    uncertainty = {"estimates": {P_DIFF: 0.4}, "covariance": [[0.01]]}
    scenarios = [load_small(), load_small({P_DIFF: 0.4, "uncertainty": uncertainty})]
    design, _ = build_paired_design(*scenarios[:: -1 if is_baseline_estimated else 1], METRICS)
    results = run_repeats(design, lambda *_: None, threading.Event())
    effects = results.at_the_end(results.effects).set_index("metric")
    row = effects.loc["assortativity.group"]
    assert row["high"] - row["effect"] > stats.t.ppf(0.975, 29) * row["estimation_sd"] > 0

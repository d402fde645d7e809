"""The report of an experiment: its text, its plots, edge cases, and the gallery's experiments."""

from dataclasses import replace

import numpy as np
import pytest
from support.reports import get_table_rows, parse_report

import tieform
from tieform.cli.scenarios import new
from tieform.core.errors import TieformError
from tieform.report import experiment_text
from tieform.report.experiment import write_experiment_report
from tieform.report.experiment_tables import ExperimentTables
from tieform.report.figures.experiment import plot_effects, plot_trajectories
from tieform.report.figures.sweep import plot_grid_curves, plot_sweep

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
LINKS, POWER = "agents.follower.links", "agents.follower.behaviour.power"
MORE_ARRIVALS = {"more": {"at": 3, "set": {"arrivals": 15}}}


def run_experiment(metrics=("nodes",), replicates=8, **overrides):
    settings = {"scenario": "preferential", "set": {"steps": 4, "arrivals": 10}}
    settings |= {"metrics": list(metrics), "replicates": replicates}
    return tieform.experiment(settings | overrides, workers=1)


def render_report(results, directory):
    (directory / "experiment.yaml").write_text("scenario: <mine>")
    path = write_experiment_report(
        directory, results, title="Mine", command="tieform experiment mine"
    )
    return parse_report(path)


@pytest.fixture(scope="module")
def one_arm():
    return run_experiment(arms=MORE_ARRIVALS)


def test_report_states_effects_and_escapes_names(tmp_path):
    arms = {"<b>$more$": MORE_ARRIVALS["more"], "idle": {"at": 2, "set": {"arrivals": 10}}}
    page = render_report(run_experiment(["nodes", "max_degree", "components"], arms=arms), tmp_path)
    assert "In the arm “<b>$more$”, from step 3, arrivals is 15." in page.text
    assert "higher: 50, against the baseline’s 40. The effect is +10 (the same in" in page.text
    assert "Agents — exactly no difference in any pair of runs. Both average 40." in page.text
    assert "The intervals cover only the chance within the model" in page.text
    assert "scenario: <mine>" in page.text
    assert len(page("figure")) == len(list(tmp_path.glob("plots/*.png"))) == 6


@pytest.mark.parametrize(
    ("effect", "low", "high", "verdict", "expected"),
    [
        (
            2,
            0.5,
            3.5,
            "higher",
            "higher: 50.0, against the baseline’s 40.0. The effect is +2.0 (95%",
        ),
        (
            -2,
            -3.5,
            -0.5,
            "lower",
            "lower: 50.0, against the baseline’s 40.0. The effect is −2.0 (95%",
        ),
        (2, 0.004, 3.996, "no clear effect", "(95% interval +0.004 to +4.0)"),
        (2, 1, 3, "no clear effect", "no clear effect"),
        (2, 1, 3, "too few replicates", "too few replicates for a verdict"),
        (2, np.nan, np.nan, "no interval", "one pair of runs, so any difference may be chance"),
        (np.nan, np.nan, np.nan, "undefined", "no pair of runs has a value"),
    ],
)
def test_effect_text_follows_verdict(one_arm, effect, low, high, verdict, expected):
    effects = one_arm.effects.assign(effect=effect, low=low, high=high, verdict=verdict)
    tables = ExperimentTables(replace(one_arm, effects=effects))
    assert expected in experiment_text.describe_effect(tables, "nodes", "more")


def test_effect_text_starts_with_computed_verdict(one_arm):
    tables = ExperimentTables(one_arm)
    (verdict,) = tables.get_final_rows("effect", "nodes")["verdict"]
    assert f"— {verdict}: " in experiment_text.describe_effect(tables, "nodes", "more")


def test_step_axis_has_tick_near_last_step():
    tables = ExperimentTables(run_experiment(replicates=1, set={"steps": 94, "arrivals": 2}))
    ticks = plot_trajectories(tables, "nodes").figure.axes[0].get_xticks()
    assert [tick for tick in ticks if 0 <= tick <= 94] == [0, 20, 40, 60, 80]


def test_verdicts_are_counted_over_cells_with_caveat():
    tables = ExperimentTables(
        run_experiment(
            ["nodes", "max_degree"], 9, arms=MORE_ARRIVALS, sweep={"arrivals": [5, 6, 15, 30]}
        )
    )
    text = experiment_text.describe_effect(tables, "nodes", "more")
    assert "higher than the baseline in 2 of the 4 cells; lower than the baseline in 1;" in text
    assert "lowest with arrivals = 30: −30" in text
    assert "highest with arrivals = 5: +20" in text
    tables = ExperimentTables(run_experiment(["degree_gini"], sweep={POWER: [0, 0.5, 1, 1.5, 2]}))
    rows = tables.get_final_rows("mean", "degree_gini")
    assert "5 intervals, and 1 in 20" in next(experiment_text.describe_uncertainty(tables, rows))


def test_trajectories_plot_values_and_mark_change(one_arm):
    tables = ExperimentTables(one_arm)
    baseline, arm, change = plot_trajectories(tables, "nodes").figure.axes[0].lines
    assert list(baseline.get_ydata()) == [0, 10, 20, 30, 40]
    assert list(arm.get_ydata()) == [0, 10, 20, 35, 50]
    assert list(change.get_xdata()) == [3, 3]
    effect = plot_trajectories(tables, "nodes", "effect").figure.axes[0].lines[0]
    assert list(effect.get_ydata()) == [0, 0, 0, 5, 10]
    dots = plot_effects(tables, ["nodes"]).figure.axes[0].collections[-1]
    assert dots.get_offsets().tolist() == [[10, 0]]


def test_sweep_plots_cells_at_their_settings():
    def plot_swept_nodes(**overrides):
        return plot_sweep(
            ExperimentTables(run_experiment(replicates=1, **overrides)), "nodes", "mean"
        ).figure.axes

    curve = plot_swept_nodes(sweep={"arrivals": [9, 3, 5]})[0].lines[0]
    assert curve.get_xydata().tolist() == [[3, 12], [5, 20], [9, 36]]
    heat_map = plot_swept_nodes(sweep={"arrivals": [9, 3, 5], "steps": [4, 2]})[0].images[0]
    assert heat_map.get_array().tolist() == [[6, 10, 18], [12, 20, 36]]
    hypercube = {POWER: {"between": [0, 2]}, "arrivals": {"between": [3, 30], "whole": True}}
    x, y = plot_swept_nodes(sweep=hypercube, samples=8)[1].lines[1].get_data()
    assert len(x) == 8
    assert list(y) == list(4 * x)


def test_a_grid_has_a_curve_for_each_value_of_the_second_key():
    sweep = {"arrivals": [9, 3, 5], "steps": [4, 3]}
    results = run_experiment(["nodes", "degree_gini"], 3, sweep=sweep, arms=MORE_ARRIVALS)
    tables = ExperimentTables(results)
    figure = plot_grid_curves(tables, "nodes", "mean").figure
    assert [text.get_text() for text in figure.legends[0].texts] == ["3", "4"]
    assert [line.get_xydata().tolist() for line in figure.axes[0].lines] == [
        [[arrivals, arrivals * steps] for arrivals in (3, 5, 9)] for steps in (3, 4)
    ]
    effects = plot_grid_curves(tables, "nodes", "effect").figure.axes[0].lines[:2]
    assert [list(line.get_ydata()) for line in effects] == [[12, 10, 6], [24, 20, 12]]
    bars = plot_grid_curves(tables, "degree_gini", "mean").figure.axes[0].collections[1]
    rows = results.means.query("metric == 'degree_gini' and arm == 'baseline' and step == 4")
    expected = rows.sort_values("arrivals")[["low", "high"]]
    assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"replicates": 1}, "Agents — 40."),
        (
            {"metrics": ["reciprocity", "negative_share"], "arms": MORE_ARRIVALS},
            "never vary or have no value",
        ),
        ({"sweep": {"start": [{"complete": 3}, {"complete": 5}]}}, "start = {complete: 5}: 45"),
        (
            {"sweep": {"arms.more.at": [1, 4]}, "arms": MORE_ARRIVALS},
            "from the swept step, arrivals is 15",
        ),
        (
            {"sweep": {"start": [{"empty": 3}, {"empty": 5}], "arrivals": list(range(1, 9))}},
            "Only 6 of its 8 values",
        ),
        ({"sweep": {"arrivals": [4, 5], LINKS: [1, 2], POWER: [0, 1]}}, "over the other keys"),
        ({"arms": {f"a{n}": {"set": {"arrivals": n}} for n in range(3, 11)}}, "6 of 8 arms"),
    ],
)
def test_report_handles_edge_cases(tmp_path, overrides, expected):
    assert expected in render_report(run_experiment(**overrides), tmp_path).text


def test_report_lists_failures_when_all_runs_fail(tmp_path, monkeypatch):
    def raise_error(_):
        raise ValueError("It <broke>.")

    monkeypatch.setattr("tieform.simulation.model.Model.step", raise_error)
    results = run_experiment(sweep={POWER: [0.25, 2]}, arms=MORE_ARRIVALS)
    page = render_report(results, tmp_path)
    assert "Every run failed" in page.text
    error, *rest = get_table_rows(page)[0]
    assert "It <broke>." in error
    assert rest == ["0.25", "baseline", "0", str(results.design.get_replicate_seed(0))]


def select_final_rows(results, metric):
    table = results.at_the_end(results.effects if len(results.effects) else results.means)
    return table[table["metric"] == metric]


def test_copied_gallery_experiments_match_their_descriptions(working_directory, capsys):
    results = {}
    for name in tieform.gallery(experiments=True):
        new(name=name, file=working_directory / "elsewhere" / f"{name}.yaml")
        assert "then: tieform experiment " in capsys.readouterr().out
        results[name] = tieform.experiment(f"elsewhere/{name}.yaml", replicates=2, workers=1)
        assert results[name].failures.empty
    max_degrees = list(select_final_rows(results["attachment-power"], "max_degree")["mean"])
    assert max_degrees[4] < 300 < 1700 < max_degrees[-1]
    top_shares = list(select_final_rows(results["minority-ranks"], "top_share.minority")["mean"])
    assert (
        top_shares[0]
        > top_shares[3]
        > top_shares[5]
        > top_shares[7]
        < top_shares[10]
        == pytest.approx(0.2, abs=0.04)
    )
    mixing = select_final_rows(results["fitted-what-if"], "assortativity").iloc[0]
    assert 0.1 < mixing["mean"] < 0.55 * mixing["baseline"]
    tables = ExperimentTables(tieform.experiment("quota", replicates=8, workers=1))
    assert set(tables.metrics) - set(tables.select_nonredundant_metrics()) == {
        "share.majority",
        "top_share.majority",
    }
    text = experiment_text.describe_top_share_effect(tables, "top_share.minority", "quota")
    assert "the share of the top is smaller than that on the share of all agents" in text


def test_gallery_lists_scenarios_and_experiments_with_their_commands(working_directory, capsys):
    new()
    scenarios, experiments = capsys.readouterr().out.split("tieform run NAME")
    assert "quota" in experiments
    assert "quota" not in scenarios
    with pytest.raises(TieformError, match="`tieform experiment quota`"):
        tieform.run("quota")
    with pytest.raises(TieformError, match="`tieform run arw`"):
        tieform.experiment("arw")

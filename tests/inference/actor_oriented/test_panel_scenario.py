"""The `fitted.yaml` and the `what-if.yaml` of a panel's estimate."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import tieform
from tieform.inference.actor_oriented.scenario import build_fitted_scenario, write_fitted_scenario

OPTIONS = {
    "terms": ["reciprocity", "similarity:alcohol", "alter:income"],
    "outcomes": ["alcohol"],
    "outcome_terms": ["average_alter"],
    "report": False,
}


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    """The directory of a panel with an estimate in `fit`, the estimate, and the waves."""
    directory = tmp_path_factory.mktemp("panel")
    overrides = {"steps": 5, "numeric_attributes.income": {"uniform": [0, 1]}, "metrics": []}
    overrides |= {"actor_oriented.ties.rate": 3}
    run = tieform.run("selection-and-influence", set=overrides)
    waves = [run.snapshot(step) for step in (3, 4, 5)]
    for name, columns in (("edges", ["source", "target"]), ("nodes", ["id", "alcohol", "income"])):
        tables = [getattr(each, name)()[columns].assign(wave=n) for n, each in enumerate(waves, 1)]
        pd.concat(tables).to_csv(directory / f"{name}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        result = tieform.estimate("edges.csv", nodes="nodes.csv", out="fit", **OPTIONS)
    return directory, result, waves


def describe_state(network):
    graph = network.to_networkx()
    values = {str(agent): value for agent, value in graph.nodes(data="alcohol")}
    return {(str(source), str(target)) for source, target in graph.edges}, values


def test_it_continues_from_the_last_wave_with_the_last_rates(panel, working_directory):
    directory, result, waves = panel
    run = tieform.run(directory / "fit" / "fitted.yaml")
    assert describe_state(run.snapshot(0)) == describe_state(waves[-1])
    rows = result.coefficients.query("term != 'rate_1'")
    variables, uncertainty = (
        run.model.settings.actor_oriented.variables,
        run.model.settings.uncertainty,
    )
    values = [value for each in variables for value in (each.rate, *each.terms.values())]
    assert values == list(uncertainty.estimates.values())
    np.testing.assert_allclose(values, rows["estimate"], rtol=1e-5)
    np.testing.assert_allclose(np.diag(uncertainty.covariance), rows["standard_error"] ** 2)
    mean = np.mean([wave.attributes["alcohol"] for wave in waves])
    assert run.model.ministeps.scales["alcohol"].mean == pytest.approx(mean)


def test_it_holds_no_value_of_an_agent(panel):
    scenario = yaml.safe_load((panel[0] / "fit" / "fitted.yaml").read_text())
    assert set(scenario["actor_oriented"]["scales"]["income"]) == {"mean", "mean_similarity"}
    assert not list((panel[0] / "fit").glob("panel*"))


@pytest.mark.parametrize(
    ("source", "out", "expected"),
    [
        ("edges.csv", "a/b", "../../edges.csv"),
        ("../project/edges.csv", "../fit", "../project/edges.csv"),
        ("{root}/project/edges.csv", "fit", "../edges.csv"),
        ("edges.csv", "link/fit", "../../../project/edges.csv"),
        ("{root}/data/edges.csv", "fit", "{root}/data/edges.csv"),
        ("edges.csv", "{root}/fit", "{root}/project/edges.csv"),
        ("link/../edges.csv", "fit", "{root}/project/link/../edges.csv"),
    ],
)
def test_paths_from_the_working_directory_are_relative(
    panel, tmp_path, monkeypatch, source, out, expected
):
    for name in ("project", "data"):
        shutil.copytree(panel[0], tmp_path / name, ignore=shutil.ignore_patterns("fit"))
    (tmp_path / "data/inner").mkdir()
    (tmp_path / "project/link").symlink_to(tmp_path / "data/inner")
    monkeypatch.chdir(tmp_path / "project")
    source, out, expected = (text.format(root=tmp_path) for text in (source, out, expected))
    scenario = build_fitted_scenario(panel[1].model, source, {"nodes": "nodes.csv"})
    (directory := Path(out)).mkdir(parents=True)
    write_fitted_scenario(scenario, directory, directory)
    assert yaml.safe_load((directory / "fitted.yaml").read_text())["start"]["file"] == expected
    assert (directory / expected).samefile(source)


def test_the_written_what_if_runs_with_every_example_in_a_moved_project(panel, tmp_path):
    directory = shutil.copytree(panel[0], tmp_path / "moved") / "fit"
    assert str(panel[0]) not in (directory / "fitted.yaml").read_text()
    text = (path := directory / "what-if.yaml").read_text()
    assert yaml.safe_load(text)["arms"] == {
        "no_selection": {"set": {"actor_oriented.ties.terms.similarity:alcohol": 0}},
        "no_influence": {"set": {"actor_oriented.attributes.alcohol.terms.average_alter": 0}},
    }
    path.write_text(re.sub(r"(?m)^#(?=  )", "", text))
    experiment = tieform.experiment(path, replicates=2, workers=1)
    effects = experiment.effects.query("step == 1").set_index(["arm", "metric"])["effect"]
    examples = ["popular_lowest_alcohol", "no_reciprocity", "no_alter:income"]
    assert list(effects.index.unique("arm")) == ["no_selection", "no_influence", *examples]
    assert effects["no_reciprocity", "edges"] < 0
    assert experiment.failures.empty


def test_a_column_called_kind_gives_the_same_runs_as_under_another_name(panel, working_directory):
    nodes, tie_tables = pd.read_csv(panel[0] / "nodes.csv"), []
    for name in ("kind", "room"):
        nodes.assign(**{name: np.where(nodes["income"] > 0.5, "a", "b")}).to_csv(
            "n.csv", index=False
        )
        terms = [f"same:{name}", f"alter:{name}=a*reciprocity"]
        tieform.estimate(panel[0] / "edges.csv", nodes="n.csv", terms=terms, out=name, report=False)
        tie_tables.append(tieform.run(name).network.edges())
        experiment = tieform.experiment(f"{name}/what-if.yaml", replicates=1, workers=1)
        assert experiment.failures.empty
    pd.testing.assert_frame_equal(*tie_tables)


def test_a_what_if_draws_every_estimate(panel):
    assign = {"attribute": "alcohol", "value": 1, "count": 25, "select": "highest_in_degree"}
    design = {"scenario": str(panel[0] / "fit"), "arms": {"sober": {"assign": assign}}}
    experiment = tieform.experiment(design, replicates=30, workers=1)
    assert experiment.design.draws.shape == (30, 9)
    assert (experiment.design.draws.filter(like=".rate") > 0).all(axis=None)
    effects = experiment.effects.query("metric == 'attribute_mean.alcohol' and step == 1")
    assert effects["high"].item() < 0
    assert "no evidence that others were influenced" in " ".join(experiment.notes)


@pytest.mark.parametrize(
    ("key", "value", "has_drift"), [("terms.density", 0, True), ("rate", 0.01, False)]
)
def test_a_note_gives_the_drift_from_the_last_wave(panel, key, value, has_drift):
    scenario, overrides = str(panel[0] / "fit"), {f"actor_oriented.ties.{key}": value}
    run = tieform.run(panel[0] / "fit" / "fitted.yaml", set=overrides)
    prefix = f"The panel's last wave has {panel[2][-1].tie_count} ties, and "
    assert (f"{prefix}this run has {run.network.tie_count} " in " ".join(run.notes)) == has_drift
    experiment = tieform.experiment({"scenario": scenario}, set=overrides, replicates=3, workers=1)
    assert (f"{prefix}the baseline" in " ".join(experiment.notes)) == has_drift


def test_a_panel_that_is_an_object_is_saved_beside_it(panel, tmp_path):
    directory, _, waves = panel
    network = tieform.read(directory / "edges.csv", nodes=directory / "nodes.csv")
    result = tieform.estimate(network, out=tmp_path / "fit", **OPTIONS)
    assert "saved as panel.parquet" in result.notes[-1]
    runs = map(tieform.run, (result.scenario, (tmp_path / "fit").rename(tmp_path / "moved")))
    for run in runs:
        assert describe_state(run.snapshot(0)) == describe_state(waves[-1])

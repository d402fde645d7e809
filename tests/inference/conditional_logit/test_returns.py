"""Estimates from runs with known coefficients, in which ties are returned at once."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support.scenarios import build_scenario, list_ties

import tieform
from tieform.report.estimate_text import describe_methods, format_estimation_table

TERMS = ["log_in_degree", "reciprocity", "log_two_paths"]


def grow_network(terms, returned=0.65):
    turn = {"behaviour": {"kind": "logit", "terms": terms}, "returned": returned}
    scenario = build_scenario(turn["behaviour"], 1, 20, 40, directed=True)
    propensity = {"shares": {0.1: 0.9, 9: 0.1}}
    scenario["agents"]["a"] |= turn | {"active": turn | {"rate": 0.3, "propensity": propensity}}
    return tieform.run(scenario, seed=1).network


def compute_z_scores(result, truth):
    table = result.coefficients.set_index("term")
    return [
        (table["estimate"][name] - truth.get(name, 0)) / table["standard_error"][name]
        for name in ("log_in_degree", "log_two_paths")
    ]


def compute_reciprocity(network):
    return nx.reciprocity(nx.DiGraph(list_ties(network)))


@pytest.mark.parametrize("truth", [{}, {"log_in_degree": 0.8, "log_two_paths": 0.7}])
def test_prompt_returns_bias_only_the_joint_estimate(truth):
    network = grow_network(truth)
    result, joint = tieform.estimate(network), tieform.estimate(network, terms=TERMS)
    assert result.model.terms == TERMS
    assert np.abs(compute_z_scores(result, truth)).max() < 2.5
    assert np.abs(compute_z_scores(joint, truth)).max() > 5
    curve = result.attachment_curve
    expected = (1 + curve["mean_degree"]) ** truth.get("log_in_degree", 0)
    assert curve["weight"].tolist() == pytest.approx(expected.tolist(), rel=0.3)
    assert not result.bias_notes
    assert joint.bias_notes[0].endswith("add --returned-ties separate.")
    for text in (format_estimation_table(result).caption, describe_methods(result)):
        assert f"{len(result.model.likelihood_rows):,} choices that returned no tie" in text
    named = tieform.estimate(network, terms=TERMS, returned_ties="separate")
    assert named.coefficients.equals(result.coefficients)
    assert tieform.estimate(network, returned_ties="joint").coefficients.equals(joint.coefficients)


@pytest.mark.parametrize("terms", [[], TERMS, ["reciprocity"]])
def test_the_scenario_has_the_reciprocity_of_prompt_returns(terms):
    network = grow_network({})
    simulated = tieform.run(tieform.estimate(network, terms=terms).scenario).network
    assert compute_reciprocity(simulated) == pytest.approx(compute_reciprocity(network), abs=0.03)
    assert simulated.tie_count == pytest.approx(network.tie_count, rel=0.05)


def test_returns_that_wait_for_a_turn_stay_choices_in_the_scenario():
    result = tieform.estimate(grow_network({"reciprocity": 6}, returned=0))
    kind = result.scenario["agents"]["member"]
    assert result.model.separates_returns
    assert "returned" not in kind | kind["active"]
    assert kind["behaviour"]["terms"]["reciprocity"] == pytest.approx(6, abs=0.3)


def test_a_closed_population_returns_ties_by_the_term_alone():
    terms = {"reciprocity": 3}
    behaviour = {"kind": "logit", "terms": terms}
    scenario = build_scenario(behaviour, 0, [150] + [0] * 8, 9, directed=True)
    scenario["agents"]["a"]["active"] = {"rate": 1, "behaviour": behaviour}
    edges = tieform.run(scenario, seed=1).network.edges()[["source", "target"]]
    nodes = pd.DataFrame({"id": range(150), "time": 0})
    network = tieform.Network.from_pandas(edges.assign(time=edges.index + 1), nodes=nodes)
    simulated = tieform.run(tieform.estimate(network, terms=list(terms)).scenario).network
    assert compute_reciprocity(simulated) == pytest.approx(compute_reciprocity(network), abs=0.06)


def test_mutual_pairs_with_one_time_do_not_appear_as_popularity():
    edges = grow_network({}).edges()[["source", "target", "step"]]
    network = tieform.Network.from_pandas(edges.rename(columns={"step": "time"}), directed=True)
    result = tieform.estimate(network)
    assert abs(compute_z_scores(result, {})[0]) < 3
    assert "same time as their reverse" in " ".join(result.notes)
    assert compute_z_scores(tieform.estimate(network, returned_ties="joint"), {})[0] > 5

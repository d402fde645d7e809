"""The frames and drawings of a scene, against NetworkX."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tieform
from tieform.network.columns import Categories
from tieform.page.display import scene as scene_module
from tieform.page.display.colour_scales import CategoryScale, NumericScale
from tieform.page.display.scene import Scene
from tieform.page.scenario.recorded_run import RecordedRun
from tieform.simulation.scenario.loader import load_scenario

SMALL = {"steps": 4, "arrivals": 10}


def record_run(name, overrides):
    return RecordedRun(load_scenario(name, overrides)[0])


def list_drawn_ties(drawing):
    ids = drawing["ids"]
    return [(ids[a], ids[b]) for a, b in zip(drawing["source"], drawing["target"], strict=True)]


def convert_to_graph(network):
    return nx.relabel_nodes(network.to_networkx(), str)


def test_frames_agree_with_networkx():
    run = record_run("friends-and-foes", SMALL | {"arrivals": 20})
    for step in (4, 1, 3):
        frame, drawing = run.scene.get_frame(step), run.scene.get_drawing(step)
        graph = convert_to_graph(run.model.snapshot(step))
        ties = enumerate(list_drawn_ties(drawing))
        signed_ties = {(*tie, "+-"[index in drawing["negative"]]) for index, tie in ties}
        assert signed_ties == set(graph.edges(data="label"))
        degree = dict((simple := graph.to_undirected()).degree)
        assert dict(zip(drawing["ids"], drawing["degrees"], strict=True)) == degree
        assert all(n == sum(d >= k for d in degree.values()) for k, n in frame["tail_counts"])
        clustering = run.scene.data["series"]["average_clustering"][step]
        assert clustering == pytest.approx(nx.average_clustering(simple))


@pytest.mark.parametrize("directed", [False, True])
def test_frames_hold_only_what_is_alive_with_its_current_values(directed):
    member = {
        "links": 2,
        "behaviour": "uniform",
        "active": {"rate": 1, "behaviour": "uniform"},
        "dissolution": {"probability": 0.3},
        "departure": {"probability": 0.2},
        "influence": [{"kind": "voter", "attribute": "g"}, {"kind": "average", "attribute": "x"}],
    }
    scenario = {
        "steps": 6,
        "arrivals": 10,
        "directed": directed,
        "attributes": {"g": {"a": 1, "b": 0}},
        "numeric_attributes": {"x": {"uniform": [0, 1]}},
        "agents": {"member": member},
        "changes": [
            {"at": 2, "assign": {"attribute": "g", "value": "b", "share": 0.5}},
            {"at": 6, "set": {"arrivals": 0}, "remove": {"share": 1}},
        ],
    }
    run = record_run(scenario, {})
    categories, bins = json.loads(json.dumps(run.scene.data, allow_nan=False))["groupings"]
    model = tieform.Model(run.scenario)
    for step in range(1, 7):
        model.step()
        drawing, graph = run.scene.get_drawing(step), convert_to_graph(model.network)
        json.dumps(drawing, allow_nan=False)
        drawn = type(graph)(list_drawn_ties(drawing))
        drawn.add_nodes_from(drawing["ids"])
        assert nx.to_dict_of_dicts(drawn, edge_data=1) == nx.to_dict_of_dicts(graph, edge_data=1)
        assert drawing["keys"] == list(map(int, drawing["ids"]))
        for identifier, group, index in zip(drawing["ids"], *drawing["members"], strict=True):
            assert categories["groups"][group]["name"] == graph.nodes[identifier]["g"]
            assert bins["edges"][index] <= graph.nodes[identifier]["x"] < bins["edges"][index + 1]
        counts = np.histogram([value for _, value in graph.nodes(data="x")], bins["edges"])[0]
        assert run.scene.get_frame(step)["histograms"]["x"] == counts.tolist()
        if values := [value for _, value in graph.nodes(data="x")]:
            assert bins["mean"][step] == pytest.approx(np.mean(values))
    assert drawing["ids"] == []


def test_a_saved_run_gives_the_scene_of_the_run_itself(tmp_path):
    def get_top_shares(grouping):
        return {group["name"]: group["top_share"] for group in grouping["groups"]}

    run = record_run("segregation", {"steps": 3})
    tieform.run(run.scenario.to_dict(), out=tmp_path / "run", report=False)
    scene = Scene.from_network(tieform.read(tmp_path / "run"), range(4), ["group"], seed=2)
    assert scene.data["series"] == run.scene.data["series"]
    saved, recorded = (each.data["groupings"][0] for each in (scene, run.scene))
    assert saved["assortativity"] == recorded["assortativity"]
    assert get_top_shares(saved) == get_top_shares(recorded)
    assert list_drawn_ties(scene.get_drawing(2)) == list_drawn_ties(run.scene.get_drawing(2))


def test_data_without_times_have_one_frame():
    nodes = pd.DataFrame({"id": ["Ann", "Bo", "Cy"], "age": [7, None, 9], "town": ["x", "y", None]})
    edges = pd.DataFrame({"source": ["Ann", "Bo"], "target": ["Bo", "Cy"]})
    scene = Scene.from_network(tieform.Network.from_pandas(edges, nodes), [None], ["age", "town"])
    drawing, (age, town) = scene.get_drawing(0), scene.data["groupings"]
    assert list_drawn_ties(drawing) == [("Ann", "Bo"), ("Bo", "Cy")]
    assert (drawing["members"], age["end_labels"]) == ([[0, 3, 2], [0, 1, 2]], ["7", "9"])
    assert scene.get_frame(0)["histograms"] == {"age": [1, 0, 1]}
    assert age["groups"][3]["name"] == town["groups"][2]["name"] == "(missing)"


@pytest.mark.parametrize("name", ["arw", "turnover"])
def test_a_sample_holds_true_ties_and_keeps_its_agents(name):
    run = record_run(name, {"steps": 5, "arrivals": 900})
    previous, drawing = run.scene.get_drawing(4), run.scene.get_drawing(5)
    graph = convert_to_graph(run.model.network)
    expected = graph.subgraph(drawing["ids"]).edges
    assert set(map(frozenset, list_drawn_ties(drawing))) == set(map(frozenset, expected))
    assert f"1,000 of the {len(graph):,} agents" in drawing["sample"]
    assert set(previous["ids"]) & set(graph) <= set(drawing["ids"])


def test_consecutive_frames_draw_the_same_sample_of_ties(monkeypatch):
    monkeypatch.setattr(scene_module, "MAX_DRAWN_TIES", 50)
    run = record_run("preferential", {"steps": 10, "arrivals": 10})
    earlier, later = (set(list_drawn_ties(run.scene.get_drawing(step))) for step in (9, 10))
    assert len(earlier) == len(later) == 50
    assert later & set(convert_to_graph(run.model.snapshot(9)).edges) <= earlier


def test_groups_are_drawn_apart_only_once_they_have_separated():
    def compute_separation(step):
        drawing = scene.get_drawing(step)
        positions, groups = np.array([drawing["x"], drawing["y"]]), np.array(drawing["members"][0])
        centres = [positions[:, groups == group].mean(axis=1) for group in (0, 1)]
        return np.hypot(*np.subtract(*centres))

    key = "agents.resident.active.behaviour.min_like_share"
    scene = record_run("segregation", {key: 0.75}).scene
    separations = [compute_separation(step) for step in range(21)]
    assert separations[0] < 0.2 < 0.8 < separations[-1]


def test_present_agents_fill_the_drawing_after_many_generations():
    scene = record_run("turnover", {"steps": 100}).scene
    for step in (100, 30, 31):
        drawing = scene.get_drawing(step)
        counts = np.histogram2d(drawing["x"], drawing["y"], 2, [(-1, 1)] * 2)[0]
        assert counts.min() > 0.15 * len(drawing["ids"])
        assert 0.3 < np.std(drawing["x"]) < 0.6


@pytest.mark.parametrize("overrides", [{"arrivals": 0}, {"steps": 0}, {"agents.walker.links": 0}])
def test_an_empty_run_is_serialisable(overrides):
    scene = record_run("arw", SMALL | {"start": None} | overrides).scene
    drawing = scene.get_drawing(scene.step_count)
    json.dumps([scene.data, drawing], allow_nan=False)
    assert drawing["source"] == []


def test_an_outlier_does_not_flatten_a_numeric_scale():
    values = np.append(np.linspace(0.5, 99.5, 199), 1e6)
    scale = NumericScale.from_columns("income", [values])
    assert scale.to_dict()["end_labels"] == ["0", "100 or more"]
    assert (sum(counts := scale.count_values(values)), max(counts)) == (200, 11)


def test_the_most_frequent_of_many_categories_are_coloured():
    column = Categories.from_values([*"abcdefghij", *"jjdefghi"])
    scale = CategoryScale.from_columns("town", [column])
    assert [group["name"] for group in scale.groups] == [*"defghij", "(others)"]
    assert scale.assign_groups(column)[:4].tolist() == [7, 7, 7, 0]

"""The cards and plots of results, and the tutorial notebook."""

import base64
import io
import pkgutil
import re
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import matplotlib
import nbclient
import nbformat
import networkx as nx
import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from PIL import Image
from support.reports import get_table_rows, parse_card

import tieform
from tieform.analysis.metrics.snapshots import get_cache
from tieform.core.display import NotebookDisplayMixin
from tieform.report.notebook import _DISPLAYS
from tieform.report.why import iterate_moves

pytestmark = pytest.mark.newest_python

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.ipynb"
SMALL = {"steps": 4, "arrivals": 30}
MARKUP = "<b id=x>$\\a$"


def has_image(page):
    (image,) = page("img")
    pixels = Image.open(io.BytesIO(base64.b64decode(image["src"].partition(",")[2])))
    return np.asarray(pixels.convert("L")).std() > 5


def list_plot_names(result):
    with pytest.raises(tieform.TieformError, match="There is no plot 'wrong'") as caught:
        result.plot("wrong")
    return str(caught.value).partition("The choices are: ")[2].removesuffix(".").split(", ")


def get_points(figure, line=0):
    return dict(figure.axes[0].lines[line].get_xydata().tolist())


def get_annotations(figure):
    return [text.get_text() for text in figure.axes[0].texts]


@pytest.fixture(scope="module")
def run():
    return tieform.run("arw", set=SMALL)


@pytest.fixture(scope="module")
def results(run):
    preferential = tieform.run("preferential", set=SMALL)
    fit = tieform.fit(preferential, models=["uniform"], runs=2)
    experiment = {
        "scenario": "uniform",
        "set": SMALL,
        "metrics": ["edges"],  # each newcomer makes two
        "sweep": {"arrivals": [10, 20]},
        "arms": {MARKUP: {"at": 4, "set": {"arrivals": 30}}},
    }
    return {
        "network": run.network,
        "run": run,
        "model": run.model,
        "why": run.why(100),
        "measure": tieform.measure(run),
        "compare": tieform.compare(run, preferential),
        "communities": tieform.communities(nx.karate_club_graph()),
        "rules": tieform.rules(run, intermediaries=1, nulls=2),
        "estimate": tieform.estimate(run),
        "fit": fit,
        "fitted": fit.best,
        "synth": tieform.synth(preferential, models=["uniform"]),
        "experiment": tieform.experiment(experiment, replicates=3, workers=1),
    }


@pytest.fixture(scope="module")
def figures(results):
    """Every plot that has data, by result and name. The run has its network's and its model's."""
    return {
        (name, plot_name): result.plot(plot_name)
        for name, result in results.items()
        if name not in ("network", "model")
        for plot_name in list_plot_names(result)
        if plot_name not in ("whiskers", "component_sizes")
    }


class TestEveryResult:
    def test_card_has_table_and_image(self, results):
        for name, result in results.items():
            page = parse_card(result)
            assert 1 <= len(get_table_rows(page)) <= 12, name
            assert has_image(page), name
            assert page.find(id="x") is None

    def test_each_plot_has_caption_and_labels(self, figures):
        for key, figure in figures.items():
            assert isinstance(figure, Figure), key
            assert figure.caption.endswith("."), key
            assert not re.search(r"\b(nan|None)\b", figure.caption), key
            axes = figure.axes[0]
            assert axes.has_data(), key
            if axes.axison:  # a drawing has no axes, and a grid may have titles instead
                assert (axes.get_xlabel() and axes.get_ylabel()) or axes.get_title("left"), key

    def test_structure_plots_match_networkx(self, run, figures):
        graph = nx.Graph(run.network.to_networkx())
        degrees = np.array([degree for _, degree in graph.degree])
        in_degrees = np.array([degree for _, degree in run.network.to_networkx().in_degree])
        for key, values in (
            (("run", "degrees"), in_degrees),
            (("compare", "degrees"), degrees),
            (("measure", "power_law"), degrees),
        ):
            ccdf = {k: np.mean(values >= k) for k in set(values) - {0}}
            assert get_points(figures[key]) == pytest.approx(ccdf), key
        clustering = np.array(list(nx.clustering(graph).values()))
        by_degree = {k: clustering[degrees == k].mean() for k in set(degrees) - {0, 1}}
        assert get_points(figures["measure", "clustering"]) == pytest.approx(by_degree)
        cores = get_points(figures["measure", "cores"])
        assert cores == {k: len(nx.k_core(graph, k)) for k in cores}
        assert max(cores) == max(nx.core_number(graph).values())
        betweenness = sorted(nx.betweenness_centrality(graph).values(), reverse=True)
        for rank, value in get_points(figures["measure", "betweenness"]).items():
            assert value == pytest.approx(betweenness[int(rank) - 1])
        eigenvalues = np.linalg.eigvalsh(nx.to_numpy_array(graph, weight=None))[::-1]
        heights = [bar.get_height() for bar in figures["measure", "eigenvalues"].axes[0].patches]
        assert heights == pytest.approx(eigenvalues[: len(heights)], rel=1e-3)
        component = graph.subgraph(max(nx.connected_components(graph), key=len))
        distances = nx.floyd_warshall_numpy(component, weight=None)
        hops = {d: np.mean(distances[distances > 0] <= d) for d in set(distances.flat) - {0}}
        assert get_points(figures["measure", "hops"], line=1) == pytest.approx(hops)

    def test_other_plots_match_result_tables(self, run, results, figures):
        edges = run.metrics.set_index("step")["edges"]
        assert get_points(figures["run", "edges"]) == edges.to_dict()
        profile = results["communities"].profile.table.set_index("size")["conductance"]
        assert get_points(figures["communities", "profile"], line=1) == profile.to_dict()
        scores = [bar.get_width() for bar in figures["fit", "ranking"].axes[0].patches]
        assert scores == pytest.approx(list(results["fit"].ranking["score"]))
        shares = [bar.get_width() for bar in figures["measure", "shares"].axes[0].patches]
        values = results["measure"].values
        groups = sorted(values["share"], key=values["share"].get, reverse=True)
        assert shares == [
            values[name][group] for name in ("share", "top_share") for group in groups
        ]
        leading = results["rules"].table.query("under.isna()")
        for prefix, unit in product(("", "local_"), ("", "tie_")):
            points = leading[[f"{prefix}expected_{unit}support", f"{unit}support"]].to_numpy()
            scatter = figures["rules", f"{prefix}{unit}surprise"].axes[0].collections[1]
            assert scatter.get_offsets().tolist() == points[points[:, 0] > 0].tolist()
        assert get_points(figures["experiment", "sweep.effect.edges"]) == {10: 40, 20: 20}

    def test_experiment_card_lists_effects(self, results):
        rows = get_table_rows(parse_card(results["experiment"]))
        assert [(row[2], row[5]) for row in rows] == [(MARKUP, "+40"), (MARKUP, "+20")]

    def test_private_synthesis_displays_without_source(self, results):
        synthesis = results["synth"]
        provenance = synthesis.provenance | {"epsilon": 1, "misses": ["Too few wedges."]}
        private = replace(synthesis, provenance=provenance, source=None, comparison=None)
        assert "Too few wedges." in parse_card(private).get_text()
        assert has_image(parse_card(private))
        assert "hops" not in list_plot_names(private)


def test_network_card_lists_first_ties_and_tie_count(run):
    page, edges = parse_card(run.network), run.network.edges()
    assert [row[:2] for row in get_table_rows(page)] == edges.iloc[:12, :2].astype(
        str
    ).values.tolist()
    assert f"The first 12 of {len(edges)} rows" in page.get_text()


def test_large_network_card_neither_draws_nor_caches():
    network = tieform.Network.from_networkx(nx.star_graph(3000))
    assert "distribution of degree" in parse_card(network).img["alt"]
    assert not get_cache(network)
    (points,) = network.plot("degrees").axes[0].lines
    assert points.get_xydata().tolist() == [[1, 1], [3000, 1 / 3001]]
    assert "A sample of 1,000" in network.plot()._repr_mimebundle_()[0]["text/html"]


def test_card_escapes_markup_and_plot_ignores_user_style(tmp_path):
    graph = nx.relabel_nodes(nx.path_graph(6), {0: MARKUP})
    nx.set_node_attributes(graph, {n: MARKUP + "ab"[n == 1] for n in graph}, MARKUP)
    network = tieform.Network.from_networkx(graph)
    assert get_table_rows(parse_card(network))[0][0] == MARKUP
    assert parse_card(network).find(id="x") is None
    with matplotlib.rc_context({"font.size": 30}):
        figure = network.plot("mixing")
        figure.savefig(tmp_path / "mixing.pdf")
    assert (tmp_path / "mixing.pdf").read_bytes().startswith(b"%PDF")
    assert figure.axes[0].get_xticklabels()[0].get_fontsize() < 10


def test_empty_model_has_card_but_no_plot():
    model = tieform.Model("uniform", model_reporters={"mood": lambda model: [MARKUP]})
    page = parse_card(model)
    assert page.img is None
    assert len(get_table_rows(page)) == 1
    assert "mood" not in list_plot_names(model)
    with pytest.raises(tieform.TieformError, match="too little data"):
        model.plot()


def test_moves_follow_ties_and_jumps_return_to_seed(run):
    graph, jumps = run.network.to_networkx().to_undirected(), 0
    for agent in range(60, 70):
        why = run.why(agent)
        moves = list(iterate_moves(why.reasons))
        for start, end, jumped in moves:
            assert end == why.reasons[0].seed if jumped else graph.has_edge(start, end)
            jumps += jumped and start is not None
        if all(len(reason.walk) <= 12 for reason in why.reasons):
            assert moves[0][0] is None
            assert all(first[1] == second[0] for first, second in pairwise(moves))
    assert jumps


def test_walk_is_drawn_on_snapshot_at_last_tie(run):
    why = run.why(100)
    figure = why.plot()
    visited = {str(agent) for reason in why.reasons for agent in reason.walk[-12:]}
    assert visited | {"100", "Tie 1", "Tie 2", "Tie 3"} <= set(get_annotations(figure))
    assert {"Seed", "Walk"} <= {text.get_text() for text in figure.legends[0].texts}
    assert len(figure.findobj(FancyArrowPatch)) > 3
    assert "Of 101 agents" in figure.caption


def test_ties_are_labelled_with_probabilities():
    scenario = {"steps": 1, "arrivals": 9, "agents": {"a": {"links": 2, "behaviour": "uniform"}}}
    run = tieform.run(scenario)
    assert {"Tie 1: 20%", "Tie 2: 25%"} <= set(get_annotations(run.why(5).plot()))
    assert "no tie" in run.why(0).plot().caption


def test_every_result_class_has_a_display():
    for name in tieform.__all__:
        getattr(tieform, name)  # imports its module, and so defines its result classes
    classes = NotebookDisplayMixin.__subclasses__()
    assert {cls.__name__ for cls in classes} == set(_DISPLAYS)
    for module_name, *function_names in _DISPLAYS.values():
        for name in function_names:
            assert callable(pkgutil.resolve_name(f"tieform.report.{module_name}:{name}"))


def test_running_does_not_import_matplotlib():
    code = (
        "import sys, tieform; print(tieform.run('uniform', set={'steps': 1}).why(5)); "
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_tutorial_runs_and_displays_each_plot_once(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(TUTORIAL, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    with_pyplot = "assert 'matplotlib.pyplot' not in __import__('sys').modules\n"
    with_pyplot += "import matplotlib.pyplot as plt\nplt.close(plt.figure())\nmodel.plot()"
    notebook.cells.append(nbformat.v4.new_code_cell(with_pyplot))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    image_count = table_count = 0
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        printed = "".join(output.get("text", "") for output in cell.outputs)
        assert "Traceback" not in printed and "could not be compiled" not in printed
        (displayed,) = [output.data for output in cell.outputs if "data" in output]
        page = BeautifulSoup(displayed.get("text/html", ""), "html.parser")
        assert ("image/png" in displayed) == (".plot(" in cell.source)
        image_count += bool(page.img) and has_image(page)
        table_count += bool(get_table_rows(page))
    assert (image_count, table_count) == (10, 5)

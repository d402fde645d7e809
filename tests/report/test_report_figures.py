"""Figures plot their input data; sampling and layout preserve structure."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from tieform.analysis.metrics.power_law import fit_power_law
from tieform.network.network import Network
from tieform.report.figures.drawing import colour_by_attribute, colour_by_membership, plot_network
from tieform.report.figures.groups import plot_mixing
from tieform.report.figures.layout import compute_layout, sample_subgraph
from tieform.report.figures.series import group_columns_by_metric, plot_series
from tieform.report.figures.structure import plot_degree_distribution
from tieform.report.figures.style import COLOURS, render_figure, use_style


@pytest.fixture(scope="module")
def large_network():
    return Network.from_networkx(nx.barabasi_albert_graph(4000, 2, seed=1))


def test_sample_is_connected_induced_subgraph(large_network):
    sample = sample_subgraph(large_network, seed=1)
    names = list(large_network.get_ids(sample.agents))
    subgraph = nx.Graph((names[a], names[b]) for a, b in sample.ties.T)
    assert len(set(names)) == 1000
    assert nx.is_connected(subgraph)
    assert nx.utils.edges_equal(subgraph.edges, large_network.to_networkx().subgraph(names).edges)
    assert set(sample_subgraph(large_network, seed=2).agents) != set(sample.agents)


def test_sample_is_captioned_and_includes_highlighted_agents(large_network):
    plot = plot_network(
        large_network,
        colour_by_membership(large_network, np.arange(3990, 4000), "The best"),
        seed=1,
    )
    assert "A sample of 1,000 of the 4,000 agents" in plot.caption
    lines = plot.figure.axes[0].lines
    assert sum(len(line.get_xdata()) for line in lines if line.get_mfc() == COLOURS[5]) == 10


def test_large_network_without_ties_is_sampled():
    network = Network.from_networkx(nx.empty_graph(3000))
    assert (
        "1,000 of the 3,000" in plot_network(network, colour_by_attribute(network, None), 0).caption
    )


def test_layout_separates_cliques_and_isolates():
    ties = np.array(nx.barbell_graph(10, 0).edges).T
    positions = compute_layout(23, ties, seed=0)
    distance = np.hypot(*(positions[:, :, None] - positions[:, None, :]))
    assert distance[:9, :9].max() < distance[:9, 11:20].min()
    assert positions[1, 20:].max() < positions[1, :20].min()


def test_power_law_line_starts_on_ccdf():
    degrees = np.array([0] * 1000 + [1] * 500 + [2] * 400 + [3] * 70 + [4] * 30)
    points, line = (
        plot_degree_distribution({"": degrees}, fit_power_law(degrees, 2)).figure.axes[0].lines
    )
    assert points.get_xydata().tolist() == [[1, 0.5], [2, 0.25], [3, 0.05], [4, 0.015]]
    assert line.get_xydata()[0] == pytest.approx([2, 0.25])


def test_mixing_rows_are_senders():
    mixing = pd.DataFrame({"from": list("aab"), "to": list("abb"), "share": [0.1, 0.3, 0.6]})
    texts = plot_mixing(mixing, ["a", "b"], "side", True).figure.axes[0].texts
    cells = {text.get_position(): text.get_text() for text in texts}
    assert cells == {(0.5, 0.5): "25%", (1.5, 0.5): "75%", (0.5, 1.5): "0%", (1.5, 1.5): "100%"}


def test_columns_are_grouped_by_metric_without_errors():
    names = ["step", "share.a", "share.a_error", "radius", "radius_error", "my_error"]
    assert group_columns_by_metric(pd.DataFrame(columns=names)) == {
        "share": ["share.a", "share.a_error"],
        "radius": ["radius"],
        "my_error": ["my_error"],
    }


def test_estimated_series_has_band_of_two_standard_errors():
    series = pd.DataFrame({"step": [0, 1], "mean_distance": [3, 4], "mean_distance_error": 0.5})
    plot = plot_series(series, "mean_distance", ["mean_distance"], {})
    heights = plot.figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (2, 5)
    assert "ends at about 4 (step 1)" in plot.caption


def test_downsampling_preserves_extremes_and_gaps():
    values = np.random.default_rng(0).random(100_000)
    values[[12_345, 54_321]], values[70_000:80_000] = [9, -9], np.nan
    series = pd.DataFrame({"step": np.arange(len(values)), "noise": values})
    steps, plotted = plot_series(series, "noise", ["noise"], {}).figure.axes[0].lines[0].get_data()
    assert len(steps) < 1000
    assert {0, 12_345, 54_321, 99_999} <= {*steps}
    assert np.array_equal(plotted, values[steps], equal_nan=True)
    assert np.isnan(plotted).any()


def test_narrow_log_axis_has_ticks():
    axes = plot_degree_distribution({"": np.array([410, 420, 440])}).figure.axes[0]
    assert len(axes.get_xticks()) >= 2
    assert max(axes.get_yticks()) == 1


def test_long_ids_get_distinct_labels():
    network = Network.from_networkx(nx.path_graph(f"{'a' * 50}{n}{'z' * 50}" for n in range(5)))
    texts = plot_network(network, colour_by_attribute(network, None), 0).figure.axes[0].texts
    assert len({text.get_text() for text in texts}) == 5


def test_sampled_repulsion_separates_large_groups():
    graph = nx.planted_partition_graph(4, 500, 0.02, 0.0001, seed=1)
    positions = compute_layout(2000, np.array(graph.edges).T, seed=0)
    distance = np.hypot(*(positions[:, :, None] - positions[:, None, :])) + np.eye(2000)
    assert np.mean(distance.argmin(axis=1) // 500 == np.arange(2000) // 500) > 0.95


def test_png_matches_savefig():
    figure, saved = plot_degree_distribution({"": np.array([1, 1, 2, 5])}).figure, io.BytesIO()
    rendered = io.BytesIO(render_figure(figure)[0])
    with use_style():
        figure.savefig(saved, format="png")
    saved.seek(0)
    assert np.array_equal(imread(rendered), imread(saved))


@pytest.mark.parametrize("agent_count", [100, 500])
def test_a_ring_lattice_is_drawn_as_a_circle(agent_count):
    ties = np.transpose(nx.watts_strogatz_graph(agent_count, 6, 0).edges)
    x, y = compute_layout(agent_count, ties, seed=1)
    assert np.hypot(x, y).min() > 0.5
    angles = np.unwrap(np.arctan2(y, x)[:: agent_count // 10])
    assert abs(np.sign(np.diff(angles)).sum()) == len(angles) - 1

"""Whole reports: their files, their escaping, and degenerate networks."""

import base64
import re
from dataclasses import replace

import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import yaml
from support.output import read_tree
from support.reports import get_table_rows, measure_graph, parse_report, read_svg_texts

from tieform import __version__
from tieform.analysis.communities.profile import compute_community_profile
from tieform.analysis.comparison import compare_measurements
from tieform.analysis.measurement import (
    EXPENSIVE_METRICS,
    PATH_METRICS,
)
from tieform.network.network import Network
from tieform.report.communities import write_communities_report
from tieform.report.compare import write_compare_report
from tieform.report.document import build_listing_section
from tieform.report.measure import write_measure_report
from tieform.report.run import write_run_report

pytestmark = pytest.mark.filterwarnings("error")
OPTIONS = {"title": "A study", "command": "tieform measure ties.csv", "seed": 1}
SPECIAL_NAMES = ["<script>x</script>", r"$\nope$", "_hidden", "社会网络", "a\x00b", "long " * 400]


def measure_fully(graph, attribute=None):
    return measure_graph(graph, attribute, PATH_METRICS, EXPENSIVE_METRICS)


@pytest.fixture(scope="module")
def karate_report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("karate")
    return write_measure_report(directory, measure_fully(nx.karate_club_graph(), "club"), **OPTIONS)


def test_each_figure_is_embedded_and_saved_as_png_and_svg(karate_report):
    files = read_tree(karate_report.parent / "plots")
    names = ["network", "degrees", "clustering", "clustering_by_degree", "hops", "cores"]
    names += ["betweenness", "eigenvalues", "mixing", "group_shares"]
    assert set(files) == {f"{name}.{kind}" for name in names for kind in ("png", "svg")}
    assert all(files[f"{name}.png"].startswith(b"\x89PNG") for name in names)
    embedded = [
        base64.b64decode(image["src"].split(",")[1]) for image in parse_report(karate_report)("img")
    ]
    assert embedded == [files[f"{name}.svg"] for name in names]


def test_report_is_self_contained(karate_report):
    html = karate_report.read_text("utf-8")
    assert not any(token in html for token in ("://", "<script", "href=", "url(", "@import"))


def test_report_has_values_definitions_audit_command_and_version(karate_report):
    rows = get_table_rows(parse_report(karate_report))
    assert [
        "Triangles",
        "45",
        "The number of triangles: sets of three agents who are all tied to each other.",
    ] in rows
    for expected in ("34 agents and 78 undirected ties", "none was a loop", OPTIONS["command"]):
        assert expected in parse_report(karate_report).text
    assert f"Tieform {__version__}" in parse_report(karate_report).text


def test_report_ignores_and_restores_matplotlib_settings(karate_report, tmp_path):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.facecolor": "red"}):
        before = matplotlib.rcParams.copy()
        write_measure_report(tmp_path, measure_fully(nx.karate_club_graph(), "club"), **OPTIONS)
        assert dict.items(before) == dict.items(matplotlib.rcParams)
    assert read_tree(tmp_path) == read_tree(karate_report.parent)


def test_names_are_escaped(tmp_path):
    graph = nx.wheel_graph(SPECIAL_NAMES)
    nx.set_node_attributes(graph, {name: name for name in graph}, "<b>$")
    result = measure_fully(graph, "<b>$")
    html = parse_report(
        write_measure_report(
            tmp_path, result, title=SPECIAL_NAMES[0], command=SPECIAL_NAMES[0], seed=0
        )
    )
    assert not html("script")
    assert html.h1.text == html.pre.text == SPECIAL_NAMES[0]
    assert "“<b>$”" in html.text
    assert set(SPECIAL_NAMES[:4]) <= set(read_svg_texts(tmp_path / "plots" / "network.svg"))
    assert set(SPECIAL_NAMES[1:4]) <= set(read_svg_texts(tmp_path / "plots" / "mixing.svg"))


def test_report_lists_only_largest_groups(tmp_path):
    graph = nx.cycle_graph(1200)
    nx.set_node_attributes(graph, {n: f"g{n % 1000}" for n in range(1190)}, "town")
    result = measure_graph(graph, "town")
    html = parse_report(write_measure_report(tmp_path, result, **OPTIONS))
    assert "10 largest of 1,000 groups" in html.text
    assert len(html("tr")) < 50
    assert {"(993 other groups)", "(no value)"} <= set(
        read_svg_texts(tmp_path / "plots/network.svg")
    )


def write_series_report(directory, series):
    result = replace(measure_fully(nx.empty_graph(2)), series=pd.DataFrame(series))
    texts = {"description": "Two.", "scenario_text": "steps: <1>", "notes": ["Fell short."]}
    return write_run_report(directory, result, title="Run", command="tieform run", **texts)


def test_run_report_with_one_snapshot(tmp_path):
    text = parse_report(write_series_report(tmp_path, {"step": [0], "nodes": [2]})).text
    assert all(
        expected in text for expected in ("one snapshot (step 0)", "steps: <1>", "Fell short.")
    )


def test_long_run_report_is_small_and_has_safe_file_names(tmp_path):
    steps = np.arange(100_001)
    noise = np.random.default_rng(0).random(len(steps))
    custom = {"a/b": noise, "a/b_error": 0.1, "A b": 1, "never": np.nan, "endless": np.inf}
    path = write_series_report(tmp_path, {"step": steps, "share.x": 0.4, "share.y": 0.6, **custom})
    assert path.stat().st_size < 1_000_000
    names = {plot.stem for plot in (tmp_path / "plots").iterdir()}
    assert names == {"network", "series_share", "series_a_b", "series_a_b_2"}


def test_communities_report_of_barbell(tmp_path):
    network = Network.from_networkx(nx.barbell_graph(6, 0))
    text = parse_report(
        write_communities_report(tmp_path, network, compute_community_profile(network), **OPTIONS)
    ).text
    assert "6 agents, with 15 ties among them and 1 to the rest. Its conductance is 0.0323" in text
    assert "Rewired at random" in read_svg_texts(tmp_path / "plots" / "profile.svg")


def test_compare_report_has_distances_values_and_drawings(tmp_path):
    comparison = compare_measurements(
        {"_ring": measure_fully(nx.cycle_graph(4)), "../星": measure_fully(nx.path_graph(4))}
    )
    html = parse_report(
        write_compare_report(tmp_path, comparison, command="tieform compare", seed=0)
    )
    rows = get_table_rows(html)
    assert ["../星", "0.500", "0", "undefined"] in rows
    assert ["Ties", "4", "3"] in [row[:3] for row in rows]
    assert "carry no statistical significance" in html.text
    assert {"_ring", "../星"} <= set(read_svg_texts(tmp_path / "plots" / "degrees.svg"))
    assert len(list(tmp_path.glob("plots/network*.png"))) == 2


def summarise_report(path):
    """Return the text, headings and plot names, after checking that no missing value leaks."""
    page, plots = parse_report(path), sorted(path.parent.glob("plots/*.svg"))
    text = page.body.get_text(" ")
    labels = [label for plot in plots for label in read_svg_texts(plot)]
    assert not re.search(r"\b(nan|NaN|None|inf)\b", " ".join([text, *labels]))
    headings = [heading.text for heading in page("h2")]
    assert headings[-1] == "To make this report again"
    return text, set(headings), {plot.stem for plot in plots}


DEGREE_PLOTS = {"network", "degrees", "hops", "eigenvalues"}


@pytest.mark.parametrize(
    ("graph", "size", "finding", "expected_plots"),
    [
        (nx.empty_graph(0), "The network is empty", "no agents and no ties", set()),
        (nx.empty_graph(1), "1 agent and no ties", "no structure to describe", {"network"}),
        (nx.empty_graph(5), "5 agents and no ties", "no structure to describe", {"network"}),
        (
            nx.DiGraph([(0, 1)]),
            "2 agents and 1 directed tie",
            "There are no triangles",
            DEGREE_PLOTS | {"in_degrees", "cores"},
        ),
        (
            nx.complete_graph(4),
            "4 agents and 6 undirected ties",
            "100% are linked themselves",
            DEGREE_PLOTS | {"clustering", "clustering_by_degree", "cores"},
        ),
    ],
)
def test_tiny_network_reports_omit_what_is_undefined(
    tmp_path, graph, size, finding, expected_plots
):
    result, has_ties = measure_fully(graph), bool(graph.edges)
    path = write_measure_report(tmp_path / "measure", result, **OPTIONS)
    text, headings, plots = summarise_report(path)
    assert size in text and finding in text
    assert plots == expected_plots
    structural = {"Who has the ties", "Clustering", "Who can reach whom", "Cores and brokers"}
    assert headings & (structural | {"Groups", "Over time"}) == (structural if has_ties else set())
    assert ("Too little data to fit a power law" in text) == has_ties
    values = {row[0]: row[1] for row in get_table_rows(parse_report(path))}
    assert (values["Agents"], values["Ties"]) == (str(len(graph)), str(len(graph.edges)))

    profile = compute_community_profile(result.network)
    path = write_communities_report(tmp_path / "communities", result.network, profile, **OPTIONS)
    text, headings, plots = summarise_report(path)
    assert size in text
    assert ("The best community" in headings) == has_ties
    assert plots == ({"network", "profile"} if has_ties else set())

    comparison = compare_measurements({"a": result, "b": result})
    path = write_compare_report(tmp_path / "compare", comparison, command="", seed=0)
    text, headings, plots = summarise_report(path)
    assert "a and b" in text
    assert ("Their shapes" in headings) == has_ties
    assert ({"network_a", "network_b"} <= plots) == bool(graph)
    assert get_table_rows(parse_report(path))[0][:2] == ["b", "0" if graph else "undefined"]


def test_a_listing_omits_directories_and_the_covariance_matrix(tmp_path):
    text = (
        f"start: {{file: ['{tmp_path / 'w1.csv'}'], nodes: '{tmp_path / 'nodes.csv'}'}}\n"
        "uncertainty: {estimates: {rate: 2.5}, covariance: [[0.25]]}\n"
    )
    section = build_listing_section("The scenario", text, "scenario.yaml")
    assert yaml.safe_load(section.listing) == {
        "start": {"file": ["w1.csv"], "nodes": "nodes.csv"},
        "uncertainty": {"estimates": {"rate": 2.5}},
    }
    assert section.paragraphs[0].endswith("The whole is in scenario.yaml.")

"""The `estimate` function and command, with their files and report."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.reports import get_table_rows, parse_report, read_svg_texts
from support.scenarios import build_scenario
from typer.testing import CliRunner

import tieform
from tieform.cli import app
from tieform.inference.scenario_adequacy import assess_scenario
from tieform.report.estimate_text import describe_coefficients, describe_methods

TRUTH = {"log_in_degree": 1.0, "reciprocity": 3.0, "log_two_paths": 0.0, "same:g": 1.0}
MARKUP = "<script>$_&"


@pytest.fixture(scope="module")
def run():
    behaviour = {"kind": "logit", "terms": TRUTH}
    scenario = build_scenario(behaviour, 2, 30, 10, directed=True)
    scenario["attributes"] = {"g": {"a": 0.6, "b": 0.4}}
    scenario["agents"]["a"]["active"] = {"rate": 0.3, "behaviour": behaviour}
    return tieform.run(scenario, seed=1)


@pytest.fixture(scope="module")
def result(run):
    return tieform.estimate(run)


@pytest.fixture
def data_files(run, working_directory):
    run.network.edges()[["source", "target"]].to_csv("ties.csv", index_label="time")
    run.network.nodes()[["id", "g"]].rename(columns={"g": MARKUP}).to_csv("nodes.csv", index=False)


def run_cli(*arguments):
    outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome


def test_the_default_terms_recover_the_truth(result):
    table = result.coefficients.set_index("term")
    assert list(table.index) == list(TRUTH)
    assert (abs(table["estimate"] - pd.Series(TRUTH)) < 3 * table["standard_error"]).all()
    assert result.aic == pytest.approx(
        2 * (4 - result.model.separates_returns) - 2 * result.log_likelihood
    )
    assert result.ranking.top_share > 3 * result.ranking.chance_top_share


def test_json_matches_the_reference_estimate(real_data, working_directory):
    terms = ("--term=log_in_degree", "--term=reciprocity", "--term=has_two_path")
    output = run_cli("estimate", str(real_data / "ucsocial-first-2000.csv"), *terms, "--json")
    summary = json.loads(output.stdout)
    table = pd.DataFrame(summary["coefficients"])
    assert (summary["method"], summary["choice_count"]) == ("conditional_logit", 1670)
    assert summary["log_likelihood"] == pytest.approx(-7987.171, abs=1e-3)
    assert list(table["estimate"]) == pytest.approx([1.04037, 4.63619, -0.12332], abs=1e-5)
    assert list(table["standard_error"]) == pytest.approx([0.03259, 0.083, 0.08309], abs=1e-5)
    assert set(table["equation"]) == {"ties"}
    assert not list(working_directory.iterdir())


def test_a_sentence_gives_the_ratio_of_the_weights_that_it_names(result):
    sentences = dict(describe_coefficients(result))
    beta = dict(zip(TRUTH, result.model.coefficients, strict=True))
    for term, example, ratio in (
        ("log_in_degree", "from 1 tie to 3", (4 / 2) ** beta["log_in_degree"]),
        ("log_two_paths", "from none to one", (2 / 1) ** beta["log_two_paths"]),
        ("same:g", "the same “g”", np.exp(beta["same:g"])),
    ):
        assert example in sentences[term]
        assert float(re.search(r"(\S+) times", sentences[term])[1]) == pytest.approx(ratio, 0.005)
    assert [term for term, text in sentences.items() if "not show" in text] == ["log_two_paths"]


def test_terms_of_one_quantity_are_not_read_alone(run):
    result = tieform.estimate(run, terms=["log_in_degree", "in_degree", "reciprocity*same:g"])
    sentences = dict(describe_coefficients(result))
    assert "leaves out “in_degree”" in sentences["log_in_degree"]
    assert "leaves out" not in sentences["reciprocity*same:g"]
    assert "power" not in result.plot("attachment_curve").caption


def test_the_curve_is_drawn_against_the_fitted_power(result):
    *_, points, line = result.plot("attachment_curve").axes[0].lines
    assert list(points.get_ydata()) == list(result.attachment_curve["weight"])
    slope = np.polyfit(*np.log(line.get_xydata().T), 1)[0]
    assert slope == pytest.approx(result.model.coefficients[0])
    assert line.get_ydata() == pytest.approx(points.get_ydata(), rel=0.4)


def test_the_methods_follow_the_data(result, data_files):
    assert "one choice by its source" in describe_methods(result)
    assert "strictly" not in describe_methods(result)
    undirected = tieform.estimate("ties.csv", directed=False, terms="log_in_degree")
    assert "one choice by the end that arrived later" in describe_methods(undirected)
    assert f"({undirected.model.skipped_count:,}) were left out" in describe_methods(undirected)


def test_the_files_and_the_report_hold_one_table_and_keep_names_as_text(data_files):
    term = f"same:{MARKUP}"
    options = ("--nodes=nodes.csv", "--term=log_in_degree", f"--term={term}")
    output = run_cli("estimate", "ties.csv", *options, "--out=out")
    page, table = parse_report("out/report.html"), pd.read_csv("out/coefficients.csv")
    assert list(table["term"]) == ["log_in_degree", term]
    assert page.script is None
    assert term in read_svg_texts("out/plots/coefficients.svg")
    texts = [Path(f"out/coefficients.{suffix}").read_text("utf-8") for suffix in ("md", "tex")]
    for row, cells in zip(table.itertuples(), get_table_rows(page.table), strict=True):
        assert cells[:2] == [row.term, f"{row.estimate:.3f}"]
        assert all(cells[4] in text for text in (output.stdout, *texts))
    repeated = run_cli(*shlex.split(page("pre")[-1].text)[1:], "--json")
    summary = json.loads(Path("out/estimate.json").read_text("utf-8"))
    assert json.loads(repeated.stdout)["coefficients"] == summary["coefficients"]


def test_simulation_accepts_the_true_terms_and_rejects_too_few(run, working_directory):
    full = tieform.estimate(run, out="full")
    assert (full.adequacy.adequate, full.adequacy.run_count) == (True, 20)
    assert "assortativity" in full.adequacy.table.index
    assert "misses none" in parse_report("full/report.html").text
    reduced = tieform.estimate(run, terms="same:g")
    adequacy = assess_scenario(run.network, reduced.scenario, 0, lambda: None, lambda: False)
    assert "max_degree" in adequacy.missed
    simulated = tieform.run("full/fitted.yaml").network
    assert simulated.node_count == run.network.node_count
    assert simulated.tie_count == pytest.approx(run.network.tie_count, rel=0.15)


def test_the_printed_what_if_switches_homophily_off(data_files):
    options = ("--term=log_in_degree", f"--term=same:{MARKUP}", "--term=reciprocity")
    output = run_cli(
        "estimate", "ties.csv", "--nodes=nodes.csv", *options, "--out=o", "--no-report"
    )
    arguments = shlex.split(output.stdout.split("To ask what if: tieform")[1])
    effects = json.loads(run_cli(*arguments, "--replicates=3", "--workers=1", "--json").stdout)
    *_, row = [row for row in effects["effects"] if row["metric"] == "assortativity"]
    assert row["arm"] == f"no_same:{MARKUP}"
    assert row["baseline"] > 0.2 > 3 * abs(row["mean"])


def fail_run(*_):
    raise tieform.TieformError("No memory.")


@pytest.mark.parametrize(
    ("limit", "value", "note"),
    [
        ("inference.scenario_adequacy.MAX_TOTAL_SIZE", 8000, "large, so .* rests on only 6 runs"),
        ("inference.scenario_adequacy.MAX_TOTAL_SIZE", 4000, "large, so .* was not assessed"),
        (
            "api.estimate_timed_ties.SIMULATION_TIMEOUT_SECONDS",
            -1,
            "stopped after .* was not assessed",
        ),
        ("inference.scenario_adequacy.grow_network", fail_run, "failed, .* No memory"),
    ],
)
def test_the_simulations_are_bounded(run, working_directory, monkeypatch, limit, value, note):
    monkeypatch.setattr(f"tieform.{limit}", value)
    tieform.estimate(run, terms="log_in_degree", out="out")
    assert re.search(note, parse_report("out/report.html").ul.text)


def test_an_estimate_without_a_scenario_is_still_written(data_files):
    nodes = pd.read_csv("nodes.csv").assign(
        team=lambda table: table["id"].map(lambda n: f"t{n % 150}")
    )
    nodes.to_csv("nodes.csv", index=False)
    output = run_cli("estimate", "ties.csv", "--nodes=nodes.csv", "--term=same:team", "--out=out")
    assert "There is no fitted.yaml" in parse_report("out/report.html").ul.text
    assert "fitted.yaml" not in output.stdout
    assert not list(Path("out").glob("*.yaml"))


def test_the_report_names_a_bias_once_and_before_the_coefficients(data_files):
    tieform.estimate("ties.csv", directed=False, terms="log_in_degree", out="out")
    text, warning = parse_report("out/report.html").text, "either may have chosen"
    assert text.count(warning) == 1
    assert text.index(warning) < text.index("Robust SE")


def test_an_assumed_direction_is_noted_if_no_tie_is_returned(data_files):
    pd.read_csv("ties.csv").query("source > target").to_csv("once.csv", index=False)
    for path, directed in (("once.csv", None), ("once.csv", True), ("ties.csv", None)):
        notes = tieform.estimate(path, directed=directed, terms="log_in_degree").notes
        assert ("add --undirected" in " ".join(notes)) == (path == "once.csv" and not directed)


def test_a_result_without_its_manifest_is_not_replaced(run, working_directory):
    tieform.estimate(run, terms="log_in_degree", out="out", report=False)
    Path("out/tieform-manifest.json").unlink()
    with pytest.raises(tieform.TieformError, match="even --force does not replace it"):
        tieform.estimate(run, out="out", force=True)


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ("ties.csv", {"time": "none"}, "no times.*--time"),
        ("ties.csv", {"terms": "same:g"}, "'same:g'.*no attribute 'g'.*--nodes"),
        ("ties.csv", {"terms": ["density"]}, "'density'.*never varies"),
        ("ties.csv", {"terms": {"in_degree": 1}}, "terms must be a list of names"),
        ("ties.csv", {"returned_ties": "both"}, "'separate' or 'joint', not 'both'"),
        ("ties.csv", {"outcomes": "age"}, "--outcome is for a panel"),
        ("ties.csv", {"outcome_terms": "average_alter"}, "--outcome-term is for a panel"),
        ("ties.csv", {"group": "team"}, "--group is for a panel"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(data_files, network, options, message):
    with pytest.raises(tieform.TieformError, match=message):
        tieform.estimate(network, out="out", **options)
    assert not Path("out").exists()

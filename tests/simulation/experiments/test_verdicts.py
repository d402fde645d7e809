"""Verdicts control the family-wise error rate over an experiment's final comparisons."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import tieform
from tieform.cli import app
from tieform.report.experiment_tables import ExperimentTables
from tieform.report.figures.sweep import plot_sweep
from tieform.simulation.experiments.verdicts import Moments

METRICS = [
    *("max_degree", "degree_gini", "average_clustering", "transitivity"),
    *("triangles", "degree_assortativity", "diameter", "radius"),
]
SCENARIO = {"steps": 2, "arrivals": 20, "agents": {"member": {"links": 2, "behaviour": "uniform"}}}
# Preferential attachment at power 0 is uniform attachment, from other random draws.
NULL_ARM = {"set": {"agents.member.behaviour": {"kind": "preferential", "power": 0}}}
REAL_ARM = {"set": {"agents.member.links": 3}}


def run_experiment(arms, replicates, seed=0, **keys):
    definition = {"scenario": SCENARIO, "metrics": METRICS, "arms": arms} | keys
    return tieform.experiment(definition, replicates=replicates, seed=seed, workers=1)


def get_verdicts(results):
    outcomes = ExperimentTables(results)
    return pd.concat(outcomes.get_final_rows("effect", name) for name in outcomes.metrics)[
        "verdict"
    ]


def test_null_experiments_rarely_give_a_verdict_of_an_effect():
    """Uncorrected, about 12 of the 40 would. At a rate of 5%, over 5 has probability 0.014."""
    experiments = [run_experiment({"null": NULL_ARM}, 12, seed) for seed in range(40)]
    assert (
        sum(get_verdicts(experiment).isin(["higher", "lower"]).any() for experiment in experiments)
        <= 5
    )
    assert all("no clear effect" in get_verdicts(experiment).tolist() for experiment in experiments)


def test_the_family_spans_cells_arms_and_metrics_and_matches_scipy():
    results = run_experiment({"null": NULL_ARM, "real": REAL_ARM}, 16, sweep={"arrivals": [15, 20]})
    final = results.at_the_end(results.effects).dropna(subset="p_value")
    runs = results.results.query("step == 2").set_index(["arrivals", "arm"]).sort_index()
    expected = []
    for row in final.itertuples():
        arm, baseline = (
            runs.loc[(row.arrivals, name)].sort_values("replicate")[row.metric].to_numpy()
            for name in (row.arm, "baseline")
        )
        all_one_sign = stats.binomtest(0, int((arm != baseline).sum())).pvalue
        is_constant = np.ptp(arm - baseline) == 0
        expected.append(
            max(0 if is_constant else stats.ttest_rel(arm, baseline).pvalue, all_one_sign)
        )
    assert final["p_value"].tolist() == pytest.approx(expected)
    rejected = []  # Holm's procedure as he states it: stop at the first p-value above its threshold
    for index in np.argsort(expected):
        if expected[index] > 0.05 / (len(expected) - len(rejected)):
            break
        rejected.append(index)
    assert 8 < len(rejected) < len(final)
    assert set(np.flatnonzero(final["verdict"].isin(["higher", "lower"]))) == set(rejected)
    assert set(final.query("arm == 'real' and metric == 'triangles'")["verdict"]) == {"higher"}
    earlier = results.effects.query("step < 2")
    assert earlier[["p_value", "adjusted_p_value", "verdict"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("replicates", "expected"),
    [(2, "too few replicates"), (5, "too few replicates"), (6, "higher")],
)
def test_a_constant_difference_needs_enough_replicates(replicates, expected):
    results = run_experiment({"real": REAL_ARM}, replicates, metrics=["edges"])
    assert get_verdicts(results).tolist() == [expected]


def test_the_note_names_a_sufficient_replicate_count_for_a_sweep():
    keys = {"metrics": ["edges"], "sweep": {"arrivals": [5, 6, 7], "steps": [2, 3]}}
    results = run_experiment({"real": REAL_ARM}, 7, **keys)
    assert set(get_verdicts(results)) == {"too few replicates"}
    assert any("--replicates 8 or more" in note for note in results.notes)
    heat_map = plot_sweep(ExperimentTables(results), "edges", "effect")
    assert {text.get_text()[0] for text in heat_map.figure.axes[0].texts} == {"("}
    assert set(get_verdicts(run_experiment({"real": REAL_ARM}, 8, **keys))) == {"higher"}


@pytest.mark.parametrize("replicates", [3, 6, 9, 12, 30])
@pytest.mark.parametrize("distribution", ["binary", "rare", "lognormal"])
def test_discrete_and_skewed_metrics_keep_the_error_rate(distribution, replicates):
    from tieform.simulation.experiments.verdicts import compute_p_values

    normal = np.random.default_rng(replicates).normal(size=(2, replicates, 4000, 8))
    values = {"binary": normal > 0, "rare": normal > 1.3, "lognormal": np.exp(2 * normal)}
    arm, baseline = values[distribution].astype(float)
    differences = Moments((4000, 8))
    differences.add(arm - baseline)
    # Holm's procedure rejects anything exactly if the least p-value is within 0.05 / 8.
    assert (compute_p_values(differences) <= 0.05 / 8).any(axis=1).mean() <= 0.065


def test_the_terminal_and_the_csv_give_the_same_verdicts(working_directory):
    definition = {"scenario": SCENARIO, "metrics": METRICS, "arms": {"real": REAL_ARM}}
    pd.Series(definition).to_json(working_directory / "what-if.yaml")
    arguments = "experiment what-if.yaml --replicates 12 --workers 1 --no-report --out out"
    printed = CliRunner().invoke(app, arguments.split()).stdout
    final = pd.read_csv("out/effects.csv").dropna(subset="verdict")
    assert final["metric"].tolist() == METRICS
    for row in final.itertuples():
        (line,) = (line for line in printed.splitlines() if f" {row.metric} " in line)
        assert line.rstrip().endswith(row.verdict)
    assert "Holm" in printed

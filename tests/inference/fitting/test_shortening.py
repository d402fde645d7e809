"""Only a default model that is far behind another gets a shorter search."""

import itertools
import math
from dataclasses import replace

import pandas as pd
import pytest
from support.scenarios import grow_network

import tieform
from tieform.inference.adequacy import Adequacy
from tieform.inference.fitting import estimation, kronecker_fit
from tieform.inference.fitting.fit import fit_models, plan_fit
from tieform.inference.fitting.results import FittedModel
from tieform.inference.fitting.scorer import FitScorer
from tieform.inference.fitting.shortening import SHORTENED_NOTE, is_far_behind
from tieform.inference.fitting.time_budget import TimeBudget

TRIADS = {"kind": "holme_kim", "p_triad": 0.9}
NO_LIMIT = TimeBudget(math.inf, lambda: 0, lambda: False)


@pytest.fixture(scope="module")
def network():
    return grow_network(TRIADS, 3, 1000, 3, seed=99)


def test_only_the_default_models_may_be_shortened(network):
    assert plan_fit(network, None, [], {}).may_shorten
    assert not plan_fit(network, None, ["dms", "holme-kim"], {}).may_shorten


def test_shortening_changes_only_the_models_that_are_far_behind(network):
    plan = plan_fit(network, None, ["dms", "kronecker", "holme-kim"], {"appeal": 0})
    plan = plan._replace(models=plan.models | plan_fit(network, None, ["dms"], {}).models)
    fit = fit_models(plan._replace(may_shorten=True), 0, 4, NO_LIMIT, lambda *_: None)
    alone = tieform.fit(network, models="holme-kim", set={"appeal": 0}, runs=4).best
    assert (fit.best.name, fit.best.shortened) == ("holme-kim", False)
    assert fit.best.runs.equals(alone.runs)
    assert fit.best.parameters["p_triad"] == pytest.approx(0.9, abs=0.05)
    for row in fit.summarise()["models"][1:]:
        assert (row["shortened"], row["cut_short"], row["runs"]) == (True, False, 4)
        assert SHORTENED_NOTE in row["notes"]
        assert (row["plausible"], row.get("reading")) == ({}, None)
    assert any("far behind: dms, kronecker." in note for note in fit.notes)
    card = fit._repr_html_()
    assert ["dms*" in card, "holme-kim*" in card, "* marks a model" in card] == [True, False, True]


def test_trials_against_rivals_do_not_change_a_search(network):
    plan = plan_fit(network, None, ["dms", "kim-altmann"], {})
    fit = fit_models(plan._replace(may_shorten=True), 0, 4, NO_LIMIT, lambda *_: None)
    first, second = fit.models  # without an attribute they are one model, and only one has a rival
    assert first.parameters == second.parameters


def test_a_shortened_model_that_ranks_first_gets_the_full_search(network, monkeypatch):
    monkeypatch.setattr(estimation, "is_far_behind", lambda *_: True)
    monkeypatch.setattr(kronecker_fit, "is_far_behind", lambda *_: True)
    monkeypatch.setattr(estimation.ModelSearch, "get_best_coarse_score", lambda _: 0)
    plan = plan_fit(network, None, ["uniform", "holme-kim"], {"appeal": 0})
    best = fit_models(plan._replace(may_shorten=True), 0, 4, NO_LIMIT, lambda *_: None).best
    assert (best.name, best.shortened, list(best.plausible)) == ("holme-kim", False, ["p_triad"])


def test_the_true_model_is_not_shortened_while_it_matches_only_the_assortativity():
    walk = {"kind": "arw", "attribute": "group", "p_same": 0.6, "p_diff": 0.1, "p_jump": 0.3}
    grown = grow_network(walk, 3, 120, 16, attributes={"group": {"a": 0.7, "b": 0.3}}, seed=1001)
    plan = plan_fit(grown, "group", ["arw", "san"], {})
    fit = fit_models(plan._replace(may_shorten=True), 1, 4, NO_LIMIT, lambda *_: None)
    assert {model.name: model.shortened for model in fit.models} == {"arw": False, "san": False}


def test_a_model_with_fewer_misses_is_not_far_behind(network):
    runs = [grow_network("uniform", 3, 1000, 3, seed=seed) for seed in range(3)]
    scorer = FitScorer(network, None, None)

    def build_rival(score, miss_count):
        table = pd.DataFrame({"missed": [index < miss_count for index in range(9)]})
        scores = pd.DataFrame({"seed": [0, 1], "score": score})
        return FittedModel("rival", "", {}, {}, scores, Adequacy(table, 20))

    score = min(scorer.score(replace(run))["score"] for run in runs)
    assert is_far_behind(runs, [build_rival(0, 0)], scorer, 0)
    assert is_far_behind(runs, [build_rival(0, 1)], scorer, 0)
    assert not is_far_behind(runs, [build_rival(0, 9)], scorer, 0)
    assert not is_far_behind(runs, [build_rival(score - 0.02, 0)], scorer, 0)
    assert not is_far_behind(runs, [build_rival(0, 0)], scorer, score)


def test_no_time_limit_applies_by_default(network, monkeypatch):
    clock = itertools.count(step=10**6)
    monkeypatch.setattr("tieform.core.progress.CompilationListener.get_time", lambda _: next(clock))
    best = tieform.fit(network, models="holme-kim", set={"appeal": 0}, runs=4).best
    assert (best.stop_reason, len(best.runs)) == (None, 4)

"""The baseline of a session: the previous or the pinned run, and how it differs."""

import gc
import weakref

import networkx as nx
import numpy as np
import pytest

from tieform.page.address import MAX_EDITS
from tieform.page.comparison.common_bins import merge_scales
from tieform.page.comparison.differences import list_differences, serialise_differences
from tieform.page.display.colour_scales import NumericScale
from tieform.page.scenario.session import SessionState
from tieform.simulation.scenario.loader import load_scenario

P_DIFF = "agents/walker/behaviour/p_diff"


@pytest.fixture(scope="module")
def scenarios():
    overrides = {"steps": 3, "arrivals": 10}
    return {name: load_scenario(name, overrides)[0] for name in ("arw", "uniform")}


@pytest.fixture
def session(scenarios):
    return SessionState.from_query("", scenarios)


def get_changed_values(session):
    differences = list_differences(session.baseline.scenario, session.run.scenario)
    return {key[-1]: (old, new) for key, old, new in differences}


def test_the_baseline_is_the_last_run_with_other_settings(session):
    assert session.baseline is None
    session = session.apply_change(P_DIFF, "0.4").apply_change("steps", "2")
    for text in ("2.0", "invalid", "2"):
        session = session.apply_change("steps", text)
        assert get_changed_values(session) == {"steps": (3, 2)}


def test_a_pin_outlasts_changes_until_it_is_released(session):
    session = session.apply_change(P_DIFF, "0.4").pin_baseline("previous")
    session = session.apply_change("seed", "5").apply_change("steps", "2")
    assert get_changed_values(session) == {"p_diff": (0.1, 0.4), "seed": (1, 5), "steps": (3, 2)}
    assert get_changed_values(session.pin_baseline("current")) == {}
    assert get_changed_values(released := session.pin_baseline("")) == {"steps": (3, 2)}
    assert "pinned" not in released.address.format_query()


def test_a_pin_is_replaced_by_a_new_scenario_of_the_same_name(session, scenarios):
    session = session.pin_baseline("current")
    replaced = {"arw": scenarios["uniform"]}
    session = SessionState.from_query(session.address.format_query(), replaced, session)
    assert get_changed_values(session)
    assert get_changed_values(session.pin_baseline("current")) == {}


def test_the_address_restores_the_pinned_run_without_an_invalid_edit(session, scenarios):
    session = session.apply_change(P_DIFF, "0.4").apply_change("steps", "-1")
    session = session.pin_baseline("current").apply_change("steps", "2")
    restored = SessionState.from_query(session.address.format_query(), scenarios)
    assert (get_changed_values(restored), restored.address_warning) == ({"steps": (3, 2)}, "")
    assert restored.pinned.frames == session.pinned.frames


def test_only_a_pinned_run_is_compared_with_another_scenario(session, scenarios):
    session = session.apply_change(P_DIFF, "0.4").pin_baseline("previous")
    assert SessionState.from_query("scenario=uniform", scenarios, session).baseline is None
    other = SessionState.from_query("scenario=uniform&pinned.scenario=arw", scenarios, session)
    assert (other.baseline, other.baseline_name) == (session.pinned, "pinned run of “arw”")
    undone = SessionState.from_query("scenario=arw", scenarios, session)
    assert get_changed_values(undone) == {"p_diff": (0.4, 0.1)}


@pytest.mark.parametrize(
    ("query", "warning", "is_pinned"),
    [
        ("pinned.scenario=secret.yaml", "There is no scenario 'secret.yaml'", False),
        ("pinned.steps=5000", "steps: The page shows 1,000 steps at most", False),
        ("pinned.start.file=ties.csv", "'pinned.start.file=ties.csv'", True),
        ("pinned.seed=1&" * (MAX_EDITS + 1), f"more than {MAX_EDITS} settings", False),
    ],
    ids=["scenario", "limit", "file", "length"],
)
def test_an_unusable_pinned_run_gives_a_warning(scenarios, query, warning, is_pinned):
    session = SessionState.from_query(query, scenarios)
    assert warning in session.address_warning
    assert (session.pinned is not None, session.errors) == (is_pinned, {})


def test_a_baseline_keeps_its_degrees_but_not_its_model(scenarios):
    session = SessionState.from_query("", scenarios)
    graphs = [nx.Graph(session.run.model.snapshot(step).to_networkx()) for step in range(4)]
    references = [weakref.ref(session.run.model), weakref.ref(session.run.scene.network)]
    session = session.apply_change("steps", "5")
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    for step in range(6):
        degrees = [degree for _, degree in graphs[min(step, 3)].degree]
        expected = [[k, sum(degree >= k for degree in degrees)] for k in sorted(set(degrees))]
        assert session.baseline.get_frame(step)["tail_counts"] == expected


def test_differences_include_the_values_that_an_edit_implies(session):
    rescaled = session.apply_change("attributes/group/minority", "0.5")
    assert get_changed_values(rescaled) == {"majority": (0.8, 0.5), "minority": (0.2, 0.5)}
    control = session.controls["agents/walker/behaviour/kind"]
    switched = session.apply_change(
        "agents/walker/behaviour/kind", control.choices.index("uniform")
    )
    rows = serialise_differences(session.run.scenario, switched.run.scenario)
    values = {row["prefix"] + row["name"]: (row["baseline"], row["current"]) for row in rows}
    assert values["agents.walker.behaviour.kind"] == ("arw", "uniform")
    assert values["agents.walker.behaviour.p_diff"] == ("0.1", "not set")


@pytest.mark.parametrize("seed", range(40))
def test_common_bins_give_the_histogram_of_either_run(seed):
    generator = np.random.default_rng(seed)
    samples = [
        generator.uniform(-3, 3) + generator.choice([0.3, 1, 2, 7]) * generator.random(200),
        generator.normal(generator.uniform(-3, 3), 10 ** generator.uniform(-2, 1), 200),
        generator.integers(1, 6, 200) + generator.choice([0.0, 3.0, 100.0]),
        generator.integers(0, 3, 200).astype(float),
        np.append(generator.random(200), 1e6),
        np.full(200, 0.3),
    ]
    columns = [samples[index] for index in generator.choice(len(samples), 2, replace=False)]
    scales = [NumericScale.from_columns("x", [column]) for column in columns]
    common = merge_scales(*scales)
    for column, scale in zip(columns, scales, strict=True):
        assert common.is_clipped[0] or common.edges[0] <= column.min()
        assert common.is_clipped[1] or common.edges[-1] >= column.max()
        centres = np.round((scale.edges[:-1] + scale.edges[1:]) / 2, 12)
        counts = scale.count_values(column)
        merged = np.bincount(common.assign_groups(centres), counts, len(common.edges) - 1)
        expected = np.histogram(column.clip(*common.edges[[0, -1]]), common.edges)[0]
        assert merged.tolist() == expected.tolist()

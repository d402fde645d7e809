"""A tab's settings, with their runs and errors, without a browser."""

import gc
import re
import weakref
from importlib import resources
from typing import Literal

import pytest
from pydantic import Field

import tieform
from tieform.agents.registry import BEHAVIOURS
from tieform.api.serialisation import format_command
from tieform.page import limits
from tieform.page.scenario import recorded_run
from tieform.page.scenario.session import SessionState
from tieform.simulation.scenario.loader import load_scenario

SMALL = {"steps": 4, "arrivals": 10}


def create_session(name="uniform", **changes):
    return SessionState.from_scenario(name, load_scenario(name, SMALL | changes)[0])


@pytest.mark.parametrize(
    ("control", "text", "message"),
    [
        ("agents/stranger/links", "-1", "must be at least 0"),
        ("agents/stranger/links", "{file: x.csv}", "must be a number"),
        ("agents/stranger/links", "nan", "must be"),
        ("arrivals", "", "must be a whole number"),
        ("seed", "", "The box is empty"),
        ("agents/stranger/links", " ", "The box is empty"),
        ("arrivals", "100000", "too large for the page"),
        ("steps", "5000", "1,000 steps at most"),
    ],
)
def test_an_invalid_setting_is_reported_at_its_control(control, text, message):
    session = create_session()
    invalid_session = session.apply_change(control, text)
    controls = {c["id"]: c for section in invalid_session.sections for c in section["controls"]}
    assert [name for name in controls if controls[name]["error"]] == [control]
    assert message in controls[control]["error"]
    assert invalid_session.run is session.run
    assert not invalid_session.apply_change(control, "2").errors


def test_lists_by_step_and_timed_changes():
    changes = [{"at": 2, "set": {"agents.stranger.links": 1}}]
    session = create_session(arrivals=[5, 6, 7, 8], changes=changes).apply_change("steps", "6")
    assert "A list needs one entry a step" in session.errors[("steps",)]
    session = session.apply_change("arrivals", "5").apply_change(
        "changes/0/set/agents.stranger.links", "0"
    )
    assert session.run.scene.data["series"]["nodes"][-1] == 30
    assert session.run.scene.data["series"]["edges"][1:] == [7] * 6
    assert session.run.scene.data["changes"] == [2]


def select_choice(session, name, choice):
    return session.apply_change(name, session.controls[name].choices.index(choice))


def test_reselecting_a_behaviour_or_an_attribute_restores_its_values():
    walk = "agents/walker/behaviour"
    first = create_session("arw", **{"agents.walker.links": 5})
    without_attribute = select_choice(first, f"{walk}/attribute", None).apply_change(
        f"{walk}/p_link", "0.9"
    )
    other_behaviour = select_choice(without_attribute, f"{walk}/kind", "forest_fire")
    assert "links" not in other_behaviour.settings.data["agents"]["walker"]
    restored = select_choice(other_behaviour, f"{walk}/kind", "arw")
    assert (
        restored.run.scenario.to_dict()
        == without_attribute.run.scenario.to_dict()
        != first.settings.data
    )
    assert (
        select_choice(restored, f"{walk}/attribute", "group").run.scenario.to_dict()
        == first.settings.data
    )


def test_an_error_without_a_control_stays_at_the_control_that_caused_it():
    session = (
        create_session()
        .apply_change("arrivals", "100000")
        .apply_change("seed", "x")
        .apply_change("seed", "5")
    )
    assert [*session.apply_change("steps", "5").errors] == [("arrivals",)]


@pytest.mark.parametrize(
    ("edits", "beginning"),
    [
        ({"p_same": "0", "p_diff": "0"}, "This conflicts with “p_same”: With p_same and p_diff"),
        ({"p_diff": ""}, "The box is empty."),
    ],
)
def test_an_error_is_beside_the_control_that_was_changed(edits, beginning):
    session = create_session("arw")
    for name, text in edits.items():
        session = session.apply_change(f"agents/walker/behaviour/{name}", text)
    ((key, message),) = session.errors.items()
    assert (key[-1], message[: len(beginning)]) == ("p_diff", beginning)
    assert session.controls["agents/walker/behaviour/p_diff"].placeholder == ""


def test_a_user_behaviour_gets_initial_values_and_its_exception_is_reported(monkeypatch):
    monkeypatch.setattr(BEHAVIOURS, "_items", dict(BEHAVIOURS.get_all()))

    @tieform.behaviour("moody")
    class FailingBehaviour(tieform.Behaviour):
        early: bool
        mood: Literal["calm", "cross"]
        pull: float = Field(2, description="With an attribute or without, it pulls.")

        def prepare(self, world):
            raise ValueError(f"{self.mood}, {self.early}")

        def choose(self, me):
            pass

    session = select_choice(create_session(), "agents/stranger/behaviour/kind", "moody")
    assert "calm, False" in session.errors["agents", "stranger", "behaviour", "kind"]
    assert session.controls["agents/stranger/behaviour/pull"].value == 2


def test_an_empty_group_keeps_its_colour_and_shape():
    def get_styles(**shares):
        scene = create_session(attributes={"g": shares}).run.scene
        groups, (members,) = scene.data["groupings"][0]["groups"], scene.get_drawing(4)["members"]
        return {groups[i]["name"]: (i, groups[i]["colour"]) for i in members}

    assert get_styles(z=0, a=1) == {"a": get_styles(z=0.5, a=0.5)["a"]}


@pytest.mark.parametrize("lab", tieform.labs())
def test_the_page_opens_what_a_handout_names(working_directory, lab):
    tieform.lab(lab, working_directory)
    handout = (resources.files("tieform.course") / f"handouts/{lab}.md").read_text("utf-8")
    names = re.findall(r"`tieform app\s+([^`]+)`", handout)
    assert len(names) == handout.count("tieform app")
    for name in names:
        session = SessionState.from_scenario(name, load_scenario(working_directory / name)[0])
        assert session.sections
        assert session.run.scene.get_drawing(session.run.scenario.steps)["source"]


def test_an_oversized_start_is_rejected_before_the_model_is_built(monkeypatch):
    monkeypatch.delattr(limits, "Model")
    with pytest.raises(tieform.TieformError, match="about 1,124,250 ties"):
        create_session(start={"complete": 1500}, arrivals=0)


def test_a_run_is_stopped_at_the_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TIES", 20)
    forest_fire = select_choice(
        create_session(arrivals=1), "agents/stranger/behaviour/kind", "forest_fire"
    )
    assert not forest_fire.errors
    assert "too large" in forest_fire.apply_change("arrivals", "10").errors["arrivals",]
    monkeypatch.setattr(limits, "TIMEOUT_SECONDS", -1)
    with pytest.raises(tieform.TieformError, match="seconds for a run"):
        create_session(arrivals=0)


@pytest.mark.newest_python
@pytest.mark.filterwarnings("ignore:.*use_state:UserWarning")  # Solara's, about Mesa's code
def test_a_tab_keeps_only_its_latest_run(monkeypatch):
    import ipyvue
    import solara

    from tieform.page import view
    from tieform.page.data.session import Commands

    runs, run_within_limits = [], recorded_run.run_within_limits

    def record_run(*arguments):
        runs.append(weakref.ref(model := run_within_limits(*arguments)))
        return model

    monkeypatch.setattr(recorded_run, "run_within_limits", record_run)
    _, page = solara.render(
        view.Page({"small": load_scenario("uniform", SMALL)[0]}, Commands({}, format_command)),
        handle_error=False,
    )
    (sidebar,) = (
        element for element in page.find(ipyvue.VueTemplate).widgets if hasattr(element, "sections")
    )
    for seed in "56":
        sidebar.vue_change_setting({"id": "seed", "value": seed, "serial": int(seed)})
    gc.collect()
    assert [run() is not None for run in runs] == [False, False, True]
    page.close()


@pytest.mark.parametrize(
    ("name", "control", "entry"),
    [
        ("turnover", "agents/employee/departure/probability", "0"),
        ("polarisation", "agents/citizen/influence/threshold", "0.3"),
        ("complex-contagion", "agents/resident/influence/0/min_count", "2"),
        ("complex-contagion", "changes/0/assign/count", "5"),
        ("complex-contagion", "changes/0/assign/select", "1"),
        ("polarisation", "numeric_attributes/opinion/uniform/1", "0.3"),
        ("selection-and-influence", "actor_oriented/ties/terms/density", "-2.5"),
        ("selection-and-influence", "actor_oriented/attributes/alcohol/terms/linear", "2"),
        ("selection-and-influence", "numeric_attributes/alcohol/shares/1", "0.6"),
    ],
)
def test_turnover_influence_and_interventions_have_controls(name, control, entry):
    session = create_session(name, arrivals=10 * (name == "turnover"))
    if session.controls[control].type == "number":
        session = session.apply_change(control, "oops")
        assert session.errors
    edited = session.apply_change(control, entry)
    assert not edited.errors
    assert edited.run.scene.get_drawing(4) != session.run.scene.get_drawing(4)


def test_a_kinds_own_distributions_have_controls():
    own = {"g": {"a": 0.5, "b": 0.5}, "x": {"normal": {"mean": 0, "sd": 1}}}
    session = create_session(
        attributes={"g": {"a": 0.9, "b": 0.1}},
        numeric_attributes={"x": 1},
        agents={"member": {"links": 1, "behaviour": "uniform", "attributes": own}},
    )
    session = session.apply_change("agents/member/attributes/g/b", "1")
    session = session.apply_change("agents/member/attributes/x/normal/mean", "-50")
    nodes = session.run.model.network.nodes()
    assert (set(nodes["g"]), session.errors) == ({"b"}, {})
    assert nodes["x"].between(-56, -44).all()

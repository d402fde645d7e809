"""The controls of a scenario, and their edits, without any run."""

import pytest
from pydantic import Field

import tieform
from tieform.agents.registry import BEHAVIOURS
from tieform.page.scenario.control_builder import build_controls
from tieform.page.scenario.edits import apply_edit
from tieform.page.scenario.schema import ScenarioSchema
from tieform.simulation.scenario.loader import load_scenario
from tieform.simulation.scenario.schema import Scenario
from tieform.simulation.validation import validate_scenario


def load_data(name, **changes):
    return load_scenario(name, changes)[0].to_dict()


def edit_control(data, name, entry):
    """Return `data` after `entry` is typed or selected in the control `name`."""
    schema = ScenarioSchema()
    (control,) = (c for c in build_controls(data, schema) if "/".join(map(str, c.key)) == name)
    return apply_edit(
        data, control, control.choices.index(entry) if control.choices else entry, schema
    )


@pytest.mark.parametrize("name", tieform.gallery())
def test_each_control_has_help_and_round_trips_its_value(name):
    data, schema = load_data(name), ScenarioSchema()
    for control in build_controls(data, schema):
        assert control.help or isinstance(control.key[-1], int)
        assert control.type != "choice" or control.value in control.choices
        if control.type == "number" and control.value is not None:
            reloaded = Scenario.model_validate(
                apply_edit(data, control, str(control.value), schema)
            )
            assert reloaded.to_dict() == data


@pytest.mark.parametrize("name", ["uniform", "arw"])
def test_a_kind_can_switch_to_any_behaviour_and_back(name):
    data = load_data(name)
    control = f"agents/{next(iter(data['agents']))}/behaviour/kind"
    for kind, behaviour in BEHAVIOURS.get_all().items():
        if behaviour.suits_newcomers and behaviour.__module__.startswith("tieform."):
            switched = edit_control(data, control, kind)
            assert (
                validate_scenario(Scenario.model_validate(switched)).policies[0].options[0][0].kind
                == kind
            )
            Scenario.model_validate(edit_control(switched, control, "uniform"))


def test_dropping_the_attribute_swaps_the_parameters_that_depend_on_it():
    data = edit_control(load_data("arw"), "agents/walker/behaviour/attribute", None)
    walk = Scenario.model_validate(data).agents["walker"].behaviour
    assert (walk.p_link, walk.p_same, walk.p_jump) == (0.5, None, 0.3)


def test_shares_are_renormalised():
    three = load_data("uniform", attributes={"g": {"a": 0.5, "b": 0.4, "c": 0.1}})
    assert edit_control(three, "attributes/g/a", "0")["attributes"]["g"] == {
        "a": 0,
        "b": 0.8,
        "c": 0.2,
    }
    from_zero = edit_control(edit_control(three, "attributes/g/a", "1"), "attributes/g/a", "50%")
    assert from_zero["attributes"]["g"] == {"a": 0.5, "b": 0.25, "c": 0.25}
    mixture = edit_control(load_data("mixture"), "attributes/group/minority/to", "0.25")
    assert mixture["attributes"]["group"]["majority"] == {"from": 0.9, "to": 0.75}
    assert edit_control(mixture, "agents/walker/share", "0.1")["agents"]["follower"]["share"] == 0.9
    fitted = edit_control(load_data("fitted-walk"), "attributes/group/minority", "0.3")
    assert fitted["attributes"]["group"] == {"majority": 0.7, "minority": 0.3}


def test_the_shares_of_a_timed_change_are_renormalised():
    separate_keys = {
        "attributes.group.majority": 0.5,
        "attributes.group.minority": 0.5,
        "arrivals": 7,
    }
    one_mapping = {"attributes.group": {"majority": 0.5, "minority": 0.5}}
    data = load_data(
        "arw", changes=[{"at": 2, "set": separate_keys}, {"at": 3, "set": one_mapping}]
    )
    for text in ("oops", "0.4"):
        data = edit_control(data, "changes/0/set/attributes.group.minority", text)
    data = edit_control(data, "changes/1/set/attributes.group/minority", "0.1")
    _, second, third = (phase.scenario for phase in Scenario.model_validate(data).phases)
    assert (second.attributes["group"], second.arrivals) == ({"majority": 0.6, "minority": 0.4}, 7)
    assert third.attributes["group"] == {"majority": 0.9, "minority": 0.1}


def test_a_users_behaviour_gets_controls_but_no_file_can_be_named(working_directory, monkeypatch):
    monkeypatch.setattr(BEHAVIOURS, "_items", dict(BEHAVIOURS.get_all()))

    @tieform.behaviour("shy")
    class FileBehaviour(tieform.Behaviour):
        """Keeps to itself."""

        courage: tieform.Probability = Field(description="The chance of daring.")
        circle: tieform.Attribute = Field(description="Whom it knows.")
        diary: str = "diary.txt"

        def choose(self, me):
            pass

    data = load_data("arw", start={"file": "ties.csv"})
    data = edit_control(data, "agents/walker/behaviour/kind", "shy")
    controls = {control.key[-1]: control for control in build_controls(data, ScenarioSchema())}
    assert (controls["courage"].help, controls["courage"].limits) == (
        "The chance of daring.",
        (0, 1, False),
    )
    assert (controls["kind"].help, controls["circle"].value) == ("Keeps to itself.", "group")
    for name in ("diary", "file"):
        assert apply_edit(data, controls[name], "other.csv", ScenarioSchema()) == data


def test_behaviours_that_need_ties_are_offered_only_for_active_turns():
    active = {"rate": 0.5, "links": 1, "behaviour": "uniform"}
    data = load_data("uniform", **{"agents.stranger.active": active})
    first, later = (
        element.choices
        for element in build_controls(data, ScenarioSchema())
        if element.key[-1] == "kind"
    )
    assert "reciprocate" in set(later) - set(first)


@pytest.mark.parametrize(("level_count", "is_editable"), [(4, True), (5, False)])
def test_a_nested_list_of_over_16_cells_is_read_only(level_count, is_editable):
    behaviour = {"kind": "kronecker", "initiator": [[[0.9, 0.5], [0.5, 0.2]]] * level_count}
    data = load_data("uniform")
    data["agents"]["stranger"]["behaviour"] = behaviour
    controls = [
        control for control in build_controls(data, ScenarioSchema()) if "initiator" in control.key
    ]
    assert {control.type for control in controls} == {"number" if is_editable else "read_only"}

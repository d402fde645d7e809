"""The settings that the page keeps in its address."""

import random

import pytest

from tieform.page.address import MAX_EDITS, Address
from tieform.page.scenario.edited_scenario import EditedScenario
from tieform.page.scenario.edits import apply_edit, save_values
from tieform.page.scenario.session import SessionState
from tieform.simulation.scenario.loader import load_scenario

WALK = "agents.walker.behaviour"


@pytest.fixture(scope="module")
def scenarios():
    overrides = {"steps": 3, "arrivals": 10}
    return {name: load_scenario(name, overrides)[0] for name in ("uniform", "arw")}


@pytest.mark.parametrize("name", ["arw", "mixture", "friends-and-foes", "complex-contagion"])
def test_an_address_restores_any_sequence_of_edits(name):
    generator, original = random.Random(1), load_scenario(name)[0].to_dict()
    settings, expected, saved = EditedScenario.from_data(original), original, {}
    for _ in range(15):
        controls = [c for c in settings.controls.values() if c.type != "read_only"]
        control = generator.choice(controls)
        entries = range(len(control.choices)) or ["0", "0.25", "40%", "3", "", "a&b=#"]
        settings = settings.add_edit(control, entry := generator.choice(entries))
        saved = save_values(expected, control, settings.schema, saved)
        expected = apply_edit(expected, control, entry, settings.schema, saved)
        address = Address.parse_query(Address(name, settings.edits).format_query(), ["x", name])
        restored = settings.replay_edits(address.edits)
        assert (address.scenario_name, restored.ignored_edits) == (name, ())
        assert restored.data == expected
    assert settings.data != original


def test_an_address_omits_superseded_edits(scenarios):
    session = SessionState.from_query("scenario=arw", scenarios)
    for control, text in [("seed", "4"), ("steps", "2"), ("seed", "5"), ("steps", "3")]:
        session = session.apply_change(control, text)
    assert session.address.format_query() == "scenario=arw&seed=5"


@pytest.mark.parametrize(
    ("query", "warning"),
    [
        ("scenario=../secret.yaml&seed=2", "There is no scenario '../secret.yaml'"),
        ("start.file=ties.csv&plugin=code.py", "'start.file=ties.csv', 'plugin=code.py'"),
        ("start={file: ties.csv}", "no control has such a setting"),
        ("agents.stranger.behaviour.kind=code.py", "no control has such a setting"),
        ("%ff%00=%", "no control has such a setting"),
        ("seed=1&" * (MAX_EDITS + 2), f"more than {MAX_EDITS} settings"),
        ("arrivals={file: ties.csv}", "A setting is invalid"),
        ("arrivals=1000000", "A setting is invalid"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unusable_address_gives_a_warning_and_the_unedited_run(scenarios, query, warning):
    session = SessionState.from_query(query, scenarios)
    assert warning in session.address_warning
    assert session.run.scenario == scenarios["uniform"]
    assert [*session.errors] == [("arrivals",)] * query.startswith("arrivals")


def test_an_outdated_address_keeps_the_settings_that_still_exist(scenarios):
    session = SessionState.from_query(f"scenario=arw&{WALK}.old=1&{WALK}.p_diff=0.4", scenarios)
    assert session.run.scenario.agents["walker"].behaviour.p_diff == 0.4
    assert f"'{WALK}.old=1'" in session.address_warning
    assert not session.apply_change("seed", "2").address_warning

import json

import pytest
from update_baselines import HASHES_FILE, compute_baseline, list_scenarios

SCENARIOS = list_scenarios()
BASELINES = json.loads(HASHES_FILE.read_text("utf-8"))


@pytest.mark.parametrize("name", sorted(SCENARIOS | BASELINES))
def test_scenario_keeps_its_ties(name):
    assert compute_baseline(SCENARIOS[name]) == BASELINES[name]


def test_every_built_in_behaviour_has_a_baseline():
    behaviour_files = (HASHES_FILE.parents[2] / "agents" / "behaviours").glob("[!_]*.py")
    assert {path.stem for path in behaviour_files} <= set(BASELINES)

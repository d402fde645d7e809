"""The predictions behind prefetching. Wrong ones would only be slow, so no other test sees them."""

import numpy as np
import pytest

import tieform
from tieform.agents.engine.walk_prefetcher import BATCH_SIZE, MIN_PREFETCHED_AGENTS

WALK = {"kind": "arw", "attribute": "g", "p_same": 1, "p_diff": 1, "p_jump": 0.3, "p_out": 0.7}


def build_scenario(mean_degree, arrivals, directed=True, **kind):
    agent_count = MIN_PREFETCHED_AGENTS + 5000
    return {
        "steps": 1,
        "arrivals": arrivals,
        "directed": directed,
        "start": {"erdos_renyi": {"agents": agent_count, "p": mean_degree / agent_count}},
        "attributes": {"g": {"x": 0.7, "y": 0.3}},
        "agents": {"a": {"links": 4, "behaviour": WALK} | kind},
        "metrics": ["edges"],
    }


def get_predicted_walks(model):
    return model.population.compiled_behaviours[0].parameters.prefetcher.walks


@pytest.mark.parametrize("directed", [True, False])
def test_predicted_walks_are_the_real_ones(directed):
    model = tieform.Model(build_scenario(10, 2 * BATCH_SIZE, directed))
    model.population.compiled_behaviours[0].parameters.prefetcher.moves_per_tie = 0.5  # two moves
    model.run_model()
    # Every first visit makes a tie, so a newcomer's ties list the agents that it visited.
    targets = model.network.target[-4 * BATCH_SIZE :].reshape(BATCH_SIZE, 4)
    walks = get_predicted_walks(model)
    assert np.array_equal(walks["seed"], targets[:, 0])
    assert (walks["current"][:, None] == targets[:, :3]).any(axis=1).all()
    assert (walks["current"] != walks["seed"]).sum() > BATCH_SIZE // 3


def test_predicted_agents_are_present_despite_isolates_departures_and_changing_values():
    rules = {"departure": {"probability": 0.01}, "influence": {"kind": "voter", "attribute": "g"}}
    model = tieform.Model(build_scenario(1, 5 * BATCH_SIZE + 3, **rules) | {"steps": 3})
    model.step()
    model.step()
    had_departed = model.population.live.has_departed.copy()
    model.step()  # its last batch is incomplete, and tests compile with bounds checks
    walks = get_predicted_walks(model)
    assert len(set(walks["seed"])) == BATCH_SIZE
    assert not had_departed[[walks["seed"], walks["current"]]].any()

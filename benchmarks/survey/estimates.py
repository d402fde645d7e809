"""`estimate` for timed ties and for panels, without a report."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from survey.behaviours import LOGIT
from survey.dynamics import build_turnover_scenario
from survey.histories import write_panel, write_spells
from survey.runner import Job
from survey.shapes import build_network

import tieform

TERMS = list(LOGIT["terms"])
PANEL_MODEL = {"terms": ["reciprocity", "transitive_triplets"], "group": "class"}
OUTCOME_MODEL = PANEL_MODEL | {"outcomes": "score", "outcome_terms": "average_similarity"}


def _prepare_timed_ties(shape: str, terms: list[str], time_count: int, tie_count: int) -> Any:
    """Give the ties `time_count` distinct times, or with 0 a time each."""
    network = build_network(shape, tie_count, True, True)
    times = np.arange(network.tie_count) * (time_count or tie_count) // tie_count
    network = tieform.Network.from_pandas(
        network.edges().assign(time=times), network.nodes(), directed=True
    )
    return partial(tieform.estimate, network, terms=terms)


def _prepare_spells(spell_count: int) -> Any:
    path, reading = write_spells(spell_count)
    return partial(tieform.estimate, tieform.read(path, **reading), terms=TERMS)


def _prepare_long_run(steps: int) -> Any:
    active = {"rate": 0.3, "behaviour": LOGIT}
    scenario = build_turnover_scenario(200, steps, behaviour=LOGIT, active=active)
    return partial(tieform.estimate, tieform.run(scenario).network, terms=TERMS)


def _prepare_panel(model: dict[str, Any], agent_count: int, wave_count: int) -> Any:
    path, reading = write_panel(agent_count, wave_count)
    return partial(tieform.estimate, tieform.read(path, **reading), **model)


def iter_jobs() -> Iterator[Job]:
    for name, shape, terms, time_count in (
        ("Timed ties, 1,000 values", "hubs", [*TERMS, "same:group"], 0),
        ("Timed ties, a continuous attribute", "hubs", [*TERMS, "distance:age"], 0),
        ("Timed ties, recency", "hubs", [*TERMS, "log_age", "log_idle"], 0),
        ("Timed ties, five times", "hubs", TERMS, 5),
        ("Timed ties, triplets", "dense", ["transitive_triplets", "cycles"], 0),
    ):
        prepare = partial(_prepare_timed_ties, shape, terms, time_count)
        yield Job(name, f"{shape}, text, ties", 2000, prepare)
    yield Job("Timed ties that end", "hubs, spells", 3000, _prepare_spells)
    yield Job("Timed ties, turnover", "200 agents, steps", 40, _prepare_long_run)
    yield Job(
        "A panel with an outcome",
        "classes, 3 waves, agents",
        50,
        partial(_prepare_panel, OUTCOME_MODEL, wave_count=3),
    )
    yield Job(
        "A panel of 50 agents",
        "agents × periods",
        100,
        lambda size: _prepare_panel(PANEL_MODEL, 50, size // 50 + 1),
    )

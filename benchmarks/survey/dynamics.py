"""Runs that change, on extreme networks and for many steps, and what is done with such runs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from plain_turnover import run_turnover_model
from survey.behaviours import (
    CHANGING_KINDS,
    LOGIT,
    TEAM,
    build_actor_oriented_scenario,
    prepare_run,
)
from survey.files import write_input_file
from survey.runner import Job
from targets import changing
from timing import SCRATCH

import tieform

Scenario = dict[str, Any]
TIES, AGENTS, STEPS, SMALL_POPULATION = 5000, 1000, 100, 200
_BASE = {
    "attributes": {"state": {"susceptible": 0.7, "infected": 0.3, "recovered": 0}},
    "numeric_attributes": {"opinion": {"uniform": [0, 1]}},
    "metrics": ["nodes", "edges"],
}
_MEMBER = {"links": 3, "behaviour": "preferential"}
_INFLUENCE = [kind["influence"] for kind in CHANGING_KINDS.values() if "influence" in kind]
_EMBEDDED = {"probability": 0.1, "terms": {"common_neighbours": -0.1, "same:state": -1}}
_SELECTIONS = ("random", "highest_degree", "random_neighbour")
_ASSIGNMENT = {"attribute": "state", "value": "infected", "share": 0.2}
# The keys of a kind, and those of the scenario
RULES: dict[str, tuple[Scenario, Scenario]] = {
    "rewire": (CHANGING_KINDS["rewire"], {}),
    "Dissolution and departure": (CHANGING_KINDS["Dissolution"] | CHANGING_KINDS["Departure"], {}),
    "Dissolution with terms": ({"dissolution": _EMBEDDED}, {}),
    "Every influence rule": ({"influence": _INFLUENCE}, {}),
    "assign and remove": (
        {},
        {
            "changes": [
                {"at": step, "assign": _ASSIGNMENT | {"select": name}}
                | {"remove": {"share": 0.1, "select": name}}
                for step, name in enumerate(_SELECTIONS, 1)
            ]
        },
    ),
}


def build_start_file_scenario(rule: str, shape: str, tie_count: int) -> Scenario:
    """Return ten steps of `rule` on a network of `shape` with text identifiers."""
    kind, keys = RULES[rule]
    start = {"file": str(write_input_file("csv", shape, tie_count, True))}
    return (
        _BASE | keys | {"steps": 10, "arrivals": 0, "start": start, "agents": {"a": _MEMBER | kind}}
    )


def build_turnover_scenario(agent_count: int, steps: int, **kind: Any) -> Scenario:
    """Return a steady population in which ties end, agents depart and values change."""
    rules = {"dissolution": {"probability": 0.05}, "departure": {"probability": 0.05}}
    rules |= CHANGING_KINDS["rewire"] | {"influence": _INFLUENCE[:2]}
    return _BASE | {
        "steps": steps,
        "directed": True,
        "arrivals": agent_count // 20,
        "start": {"erdos_renyi": {"agents": agent_count, "p": 3 / agent_count}},
        "agents": {"a": _MEMBER | rules | kind},
    }


def build_large_scenario(agent_count: int) -> Scenario:
    return build_turnover_scenario(agent_count, 20) | {"metrics": None}


def build_long_scenario(steps: int) -> Scenario:
    return build_turnover_scenario(SMALL_POPULATION, steps) | {"metrics": None}


def build_experiment(run_count: int) -> Scenario:
    arm = {"at": 10, "remove": {"count": 10, "select": "highest_degree"}}
    scenario = build_large_scenario(SMALL_POPULATION)
    return {"scenario": scenario, "replicates": run_count // 2, "arms": {"hubs leave": arm}}


@cache
def write_run_directory(build_scenario: Callable[[int], Scenario], size: int) -> Path:
    path = SCRATCH / f"{build_scenario.__name__}-{size}"
    tieform.run(build_scenario(size), out=path, report=False)
    return path


def _iter_long_run_jobs() -> Iterator[Job]:
    logit = {"behaviour": LOGIT, "active": {"rate": 0.3, "behaviour": LOGIT}}
    yield Job(
        "Turnover, rewiring and voters",
        "200 agents, steps",
        STEPS,
        partial(prepare_run, partial(changing.build_turnover_scenario, SMALL_POPULATION)),
        {
            "Mesa and NetworkX": lambda steps: partial(
                run_turnover_model, 0, SMALL_POPULATION, steps
            )
        },
    )
    for name, kind in {
        "Turnover, logit": logit | {"dissolution": _EMBEDDED},
        "Turnover, team": {"behaviour": TEAM, "links": None, "active": None},
    }.items():
        build_scenario = partial(build_turnover_scenario, SMALL_POPULATION, **kind)
        yield Job(name, "200 agents, steps", STEPS, partial(prepare_run, build_scenario))
    yield Job(
        "actor_oriented",
        "200 agents, steps",
        STEPS // 5,
        partial(
            prepare_run,
            lambda steps: build_actor_oriented_scenario(SMALL_POPULATION) | {"steps": steps},
        ),
    )


def _iter_history_jobs(
    input_name: str, base_size: int, build_scenario: Callable[[int], Scenario]
) -> Iterator[Job]:
    def make_job(name: str, function: Callable[[Path], Any]) -> Job:
        return Job(
            name,
            input_name,
            base_size,
            lambda size: partial(function, write_run_directory(build_scenario, size)),
        )

    def prepare_saved_run(size: int) -> Any:
        options = {"out": SCRATCH / "saved", "force": True, "report": False}
        return partial(tieform.run, build_scenario(size), **options)

    yield Job("Turnover with the default metrics, saved", input_name, base_size, prepare_saved_run)
    yield make_job("Read the run", tieform.read)
    yield make_job("`measure` of the run", tieform.measure)
    yield make_job("`why` of the run", partial(tieform.why, agent=SMALL_POPULATION - 1))
    for suffix in ("csv", "gexf"):
        export = partial(tieform.export, file=SCRATCH / f"run.{suffix}", force=True)
        yield make_job(f"`export` of the run to .{suffix}", export)


def iter_jobs() -> Iterator[Job]:
    for rule in RULES:
        for shape in ("star", "dense"):
            prepare = partial(prepare_run, partial(build_start_file_scenario, rule, shape))
            yield Job(rule, f"{shape}, text, ties", TIES, prepare)
    yield from _iter_long_run_jobs()
    yield from _iter_history_jobs("20 steps, agents", AGENTS, build_large_scenario)
    yield from _iter_history_jobs("200 agents, steps", STEPS, build_long_scenario)
    yield Job(
        "`experiment` with turnover, one worker",
        "200 agents, runs",
        12,
        lambda run_count: partial(tieform.experiment, build_experiment(run_count), workers=1),
    )

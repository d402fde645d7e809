"""Every behaviour, alone and mixed, with counts as the only metrics unless a row says otherwise."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import networkx
from plain_mesa import run_plain_model
from survey.files import write_input_file
from survey.runner import Job
from survey.shapes import GROUP_NAMES

import tieform

AGENTS, STEPS, LINKS = 50_000, 10, 4
GROUPS = {"attributes": {"group": dict.fromkeys(GROUP_NAMES, 1 / len(GROUP_NAMES))}}
WALK = {"kind": "arw", "p_link": 0.4, "p_jump": 0.3}
ATTRIBUTED_WALK = {"kind": "arw", "attribute": "group", "p_same": 0.7, "p_diff": 0.2, "p_jump": 0.3}
INITIATOR = [[0.95, 0.55], [0.55, 0.22]]
LOCAL_BEHAVIOURS = [
    WALK,
    {"kind": "copying", "p_copy": 0.6},
    {"kind": "holme_kim", "p_triad": 0.6},
    {"kind": "relay", "p_relay": 0.6},
    {"kind": "walk", "p_link": 0.5},
]
FOREST_FIRE = {"kind": "forest_fire", "p_forward": 0.3, "p_backward": 0.3}
TEAM = {
    "kind": "team",
    "size": 5,
    "size_sd": 3,
    "p_incumbent": 0.4,
    "p_repeat": 0.7,
    "p_leader": 0.3,
}
LOGIT = {"kind": "logit", "terms": {"log_in_degree": 0.8, "reciprocity": 2, "log_two_paths": 0.8}}
ScenarioFactory = Callable[[int], dict[str, Any]]


def make_scenario_factory(
    behaviour: Any, links: int | None = LINKS, **overrides: Any
) -> ScenarioFactory:
    """Return a function from an agent count to a scenario. `kind` adds keys to its one kind."""
    kind = (
        {"behaviour": behaviour} | ({"links": links} if links else {}) | overrides.pop("kind", {})
    )
    constant_keys = {
        "agents": {"a": kind},
        "metrics": ["nodes", "edges"],
        "steps": STEPS,
    } | overrides
    return lambda agent_count: {"arrivals": agent_count // STEPS} | constant_keys


def make_kronecker_factory(digits: str, spare_levels: int = 0) -> ScenarioFactory:
    def build_scenario(agent_count: int) -> dict[str, Any]:
        levels = math.ceil(math.log2(agent_count)) + spare_levels
        # About four ties an agent, at any size
        scale = (8 / agent_count) ** (1 / levels) * 4 / sum(map(sum, INITIATOR))
        initiator = [[min(1.0, scale * entry) for entry in row] for row in INITIATOR]
        behaviour = {
            "kind": "kronecker",
            "initiator": initiator,
            "levels": levels,
            "digits": digits,
        }
        return make_scenario_factory(behaviour, None)(agent_count)

    return build_scenario


def make_start_file_factory(shape: str) -> ScenarioFactory:
    """Mix every behaviour that reads neighbours, on a start with text identifiers."""
    kinds = {
        behaviour["kind"]: {"share": 1 / 6, "links": LINKS, "behaviour": behaviour}
        for behaviour in LOCAL_BEHAVIOURS
    }
    kinds["fire"] = {"share": 1 / 6, "behaviour": FOREST_FIRE}
    return lambda agent_count: make_scenario_factory(
        None, agents=kinds, start={"file": str(write_input_file("csv", shape, agent_count, True))}
    )(agent_count)


def make_single_arrival_factory(**overrides: Any) -> ScenarioFactory:
    return lambda steps: make_scenario_factory(
        "preferential", steps=steps, arrivals=1, **overrides
    )(steps)


def build_triad_closure_scenario(steps: int) -> dict[str, Any]:
    """In the last step, one old agent on average closes a triad."""
    active = {"rate": 1 / steps, "behaviour": "close_triad"}
    return make_single_arrival_factory(metrics=None, kind={"active": active})(steps)


def _make_igraph_peer(name: str, *arguments: Any, **options: Any) -> dict[str, Any]:
    def prepare(agent_count: int) -> Any:
        return partial(
            getattr(import_module("igraph").Graph, name), agent_count, *arguments, **options
        )

    return {"igraph": prepare}


def _make_networkit_peers(links: int) -> dict[str, Any]:
    def prepare(agent_count: int, sequential: bool) -> Any:
        generator_class = import_module("networkit.generators").BarabasiAlbertGenerator
        return lambda: generator_class(links, agent_count, 0, sequential).generate()

    return {
        "NetworKit": partial(prepare, sequential=True),
        "NetworKit on all cores": partial(prepare, sequential=False),
    }


def _make_power_case(power: float) -> tuple[ScenarioFactory, dict[str, Any]]:
    peer = _make_igraph_peer("Barabasi", LINKS, power=power, zero_appeal=0)
    return make_scenario_factory({"kind": "preferential", "power": power}), peer


def _make_active_factory(behaviour: Any) -> ScenarioFactory:
    active = {"rate": 0.3, "behaviour": behaviour}
    signs = {"negative": 0.2, "balance": 0.8}
    return make_scenario_factory(
        "preferential", directed=True, kind={"active": active, "signs": signs}
    )


_HOLME_KIM = {
    "NetworkX": lambda agent_count: partial(
        networkx.powerlaw_cluster_graph, agent_count, LINKS, 0.6
    )
}
# Each behaviour's typical scenario, and its peers
TYPICAL_CASES: dict[str, tuple[ScenarioFactory, dict[str, Any]]] = {
    "uniform": (
        make_scenario_factory("uniform"),
        _make_igraph_peer("Growing_Random", LINKS, citation=True),
    ),
    "preferential": (
        make_scenario_factory("preferential"),
        _make_networkit_peers(LINKS) | _make_igraph_peer("Barabasi", LINKS),
    ),
    "kronecker": (make_kronecker_factory("number"), {}),
    **{
        behaviour["kind"]: (
            make_scenario_factory(behaviour),
            _HOLME_KIM if "p_triad" in behaviour else {},
        )
        for behaviour in LOCAL_BEHAVIOURS
    },
    "forest_fire": (
        make_scenario_factory(FOREST_FIRE, None, directed=True),
        _make_igraph_peer("Forest_Fire", 0.3, 0.3, directed=True),
    ),
    "logit": (make_scenario_factory(LOGIT, directed=True), {}),
    "team": (make_scenario_factory(TEAM, None), {}),
    "reciprocate": (_make_active_factory("reciprocate"), {}),
    "close_triad": (_make_active_factory("close_triad"), {}),
}
_HOMOPHILY = {"kind": "preferential", "attribute": "group", "homophily": 0.99}
EXTREME_CASES: dict[str, tuple[ScenarioFactory, dict[str, Any]]] = {
    "preferential, power 3: a star": _make_power_case(3),
    "preferential, power 0.3": _make_power_case(0.3),
    "preferential, 1,000 values": (make_scenario_factory(_HOMOPHILY, **GROUPS), {}),
    "arw, 1,000 values": (make_scenario_factory(ATTRIBUTED_WALK, **GROUPS), {}),
    "logit, active agents": (_make_active_factory(LOGIT), {}),
    "logit, 1,000 values": (
        make_scenario_factory(LOGIT | {"terms": {"log_in_degree": 1, "same:group": 3}}, **GROUPS),
        {},
    ),
    "kronecker, random digits": (make_kronecker_factory("random"), {}),
    "kronecker, random digits, 8 spare levels": (make_kronecker_factory("random", 8), {}),
    "A mixture within each turn": (
        make_scenario_factory(["preferential", "uniform", *LOCAL_BEHAVIOURS]),
        {},
    ),
    **{
        f"A mixture of kinds, from a file: {shape}": (make_start_file_factory(shape), {})
        for shape in ("star", "path", "components")
    },
    "preferential, with the default metrics": (
        make_scenario_factory("preferential", metrics=None, **GROUPS),
        {},
    ),
}
_STATES = {"attributes": {"state": {"susceptible": 0.9, "infected": 0.1, "recovered": 0}}}
_OPINIONS = {"numeric_attributes": {"opinion": {"uniform": [0, 1]}}}
_REWIRE = {"kind": "rewire", "attribute": "state", "min_like_share": 1}
_INFLUENCE_RULES = {
    "voter": {"attribute": "state"},
    "average": {"attribute": "opinion"},
    "bounded_confidence": {"attribute": "opinion", "threshold": 0.2},
    "threshold": {"attribute": "state", "value": "infected", "min_share": 0.3},
    "contagion": {"attribute": "state", "transmission": 0.1, "recovery": 0.1},
}
# The keys of a kind by which ties end, agents depart or values change
CHANGING_KINDS: dict[str, dict[str, Any]] = {
    "rewire": {"active": {"rate": 0.3, "behaviour": _REWIRE}},
    "Dissolution": {"dissolution": {"probability": 0.1}},
    "Departure": {"departure": {"probability": 0.1}},
    **{name: {"influence": {"kind": name} | keys} for name, keys in _INFLUENCE_RULES.items()},
}
_CHANGE_METRICS = "ties_formed ties_ended ei_index coleman_index top_share(0.05) morans_i"


def _iter_changing_jobs() -> Iterator[Job]:
    make_factory = partial(make_scenario_factory, "preferential", **_STATES, **_OPINIONS)
    for name, kind in CHANGING_KINDS.items():
        yield Job(name, "agents", AGENTS, partial(prepare_run, make_factory(kind=kind)))
    measured = make_factory(kind=CHANGING_KINDS["Departure"], metrics=_CHANGE_METRICS.split())
    yield Job("Departure, with metrics of change", "agents", AGENTS, partial(prepare_run, measured))


def build_actor_oriented_scenario(agent_count: int) -> dict[str, Any]:
    """Return two periods of selection and influence, with a mean degree that barely grows."""
    ties = {"density": -math.log(agent_count) / 2, "reciprocity": 2, "similarity:z": 1}
    outcome = {"rate": 1.5, "terms": {"linear": 0, "average_similarity": 4}}
    return {
        "steps": 2,
        "directed": True,
        "start": {"erdos_renyi": {"agents": agent_count, "p": 3 / agent_count}},
        "numeric_attributes": {"z": {"shares": dict.fromkeys(range(5), 0.2)}},
        "actor_oriented": {"ties": {"rate": 5, "terms": ties}, "attributes": {"z": outcome}},
        "metrics": ["edges"],
    }


def iter_jobs() -> Iterator[Job]:
    for name, (build_scenario, peers) in (TYPICAL_CASES | EXTREME_CASES).items():
        yield Job(name, "agents", AGENTS, partial(prepare_run, build_scenario), peers)
    yield from _iter_changing_jobs()
    yield Job(
        "actor_oriented", "agents", AGENTS, partial(prepare_run, build_actor_oriented_scenario)
    )
    dense = partial(prepare_run, make_scenario_factory("preferential", 200))
    yield Job("preferential, 200 links: dense", "agents", 1000, dense, _make_networkit_peers(200))
    mesa_peer = {
        "Mesa and NetworkX": lambda steps: partial(run_plain_model, 0, steps, 1, LINKS, False)
    }
    for name, build_scenario, peers in (
        ("One arrival a step", make_single_arrival_factory(), mesa_peer),
        (
            "The same, with the default metrics",
            make_single_arrival_factory(metrics=None, **GROUPS),
            {},
        ),
        ("The same, as old agents close triads", build_triad_closure_scenario, {}),
    ):
        yield Job(name, "steps", 10_000, partial(prepare_run, build_scenario), peers)


def prepare_run(build_scenario: ScenarioFactory, size: int) -> Any:
    scenario = build_scenario(size)
    return lambda: tieform.run(scenario).metrics

"""How fast networks grow, beside the fastest peers."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import igraph
import networkit
import networkx
import numpy as np
from timing import (
    SCRATCH,
    measure_min_times,
    print_process_header,
    print_process_row,
    print_ratio_header,
    print_ratio_row,
)

import tieform

MILLION = 10**6
SMALL_SCENARIOS = ("preferential", "arw", "kronecker", "mixture", "friends-and-foes")


def run_scenario(
    behaviour: dict[str, Any], agent_count: int, links: int | None = 5, **overrides: Any
) -> Any:
    kind = {"behaviour": behaviour} | ({"links": links} if links else {})
    scenario = {"steps": 8, "arrivals": agent_count // 8, "agents": {"a": kind}}
    return tieform.run(scenario | {"metrics": ["nodes", "edges"]} | overrides, progress=False)


def time_preferential() -> None:
    def run_peer(sequential: bool) -> Any:
        return networkit.generators.BarabasiAlbertGenerator(5, MILLION, 0, sequential).generate()

    own_time, sequential_time, parallel_time = measure_min_times(
        partial(run_scenario, {"kind": "preferential"}, MILLION),
        partial(run_peer, True),
        partial(run_peer, False),
    )
    peers = {"NetworKit": sequential_time, "NetworKit on all cores": parallel_time}
    print_ratio_row("Preferential, 10⁶ agents, 5 links, power 1", own_time, peers, 2)
    for power in (0.5, 1.4):
        own_time, peer_time = measure_min_times(
            partial(run_scenario, {"kind": "preferential", "power": power}, MILLION),
            partial(igraph.Graph.Barabasi, MILLION, 5, power=power, zero_appeal=0),
        )
        print_ratio_row(f"The same at power {power}", own_time, {"igraph": peer_time}, 2)


def time_kronecker() -> None:
    initiator = np.array([[0.95, 0.53], [0.53, 0.22]])
    behaviour = {"kind": "kronecker", "initiator": initiator.tolist(), "levels": 20}
    task = partial(run_scenario, behaviour, 2**20, None)

    def run_peer() -> Any:
        return networkit.generators.RmatGenerator(
            20, 4, *(initiator / initiator.sum()).flat
        ).generate()

    ties = task().network.tie_count
    own_time, peer_time = measure_min_times(task, run_peer)
    peers = {"NetworKit's R-MAT": 1e6 * peer_time / run_peer().numberOfEdges()}
    print_ratio_row(
        f"Kronecker, 20 levels, {ties / 1e6:.1f} million ties",
        1e6 * own_time / ties,
        peers,
        3,
        "µs a tie",
    )


def time_forest_fire() -> None:
    agent_count, forward, backward = 10**5, 0.35, 0.6
    behaviour = {"kind": "forest_fire", "p_forward": forward, "p_backward": backward}
    own_time, peer_time = measure_min_times(
        partial(run_scenario, behaviour, agent_count, None, directed=True),
        partial(igraph.Graph.Forest_Fire, agent_count, forward, backward, directed=True),
    )
    label = f"Forest fire, 10⁵ agents, p_forward {forward}, p_backward {backward}"
    print_ratio_row(label, own_time, {"igraph": peer_time}, 2)


def time_holme_kim() -> None:
    own_time, peer_time = measure_min_times(
        partial(run_scenario, {"kind": "holme_kim", "p_triad": 0.5}, 10**5),
        partial(networkx.powerlaw_cluster_graph, 10**5, 5, 0.5, seed=0),
        repeats=3,
    )
    print_ratio_row(
        "Holme–Kim, 10⁵ agents, 5 links, p_triad 0.5", own_time, {"NetworkX": peer_time}, 40
    )


def time_arw(peer_checkout: Path | None, walk: dict[str, Any], parameters: str) -> None:
    label = f"ARW, 10⁵ agents, 5 links, {parameters}"
    if peer_checkout is None:
        print(f"| {label} | | skipped: give --arw | | 40× |")
        return
    sys.path.append(str(peer_checkout))
    from arw import RandomWalkSingleAttribute

    agent_count, shares = 10**5, {"x": 0.8, "y": 0.2}
    groups = (
        np.random.default_rng(0).choice(list(shares), (9, agent_count // 8), p=[0.8, 0.2]).tolist()
    )
    probabilities = [
        walk.get(name, walk.get("p_link")) for name in ("p_diff", "p_same", "p_jump", "p_out")
    ]

    def run_peer() -> Any:
        start = igraph.Graph.Full(6, directed=True)
        if "attribute" in walk:
            start.vs["group"] = groups[8][:6]
        model = RandomWalkSingleAttribute(*probabilities, start, "group", debug=False)
        model.add_nodes([agent_count // 8] * 8, [5] * 8, groups)
        return model

    overrides = {"directed": True, "start": {"complete": 6}, "attributes": {"group": shares}}
    own_time, peer_time = measure_min_times(
        partial(run_scenario, {"kind": "arw", **walk}, agent_count, **overrides), run_peer
    )
    print_ratio_row(label, own_time, {"The authors' Python": peer_time}, 40)


def time_arw_scaling() -> None:
    walk = {"kind": "arw", "attribute": "group", "p_same": 0.6, "p_diff": 0.1, "p_jump": 0.3}
    attributes = {"group": {"x": 0.8, "y": 0.2}}
    print("\n| ARW, 5 links | 50,000 agents | 500,000 | Factor |\n|---|---|---|---|")
    for directed in (False, True):
        run = partial(run_scenario, walk, attributes=attributes, directed=directed)
        small, large = measure_min_times(partial(run, 50_000), partial(run, 500_000))
        label = "Directed" if directed else "Undirected"
        print(f"| {label} | {small:.3g} s | {large:.3g} s | {large / small:.1f} |")


def time_processes() -> None:
    print_process_header()
    output_options = ("--out", SCRATCH / "run", "--force")
    print_process_row("`tieform --help`", "--help", max_seconds=0.3, repeats=5)
    cold_start = {"cache_directory": SCRATCH / "cache", "max_seconds": 20}
    print_process_row(
        "`tieform run mixture`, compiling", "run", "mixture", *output_options, **cold_start
    )
    for name in SMALL_SCENARIOS:
        print_process_row(
            f"`tieform run {name}`, with report",
            "run",
            name,
            *output_options,
            max_seconds=4,
            repeats=2,
        )
    size = (f"--set=arrivals={10**7 // 20}", "--set=agents.follower.links=5")
    label = "10⁷ agents, 5 links, default metrics, with report"
    print_process_row(label, "run", "preferential", *size, *output_options, max_gigabytes=2.5)


def main(options: Any) -> None:
    print_ratio_header()
    time_preferential()
    time_kronecker()
    time_forest_fire()
    time_holme_kim()
    for same, different, jump in ((0.8, 0.2, 0.2), (0.6, 0.1, 0.3)):
        walk = {"attribute": "group", "p_same": same, "p_diff": different, "p_jump": jump}
        label = f"p_same {same}, p_diff {different}, p_jump {jump}"
        time_arw(options.arw, walk | {"p_out": 0.8}, label)
    time_arw(
        options.arw, {"p_link": 0.06, "p_jump": 0.47, "p_out": 0.95}, "p_link 0.06, p_jump 0.47"
    )
    time_arw_scaling()
    time_processes()

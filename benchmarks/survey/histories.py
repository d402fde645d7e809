"""Observed networks that change, and the layouts of surveys: reading, measuring and exporting."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from survey.runner import Job, TaskFactory
from survey.shapes import build_network
from timing import SCRATCH

import tieform

TIES, WAVES, CLASS_SIZE, NOMINATIONS = 5000, 20, 25, 5
Reading = dict[str, Any]  # the keywords of `tieform.read`, without `path`
FileWriter = Callable[[int], tuple[Any, Reading]]


def build_class_panel(agent_count: int, wave_count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return ties and scores by wave. Pupils name classmates, and renew a fifth of the names."""
    agent_count += -agent_count % CLASS_SIZE  # whole classes
    rng, agents = np.random.default_rng(0), np.arange(agent_count)
    ids = np.array([f"pupil-{index:x}@example.org" for index in agents], object)
    source, scores = agents.repeat(NOMINATIONS), rng.integers(1, 6, agent_count)
    target, ties, nodes = source, [], []
    for wave in range(1, wave_count + 1):
        classmates = source - source % CLASS_SIZE + rng.integers(CLASS_SIZE, size=len(source))
        target = np.where((rng.random(len(source)) < 0.2) | (target == source), classmates, target)
        scores = (scores + rng.integers(-1, 2, agent_count)).clip(1, 5)
        table = pd.DataFrame({"source": ids[source], "target": ids[target], "wave": wave})
        ties.append(table[source != target].drop_duplicates())
        columns = {"id": ids, "wave": wave, "class": agents // CLASS_SIZE, "score": scores}
        nodes.append(pd.DataFrame(columns))
    return pd.concat(ties), pd.concat(nodes)


def _write_table(table: pd.DataFrame, name: str, **options: Any) -> Path:
    table.to_csv(path := SCRATCH / f"{name}-{table.size}.csv", **{"index": False} | options)
    return path


@cache
def write_panel(agent_count: int, wave_count: int = 3) -> tuple[Path, Reading]:
    ties, nodes = build_class_panel(agent_count, wave_count)
    name = f"panel-{wave_count}"
    return _write_table(ties, name), {"nodes": _write_table(nodes, f"{name}-nodes")}


def write_long_panel(wave_count: int) -> tuple[Path, Reading]:
    return write_panel(200, wave_count)


def write_wave_files(wave_count: int) -> tuple[list[Path], Reading]:
    waves = build_class_panel(200, wave_count)[0].groupby("wave")
    return [_write_table(ties.drop(columns="wave"), f"wave{wave}") for wave, ties in waves], {}


@cache
def write_spells(spell_count: int) -> tuple[Path, Reading]:
    """Write spells among hubs that start and end at distinct times. Each pair has two."""
    pairs = build_network("hubs", spell_count // 2, True, True).edges()
    times = np.sort(np.random.default_rng(0).random((4, len(pairs))), axis=0).round(9)
    spells = pd.concat(pairs.assign(start=start, end=end) for start, end in (times[:2], times[2:]))
    return _write_table(spells, "spells"), {"directed": True}


def write_dynamic_gexf(spell_count: int) -> tuple[Path, Reading]:
    graph, path = nx.DiGraph(mode="dynamic"), SCRATCH / "dynamic.gexf"
    for source, target, *spell in pd.read_csv(write_spells(spell_count)[0]).values:
        graph.add_edge(source, target)
        graph[source][target].setdefault("spells", []).append(tuple(spell))
    nx.write_gexf(graph, path)
    return path, {}


def write_siena_matrices(cell_count: int) -> tuple[list[Path], Reading]:
    """Write three waves of classes, with structural zeros between them and 5% missing."""
    rng, paths = np.random.default_rng(0), []
    classes = np.arange(math.isqrt(cell_count // 3)) // CLASS_SIZE
    for wave in range(3):
        codes = rng.choice([0, 1, 9], (len(classes),) * 2, p=[0.75, 0.2, 0.05])
        codes[classes[:, None] != classes] = 10
        np.fill_diagonal(codes, 0)
        paths.append(_write_table(pd.DataFrame(codes), f"siena{wave}", sep=" ", header=False))
    return paths, {"layout": "siena"}


def write_named_matrix(cell_count: int) -> tuple[Path, Reading]:
    names = [f"pupil {index:x}" for index in range(math.isqrt(cell_count))]
    cells = np.random.default_rng(0).binomial(1, 0.2, (len(names),) * 2)
    np.fill_diagonal(cells, 0)
    return _write_table(pd.DataFrame(cells, names, names), "matrix", index=True), {}


def write_nominations(in_one_cell: bool, agent_count: int) -> tuple[Path, Reading]:
    ties = build_class_panel(agent_count, 3)[0].rename(columns={"source": "id"})
    groups = ties.groupby(["id", "wave"])
    if in_one_cell:
        table = groups["target"].agg("; ".join).rename("friends")
    else:
        ties["column"] = "friend" + (groups.cumcount() + 1).astype(str)
        table = ties.pivot(index=["id", "wave"], columns="column", values="target")
    return _write_table(table.reset_index(), "nominations"), {}


def write_memberships(tie_count: int) -> tuple[Path, Reading]:
    table = build_network("hubs", tie_count).edges().set_axis(["person", "club"], axis=1)
    return _write_table(table, "memberships"), {"layout": "two-mode"}


# The input's name, its base size and its writer
HISTORIES: list[tuple[str, int, FileWriter]] = [
    ("classes, 3 waves, agents", 2000, write_panel),
    ("200 agents, waves", WAVES, write_long_panel),
    ("hubs, spells", TIES, write_spells),
]
LAYOUTS: list[tuple[str, int, FileWriter]] = [
    ("a file for each wave, waves", WAVES, write_wave_files),
    ("RSiena's matrices, cells", 300_000, write_siena_matrices),
    ("a matrix with names, cells", 100_000, write_named_matrix),
    ("nominations, 3 waves, agents", 2000, partial(write_nominations, False)),
    ("nominations in one cell, 3 waves, agents", 2000, partial(write_nominations, True)),
    ("two modes, ties", TIES, write_memberships),
    ("GEXF, spells", TIES // 2, write_dynamic_gexf),
]


def _prepare_read(write_file: FileWriter, size: int) -> Any:
    path, reading = write_file(size)
    return partial(tieform.read, path, **reading)


def _prepare_call(function: Callable[..., Any], write_file: FileWriter, size: int) -> Any:
    return partial(function, _prepare_read(write_file, size)())


def _take_snapshots(network: tieform.Network) -> list[Any]:
    times = np.quantile(network.history.ties.time, np.linspace(0, 0.9, 10), method="lower")
    return [(network.snapshot(time), network.window(times[0], time + 1)) for time in times]


def _summarise_with_networkx(path: Path) -> list[float]:
    """Return the Jaccard index of each period of a panel."""
    waves = pd.read_csv(path).groupby("wave")
    ties = [set(nx.from_pandas_edgelist(wave, create_using=nx.DiGraph).edges) for _, wave in waves]
    return [len(first & second) / len(first | second) for first, second in pairwise(ties)]


def _read_matrix_with_scipy(path: Path) -> Any:
    return csr_array(pd.read_csv(path, index_col=0).to_numpy())


def _make_file_task(function: Callable[[Path], Any], write_file: FileWriter) -> TaskFactory:
    return lambda size: partial(function, write_file(size)[0])


def iter_jobs() -> Iterator[Job]:
    peers = {
        write_named_matrix: ("pandas and SciPy", _read_matrix_with_scipy),
        write_dynamic_gexf: ("NetworkX", nx.read_gexf),
    }
    for input_name, size, write_file in HISTORIES + LAYOUTS:
        name, read = peers.get(write_file, ("", None))
        peer = {name: _make_file_task(read, write_file)} if read else {}
        yield Job("Read", input_name, size, partial(_prepare_read, write_file), peer)
    yield Job(
        "Read ties, and summarise the waves",
        "200 agents, waves",
        WAVES,
        _make_file_task(
            lambda path: tieform.read(path).history.summarise_waves(), write_long_panel
        ),
        {"pandas and NetworkX": _make_file_task(_summarise_with_networkx, write_long_panel)},
    )
    for name, function in {
        "Ten snapshots and windows": _take_snapshots,
        "`measure`": tieform.measure,
        "`export` to .gexf": partial(tieform.export, file=SCRATCH / "history.gexf", force=True),
    }.items():
        for input_name, size, write_file in HISTORIES:
            yield Job(name, input_name, size, partial(_prepare_call, function, write_file))

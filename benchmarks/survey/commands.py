"""Every command, as a whole process. Each behaviour is run, and each format read and written."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from survey.analyses import build_experiment
from survey.behaviours import AGENTS, LINKS, TYPICAL_CASES
from survey.files import (
    EXPORT_SUFFIXES,
    INPUT_WRITERS,
    NUMERIC_ID_SUFFIXES,
    TIES,
    write_input_file,
    write_scenario_file,
)
from survey.runner import Job
from survey.shapes import SHAPES, add_times_and_signs, build_network
from timing import SCRATCH, TIEFORM

# What a user of a peer would write. Where it finds Matplotlib, igraph is slow to start.
IMPORT_SCRIPT = "import sys; sys.modules['matplotlib'] = None; import igraph; "
GROWTH_SCRIPT = (
    IMPORT_SCRIPT + f"igraph.Graph.Barabasi(int(sys.argv[1]), {LINKS}).write_edgelist(sys.argv[2])"
)
CONVERSION_SCRIPT = IMPORT_SCRIPT + "igraph.Graph.Read_Ncol(sys.argv[1]).write_graphml(sys.argv[2])"


@cache
def write_timed_csv(shape: str, ties: int) -> str:
    """Write a CSV of signed ties with times and text identifiers."""
    path = SCRATCH / f"timed-{shape}-{ties}.csv"
    add_times_and_signs(build_network(shape, ties, True, True)).edges().to_csv(path, index=False)
    return str(path)


def make_command_job(
    label: str,
    input_name: str,
    size: int,
    get_arguments: Callable[[int], list[Any]],
    **overrides: Any,
) -> Job:
    name = label.split("`")[1].split()[0]
    output_options = ["--out", str(SCRATCH / name), "--force"] * overrides.pop("writes", True)
    return Job(
        label,
        input_name,
        size,
        lambda input_size: [*TIEFORM, name, *map(str, get_arguments(input_size)), *output_options],
        **overrides,
    )


def _build_peer_command(code: str, *arguments: Any) -> list[str]:
    return [sys.executable, "-c", code, *map(str, arguments), str(SCRATCH / "peer-output")]


def _get_run_arguments(build_scenario: Callable[[int], Any], agent_count: int) -> list[Any]:
    return [write_scenario_file(build_scenario(agent_count)), "--no-report"]


def _iter_simulation_jobs() -> Iterator[Job]:
    for name, (scenario, _) in TYPICAL_CASES.items():
        peers = (
            {"igraph": partial(_build_peer_command, GROWTH_SCRIPT)}
            if name == "preferential"
            else {}
        )
        get_arguments = partial(_get_run_arguments, scenario)
        yield make_command_job(
            "`run --no-report`", f"{name}, agents", AGENTS, get_arguments, peers=peers
        )
    walk = TYPICAL_CASES["arw"][0]
    yield make_command_job(
        "`run`",
        "arw, agents",
        AGENTS,
        lambda size: [write_scenario_file(walk(size) | {"metrics": None})],
    )
    yield make_command_job(
        "`why`",
        "arw, agents",
        AGENTS,
        lambda size: [write_scenario_file(walk(size)), size - 1],
        writes=False,
    )
    yield make_command_job(
        "`experiment`",
        "1,000 agents, runs",
        100,
        lambda size: [write_scenario_file(build_experiment(size))],
    )


def _iter_export_jobs() -> Iterator[Job]:
    def get_arguments(
        input_suffix: str, text_ids: bool, output_suffix: str, ties: int
    ) -> list[Any]:
        return [
            write_input_file(input_suffix, "hubs", ties, text_ids),
            SCRATCH / f"exported.{output_suffix}",
            "--force",
        ]

    conversions = [
        (suffix, suffix not in NUMERIC_ID_SUFFIXES, "parquet") for suffix in INPUT_WRITERS
    ]
    for input_suffix, text_ids, output_suffix in conversions + [
        ("txt", True, output_suffix)
        for output_suffix in EXPORT_SUFFIXES
        if output_suffix != "parquet"
    ]:
        peer = {
            "igraph": lambda ties: _build_peer_command(
                CONVERSION_SCRIPT, write_input_file("txt", "hubs", ties, True)
            )
        }
        yield make_command_job(
            f"`export`, {input_suffix} to {output_suffix}",
            f"hubs, {'text, ' * text_ids}ties",
            TIES // 3 if input_suffix in ("xlsx", "gexf") else TIES,
            partial(get_arguments, input_suffix, text_ids, output_suffix),
            peers=peer if output_suffix == "graphml" else {},
            writes=False,
        )


def iter_jobs() -> Iterator[Job]:
    yield from _iter_simulation_jobs()
    yield from _iter_export_jobs()
    for shape in SHAPES:
        yield make_command_job(
            "`measure`",
            f"{shape}, ties",
            30_000,
            lambda size, shape=shape: [write_timed_csv(shape, size)],
        )
    for name, size, overrides in (
        ("compare", 30_000, lambda size: [write_timed_csv("components", size)]),
        ("communities", 10_000, lambda size: []),
        ("rules", 10_000, lambda size: []),
        ("estimate", 10_000, lambda size: []),
        ("fit", 3_000, lambda size: []),
        ("synth", 3_000, lambda size: []),
    ):
        yield make_command_job(
            f"`{name}`",
            "hubs, ties",
            size,
            lambda size, extra=overrides: [write_timed_csv("hubs", size), *extra(size)],
        )
    for name in ("new", "lab", "schema"):
        yield make_command_job(f"`{name}`", "", 0, lambda _: [], writes=False)

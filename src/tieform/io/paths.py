"""The names of the files that commands read and write."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tieform.io.formats import list_sibling_paths

RUN_FILE, NODES_FILE, EDGES_FILE = "run.json", "nodes.parquet", "edges.parquet"
MANIFEST_FILE, SCENARIO_FILE, REPORT_FILE = "tieform-manifest.json", "scenario.yaml", "report.html"
CHANGES_FILE, PLOTS_DIRECTORY = "attribute_changes.parquet", "plots"
WHAT_IF_FILE = "what-if.yaml"

_RUN_FILES = f"{RUN_FILE} {SCENARIO_FILE} metrics.csv"
_SHARDED_RUN_FILES = f"{_RUN_FILES} {NODES_FILE}/part-*.parquet {EDGES_FILE}/part-*.parquet"
_FILES_BY_COMMAND = {
    "run": f"{_RUN_FILES} {NODES_FILE} {EDGES_FILE} {CHANGES_FILE}",
    "synth": f"{_RUN_FILES} {NODES_FILE} {EDGES_FILE}",
    "measure": (
        "metrics.csv series.csv degrees.csv clustering.csv clustering_by_degree.csv components.csv "
        "mixing.csv hops.csv eigenvalues.csv cores.csv agents.csv waves.csv"
    ),
    "communities": "profile.csv baseline.csv whiskers.csv members.csv",
    "rules": "rules.csv instances.csv",
    "estimate": (
        "coefficients.csv coefficients.md coefficients.tex attachment_curve.csv fitted.yaml "
        f"{WHAT_IF_FILE} goodness_of_fit.csv similarity_shares.csv selection.csv influence.csv"
    ),
    "fit": "ranking.csv runs.csv adequacy.csv curves.csv fitted.yaml",
    "compare": "distances.csv metrics.csv",
    "experiment": "experiment.yaml results.parquet effects.csv means.csv failures.csv draws.csv",
}
_STRUCTURE_PLOTS = "degrees in_degrees clustering clustering_by_degree hops"
_NETWORK_PLOTS = (
    f"{_STRUCTURE_PLOTS} network components mixing group_shares densification "
    "series_agents_and_ties"
)
_PLOTS_BY_COMMAND = {
    "run": _NETWORK_PLOTS,
    "synth": f"{_STRUCTURE_PLOTS} network mixing",
    "measure": f"{_NETWORK_PLOTS} cores eigenvalues betweenness",
    "communities": "network profile whiskers",
    "rules": "surprise local_surprise tie_surprise local_tie_surprise",
    "estimate": "coefficients attachment_curve",
    "fit": "ranking",
    "compare": _STRUCTURE_PLOTS,
    "experiment": "effects",
}


def get_marker_name(command: str) -> str:
    """Return the name of the file that identifies a result of `command`."""
    return f"{command}.json"


def get_part_name(shard: int) -> str:
    """Return a shard's file name, in the directories that replace a sharded run's two tables."""
    return f"part-{shard:05}.parquet"


def list_output_patterns(command: str, report: bool, sharded: bool = False) -> list[str]:
    """Return glob patterns of the files that `command` may write, to detect collisions early.

    A name that depends on the data, such as that of a metric's plot, is not listed. Its collision
    is detected after the work, but before any file is moved.
    """
    files = _SHARDED_RUN_FILES if sharded else _FILES_BY_COMMAND[command]
    patterns = [MANIFEST_FILE, get_marker_name(command), *files.split()]
    if report:
        patterns.append(REPORT_FILE)
        for plot in _PLOTS_BY_COMMAND[command].split():
            patterns += [f"{PLOTS_DIRECTORY}/{plot}.png", f"{PLOTS_DIRECTORY}/{plot}.svg"]
    return patterns


def iterate_numbered_paths(path: Path) -> Iterator[Path]:
    """Yield `path`, and then its siblings NAME-2, NAME-3 and so on."""
    yield path
    yield from (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))


def find_unused_path(path: Path) -> Path:
    """Return the first of `iterate_numbered_paths(path)` that does not exist."""
    return next(candidate for candidate in iterate_numbered_paths(path) if not candidate.exists())


def is_same_file(first: Path, second: Path) -> bool:
    """Return whether both paths are one directory entry, also on a case-insensitive file system."""
    if str(first.resolve()).casefold() != str(second.resolve()).casefold():
        return False
    return first.exists() and second.exists() and first.samefile(second)


def list_input_files(inputs: Iterable[Any]) -> list[Path]:
    """Return the existing files that are read for `inputs`. Inputs that are not paths are ignored.

    A data file includes its sibling tables, and a run directory its marker and its tables.
    """
    files = []
    for path in (Path(item).expanduser() for item in inputs if isinstance(item, str | PathLike)):
        if path.is_dir():
            for table in (path / NODES_FILE, path / EDGES_FILE):
                files += [table, *sorted(table.glob("part-*.parquet"))]
            files += [path / CHANGES_FILE, path / RUN_FILE]
        else:
            files += [path, *list_sibling_paths(path)]
    return [file for file in dict.fromkeys(files) if file.is_file()]


def get_start_paths(scenario_data: Mapping[str, Any]) -> dict[str, Path]:
    """Return the paths under a scenario's `start`, by key. Waves are file-001 and so on."""
    from tieform.io.wave_files import sort_wave_paths  # it imports NumPy, which `new` does not need

    start = dict(scenario_data.get("start", {}))
    is_list = isinstance(start.get("file"), list)
    waves = sort_wave_paths(list(map(Path, start.pop("file")))) if is_list else []
    paths = {f"file-{number:03}": path for number, path in enumerate(waves, 1)}
    return paths | {key: Path(start[key]) for key in ("file", "nodes") if key in start}


def get_start_copy_name(key: str, path: Path) -> str:
    """Return the name, relative to a run directory, of the copy of the start file at `path`."""
    return f"start/{key}/{path.resolve().name}"


def plan_start_copies(scenario_data: Mapping[str, Any]) -> dict[str, Path]:
    """Return the source of each start file's copy, by name. A sibling table need not exist."""
    copies = {}
    for key, path in get_start_paths(scenario_data).items():
        name = get_start_copy_name(key, path)
        if path.is_dir():
            for file in list_input_files([path]):
                copies[f"{name}/{file.relative_to(path).as_posix()}"] = file
            continue
        copies[name] = path
        siblings = zip(list_sibling_paths(Path(name)), list_sibling_paths(path), strict=False)
        copies |= {copy_path.as_posix(): source for copy_path, source in siblings}
    return copies

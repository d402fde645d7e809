"""The scenario that continues an estimated panel from its last wave."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tieform.agents.contract import NumericAttribute
from tieform.agents.terms.catalogue.attributes import Similarity
from tieform.core.errors import TieformError
from tieform.inference.actor_oriented.estimator import ActorEstimate
from tieform.inference.coefficients import TIES_EQUATION
from tieform.inference.fitting.rounding import round_significant
from tieform.io.paths import list_input_files
from tieform.io.writer import write
from tieform.network.network import Network
from tieform.network.wave_states import list_covariate_columns
from tieform.simulation.actor_oriented.panel_start import PanelStart
from tieform.simulation.scenario.categorical import format_scenario
from tieform.simulation.scenario.loader import load_scenario
from tieform.simulation.scenario.starts import get_start_column_name
from tieform.simulation.validation import validate_scenario

PANEL_FILE = "panel.parquet"
OUTCOME_METRICS = ("attribute_mean", "morans_i")  # few, since verdicts allow for their number
_TEMPORARY_PREFIX = "tieform-panels-"
_TERM_ATTRIBUTE = re.compile(r"((?:^|\*)[^:*]*:\s*)([^*=]*?)(?=\s*(?:[*=]|$))")
DESCRIPTION = (
    "An estimated actor-oriented model, which continues from the panel's last wave. Each step is "
    "as long as the last period, and has its rates. Nobody joins or leaves."
)


def build_fitted_scenario(
    estimate: ActorEstimate,
    source: str | PathLike[str] | Sequence[str | PathLike[str]] | Network,
    reading: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return scenario data that simulates a converged `estimate`, for one more period.

    It names the panel's files by absolute paths, and holds no agent's ties or values. Save it with
    `write_fitted_scenario`.

    Args:
        estimate: The result of `estimate_model`.
        source: The panel's file or files or, if the user gave an object, the `Network`. That is
            written to a temporary file, which lasts as long as this process.
        reading: The options of `tieform.read` with which the files were read.

    Raises:
        TieformError: If the scenario cannot run. The estimate remains valid.
    """
    data, model = estimate.simulator.data, estimate.simulator.model
    for name in filter(None, [*model.attributes, data.group]):
        if name != (run_name := get_start_column_name(name)) and run_name in data.states[-1].values:
            raise TieformError(
                f"A scenario reads the column {name!r} as {run_name!r}, and the data has both. "
                "Rename one of them."
            )
    values = [round_significant(x, 6) or 1e-12 for x in estimate.estimates]
    outcomes = list(map(get_start_column_name, model.outcome_terms))
    paths = ["ties", *(f"attributes.{name}" for name in outcomes)]
    term_counts = map(len, [model.tie_terms, *model.outcome_terms.values()])
    equations, indexes = [], dict[str, int]()  # the index of each parameter, by dotted key
    for path, rate, count in zip(
        paths, estimate.simulator.rate_indexes[-1].tolist(), term_counts, strict=True
    ):
        terms = {_translate_term(estimate.terms[i]): i for i in range(rate + 1, rate + 1 + count)}
        equations.append({"rate": values[rate], "terms": {k: values[terms[k]] for k in terms}})
        indexes[f"actor_oriented.{path}.rate"] = rate
        indexes |= {get_term_key(estimate, index): index for index in terms.values()}
    settings = {
        "ties": equations[0],
        "attributes": dict(zip(outcomes, equations[1:], strict=True)),
        "scales": {
            get_start_column_name(name): _describe_scale(estimate, name)
            for name in data.world.scales
        },
        "group": data.group and get_start_column_name(data.group),
    }
    metrics = [f"{base}.{name}" for name in outcomes for base in OUTCOME_METRICS]
    covariance = estimate.covariance[np.ix_(*[list(indexes.values())] * 2)]
    scenario = {
        "description": DESCRIPTION,
        "steps": 1,  # a model can drift far from the data within a few periods
        "directed": True,
        "start": _describe_start(source, reading or {}),
        "actor_oriented": {key: value for key, value in settings.items() if value},
        "metrics": [*metrics, "edges"],
        "uncertainty": {
            "estimates": {key: values[index] for key, index in indexes.items()},
            "positive": [f"actor_oriented.{path}.rate" for path in paths],
            "covariance": [[round_significant(x, 8) for x in row] for row in covariance],
        },
    }
    loaded, origin = load_scenario(scenario)
    with origin.locate_errors():
        start = validate_scenario(loaded).observed
    if not isinstance(start, PanelStart):
        raise TieformError("A scenario's `start` does not read these files as a panel.")
    return scenario


def get_term_key(estimate: ActorEstimate, index: int) -> str:
    """Return the dotted key, in the fitted scenario, of the term with this parameter `index`."""
    equation = get_start_column_name(estimate.equations[index])
    path = "ties" if equation == TIES_EQUATION else f"attributes.{equation}"
    return f"actor_oriented.{path}.terms.{_translate_term(estimate.terms[index])}"


def _translate_term(term: str) -> str:
    """Return `term` with the names that its attributes have in a run."""
    return _TERM_ATTRIBUTE.sub(lambda match: match[1] + get_start_column_name(match[2]), term)


def write_fitted_scenario(
    scenario: Mapping[str, Any], directory: Path, final_directory: Path
) -> list[str]:
    """Write `fitted.yaml` in `directory`, whose files will be moved to `final_directory`.

    Returns:
        A note if the panel had to be saved beside it.
    """
    notes, file = [], scenario["start"]["file"]
    if isinstance(file, str) and Path(file).parent.parent.name.startswith(_TEMPORARY_PREFIX):
        for path in list_input_files([file]):
            shutil.copyfile(path, directory / path.name)
        scenario = {**scenario, "start": {"file": PANEL_FILE}}
        notes.append(
            f"The input was not files of waves, so it is saved as {PANEL_FILE} for fitted.yaml to "
            "start from. That file and the tables beside it hold every agent's ties and values."
        )
    else:
        start = dict(scenario["start"])
        for key in start.keys() & {"file", "nodes"}:
            start[key] = _make_relative(start[key], final_directory)
        scenario = {**scenario, "start": start}
    (directory / "fitted.yaml").write_text(format_scenario(dict(scenario)), "utf-8")
    return notes


def _make_relative(path: str | list[str], directory: Path) -> Any:
    """Return `path` relative to `directory`, if both were named from the working directory.

    They are then likely to be moved together. Any other `path` stays absolute.
    """
    if isinstance(path, list):
        return [_make_relative(each, directory) for each in path]
    if all(each.is_relative_to(Path.cwd()) for each in (Path(path), directory.absolute())):
        with suppress(ValueError):  # Windows has no relative path between drives
            relative_path = Path(os.path.relpath(path, directory.resolve()))
            # `relpath` collapses "..", which changes the meaning of a path after a symbolic link.
            if Path(os.path.normpath(path)).resolve() == Path(path).resolve():
                return relative_path.as_posix()
    return path


def _describe_start(source: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(source, Network):
        path = Path(tempfile.mkdtemp(dir=_get_temporary_root().name), PANEL_FILE)
        return {"file": str(write(source, path)[0])}

    def resolve(path: Any) -> str:
        return str(Path(path).expanduser().absolute())

    files = [resolve(each) for each in ([source] if isinstance(source, str | PathLike) else source)]
    start: dict[str, Any] = {"file": files if len(files) > 1 else files[0]}
    for name, value in reading.items():
        if name != "directed" and value is not None and value not in ([], ()):
            is_list = isinstance(value, tuple | set)
            start[name] = resolve(value) if name == "nodes" else list(value) if is_list else value
    return start


@cache
def _get_temporary_root() -> tempfile.TemporaryDirectory[str]:
    """Return a directory that only this user can read, and that is deleted at exit."""
    return tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX)


def _describe_scale(estimate: ActorEstimate, name: str) -> dict[str, float]:
    """Return the estimate's scale of the attribute `name`.

    A covariate's extremes are two agents' values, so they are left out unless `similarity` needs
    them and the last wave has others.
    """
    data, scale = estimate.simulator.data, estimate.simulator.data.world.scales[name]
    entries = {"mean": scale.mean, "min": scale.low, "max": scale.high}
    entries["mean_similarity"] = scale.mean_similarity
    if name not in data.outcomes:
        factors = [factor for term in estimate.simulator.model.tie_terms for factor in term.factors]
        last = np.asarray(list_covariate_columns(data.states, name)[-1])[data.states[-1].is_present]
        extremes = np.nanmin(last, initial=np.inf), np.nanmax(last, initial=-np.inf)
        if Similarity(attribute=NumericAttribute(name)) not in factors or extremes == (
            scale.low,
            scale.high,
        ):
            del entries["min"], entries["max"]
    return {key: round_significant(value, 12) for key, value in entries.items()}

"""Two scenarios as the baseline and the arm of an experiment."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from tieform.core.errors import TieformError
from tieform.page.address import format_key
from tieform.page.comparison.differences import list_differences
from tieform.page.upload_paths import shorten_upload_paths
from tieform.simulation.experiments.design import Design, load_design
from tieform.simulation.scenario.categorical import disambiguate_shares, format_scenario
from tieform.simulation.scenario.schema import Scenario

ARM, REPLICATE_COUNT = "current", 30


def build_paired_design(
    baseline: Scenario, current: Scenario, metrics: list[str]
) -> tuple[Design, str | None]:
    """Return a design that compares the last steps, and its YAML if an arm can express `current`.

    The replicates' seeds are derived from that of `baseline`. An arm cannot set `steps` or
    `changes`, nor add an attribute. Such a pair is joined from a design for each scenario.
    """
    if (baseline.steps == 0) != (current.steps == 0):
        raise TieformError("One of the runs has `steps: 0`. To repeat both, give it at least 1.")
    baseline, current = (
        each.model_copy(
            update={"seed": baseline.seed, "metrics": metrics, "record_every": max(1, each.steps)}
        )
        for each in (baseline, current)
    )
    joined = _join_designs(*(_load_design(_build_experiment(each)) for each in (baseline, current)))
    differences, data = list_differences(baseline, current), current.to_dict()
    by_dotted_key = {format_key(each.key): each.current for each in differences}
    by_section = {each.key[0]: data.get(str(each.key[0])) for each in differences}
    for values in (by_dotted_key, by_section):
        experiment = _build_experiment(baseline) | {"arms": {ARM: {"set": values}}}
        with suppress(TieformError):
            design = _load_design(experiment)
            if design.variants[1].digest == joined.variants[1].digest:
                return design, format_scenario(shorten_upload_paths(experiment))
    return joined, None


def _build_experiment(scenario: Scenario) -> dict[str, Any]:
    return {"scenario": scenario.to_dict(), "replicates": REPLICATE_COUNT}


def _load_design(experiment: dict[str, Any]) -> Design:
    return load_design(disambiguate_shares(experiment), {}, {})


def _join_designs(baseline: Design, current: Design) -> Design:
    """Return a design whose arm is the only variant of `current`."""
    uncertainties = baseline.scenario.uncertainty, current.scenario.uncertainty
    if all(uncertainties) and uncertainties[0] != uncertainties[1]:
        raise TieformError(
            "The two scenarios differ in `uncertainty`, and an interval can include only one."
        )
    return replace(
        current if current.scenario.uncertainty else baseline,
        cells=[[*baseline.variants, replace(current.variants[0], arm=ARM)]],
        user_code=baseline.user_code | current.user_code,
        memory_bytes=max(baseline.memory_bytes, current.memory_bytes),
    )

"""The experiment file that `estimate` writes beside `fitted.yaml`, for the user to run and edit."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tieform.inference.actor_oriented.mechanisms import find_influence, find_selection
from tieform.inference.actor_oriented.results import PanelEstimation
from tieform.inference.actor_oriented.scenario import get_term_key
from tieform.inference.conditional_logit.results import Estimation
from tieform.io.paths import WHAT_IF_FILE
from tieform.io.yaml_documents import format_yaml
from tieform.simulation.scenario.starts import get_start_column_name

REPLICATE_COUNT, ASSIGNED_SHARE = 100, "10%"
_STRUCTURAL_TERMS = ("density", "linear", "quadratic")  # 0 is no meaningful value of these
_HOMOPHILY_PREFIXES = ("same:", "similarity:", "distance:")
_TEMPLATE = """\
# An experiment on the estimated model. To run it, type `tieform experiment` and this file's path.
# To ask another question, edit a copy in this directory. Text after a # is a comment.
scenario: fitted.yaml
replicates: {replicate_count}   # runs of each arm
{horizon}
# Each arm is compared with the model as estimated. A coefficient of 0 switches its term off. The
# other coefficients keep their estimates, so an arm can change more than it is meant to.
arms:
{arms}{examples}"""
_HORIZON = "set: {steps: 1}   # periods after the last wave\n"
_EXAMPLES_HEADING = (
    "\n# More arms. To add one, delete the # before each of its lines, and no space.\n"
)

Arms = dict[str, dict[str, Any]]


def write_what_if(result: Estimation | PanelEstimation, directory: Path) -> None:
    """Write `WHAT_IF_FILE` in `directory`, if the scenario of `result` has a term to switch off.

    Its arms remove a panel's selection and influence, or else one term, preferably of homophily.
    An arm for each other term, and an intervention on each outcome, are commented out.
    """
    uncertainty = (result.scenario or {}).get("uncertainty", {})
    terms = {
        key: key.partition("terms.")[2]
        for key in uncertainty.get("estimates", ())
        if key not in uncertainty.get("positive", ())
    }
    terms = {key: term for key, term in terms.items() if term not in _STRUCTURAL_TERMS}
    if not terms:
        return
    arms, examples = Arms(), Arms()
    if is_panel := isinstance(result, PanelEstimation):
        arms, examples = _build_mechanism_arms(result), _build_assignment_arms(result)
    if not arms:
        key = max(terms, key=lambda key: terms[key].startswith(_HOMOPHILY_PREFIXES))
        arms = {f"no_{terms[key]}": _build_zero_arm([key])}
    for key, term in terms.items():
        if (arm := _build_zero_arm([key])) not in arms.values():
            is_taken = f"no_{term}" in arms | examples  # several equations can have one term
            examples[f"no_{key if is_taken else term}"] = arm
    text = _TEMPLATE.format(
        replicate_count=REPLICATE_COUNT,
        horizon=_HORIZON if is_panel else "",
        arms=_format_arms(arms, "  "),
        examples=_EXAMPLES_HEADING + _format_arms(examples, "#  ") if examples else "",
    )
    (directory / WHAT_IF_FILE).write_text(text, "utf-8")


def _build_zero_arm(keys: Sequence[str]) -> dict[str, Any]:
    return {"set": dict.fromkeys(keys, 0)}


def _build_mechanism_arms(result: PanelEstimation) -> Arms:
    arms, model = Arms(), result.model
    for outcome in result.outcomes:
        suffix = f"_{outcome}" if len(result.outcomes) > 1 else ""
        for name, find_terms in (("selection", find_selection), ("influence", find_influence)):
            if keys := [get_term_key(model, index) for index in find_terms(model, outcome).indexes]:
                arms[f"no_{name}{suffix}"] = _build_zero_arm(keys)
    return arms


def _build_assignment_arms(result: PanelEstimation) -> Arms:
    """Return, for each outcome, an arm that gives the most popular agents its minimum."""
    scales = result.model.simulator.data.world.scales
    selection = {"share": ASSIGNED_SHARE, "select": "highest_in_degree"}
    return {
        f"popular_lowest_{name}": {
            "assign": {"attribute": get_start_column_name(name), "value": int(scales[name].low)}
            | selection
        }
        for name in result.outcomes
    }


def _format_arms(arms: Mapping[str, Any], prefix: str) -> str:
    return textwrap.indent(format_yaml(dict(arms)), prefix)

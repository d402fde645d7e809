"""The rule by which a model is too far behind the others to deserve a full search."""

from collections.abc import Sequence

import numpy as np

from tieform.inference.fitting.results import (
    EQUIVALENCE_MARGIN,
    MAX_EQUIVALENT_DIFFERENCE,
    FittedModel,
)
from tieform.inference.fitting.scorer import FitScorer
from tieform.network.network import Network

TRIAL_RUN_COUNT, LARGE_TRIAL_RUN_COUNT = 3, 2  # in general, and in a large network
# How far a score may still fall, per parameter, after each stage of a search but the last
STAGE_MARGINS = (0.08, 0.02, 0.0)
LARGE_STAGE_MARGINS = (0.08, 0.05, 0.0)  # the third stage also corrects for the smaller size
# With an attribute, the early stages match the assortativity at the cost of the distances.
ATTRIBUTE_MARGIN_FACTOR = 4
KRONECKER_TRIAL_EFFORT, KRONECKER_TRIAL_MARGIN = 0.05, 0.1
SHORTENED_NOTE = (
    "Its search was shortened, as it was far behind another model, so better parameters may "
    "exist. For a full search and its curves, name it with --model."
)


def is_far_behind(
    trial_runs: Sequence[Network],
    rivals: Sequence[FittedModel],
    scorer: FitScorer,
    margin: float,
    ignored_isolates: int = 0,
) -> bool:
    """Return whether one of `rivals` clearly leads the model of `trial_runs` in score and misses.

    The rival's score must be lower by `margin` plus any difference that could count as equivalent.
    The rival must also be adequate, or miss fewer measures. Without runs the result is False.
    """
    if not trial_runs:
        return False
    score = np.mean([scorer.score(run, ignored_isolates)["score"] for run in trial_runs])
    if not (leaders := list_leaders(rivals, float(score) - margin)):
        return False
    if (least_miss_count := min(len(leader.missed) for leader in leaders)) == 0:
        return True
    structures = [scorer.measure(run, ignored_isolates) for run in trial_runs]
    return len(scorer.assess(structures).missed) > least_miss_count


def list_leaders(rivals: Sequence[FittedModel], score: float) -> list[FittedModel]:
    """Return the `rivals` whose mean score is too far below `score` to count as equivalent."""
    return [rival for rival in rivals if _compute_score_limit(rival) < score]


def _compute_score_limit(model: FittedModel) -> float:
    noise = EQUIVALENCE_MARGIN * model.standard_deviations["score"]
    return model.means["score"] + max(MAX_EQUIVALENT_DIFFERENCE, noise)

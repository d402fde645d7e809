"""Running a scenario within the page's limits on size and time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tieform.core.errors import SettingError, TieformError
from tieform.core.progress import announce_compilation
from tieform.simulation.model import Model
from tieform.simulation.scenario.schema import Scenario
from tieform.simulation.validation import ValidatedScenario, validate_scenario

MAX_AGENTS, MAX_TIES, MAX_STEPS, TIMEOUT_SECONDS = 200_000, 1_000_000, 1000, 120
_HINT = "Make it smaller, or use `tieform run`, which has no such limit."

# A user's behaviour may draw from global random generators, which all tabs share.
SIMULATION_LOCK = threading.Lock()


class SizeLimitError(TieformError):
    """A run has more than MAX_AGENTS agents or MAX_TIES ties."""


@contextmanager
def start_timeout() -> Iterator[Callable[[], bool]]:
    """Yield a function that returns whether TIMEOUT_SECONDS have passed, excluding compilation."""
    with announce_compilation() as timer:
        deadline = timer.get_time() + TIMEOUT_SECONDS
        yield lambda: timer.get_time() > deadline


def run_within_limits(scenario: Scenario, metrics: list[str]) -> Model:
    """Run `scenario` to its end, recording `metrics` in every step."""
    validated = validate_within_limits(scenario)
    scenario = scenario.model_copy(update={"metrics": metrics, "record_every": 1})
    with SIMULATION_LOCK, start_timeout() as has_timed_out:
        model = Model(scenario, observed=validated.observed)

        def check_deadline() -> None:
            if has_timed_out():
                raise TieformError(f"The page waits {TIMEOUT_SECONDS} seconds for a run. {_HINT}")

        step_within_limits(model, check_deadline)
    return model


def step_within_limits(model: Model, check_interrupt: Callable[[], None]) -> None:
    """Run `model` to its end, and periodically check its size and call `check_interrupt`."""

    def check_limits(agent_count: int) -> None:
        _check_size(agent_count, model.population.size[1])  # ended ties are kept too
        check_interrupt()

    model.on_progress = check_limits
    while model.running:
        model.step()
        check_limits(model.population.size[0])


def _predict_tie_count(validated: ValidatedScenario) -> float:
    """Return the start's tie count, plus the new ties if newcomers' `links` determine them.

    Otherwise the validator's estimate may be far too high, so ties are counted as they form.
    """
    is_determined = not validated.phases[0].scenario.actor_oriented and all(
        behaviour.takes_links and not policy.is_activation and not policy.returned
        for policy in validated.policies
        for behaviour, _ in policy.options
    )
    return validated.start_tie_count + is_determined * validated.new_tie_count


def validate_within_limits(scenario: Scenario) -> ValidatedScenario:
    """Validate `scenario`, and refuse it if it is certain to exceed a limit."""
    if scenario.steps > MAX_STEPS:
        raise SettingError(f"The page shows {MAX_STEPS:,} steps at most. {_HINT}", "steps")
    validated = validate_scenario(scenario)
    _check_size(validated.agent_counts[-1], _predict_tie_count(validated))
    return validated


def _check_size(agent_count: float, tie_count: float) -> None:
    if agent_count > MAX_AGENTS or tie_count > MAX_TIES:
        raise SizeLimitError(
            f"This is too large for the page, which runs up to {MAX_AGENTS:,} agents and "
            f"{MAX_TIES:,} ties: it reaches {agent_count:,.0f} agents and about {tie_count:,.0f} "
            f"ties. {_HINT}"
        )

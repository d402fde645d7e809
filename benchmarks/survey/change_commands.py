"""The commands on networks that change, as whole processes and with their reports."""

from collections.abc import Iterator
from typing import Any

from survey import dynamics
from survey.commands import make_command_job
from survey.estimates import OUTCOME_MODEL
from survey.files import write_scenario_file
from survey.histories import WAVES, write_panel, write_spells
from survey.runner import Job
from timing import SCRATCH


def _list_panel_arguments(agent_count: int, wave_count: int = 3) -> list[Any]:
    path, reading = write_panel(agent_count, wave_count)
    return [path, "--nodes", reading["nodes"]]


def _list_estimate_arguments(agent_count: int) -> list[Any]:
    options = [f"--term={term}" for term in OUTCOME_MODEL["terms"]]
    options += ["--group=class", "--outcome=score", "--outcome-term=average_similarity"]
    return [*_list_panel_arguments(agent_count), *options]


def iter_jobs() -> Iterator[Job]:
    def get_run(steps: int) -> Any:
        return dynamics.write_run_directory(dynamics.build_long_scenario, steps)

    long_run = "turnover of 200 agents, steps"
    for name, input_name, size, get_arguments in (
        (
            "run",
            long_run,
            50,
            lambda size: [write_scenario_file(dynamics.build_long_scenario(size))],
        ),
        (
            "experiment",
            "turnover of 200 agents, runs",
            12,
            lambda size: [write_scenario_file(dynamics.build_experiment(size))],
        ),
        ("measure", "200 agents, waves", WAVES, lambda size: _list_panel_arguments(200, size)),
        ("estimate", "hubs, spells", 2000, lambda size: [write_spells(size)[0], "--directed"]),
        ("estimate", "classes, 3 waves, agents", 50, _list_estimate_arguments),
    ):
        yield make_command_job(f"`{name}`", input_name, size, get_arguments)
    for label, arguments in {
        "`why`": [dynamics.SMALL_POPULATION - 1],
        "`export --at`": [SCRATCH / "state.gexf", "--at=25", "--force"],
    }.items():
        yield make_command_job(
            label, long_run, 50, lambda size, rest=arguments: [get_run(size), *rest], writes=False
        )

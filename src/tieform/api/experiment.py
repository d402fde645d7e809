"""The `experiment` function."""

import shutil
import weakref
from pathlib import Path
from tempfile import mkdtemp

from tieform import __version__
from tieform.agents.agent import Agent
from tieform.api.request import MAX_SEED, check_integer
from tieform.api.serialisation import format_command, to_json
from tieform.core.errors import TieformError
from tieform.core.plugins import PluginPaths, load_plugins
from tieform.core.progress import announce_compilation, log_notes, log_warning, show_progress
from tieform.io.output.tables import write_csv
from tieform.simulation.experiments.design import ExperimentLike, load_design
from tieform.simulation.experiments.dispatch import Dispatcher
from tieform.simulation.experiments.results import (
    RESULTS_FILE,
    Results,
    get_file_signature,
    get_metadata,
    list_warnings,
)
from tieform.simulation.experiments.schema import describe_run_count
from tieform.simulation.experiments.store import open_experiment_directory
from tieform.simulation.experiments.tabulation import tabulate_runs
from tieform.simulation.model import AgentClasses
from tieform.simulation.scenario.categorical import format_scenario
from tieform.simulation.scenario.overrides import Overrides, parse_overrides, to_plain_data
from tieform.simulation.scenario.schema import format_agent_class
from tieform.simulation.workers.pools import check_workers

FORMAT_VERSION = 1


def experiment(
    experiment: ExperimentLike,
    *,
    set: Overrides = (),
    replicates: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    plugins: PluginPaths = (),
    agent_class: AgentClasses = Agent,
    out: str | Path | None = None,
    force: bool = False,
    or_next: bool = False,
    report: bool = True,
    progress: bool | None = None,
) -> Results:
    """Run every cell and arm of an experiment, and estimate each arm's effect.

    Args:
        experiment: A YAML file, the name of a gallery experiment, or the same data as a mapping.
        set: Values that override the scenario's in every run, by dotted key.
        replicates: Overrides the experiment's number of replicates.
        seed: Overrides the experiment's seed.
        workers: The number of local processes. By default, one for each core.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        plugins: Python files that define behaviours, influence rules, terms or metrics.
        agent_class: A subclass of `Agent`, or a mapping of kinds to subclasses; see `Model`.
        out: The output directory. Finished runs are stored there, and are not run again.
        force: If `out` holds the runs of another experiment, delete them when this one finishes.
        or_next: In that case, use the directory NAME-2, NAME-3 and so on instead.
        report: Whether `out` gets `report.html` and its plots.
        progress: Whether to show a progress bar. By default, only in a terminal.

    Returns:
        The effects and means. A run that fails is listed in `failures`, and the others continue.

    Raises:
        TieformError: If the experiment or an argument is invalid, or `out` cannot be written.

    Example:
        >>> arms = {"more": {"at": 20, "set": {"arrivals": 30}}}
        >>> design = {"scenario": "uniform", "set": {"steps": 20, "arrivals": 10}, "arms": arms}
        >>> result = experiment(design | {"metrics": ["nodes"]}, replicates=3)
        >>> float(result.effects["effect"].iloc[-1])
        20.0
    """
    check_workers(workers, scheduler)
    check_integer("replicates", replicates, 1)
    check_integer("seed", seed, 0, MAX_SEED)
    plugins, overrides = load_plugins(plugins), dict(parse_overrides(set))
    settings = {"replicates": replicates, "seed": seed}
    settings = {name: value for name, value in settings.items() if value is not None}
    with announce_compilation():
        design = load_design(experiment, settings, overrides, scheduler is not None, agent_class)
    path = Path(mkdtemp(prefix="tieform-") if out is None else out).expanduser()
    if out is None:  # the result reads its tables from this directory lazily
        weakref.finalize(design, shutil.rmtree, path, ignore_errors=True)
    with open_experiment_directory(
        design, path, plugins, force=force, or_next=or_next, report=report
    ) as (output, store):
        cell_count, arm_count = len(design.cells), len(design.cells[0])
        log_warning("%s.", describe_run_count(cell_count, arm_count, design.settings.replicates))
        dispatcher = Dispatcher(design, store)
        if resumed_count := dispatcher.run_count - dispatcher.remaining_count:
            log_warning(f"{resumed_count:,} are in {output.path} already, and are not run again.")
        try:
            with (
                announce_compilation(),
                show_progress("Running", dispatcher.run_count, progress, is_slow=True) as update,
            ):
                dispatcher.run(workers, scheduler, update)
        except (KeyboardInterrupt, TieformError):
            if out is not None:
                log_warning("Stopped. The finished runs are kept, and the same command resumes.")
            raise
        with output.write_directory_atomically() as directory:
            effects, means, notes = tabulate_runs(design, store, directory / RESULTS_FILE)
            failures = dispatcher.tabulate_failures()
            result = Results(
                design,
                effects,
                means,
                failures,
                log_notes([*notes, *list_warnings(design, failures)]),
                resumed_count,
                None if out is None else output.path,
                output.path / RESULTS_FILE,
                get_file_signature(directory / RESULTS_FILE),
            )
            if out is not None:
                _write_results(result, directory)
            if out is not None and report:
                from tieform.report.experiment import write_experiment_report

                assignments = [f"{key}={to_json(value, None)}" for key, value in overrides.items()]
                options = {"set": assignments, **settings, "plugin": plugins}
                command = format_command("experiment", [experiment], options)
                if class_names := design.scenario.agent_class:  # only Python can rerun it
                    arguments = [
                        repr(str(output.path)),
                        f"agent_class={format_agent_class(class_names)}",
                    ]
                    arguments += [f"plugins={list(map(str, plugins))!r}"] if plugins else []
                    command = f"tieform.experiment({', '.join(arguments)})"
                is_file = isinstance(experiment, str | Path)
                title = Path(str(experiment)).stem if is_file else "Experiment"
                write_experiment_report(directory, result, title=title, command=command)
    return result


def _write_results(result: Results, directory: Path) -> None:
    write_csv(result.effects, directory / "effects.csv")
    write_csv(result.means, directory / "means.csv")
    if result.design.drawn_keys:
        write_csv(result.draws, directory / "draws.csv")
    if len(result.failures):
        write_csv(result.failures, directory / "failures.csv")
    arms = result.design.settings.model_dump(mode="json", include={"arms"}, exclude_none=True)
    settings = {
        key: value
        for key, value in (to_plain_data(result.design.settings) | arms).items()
        if value and key not in ("scenario", "set", "metrics")  # the inlined scenario has these
    }
    settings |= {"seed": result.design.seed, "scenario": result.design.scenario.to_dict()}
    (directory / "experiment.yaml").write_text(format_scenario(settings), "utf-8")
    metadata = {"format": FORMAT_VERSION, "version": __version__, **get_metadata(result)}
    (directory / "experiment.json").write_text(to_json(metadata) + "\n", "utf-8")

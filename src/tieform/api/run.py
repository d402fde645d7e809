"""The `run` function, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import pandas as pd
import pyarrow as pa

from tieform.agents.agent import Agent
from tieform.api.request import MAX_SEED, check_integer
from tieform.api.serialisation import format_command
from tieform.core.display import NotebookDisplayMixin
from tieform.core.errors import TieformError
from tieform.core.plugins import PluginPaths, load_plugins
from tieform.core.progress import announce_compilation, log_notes, show_progress
from tieform.io.output.destinations import (
    OutputDirectory,
    add_start_files,
    make_run_output,
    recover_output_directory,
)
from tieform.io.output.tables import list_renaming_notes
from tieform.io.paths import SCENARIO_FILE
from tieform.io.run_directory import MAX_SHARDS, write_run_metadata, write_run_tables
from tieform.network.network import Network
from tieform.simulation.explanation import Explanation
from tieform.simulation.model import AgentClasses, Model
from tieform.simulation.run_notes import list_result_notes, list_setup_notes
from tieform.simulation.scenario.categorical import disambiguate_shares
from tieform.simulation.scenario.loader import ScenarioLike, find_yaml_file
from tieform.simulation.scenario.overrides import Overrides, parse_overrides
from tieform.simulation.scenario.schema import format_agent_class

if TYPE_CHECKING:
    from tieform.simulation.shards.run_writer import ShardedRun


@dataclass(repr=False)
class Run(NotebookDisplayMixin):
    """A finished run.

    Attributes:
        model: The Mesa model, with its scenario as `model.settings`.
        notes: Warnings to read before relying on the result.
        name: The scenario's name.
        plugins: The plugin files that the scenario needs.
        scenario_path: The file that the scenario was read from, if any.
    """

    model: Model
    notes: list[str]
    name: str = "Scenario"
    plugins: Sequence[str | Path] = ()
    scenario_path: Path | None = None

    @property
    def network(self) -> Network:
        """The network after the last step."""
        return self.model.network

    @property
    def seed(self) -> int:
        """The scenario's seed."""
        return self.model.settings.seed

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each recorded step: `step`, then the metrics."""
        return self.model.metrics

    @property
    def event_counts(self) -> dict[str, int]:
        """The totals of ended ties, departed agents and attribute changes; empty without any."""
        history = self.network.history
        return {} if history is None else history.count_events()

    def snapshot(self, step: int) -> Network:
        """Return the network at the end of `step`, whether or not that step was recorded."""
        return self.model.snapshot(step)

    def why(self, agent: int | str) -> Explanation:
        """Replay the run to explain each tie of the agent with the identifier `agent`.

        Example:
            >>> run("uniform", set={"steps": 1, "arrivals": 5}).why(4).table["probability"][0]
            np.float64(0.25)
        """
        with announce_compilation():
            return self.model.why(agent)

    def save(self, out: str | Path, *, force: bool = False, report: bool = True) -> None:
        """Write the run directory.

        Args:
            out: The output directory.
            force: Replace an earlier run in `out`.
            report: Whether `out` gets `report.html` and its plots.

        Raises:
            TieformError: If `out` cannot or must not be written.
        """
        path = Path(out).expanduser()
        output = make_run_output(path, self.scenario_path, self.plugins, force=force, report=report)
        output = add_start_files(output, self.model.settings.to_dict())
        output.check()
        self._write(output)

    def _write(self, output: OutputDirectory) -> None:
        with output.write_directory_atomically() as directory:
            write_run(self.model, directory, self.notes)
            if output.report:
                with announce_compilation():
                    self._write_report(directory, output.path)

    def _write_report(self, directory: Path, final_directory: Path) -> None:
        from tieform.analysis import measurement
        from tieform.report.run import write_run_report

        pa.default_memory_pool().release_unused()  # left over from writing the tables
        network, attribute = self.network, self.model.settings.grouping_attribute
        path_metrics = [name for name in measurement.PATH_METRICS if name in self.metrics]
        names = measurement.list_standard_metrics(network, attribute, path_metrics)
        names += measurement.list_attribute_metrics(network, attribute)
        result = measurement.measure_network(network, attribute, names, self.seed, keep_cache=True)
        write_run_report(
            directory,
            replace(result, series=self.metrics),
            title=self.name,
            description=self.model.settings.description or "",
            scenario_text=(directory / SCENARIO_FILE).read_text("utf-8"),
            notes=self.notes,
            command=self._format_rerun_command(final_directory / SCENARIO_FILE),
        )

    def _format_rerun_command(self, path: Path) -> str:
        """Return the command that repeats the run, or the Python call if it needs `agent_class`."""
        plugins = list(map(str, self.plugins))
        if not (class_names := self.model.settings.agent_class):
            return format_command("run", [path], {"plugin": plugins})
        arguments = [repr(str(path)), f"agent_class={format_agent_class(class_names)}"]
        arguments += [f"plugins={plugins!r}"] if plugins else []
        return f"tieform.run({', '.join(arguments)})"

    def __repr__(self) -> str:
        return f"<Run of {self.model.current_step} steps with seed {self.seed}: {self.network!r}>"


def write_run(
    model: Model, directory: Path, notes: Sequence[str], node_network: Network | None = None
) -> None:
    """Write a run into an empty directory. `node_network` can add attributes to its agents."""
    details = write_run_tables(model.network, directory, node_network)
    details |= {"steps": model.current_step, "compiled": model.population.compiled}
    notes = [*notes, *log_notes(list_renaming_notes(model.network))]
    details |= {"fell_short": len(model.fell_short), "notes": notes}
    scenario_data = disambiguate_shares(model.settings.to_dict())
    write_run_metadata(scenario_data, model.metrics, details, directory)


def _run_with_progress(model: Model, progress: bool | None) -> None:
    ministeps = model.ministeps
    total = model.settings.steps if ministeps else len(model.population.arrival_steps)
    with show_progress("Simulating", total, progress) as update:
        model.on_progress = lambda count: update(ministeps.completed_steps if ministeps else count)
        model.run_model()
        model.on_progress = None


@overload
def run(scenario: ScenarioLike, *, shards: None = None, **options: Any) -> Run: ...
@overload
def run(scenario: ScenarioLike, *, shards: int, **options: Any) -> "ShardedRun": ...
def run(  # type: ignore[misc]  # the overloads do not repeat the options
    scenario: ScenarioLike,
    *,
    set: Overrides = (),
    seed: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    report: bool = True,
    plugins: PluginPaths = (),
    agent_class: AgentClasses = Agent,
    progress: bool | None = None,
    shards: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> "Run | ShardedRun":
    """Simulate the network that a scenario describes.

    Args:
        scenario: A YAML file, the name of a gallery scenario, or the same data as a mapping.
        set: Values that override the scenario's, such as `{"agents.walker.links": 2}`.
        seed: Overrides the scenario's seed.
        out: The run directory to write. Without it nothing is written.
        force: Replace an earlier run in `out`. Files that Tieform did not write are kept.
        report: Whether `out` gets `report.html` and its plots.
        plugins: Python files that define behaviours, influence rules, terms or metrics.
        agent_class: A subclass of `Agent`, or a mapping of kinds to subclasses; see `Model`.
        progress: Whether to show a progress bar. By default, only in a terminal.
        shards: Write a Kronecker network to `out` in this many parts, never holding all of it.
        workers: The number of processes that write shards. By default, one for each core.
        scheduler: The address of a Dask scheduler whose workers write the shards instead.

    Returns:
        A `Run` or, with `shards`, a `ShardedRun`, which has no `model` and writes no report.

    Raises:
        TieformError: If the scenario or an argument is invalid, or `out` cannot be written.

    Example:
        >>> kind = {"links": 2, "behaviour": {"kind": "preferential", "power": 1.4}}
        >>> result = run({"steps": 10, "arrivals": 100, "agents": {"follower": kind}}, seed=1)
        >>> result.snapshot(3)
        <Network: 300 agents, 597 undirected ties>
    """
    check_integer("seed", seed, 0, MAX_SEED)
    plugins, is_file = load_plugins(plugins), isinstance(scenario, str | Path)
    overrides = dict(parse_overrides(set)) | ({} if seed is None else {"seed": seed})
    out, output = None if out is None else Path(out).expanduser(), None
    if out is not None:
        recover_output_directory(out)  # first, as the scenario may be among the restored files
    scenario_path = find_yaml_file(str(scenario)).absolute() if is_file else None
    if out is not None:
        output = make_run_output(
            out, scenario_path, plugins, force=force, report=report, sharded=shards is not None
        )
        output.check()
    if shards is not None:
        from tieform.simulation.shards.run_writer import write_sharded_run
        from tieform.simulation.workers.pools import check_workers

        if agent_class is not Agent:
            raise TieformError("Shards have no agent objects. Leave out agent_class, or shards.")
        check_workers(workers, scheduler)
        check_integer("shards", shards, 1, MAX_SHARDS)
        if output is None:
            raise TieformError("--shards writes the network as it grows, so it needs --out.")
        return write_sharded_run(scenario, overrides, shards, output, workers, scheduler, progress)
    if workers is not None or scheduler is not None:
        raise TieformError("--workers and --scheduler distribute shards, so they need --shards.")
    with announce_compilation():
        model = Model(scenario, set=overrides, agent_class=agent_class)
        scenario_data = model.settings.to_dict()
        if output is not None and (output := add_start_files(output, scenario_data)).copies:
            output.check()
        notes = log_notes(list_setup_notes(model))
        _run_with_progress(model, progress)
    name = Path(str(scenario)).stem if is_file else "Scenario"
    result = Run(model, notes + log_notes(list_result_notes(model)), name, plugins, scenario_path)
    if output is not None:
        result._write(output)
    return result

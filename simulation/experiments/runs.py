"""The worker's side of an experiment: running a batch of replicates of one variant."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from tieform.agents.agent import Agent
from tieform.analysis.metrics.values import build_metric_columns, describe_estimates
from tieform.core.errors import TieformError
from tieform.network.network import Network
from tieform.simulation.experiments.draws import ScenarioSampler
from tieform.simulation.model import AgentClasses, Model
from tieform.simulation.run_notes import list_setup_notes
from tieform.simulation.scenario.schema import Scenario
from tieform.simulation.workers.plugin_bundle import PluginBundle

MAX_BATCH_SECONDS = 1.0  # a batch then returns early, so that an interruption loses little
SHORTFALL_NOTE = "In some runs, agents fell short of their links. Run the scenario to see which."
_USER_CODE_LOCK = threading.Lock()  # user code may have global state, and Dask workers have threads
ModelRunner = Callable[[Model], None]  # runs a model to its last step


@dataclass(frozen=True)
class StartReference:
    """A start network by digest. `network` is sent only after a worker reports a cache miss."""

    digest: str
    network: Network | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Batch:
    """A variant's scenario, and the seeds to run it with, by replicate."""

    digest: str
    scenario: dict[str, Any]
    start: StartReference | None
    seeds: dict[int, int]
    plugins: PluginBundle | None


@dataclass(frozen=True)
class Record:
    """The metrics of one run."""

    header: str  # JSON: `columns`, each with whether it holds integers, and `notes`
    values: bytes  # float64, column by column


@lru_cache(maxsize=1)
def resolve_start(start: StartReference) -> Network:
    """Return the network of `start`, or raise KeyError if it is neither attached nor cached."""
    if start.network is None:
        raise KeyError(start.digest)
    return start.network


def run_batch(
    batch: Batch, run_model: ModelRunner = Model.run_model
) -> tuple[dict[int, Record | str], float] | None:
    """Return a record or an error message by replicate, and the seconds that the last run took.

    Return None if the batch must be sent again with its start network.
    """
    try:
        start_network = resolve_start(batch.start) if batch.start else None
    except KeyError:
        return None
    outcomes: dict[int, Record | str] = {}
    deadline = time.perf_counter() + MAX_BATCH_SECONDS
    with _register_plugins(batch.plugins) if batch.plugins else nullcontext():
        scenario = Scenario.model_validate(batch.scenario)
        classes = batch.plugins.get_agent_classes() if batch.plugins else {}
        agent_class = classes[""] if isinstance(scenario.agent_class, str) else classes or Agent
        sampler = ScenarioSampler(scenario)
        for replicate, seed in batch.seeds.items():
            start_time = time.perf_counter()
            if batch.plugins:
                batch.plugins.seed_generators(seed)
            outcomes[replicate] = _run_replicate(
                sampler, seed, start_network, agent_class, run_model
            )
            if (end_time := time.perf_counter()) > deadline:
                break
    return outcomes, end_time - start_time


@contextmanager
def _register_plugins(plugins: PluginBundle) -> Iterator[None]:
    with _USER_CODE_LOCK, redirect_stdout(sys.stderr):  # stdout may be carrying --json
        plugins.register()
        yield


def _run_replicate(
    sampler: ScenarioSampler,
    seed: int,
    start_network: Network | None,
    agent_class: AgentClasses,
    run_model: ModelRunner,
) -> Record | str:
    try:
        scenario = sampler.draw_scenario(seed)
        model = Model(scenario, agent_class=agent_class, observed=start_network)
        run_model(model)
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, TieformError) else f"{type(error).__name__}: {error}"
    metrics = model.datacollector.model_vars
    notes = list_setup_notes(model) + describe_estimates(metrics)
    if len(model.fell_short):
        notes.append(SHORTFALL_NOTE)
    model.release()
    columns = {name: np.array(values) for name, values in build_metric_columns(metrics).items()}
    is_integer = {name: values.dtype.kind in "iub" for name, values in columns.items()}
    header = json.dumps({"columns": is_integer, "notes": notes})
    return Record(header, np.array(list(columns.values()), float).tobytes())

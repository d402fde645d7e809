"""The `why` function."""

from pathlib import Path
from typing import Any

import numpy as np

from tieform.api.run import run
from tieform.core.errors import TieformError
from tieform.core.plugins import PluginPaths
from tieform.io.paths import RUN_FILE, SCENARIO_FILE
from tieform.io.run_directory import read_run_directory
from tieform.network.columns import to_pandas
from tieform.network.network import Network
from tieform.network.spells import expand_history
from tieform.simulation.explanation import Explanation
from tieform.simulation.scenario.loader import ScenarioLike
from tieform.simulation.scenario.overrides import Overrides, parse_overrides

_NO_METRICS: dict[str, Any] = {"metrics": []}  # they can cost more than the run, and change no tie


def why(
    scenario: ScenarioLike,
    agent: int | str,
    *,
    set: Overrides = (),
    seed: int | None = None,
    plugins: PluginPaths = (),
    progress: bool | None = None,
) -> Explanation:
    """Explain which behaviour made each of an agent's ties, and how.

    Args:
        scenario: A scenario as for `run`, or a run directory, whose scenario is run again.
        agent: The agent's identifier.
        set: Values that override the scenario's. Not for a run directory.
        seed: Overrides the scenario's seed. Not for a run directory.
        plugins: Python files that define behaviours, influence rules, terms or metrics.
        progress: Whether to show a progress bar. By default, only in a terminal.

    Returns:
        The reason for each tie, as text and as a table.

    Raises:
        TieformError: If there is no such agent, or a run directory cannot be reproduced.

    Example:
        >>> why("uniform", 4, set={"steps": 1, "arrivals": 5}).reasons[0].probability
        0.25
    """
    if not (isinstance(scenario, str | Path) and Path(scenario, RUN_FILE).is_file()):
        overrides = dict(parse_overrides(set)) | _NO_METRICS
        return run(scenario, set=overrides, seed=seed, plugins=plugins, progress=progress).why(
            agent
        )
    path = Path(scenario, SCENARIO_FILE)
    if seed is not None or dict(parse_overrides(set)):
        raise TieformError(
            f"{scenario} is a finished run, and --set or --seed would make it another. "
            f"Leave them out, or name its scenario: {path}"
        )
    stored = read_run_directory(Path(scenario))
    rerun = run(path, set=_NO_METRICS, plugins=plugins, progress=progress)
    if not all(map(np.array_equal, _list_columns(stored), _list_columns(rerun.network))):
        raise TieformError(
            f"{path} no longer gives the ties that are stored beside it, so they cannot be "
            "explained. The scenario, a plugin or Tieform's version may have changed since the "
            "run. Name that file instead of the directory to explain the ties that it gives now."
        )
    return rerun.why(agent)


def _list_columns(network: Network) -> list[Any]:
    """Return the values that must be equal in two runs of one scenario."""
    history, network = network.history, expand_history(network)
    end_steps = np.full(network.tie_count, -1)
    if history is not None:
        end_steps[history.endings.index] = history.endings.time
    texts = [to_pandas(network.tie_data.get(name, np.empty(0))) for name in ("label", "behaviour")]
    return [network.node_count, network.source, network.target, network.tie_time, end_steps, *texts]

"""A finished run: how its scene was made, with the explanations and files that only a run has."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tieform.io.writer import write
from tieform.network.spells import expand_history
from tieform.page.display.scene import Scene, list_metric_names
from tieform.page.limits import SIMULATION_LOCK, run_within_limits
from tieform.page.upload_paths import shorten_upload_paths
from tieform.simulation.explanation import Explanation
from tieform.simulation.run_notes import list_result_notes, list_setup_notes
from tieform.simulation.scenario.categorical import format_scenario
from tieform.simulation.scenario.schema import Scenario

MAX_LISTED_TIES = 24


class RecordedRun:
    """Every step of one run.

    Attributes:
        scenario: The scenario that was run.
        model: The Mesa model, after its last step.
        scene: What the page shows of it. It has no reference to the model.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, categorical = scenario, [*scenario.attributes]
        if len({name for phase in scenario.phases for name in phase.scenario.agents}) > 1:
            categorical.append("kind")
        numeric = [name for name, values in scenario.attribute_categories.items() if values is None]
        self.model = run_within_limits(scenario, list_metric_names(categorical, numeric))
        self.scene = Scene(
            self.model.network,
            range(scenario.steps + 1),
            self.model.datacollector.model_vars,
            categorical + numeric,
            marked_steps=(change.at for change in scenario.changes or ()),
            notes=list_result_notes(self.model)[::-1] + list_setup_notes(self.model),
            seed=scenario.seed,
        )

    def explain_agent(self, identifier: str) -> dict[str, Any]:
        """Return the explanation of an agent's ties, with agents as the keys of a drawing."""
        with SIMULATION_LOCK:
            explanation = self.model.why(identifier)
        reasons = [
            {
                "sentence": reason.sentence,
                "step": reason.step,
                "end_step": reason.end_step,
                "negative": reason.label == "-",
                "other": int(reason.other),
                "seed": -1 if reason.seed is None else int(reason.seed),
                "walk": list(map(int, reason.walk)),
                "jumps": reason.jumps,
            }
            for reason in explanation.reasons
        ]
        return {
            "id": identifier.strip(),
            "agent": int(explanation.agent),
            "arrival": int(self.model.population.arrival_steps[explanation.agent]),
            "summary": explanation.summary,
            "reasons": reasons,
            **self._list_received_ties(explanation),
        }

    def _list_received_ties(self, explanation: Explanation) -> dict[str, Any]:
        """Return the first few of the agent's ties that it did not make, and their count."""
        network: Any = expand_history(self.model.network)
        agent = explanation.agent
        is_received = (network.source == agent) | (network.target == agent)
        is_received[[reason.row for reason in explanation.reasons]] = False
        rows = np.flatnonzero(is_received)[:MAX_LISTED_TIES]
        is_outgoing = network.source[rows] == agent
        ids = network.get_ids(np.where(is_outgoing, network.target[rows], network.source[rows]))
        ties = zip(ids.tolist(), network.tie_time[rows].tolist(), is_outgoing.tolist(), strict=True)
        return {
            "received": [{"id": str(i), "step": step, "is_outgoing": out} for i, step, out in ties],
            "received_count": int(is_received.sum()),
        }

    def to_yaml(self) -> str:
        """Return the scenario, for `tieform run`."""
        return format_scenario(shorten_upload_paths(self.scenario.to_dict()))

    def to_gexf(self) -> str:
        """Return the whole run, for Gephi."""
        with TemporaryDirectory() as directory:
            return write(self.model.network, Path(directory, "network.gexf"))[0].read_text("utf-8")

"""An experiment's results, and the warnings that qualify them."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tieform.analysis.metrics.names import CUMULATIVE_METRICS
from tieform.core.display import NotebookDisplayMixin
from tieform.core.errors import TieformError
from tieform.simulation.experiments.design import Design

MAX_LISTED_KEYS = 3
RESULTS_FILE = "results.parquet"
MIN_RECOMMENDED_REPLICATES = 10


@dataclass(frozen=True, repr=False)
class Results(NotebookDisplayMixin):
    """An experiment's tables. Each begins with a column for every swept key, and `arm`.

    Attributes:
        design: The experiment, with its file's contents as `design.settings`.
        effects: For each arm but the baseline, `metric` and `step`: the `baseline`'s mean, the
            arm's `mean`, the `effect` with its 95% interval from `low` to `high`, the number of
            paired `replicates`, and the `pairing_gain`. In the last step, also the `p_value`,
            Holm's `adjusted_p_value` and the `verdict`. If values are drawn from the scenario's
            `uncertainty`, this and `means` have `estimation_sd`, which the intervals include.
        means: For each arm, `metric` and `step`: the `mean`, the `sd` between runs, the mean's
            95% interval from `low` to `high`, and the number of `replicates` with a value.
        failures: For each run that failed: its `replicate`, `seed` and `error`.
        notes: Caveats to read before relying on the results.
        resumed: The number of runs that were already stored.
        directory: The output directory, if there is one.
    """

    design: Design
    effects: pd.DataFrame
    means: pd.DataFrame
    failures: pd.DataFrame
    notes: list[str]
    resumed: int
    directory: Path | None
    _file: Path
    _file_signature: tuple[int, int]

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each run and recorded step: `replicate`, `seed`, `step`, then the metrics."""
        if get_file_signature(self._file) != self._file_signature:
            raise TieformError(f"{self._file} has been replaced since this experiment ran.")
        return pd.read_parquet(self._file)

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each `replicate`, with its draw from the scenario's `uncertainty` by key."""
        return self.design.draws.reset_index()

    @property
    def swept(self) -> list[str]:
        """The swept keys."""
        return list(self.design.settings.sweep)

    @property
    def runs(self) -> int:
        """The number of runs, including those that failed."""
        return len(self.design.variants) * self.design.settings.replicates

    def at_the_end(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `table`, which is `effects` or `means`, for each run's last step."""
        return table[is_final_step(table)]

    def summarise(self) -> dict[str, Any]:
        """Return the content of `experiment --json`."""
        tables = {"effects": self.effects, "means": self.at_the_end(self.means)}
        return tables | {"failures": self.failures} | get_metadata(self)

    def __repr__(self) -> str:
        return f"<Results of {self.runs:,} runs, of which {len(self.failures):,} failed>"


def get_metadata(result: Results) -> dict[str, Any]:
    """Return the entries that experiment.json and `experiment --json` share."""
    counts = {"runs": result.runs, "failed": len(result.failures), "resumed": result.resumed}
    return counts | {"seed": result.design.seed, "notes": result.notes}


def get_file_signature(file: Path) -> tuple[int, int]:
    """Return the modification time and size of `file`, which change if it is replaced."""
    return file.stat().st_mtime_ns, file.stat().st_size


def is_final_step(table: pd.DataFrame) -> pd.Series:
    """Return whether each row of `table` is the last of its series of steps."""
    return table["step"] >= table["step"].shift(-1, fill_value=0)


def build_key_table(design: Design) -> pd.DataFrame:
    """Return each variant's swept values and `arm`. Nested or mixed values become JSON text."""
    columns: dict[str, Any] = {}
    for key in design.settings.sweep:
        values = columns[key] = [variant.cell[key] for variant in design.variants]
        if not any({*map(type, values)} <= types for types in ({int, float}, {bool}, {str})):
            columns[key] = [_format_value(value) for value in values]
    return pd.DataFrame(columns | {"arm": [variant.arm for variant in design.variants]})


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def list_warnings(design: Design, failures: pd.DataFrame) -> list[str]:
    """Return the notes on failed runs, unused attributes, draws, event counts and replicates."""
    notes, replicates = [], design.settings.replicates
    if len(failures):
        *keys, (_, error) = failures.iloc[0].items()
        run_count = len(design.variants) * replicates
        summary = f"{len(failures):,} of the {run_count:,} runs failed."
        if len(failures) < run_count:
            summary += " The results are of the others, which may not be typical."
        values = ", ".join(f"{name} = {value}" for name, value in keys)
        notes.append(f"{summary} The first failure, with {values}: {error}")
    notes += [
        f"No behaviour in this model looks at {name!r}, so changing its shares cannot change who "
        "is chosen. That is an assumption of the model, and no finding about groups."
        for name in design.unused_attributes
    ]
    notes += _describe_draws(design)
    recorded = design.variants[0].scenario["metrics"]
    if design.settings.arms and (
        names := [name for name in CUMULATIVE_METRICS if name in recorded]
    ):
        notes.append(
            f"A verdict on {' or '.join(names)} covers only the events since the previous recorded "
            "step, and not the whole run. The table of effects has the earlier steps."
        )
    if replicates == 1:
        notes.append("With one replicate there are no intervals, so any difference may be chance.")
    elif replicates < MIN_RECOMMENDED_REPLICATES:
        notes.append(f"With only {replicates} replicates, the intervals are rough.")
    return notes


def _describe_draws(design: Design) -> list[str]:
    uncertainty, drawn_keys, notes = design.scenario.uncertainty, design.drawn_keys, []
    if drawn_keys:
        is_long = len(drawn_keys) > MAX_LISTED_KEYS
        drawn = f"{len(drawn_keys)} estimated values" if is_long else ", ".join(drawn_keys)
        notes.append(
            f"Each replicate draws {drawn} from the covariance of the estimate, "
            "the same in every arm that does not set them. So the intervals include the "
            "estimate's uncertainty, which more replicates do not remove."
        )
    if uncertainty and (fixed := [key for key in uncertainty.estimates if key not in drawn_keys]):
        notes.append(
            "These keys of `uncertainty` are not drawn, since no run has their estimated value: "
            f"{', '.join(fixed)}."
        )
    return notes

"""The effects of a paired experiment in its last step, serialised for the browser."""

import math
from typing import Any

from tieform.core.errors import TieformError
from tieform.page.comparison.paired_design import ARM
from tieform.report.experiment_tables import ExperimentTables, is_share
from tieform.report.experiment_text import describe_correction, describe_effect, format_row
from tieform.report.formatting import get_label, is_finite
from tieform.simulation.experiments.design import Design
from tieform.simulation.experiments.results import Results
from tieform.simulation.experiments.verdicts import (
    IDENTICAL_PAIRS,
    SIGNIFICANT_DECREASE,
    SIGNIFICANT_INCREASE,
    describe_missing_verdicts,
)


def serialise_effects(results: Results) -> dict[str, Any]:
    """Return a row for each metric's effect, the clearest first, and the caveats."""
    if results.effects.empty:  # every run failed
        raise TieformError(results.notes[0])
    tables, count = ExperimentTables(results), results.design.settings.replicates
    # That note recommends a command-line option. Each row gives its number of pairs instead.
    omitted_notes = describe_missing_verdicts(results.effects)
    notes = [note for note in results.notes if note not in omitted_notes]
    if results.at_the_end(results.effects)["replicates"].between(1, count - 1).any():
        notes.append(
            "Where only some pairs have a value, the means and the effect describe those pairs, "
            "which may not be typical."
        )
    rows = [_serialise_row(tables, name) for name in tables.select_nonredundant_metrics()]
    return {
        "summary": f"Both settings were run with the same {count} new seeds. These are the means "
        "in the last step. An effect is the present settings’ mean minus the baseline’s.",
        "rows": sorted(rows, key=_get_sort_key),
        "notes": _describe_pair(results.design) + notes,
        "correction": describe_correction(tables),
    }


def _get_sort_key(row: dict[str, Any]) -> tuple[bool, float]:
    """Order by the interval's width relative to the effect, with unaffected metrics last."""
    has_ratio = row["effect"] and row["low"] is not None
    relative_width = (row["high"] - row["low"]) / abs(row["effect"]) if has_ratio else math.inf
    return row["verdict"] == IDENTICAL_PAIRS, relative_width


def _describe_pair(design: Design) -> list[str]:
    baseline, current = design.variants
    if baseline.digest == current.digest:
        return ["The repeats replace the seed, so both runs of each pair are the same run."]
    if (old := baseline.scenario["steps"]) != (new := current.scenario["steps"]):
        return [
            f"The last step is {old:,} in the baseline and {new:,} now, so the effects include "
            f"that of running {'longer' if new > old else 'for fewer steps'}."
        ]
    return []


def _serialise_row(tables: ExperimentTables, metric: str) -> dict[str, Any]:
    (row,) = tables.get_final_rows("effect", metric).to_dict("records")
    label = get_label(metric)
    return {
        "metric": metric,
        "label": label,
        "verdict": row["verdict"],
        "is_significant": row["verdict"] in (SIGNIFICANT_INCREASE, SIGNIFICANT_DECREASE),
        "sentence": describe_effect(tables, metric, ARM).removeprefix(f"{label} — "),
        "effect_text": format_row(row)["effect"] + " points" * is_share(metric),
        **{name: row[name] if is_finite(row[name]) else None for name in ("effect", "low", "high")},
    }

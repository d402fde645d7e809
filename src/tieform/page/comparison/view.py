"""The panel that lists how the run differs from its baseline, and repeats both on request."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import solara

from tieform.page.comparison.components import Comparison
from tieform.page.comparison.differences import serialise_differences
from tieform.page.comparison.paired_design import REPLICATE_COUNT
from tieform.page.comparison.repeats import RepeatJob
from tieform.page.hooks import use_revision
from tieform.simulation.scenario.schema import Scenario

STYLESHEET = Path(__file__).with_name("comparison.css").read_text("utf-8")


@solara.component
def ComparisonPanel(
    baseline: Scenario | None,
    current: Scenario,
    metrics: list[str],
    baseline_name: str,
    is_pinned: bool,
    on_pin: Callable[[str], None],
) -> None:
    """Render the comparison of two scenarios, whose repeats measure `metrics`.

    `on_pin` receives the argument of `SessionState.pin_baseline`. No argument may refer to a run,
    which Solara would then retain after the run is replaced.
    """
    pair = [baseline, current]
    # Another pair has another dictionary, so it is never rendered with this pair's effects.
    jobs: dict[str, RepeatJob] = solara.use_memo(dict, pair)
    _, request_render = use_revision()

    def cancel_job() -> None:
        if job := jobs.pop("job", None):
            job.cancel()

    def set_repeating(is_repeating: bool) -> None:
        cancel_job()
        if is_repeating and baseline:
            jobs["job"] = RepeatJob(baseline, current, metrics, request_render)
            jobs["job"].start()
        request_render()

    def list_rows() -> list[dict[str, Any]]:
        return serialise_differences(baseline, current) if baseline else []

    solara.use_effect(lambda: cancel_job, pair)
    with solara.Div(classes=["panels"]):
        solara.Style(STYLESHEET)
        Comparison(
            baseline_name=baseline_name,
            is_pinned=is_pinned,
            differences=solara.use_memo(list_rows, pair),
            replicate_count=REPLICATE_COUNT,
            repeats=job.status if (job := jobs.get("job")) else {},
            event_pin_baseline=on_pin,
            event_set_repeating=set_repeating,
        )

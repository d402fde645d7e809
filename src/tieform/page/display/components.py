"""The Vue components. Each function declares the props and events of its template."""

from typing import Any

import solara


@solara.component_vue("network_view.vue")
def NetworkView(
    scene_json: str,
    drawing_json: str,
    grouping_index: int,
    explanation: dict[str, Any],
    highlighted_tie: int,
    message: str,
    warning: str,
    is_selectable: bool,
    event_select_grouping: Any = None,
    event_select_agent: Any = None,
) -> None:
    """Render the network and its legend."""


@solara.component_vue("timeline.vue")
def Timeline(
    step: int,
    step_count: int,
    label: str,
    speeds: list[str],
    speed: str,
    event_seek_step: Any = None,
    event_select_speed: Any = None,
) -> None:
    """Render the step slider and the speed selector. A `label` replaces the step's number."""


@solara.component_vue("plots.vue")
def Plots(
    scene_json: str,
    frame: dict[str, Any],
    grouping_index: int,
    baseline_json: str = "null",
    baseline_frame: dict[str, Any] | None = None,
    baseline_name: str = "",
) -> None:
    """Render the live plots, with any baseline on the same axes."""

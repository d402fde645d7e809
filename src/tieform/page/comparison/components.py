"""The Vue components. Each function declares the props and events of its template."""

from typing import Any

import solara


@solara.component_vue("comparison.vue")
def Comparison(
    baseline_name: str,
    is_pinned: bool,
    differences: list[Any],
    replicate_count: int,
    repeats: dict[str, Any],
    event_pin_baseline: Any = None,
    event_set_repeating: Any = None,
) -> None:
    """Render the settings that differ, the buttons to pin and repeat, and the effects."""

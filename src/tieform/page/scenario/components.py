"""The Vue components. Each function declares the props and events of its template."""

from typing import Any

import solara


@solara.component_vue("connection.vue")
def Connection(location: dict[str, Any], event_open_query: Any = None) -> None:
    """Keep the browser's address at `location`, and announce a lost server until it is back."""


@solara.component_vue("header.vue")
def Header(
    scenario_names: list[str],
    scenario_name: str,
    description: str,
    file: dict[str, Any],
    event_select_scenario: Any = None,
    event_download: Any = None,
    event_clear_file: Any = None,
) -> None:
    """Render the scenario selector and the download buttons. Each new `file` is downloaded."""


@solara.component_vue("sidebar.vue")
def Sidebar(
    sections: list[Any],
    explanation: dict[str, Any],
    step: int,
    acknowledged_serial: int,
    event_change_setting: Any = None,
    event_explain_agent: Any = None,
    event_highlight_tie: Any = None,
    event_reset_settings: Any = None,
) -> None:
    """Render the settings, and the explanation of an agent's ties."""

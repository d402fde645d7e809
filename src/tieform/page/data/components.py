"""The Vue components of the data page. Each function declares its template's props and events."""

from typing import Any

import solara


@solara.component_vue("view_switch.vue")
def ViewSwitch(fitted_name: str, has_fitted: bool, event_select_view: Any = None) -> None:
    """Report whether the address is that of the data page, and leave a deleted fitted scenario."""


@solara.component_vue("data_header.vue")
def DataHeader(description: str) -> None:
    """Render the title, and the way back to the scenarios."""


@solara.component_vue("data_panel.vue")
def DataPanel(
    state: dict[str, Any],
    limits: dict[str, Any],
    status: str,
    children: list[Any],
    event_perform_action: Any = None,
    event_append_chunk: Any = None,
) -> None:
    """Render the files, the reader's questions and options, and the audit, or else `children`."""


@solara.component_vue("report_card.vue")
def ReportCard(
    command: str,
    description: str,
    obstacle: str,
    fields: list[Any],
    job: dict[str, Any],
    report_html: str,
    file: dict[str, Any],
    event_start_report: Any = None,
    event_stop_report: Any = None,
    event_download: Any = None,
    event_clear_file: Any = None,
) -> None:
    """Render a report's form, its progress and its results. Each new `file` is downloaded."""

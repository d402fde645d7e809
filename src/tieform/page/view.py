"""The root of the page. Each browser tab has its own state."""

from pathlib import Path

import solara

from tieform.page.data.components import ViewSwitch
from tieform.page.data.session import Commands, DataSession
from tieform.page.data.view import FITTED_SCENARIO, DataPage
from tieform.page.hooks import use_revision
from tieform.page.scenario.view import ScenarioPage
from tieform.simulation.scenario.schema import Scenario

STYLESHEET = Path(__file__).with_name("page.css").read_text("utf-8")


@solara.component
def Page(scenarios: dict[str, Scenario], commands: Commands) -> None:
    """Render the page of `scenarios` and that of the user's data. A hidden one keeps its state."""
    revision, request_render = use_revision()
    session = solara.use_memo(lambda: DataSession(commands, request_render), [])
    solara.use_effect(lambda: session.close, [])  # Solara calls it when the tab has closed
    is_data_visible, was_data_visible = solara.use_reactive(False), solara.use_reactive(False)

    def select_view(is_data: bool) -> None:
        is_data_visible.value = is_data
        was_data_visible.value |= is_data

    fitted = session.fitted_scenario
    with solara.Div(classes=["tieform"]):
        solara.Style(STYLESHEET)
        ViewSwitch(
            fitted_name=FITTED_SCENARIO, has_fitted=bool(fitted), event_select_view=select_view
        )
        with solara.Div(
            classes=["panels", "scenario-view", *["is-hidden"] * is_data_visible.value]
        ):
            ScenarioPage(scenarios | {FITTED_SCENARIO: fitted} if fitted else scenarios)
        if was_data_visible.value:
            with solara.Div(classes=["panels", *["is-hidden"] * (not is_data_visible.value)]):
                DataPage(session, revision)

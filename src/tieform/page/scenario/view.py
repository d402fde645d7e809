"""The page of a scenario: its settings, and the run that they give."""

import gc
import json
import time
from collections.abc import Callable
from typing import Any

import solara

from tieform.core.errors import TieformError
from tieform.page.address import Address, Edit
from tieform.page.comparison.view import ComparisonPanel
from tieform.page.display.components import Plots
from tieform.page.display.player import NetworkPlayer, use_player
from tieform.page.hooks import use_lazy_state
from tieform.page.scenario.components import Connection, Header, Sidebar
from tieform.page.scenario.session import SessionState
from tieform.simulation.scenario.schema import Scenario

STALE_RUN_MESSAGE = "A setting is invalid, so this is still the previous network."


@solara.component
def ScenarioPage(scenarios: dict[str, Scenario]) -> None:
    """Render the settings, the network and the plots of the scenario that the address names."""
    initial_query = solara.use_router().search or ""
    session: solara.Reactive[SessionState] = use_lazy_state(
        lambda: SessionState.from_query(initial_query, scenarios)
    )
    # The query for the address bar, and whether it is a new entry in the browser's history
    location: solara.Reactive[dict[str, Any]] = solara.use_reactive({})
    edits_by_scenario: dict[str, tuple[Edit, ...]] = solara.use_memo(dict, [])
    for discarded_name in edits_by_scenario.keys() - scenarios.keys():
        del edits_by_scenario[discarded_name]  # the next estimate has the same name
    acknowledged_serial = solara.use_reactive(0)
    explanation: solara.Reactive[dict[str, Any]] = solara.use_reactive({})
    file: solara.Reactive[dict[str, Any]] = solara.use_reactive({})
    highlighted_tie, status = solara.use_reactive(-1), solara.use_reactive("")
    name = session.value.name
    player = use_player(session.value.run.scene, name)
    playback, seek_step = player.playback, player.seek_step

    def update_session(create_state: Callable[[], SessionState], query: str | None = None) -> None:
        previous, status.value = session.value.address, "Running the scenario…"
        edits_by_scenario[previous.scenario_name] = previous.edits
        try:
            state = create_state()
            if state.run is not session.value.run:
                explanation.value = {}
            session.value = state
        finally:
            status.value = ""
        is_new = query is None
        query = state.address.format_query() if is_new else query
        location.value = {"query": query, "is_new": is_new}
        gc.collect()  # a Mesa model has reference cycles, so old runs would accumulate

    def open_query(query: str) -> None:
        update_session(lambda: SessionState.from_query(query, scenarios, session.value), query)

    def open_scenario(name: str, edits: tuple[Edit, ...]) -> None:
        query = Address(name, edits, session.value.address.pinned).format_query()
        update_session(lambda: SessionState.from_query(query, scenarios, session.value))

    def pin_baseline(target: str) -> None:
        session.value = session.value.pin_baseline(target)
        location.value = {"query": session.value.address.format_query(), "is_new": True}

    def change_setting(event: dict[str, Any]) -> None:
        try:
            update_session(lambda: session.value.apply_change(event["id"], event["value"]))
        finally:
            acknowledged_serial.value = event["serial"]

    def explain_agent(identifier: str) -> None:
        highlighted_tie.value, status.value = -1, "Replaying the agent…" * bool(identifier)
        try:
            explanation.value = (
                session.value.run.explain_agent(str(identifier)) if identifier else {}
            )
        except TieformError as error:
            explanation.value = {"error": str(error)}
        finally:
            status.value = ""
        if explanation.value.get("arrival", 0) > playback.current_step:
            seek_step(explanation.value["arrival"])

    def download(suffix: str) -> None:
        run, status.value = session.value.run, "Writing the file…"
        try:
            text = run.to_gexf() if suffix == "gexf" else run.to_yaml()
            file.value = {"name": f"{session.value.name}.{suffix}", "text": text, "at": time.time()}
            status.value = ""
        except TieformError as error:
            status.value = str(error)

    is_stale = bool(session.value.errors) and not session.value.address_warning
    baseline, scene = session.value.baseline, session.value.run.scene
    baseline_json = solara.use_memo(
        lambda: json.dumps(baseline and baseline.serialise_plots(scene)), [baseline, scene]
    )
    with solara.Div(classes=["panels"]):
        Connection(location=location.value, event_open_query=open_query)
        Header(
            scenario_names=[*scenarios],
            scenario_name=name,
            description=session.value.run.scenario.description or "",
            file=file.value,
            event_select_scenario=lambda name: open_scenario(name, edits_by_scenario.get(name, ())),
            event_download=download,
            event_clear_file=lambda _: file.set({}),
        )
        NetworkPlayer(
            player,
            name,
            message=status.value or STALE_RUN_MESSAGE * is_stale,
            warning=session.value.address_warning,
            explanation=explanation.value,
            highlighted_tie=highlighted_tie.value,
            on_select_agent=explain_agent,
        )
        ComparisonPanel(
            baseline.scenario if baseline else None,
            session.value.run.scenario,
            baseline.list_compared_metrics(scene) if baseline else [],
            session.value.baseline_name,
            is_pinned=session.value.pinned is not None,
            on_pin=pin_baseline,
        )
        Sidebar(
            sections=session.value.sections,
            explanation=explanation.value,
            step=player.step,
            acknowledged_serial=acknowledged_serial.value,
            event_change_setting=change_setting,
            event_explain_agent=explain_agent,
            event_highlight_tie=highlighted_tie.set,
            event_reset_settings=lambda _: open_scenario(name, ()),
        ).key(f"sidebar of {name}")
        Plots(
            scene_json=player.scene_json,
            frame=player.frame,
            grouping_index=player.grouping_index,
            baseline_json=baseline_json,
            baseline_frame=baseline.get_frame(player.step) if baseline else None,
            baseline_name=session.value.baseline_name,
        )

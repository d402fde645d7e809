"""Playing a scene with Mesa's controller: the view that runs and observed data share."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import solara
from mesa.visualization.solara_viz import ModelController
from mesa.visualization.utils import update_counter

from tieform.page.display.components import NetworkView, Timeline
from tieform.page.display.placement import MIN_ANIMATION_FRAMES
from tieform.page.display.scene import Scene
from tieform.page.hooks import use_revision

STEP_INTERVALS_MS = {"slow": 1000, "steady": 350, "fast": 100}


class Playback:
    """A position in a scene, with the interface that Mesa's controller expects of a model.

    It has no reference to the scene, because Solara never releases a controller's model.

    Attributes:
        current_step: The step on display.
        is_cancelled: Whether the page has replaced this playback, which stops it.
        completion_count: How often it has reached the last step.
    """

    def __init__(self, steps: int, step: int = 0) -> None:
        self.steps, self.current_step = steps, min(step, steps)
        self.is_cancelled, self.completion_count = False, 0

    def set_step_count(self, steps: int) -> None:
        """Continue in a scene of `steps` steps. A playback at its last step stays at the last."""
        is_finished = 0 < self.current_step == self.steps
        self.steps = steps
        self.current_step = steps if is_finished else min(self.current_step, steps)

    @property
    def running(self) -> bool:
        """Whether any step remains to be played."""
        return not self.is_cancelled and self.current_step < self.steps

    def step(self) -> None:
        """Advance by one step or, after the last, return to step 0."""
        if not self.is_cancelled:
            self.current_step = self.current_step + 1 if self.running else 0
            self.completion_count += not self.running


@solara.component
def Controller(playback: Playback, interval_ms: int, on_reset: Callable[[], None]) -> None:
    """Render Mesa's reset, play and step buttons.

    Mesa's controller caches that it has finished, and keeps playing when it is unmounted. So the
    page mounts a new one for each playback and after each completion. The playback that its Reset
    creates is never displayed, because its sleeping thread may still advance that one.
    """
    ModelController(
        solara.use_reactive(playback, lambda _: on_reset()),
        model_parameters={"steps": playback.steps},
        play_interval=solara.use_reactive(interval_ms),
        render_interval=solara.use_reactive(1),
        use_threads=solara.use_reactive(False),
    )


@dataclass(frozen=True, eq=False)
class Player:
    """The frame of a scene that is on display, and the means to change it.

    The scene and the drawing are JSON text, because Solara and Vue would each traverse every list
    element in every step.
    """

    playback: Playback
    scene_json: str
    frame: dict[str, Any]
    drawing_json: str
    labels: list[str]
    grouping_index: int
    seek_step: Callable[[int], None]
    select_grouping: Callable[[int], None]

    @property
    def step(self) -> int:
        """The index of the frame."""
        return int(self.frame["step"])


def use_player(scene: Scene, name: str) -> Player:
    """Return the player of `scene`. It keeps its step and grouping for as long as `name` stays."""
    state: dict[str, Any] = solara.use_memo(
        lambda: {"playback": Playback(0), "grouping_index": 0}, [name]
    )
    _, request_render = use_revision()

    def update_state(**values: Any) -> None:
        state.update(values)
        request_render()

    def cancel_playback() -> None:
        state["playback"].is_cancelled = True

    def seek_step(step: int) -> None:
        cancel_playback()
        update_state(playback=Playback(state["playback"].steps, max(0, int(step))))

    solara.use_effect(lambda: cancel_playback, [name])
    update_counter.get()
    # Another scene keeps the playback and its controller, on which a click may be under way.
    if (playback := state["playback"]).steps != scene.step_count:
        playback.set_step_count(scene.step_count)
    step = min(playback.current_step, scene.step_count)
    return Player(
        playback,
        solara.use_memo(lambda: _to_json(scene.data), [scene]),
        solara.use_memo(lambda: scene.get_frame(step), [scene, step]),
        solara.use_memo(lambda: _to_json(scene.get_drawing(step)), [scene, step]),
        scene.data["labels"],
        state["grouping_index"] * (state["grouping_index"] < len(scene.data["groupings"])),
        seek_step,
        lambda index: update_state(grouping_index=int(index)),
    )


@solara.component
def NetworkPlayer(
    player: Player,
    name: str,
    message: str = "",
    warning: str = "",
    explanation: dict[str, Any] | None = None,
    highlighted_tie: int = -1,
    on_select_agent: Callable[[str], None] | None = None,
) -> None:
    """Render the drawing, and the playback controls if there are several frames.

    Args:
        player: The result of `use_player`.
        name: The name that it was given. Another name resets the zoom.
        message: A status, which is shown over the drawing.
        warning: An error, which is shown above it.
        explanation: An agent's ties and walks to highlight.
        highlighted_tie: The index of the only one of those ties to highlight, or -1.
        on_select_agent: Called with the identifier of the agent that is clicked, or "".
    """
    playback, seek_step = player.playback, player.seek_step
    speed = solara.use_reactive("slow" if 0 < len(player.labels) < MIN_ANIMATION_FRAMES else "fast")
    with solara.Div(classes=["main-column"]):
        NetworkView(
            scene_json=player.scene_json,
            drawing_json=player.drawing_json,
            grouping_index=player.grouping_index,
            explanation=explanation or {},
            highlighted_tie=highlighted_tie,
            message=message,
            warning=warning,
            is_selectable=on_select_agent is not None,
            event_select_grouping=player.select_grouping,
            event_select_agent=on_select_agent,
        ).key(f"network of {name}")
        if player.labels and not playback.steps:
            return
        with solara.Div(classes=["playback-controls"]):
            Controller(playback, STEP_INTERVALS_MS[speed.value], lambda: seek_step(0)).key(
                f"controller {id(playback)} {playback.completion_count}"
            )
            Timeline(
                step=player.step,
                step_count=playback.steps,
                label=player.labels[player.step] if player.labels else "",
                speeds=[*STEP_INTERVALS_MS],
                speed=speed.value,
                event_seek_step=seek_step,
                event_select_speed=speed.set,
            ).key("timeline")


def _to_json(data: dict[str, Any]) -> str:
    return json.dumps(data, separators=(",", ":"))

"""The live page: its steps a second, and the times of an edit, of repeats and of an upload."""

import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright
from survey.histories import write_panel, write_spells
from timing import SCRATCH

from tieform.simulation.scenario.categorical import format_scenario
from tieform.simulation.scenario.loader import load_scenario

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.page import (
    click_button,
    enter_text,
    launch_chromium,
    open_tab,
    seek_step,
    serve_page,
    wait_for_step,
)

TARGET_RATE, TARGET_SECONDS, STEPS, AGENT_COUNT = 5, 1, 40, 2000
# Records the first animation frame in which each step is on the canvas. Skipped steps do not count.
RECORD_FRAMES_SCRIPT = """() => {
  window.frameTimes = new Map();
  const recordFrame = (time) => {
    const step = document.querySelector("canvas").dataset.step;
    if (!frameTimes.has(step)) frameTimes.set(step, time);
    requestAnimationFrame(recordFrame);
  };
  requestAnimationFrame(recordFrame);
}"""
# Types a seed, and resolves when the canvas has been redrawn with other pixels.
TIME_EDIT_SCRIPT = """(seed) => new Promise((resolve) => {
  const canvas = document.querySelector("canvas"), before = canvas.toDataURL();
  const observer = new MutationObserver(() => {
    const seconds = (performance.now() - start) / 1000;
    if (canvas.toDataURL() !== before) resolve((observer.disconnect(), seconds));
  });
  observer.observe(canvas, { attributeFilter: ["data-step"] });
  const start = performance.now(), input = document.getElementById("seed");
  input.value = seed;
  input.dispatchEvent(new Event("change"));
})"""


def list_overrides(agent_count: int) -> dict[str, dict[str, Any]]:
    """Return, by scenario, the settings that give about `agent_count` agents in every step."""
    growth = {"arrivals": [agent_count] + [5] * (STEPS - 1)}
    return {
        "arw": growth,
        "friends-and-foes": growth | {"agents.member.active.rate": 0.07},
        "turnover": {"arrivals": [agent_count * 10 // 9] + [agent_count // 9] * (STEPS - 1)},
        "segregation": {"start": {"erdos_renyi": {"agents": agent_count, "p": 4 / agent_count}}},
        "polarisation": {"start": {"erdos_renyi": {"agents": agent_count, "p": 30 / agent_count}}},
    }


def main(options: Any) -> None:
    time_scenarios(options)
    if re.search(options.only, "uploads"):
        time_uploads()


@contextmanager
def open_page(*arguments: str) -> Iterator[Any]:
    """Yield a tab of `tieform app`, in a window of 1920 by 1080 pixels."""
    with sync_playwright() as playwright, serve_page(*arguments, directory=SCRATCH) as url:
        viewport: Any = {"width": 1920, "height": 1080}
        yield open_tab(launch_chromium(playwright).new_context(viewport=viewport), url, [])


def time_uploads() -> None:
    """Time from choosing the files to the drawing, after one upload that loads the reader."""
    print("\n| Upload, with text identifiers | Size | Time, s |\n|---|---|---|")
    with open_page() as tab:
        click_button(tab, "Your own data")
        for name, write_files, sizes in (
            ("Three waves of classes, agents", write_panel, (100, 1000, 10_000)),
            ("Spells among hubs", write_spells, (1000, 20_000, 200_000)),
        ):
            for size in sizes:
                path, reading = write_files(size)
                with tab.expect_file_chooser() as chooser:
                    click_button(tab, "Choose files")
                start = time.perf_counter()
                chooser.value.set_files([path, *filter(None, [reading.get("nodes")])])
                tab.wait_for_selector(".data-page canvas[data-step]")
                if size != sizes[0]:
                    print(f"| {name} | {size:,} | {time.perf_counter() - start:.2f} |")
                click_button(tab, f"Remove {path.name}")
                tab.wait_for_selector(".data-page canvas", state="detached")


def time_scenarios(options: Any) -> None:
    columns = ["Scenario", "At the end", "Steps a second", "Target", "An edit, s", "Target"]
    columns.append("30 repeats, s")
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, overrides in list_overrides(int(AGENT_COUNT * options.scale)).items():
        if not re.search(options.only, name):
            continue
        scenario = load_scenario(name, {"steps": STEPS} | overrides)[0]
        (SCRATCH / "timed.yaml").write_text(format_scenario(scenario.to_dict()), "utf-8")
        with open_page("timed.yaml") as tab:
            rate, size = measure_step_rate(tab), tab.inner_text(".counts")
            seconds = statistics.median(measure_edit(tab, seed) for seed in range(11, 16))
            repeat_seconds = measure_repeats(tab)
        print(
            f"| {name} | {size} | {rate:.1f} | {TARGET_RATE}{', missed' * (rate < TARGET_RATE)} "
            f"| {seconds:.2f} | {TARGET_SECONDS}{', missed' * (seconds > TARGET_SECONDS)} |",
            f"{repeat_seconds:.1f} |",
        )


def measure_repeats(tab) -> float:
    # Settings that differ only in their seed would share their runs.
    enter_text(tab, tab.locator('input[id$="/links"]').first.get_attribute("id"), "4")
    tab.wait_for_url("**links=4")
    start = time.perf_counter()
    click_button(tab, "Repeat 30 times")
    tab.wait_for_selector(".effect")
    return time.perf_counter() - start


def measure_edit(tab, seed: int) -> float:
    tab.wait_for_timeout(1000)  # a user's pause between edits
    return tab.evaluate(TIME_EDIT_SCRIPT, seed)


def measure_step_rate(tab) -> float:
    seek_step(tab, 1)
    tab.evaluate(RECORD_FRAMES_SCRIPT)
    tab.get_by_role("button", name="▶").click()
    wait_for_step(tab, STEPS)
    times = tab.evaluate("[...frameTimes.values()]")[1:]
    return 1000 * (len(times) - 1) / (times[-1] - times[0])

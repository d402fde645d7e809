"""End-to-end tests of the page, in headless Chromium and Firefox.

They are in one module so that one worker runs them all, with one server, which is slow to start.
"""

import http.client
import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import networkx as nx
import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from playwright.sync_api import expect
from support.page import (
    click_button,
    download_file,
    enter_text,
    open_tab,
    seek_step,
    serve_page,
    wait_for_step,
    wait_until,
)

import tieform
from tieform.page.data.uploads import CHUNK_BYTES, MAX_BYTES
from tieform.report.experiment_text import format_row

MARKUP = "<img src=x onerror=alert(1)>{{6*7}}"
SCENARIO = f"""
description: "{MARKUP}"
seed: 3
steps: 8
directed: true
start: {{complete: 4}}
arrivals: 15
attributes:
  group: {{many: 0.7, "{MARKUP}": 0.3}}
agents:
  walker:
    links: 2
    behaviour: {{kind: arw, attribute: group, p_same: 0.6, p_diff: 0.1, p_jump: 0.3}}
changes:
  - {{at: 1, remove: {{count: 0}}}}
"""
P_DIFF_ID = "agents/walker/behaviour/p_diff"
P_DIFF = f'[id="{P_DIFF_ID}"]'
AMBIGUOUS = "1,2,3\n2,3,1\n3,1,2\n4,1,2\n"  # ties with a weight, or two nominations each
DROP_FILE = """([name, text, count]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text.repeat(count)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
# The indexes of opaque, saturated pixels, which are those inside agents
FIND_OPAQUE_PIXELS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const indexes = [];
  for (let i = 0; i < data.length; i += 4)
    if (data[i + 3] === 255 && Math.abs(data[i] - data[i + 2]) > 170) indexes.push(i / 4);
  return indexes;
}"""

IS_BLANK = """canvas =>
  !canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"""
COUNT_PAINTED_PIXELS = """
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, index) => index % 4 === 3 && value).length;"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("page")
    (path / "class.yaml").write_text(SCENARIO, "utf-8")
    (path / "temporary").mkdir()
    return path


@pytest.fixture(scope="module")
def server(directory):
    """The module's one server, which a test may stop and start again on the same port."""
    with (directory / "errors").open("w") as errors, ExitStack() as stack:

        def start_server(port):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("TMPDIR", str(directory / "temporary"))
                context = serve_page("class.yaml", directory=directory, stderr=errors, port=port)
                return stack.enter_context(context)

        url = start_server(0)
        yield SimpleNamespace(
            url=url, stop=stack.close, start=partial(start_server, urlsplit(url).port)
        )
    assert "Traceback" not in (directory / "errors").read_text()


@pytest.fixture(scope="module")
def url(server):
    return server.url


def get_agent_pixels(tab):
    return set(tab.locator("canvas").evaluate(FIND_OPAQUE_PIXELS))


@pytest.mark.lower_bounds
def test_playback_editing_explanation_and_downloads(new_tab, directory):
    tab = new_tab()
    click_button(tab, "Step")
    wait_for_step(tab, 1)
    expect(tab.locator(".counts")).to_have_text("19 agents, 42 ties")
    first_pixels = get_agent_pixels(tab)
    click_button(tab, "▶")
    wait_for_step(tab, 8)
    last_pixels = get_agent_pixels(tab)
    assert len(last_pixels) > 3 * len(first_pixels) > 0
    # The first agents have not moved.
    assert len(first_pixels & last_pixels) > 0.9 * len(first_pixels)
    seek_step(tab, 1)
    assert get_agent_pixels(tab) == first_pixels
    seek_step(tab, 8)

    enter_text(tab, P_DIFF_ID, "0.4")
    wait_until(tab, lambda: len(get_agent_pixels(tab) & last_pixels) < 0.7 * len(last_pixels))
    run = tieform.run(directory / "class.yaml", set={"agents.walker.behaviour.p_diff": 0.4})
    graph = run.network.to_networkx()
    assortativity = f"{nx.attribute_assortativity_coefficient(graph, 'group'):.3f}".replace(
        "-", "−"
    )
    expect(tab.locator("[data-plot=assortativity] output")).to_have_text(assortativity)

    row, column = divmod(
        min(all_pixels := get_agent_pixels(tab)), int(tab.get_attribute("canvas", "width"))
    )
    tab.locator("canvas").click(position={"x": column, "y": row})
    expect(tab.locator(".summary")).to_contain_text("and is of the kind walker")
    enter_text(tab, "agent", "60")
    expect(tab.locator(".explanation li")).to_have_text(
        [reason.sentence for reason in run.why(60).reasons]
    )
    expect(tab.locator(".legend")).to_contain_text("its walk")
    # All but the walk fades.
    wait_until(tab, lambda: 0 < len(get_agent_pixels(tab)) < len(all_pixels) / 2)
    enter_text(tab, "agent", "0")  # an agent of the start, which made no tie
    expect(tab.locator(".legend")).to_have_text("its other ties")
    source, step = next((a, step) for a, _, step in graph.in_edges(0, data="step") if step)
    click_button(tab, f"From {source}, step {step}")
    expect(tab.locator(".summary")).to_contain_text(f"Agent {source} ")
    enter_text(tab, "agent", "9999")
    expect(tab.locator(".explanation .error-message")).to_contain_text("There is no agent '9999'")

    rerun_edges = tieform.run(download_file(tab, "Download scenario", directory)).network.edges()
    gexf_graph = nx.read_gexf(download_file(tab, "Download for Gephi", directory), node_type=int)
    ties = set(
        zip(rerun_edges["source"].astype(int), rerun_edges["target"].astype(int), strict=True)
    )
    assert ties == set(gexf_graph.edges) == set(graph.edges)
    tab.get_by_label("Speed").select_option("slow")
    click_button(tab, "▶")  # at the end, it begins again
    expect(tab.locator("canvas")).not_to_have_attribute("data-step", "8")


@pytest.mark.newest_python  # the buttons are those of Mesa's controller
def test_pause_reset_and_seek_stop_playback_at_the_expected_step(new_tab):
    def start_playback():
        before = tab.get_attribute("canvas", "data-step")
        click_button(tab, "▶")
        expect(tab.locator("canvas")).not_to_have_attribute("data-step", before)

    def get_paused_step():
        expect(tab.get_by_role("button", name="▶")).to_be_visible()
        tab.wait_for_timeout(1000)  # longer than the wait between steps
        return int(tab.get_attribute("canvas", "data-step"))

    tab = new_tab()
    enter_text(tab, "arrivals", "1")
    enter_text(tab, "steps", "300")  # so that no machine is slow enough to reach the end
    expect(tab.locator(".timeline output")).to_have_text("Step 0 of 300")
    tab.get_by_label("Speed").select_option("steady")
    start_playback()
    step_at_pause = tab.get_by_role("button", name="❚❚").evaluate(
        "button => (button.click(), document.querySelector('.timeline output').textContent)"
    )
    assert step_at_pause == f"Step {get_paused_step()} of 300"
    start_playback()
    click_button(tab, "Reset")
    wait_for_step(tab, 0)
    assert get_paused_step() == 0
    start_playback()
    seek_step(tab, 200)
    assert get_paused_step() == 200


def test_errors_escaping_and_independent_tabs(new_tab):
    tab, second_tab = new_tab(), new_tab()
    tab.bring_to_front()
    expect(tab.locator("header p")).to_have_text(MARKUP)
    expect(tab.locator(".network-view figcaption")).to_contain_text(MARKUP)
    assert tab.locator(".tieform img").count() == 0

    enter_text(tab, "agents/walker/behaviour/p_jump", "7")
    error = tab.locator('[data-control="agents/walker/behaviour/p_jump"] .error-message')
    expect(error).to_contain_text("This must be at most 1, not 7.")
    click_button(tab, "Step")
    wait_for_step(tab, 1)
    enter_text(tab, "agents/walker/behaviour/p_jump", "70%")
    expect(error).to_have_count(0)
    enter_text(tab, "arrivals", "400")
    expect(tab.locator(".sample")).to_contain_text(" of the 404 agents, reached along ties")
    expect(tab.locator(".counts")).to_contain_text("404 agents")

    second_tab.bring_to_front()
    click_button(second_tab, "Step")
    expect(second_tab.locator(".counts")).to_have_text("19 agents, 42 ties")
    second_tab.get_by_label("Scenario").select_option("friends-and-foes")
    expect(second_tab.locator(".network-view figcaption")).to_contain_text("negative tie")
    expect(tab.locator("#arrivals")).to_have_value("400")


def test_departed_agents_and_ended_ties_are_not_drawn(new_tab):
    tab = new_tab()
    enter_text(tab, "arrivals", "0")
    enter_text(tab, "changes/0/remove/count", "15")
    enter_text(tab, "start/complete", "20")
    expect(tab.locator(".counts")).to_have_text("20 agents, 380 ties")
    seek_step(tab, 1)
    expect(tab.locator(".counts")).to_have_text("5 agents, 20 ties")
    remaining_pixels = get_agent_pixels(tab)
    seek_step(tab, 0)
    assert 0 < len(remaining_pixels) < len(get_agent_pixels(tab)) / 3
    seek_step(tab, 1)
    enter_text(tab, "changes/0/remove/count", "20")
    expect(tab.locator(".counts")).to_have_text("0 agents, 0 ties")
    wait_until(tab, lambda: tab.locator("canvas").evaluate(IS_BLANK))


def test_settings_survive_a_reload_back_and_another_scenario(new_tab):
    tab = new_tab("?scenario=class&arrivals=10&start.file=secret.csv")
    expect(tab.get_by_role("alert")).to_contain_text("'start.file=secret.csv'")
    enter_text(tab, P_DIFF_ID, "0.4")
    tab.wait_for_url("**/?scenario=class&arrivals=10&agents.walker.behaviour.p_diff=0.4")
    seek_step(tab, 8)
    pixels = get_agent_pixels(tab)
    tab.reload()
    seek_step(tab, 8)
    expect(tab.locator(P_DIFF)).to_have_value("0.4")
    assert get_agent_pixels(tab) == pixels

    tab.locator("canvas").press("+")
    expect(zoom_button := tab.get_by_role("button", name="Zoom out")).to_be_visible()
    tab.get_by_label("Scenario").select_option("uniform")
    expect(tab.locator(P_DIFF)).to_have_count(0)
    expect(zoom_button).to_have_count(0)
    tab.wait_for_url("**/?scenario=uniform")
    tab.get_by_label("Scenario").select_option("class")
    expect(tab.locator(P_DIFF)).to_have_value("0.4")
    tab.wait_for_url("**/?scenario=class&*")  # the address is updated after the controls
    tab.evaluate("history.go(-3)")
    expect(tab.locator(P_DIFF)).to_have_value("0.1")
    expect(tab.locator("#arrivals")).to_have_value("10")


def test_controls_keep_up_with_the_keyboard_in_a_narrow_window(new_tab):
    tab = new_tab()
    tab.set_viewport_size({"width": 640, "height": 720})
    assert tab.locator("canvas").bounding_box()["width"] > 400
    tab.fill(P_DIFF, "0.2")
    click_button(tab, "▶")  # which also submits the text
    wait_for_step(tab, 8)
    expect(tab.get_by_role("button", name="▶")).to_be_focused()
    click_button(tab, "Step")
    for _ in range(10):
        tab.get_by_label("p_diff, slider").press("ArrowRight", delay=30)
    tab.wait_for_url("**p_diff=0.3")
    expect(tab.locator(P_DIFF)).to_have_value("0.3")
    expect(tab.locator(".timeline output")).to_have_text("Step 8 of 8")
    enter_text(tab, "arrivals", "1000000")
    expect(tab.locator("[data-control=arrivals] .error-message")).to_be_in_viewport()
    expect(tab.get_by_label("arrivals, slider")).to_have_attribute("max", "30")


def test_a_pinned_run_survives_a_reload_and_is_repeated(new_tab, tmp_path):
    tab = new_tab("?scenario=arw&steps=4&arrivals=20")
    tab.set_viewport_size({"width": 640, "height": 720})
    seek_step(tab, 4)
    expect(tab.locator(".counts")).to_contain_text("85 agents")
    plot, differences = tab.locator("[data-plot=assortativity]"), tab.locator(".differences li")
    run = tieform.run("arw", set={"steps": 4, "arrivals": 20})
    baseline_value = f"{run.metrics['assortativity'].iloc[-1]:.3f}"
    enter_text(tab, P_DIFF_ID, "0.4")
    expect(plot.locator(".baseline-value")).to_have_text(f"vs the previous run: {baseline_value}")
    expect(tab.locator("[data-plot]:has(.baseline-ring)")).to_have_count(4)

    tab.get_by_role("button", name="Pin previous run").press("Enter")
    expect(tab.get_by_role("button", name="Unpin")).to_be_focused()
    enter_text(tab, "steps", "2")
    tab.wait_for_url("**steps=2&pinned.scenario=arw*")
    tab.reload()
    seek_step(tab, 2)
    expect(differences).to_contain_text(["steps: 4 in the baseline, 2 now", "p_diff: 0.1 in"])
    expect(plot.locator("text").last).to_have_text("4")
    enter_text(tab, "steps", "4")
    expect(differences).to_have_count(1)

    click_button(tab, "Repeat 30 times")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download experiment").press("Enter")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    results = tieform.experiment(path, workers=1)
    rows = results.at_the_end(results.effects).query("metric == 'assortativity.group'")
    texts = format_row(rows.to_dict("records")[0])
    effect = tab.locator('[data-metric="assortativity.group"]')
    expect(effect).to_contain_text(f"{texts['effect']} (95% interval {texts['interval']})")
    enter_text(tab, P_DIFF_ID, "7")
    expect(tab.locator(".sidebar .error-message")).to_be_visible()
    expect(effect).to_be_visible()
    enter_text(tab, P_DIFF_ID, "0.5")
    expect(differences).to_contain_text(["0.5 now"])
    assert effect.count() == 0


def test_the_histogram_outlines_the_baseline_on_common_bins(new_tab):
    query = "scenario=polarisation&steps=0&numeric_attributes.opinion.uniform.1=4"
    tab = new_tab(f"?{query}&pinned.steps=0")
    plot = tab.locator("[data-plot=histogram]")
    bars = plot.locator("rect").evaluate_all("bars => bars.map((bar) => bar.height.baseVal.value)")
    path = plot.locator(".baseline-outline").get_attribute("d")
    outline = [100 - float(y) for y in re.findall(r"V([^H]+)H", path)]
    # The baseline is uniform on [0, 1], and the run on [0, 4]. The shares of each sum to 1.
    assert [height > 0 for height in outline] == [4 * i < len(bars) for i in range(len(bars))]
    assert min(bars) > 0 and sum(outline) == pytest.approx(sum(bars), rel=1e-5)


def open_data_tab(new_tab):
    tab = new_tab("?scenario=uniform&steps=3")
    tab.get_by_role("button", name="Your own data").press("Enter")
    expect(tab.get_by_role("button", name="Choose files")).to_be_visible()
    return tab


def list_uploads(directory):
    return sorted(path.name for path in directory.glob("temporary/tieform-upload-*/files/*"))


def choose_files(tab, files):
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files(
        [{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in files.items()]
    )


def test_each_tab_has_its_own_files_until_it_closes(new_tab, directory):
    first, second = open_data_tab(new_tab), open_data_tab(new_tab)
    first.evaluate(DROP_FILE, ["huge.csv", "x", MAX_BYTES + 1])
    expect(first.get_by_role("alert")).to_contain_text("The page takes up to")
    first.evaluate(DROP_FILE, ["first.csv", f"{'a' * 999},b\nb,c\n", 3 * CHUNK_BYTES // 1000])
    expect(first.locator(".file-list")).to_contain_text("first.csv 3.2 MB")
    choose_files(second, {"second.csv": "source,target\nx,y\n"})
    expect(second.get_by_label("Audit")).to_contain_text("Read second.csv")
    assert "first.csv" not in second.content()
    second.evaluate("solara.debug.dropConnection()")
    second.wait_for_function("solara.debug.reconnectCount > 0")
    second.get_by_text("Reading options", exact=True).click()
    second.get_by_role("combobox", name="Direction").select_option("undirected")
    expect(second.get_by_label("Audit")).to_contain_text("Ties are undirected")
    assert list_uploads(directory) == ["first.csv", "second.csv"]
    first.close()  # without `beforeunload`, on which Solara relies
    wait_until(second, lambda: list_uploads(directory) == ["second.csv"])


def test_ambiguous_layout_is_answered_with_buttons_and_measured(new_tab, tmp_path):
    tab, name = open_data_tab(new_tab), f"{MARKUP}.csv"
    files = {name: AMBIGUOUS, "nodes.csv": f"id,club\n1,{MARKUP}\n2,{MARKUP}\n3,=1+1\n4,=1+1\n"}
    choose_files(tab, files)
    expect(tab.locator(".question")).to_contain_text(f"{name}: the table fits several layouts.")
    counts = tab.locator(".data-page .counts")
    tab.get_by_role("button", name="each row is one tie").press("Enter")
    tab.get_by_role("button", name="columns 1 and 2").press("Enter")
    expect(counts).to_have_text("4 agents, 4 ties")
    tab.get_by_role("button", name="the first column names each").press("Enter")
    expect(counts).to_have_text("4 agents, 8 ties")
    expect(tab.locator(".data-page .network-view")).to_contain_text(MARKUP)

    tab.get_by_role("button", name="Back to the scenarios").click()
    expect(tab.locator('[id="steps"]')).to_have_value("3")
    tab.go_back()
    assert tab.url.endswith("?scenario=uniform&steps=3#data")
    tab.get_by_role("tab", name="Reports").click()
    tab.get_by_role("button", name="Make the measure report").click()
    with tab.context.expect_page(timeout=300_000) as report:
        tab.get_by_role("link", name="Open the report").click(timeout=300_000)
    expect(report.value.locator("h1")).to_have_text(name)
    with tab.expect_download() as download:
        tab.get_by_role("button", name="metrics.csv").click()
    for file_name, text in files.items():
        (tmp_path / file_name).write_text(text, "utf-8")
    options = {"nodes": tmp_path / "nodes.csv", "layout": "nominations", "report": False}
    tieform.measure(tmp_path / name, out=tmp_path / "expected", **options)
    expected = (tmp_path / "expected" / "metrics.csv").read_bytes()
    assert Path(download.value.path()).read_bytes() == expected
    assert tab.locator(".tieform img").count() == 0


def test_a_stopped_server_deletes_uploads_and_the_page_recovers(browser, server, directory):
    errors = []
    with open_tab(browser, server.url, errors, "?arrivals=10") as tab:
        tab.get_by_role("button", name="Your own data").click()
        choose_files(tab, {"last.csv": "source,target\nx,y\n"})
        wait_until(tab, lambda: "last.csv" in list_uploads(directory))
        tab.get_by_role("button", name="Back to the scenarios").click()
        tab.click(P_DIFF)
        server.stop()
        try:
            assert not list(directory.glob("temporary/tieform-upload-*"))
            expect(tab.get_by_role("alertdialog")).to_contain_text("Tieform does not answer")
            tab.keyboard.type("5")
            expect(tab.locator(P_DIFF)).to_have_value("0.1")
        finally:
            with tab.expect_event("load"):
                server.start()
        click_button(tab, "Step")
        expect(tab.locator(".counts")).to_have_text("14 agents, 32 ties")
    assert [error for error in errors if "net::ERR_" not in str(error)] == []


def test_playback_and_an_edit_in_firefox(firefox, url):
    def find_element(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def wait_for_counts(overrides):
        network = tieform.run("turnover", set=overrides | {"steps": 5}).network
        expected = f"{network.node_count} agents, {network.tie_count} ties"
        Wait(firefox, 120).until(lambda _: find_element(".counts").text == expected)

    key = "agents.employee.departure.probability"
    firefox.navigate(f"{url}?scenario=turnover&steps=5")
    find_element('canvas[data-step="0"]')
    assert firefox.execute_script(COUNT_PAINTED_PIXELS) == 0
    firefox.find_element(By.XPATH, "//button[normalize-space()='▶']").click()
    find_element('canvas[data-step="5"]')
    wait_for_counts({})
    assert firefox.execute_script(COUNT_PAINTED_PIXELS) > 1000
    control = find_element(f'[id="{key.replace(".", "/")}"]')
    control.send_keys(Keys.END, "5", Keys.ENTER)
    wait_for_counts({key: 0.15})
    Wait(firefox, 120).until(lambda _: firefox.get_url().count(f"{key}=0.15"))


def send_request(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    connection.close()
    return response


def test_cross_site_requests_are_rejected(url):
    assert urlsplit(url).hostname == "127.0.0.1"
    assert "frame-ancestors 'none'" in send_request(url, "/").getheader("content-security-policy")
    assert send_request(url, "/", Host="elsewhere.example").status == 403
    assert send_request(url, "/?kernelid=k&modelid=m").status == 403
    assert send_request(url, "/_solara/cdn/not-installed.js").status == 404
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "A" * 22 + "=="
    path = "/jupyter/api/kernels/k/channels?session_id=s"
    assert send_request(url, path, Origin=url.rstrip("/"), **upgrade).status == 101
    for origin in ("http://elsewhere.example", "http://127.0.0.1:1", "null"):
        assert send_request(url, path, Origin=origin, **upgrade).status == 403

"""Exports of a network with a history give its state at every step, in other programs."""

import math
import xml.etree.ElementTree as ET
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support.histories import describe_state, draw_history
from support.reading import list_rows

import tieform
from tieform.core.errors import TieformError
from tieform.io.writer import write
from tieform.network.columns import Categories
from tieform.network.history import Events, History
from tieform.network.network import Network
from tieform.network.ties import Ties


def list_spells(data):
    return data.get("spells") or [(data["start"], data.get("end", math.inf))]


def get_value_at(values, step):
    (value,) = [value for value, start, end in values if start <= step < end] or [None]
    return value


@pytest.mark.parametrize(("directed", "named"), [(True, False), (False, True)])
@pytest.mark.parametrize("seed", range(3))
def test_networkx_finds_every_state_in_gexf(tmp_path, seed, directed, named):
    network, states = draw_history(seed, directed, named)
    graph = nx.read_gexf(write(network, tmp_path / "out.gexf")[0])
    spell_counts = [len(list_spells(data)) for *_, data in graph.edges(data=True)]
    assert sum(spell_counts) == len(network.history.ties) and max(spell_counts) > 1
    make_pair = tuple if directed else frozenset
    for step, (agents, ties) in states.items():
        assert describe_state(network.snapshot(step)) == (agents, ties)
        assert agents == {
            agent: tuple(get_value_at(data.get(name, []), step) for name in ("group", "opinion"))
            for agent, data in graph.nodes(data=True)
            if data["start"] <= step < data.get("end", math.inf)
        }
        assert {(make_pair(ends), behaviour) for *ends, behaviour in ties} == {
            (make_pair(ends), data["behaviour"])
            for *ends, data in graph.edges(data=True)
            if any(start <= step < end for start, end in list_spells(data))
        }


def test_gexf_time_format_is_that_of_the_finest_event(tmp_path):
    history = draw_history(0)[0].history

    def convert_times(events, unit="D"):
        return replace(events, time=events.time.astype("M8[D]").astype(f"M8[{unit}]"))

    endings = convert_times(history.endings, "s")
    history = replace(
        history,
        node_time=history.node_time.astype("M8[D]"),
        ties=convert_times(history.ties),
        endings=replace(endings, time=endings.time + np.timedelta64(1, "s")),
        departures=convert_times(history.departures),
        attribute_changes={"group": convert_times(history.attribute_changes["group"])},
    )
    (path,) = write(Network.from_history(history, directed=True), tmp_path / "out.gexf")
    graph = ET.parse(path).find("{*}graph")
    times = {item.get(name) for item in graph.iter() for name in ("start", "end")}
    assert graph.get("timeformat") == "dateTime"
    assert {time[10:] for time in times - {None, "INF"}} == {"T00:00:00", "T00:00:01"}


@pytest.mark.parametrize("suffix", [".gexf", ".graphml"])
def test_history_before_any_agent_is_an_empty_graph(tmp_path, suffix):
    (path,) = write(draw_history(0)[0].snapshot(-1), tmp_path / f"out{suffix}")
    assert len(getattr(nx, f"read_{suffix[1:]}")(path)) == 0


def read_table(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    text_types = dict.fromkeys(["group", "opinion", "old_value", "new_value"], str)
    return pd.read_csv(path, dtype=text_types).replace("'=a<&>", "=a<&>")


def select_alive(table, end_name, step):
    return table[(table["step"] <= step) & ~(table[end_name] <= step)]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_the_table_of_changes_marks_interventions(tmp_path, suffix):
    network, _ = draw_history(1)
    log = network.history.attribute_changes["group"]
    flags = np.arange(len(log)) % 3 == 0
    history = replace(network.history, attribute_changes={"group": replace(log, is_early=flags)})
    paths = write(replace(network, history=history), tmp_path / f"out{suffix}")
    assert read_table(paths[2])["is_intervention"].tolist() == flags.tolist()
    assert len(tieform.read(paths[0]).history.attribute_changes["group"]) > 0


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("named", [False, True])
def test_pandas_finds_every_state_in_the_tables(tmp_path, suffix, named):
    network, states = draw_history(1, named=named)
    paths = write(network, tmp_path / f"out{suffix}")
    assert [path.stem for path in paths] == ["out", "out.nodes", "out.attribute_changes"]
    ties, nodes, changes = map(read_table, paths)
    for step, (agents, expected_ties) in states.items():
        alive = select_alive(ties, "end_step", step)[["source", "target", "behaviour"]]
        assert set(alive.astype(str).itertuples(index=False, name=None)) == expected_ties
        values = select_alive(nodes, "departure_step", step).set_index("id").to_dict("index")
        for change in changes[changes["step"] > step][::-1].itertuples():
            values.get(change.id, {})[change.attribute] = change.old_value
        assert agents == {
            str(agent): (
                None if pd.isna(row["group"]) else row["group"],
                None if pd.isna(row["opinion"]) else float(row["opinion"]),
            )
            for agent, row in values.items()
        }


def test_graphml_has_every_spell_and_warns_about_earlier_values(tmp_path, caplog):
    network, states = draw_history(1)
    graph = nx.read_graphml(write(network, tmp_path / "out.graphml")[0])
    assert "only the last values of 'group', 'opinion'" in caplog.text
    nodes = pd.DataFrame.from_dict(dict(graph.nodes), orient="index")
    for step, (agents, ties) in states.items():
        alive = select_alive(nx.to_pandas_edgelist(graph), "end_step", step)
        assert set(alive[["source", "target", "behaviour"]].itertuples(False, None)) == ties
        assert set(select_alive(nodes, "departure_step", step).index) == set(agents)


def test_attribute_named_like_a_column_of_the_history_is_renamed(tmp_path, caplog):
    network = draw_history(0, numeric_name="departure_step")[0]
    _, nodes, changes = map(pd.read_csv, write(network, tmp_path / "out.csv"))
    assert "'departure_step' is written as 'departure_step_2'" in caplog.text
    assert list(nodes) == ["id", "step", "departure_step", "group", "departure_step_2"]
    assert set(changes["attribute"]) == {"group", "departure_step_2"}
    graph = nx.read_gexf(write(network, tmp_path / "out.gexf")[0])
    assert any("departure_step_2" in data for _, data in graph.nodes(data=True))


def test_time_of_day_of_a_change_of_weight_is_kept(tmp_path):
    times = pd.to_datetime(["2024-01-01 00:00", "2024-01-02 12:00", "2024-01-05 00:00"])
    ties = {"source": "a", "target": "b", "start": times[:2], "end": times[1:], "weight": [1, 2]}
    path, _ = write(Network.from_pandas(pd.DataFrame(ties)), tmp_path / "out.parquet")
    assert pd.read_parquet(path)["time"].tolist() == list(times[:2])


def test_changing_tie_data_begin_another_row(tmp_path):
    def build_events(*columns):
        return Events(*map(np.array, columns))

    data = {"weight": np.array([1.0, 5.0]), "label": Categories(np.array([0, 0]), ("+", "-"))}
    history = History(
        node_time=np.array([1, 1]),
        ids=None,
        attributes={},
        ties=Ties(np.array([0, 1]), np.array([1, 0]), np.array([1, 2]), data),
        endings=build_events([0], [4]),
        departures=Events(np.empty(0, int), np.empty(0, int)),
        tie_data_changes={
            "weight": build_events([0, 0, 1], [2, 3, 3], [2, np.nan, 6]),
            "label": Events(np.array([0]), np.array([3]), Categories(np.array([1]), ("+", "-"))),
        },
    )
    path, _ = write(Network.from_history(history, directed=True), tmp_path / "out.parquet")
    assert list_rows(pd.read_parquet(path).fillna(-1)) == [
        (0, 1, 1, 2, 1, "+"),
        (0, 1, 2, 3, 2, "+"),
        (1, 0, 2, 3, 5, "+"),
        (0, 1, 3, 4, -1, "-"),
        (1, 0, 3, -1, 6, "+"),
    ]


def test_force_replaces_the_table_of_changes_unless_it_was_edited(tmp_path):
    network, path = draw_history(0)[0], tmp_path / "out.csv"
    *_, changes_path = write(network, path)
    write(network.window(0, 9), path, force=True)
    assert not changes_path.exists()
    write(network, path, force=True)
    changes_path.write_text("edited")
    with pytest.raises(TieformError, match=r"attribute_changes\.csv would be read"):
        write(network, path, force=True)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".gexf"])
@pytest.mark.parametrize(("seed", "named"), [(0, False), (1, True)])
def test_tieform_reads_every_state_back(tmp_path, suffix, seed, named):
    network, states = draw_history(seed, named=named)
    restored = tieform.read(write(network, tmp_path / f"out{suffix}")[0])
    assert {step: describe_state(restored.snapshot(step)) for step in states} == states


def write_changing_pair(directory, suffix, times):
    """Export two agents whose tie lasts, and of whom the second says yes from `times[1]` on."""
    start, indexes, values = times[[0, 0]], np.array([0, 1], np.int32), ("no", "yes")
    history = History(
        node_time=start,
        ids=None,
        attributes={"adopted": Categories(0 * indexes, values)},
        ties=Ties(indexes[:1], indexes[1:], times[:1], {}),
        endings=Events(indexes[:0], times[:0]),
        departures=Events(indexes[:0], times[:0]),
        attribute_changes={
            "adopted": Events(indexes[1:], times[1:], Categories(indexes[1:], values))
        },
    )
    return write(Network.from_history(history, directed=True), directory / f"out{suffix}")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".gexf"])
@pytest.mark.parametrize(
    "times", [np.array([1, 1.5]), np.array(["2020-01-01", "2020-01-01T12"], "M8[us]")]
)
def test_changes_are_read_back_although_nothing_ends(tmp_path, suffix, times):
    network = tieform.read(write_changing_pair(tmp_path, suffix, times)[0])
    values = [network.snapshot(time).nodes()["adopted"].tolist() for time in times]
    assert values == [["no", "no"], ["no", "yes"]]
    assert list(network.nodes()) == ["id", "time", "adopted"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("old_value", "before", "has no column 'old_value'"),
        ("1,2,", "7,2,", "line 2: this agent"),
        ("1,2,", "1,,", "line 2: there is no time"),
    ],
)
def test_edited_changes_are_rejected_unless_times_are_ignored(tmp_path, old, new, expected):
    path, _, changes_path = write_changing_pair(tmp_path, ".csv", np.array([1, 2]))
    changes_path.write_text(changes_path.read_text().replace(old, new))
    with pytest.raises(TieformError, match=expected):
        tieform.read(path)
    assert tieform.read(path, time="none").nodes()["adopted"].tolist() == ["no", "yes"]

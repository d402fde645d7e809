"""The terms, the behaviour `logit` and the terms of `dissolution`, against their definitions."""

import copy
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from support.scenarios import build_scenario, is_consistent_with, is_inconsistent_with, list_ties
from support.terms import State

import tieform
from tieform.agents.engine.turn_loop import prepare_view
from tieform.agents.registry import TERMS
from tieform.agents.samplers.logit_sampler import draw_by_utility
from tieform.agents.terms.formula import parse_terms
from tieform.core.kernels import kernel

for_each_direction = pytest.mark.parametrize("directed", [False, True])
ATTRIBUTES = {
    "attributes": {"g": {"a": 0.6, "b": 0.4}},
    "numeric_attributes": {"x": {"uniform": [0, 1]}},
}
NEEDS_ATTRIBUTE = ["same:g", "same:x", "distance:x", "similarity:x", "alter:x", "alter:g=b"]
NEEDS_ATTRIBUTE += ["ego:x*alter:g=a", "ego:g=a*log_in_degree"]
MODELS = {
    "local": {"log_in_degree": 1, "log_two_paths": 0.8, "cycles": 0.3, "common_neighbours": -0.2},
    "rejection": {"log_out_degree": -1, "same:g": 1.5, "distance:x": -2, "gwesp": 0.5},
    "heterophily": {"distance:x": 3, "similarity:x": -1, "alter:x": 2},
    "decaying": {"log_age": -1.5, "log_idle": -0.5, "log_in_degree": 1},
    "seniority": {"log_age": 1.5, "log_idle": 0.5},
    "products": {"same:g*log_in_degree": 1, "ego:x*alter:x": -3, "log_age*same:g": -0.3},
    "overflow": {"in_degree": 400, "same:g": 1},
}


@pytest.fixture
def _restore_terms(monkeypatch):
    monkeypatch.setattr(TERMS, "_items", dict(TERMS.get_all()))


def list_all_terms(directed):
    names = [name for name, term in TERMS.get_all().items() if not term.model_fields]
    return [name for name in names if directed or name != "reciprocity"] + NEEDS_ATTRIBUTE


def build_changing_scenario(terms, directed, steps=6):
    behaviour = {"kind": "logit", "terms": terms}
    scenario = build_scenario(behaviour, 2, 12, steps, directed=directed, **ATTRIBUTES)
    scenario["agents"]["a"] |= {
        "active": {"rate": 0.7, "behaviour": [behaviour, {"kind": "uniform"}], "links": 2},
        "dissolution": {"probability": 0.1},
        "departure": {"probability": 0.05},
        "influence": {"kind": "average", "attribute": "x", "probability": 0.3},
    }
    return scenario


def rebuild_state(model):
    """Return the model's present network, with the times of its events as positions in the log."""
    population = model.population
    log, get_column = population.log, population.attributes.get_column
    values = {"g": list(get_column("g").to_pandas()), "x": get_column("x").tolist()}
    state = State(nx.DiGraph() if log.directed else nx.Graph(), values)
    for agent in range(log.agent_count):
        state.add_agent(agent, (int(log.arrival_positions[agent]) - 1, agent + 1))
    for row in range(log.tie_count):
        state.add_tie(*log.ends[:, row].tolist(), (row, 0))
    state.graph.clear_edges()
    state.graph.add_edges_from(log.ends[:, population.list_live_ties()].T.tolist())
    state.graph.remove_nodes_from(population.live.get_departures().index.tolist())
    return state


@kernel
def draw_repeatedly(sampler, me, agent, count):
    prepare_view(me, agent)
    return np.array([draw_by_utility(sampler, me) for _ in range(count)])


@for_each_direction
@pytest.mark.parametrize("name", MODELS)
def test_draws_match_the_exact_probabilities_after_every_type_of_change(name, directed):
    terms = MODELS[name]
    model = tieform.Model(build_changing_scenario(terms, directed, 7), seed=1)
    for _ in range(6):
        model.step()
    state, population = rebuild_state(model), model.population
    sampler = population.compiled_behaviours[0].parameters.sampler
    # `similarity` is scaled by the values on arrival
    scale = np.ptp(state.values["x"]) / np.ptp(population.plan.attributes["x"])
    for chooser in (min(state.graph), max(state.graph), population.log.agent_count):
        candidates = sorted(set(state.graph) - state.list_outs(chooser) - {chooser})
        values = [[state.evaluate(term, chooser, j) for term in terms] for j in candidates]
        scales = [scale if term == "similarity:x" else 1 for term in terms]
        utilities = np.array(values) * scales @ list(terms.values())
        counts = Counter(draw_repeatedly(sampler, population.view, chooser, 20_000).tolist())
        assert is_consistent_with(counts, dict(zip(candidates, softmax(utilities), strict=True)))
        if name != "overflow":
            weaker = dict(zip(candidates, softmax(0.8 * utilities), strict=True))
            assert is_inconsistent_with(counts, weaker)


@for_each_direction
def test_why_gives_the_exact_probability_with_every_term_and_the_turns_earlier_ties(directed):
    names = list_all_terms(directed)
    terms = dict(zip(names, np.random.default_rng(0).normal(0, 0.2, len(names)), strict=True))
    scenario = build_scenario({"kind": "logit", "terms": terms}, 4, 30, directed=directed)
    run = tieform.run(scenario | ATTRIBUTES)
    nodes, ties = run.network.nodes(), list_ties(run.network)
    values = {name: nodes[name].tolist() for name in "gx"}
    state, expected = State(nx.DiGraph() if directed else nx.Graph(), values), []
    for agent in range(30):
        for row, (source, target) in enumerate(ties):
            if source == agent == 29:
                others = sorted(set(range(29)) - state.list_outs(29))
                utilities = [
                    sum(terms[t] * state.evaluate(t, 29, j) for t in terms) for j in others
                ]
                expected.append(softmax(utilities)[others.index(target)])
            if source == agent:
                state.add_tie(source, target, (row, 0))
        state.add_agent(agent, (len(state.tie_times) - 1, agent + 1))
    explanation = run.why(29)
    assert explanation.table["probability"].tolist() == pytest.approx(expected)
    assert all(str(explanation).count(f" {name} was ") == 4 for name in names)


@for_each_direction
@pytest.mark.parametrize("has_hubs", [False, True])
def test_dissolution_adds_the_terms_of_the_network_without_the_tie(directed, has_hubs):
    names = list_all_terms(directed)
    scenario = build_scenario("uniform", 4, 25, 1, directed=directed, **ATTRIBUTES)
    if has_hubs:  # the paths through them are looked up, and not enumerated
        names = ["two_paths", "transitive_triplets", "cycles", "common_neighbours"]
        hubs = [{"kind": "logit", "terms": {"in_degree": 5}, "weight": 9}, "uniform"]
        scenario = build_scenario(hubs, 2, 500, 1, directed=directed, **ATTRIBUTES)
    terms = dict(zip(names, np.random.default_rng(1).normal(0, 0.2, len(names)), strict=True))
    scenario["agents"]["a"] |= {"dissolution": {"probability": 0.3, "terms": terms}}
    scenario["agents"]["a"] |= {"returned": 0.5} if directed else {}
    model = tieform.Model(scenario)
    model.step()
    state, expected = rebuild_state(model), []
    for source, target in list_ties(model.network):
        state.graph.remove_edge(source, target)
        expected.append(sum(terms[name] * state.evaluate(name, source, target) for name in terms))
        state.graph.add_edge(source, target)
    actual = model._turnover._terms.compute_utilities(terms, np.arange(len(expected)))
    assert actual == pytest.approx(expected)


def test_ties_end_at_the_rate_of_their_log_odds():
    scenario = build_scenario("uniform", 3, [4000, 0], 2, directed=True)
    dissolution = {"probability": 0.3, "terms": {"reciprocity": -1.5}}
    scenario["agents"]["a"] |= {"returned": 0.4, "dissolution": dissolution}
    run = tieform.run(scenario)
    before, after = set(list_ties(run.snapshot(1))), set(list_ties(run.network))
    for is_mutual in (False, True):
        ties = [tie for tie in before if (tie[::-1] in before) == is_mutual]
        probability = expit(logit(0.3) - 1.5 * is_mutual)
        counts = Counter(tie in after for tie in ties)
        assert is_consistent_with(counts, {False: probability, True: 1 - probability})


def test_a_copy_continues_like_the_original_and_later_arrivals_change_no_earlier_tie():
    scenario = build_changing_scenario(MODELS["rejection"], True, 4)
    model = tieform.Model(scenario)
    model.step()
    clone = copy.deepcopy(model.population)
    for population in (model.population, clone):
        population.run_arrival_turns(24)
    assert list_ties(clone.get_network()) == list_ties(model.network)
    short, long = (tieform.run(scenario | {"steps": steps}) for steps in (4, 30))
    assert list_ties(short.network) == list_ties(long.snapshot(4))


def test_the_graph_follows_a_log_that_outgrows_its_estimate():
    class Gregarious(tieform.Agent):
        def step(self):
            for other in self.model.agents:
                self.link(other)

    scenario = build_scenario({"kind": "logit", "terms": {"in_degree": 0.1}}, 1, 30, 4)
    model = tieform.Model(scenario, agent_class=Gregarious)
    capacity = len(model.population.log.step)
    model.run_model()
    assert model.network.tie_count == 120 * 119 // 2 > 3 * capacity


@pytest.mark.usefixtures("_restore_terms")
@pytest.mark.parametrize("is_declared_local", [False, True])
def test_a_users_term_gives_the_probabilities_of_the_built_in_one(is_declared_local):
    @tieform.term("paths")
    class Paths(tieform.Term):
        is_local = is_declared_local

        def evaluate(self, me, other):
            count = 0
            for contact in me.neighbours(me.id, ins=False):
                count += me.has_tie(contact, other)
            return count

    model = tieform.Model(build_changing_scenario({"paths": 1.2}, True, 5))
    model.run_model()
    state, population = rebuild_state(model), model.population
    chooser = max(state.graph, key=state.graph.out_degree)
    candidates = sorted(set(state.graph) - state.list_outs(chooser) - {chooser})
    probabilities = softmax([1.2 * state.evaluate("two_paths", chooser, j) for j in candidates])
    sampler = population.compiled_behaviours[0].parameters.sampler
    counts = Counter(draw_repeatedly(sampler, population.view, chooser, 20_000).tolist())
    assert is_consistent_with(counts, dict(zip(candidates, probabilities, strict=True)))
    assert np.ptp(probabilities) > 0.02


@pytest.mark.usefixtures("_restore_terms")
def test_a_plugin_term_reaches_the_workers_of_an_experiment(tmp_path):
    (plugin := tmp_path / "first.py").write_text(
        "import tieform\n@tieform.term('is_first')\nclass IsFirst(tieform.Term):\n"
        "    def evaluate(self, me, other):\n        return other == 0\n"
    )
    scenario = build_scenario({"kind": "logit", "terms": {"is_first": 50}}, 1, 10, 2)
    dissolution = {"agents.a.dissolution": {"probability": 0.01, "terms": {"is_first": 50}}}
    arms = {"ending": {"at": 2, "set": dissolution}}
    source = {"scenario": scenario | {"metrics": ["max_degree"]}, "replicates": 2, "arms": arms}
    final = tieform.experiment(source, plugins=plugin, workers=1).results.query("step == 2")
    means = final.groupby("arm", observed=True)["max_degree"].mean()
    assert means.to_dict() == {"baseline": 19, "ending": 10}


@pytest.mark.usefixtures("_restore_terms")
def test_a_users_term_that_cannot_work_is_reported():
    @tieform.term("text")
    class Text(tieform.Term):
        def evaluate(self, me, other):
            return {"a": object()}

    @tieform.term("undefined")
    class Undefined(tieform.Term):
        def evaluate(self, me, other):
            return np.log(me.in_degree(other) * 1.0)

    for name, message in (("text", "'text' cannot be compiled"), ("undefined", "not a finite")):
        with pytest.raises(tieform.TieformError, match=message):
            tieform.run(build_scenario({"kind": "logit", "terms": {name: 1}}, 1, 5))


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("{log_indegree: 1}", "Did you mean 'log_in_degree'"),
        ("{reciprocity: 1}", "needs a directed network"),
        ("{same: 1}", "is written same:ATTRIBUTE"),
        ("{same:h: 1}", "no attribute 'h'"),
        ("{distance:g: 1}", "'g' is categorical"),
        ("{alter:g: 1}", "as in alter:g=a"),
        ("{alter:g=c: 1}", "no value 'c'"),
        ("{alter:x=c: 1}", "'c' is not a number"),
        ("{cycles:g: 1}", "takes no attribute"),
        ("{same:g*cycles: 1, cycles * same:g: 2}", "the same term as"),
        ("{cycles: strong}", "number"),
    ],
)
@pytest.mark.parametrize("key", ["dissolution: {probability: 0.1", "active: {rate: 1, behaviour"])
def test_an_invalid_term_is_refused_with_its_line(tmp_path, key, terms, message):
    setting = f"{key}: {{kind: logit, terms: {terms}}}}}"
    if key.startswith("dissolution"):
        setting = f"{key}, terms: {terms}}}"
    (path := tmp_path / "a.yaml").write_text(
        "steps: 1\narrivals: 3\nattributes: {g: {a: 1}}\nnumeric_attributes: {x: 1}\n"
        f"agents:\n  a:\n    links: 1\n    behaviour: uniform\n    {setting}\n"
    )
    with pytest.raises(tieform.TieformError, match=f"(?s)line 9.*{message}"):
        tieform.run(path)


def test_spaces_in_a_term_do_not_matter():
    spaced, plain = (parse_terms([name])[0] for name in ("alter: g = a * gwesp", "alter:g=a*gwesp"))
    assert spaced.factors == plain.factors

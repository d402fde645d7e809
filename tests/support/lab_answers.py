"""The expected content of each answer key, computed from the output of the handout's commands.

Each solver returns the numbers of each answer in order, and the truth of the key's verbal claims.
"""

import re

import pandas as pd

from support.labs import Output, parse_numbers, read_output

TOP_SHARE, SHARE = "top_share.minority", "share.minority"


def solve_rich_get_richer(outputs):
    runs = [outputs[name] for name in ("rich", "second", "third")]
    largest, gini = (
        [run.parse_last(name) for run in runs] for name in ("max_degree", "degree_gini")
    )
    early = [
        outputs[f"why {name} 5"].parse_after("others made") for name in ("rich", "second", "third")
    ]
    late = outputs["why rich 1500"]
    choices = [
        [Output(line).parse_after(prefix) for prefix in ("a probability of", "had degree")]
        for line in late.text.splitlines()[1:]
    ]
    max_degrees, ginis = (
        {power: outputs["powers"].parse_row(power, name) for power in (0, 1, 2)}
        for name in ("max_degree", "degree_gini")
    )
    _, low, high = max_degrees[1]
    expected = [
        [runs[0].parse_last("mean_degree"), largest[0]],
        [early[0], late.parse_after("others made")],
        [value for percent, degree in choices for value in (percent / 100, degree)],
        [*largest, *gini, *early],
        [row[0] for row in max_degrees.values()],
        [low, high, largest[0]],
        [ginis[0][0], ginis[1][0]],
        [],
    ]
    return expected, {
        "the early gain": min(early) > late.parse_after("others made"),
        "the Gini varies less than a degree": max(gini) / min(gini) < max(early) / min(early),
        "the first run is outside the interval": not low < largest[0] < high,
        "one agent takes nearly all": max_degrees[2][0] > 0.9 * runs[0].parse_last("nodes"),
    }


def solve_visibility(outputs):
    karate, single_run, levels = outputs["karate"], outputs["groups"], outputs["levels"]
    top = {level: levels.parse_row(level, TOP_SHARE)[0] for level in (0.2, 0.5, 0.8, 1)}
    no_popularity = outputs["no-popularity"].parse_row(0.8, TOP_SHARE)
    scenario = read_output("groups.yaml")
    minority, homophily = scenario.parse_after("minority:"), scenario.parse_after("homophily:")
    from_majority = (
        minority * (1 - homophily) / (minority * (1 - homophily) + (1 - minority) * homophily)
    )
    from_minority = minority * homophily / (minority * homophily + (1 - minority) * (1 - homophily))
    expected = [
        [karate.parse_last(name) for name in ("nodes", "edges", "assortativity")],
        [],
        [single_run.parse_last(SHARE), single_run.parse_last(TOP_SHARE)],
        [*(value for level in top for value in (top[level], level)), min(top, key=top.get)],
        [
            from_majority,
            from_minority,
            (1 - minority) * from_majority + minority * from_minority,
            minority,
        ],
        [top[0.5], top[1], *(levels.parse_row(level, "assortativity")[0] for level in (0.5, 1))],
        no_popularity,
        [],
    ]
    return expected, {
        "the single run overstates visibility": single_run.parse_last(TOP_SHARE) > top[0.8],
        "least visible in between": min(top, key=top.get) == 0.8,
        "proportionate at both": abs(top[0.5] - minority) < 0.02 > abs(top[1] - minority),
        "the interval just misses": 0 < minority - levels.parse_row(0.5, TOP_SHARE)[2] < 0.005,
        "popularity is not the cause": no_popularity[0] < top[0.8] + 0.01,
    }


def solve_quotas(outputs):
    single_run, policies, brief = outputs["profession"], outputs["policies"], outputs["brief"]
    arms = ("early_quota", "late_quota", "mixing")
    top, share = (
        {arm: policies.parse_row(arm, name) for arm in arms} for name in (TOP_SHARE, SHARE)
    )
    baseline = top["mixing"][0] / share["mixing"][0]
    early, late, mixing = (sum(top[arm][:2]) / sum(share[arm][:2]) for arm in arms)
    first, last = (
        [brief.parse_row(arm, name)[1] for name in (SHARE, TOP_SHARE)]
        for arm in ("first_five", "last_five")
    )
    rises = [(rows["late_quota"][0], sum(rows["late_quota"][:2])) for rows in (top, share)]
    expected = [
        [
            single_run.parse_last(SHARE),
            single_run.parse_last(TOP_SHARE),
            single_run.parse_last(TOP_SHARE) / single_run.parse_last(SHARE),
        ],
        [top[arm][1] for arm in arms],
        [baseline, early, mixing, late],
        [*rises[0], *rises[1]],
        top["mixing"][2:],
        [*first, *last],
        [],
        [],
    ]
    return expected, {
        "the single run is above the mean": single_run.parse_last(TOP_SHARE) > top["mixing"][0],
        "ordered by top share": top[arms[0]][1] > top[arms[1]][1] > top[arms[2]][1],
        "ordered by representation": 1 > early > mixing > late,
        "the late quota hardly moves it": abs(late - baseline) < 0.05,
        "mixing has a clear effect": top["mixing"][2] > 0
        and re.search(rf"mixing +{TOP_SHARE} .* higher", policies.text),
        "timing matters": abs(first[0] - last[0]) < 0.01 and first[1] > 2 * last[1],
    }


def solve_densification(outputs):
    def parse_change(run, metric):  # from step 6 to step 20
        assert outputs[run].parse_row("nodes")[1::2] == [600, 2000]
        return outputs[run].parse_row(metric)[1::2]

    def parse_profile(name):
        return [
            row for line in outputs[name].text.splitlines() if len(row := parse_numbers(line)) == 2
        ]

    degree, diameter = (
        {run: parse_change(run, metric) for run in ("steady", "fire", "weak", "strong", "again")}
        for metric in ("mean_degree", "effective_diameter")
    )
    steady, fire = (
        min(parse_profile(name), key=lambda row: row[1])
        for name in ("steady-groups", "fire-groups")
    )
    largest, report = parse_profile("fire-groups")[-1][1], read_output("fire-groups/report.html")
    rewired = report.parse_after("half to twice the size has conductance")
    core = [
        report.parse_after(prefix) / 100 for prefix in ("the core, with", "component's agents and")
    ]
    expected = [
        [*degree["steady"], *degree["fire"]],
        [],
        [*degree["weak"], *diameter["weak"], *degree["strong"], *diameter["strong"]],
        [*diameter["again"], *diameter["fire"], *degree["again"]],
        [*steady, *fire, largest],
        [report.parse_after("The largest component has"), *core],
        [rewired, fire[1]],
        [],
    ]
    return expected, {
        "fires densify": all(degree[run][0] < degree[run][1] for run in ("fire", "again")),
        "a weak one grows apart": diameter["weak"][0] < diameter["weak"][1],
        "a strong one shrinks": diameter["strong"][0] > diameter["strong"][1],
        "the trend depends on the seed": diameter["fire"][0] < diameter["fire"][1]
        and diameter["again"][0] > diameter["again"][1],
        "small groups stand apart": fire[0] < 500 < steady[0]
        and 3 * fire[1] < min(largest, rewired),
        "the core is dense": core[0] < core[1],
    }


def solve_friends_and_foes(outputs):
    foes, why = outputs["foes"], outputs["why foes 101"]
    (balanced, balanced_agents), (random, _), (unbalanced, unbalanced_agents) = (
        map(Output, outputs[f"{name}-rules"].text.split("Counted by agent:"))
        for name in ("foes", "strangers", "unbalanced")
    )
    by_agent, enemy = (balanced_agents, unbalanced_agents), "enemy of my enemy"
    betrayal = (
        "s links negatively to e, after s linked positively to w and w linked positively to e."
    )
    tables = [pd.read_csv(f"{name}-rules/rules.csv") for name in ("foes", "unbalanced")]
    betrayals = [table.set_index("sentence")["support"][betrayal] for table in tables]
    transitivity, retaliation = (
        balanced.parse_row(name) for name in ("transitivity", "retaliation")
    )
    confidences = [
        output.parse_row(name)[1] for name in ("retaliation", enemy) for output in by_agent
    ]
    predicted = ("reciprocity", "retaliation", "transitivity", enemy, "shared choice")
    expected = [
        [foes.parse_last("reciprocity"), foes.parse_last("negative_share")],
        [
            why.parse_after("It made"),
            *(why.text.count(f"by {n}") for n in ("reciprocate", "close_triad")),
        ],
        [*transitivity[1::2], *retaliation[1::2]],
        [balanced.parse_last("shared choice")],
        random.parse_row("transitivity")[2:],
        [unbalanced.parse_last(enemy), balanced.parse_last(enemy)],
        [*confidences, *betrayals],
        [],
    ]
    return expected, {
        "the rarer surprises more": retaliation[1]
        < transitivity[1]
        < transitivity[3]
        < retaliation[3],
        "the local test is fairer": random.parse_row("transitivity")[2]
        > random.parse_last("transitivity"),
        "all beat chance without balance": min(map(unbalanced.parse_last, predicted)) > 2,
        "balance raises confidence": confidences[0] > confidences[1]
        and confidences[2] > confidences[3],
        "balance makes betrayal rare": 2 * betrayals[0] < betrayals[1],
    }


def solve_own_behaviour(outputs):
    fit, second = outputs["fit"], outputs["chain-fit"]
    preferential, uniform = (
        outputs["rivals"].parse_row(name) for name in ("preferential", "uniform")
    )
    towns = [outputs[name] for name in ("town", "strangers")]
    probability = read_output("fit/models/introduced.yaml").parse_after("p_introduced:")
    expected = [
        [town.parse_last(name) for town in towns for name in ("average_clustering", "max_degree")],
        [],
        [preferential[0], uniform[0]],
        [preferential[2], uniform[2]],
        [probability],
        [fit.parse_row(name)[0] for name in ("introduced", "holme-kim")],
        [
            outputs["chain"].parse_last("max_degree"),
            *(second.parse_row(n)[0] for n in ("introduced", "holme-kim")),
        ],
        [],
    ]
    return expected, {
        "introductions make hubs": towns[0].parse_last("max_degree")
        > towns[1].parse_last("max_degree"),
        "the chance is recovered": abs(
            probability - read_output("town.yaml").parse_after("p_introduced:")
        )
        < 0.07,
        "the rival is indistinguishable": "cannot be told apart" in fit.text,
        "the new rule is detected": "First is introduced" in second.text
        and "cannot be told apart" not in second.text,
        "the rival misses in degrees": second.parse_row("holme-kim")[2]
        > 3 * second.parse_row("introduced")[2],
    }


def solve_segregation(outputs):
    town, remedies = outputs["town"], outputs["remedies"]
    first, *_, last = town.parse_row("ei_index")
    demands = (0, 0.25, 0.5, 0.75)
    few, many = (
        {
            demand: (1 - outputs["demands"].parse_row(demand, p, "ei_index")[0]) / 2
            for demand in demands
        }
        for p in (0.01, 0.05)
    )
    baseline = remedies.parse_row("both", "ei_index")[0]
    tolerance, turnover, both = (
        remedies.parse_row(arm, "ei_index")[1] for arm in ("tolerance", "turnover", "both")
    )
    expected = [
        [first, last, (1 - first) / 2, (1 - last) / 2],
        [town.parse_last("ties_ended"), town.parse_after("In all,")],
        [],
        [value for demand in demands for value in (few[demand], demand)],
        [many[0.25], 0.25, many[0.5], 0.5],
        [baseline, tolerance, turnover, both],
        [],
        [],
    ]
    return expected, {
        "all are content": town.parse_last("ties_ended") == 0,
        "the like share exceeds each demand": all(few[demand] > demand + 0.1 for demand in demands),
        "a demand of 0.25 segregates": few[0.25] > few[0] + 0.04,
        "a high degree segregates less": many[0.25] < 0.52 and many[0.5] < few[0.5] - 0.08,
        "only both arms together mix": max(tolerance, turnover) < 0.06 > abs(baseline + both),
    }


def solve_contagion(outputs):
    rumour, protest = "share.rumour.heard", "share.protest.joined"
    arms, levels = ("random", "friends", "hubs", "many"), (0, 0.1, 0.5)
    heard = outputs["ring"].parse_row(rumour)[1:]
    rumours, protests = (
        [outputs["shortcuts"].parse_row(p, name)[0] for p in levels] for name in (rumour, protest)
    )
    simple_rows, (random, friends, hubs, many) = (
        [outputs["campaign"].parse_row(count, arm, "share.adopted.yes")[1:] for arm in arms]
        for count in (1, 3)
    )
    agent_count = read_output("ring.yaml").parse_after("agents:")
    expected = [
        [*heard, (heard[2] - heard[1]) * agent_count / 10],
        [outputs["ring"].parse_last(protest)],
        [*(value for pair in zip(rumours, levels, strict=True) for value in pair), *protests],
        [],
        [min(row[0] for row in simple_rows), random[0], friends[0], hubs[0], many[0]],
        [],
        [*hubs[1:], *many[1:], many[0] / random[0]],
        [],
    ]
    return expected, {
        "long ties help the rumour": rumours[0] < 0.5 and min(rumours[1:]) > 0.99,
        "the single run is below the mean": outputs["ring"].parse_last(protest) < protests[0] - 0.1,
        "long ties hinder the protest": protests[0] > max(protests[1:]) + 0.1,
        "targeting helps": random[0] < friends[0] < hubs[0],
        "more seeds close most of the gap": many[0] > (random[0] + hubs[0]) / 2,
        "the gain is superlinear": many[1] > 2 * random[2],
    }


def parse_coefficient(output, *cells):
    """Return the estimate of a term, and the two ends of its interval."""
    estimate, *_, low, high, _, _ = output.parse_row(*cells)
    return estimate, low, high


def solve_tie_choice(outputs):
    gender, team, network, skill = (
        outputs[name] for name in ("gender", "team", "network", "skill")
    )
    terms = ("same:team", "reciprocity", "log_two_paths", "alter:skill")
    truths = [read_output("true-firm.yaml").parse_after(f"{term}:") for term in terms]
    rows = [parse_coefficient(skill, term) for term in terms]
    apparent, adjusted = (parse_coefficient(model, "log_in_degree") for model in (network, skill))
    aics = [model.parse_after("AIC") for model in (network, skill)]
    expected = [
        [outputs["firm"].parse_last(name) for name in ("nodes", "edges", "assortativity")],
        [gender.parse_last("same:gender")] * 2,
        [team.parse_last("same:team"), team.parse_last("same:gender")],
        [*(network.parse_row(term)[0] for term in terms[1:3]), *apparent],
        [skill.parse_last("alter:skill"), *adjusted],
        aics,
        [*(row[0] for row in rows), *truths],
        [],
    ]
    return expected, {
        "gender seems to matter": parse_coefficient(gender, "same:gender")[1] > 0,
        "the team explains it": 0.8 < team.parse_last("same:gender") < 1.25,
        "popularity seems to matter": apparent[1] > 0.6,
        "skill explains it": adjusted[1] < 0 < adjusted[2],
        "skill fits better": aics[1] < aics[0] - 100,
        "the intervals cover the truth": all(
            low < truth < high for (_, low, high), truth in zip(rows, truths, strict=True)
        ),
    }


def solve_selection_or_influence(outputs):
    schools, moran = ("hill", "lake"), "morans_i.alcohol"
    terms = {"ties": "similarity:alcohol", "alcohol": "average_similarity"}
    surveys = [outputs[f"{school}-survey"].parse_last(moran) for school in schools]
    rows = [parse_coefficient(outputs[name], *cells) for name in schools for cells in terms.items()]
    truths = [
        read_output(f"true-{school}.yaml").parse_after(f"{term}:")
        for school in schools
        for term in terms.values()
    ]
    policies, arms = (
        [outputs[f"{name}-policies"] for name in schools],
        ("no_selection", "no_influence"),
    )
    hill, lake = ([output.parse_row(arm, moran) for arm in arms] for output in policies)
    clear_arms = [
        re.findall(rf"^(\w+) +{moran} .* (lower|higher) *$", out.text, re.M) for out in policies
    ]
    expected = [
        surveys,
        outputs["hill-survey"].parse_row(3)[2:4],
        [*rows[0], *rows[1]],
        [*rows[2], *rows[3]],
        [rows[1][2], *truths],
        [value for first, second in (hill, lake) for value in (*first[:2], second[1])],
        [],
        [],
    ]
    return expected, {
        "friends are alike in both": min(surveys) > 0.1,
        "only the true processes are detected": [low > 0 for _, low, _ in rows]
        == [truth > 0 for truth in truths],
        "the intervals cover the truth": all(
            low < truth < high for (_, low, high), truth in zip(rows, truths, strict=True)
        ),
        "selection adds ties": policies[0].parse_row("no_selection", "edges")[-1] < 0,
        "each school has its own remedy": clear_arms == [[(arm, "lower")] for arm in arms],
    }


SOLVERS = {
    1: solve_rich_get_richer,
    2: solve_visibility,
    3: solve_quotas,
    4: solve_densification,
    5: solve_friends_and_foes,
    6: solve_own_behaviour,
    7: solve_segregation,
    8: solve_contagion,
    9: solve_tie_choice,
    10: solve_selection_or_influence,
}
REQUIRED_REPORTS = {"fire-groups"}

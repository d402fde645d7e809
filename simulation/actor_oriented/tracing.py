"""The exact probability of the ministep that added a tie, from the state just before it."""

from collections.abc import Mapping

import numpy as np

from tieform.agents.actor_oriented.process import TIES, ActorProcess, load_ties
from tieform.agents.actor_oriented.tie_ministep import list_tie_options
from tieform.agents.behaviours.logit import describe_choice
from tieform.agents.engine.replay import TieTrace
from tieform.network.audit import format_count
from tieform.network.columns import Column
from tieform.network.panel import decode_pairs, encode_pairs
from tieform.simulation.actor_oriented.period import PeriodMinisteps
from tieform.simulation.scenario.actor_oriented import ActorOriented


def trace_addition(
    settings: ActorOriented,
    process: ActorProcess,
    period: PeriodMinisteps,
    columns: Mapping[str, Column],
    index: int,
) -> TieTrace:
    """Explain ministep `index` of a finished `period`, which began with the values `columns`."""
    ministeps, columns = period.ministeps, dict(columns)
    agent, other = int(ministeps["agent"][index]), int(ministeps["result"][index])
    for variable, name in enumerate(settings.attributes, 1):
        columns[name] = np.asarray(columns[name]) + period.sum_changes(variable, index)
    start, toggled = encode_pairs(period.source, period.target), period.find_toggles(index)[0]
    keys = np.setxor1d(start, toggled, assume_unique=True)
    group = period.groups[agent]
    source, target = decode_pairs(keys[period.groups[decode_pairs(keys)[0]] == group])
    process.set_values(columns)
    process.reserve(len(source), 0)
    load_ties(process, period.agents[period.groups[period.agents] == group], source, target)
    list_tie_options(options := process.ties, agent)
    additions = slice(1 + options.drop_count, options.option_count)
    row, values = options.targets[additions].tolist().index(other), options.values[:, additions].T
    is_own = (ministeps["agent"] == agent) & (ministeps["variable"] == TIES)
    sentence = (
        f"This was ministep {is_own[: index + 1].sum()} of its {is_own.sum()} for ties in that "
        f"step, at time {ministeps['time'][index]:.2f} of the period. Besides adding a tie, it "
        f"could do nothing, with a utility of 0, and had {format_count(options.drop_count, 'tie')} "
        f"that it could drop. {describe_choice(settings.ties.terms, values, row)[1]}"
    )
    own_values, other_values = (
        {name: column.item(end) for name, column in columns.items()} for end in (agent, other)
    )
    probability = float(options.weights[additions][row] / options.listed_weight)
    return TieTrace([], probability, 0, sentence, own_values, other_values)

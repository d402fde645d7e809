"""The last wave of a panel as the start of an actor-oriented run, completed as in estimation."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tieform.core.integer_sets import compute_difference
from tieform.core.kernels import Array
from tieform.network.columns import Column, take_or_missing
from tieform.network.network import Network
from tieform.network.panel import decode_pairs, encode_pairs
from tieform.network.wave_states import (
    find_blocks,
    from_numbers,
    impute_values,
    list_covariate_columns,
    list_wave_states,
    select_inner_pairs,
    to_numbers,
)
from tieform.simulation.scenario.starts import get_start_column_name


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PanelStart(Network):
    """The agents of a panel's last wave, with the pairs that cannot change.

    Attributes:
        blocks: Each agent's block, from 0. Structural zeros separate the blocks.
        fixed_pairs: The ascending keys of the structural zeros and ones within the blocks.
        imputed_tie_count: The number of ties that are missing pairs in the wave.
        imputed_value_counts: By attribute, the number of values that are missing in the wave.
    """

    blocks: Array
    fixed_pairs: Array
    imputed_tie_count: int
    imputed_value_counts: dict[str, int]


def build_panel_start(panel: Network, imputed_names: Collection[str | None]) -> PanelStart:
    """Return the last wave of a directed `panel`, with its missing pairs filled in.

    So are the attributes `imputed_names`, and each other one that is constant for every agent.
    """
    assert panel.history is not None
    states = list_wave_states(panel.history)
    last, blocks = states[-1], find_blocks(states[-1])
    agents, indexes = np.flatnonzero(last.is_present), np.cumsum(last.is_present) - 1

    def reindex_pairs(keys: Array) -> Array:
        return encode_pairs(*(indexes[ends] for ends in decode_pairs(keys)))

    attributes, imputed_counts = {}, {}
    for panel_name, column in last.values.items():
        name = get_start_column_name(panel_name)
        if name != panel_name and name in last.values:
            continue  # the panel comes from a run, which has already renamed its start's column
        waves = (to_numbers(state.values[panel_name]) for state in states)
        if name in imputed_names and (known := [w for w in waves if not np.isnan(w).all()]):
            imputed_counts[name] = int(np.isnan(to_numbers(column[agents])).sum())
            column = from_numbers(impute_values(known)[-1], column)
        else:
            column = list_covariate_columns(states, panel_name)[-1]
        attributes[name] = column[agents]
    completed = reindex_pairs(select_inner_pairs(last.completed_ties, blocks.labels))
    imputed = compute_difference(completed, encode_pairs(panel.source, panel.target))
    rows = np.append(np.arange(panel.tie_count), np.full(len(imputed), -1))
    tie_data: dict[str, Column] = {
        name: take_or_missing(column, rows) for name, column in panel.tie_data.items()
    }
    source, target = np.hstack([[panel.source, panel.target], decode_pairs(imputed)])
    return PanelStart(
        directed=True,
        node_count=len(agents),
        source=source,
        target=target,
        ids=None if panel.ids is None else panel.ids.cast("string"),
        attributes=attributes,
        tie_data=tie_data,
        audit=panel.audit,
        blocks=blocks.labels[agents],
        fixed_pairs=reindex_pairs(blocks.fixed_pairs),
        imputed_tie_count=len(imputed),
        imputed_value_counts=imputed_counts,
    )

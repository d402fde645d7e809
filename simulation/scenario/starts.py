"""The initial network of a scenario: a generated graph or a file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from tieform.core.errors import SettingError, TieformError
from tieform.core.kernels import Array, kernel
from tieform.core.settings import Count, Probability, Settings, make_union_validator
from tieform.core.streams import Stream, draw_success_indexes
from tieform.network.network import Network


class GeneratedStart(Settings):
    """An initial network whose size is known before it is generated."""

    def estimate_size(self, directed: bool) -> tuple[int, float]:
        """Return the number of agents and the expected number of ties."""
        raise NotImplementedError

    def _generate_ties(self, directed: bool, seed: int) -> tuple[Array, Array]:
        raise NotImplementedError

    def build_network(self, directed: bool, seed: int) -> Network:
        """Generate the network."""
        source, target = (ends.astype(np.int32) for ends in self._generate_ties(directed, seed))
        agent_count = self.estimate_size(directed)[0]
        return Network(directed=directed, node_count=agent_count, source=source, target=target)


class EmptyStart(GeneratedStart):
    """Agents without ties."""

    empty: Count = Field(description="The number of agents.")

    def estimate_size(self, directed: bool) -> tuple[int, int]:
        """Return the number of agents, and 0."""
        return self.empty, 0

    def _generate_ties(self, directed: bool, seed: int) -> tuple[Array, Array]:
        return np.zeros(0), np.zeros(0)


class CompleteStart(GeneratedStart):
    """A complete graph: every pair has a tie, in both directions if the network is directed."""

    complete: Count = Field(description="The number of agents.")

    def estimate_size(self, directed: bool) -> tuple[int, int]:
        """Return the exact numbers of agents and ties."""
        return self.complete, _count_pairs(self.complete, directed)

    def _generate_ties(self, directed: bool, seed: int) -> tuple[Array, Array]:
        return _decode_pairs(np.arange(_count_pairs(self.complete, directed)), directed)


class ErdosRenyiParameters(Settings):
    """Each pair of agents has a tie independently, with the same probability."""

    agents: Count = Field(description="The number of agents.")
    p: Probability = Field(description="The probability of each tie.")


class ErdosRenyiStart(GeneratedStart):
    """An Erdős–Rényi random graph."""

    erdos_renyi: ErdosRenyiParameters

    def estimate_size(self, directed: bool) -> tuple[int, float]:
        """Return the number of agents, and `p` times the number of pairs."""
        agent_count = self.erdos_renyi.agents
        return agent_count, self.erdos_renyi.p * _count_pairs(agent_count, directed)

    def _generate_ties(self, directed: bool, seed: int) -> tuple[Array, Array]:
        pair_count = _count_pairs(self.erdos_renyi.agents, directed)
        pair_indexes = draw_success_indexes(seed, "start", self.erdos_renyi.p, pair_count)
        return _decode_pairs(pair_indexes, directed)


def _count_pairs(agent_count: int, directed: bool) -> int:
    return agent_count * (agent_count - 1) // (1 if directed else 2)


def _decode_pairs(indexes: Array, directed: bool) -> tuple[Array, Array]:
    """Return the sources and targets at `indexes` of the sequence (1, 0), (2, 0), (2, 1), ..."""
    pair = indexes // 2 if directed else indexes
    larger = ((1 + np.sqrt(1 + 8.0 * pair)) / 2).astype(np.int64)
    larger -= larger * (larger - 1) // 2 > pair  # the square root may be rounded either way
    larger += larger * (larger + 1) // 2 <= pair
    smaller = pair - larger * (larger - 1) // 2
    is_reversed = directed & (indexes % 2 == 1)
    return np.where(is_reversed, smaller, larger), np.where(is_reversed, larger, smaller)


class WattsStrogatzParameters(Settings):
    """A ring lattice, in which each agent has ties with its nearest, is rewired at random."""

    agents: Count = Field(description="The number of agents.")
    neighbours: Count = Field(description="Each agent's degree in the ring: an even number.")
    p: Probability = Field(description="The probability that a tie is rewired to a random agent.")

    @model_validator(mode="after")
    def _check_neighbours(self) -> Self:
        if self.neighbours % 2 or self.neighbours >= self.agents:
            message = f"This must be even and less than `agents`, not {self.neighbours}."
            raise SettingError(message, "neighbours")
        return self


class WattsStrogatzStart(GeneratedStart):
    """A Watts–Strogatz small world. In a directed network each tie runs both ways."""

    watts_strogatz: WattsStrogatzParameters

    def estimate_size(self, directed: bool) -> tuple[int, int]:
        """Return the exact numbers of agents and ties."""
        ring = self.watts_strogatz
        return ring.agents, ring.agents * ring.neighbours // (1 if directed else 2)

    def _generate_ties(self, directed: bool, seed: int) -> tuple[Array, Array]:
        ring = self.watts_strogatz
        agents, ties_per_agent = np.arange(ring.agents), ring.neighbours // 2
        targets = (agents[:, None] + np.arange(1, ties_per_agent + 1)) % ring.agents
        _rewire(targets, np.full(ring.agents, ring.neighbours), ring.p, Stream(seed, "start"))
        source, target = agents.repeat(ties_per_agent), targets.ravel()
        if directed:
            return np.append(source, target), np.append(target, source)
        return source, target


@kernel
def _rewire(targets: Array, degree: Array, probability: float, stream: Stream) -> None:
    agent_count, ties_per_agent = targets.shape
    for column in range(ties_per_agent):
        for source in range(agent_count):
            must_draw = stream.random() < probability and degree[source] < agent_count - 1
            target = targets[source, column]
            while must_draw:  # until the tie is neither a loop nor a repeat
                target = stream.below(agent_count)
                must_draw = target == source
                for i in range(ties_per_agent):
                    must_draw |= targets[source, i] == target or targets[target, i] == source
            degree[targets[source, column]] -= 1
            degree[target] += 1
            targets[source, column] = target


class FileStart(Settings):
    """An observed network, without its loops and repeated ties."""

    file: Annotated[Any, make_union_validator(Path, list[Path])] = Field(
        description="A network file or a run directory, relative to the scenario, or a list of the "
        "files of a panel's waves."
    )
    nodes: Path | None = Field(None, description="A table of the agents and their attributes.")
    layout: str | None = Field(None, description="The table's layout, if several fit.")
    source: str | int | None = Field(None, description="The column of the ties' sources.")
    target: str | int | None = Field(None, description="The column of the ties' targets.")
    time: str | int | None = Field(None, description="A column of times by which to order it.")
    wave: str | int | None = Field(None, description="A panel's column of waves. The last is used.")
    end: str | int | None = Field(None, description="With time: the ties' end times, or none.")
    departure: str | int | None = Field(
        None, description="With time: the agents' departure times, or none."
    )
    at: str | int | float | None = Field(
        None, description="The time or wave whose state to use, or last."
    )
    label: str | int | None = Field(None, description="The column of the ties' signs or types.")
    weight: str | int | None = Field(None, description="The column that is 0 for no tie.")
    missing: str | int | list[str | int] | None = Field(
        None, description="The values that mean no answer, or none."
    )
    relation: str | int | None = Field(None, description="The label of the ties to keep, or all.")
    id_case: str | None = Field(None, description="keep if Ann and ann are two agents, or merge.")
    within: str | int | None = Field(
        None, description="A column within whose values the identifiers are unique."
    )
    dates: str | None = Field(None, description="How dates are written, if that is ambiguous.")
    decimal: str | None = Field(None, description="The decimal mark, if that is ambiguous.")
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    encoding: str | None = Field(None, description="The encoding, if not UTF or Windows-1252.")

    def build_network(self, directed: bool, seed: int) -> Network:
        """Read the network with the scenario's direction. Of a history, it takes one state."""
        return drop_start_history(self.read_network(directed))

    def read_network(self, directed: bool) -> Network:
        """Read the network with the scenario's direction, and with any history."""
        from tieform.io.inputs import ReadOptions
        from tieform.io.reader import read_path

        options = {name: value for name, value in self if name != "file"}

        def read(**overrides: Any) -> Network:
            keywords: dict[str, Any] = options | overrides | {"directed": directed}
            nodes = keywords.pop("nodes")
            return read_path(self.file, nodes, ReadOptions(**keywords))

        try:
            # Times are not auto-detected, so a column such as a school `year` stays an attribute.
            is_directory = isinstance(self.file, Path) and self.file.is_dir()
            if self.time is None and self.at is None and not is_directory:
                network = read(time="none", keeps_waves=True)
            else:
                network = read()
            audit = network.audit if self.time is None else None
            if audit and audit.is_export and not {"step", "time"}.isdisjoint(audit.unused):
                # Without its times, an exported history would include every tie that ended.
                timed = read()
                network = network if timed.history is None else timed
        except TieformError as error:
            message = str(error).replace("--id-case", "--id_case")
            message = re.sub(rf"--({'|'.join(options)})\b", r"the key start.\1", message)
            raise SettingError(message, "start") from error
        except OSError as error:
            raise SettingError(f"The file cannot be read: {error.strerror}.", "start") from None
        return network


def get_start_column_name(name: str) -> str:
    """Return the name of a start file's column in a run, where `kind` is reserved."""
    return "start_kind" if name == "kind" else name


def drop_start_history(network: Network) -> Network:
    """Return the state that the columns of `network` hold, with identifiers as text."""
    if network.history is None:
        return network
    ids = None if network.ids is None else network.ids.cast("string")  # they may be integers
    return replace(network, ids=ids, history=None)


EMPTY_START = EmptyStart(empty=0)
_START_TYPES = (CompleteStart, EmptyStart, ErdosRenyiStart, WattsStrogatzStart, FileStart)
Start = Annotated[Any, make_union_validator(None, None, *_START_TYPES)]

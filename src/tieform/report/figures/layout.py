"""Snowball sampling and force-directed layout of a network for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tieform.analysis.metrics.graph import Graph, build_graph
from tieform.core.integer_sets import compute_union
from tieform.core.kernels import Array, kernel
from tieform.network.network import Network
from tieform.network.panel import decode_pairs
from tieform.network.ties import Ties

MAX_UNSAMPLED_AGENTS, SAMPLE_SIZE, NEIGHBOURS_PER_AGENT = 2500, 1000, 3
ITERATION_COUNT, GRADUAL_ITERATION_COUNT, GRAVITY = 120, 16, 0.05
ANCHOR_STIFFNESS = 0.3  # of the spring that holds an agent near its position in the previous frame
# The last iterations compute exact repulsion, up to MAX_EXACT_PAIRS pairs in total. In the earlier
# ones, a sample of REPELLER_COUNT agents carries all the mass.
MAX_EXACT_PAIRS, REPELLER_COUNT = 120_000_000, 250
PIVOT_COUNT = 16


@dataclass(frozen=True)
class Subgraph:
    """An induced subgraph. `ties` has two rows of indexes into `agents`, one column per pair."""

    agents: Array
    ties: Array


def count_sampled_agents(agent_count: int) -> int:
    """Return how many of `agent_count` agents `sample_subgraph` keeps."""
    return agent_count if agent_count <= MAX_UNSAMPLED_AGENTS else SAMPLE_SIZE


def sample_subgraph(
    network: Network, seed: int, roots: Sequence[int] | Array = (), max_root_share: float = 0.5
) -> Subgraph:
    """Return a small network whole, or else the subgraph induced by a snowball sample.

    The sample starts from the agents in `roots`, or else from the agent of highest degree. Roots
    fill at most `max_root_share` of it, which reserves the rest for their neighbourhood.
    """
    graph, rng = build_graph(network), np.random.default_rng(seed % 2**64)
    if graph.node_count <= MAX_UNSAMPLED_AGENTS:
        agents = np.arange(graph.node_count)
    else:
        roots = np.unique(np.array(roots, np.int64))
        if len(roots) > (max_root_count := int(max_root_share * SAMPLE_SIZE)):
            roots = rng.choice(roots, max_root_count, replace=False)
        agents = _sample_snowball(graph, roots.tolist(), rng)
    return induce_subgraph(network, agents)


def build_union(spells: Ties, agent_count: int) -> Network:
    """Return the undirected network of the pairs that have any of `spells`."""
    source, target = decode_pairs(compute_union(spells.encode_pairs(directed=False)))
    return Network(directed=False, node_count=agent_count, source=source, target=target)


def induce_subgraph(network: Network, agents: Array) -> Subgraph:
    """Return `agents` with the ties among them."""
    graph = build_graph(network)
    local_index = np.full(graph.node_count, -1, np.int32)
    local_index[agents] = np.arange(len(agents))
    adjacency = [local_index[_get_neighbours(graph, agent)] for agent in agents.tolist()]
    targets = [neighbours[neighbours > source] for source, neighbours in enumerate(adjacency)]
    sources = np.repeat(np.arange(len(agents)), [len(row) for row in targets])
    return Subgraph(agents, np.array([sources, np.concatenate([sources[:0], *targets])]))


def _get_neighbours(graph: Graph, agent: int) -> Array:
    return graph.neighbours[graph.offsets[agent] : graph.offsets[agent + 1]]


def _sample_snowball(graph: Graph, queue: list[int], rng: np.random.Generator) -> Array:
    """Add a few neighbours per agent, breadth first. Restart from the highest unvisited degree."""
    visited = np.zeros(graph.node_count, bool)
    visited[queue] = True
    degree = graph.degree
    counts_at_least = np.bincount(degree)[::-1].cumsum()[::-1]
    candidates = np.flatnonzero(degree >= np.flatnonzero(counts_at_least >= 2 * SAMPLE_SIZE)[-1])
    hubs = iter(candidates[np.argsort(-degree[candidates], kind="stable")])
    head = 0
    while len(queue) < SAMPLE_SIZE:
        if head == len(queue):
            added = np.array([next(hub for hub in hubs if not visited[hub])])
        else:
            neighbours = _get_neighbours(graph, queue[head])
            unvisited, head = neighbours[~visited[neighbours]], head + 1
            added = rng.choice(unvisited, min(len(unvisited), NEIGHBOURS_PER_AGENT), replace=False)
        visited[added] = True
        queue += added.tolist()
    return np.array(queue[:SAMPLE_SIZE])


def compute_layout(agent_count: int, ties: Array, seed: int) -> Array:
    """Return rows of x and y in [-1, 1], given `ties` as two rows of agent indexes.

    Ties attract, agents repel and gravity pulls to the centre. Isolates go in rows below the rest.
    """
    linked, endpoints = np.unique(ties.ravel(), return_inverse=True)
    isolates, positions = np.setdiff1d(np.arange(agent_count), linked), np.zeros((2, agent_count))
    if len(linked):
        relaxed = relax_layout(np.full((len(linked), 2), np.nan), endpoints.reshape(2, -1), seed)
        positions[:, linked] = _align_and_compress(relaxed.astype(float))
    row_capacity = max(8, 2.5 * agent_count**0.5)
    column_count, spacing = min(len(isolates), int(row_capacity)) or 1, 2 / row_capacity
    row, column = np.divmod(np.arange(len(isolates)), column_count)
    positions[0, isolates] = spacing * (column - (column_count - 1) / 2)
    positions[1, isolates] = positions[1].min() - spacing * (1.3 * row + 2)
    return _normalise(positions)


def relax_layout(initial: Array, ties: Array, seed: int, is_gradual: bool = False) -> Array:
    """Return the positions to which the forces move the agents, in the same units as `initial`.

    Args:
        initial: A row of x and y for each agent, which is NaN if it has no position yet.
        ties: Two rows of agent indexes.
        seed: The seed of the initial positions and of the sampled repulsion.
        is_gradual: Whether agents stay near `initial`, as between the frames of an animation.
    """
    if not (size := len(initial)):
        return initial
    source, target = np.hstack([ties, ties[::-1]]).astype(np.int32)  # as SciPy 1.13's paths need
    adjacency = csr_array((np.ones(len(source), np.float32), (source, target)), (size, size))
    degree = np.bincount(source, minlength=size).astype(np.float32)[:, None]
    mass = ((degree + 1) / (degree + 1).sum()).ravel()
    rng, radius = np.random.default_rng(seed % 2**64), float(np.sqrt(1 / GRAVITY))
    positions = _initialise_positions(adjacency, degree, rng) * (radius / 2)
    if (is_known := ~np.isnan(initial[:, :1])).any():  # the others start among their neighbours
        weights = adjacency @ is_known.astype(np.float32) + 0.1
        centroids = (adjacency @ np.nan_to_num(initial) + 0.1 * positions) / weights
        positions = np.where(is_known, initial, centroids).astype(np.float32)
    velocity = np.zeros_like(positions)
    count, first_speed = (
        (GRADUAL_ITERATION_COUNT, 1 / 30) if is_gradual else (ITERATION_COUNT, 1 / 4)
    )
    if not is_known.any() and (unfolded := _unfold_long_graph(adjacency)) is not None:
        positions, first_speed = unfolded * radius + 0.01 * positions, 1 / 150  # or it folds again
    max_speeds = np.geomspace(radius * first_speed, radius / 300, count).tolist()
    for iteration, max_speed in enumerate(max_speeds):
        is_exact = (count - iteration) * size**2 <= MAX_EXACT_PAIRS * count // ITERATION_COUNT
        weights = mass if is_exact else _resample_mass(mass, rng)
        repulsion = np.zeros((2, size), np.float32)
        _add_repulsion(positions[:, 0].copy(), positions[:, 1].copy(), weights, *repulsion)
        attraction = (adjacency @ positions - degree * positions) / (degree + 1)
        if is_gradual:
            attraction += ANCHOR_STIFFNESS * np.nan_to_num(initial - positions)
        velocity = 0.7 * velocity + 0.8 * (repulsion.T + attraction - GRAVITY * positions)
        velocity *= max_speed / np.maximum(np.hypot(*velocity.T), max_speed)[:, None]
        positions += velocity
    return positions


def _initialise_positions(adjacency: csr_array, degree: Array, rng: np.random.Generator) -> Array:
    """Smooth random positions over the neighbours, which brings communities together."""
    positions: Array = rng.standard_normal((len(degree), 2), np.float32)
    for _ in range(20):
        positions = (adjacency @ positions + positions) / (degree + 1)
    ranks = np.argsort(np.argsort(positions, axis=0, kind="stable"), axis=0)
    return (ranks / len(ranks) * 2 - 1 + rng.normal(0, 0.05, ranks.shape)).astype(np.float32)


def _unfold_long_graph(adjacency: csr_array) -> Array | None:
    """Return positions in [-1, 1] for a connected graph with long paths, and otherwise None.

    The forces alone cannot untangle a ring or a lattice. These positions are the first two
    principal components of the distances to PIVOT_COUNT agents that are far from each other.
    """
    from scipy.sparse.csgraph import dijkstra

    distances = [dijkstra(adjacency, indices=0, unweighted=True)]
    if not 2 * np.log2(len(distances[0]) + 1) < distances[0].max() < np.inf:
        return None
    while len(distances) < PIVOT_COUNT:
        pivot = np.min(distances, axis=0).argmax()
        distances.append(dijkstra(adjacency, indices=pivot, unweighted=True))
    centred = np.transpose(distances) - np.mean(distances, axis=1)
    components = np.linalg.svd(centred, full_matrices=False)[0][:, :2]
    positions: Array = (components / abs(components).max()).astype(np.float32)
    return positions


def _resample_mass(mass: Array, rng: np.random.Generator) -> Array:
    """Return a sparse, unbiased estimate of `mass` by systematic resampling."""
    counts = np.diff(np.floor(REPELLER_COUNT * mass.cumsum() + rng.random()), prepend=0)
    return (counts / REPELLER_COUNT).astype(np.float32)


@kernel
def _add_repulsion(x: Array, y: Array, mass: Array, force_x: Array, force_y: Array) -> None:
    """Add the repulsion from each agent with mass. A short-range term prevents overlaps."""
    softening, short_range = np.float32(1e-4), np.float32(100 / (len(x) + 100) ** 2)
    for i in np.flatnonzero(mass):
        source_x, source_y, weight = x[i], y[i], mass[i]
        for j in range(len(x)):
            dx, dy = x[j] - source_x, y[j] - source_y
            inverse_square = np.float32(1) / (dx * dx + dy * dy + softening)
            force = inverse_square * (weight + short_range * inverse_square)
            force_x[j] += force * dx
            force_y[j] += force * dy


def _align_and_compress(positions: Array) -> Array:
    """Rotate the principal axis to the horizontal, and compress the periphery radially."""
    positions -= positions.mean(axis=0)
    x, y = positions.T
    rotated = (x + 1j * y) * np.exp(-0.5j * np.arctan2(2 * x @ y, x @ x - y @ y))
    rotated /= np.sqrt(1 + abs(rotated) / np.median(abs(rotated)))
    return _normalise(np.array([rotated.real, rotated.imag]))


def _normalise(positions: Array) -> Array:
    centred = positions - (positions.max(axis=1) + positions.min(axis=1))[:, None] / 2
    return centred / (abs(centred).max() or 1)

"""Crossings told from forks by geometry alone."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.components import members
from vesselgraph.graph.ends import EndFrames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import kernel, lean_kernel

SCORER = Path(__file__).with_name("crossings.json")
MAX_ENDS = 6
# Vessels that cross at 10 degrees overlap for about this many widths.
MAX_OVERLAP_WIDTHS = 12


class Candidates(NamedTuple):
    """Places where two vessels may meet: junctions, and bridges between two forks.

    At a fork, the second vessel would end on the first, and its one end stands for its pair.
    """

    nodes: Ints  # (n, 2); twice the same node where there is no bridge
    bridges: Ints  # the segment between the nodes, or -1
    ends: Ints  # (n, MAX_ENDS): one vessel's pair, the other's pair, further ends, then -1
    sides: Ints  # (n, MAX_ENDS): which of the two vessels each end belongs to
    features: Floats


def crossing_candidates(graph: VesselGraph, frames: EndFrames, open_nodes: Bools) -> Candidates:
    """Find the candidates among the open nodes, and the likeliest two vessels through each."""
    degrees = np.where(open_nodes, graph.node_degrees, 0)
    source, target = graph.segment_nodes.T
    widest = np.zeros(graph.n_nodes)
    np.maximum.at(widest, graph.end_nodes, frames.widths)
    lengths, scales = graph.segment_lengths, np.minimum(widest[source], widest[target])
    chords = np.hypot(*(graph.node_coords[source] - graph.node_coords[target]).T)
    bridges = np.flatnonzero(
        (np.minimum(degrees[source], degrees[target]) >= 3)
        & (degrees[source] + degrees[target] - 2 <= MAX_ENDS)
        & (source != target)
        & (lengths <= MAX_OVERLAP_WIDTHS * scales)
        & (lengths**2 - chords**2 <= 4 * (scales + 1) ** 2)  # bowed by a width at most
    )
    hubs = np.flatnonzero((degrees >= 3) & (degrees <= MAX_ENDS))
    nodes = np.concatenate((graph.segment_nodes[bridges], np.column_stack((hubs, hubs))))
    bridges = np.concatenate((bridges, np.full(len(hubs), -1)))
    ends, sides = np.full((2, len(nodes), MAX_ENDS), -1)
    misfits = np.zeros((len(nodes), 2, 3))
    _pair_ends(
        nodes,
        bridges,
        *members(graph.end_nodes, graph.n_nodes),
        frames.coords,
        frames.directions,
        frames.widths,
        ends,
        sides,
        misfits,
    )
    return Candidates(nodes, bridges, ends, sides, _features(graph, frames, bridges, ends, misfits))


def _features(
    graph: VesselGraph, frames: EndFrames, bridges: Ints, ends: Ints, misfits: Floats
) -> Floats:
    """Scale-free descriptions of each candidate, with the wider vessel first."""
    four = ends[:, :4]
    widths = frames.widths[four] + 0.5
    wide, thin = (widths[:, 0] + widths[:, 1]) / 2, (widths[:, 2] + widths[:, 3]) / 2
    rows, cols = frames.directions[:, 0][four], frames.directions[:, 1][four]
    lone = four[:, 2] == four[:, 3]
    rows[lone, 3], cols[lone, 3] = -rows[lone, 2], -cols[lone, 2]
    axis_rows, axis_cols = rows[:, ::2] - rows[:, 1::2], cols[:, ::2] - cols[:, 1::2]
    norms = np.hypot(axis_rows, axis_cols) + 1e-9
    axis_rows, axis_cols = axis_rows / norms, axis_cols / norms
    sine = np.abs(axis_rows[:, 0] * axis_cols[:, 1] - axis_cols[:, 0] * axis_rows[:, 1])
    cosine = axis_rows[:, 0] * axis_rows[:, 1] + axis_cols[:, 0] * axis_cols[:, 1]
    # In a crossing, the thin vessel's ends leave on opposite sides of the wide one.
    sideways = axis_rows[:, :1] * cols[:, 2:] - axis_cols[:, :1] * rows[:, 2:]
    bridged = bridges >= 0
    overlap = bridged * graph.segment_lengths[bridges] / (wide + thin)
    swelling = bridged * np.log((frames.widths[2 * bridges] + 0.5) / wide)
    tips = graph.node_degrees[graph.end_nodes[four ^ 1]] == 1
    extents = np.log1p(np.minimum(graph.segment_lengths[four // 2] / widths, 20))
    # Vessels widen towards their source, so a branch that widens or heads there is no branch.
    pull = graph.segment_lengths * (frames.widths[::2] * frames.widths[1::2]) ** 2 + 1e-9
    source = np.repeat(pull, 2) @ frames.coords / (2 * pull.sum() + 1e-9)
    away = frames.coords[four[:, 2]] - source
    away /= np.hypot(*away.T)[:, None] + 1e-9
    outward = rows * away[:, :1] + cols * away[:, 1:]
    return np.column_stack(
        (
            lone,
            lone * outward[:, 2],
            lone * cosine * (outward[:, 0] - outward[:, 1]),
            lone * cosine * np.log(widths[:, 0] / widths[:, 1]),
            lone * np.log((frames.widths[four[:, 2] ^ 1] + 0.5) / thin),
            np.abs(outward[:, 0] - outward[:, 1]),
            np.abs(outward[:, 2] - outward[:, 3]),
            np.minimum(misfits.reshape(-1, 6), 3),
            np.log(wide / thin),
            sine,
            np.where(bridged, cosine, np.abs(cosine)),
            np.tanh(-8 * sideways[:, 0] * sideways[:, 1]),
            np.log1p(overlap),
            np.minimum(overlap * sine, 3),
            swelling,
            (ends[:, 4:] >= 0).sum(axis=1),
            tips[:, 2:].sum(axis=1),
            np.minimum(extents[:, 0], extents[:, 1]),
            np.minimum(extents[:, 2], extents[:, 3]),
            np.where(tips, extents, 3).min(axis=1),
        )
    )


@lean_kernel
def _misfit(
    coords: Floats, directions: Floats, widths: Floats, one: int, other: int
) -> tuple[float, float, float]:
    """How badly two ends fit one vessel: its bend, its sideways jump, and its change of width."""
    rise, run = directions[one, 0] - directions[other, 0], directions[one, 1] - directions[other, 1]
    norm = math.sqrt(rise * rise + run * run) + 1e-9
    down, across = coords[one, 0] - coords[other, 0], coords[one, 1] - coords[other, 1]
    scale = math.sqrt(down * down + across * across) + widths[one] + widths[other]
    return (
        2 * math.acos(min(norm / 2, 1.0)),
        2 * abs(down * run - across * rise) / (norm * scale),
        abs(math.log((widths[one] + 0.5) / (widths[other] + 0.5))),
    )


@kernel
def _pair_ends(
    nodes: Ints,
    bridges: Ints,
    node_ends: Ints,
    node_starts: Ints,
    coords: Floats,
    directions: Floats,
    widths: Floats,
    ends: Ints,
    sides: Ints,
    misfits: Floats,
) -> None:
    found, homes = np.empty(MAX_ENDS, np.int64), np.empty(MAX_ENDS, np.int64)
    costs = np.empty((MAX_ENDS, MAX_ENDS))
    for place in range(len(nodes)):
        count = 0
        for home in range(2 if bridges[place] >= 0 else 1):
            for index in range(
                node_starts[nodes[place, home]], node_starts[nodes[place, home] + 1]
            ):
                if node_ends[index] // 2 != bridges[place]:
                    found[count], homes[count] = node_ends[index], home
                    count += 1
        for i in range(count):
            for j in range(count):
                bend, jump, change = _misfit(coords, directions, widths, found[i], found[j])
                costs[i, j] = bend + jump + change
        # The cheapest two pairs, both running over the bridge if there is one.
        lowest, a, b, c, d = 1e9, 0, 1, 2, 3
        for i in range(count * count):
            p, q = i // count, i % count
            if p >= q or (bridges[place] >= 0 and homes[p] == homes[q]):
                continue
            if count == 3 and costs[p, q] < lowest:
                lowest, a, b, c, d = costs[p, q], p, q, 3 - p - q, 3 - p - q
            for j in range(i):
                r, s = j // count, j % count
                if r >= s or (bridges[place] >= 0 and homes[r] == homes[s]):
                    continue
                if p not in (r, s) and q not in (r, s) and costs[p, q] + costs[r, s] < lowest:
                    lowest, a, b, c, d = costs[p, q] + costs[r, s], p, q, r, s
        if c != d and widths[found[a]] + widths[found[b]] < widths[found[c]] + widths[found[d]]:
            a, b, c, d = c, d, a, b
        slot = 0
        for i in (a, b, c, d):
            ends[place, slot], sides[place, slot] = found[i], slot // 2
            slot += 1
        for i in range(count):
            if i not in (a, b, c, d):
                ends[place, slot] = found[i]
                sides[place, slot] = min(costs[i, c], costs[i, d]) < min(costs[i, a], costs[i, b])
                slot += 1
        for side in range(2 - (c == d)):
            one, other = ends[place, 2 * side], ends[place, 2 * side + 1]
            bend, jump, change = _misfit(coords, directions, widths, one, other)
            misfits[place, side, 0], misfits[place, side, 1] = bend, jump
            misfits[place, side, 2] = change

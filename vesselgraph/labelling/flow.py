"""Labels that make two trees, an artery and a vein, out of one tangle of vessels.

At each of its ends, a segment has a role for arteries and one for veins: absent, enters the node,
or leaves it. The nine pairs of roles are its states. Belief propagation weighs them against
`junction_costs`, which sees what pairwise links cannot: two vessels that flow into one junction
differ, and where they overlap for a stretch, one segment is both.
"""

from functools import cache

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    far_end,
    segment_of,
    side_of,
)
from vesselgraph.kernel import kernel
from vesselgraph.labelling.junction_costs import ABSENT, ENTERS, LEAVES, junction_costs, patterns_of
from vesselgraph.labelling.zone import companion_links, require_disc

ROUNDS = 14
INWARD_COST = 1.7
SHARED_COST = 0.65
SHARED_COST_PER_WIDTH = 0.6
# Patterns this much less likely than a node's best are not tried.
NEGLIGIBLE = 1e-5

_ARTERY_ROLE, _VEIN_ROLE = np.divmod(np.arange(9), 3)
_SIGNS = np.where(_ARTERY_ROLE != ABSENT, 1.0, 0.0) - np.where(_VEIN_ROLE != ABSENT, 1.0, 0.0)
_SHARED = (_ARTERY_ROLE != ABSENT) & (_VEIN_ROLE != ABSENT)
_CLASSES = np.column_stack((_SIGNS > 0, _SIGNS < 0, _SHARED)).astype(np.float64)
_FROM_OTHER_END = 3 * (-_ARTERY_ROLE % 3) + -_VEIN_ROLE % 3


def solve_flow(graph: VesselGraph, evidence: Array, *, companions: bool = True) -> Floats:
    """For each segment, the probabilities of artery, of vein, and of both overlapping.

    Parameters
    ----------
    graph : VesselGraph
        It needs a disc.
    evidence : array of shape (segments,)
        Each segment's own log odds of artery.
    companions : bool
        Let neighbours on circles around the disc tend to differ.

    Returns
    -------
    array of shape (segments, 3)
    """
    evidence = np.asarray(evidence, np.float64)
    if evidence.shape != (graph.n_segments,) or np.isnan(evidence).any():
        raise VesselGraphError(
            f"give one log odds, not NaN, for each of {graph.n_segments} segments"
        )
    priors = _priors(graph)
    junctions = [
        (ends, *_pairs(ends.shape[1]), np.exp(costs.min(axis=1, keepdims=True) - costs).copy())
        for ends, costs in junction_costs(graph)
        if len(ends)
    ]
    links, couplings = companion_links(graph)
    senders, receivers = links.ravel(), links[:, ::-1].ravel()
    strengths = np.repeat(np.tanh(couplings.clip(-20, 0) / 2), 2) if companions else 0.0
    pushes = np.zeros(len(senders))
    messages = np.full((2 * graph.n_segments, 9), 1 / 9)
    for turn in range(ROUNDS):
        log_odds = evidence + np.bincount(receivers, pushes, graph.n_segments)
        own = priors * np.exp(np.outer(log_odds.clip(-60, 60) / 2, _SIGNS))
        for nodes in junctions:
            _pass_junctions(nodes, own, messages, backwards=turn % 2 == 1)
        chances = (own * messages[1::2] * messages[::2, _FROM_OTHER_END]) @ _CLASSES
        chances /= chances.sum(axis=1, keepdims=True)
        # What a segment tells a companion leaves out what it heard from that companion.
        heard = np.exp(pushes.reshape(-1, 2)[:, ::-1].ravel() / 2)
        artery, vein, both = chances[senders].T
        artery, vein = artery / heard, vein * heard
        fresh = 2 * np.arctanh(strengths * (artery - vein) / (artery + vein + both))
        pushes = 0.6 * pushes + 0.4 * fresh  # damped, or neighbours would flip each other in turn
    result: Floats = chances
    return result


def _priors(graph: VesselGraph) -> Floats:
    """The weight of each segment's states, as seen from its target end."""
    disc, trunk = require_disc(graph), graph.trunk_width
    source, target = disc.distance(graph.node_coords)[graph.segment_nodes.T]
    outward = INWARD_COST * np.tanh((target - source) / (0.75 * disc.diameter))
    by_role = np.zeros((graph.n_segments, 3))
    by_role[:, ENTERS], by_role[:, LEAVES] = np.maximum(-outward, 0), np.maximum(outward, 0)
    # Only wide stretches hide a second vessel for long.
    widths = graph.segment_widths + trunk / 6
    hidden = SHARED_COST_PER_WIDTH * graph.segment_lengths / widths * (trunk / 3 / widths)
    sharing = np.where(_SHARED, SHARED_COST + hidden[:, None], 0)
    costs = by_role[:, _ARTERY_ROLE] + by_role[:, _VEIN_ROLE] + sharing
    priors: Floats = np.where(_CLASSES.any(axis=1), np.exp(-costs), 0)
    return priors


@cache
def _pairs(degree: int) -> tuple[Ints, Ints]:
    """The pairs of an artery and a vein pattern that leave no end empty, and their ends' states."""
    patterns = patterns_of(degree)
    states = 3 * patterns[:, None] + patterns
    is_full = (states != 3 * ABSENT + ABSENT).all(axis=2)
    return np.argwhere(is_full).copy(), states[is_full]


@kernel
def _pass_junctions(
    nodes: tuple[Ints, Ints, Ints, Floats], own: Floats, messages: Floats, backwards: bool
) -> None:
    """Update what each node tells its ends, summing over pairs of an artery and a vein pattern."""
    ends, pairs, states, weights = nodes
    count, degree = ends.shape
    heard, told = np.zeros((degree, 9)), np.zeros((degree, 9))
    for step in range(count):
        node = count - 1 - step if backwards else step
        for side in range(degree):
            end = ends[node, side]
            for state in range(9):
                opposite = _FROM_OTHER_END[state]
                alone = own[segment_of(end), state if side_of(end) else opposite]
                heard[side, state] = alone * messages[far_end(end), opposite] + 1e-30
                told[side, state] = 0
        for pair in range(len(pairs)):
            artery = weights[node, pairs[pair, 0]]
            weight = artery * weights[node, pairs[pair, 1]]
            if artery < NEGLIGIBLE or weight < NEGLIGIBLE**2:
                continue
            for side in range(degree):
                weight *= heard[side, states[pair, side]]
            for side in range(degree):
                told[side, states[pair, side]] += weight
        for side in range(degree):
            total = 1e-300
            for state in range(9):
                told[side, state] /= heard[side, state]
                total += told[side, state]
            for state in range(9):
                fresh = told[side, state] / total + 1e-7
                messages[ends[node, side], state] *= 0.3
                messages[ends[node, side], state] += 0.7 * fresh

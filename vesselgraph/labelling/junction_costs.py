"""How unlikely each way is in which one kind of vessel can pass a node."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.codes import BORDER
from vesselgraph.graph.components import components, members
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.labelling.zone import require_disc
from vesselgraph.scorer import probability

# What a segment end does for arteries, or for veins, with both taken to run away from the disc.
ABSENT, ENTERS, LEAVES = range(3)
MOST_ENDS = 6  # a larger node is a tangle, and constrains nothing

# Costs are minus log odds. Bends are in radians, and widths in logarithms.
MAIN_BEND = 1.5
BRANCH = 0.7
BRANCH_BEND = 1.6
EASY_BRANCH_ANGLE = 0.7
WIDENING = 3.0
NARROWING = 0.5  # of the main daughter
AGAINST_CONTINUATION = 0.3
ENDING_ON_ANOTHER = 2.8  # for a trunk; it falls with the width
STARTING_ON_ANOTHER = 1.2
START_IN_DISC = 1.0
START_AT_BORDER = 3.0
START_ELSEWHERE = 10.0
DISC_REACH = 1.15  # radii
DISC_DISCOUNT = 0.5  # geometry tells less where vessels turn out of the nerve
HALF_TRUSTED_SUPPORT = 0.3  # trunk widths of centreline behind a direction


def junction_costs(graph: VesselGraph) -> Iterator[tuple[Ints, Floats]]:
    """For the nodes of each degree: their ends, and each node's cost for each of `patterns_of`.

    The shapes are (nodes, degree) and (nodes, patterns). A tree goes on nearly straight, narrows,
    and starts in the disc or beyond the field.
    """
    disc, trunk, frames = require_disc(graph), graph.trunk_width, end_frames(graph)
    radii = disc.distance(graph.node_coords) / disc.radius
    outside = probability(5 * (radii - DISC_REACH))
    starting = START_IN_DISC + (START_ELSEWHERE - START_IN_DISC) * outside
    starting = np.where(graph.node_kinds == BORDER, np.minimum(starting, START_AT_BORDER), starting)
    support = frames.support / trunk + 1 / 6
    trust = support / (support + HALF_TRUSTED_SUPPORT)
    widths = np.log(frames.widths / trunk + 1 / 6)
    strands = components(2 * graph.n_segments, graph.pair_ends)
    node_ends, starts = members(graph.end_nodes, graph.n_nodes)

    for degree in range(1, MOST_ENDS + 1):
        nodes = np.flatnonzero(graph.node_degrees == degree)
        ends = node_ends[starts[nodes, None] + np.arange(degree)]
        # These have one entry for each node, entering end and leaving end.
        entry, exit_ = ends[:, :, None], ends[:, None]
        straightness = -(frames.directions[entry] * frames.directions[exit_]).sum(axis=-1)
        bends, sure = np.arccos(straightness.clip(-1, 1)), trust[entry] * trust[exit_]
        growth = sure * (widths[exit_] - widths[entry])
        passing = WIDENING * np.maximum(growth, 0)
        passing += np.where(strands[entry] != strands[exit_], AGAINST_CONTINUATION, 0)
        as_main = MAIN_BEND * sure * bends**2 + NARROWING * np.maximum(-growth, 0)
        as_branch = BRANCH + BRANCH_BEND * sure * np.maximum(bends - EASY_BRANCH_ANGLE, 0) ** 2

        patterns = patterns_of(degree)
        enters, leaves = patterns == ENTERS, patterns == LEAVES
        source, entered, left = enters.argmax(axis=1), enters.any(axis=1), leaves.any(axis=1)
        through = np.where(leaves, (passing + as_branch)[:, source], 0).sum(axis=2)
        through += np.where(leaves, (as_main - as_branch)[:, source], np.inf).min(axis=2)
        ending = ENDING_ON_ANOTHER + 0.8 * widths[ends][:, source] if degree > 1 else 0.0
        costs = np.select([entered & left, entered, left], [through, ending, starting[nodes, None]])
        costs *= np.where(radii[nodes, None] < DISC_REACH, DISC_DISCOUNT, 1)
        if degree > 1:
            costs[:, left & ~entered] += STARTING_ON_ANOTHER
        yield ends, costs


@cache
def patterns_of(degree: int) -> Ints:
    """The roles that a node's ends can have together: a tree is entered by at most one."""
    roles = product((ABSENT, ENTERS, LEAVES), repeat=degree)
    return np.array([pattern for pattern in roles if pattern.count(ENTERS) <= 1])

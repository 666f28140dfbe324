"""How much of its tree depends on each pixel of a vessel mask."""

import numpy as np
from scipy.spatial import KDTree

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import segment_of, side_of
from vesselgraph.graph.scene import Scene
from vesselgraph.tracing.pipeline import trace_maps

# A cut that severs this many trunk widths of vessel has a dependence of 1: about a small twig.
TWIG_WIDTHS = 5


def dependence(mask: Bools) -> Array:
    """`log2(1 + severed / twig)` on the centreline, falling to nothing just beyond the edge.

    `severed` is the length of vessel that a cut there would part from the rest of its tree. The
    edge counts for little, since a vessel can narrow and stay whole, and so that no loss gains by
    drawing it wider.
    """
    values = np.zeros(mask.shape, np.float32)
    try:
        graph = trace_maps(Scene((mask.shape[0], mask.shape[1])), vessels=mask, repair=False)
    except VesselGraphError:  # noise holds no tree, and one such target should not end a training
        return values
    if graph.n_segments:
        doublings = np.log2(1 + severed_lengths(graph) / (TWIG_WIDTHS * graph.trunk_width))
        distances, nearest = KDTree(graph.point_coords).query(np.argwhere(mask))
        radii = graph.point_widths[nearest] / 2 + 0.5
        values[mask] = doublings[nearest] * np.maximum(1 - (distances / radii) ** 2, 0)
    return values


def severed_lengths(graph: VesselGraph) -> Floats:
    """For each point, the length of the lesser part into which a cut there would part its tree.

    That needs no root, so it serves for a crop with no disc. A loop is opened where the flow
    through it meets.
    """
    segments, lengths = graph.point_segments, graph.segment_lengths
    arcs = graph.point_steps.cumsum()
    downstream = _lengths_fed(graph)[segments] + arcs[graph.offsets[segments + 1] - 1] - arcs
    whole = np.bincount(graph.segment_trees, lengths)[graph.segment_trees[segments]]
    severed: Floats = np.minimum(downstream, whole - downstream).clip(0)
    return severed


def _lengths_fed(graph: VesselGraph) -> Floats:
    """The length of all that lies beyond each segment's target, added up from the tips."""
    mothers, daughters = graph.pair_ends.T
    feeds = side_of(mothers) > side_of(daughters)  # from a target end into a source end
    parents = np.full(graph.n_segments, -1)
    parents[segment_of(daughters[feeds])] = segment_of(mothers[feeds])
    waiting = np.bincount(parents[parents >= 0], minlength=graph.n_segments)
    fed, ready = np.zeros(graph.n_segments), np.flatnonzero(waiting == 0).tolist()
    for segment in ready:
        if (parent := parents[segment]) >= 0:
            fed[parent] += fed[segment] + graph.segment_lengths[segment]
            waiting[parent] -= 1
            if waiting[parent] == 0:
                ready.append(parent)
    return fed

"""Adding to a graph the vessels that only another view of the eye shows."""

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.graph.components import components, spanning_forest
from vesselgraph.graph.editing import (
    concatenate,
    drop_unused_nodes,
    select_segments,
    split_segments,
)
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import neighbours
from vesselgraph.graph.numbering import segment_of
from vesselgraph.graph.trees import root_trees
from vesselgraph.tracing.continuations import find_continuations
from vesselgraph.visits.cropping import keep_points
from vesselgraph.visits.pairing import Pairing

_ANCHOR = "_anchor"  # a point array of the view: the same point in the base, or -1
# In units.
SNAP = 0.75  # a graft this near a node of the base joins that node
SHORTEST_GRAFT = 3.0  # less is only how two traces of one junction or tip differ


def graft(base: VesselGraph, view: VesselGraph, pairing: Pairing) -> VesselGraph:
    """Join the unpaired parts of `view` to `base`, and type the result.

    `pairing` lays the view on the base. Named arrays are kept where both graphs have them.
    """
    partners = pairing.theirs.points[pairing.partners]
    anchors = pairing.by_graph_point(np.where(pairing.paired, partners, -1))
    # Each part keeps one paired point at either end, by which it is anchored.
    kept = anchors[neighbours(view, 1)].min(axis=1) < 0
    anchors[view.end_points] = _at_nodes(view, anchors)[view.end_nodes]
    anchors = _snapped(base, anchors, SNAP * pairing.unit_px)
    parts = keep_points(view.replace(point_data={**view.point_data, _ANCHOR: anchors}), kept)
    parts = select_segments(parts, _worth_adding(base, parts, pairing.unit_px))
    # Trees that gained nothing are rooted anew too, since the disc and the field have changed.
    return root_trees(find_continuations(_attached(base, parts)))


def _at_nodes(graph: VesselGraph, anchors: Ints) -> Ints:
    """For each node, an anchor of one of its ends, or -1."""
    found = np.full(graph.n_nodes, -1)
    np.maximum.at(found, graph.end_nodes, anchors[graph.end_points])
    return found


def _snapped(base: VesselGraph, anchors: Ints, reach_px: float) -> Ints:
    """Anchors, moved to the nearer end of their segment where that is within reach."""
    ends = base.end_points.reshape(-1, 2)[base.point_segments[anchors]]
    gaps = np.linalg.norm(base.point_coords[ends] - base.point_coords[anchors, None], axis=2)
    nearer = ends[np.arange(len(ends)), gaps.argmin(axis=1)]
    return np.where((anchors >= 0) & (gaps.min(axis=1) < reach_px), nearer, anchors)


def _worth_adding(base: VesselGraph, parts: VesselGraph, unit_px: float) -> Bools:
    """By segment: whether its part is long, lies beyond the base, or closes a gap in it."""
    anchors = parts.point_data[_ANCHOR][parts.end_points]
    loose = anchors < 0
    # A part is what hangs together away from the base.
    links = np.column_stack(
        (segment_of(np.flatnonzero(loose)), parts.n_segments + parts.end_nodes[loose])
    )
    groups = components(parts.n_segments + parts.n_nodes, links)[: parts.n_segments]
    lengths = np.bincount(groups, parts.segment_lengths)[groups]
    apart = np.bincount(groups[segment_of(np.flatnonzero(~loose))], minlength=len(groups)) == 0
    chosen: Bools = (lengths >= SHORTEST_GRAFT * unit_px) | apart[groups]

    free_tips = base.end_points[base.node_degrees[base.end_nodes] == 1]
    anchors = anchors.reshape(-1, 2)
    bridges = ~chosen & (anchors >= 0).all(axis=1) & np.isin(anchors, free_tips).any(axis=1)
    trees = base.segment_trees[base.point_segments[anchors[bridges]]]
    chosen[bridges] = spanning_forest(base.n_segments, trees)[1]
    return chosen


def _attached(base: VesselGraph, parts: VesselGraph) -> VesselGraph:
    """One untyped graph, in which each anchored node of the parts is a node of the base."""
    anchors = _at_nodes(parts, parts.point_data[_ANCHOR])
    point_nodes = np.full(base.n_points, -1)
    point_nodes[base.end_points] = base.end_nodes
    cuts = np.unique(anchors[(anchors >= 0) & (point_nodes[anchors] < 0)])
    point_nodes[cuts] = base.n_nodes + np.arange(len(cuts))
    base, _ = split_segments(
        base, cuts, np.arange(len(cuts)), base.point_coords[cuts], base.point_widths[cuts] / 2 + 1
    )
    joined = concatenate([base, parts])
    nodes = np.arange(joined.n_nodes)
    nodes[base.n_nodes :][anchors >= 0] = point_nodes[anchors[anchors >= 0]]
    segment_nodes, coords = nodes[joined.segment_nodes], joined.point_coords.copy()
    coords[joined.end_points] = joined.node_coords[segment_nodes.ravel()]
    return drop_unused_nodes(joined.replace(segment_nodes=segment_nodes, point_coords=coords))

"""One vessel map to bare centreline geometry."""

import numpy as np

from vesselgraph.arrays import Bools, Floats
from vesselgraph.graph.components import run_starts
from vesselgraph.graph.editing import contract_segments, dissolve_nodes, select_segments
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.polylines import outer_points
from vesselgraph.graph.scene import Scene
from vesselgraph.kernel import kernel
from vesselgraph.tracing.centrelines import refine_centrelines
from vesselgraph.tracing.pixel_paths import trace_paths
from vesselgraph.tracing.sampling import Levels, inscribed_radius
from vesselgraph.tracing.thinning import skeleton_of

# Forks closer than this many vessel radii are one junction.
MERGE_RADII = 1.3


def trace_layer(
    lines: Bools, vessels: Levels, *, prune: bool = True, fill_pinholes: bool = False
) -> VesselGraph:
    """Thin and trace `lines`, and measure along them in `vessels`. The graph is not yet typed.

    Components and loops are kept, except that `fill_pinholes` drops loops around holes
    narrower than the vessel.
    """
    coords, offsets = trace_paths(skeleton_of(lines), vessels, prune=prune)
    tips = coords.take(outer_points(offsets), axis=0)
    _, first, nodes = np.unique(
        tips[:, 0] * (lines.shape[1] + 1) + tips[:, 1], return_index=True, return_inverse=True
    )
    scene, widths = Scene((lines.shape[0], lines.shape[1])), np.ones(len(coords))
    nodes = nodes.reshape(-1, 2)
    graph = VesselGraph.from_paths(scene, tips[first], nodes, offsets, coords, widths)
    radii = _radii(vessels, graph.node_coords)
    if prune:
        source, target = graph.segment_nodes.T
        between_forks = np.minimum(graph.node_degrees[source], graph.node_degrees[target]) >= 3
        short = graph.segment_lengths <= MERGE_RADII * np.maximum(radii[source], radii[target]) + 1
        graph = contract_segments(graph, between_forks & short)
        radii = _radii(vessels, graph.node_coords)
    if fill_pinholes and (pinholes := _pinholes(graph, radii)).any():
        graph = dissolve_nodes(select_segments(graph, ~pinholes))
        radii = _radii(vessels, graph.node_coords)
    return refine_centrelines(graph, vessels, radii)


def _pinholes(graph: VesselGraph, radii: Floats) -> Bools:
    """The longer side of each loop that is too tight to be two vessels."""
    source, target = np.minimum(*graph.segment_nodes.T), np.maximum(*graph.segment_nodes.T)
    lengths = graph.segment_lengths
    tight = lengths <= 4 * np.maximum(radii[source], radii[target]) + 4
    order = (tight & (graph.node_degrees[source] > 2)).nonzero()[0]
    links = source * graph.n_nodes + target
    order = order[np.lexsort((lengths[order], links[order]))]
    pinholes = np.zeros(graph.n_segments, bool)
    pinholes[order] = ~run_starts(links[order]) | (source == target)[order]
    return pinholes


@kernel
def _radii(vessels: Levels, coords: Floats) -> Floats:
    radii = np.empty(len(coords))
    for node in range(len(coords)):
        row, col = int(coords[node, 0] + 0.5), int(coords[node, 1] + 0.5)
        radii[node] = inscribed_radius(vessels, row, col)
    return radii

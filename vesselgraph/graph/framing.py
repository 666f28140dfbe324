"""Centrelines kept inside the picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools, Floats
from vesselgraph.graph.codes import BORDER, ENDPOINT
from vesselgraph.graph.editing import part_strands, resample, select_segments
from vesselgraph.graph.numbering import inward_step
from vesselgraph.graph.trees import pin_starts, root_trees

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


def keep_inside(graph: VesselGraph) -> VesselGraph:
    """End vessels on the outermost pixels, at `border` nodes. A bend beyond them is pressed in."""
    last = np.subtract(graph.shape, 1.0)
    outside = _outside(graph.point_coords, last)
    if not outside.any():
        return graph
    beyond = graph.sum_by_segment(~outside) == 0
    if beyond.any():
        return keep_inside(root_trees(pin_starts(part_strands(select_segments(graph, ~beyond)))))
    # Of each run of points outside, only the first and the last are left.
    kept = ~(outside & np.roll(outside, 1) & np.roll(outside, -1))
    kept[graph.end_points] = True
    coords, node_coords = graph.point_coords.copy(), graph.node_coords.copy()
    cut = np.flatnonzero(outside[graph.end_points] & (graph.node_degrees[graph.end_nodes] == 1))
    for end in cut.tolist():
        # A tip goes back to the first of its points that lies outside.
        step = inward_step(end)
        tip = point = graph.end_points[end]
        while outside[point + step]:
            point += step
            kept[point] = False
        inner, outer = coords[point + step], coords[point]
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.nanmin((outer.clip(0, last) - inner) / (outer - inner))
        coords[tip] = node_coords[graph.end_nodes[end]] = inner + share * (outer - inner)
    kinds = graph.node_kinds.copy()
    tips = graph.end_nodes[cut]
    kinds[tips[kinds[tips] == ENDPOINT]] = BORDER
    return resample(
        graph,
        np.flatnonzero(kept),
        np.append(0, kept.cumsum())[graph.offsets],
        point_coords=coords[kept].clip(0, last),
        point_measured=(graph.point_measured & ~outside)[kept],
        node_coords=node_coords.clip(0, last),
        node_kinds=kinds,
    )


def _outside(coords: Floats, last: Floats) -> Bools:
    rows, cols = coords.T
    outside: Bools = (rows < 0) | (rows > last[0]) | (cols < 0) | (cols > last[1])
    return outside

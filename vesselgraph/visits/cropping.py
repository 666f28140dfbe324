"""Cutting a graph down to some of its points."""

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.graph.editing import part_strands, select_segments, split_segments
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.trees import root_trees

_KEPT = "_kept"  # a point array that rides along while segments are cut


def crop(graph: VesselGraph, kept: Bools) -> VesselGraph:
    """A valid graph of the stretches of vessel whose points are all `kept`."""
    return root_trees(keep_points(graph, kept))


def keep_points(graph: VesselGraph, kept: Bools) -> VesselGraph:
    """Cut segments at the last kept points, and drop the rest. Nodes are not typed again."""
    if kept.all():
        return graph
    last_kept = kept & ~(np.roll(kept, 1) & np.roll(kept, -1))
    last_kept[graph.end_points] = False
    cuts = np.flatnonzero(last_kept)
    marked = graph.replace(point_data={**graph.point_data, _KEPT: kept})
    split, _ = split_segments(
        marked, cuts, np.arange(len(cuts)), graph.point_coords[cuts], np.zeros(len(cuts))
    )
    point_data = dict(split.point_data)
    whole = split.sum_by_segment(~point_data.pop(_KEPT)) == 0
    return part_strands(select_segments(split.replace(point_data=point_data), whole))

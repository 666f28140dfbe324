"""Walks along the flow. They follow continuations, and so never turn at a crossing.

Each function is also a method of the graph: `graph.upstream(segment)`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.choices import require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import LABELS, Label
from vesselgraph.graph.ids import Ids, checked_id, segment_mask
from vesselgraph.graph.polylines import nearest_line, spans
from vesselgraph.graph.scene import checked_place

if TYPE_CHECKING:
    import pandas as pd

    from vesselgraph.graph.model import VesselGraph


def nearest(graph: VesselGraph, row: float, col: float, label: Label | None = None) -> int:
    """The id of the segment whose centreline passes nearest to a place.

    Parameters
    ----------
    graph : VesselGraph
    row, col : float
    label : {"artery", "vein", "unknown"}, optional
        Look only among these.

    Returns
    -------
    int
    """
    among = np.flatnonzero(labelled(graph, label))
    if not len(among):
        raise VesselGraphError(f"the graph has no {label or 'vessel'} segment")
    place = checked_place((row, col), "the place")
    return int(nearest_line(graph.point_coords, graph.offsets, among, *place))


def nearest_node(graph: VesselGraph, row: float, col: float) -> int:
    """The id of the node nearest to a place.

    Parameters
    ----------
    graph : VesselGraph
    row, col : float

    Returns
    -------
    int
    """
    if not graph.n_nodes:
        raise VesselGraphError("the graph has no node")
    return int(np.hypot(*(graph.node_coords - checked_place((row, col), "the place")).T).argmin())


def upstream(graph: VesselGraph, segment: int) -> Ints:
    """The ids from the start of a segment's tree to that segment, in order.

    Parameters
    ----------
    graph : VesselGraph
    segment : int

    Returns
    -------
    int array
        It begins at the disc if the segment is `rooted`.

    Examples
    --------
    >>> import vesselgraph as vg
    >>> artery, vein = np.zeros((2, 60, 60), bool)
    >>> artery[28:33, 5:55] = vein[5:55, 28:33] = True
    >>> graph = vg.from_masks(artery=artery, vein=vein, disc=vg.Disc(30, 5, 6))
    >>> way = graph.upstream(graph.nearest(30, 50))
    >>> graph.segments.label[way].tolist()
    ['artery', 'artery']
    """
    way = [checked_id(segment, graph.n_segments, "segment")]
    while (parent := graph.lineage.parents[way[-1]]) >= 0:
        way.append(parent)
    return np.array(way[::-1], np.int64)


def downstream(graph: VesselGraph, segment: int) -> Ints:
    """The ids of a segment and of all that it feeds, each after its parent.

    Parameters
    ----------
    graph : VesselGraph
    segment : int

    Returns
    -------
    int array
    """
    segment, lineage = checked_id(segment, graph.n_segments, "segment"), graph.lineage
    rank = lineage.ranks[segment]
    return lineage.order[rank : rank + lineage.sizes[segment]].copy()


def profile(graph: VesselGraph, ids: Ids) -> pd.DataFrame:
    """The points of some segments in the order of the flow, each point once.

    Parameters
    ----------
    graph : VesselGraph
    ids : segment ids or bool mask
        Such as those of `upstream` or `arcade`. Their order does not matter.

    Returns
    -------
    DataFrame
        By point id: `distance_px` along the vessels from the start of the tree, `row`, `col`,
        `width_px`, `measured` and `segment`.
    """
    import pandas as pd

    chosen, lineage = segment_mask(graph, ids), graph.lineage
    segments = lineage.order[chosen[lineage.order]]
    parents, first = lineage.parents[segments], graph.offsets[segments]
    # A segment's first point is its parent's last.
    first = np.where((parents >= 0) & chosen[parents], first + 1, first)
    points, offsets = spans(first, graph.offsets[segments + 1] - 1)
    rows, cols = graph.point_coords.take(points, axis=0).T
    columns = {
        "distance_px": graph.point_distances[points],
        "row": rows,
        "col": cols,
        "width_px": graph.point_widths[points],
        "measured": graph.point_measured[points],
        "segment": segments.repeat(np.diff(offsets)),
    }
    return pd.DataFrame(columns, index=pd.Index(points, name="point"), copy=False)


def labelled(graph: VesselGraph, label: Label | None) -> Bools:
    """The segments of one label, or all of them."""
    if label is None:
        return np.ones(graph.n_segments, bool)
    require_choice("label", label, LABELS)
    chosen: Bools = graph.segment_labels == LABELS.index(label)
    return chosen

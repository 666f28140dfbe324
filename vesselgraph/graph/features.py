"""A graph as the arrays that graph neural networks take."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.choices import require_choice
from vesselgraph.graph.codes import KINDS, LABELS
from vesselgraph.graph.numbering import segment_of

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

Vertices = Literal["junctions", "segments"]


def to_arrays(graph: VesselGraph, vertices: Vertices = "junctions") -> dict[str, Any]:
    """Arrays for a graph neural network, under the names that PyTorch Geometric uses.

    Every graph gives the same features, in pixels and not scaled. Rows are in order of id.

    Parameters
    ----------
    graph : VesselGraph
    vertices : {"junctions", "segments"}
        The graph's nodes, with segments as edges; or its segments, with continuations as edges.

    Returns
    -------
    dict
        `edge_index` (int64, 2 by edges, along the flow); `x`, `edge_attr` and `pos` (float32);
        and `x_names` and `edge_attr_names`, the names of the columns.

    Examples
    --------
    >>> import vesselgraph as vg
    >>> artery, vein = np.zeros((2, 60, 60), bool)
    >>> artery[28:33, 5:55] = vein[5:55, 28:33] = True
    >>> arrays = vg.from_masks(artery=artery, vein=vein).to_arrays("segments")
    >>> arrays["edge_index"].shape, arrays["edge_attr_names"]
    ((2, 2), ['probability', 'main'])
    """
    require_choice("vertices", vertices, get_args(Vertices))
    of_edges: dict[str, Array]
    if vertices == "junctions":
        edges, places = graph.segment_nodes, graph.node_coords
        of_vertices, of_edges = _of_nodes(graph), _of_segments(graph)
    else:
        edges = segment_of(graph.pair_ends)
        places = graph.point_coords[(graph.offsets[:-1] + graph.offsets[1:] - 1) // 2]
        of_vertices = _of_segments(graph)
        of_edges = {"probability": graph.pair_probability, "main": graph.pair_main}
    return {
        "edge_index": np.array(edges.T, order="C"),
        "x": np.column_stack(list(of_vertices.values())).astype(np.float32),
        "edge_attr": np.column_stack(list(of_edges.values())).astype(np.float32),
        "pos": places.astype(np.float32),
        "x_names": list(of_vertices),
        "edge_attr_names": list(of_edges),
    }


def _of_nodes(graph: VesselGraph) -> dict[str, Array]:
    kinds = {kind: graph.node_kinds == code for code, kind in enumerate(KINDS)}
    return {**kinds, "degree": graph.node_degrees}


def _of_segments(graph: VesselGraph) -> dict[str, Array]:
    source, target = graph.node_coords[graph.segment_nodes.T]
    return {
        **{label: graph.segment_labels == code for code, label in enumerate(LABELS)},
        "confidence": graph.segment_confidence,
        "length_px": graph.segment_lengths,
        "chord_px": np.hypot(*(target - source).T),
        "width_px": graph.segment_widths,
        "generation": graph.segment_generations,
        "rooted": graph.segment_rooted,
        "distance_px": graph.point_distances[graph.offsets[:-1]],
    }

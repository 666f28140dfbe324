"""The rules that every finished graph keeps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import BIFURCATION, BORDER, CROSSING, ENDPOINT, KINDS, LABELS
from vesselgraph.graph.numbering import segment_of
from vesselgraph.graph.schema import ARRAYS, NAMED_ARRAYS
from vesselgraph.graph.tables import COLUMNS

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


def check(graph: VesselGraph) -> None:
    """Raise VesselGraphError naming the first rule that the graph breaks."""
    check_arrays(graph)
    degrees, kinds = graph.node_degrees, graph.node_kinds
    on_ring = np.zeros(graph.n_nodes, bool)
    on_ring[graph.segment_nodes[np.equal(*graph.segment_nodes.T), 0]] = True
    _require(degrees > 0, "every node has a segment")
    _require(
        ~np.isin(kinds, (ENDPOINT, BORDER)) | (degrees == 1) | (on_ring & (degrees == 2)),
        "an endpoint has one segment end, unless it anchors a ring",
    )
    _require(
        ~np.isin(kinds, (BIFURCATION, CROSSING)) | (degrees >= 3),
        "a junction has three or more segment ends",
    )
    _require(
        np.bincount(graph.pair_ends[graph.pair_main].ravel()) <= 1,
        "an end is in at most one main continuation",
    )
    _require(
        (graph.point_coords >= -0.5) & (graph.point_coords <= np.subtract(graph.shape, 0.5)),
        "every point lies inside the picture",
    )
    _require(not has_cycle(graph), "no cycle runs along the flow")


def has_cycle(graph: VesselGraph) -> bool:
    """Whether continuations lead from a segment, through others, back into it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = np.ones(len(graph.pair_ends)), tuple(segment_of(graph.pair_ends).T)
    flow = coo_array(links, shape=(graph.n_segments, graph.n_segments))
    return bool(connected_components(flow, connection="strong")[0] < graph.n_segments)


def check_arrays(graph: VesselGraph) -> None:
    """The rules that make the arrays safe to index, which unfinished graphs keep too."""
    for name, (_, element) in ARRAYS.items():
        array = getattr(graph, name)
        columns = (2,) if name.endswith(("coords", "nodes", "ends")) else ()
        _require(array.shape == (_count(graph, element), *columns), f"{name} has the right shape")
        _require(np.isfinite(array), f"{name} is finite")
    check_named_arrays(graph)
    _require(
        graph.offsets[0] == 0 and graph.offsets[-1] == graph.n_points, "offsets span the points"
    )
    _require(np.diff(graph.offsets) >= 2, "a segment has two or more points")
    _within(graph.segment_nodes, graph.n_nodes - 1, "segment_nodes")
    _within(graph.pair_ends, 2 * graph.n_segments - 1, "pair_ends")
    _within(graph.node_kinds, len(KINDS) - 1, "node_kinds")
    _within(graph.segment_labels, len(LABELS) - 1, "segment_labels")
    _within(graph.segment_confidence, 1, "segment_confidence")
    _within(graph.pair_probability, 1, "pair_probability")
    _require(graph.point_widths > 0, "widths are positive")
    _require(
        np.abs(graph.point_coords[graph.end_points] - graph.node_coords[graph.end_nodes]) < 1e-6,
        "a segment starts and ends at its nodes",
    )
    _require(np.equal(*graph.end_nodes[graph.pair_ends].T), "continued ends share a node")
    _require(np.not_equal(*graph.pair_ends.T), "an end does not continue into itself")


def check_named_arrays(graph: VesselGraph) -> None:
    for attribute, element in NAMED_ARRAYS.items():
        for name, array in getattr(graph, attribute).items():
            described = f"the {element} array {name!r}"
            _require(isinstance(name, str), f"{described} is named by a string")
            _require(name not in COLUMNS[element], f"{described} is not named like a column")
            _require(not array.dtype.hasobject, f"{described} holds numbers or text, not objects")
            _require(
                array.shape[:1] == (_count(graph, element),), f"{described} has a row per {element}"
            )


def _count(graph: VesselGraph, element: str) -> int:
    counts = {"node": graph.n_nodes, "segment": graph.n_segments, "point": graph.n_points}
    return (counts | {"offset": graph.n_segments + 1, "pair": len(graph.pair_ends)})[element]


def _within(values: Array, highest: int, name: str) -> None:
    _require((values >= 0) & (values <= highest), f"{name} lies between 0 and {highest}")


def _require(holds: Any, rule: str) -> None:
    if not np.all(holds):
        raise VesselGraphError(f"the graph breaks a rule: {rule}")

"""To and from networkx, and to skan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import KINDS, LABELS
from vesselgraph.graph.components import best_of_each
from vesselgraph.graph.drawing import to_masks
from vesselgraph.graph.invariants import check_arrays
from vesselgraph.graph.numbering import (
    source_end,
)
from vesselgraph.graph.tables import COLUMNS, FLOW_COLUMNS, SIDES

if TYPE_CHECKING:
    import networkx as nx

    from vesselgraph.graph.model import VesselGraph

POINT_ATTRIBUTES = ("path", "widths_px", "measured", "point_data")


def to_networkx(graph: VesselGraph) -> nx.MultiGraph:
    import networkx as nx

    continuations = graph.continuations.to_dict("records")
    multigraph = nx.MultiGraph(scene=graph.scene, continuations=continuations)
    multigraph.graph["derived"] = sorted(FLOW_COLUMNS["segment"].keys() - graph.segment_data.keys())
    multigraph.add_nodes_from(graph.nodes.to_dict("index").items())
    multigraph.add_edges_from(
        (edge["source"], edge["target"], segment, edge) for segment, edge in _edges(graph).items()
    )
    return multigraph


def to_forest(graph: VesselGraph) -> nx.DiGraph:
    import networkx as nx

    # Each segment has a vertex at its target, and each tree one more where it starts.
    parents, count = graph.segment_parents, graph.n_segments
    starts = np.flatnonzero(parents < 0)
    strands = graph.end_strands[source_end(starts)]
    _, first, shared = np.unique(strands, return_index=True, return_inverse=True)
    nodes = np.append(graph.segment_nodes[:, 1], graph.segment_nodes[starts[first], 0])
    sources = parents.copy()
    sources[starts] = count + shared
    # Of the vertices at one node, the one that most leaves keeps its id.
    kept = best_of_each(nodes, np.bincount(sources, minlength=len(nodes)))
    ids = np.full(len(nodes), -1)
    ids[kept] = nodes[kept]
    ids[ids < 0] = graph.n_nodes + np.arange(len(nodes) - len(kept))

    forest, rows = nx.DiGraph(scene=graph.scene), graph.nodes.to_dict("index")
    named = sorted(zip(ids.tolist(), nodes.tolist(), strict=True))
    forest.add_nodes_from((vertex, rows[node] | {"node": node}) for vertex, node in named)
    forest.add_edges_from(
        (int(ids[sources[segment]]), int(ids[segment]), edge | {"segment": segment})
        for segment, edge in _edges(graph).items()
    )
    return forest


def _edges(graph: VesselGraph) -> dict[int, dict[str, Any]]:
    """By segment, its row of the table and its points."""
    edges: dict[int, dict[str, Any]] = graph.segments.to_dict("index")
    for segment, attributes in edges.items():
        span = slice(*graph.offsets[segment : segment + 2])
        attributes |= {
            "path": graph.point_coords[span],
            "widths_px": graph.point_widths[span],
            "measured": graph.point_measured[span],
            "point_data": {name: array[span] for name, array in graph.point_data.items()},
        }
    return edges


def from_networkx(network: nx.MultiGraph) -> VesselGraph:
    """Read back what `to_networkx` gave, with any changed attributes and removed edges.

    Ids are renumbered in order. Node kinds are taken as they stand: after removing edges,
    `tracing.find_continuations` types the junctions again.

    Parameters
    ----------
    network : networkx.MultiGraph

    Returns
    -------
    VesselGraph

    Raises
    ------
    VesselGraphError
        If attributes are missing, or break a rule of the graph.
    """
    try:
        graph = _read_networkx(network)
    except (KeyError, TypeError, ValueError) as error:
        raise VesselGraphError(
            f"this is not a graph as `to_networkx` writes it: {error!r}"
        ) from error
    check_arrays(graph)
    return graph


def to_skan(graph: VesselGraph) -> Any:
    import skan
    from skimage.morphology import skeletonize

    if not graph.n_segments:
        raise VesselGraphError("skan cannot hold an empty graph")
    lines = to_masks(graph.replace(point_widths=np.full(graph.n_points, 1.5))).vessels
    return skan.Skeleton(skeletonize(lines))


def _read_networkx(multigraph: nx.MultiGraph) -> VesselGraph:
    from vesselgraph.graph.model import VesselGraph

    node_ids = {node: index for index, node in enumerate(n for n, d in multigraph.degree if d)}
    nodes = [multigraph.nodes[node] for node in node_ids]
    keyed = sorted(multigraph.edges(keys=True, data=True), key=lambda edge: edge[2])
    segment_ids = {edge[2]: index for index, edge in enumerate(keyed)}
    edges = [edge[3] for edge in keyed]
    pairs = [
        pair
        for pair in multigraph.graph["continuations"]
        if pair["segment_a"] in segment_ids and pair["segment_b"] in segment_ids
    ]
    ends = [
        source_end(segment_ids[pair[f"segment_{which}"]]) + SIDES.index(pair[f"end_{which}"])
        for pair in pairs
        for which in "ab"
    ]
    derived = multigraph.graph.get("derived", ())
    return VesselGraph(
        multigraph.graph["scene"],
        node_coords=np.reshape([(node["row"], node["col"]) for node in nodes], (-1, 2)),
        node_kinds=np.array([KINDS.index(node["kind"]) for node in nodes]),
        segment_nodes=np.reshape([node_ids[e[side]] for e in edges for side in SIDES], (-1, 2)),
        segment_labels=np.array([LABELS.index(edge["label"]) for edge in edges]),
        segment_confidence=np.array([edge["confidence"] for edge in edges]),
        offsets=np.cumsum([0, *(len(edge["path"]) for edge in edges)]),
        point_coords=_joined(edges, "path").reshape(-1, 2),
        point_widths=_joined(edges, "widths_px"),
        point_measured=_joined(edges, "measured"),
        pair_ends=np.reshape(ends, (-1, 2)),
        pair_probability=np.array([pair["probability"] for pair in pairs]),
        pair_main=np.array([pair["main"] for pair in pairs]),
        node_data=_named(nodes, COLUMNS["node"]),
        segment_data=_named(edges, (*COLUMNS["segment"], *POINT_ATTRIBUTES, *derived)),
        point_data={
            name: _joined([edge["point_data"] for edge in edges], name)
            for name in (edges[0]["point_data"] if edges else ())
        },
    )


def _joined(records: list[Mapping[str, Any]], name: str) -> Array:
    return np.concatenate([record[name] for record in records] or [np.empty(0)])


def _named(records: list[Mapping[str, Any]], known: Iterable[str]) -> dict[str, Array]:
    names = dict.fromkeys(name for record in records for name in record if name not in known)
    return {name: np.array([record[name] for record in records]) for name in names}

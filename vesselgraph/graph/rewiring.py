"""Edits of what continues into what. The trees that they touch may turn; no other does.

Each function is also a method of the graph: `graph.make_fork(node)`. A junction that was set here
is marked in the node array `edited`, and no later operation types it again.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import ARTERY, CROSSING, LABELS, VEIN
from vesselgraph.graph.editing import (
    add_continuations,
    contract_segments,
    dissolve_nodes,
    drop_unused_nodes,
    resample,
    select_continuations,
)
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.history import recorded, tracked
from vesselgraph.graph.ids import Ids, checked_id, checked_ids
from vesselgraph.graph.intersections import insert_crossings
from vesselgraph.graph.numbering import segment_of, side_of
from vesselgraph.graph.trees import pin_starts, root_trees

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

EDITED = "edited"
_BRIDGE = "in the bridge"  # a point array, while `join` works


def make_fork(graph: VesselGraph, node: int) -> VesselGraph:
    """Make all ends at a junction one tree. Labels stay.

    Parameters
    ----------
    graph : VesselGraph
    node : int
        A junction's id.

    Returns
    -------
    VesselGraph
    """
    node = checked_id(node, graph.n_nodes, "node")
    ends = _junction_ends(graph, node)
    if _strands_at(graph, ends) == {frozenset(ends.tolist())}:
        return graph
    edited = _paired(_opened(graph, [node]), node, [ends])
    return recorded(graph, edited, "make_fork", node=node)


def make_crossing(
    graph: VesselGraph, node: Ids, through: Iterable[int] | None = None
) -> VesselGraph:
    """Make a junction a crossing of two vessels, or pair a crossing's ends another way.

    Parameters
    ----------
    graph : VesselGraph
    node : int, or two
        A junction's id; or those of two with a segment between them, which shrinks away.
    through : segment ids, optional
        The segments there that are one of the vessels. The rest are the other. By default, the
        arteries if veins meet them, or else the ends that run straightest; a crossing stays.

    Returns
    -------
    VesselGraph

    Examples
    --------
    >>> import vesselgraph as vg
    >>> mask = np.zeros((60, 60), bool)
    >>> mask[28:33, 5:55] = mask[5:55, 28:33] = True
    >>> graph = vg.from_masks(vessels=mask)
    >>> node, left, top = graph.nearest_node(30, 30), graph.nearest(30, 9), graph.nearest(9, 30)
    >>> trees = graph.make_crossing(node, through=[left, top]).segments.tree
    >>> bool(trees[left] == trees[top])
    True
    """
    nodes = np.unique(checked_ids(node, graph.n_nodes, "node")).tolist()
    if len(nodes) not in (1, 2):
        raise VesselGraphError(f"a crossing is made of one junction or two, not {len(nodes)}")
    ends = np.sort(np.concatenate([_junction_ends(graph, one) for one in nodes]))
    bridge = _segment_between(graph, nodes)
    ends = ends[~bridge[segment_of(ends)]]
    if through is None:
        first = _one_vessel(graph, ends)
    else:
        through = checked_ids(through, graph.n_segments, "segment").tolist()
        first = np.isin(segment_of(ends), through)
        if first.all() or not first.any() or not np.isin(through, segment_of(ends)).all():
            there = np.unique(segment_of(ends)).tolist()
            raise VesselGraphError(f"`through` takes some, not all, of the segments {there}")
    if len(nodes) == 1 and graph.node_kinds[nodes[0]] == CROSSING:
        wanted = {frozenset(ends[first].tolist()), frozenset(ends[~first].tolist())}
        if through is None or _strands_at(graph, ends) == wanted:
            return graph
    merged = contract_segments(_opened(graph, nodes), bridge)
    ends = np.flatnonzero(merged.end_nodes == nodes[0])  # the same ends, perhaps renumbered
    edited = _paired(merged, nodes[0], [ends[first], ends[~first]])
    return recorded(graph, edited, "make_crossing", node=nodes, through=through)


def join(graph: VesselGraph, tip: int, other: int) -> VesselGraph:
    """Join two tips of one label by a straight line, whose widths count as not measured.

    Their segments become one. It crosses any vessel that lies in the way.

    Parameters
    ----------
    graph : VesselGraph
    tip, other : int
        The ids of two nodes with one end each.

    Returns
    -------
    VesselGraph
        Renumbered: see `ids_from`.
    """
    nodes = [checked_id(node, graph.n_nodes, "node") for node in (tip, other)]
    if nodes[0] == nodes[1] or (graph.node_degrees[nodes] != 1).any():
        raise VesselGraphError(f"two tips are needed, each with one end: nodes {nodes} are not")
    ends = np.array([np.argmax(graph.end_nodes == node) for node in nodes])
    one, another = (LABELS[code] for code in graph.segment_labels[segment_of(ends)])
    if one != another:
        raise VesselGraphError(f"one tip is {one} and the other {another}: relabel one first")
    edited = drop_unused_nodes(dissolve_nodes(*_extended(_opened(graph, nodes), *ends.tolist())))
    point_data = dict(edited.point_data)
    bridge = point_data.pop(_BRIDGE)
    edited = insert_crossings(edited.replace(point_data=point_data), bridge)
    return recorded(graph, root_trees(edited), "join", tip=nodes[0], other=nodes[1])


def _junction_ends(graph: VesselGraph, node: int) -> Ints:
    if graph.node_degrees[node] < 3:
        raise VesselGraphError(f"node {node} is no junction: it has fewer than three ends")
    return np.flatnonzero(graph.end_nodes == node)


def _segment_between(graph: VesselGraph, nodes: list[int]) -> Bools:
    """The shortest segment between two nodes, and none for one node."""
    chosen = np.zeros(graph.n_segments, bool)
    if len(nodes) == 2:
        between = np.flatnonzero((np.sort(graph.segment_nodes, axis=1) == nodes).all(axis=1))
        if not len(between):
            raise VesselGraphError(f"no segment runs between nodes {nodes}")
        chosen[between[graph.segment_lengths[between].argmin()]] = True
    return chosen


def _strands_at(graph: VesselGraph, ends: Ints) -> set[frozenset[int]]:
    strands = graph.end_strands[ends]
    return {frozenset(ends[strands == strand].tolist()) for strand in strands}


def _one_vessel(graph: VesselGraph, ends: Ints) -> Bools:
    """The arteries among veins; or else the pair that, with the best pair left, bends least."""
    labels = graph.segment_labels[segment_of(ends)]
    arteries: Bools = labels == ARTERY
    if arteries.any() and VEIN in labels:
        return arteries
    directions = end_frames(graph).directions[ends]
    bends = {
        pair: directions[pair[0]] @ directions[pair[1]]
        for pair in combinations(range(len(ends)), 2)
    }

    def total_bend(pair: tuple[int, int]) -> float:
        rest = combinations(set(range(len(ends))) - set(pair), 2)
        return float(bends[pair] + min((bends[others] for others in rest), default=0))

    return np.isin(np.arange(len(ends)), min(bends, key=total_bend))


def _opened(graph: VesselGraph, nodes: list[int]) -> VesselGraph:
    """Drop the continuations at some nodes. Trees that start elsewhere will still start there."""
    there = np.isin(graph.end_nodes, nodes)
    return select_continuations(pin_starts(tracked(graph), ~there), ~there[graph.pair_ends[:, 0]])


def _paired(graph: VesselGraph, node: int, strands: list[Ints]) -> VesselGraph:
    pairs = np.array([pair for ends in strands for pair in pairwise(ends)]).reshape(-1, 2)
    edited = edited_nodes(graph) | (np.arange(graph.n_nodes) == node)
    graph = graph.replace(node_data={**graph.node_data, EDITED: edited})
    return root_trees(add_continuations(graph, pairs, np.ones(len(pairs))))


def edited_nodes(graph: VesselGraph) -> Bools:
    """The junctions that were set by hand."""
    marks = graph.node_data.get(EDITED, np.zeros(graph.n_nodes, bool))
    # A user's own array of that name is no such mark.
    return marks if marks.dtype == bool and marks.ndim == 1 else np.zeros(graph.n_nodes, bool)


def _extended(graph: VesselGraph, end: int, goal: int) -> tuple[VesselGraph, Bools]:
    """Draw one end on, in steps of a pixel, to the node of another. Also gives that node."""
    tip, far = graph.end_points[[end, goal]]
    count = int(np.hypot(*(graph.point_coords[far] - graph.point_coords[tip]))) + 2
    repeats = np.where(np.arange(graph.n_points) == tip, count, 1)
    points = np.arange(graph.n_points).repeat(repeats)
    bridge = points == tip
    first, last = (tip, far) if side_of(end) else (far, tip)
    coords, widths = graph.point_coords.take(points, axis=0), graph.point_widths[points]
    coords[bridge] = np.linspace(graph.point_coords[first], graph.point_coords[last], count)
    widths[bridge] = np.linspace(graph.point_widths[first], graph.point_widths[last], count)
    nodes = graph.end_nodes.copy()
    nodes[end] = nodes[goal]
    longer = resample(
        graph,
        points,
        np.where(graph.offsets > tip, graph.offsets + count - 1, graph.offsets),
        point_coords=coords,
        point_widths=widths,
        point_measured=graph.point_measured[points] & ~bridge,
        segment_nodes=nodes.reshape(-1, 2),
    )
    longer = longer.replace(point_data={**longer.point_data, _BRIDGE: bridge})
    joint = np.arange(graph.n_nodes) == nodes[goal]
    return add_continuations(longer, np.array([[end, goal]]), np.ones(1)), joint

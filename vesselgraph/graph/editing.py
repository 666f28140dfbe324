"""Structural edits. Each carries labels, named arrays and surviving continuations along.

None of them types nodes again: finish with `trees.root_trees` or `tracing.find_continuations`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.chains import openings, walk_chains
from vesselgraph.graph.components import best_of_each, run_starts, spanning_forest
from vesselgraph.graph.ids import Ids, id_mask, segment_mask
from vesselgraph.graph.numbering import (
    far_end,
    inward_step,
    segment_of,
    source_end,
)
from vesselgraph.graph.polylines import spans
from vesselgraph.graph.scene import Scene
from vesselgraph.graph.schema import ARRAYS, ARRAYS_OF, NAMED_ARRAYS, sealed
from vesselgraph.kernel import kernel

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


def select_segments(graph: VesselGraph, keep: Ids) -> VesselGraph:
    """Keep the chosen segments, and the nodes that they use.

    Parameters
    ----------
    graph : VesselGraph
    keep : segment ids or bool mask

    Returns
    -------
    VesselGraph
        With ids renumbered in order.
    """
    kept = segment_mask(graph, keep).nonzero()[0]
    if len(kept) == graph.n_segments:
        return graph
    return _rearranged(graph, kept, source_end(kept)[:, None] + (0, 1))


def drop_unused_nodes(graph: VesselGraph) -> VesselGraph:
    used = graph.node_degrees > 0
    renumbered = (np.cumsum(used) - 1)[graph.segment_nodes]
    return _taken(graph, {"node": used.nonzero()[0]}, segment_nodes=renumbered)


def flip_segments(graph: VesselGraph, flip: Bools) -> VesselGraph:
    """Swap source and target of the chosen segments."""
    if not flip.any():
        return graph
    ends = np.arange(2 * graph.n_segments).reshape(-1, 2)
    return _rearranged(graph, np.arange(len(ends)), np.where(flip[:, None], far_end(ends), ends))


def contract_segments(graph: VesselGraph, chosen: Ids) -> VesselGraph:
    """Shrink the chosen segments to nodes at their middles. One that closes a loop stays.

    Parameters
    ----------
    graph : VesselGraph
    chosen : segment ids or bool mask

    Returns
    -------
    VesselGraph
    """
    candidates = np.flatnonzero(segment_mask(graph, chosen))
    if not len(candidates):
        return graph
    groups, joins = spanning_forest(graph.n_nodes, graph.segment_nodes[candidates])
    shrunk = candidates[joins]
    coords, merged = _merge_nodes(
        graph.node_coords, graph.point_coords, graph.offsets, graph.segment_nodes, groups, shrunk
    )
    keep = np.ones(graph.n_segments, bool)
    keep[shrunk] = False
    graph = graph._adopt(node_coords=coords, segment_nodes=merged[graph.segment_nodes])
    return select_segments(graph, keep)


@kernel
def _merge_nodes(
    nodes: Floats, points: Floats, offsets: Ints, segment_nodes: Ints, groups: Ints, shrunk: Ints
) -> tuple[Floats, Ints]:
    """Move each group's first node to the mean middle of its segments. Also gives that node."""
    firsts, merged = np.full(len(nodes), -1), np.full(len(nodes), -1)
    for node, group in enumerate(groups):
        if firsts[group] < 0:
            firsts[group] = node
        merged[node] = firsts[group]
    coords, counts = nodes.copy(), np.zeros(len(nodes))
    for segment in shrunk:
        node, twice = merged[segment_nodes[segment, 0]], offsets[segment] + offsets[segment + 1] - 1
        counts[node] += 1
        for axis in range(2):
            middle = (points[twice // 2, axis] + points[(twice + 1) // 2, axis]) / 2
            coords[node, axis] += (middle - coords[node, axis]) / counts[node]
    return coords, merged


def dissolve_nodes(graph: VesselGraph, chosen: Ids | None = None) -> VesselGraph:
    """Join the two segments at each (chosen) node of degree two. A ring keeps one node.

    A joined segment takes the named arrays of its longest piece. Segments of different labels
    are not joined: each gets a node of its own.

    Parameters
    ----------
    graph : VesselGraph
    chosen : node ids or bool mask, optional
        By default, all nodes.

    Returns
    -------
    VesselGraph
    """
    joints = graph.node_degrees == 2
    if chosen is not None:
        joints &= id_mask(chosen, graph.n_nodes, "node")
    ends = joints[graph.end_nodes].nonzero()[0]
    ends = ends[graph.end_nodes[ends] != graph.end_nodes[far_end(ends)]]
    if not len(ends):
        return graph
    one, other = ends[graph.end_nodes[ends].argsort(kind="stable")].reshape(-1, 2).T
    labels = graph.segment_labels
    if (unlike := labels[segment_of(one)] != labels[segment_of(other)]).any():
        graph, one, other = _detach(graph, other[unlike]), one[~unlike], other[~unlike]
    partner = np.full(2 * graph.n_segments, -1)
    partner[one], partner[other] = other, one
    entries, chains = walk_chains(partner, openings(partner))
    opens, closes = run_starts(chains), run_starts(chains[::-1])[::-1]
    # A later piece leaves out the point that it shares with the piece before it.
    starts = graph.end_points[entries] + np.where(opens, 0, inward_step(entries))
    points, offsets = spans(starts, graph.end_points[far_end(entries)])
    outer = np.column_stack((entries[opens], far_end(entries[closes])))
    longest = segment_of(entries[best_of_each(chains, graph.segment_lengths[segment_of(entries)])])
    offsets = np.concatenate((offsets[:-1][opens], offsets[-1:]))
    return _rebuild(graph, longest, outer, graph.end_nodes[outer], points, offsets)


def part_strands(graph: VesselGraph) -> VesselGraph:
    """Give each end a node of its own, where a junction has no continuation left."""
    unpaired = graph.node_degrees > 1
    unpaired[graph.end_nodes[graph.pair_ends[:, 0]]] = False
    ends = np.flatnonzero(unpaired[graph.end_nodes])
    if not len(ends):
        return graph
    return _detach(graph, np.delete(ends, np.unique(graph.end_nodes[ends], return_index=True)[1]))


def split_segments(
    graph: VesselGraph, points: Ints, nodes: Ints, coords: Floats, clearance: Floats
) -> tuple[VesselGraph, Ints]:
    """Cut segments at new nodes. The two sides of each cut continue into each other.

    Parameters
    ----------
    graph : VesselGraph
    points : int array of shape (cuts,)
        Distinct points, none of them the first or last of its segment.
    nodes : int array of shape (cuts,)
        The row of `coords` for each cut. Cuts may share one. Its id will be `graph.n_nodes`
        more.
    coords : array of shape (new nodes, 2)
        Where the new nodes lie.
    clearance : array of shape (cuts,)
        Points within so many pixels of a cut stop counting as measured.

    Returns
    -------
    graph, ends : VesselGraph, int array of shape (cuts, 2)
        The new graph, and the two ends at each cut.
    """
    segments = graph.point_segments[points]
    spacing = graph.segment_lengths[segments] / (np.diff(graph.offsets)[segments] - 1)
    reach = (clearance / np.maximum(spacing, 0.1)).astype(np.int64)
    measured = graph.point_measured.copy()
    first, last = graph.end_points.reshape(-1, 2)[segments].T
    measured[spans(np.maximum(points - reach, first), np.minimum(points + reach, last))[0]] = False

    all_ends, cuts = np.arange(2 * graph.n_segments), np.full(len(points), -1)
    bounds = np.concatenate((graph.end_points, points, points))
    order = np.argsort(bounds, kind="stable")
    pieces = bounds[order].reshape(-1, 2)
    old_ends = np.concatenate((all_ends, cuts, cuts))[order].reshape(-1, 2)
    end_nodes = np.concatenate((graph.end_nodes, np.tile(graph.n_nodes + nodes, 2)))[order]
    sides = np.argsort(order)[len(all_ends) :].reshape(2, -1).T

    def padded(array: Array) -> Array:
        blank = np.nan if array.dtype.kind == "f" else np.zeros((), array.dtype)
        return np.concatenate((array, np.full((len(coords), *array.shape[1:]), blank, array.dtype)))

    grown = graph.replace(
        node_coords=np.concatenate((graph.node_coords, coords)),
        node_kinds=padded(graph.node_kinds),
        node_data={name: padded(array) for name, array in graph.node_data.items()},
        point_measured=measured,
    )
    origins = graph.point_segments[pieces[:, 0]]
    split = _rebuild(grown, origins, old_ends, end_nodes.reshape(-1, 2), *spans(*pieces.T))
    return add_continuations(split, sides, np.ones(len(sides))), sides


def add_continuations(graph: VesselGraph, ends: Ints, probability: Floats) -> VesselGraph:
    """Add pairs of ends, none of them main until the trees are rooted."""
    return graph.replace(
        pair_ends=np.concatenate((graph.pair_ends, ends)),
        pair_probability=np.concatenate((graph.pair_probability, probability)),
        pair_main=np.concatenate((graph.pair_main, np.zeros(len(ends), bool))),
    )


def select_continuations(graph: VesselGraph, keep: Bools) -> VesselGraph:
    return _taken(graph, {"pair": keep.nonzero()[0]})


def resample(graph: VesselGraph, points: Ints, offsets: Ints, **changes: Array) -> VesselGraph:
    """Give every segment new points, each a copy of one of `points` apart from new `changes`."""
    return _taken(graph, {"point": points}, **changes, offsets=offsets)


def concatenate(graphs: Sequence[VesselGraph]) -> VesselGraph:
    """Put graphs of one image side by side, unconnected, with the named arrays that all have."""
    if len(graphs) == 1:
        return graphs[0]
    starts = np.cumsum([(0, 0, 0), *((g.n_nodes, g.n_segments, g.n_points) for g in graphs)], 0)
    nodes, segments, points = starts.T
    parts = {name: [getattr(graph, name) for graph in graphs] for name in ARRAYS}
    parts["offsets"] = [[0], *(g.offsets[1:] + points[k] for k, g in enumerate(graphs))]
    parts["segment_nodes"] = [g.segment_nodes + nodes[k] for k, g in enumerate(graphs)]
    parts["pair_ends"] = [g.pair_ends + source_end(segments[k]) for k, g in enumerate(graphs)]
    named = {
        attribute: {
            name: np.concatenate([getattr(graph, attribute)[name] for graph in graphs])
            for name in getattr(graphs[0], attribute)
            if all(name in getattr(graph, attribute) for graph in graphs)
        }
        for attribute in NAMED_ARRAYS
    }
    return graphs[0].replace(**{name: np.concatenate(parts[name]) for name in ARRAYS}, **named)


def rescale(
    graph: VesselGraph, scale: float, origin: tuple[float, float], scene: Scene
) -> VesselGraph:
    """Move a graph into another image, where a point lies at `origin + scale * (row, col)`.

    Parameters
    ----------
    graph : VesselGraph
    scale : float
        Pixels of the new image per pixel of the old. Widths scale too.
    origin : (row, col)
        Where the old image's first pixel lies in the new.
    scene : Scene
        The new image's.

    Returns
    -------
    VesselGraph
    """
    return graph.replace(
        scene=scene,
        node_coords=graph.node_coords * scale + origin,
        point_coords=graph.point_coords * scale + origin,
        point_widths=graph.point_widths * scale,
    )


def _detach(graph: VesselGraph, ends: Ints) -> VesselGraph:
    """Move some ends to copies of their nodes, where they continue into nothing."""
    nodes = graph.end_nodes.copy()
    copies = np.append(np.arange(graph.n_nodes), nodes[ends])
    nodes[ends] = graph.n_nodes + np.arange(len(ends))
    graph = _taken(graph, {"node": copies}, segment_nodes=nodes.reshape(-1, 2))
    return select_continuations(graph, ~np.logical_or(*np.isin(graph.pair_ends, ends).T))


def _taken(graph: VesselGraph, rows: dict[str, Ints], **arrays: Array) -> VesselGraph:
    """A graph of some rows of each element's arrays, apart from the new `arrays` given."""
    named = {}
    for element, chosen in rows.items():
        for name in ARRAYS_OF[element]:
            if name not in arrays:
                arrays[name] = getattr(graph, name).take(chosen, axis=0)
        if data := getattr(graph, f"{element}_data", None):
            named[f"{element}_data"] = {key: sealed(data[key].take(chosen, axis=0)) for key in data}
    graph = graph._adopt(**arrays)
    return graph.replace(**named) if named else graph


def _rearranged(graph: VesselGraph, segments: Ints, ends: Ints) -> VesselGraph:
    """Some whole segments, each running from the first of its `ends` to the second."""
    points, offsets = spans(*graph.end_points[ends].T)
    return _rebuild(graph, segments, ends, graph.end_nodes[ends], points, offsets)


def _rebuild(
    graph: VesselGraph, segments: Ints, ends: Ints, nodes: Ints, points: Ints, offsets: Ints
) -> VesselGraph:
    """New segments from rows of the old graph. `ends` holds the old end of each new one, or -1."""
    coords = graph.point_coords.take(points, axis=0)
    used, nodes = _attach_to_nodes(coords, offsets, nodes, graph.node_coords)
    rows = {"node": used.nonzero()[0], "segment": segments, "point": points}
    arrays = {"point_coords": coords, "segment_nodes": nodes, "offsets": offsets}
    if len(graph.pair_ends):
        new_ends = np.full(2 * graph.n_segments + 1, -1)
        new_ends[ends.ravel()] = np.arange(ends.size)
        pairs = new_ends[graph.pair_ends]
        rows["pair"] = (np.minimum(*pairs.T) >= 0).nonzero()[0]
        arrays["pair_ends"] = pairs.take(rows["pair"], axis=0)
    return _taken(graph, rows, **arrays)


@kernel
def _attach_to_nodes(
    coords: Floats, offsets: Ints, nodes: Ints, node_coords: Floats
) -> tuple[Bools, Ints]:
    """Move each segment's ends onto its nodes. Gives which nodes are used, and their new ids."""
    used = np.zeros(len(node_coords), np.bool_)
    for segment in range(len(nodes)):
        for side, point in enumerate((offsets[segment], offsets[segment + 1] - 1)):
            node = nodes[segment, side]
            coords[point, 0], coords[point, 1] = node_coords[node, 0], node_coords[node, 1]
            used[node] = True
    new_ids, count = np.empty(len(used), np.int64), 0
    for node in range(len(used)):
        new_ids[node] = count
        count += 1 if used[node] else 0
    renumbered = np.empty((len(nodes), 2), np.int64)
    for segment in range(len(nodes)):
        for side in range(2):
            renumbered[segment, side] = new_ids[nodes[segment, side]]
    return used, renumbered

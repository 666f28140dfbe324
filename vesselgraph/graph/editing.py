"""Structural edits. Each carries labels, named arrays and surviving continuations along.

None of them types nodes again: finish with `trees.root_trees` or `tracing.find_continuations`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.chains import openings, walk_chains
from vesselgraph.graph.components import best_of_each, spanning_forest
from vesselgraph.graph.ids import Ids, id_mask, segment_mask
from vesselgraph.graph.numbering import (
    far_end,
    inward_step,
    segment_of,
    source_end,
    target_end,
)
from vesselgraph.graph.polylines import spans
from vesselgraph.graph.scene import Scene
from vesselgraph.graph.schema import ARRAYS, ARRAYS_OF, NAMED_ARRAYS, sealed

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
    kept = np.flatnonzero(segment_mask(graph, keep))
    if len(kept) == graph.n_segments:
        return graph
    ends = np.column_stack((source_end(kept), target_end(kept)))
    points, offsets = spans(*graph.end_points[ends].T)
    return _rebuild(graph, kept, ends, graph.segment_nodes[kept], points, offsets)


def drop_unused_nodes(graph: VesselGraph) -> VesselGraph:
    used = graph.node_degrees > 0
    renumbered = (np.cumsum(used) - 1)[graph.segment_nodes]
    return graph.replace(**_take(graph, "node", np.flatnonzero(used)), segment_nodes=renumbered)


def flip_segments(graph: VesselGraph, flip: Bools) -> VesselGraph:
    """Swap source and target of the chosen segments."""
    if not flip.any():
        return graph
    ends = np.arange(2 * graph.n_segments).reshape(-1, 2)
    ends = np.where(flip[:, None], far_end(ends), ends)
    points, offsets = spans(*graph.end_points[ends].T)
    return _rebuild(graph, np.arange(len(ends)), ends, graph.end_nodes[ends], points, offsets)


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
    twice = graph.offsets[shrunk] + graph.offsets[shrunk + 1] - 1
    middles = (graph.point_coords[twice // 2] + graph.point_coords[(twice + 1) // 2]) / 2
    shrunk_groups = groups[graph.segment_nodes[shrunk, 0]]
    counts = np.bincount(shrunk_groups, minlength=graph.n_nodes)[groups, None]
    sums = np.column_stack([np.bincount(shrunk_groups, axis, graph.n_nodes) for axis in middles.T])
    first = np.unique(groups, return_index=True)[1]
    keep = np.ones(graph.n_segments, bool)
    keep[shrunk] = False
    merged = graph.replace(
        node_coords=np.where(counts, sums[groups] / np.maximum(counts, 1), graph.node_coords),
        segment_nodes=first[groups][graph.segment_nodes],
    )
    return select_segments(merged, keep)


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
    joints[graph.segment_nodes[np.equal(*graph.segment_nodes.T), 0]] = False
    if chosen is not None:
        joints &= id_mask(chosen, graph.n_nodes, "node")
    ends = np.flatnonzero(joints[graph.end_nodes])
    if not len(ends):
        return graph
    one, other = ends[np.argsort(graph.end_nodes[ends], kind="stable")].reshape(-1, 2).T
    labels = graph.segment_labels
    if (unlike := labels[segment_of(one)] != labels[segment_of(other)]).any():
        graph, one, other = _detach(graph, other[unlike]), one[~unlike], other[~unlike]
    partner = np.full(2 * graph.n_segments, -1)
    partner[one], partner[other] = other, one
    entries, chains = walk_chains(partner, openings(partner))
    opens = np.diff(chains, prepend=-1) != 0
    closes = np.append(opens[1:], True)
    # A later piece leaves out the point that it shares with the piece before it.
    starts = graph.end_points[entries] + np.where(opens, 0, inward_step(entries))
    points, offsets = spans(starts, graph.end_points[far_end(entries)])
    outer = np.column_stack((entries[opens], far_end(entries[closes])))
    longest = segment_of(entries[best_of_each(chains, graph.segment_lengths[segment_of(entries)])])
    offsets = np.append(offsets[:-1][opens], len(points))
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
    return graph.replace(**_take(graph, "pair", np.flatnonzero(keep)))


def resample(graph: VesselGraph, points: Ints, offsets: Ints, **changes: Any) -> VesselGraph:
    """Give every segment new points, each a copy of one of `points` apart from `changes`."""
    return graph.replace(**_take(graph, "point", points) | changes, offsets=offsets)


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
    copies = _take(graph, "node", np.append(np.arange(graph.n_nodes), nodes[ends]))
    nodes[ends] = graph.n_nodes + np.arange(len(ends))
    graph = graph.replace(**copies, segment_nodes=nodes.reshape(-1, 2))
    return select_continuations(graph, ~np.logical_or(*np.isin(graph.pair_ends, ends).T))


def _take(graph: VesselGraph, element: str, rows: Ints) -> dict[str, Any]:
    taken: dict[str, Any] = {
        name: sealed(getattr(graph, name).take(rows, axis=0)) for name in ARRAYS_OF[element]
    }
    if (attribute := f"{element}_data") in NAMED_ARRAYS:
        named = getattr(graph, attribute)
        taken[attribute] = {name: sealed(named[name].take(rows, axis=0)) for name in named}
    return taken


def _rebuild(
    graph: VesselGraph, segments: Ints, ends: Ints, nodes: Ints, points: Ints, offsets: Ints
) -> VesselGraph:
    """New segments from rows of the old graph. `ends` holds the old end of each new one, or -1."""
    used = np.zeros(graph.n_nodes, bool)
    used[nodes] = True
    arrays = _take(graph, "node", used.nonzero()[0]) | _take(graph, "segment", segments)
    arrays |= _take(graph, "point", points)
    arrays |= {"segment_nodes": used.cumsum()[nodes] - 1, "offsets": offsets}
    if len(graph.pair_ends):
        new_ends = np.full(2 * graph.n_segments + 1, -1)
        new_ends[ends.ravel()] = np.arange(ends.size)
        pairs = new_ends[graph.pair_ends]
        alive = (np.minimum(*pairs.T) >= 0).nonzero()[0]
        arrays |= _take(graph, "pair", alive) | {"pair_ends": pairs.take(alive, axis=0)}
    coords = arrays["point_coords"]
    coords.setflags(write=True)
    coords[offsets[:-1]] = graph.node_coords.take(nodes[:, 0], axis=0)
    coords[offsets[1:] - 1] = graph.node_coords.take(nodes[:, 1], axis=0)
    sealed(coords)
    return graph.replace(**arrays)

"""Export to SWC, the tree format of morphology tools."""

from __future__ import annotations

import os
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.atomic import atomic_path
from vesselgraph.graph.codes import LABELS, ROOT
from vesselgraph.graph.numbering import (
    far_end,
    inward_step,
    segment_of,
    source_end,
)

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

FIRST_TYPE = 10  # the lower structure types name parts of a neuron


def write_swc(graph: VesselGraph, path: str | os.PathLike[str]) -> None:
    """Write each tree as an SWC tree of all its centreline points, in pixels.

    x is the column, y the row and z zero. The type is 10 for unknown, 11 for an artery and 12 for
    a vein. SWC holds only trees of one type, so a loop is left open where it closes, and a new
    root starts where the label changes. Vessels that cross are not joined.

    Parameters
    ----------
    graph : VesselGraph
    path : path
    """
    points, parents = _samples(graph)
    table = np.column_stack(
        (
            np.arange(1, len(points) + 1),
            FIRST_TYPE + graph.segment_labels[graph.point_segments[points]],
            graph.point_coords[points, ::-1],
            graph.point_widths[points] / 2,
            parents,
        )
    )
    types = ", ".join(f"{FIRST_TYPE + code} {label}" for code, label in enumerate(LABELS))
    header = f"vesselgraph, in pixels. Types: {types}\nid type x y z radius parent"
    with atomic_path(path) as partial:
        np.savetxt(partial, table, fmt="%d %d %.3f %.3f 0 %.3f %d", header=header)


def _samples(graph: VesselGraph) -> tuple[Ints, Ints]:
    """The point that each sample shows and the id of its parent, with parents first."""
    partners: list[list[int]] = [[] for _ in graph.end_nodes]
    for upstream, downstream in graph.pair_ends.tolist():
        if (
            graph.segment_labels[segment_of(upstream)]
            == graph.segment_labels[segment_of(downstream)]
        ):
            partners[upstream].append(downstream)
            partners[downstream].append(upstream)
    is_fed = np.isin(np.arange(graph.n_segments), segment_of(graph.pair_ends[:, 1]))
    at_disc = graph.node_kinds[graph.segment_nodes[:, 0]] == ROOT

    points: list[int] = []
    parents: list[int] = []
    written = np.zeros(graph.n_segments, bool)
    for start in np.lexsort((-graph.segment_widths, is_fed, ~at_disc)).tolist():
        waiting = deque([(source_end(start), -1)])
        while waiting:
            end, parent = waiting.popleft()
            if written[segment_of(end)]:
                continue
            written[segment_of(end)] = True
            span = range(*graph.offsets[segment_of(end) :][:2])[:: inward_step(end)]
            first = len(points) + 1
            points += span if parent < 0 else span[1:]  # the parent is the shared point
            parents += [parent, *range(first, len(points))]
            waiting += [(other, len(points)) for other in partners[far_end(end)]]
            waiting += [(other, first if parent < 0 else parent) for other in partners[end]]
    return np.array(points, np.int64), np.array(parents, np.int64)

"""Vessels of known geometry, as masks and as exact graphs."""

import numpy as np
from scipy.spatial import cKDTree

from vesselgraph.graph.codes import LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene


def line(start, stop, step=1.0):
    """Points about `step` apart from one (row, col) to another."""
    count = max(int(np.ceil(np.hypot(*np.subtract(stop, start)) / step)), 2) + 1
    return np.linspace(start, stop, count)


def ray(start, degrees, length):
    """The point `length` from `start`; 0 degrees is to the right, 90 is up."""
    angle = np.radians(degrees)
    return np.add(start, (-length * np.sin(angle), length * np.cos(angle)))


def draw(shape, *strokes, soft=False):
    """A mask of (polyline, width) strokes with round ends; with `soft`, each pixel's coverage."""
    pixels = np.indices(shape).reshape(2, -1).T
    coverage = np.zeros(len(pixels))
    for corners, width in strokes:
        dense = np.concatenate([line(*corners[i : i + 2], 0.1) for i in range(len(corners) - 1)])
        distance = cKDTree(dense).query(pixels, distance_upper_bound=width / 2 + 1)[0]
        coverage = np.maximum(coverage, np.clip(width / 2 - distance + 0.5, 0, 1))
    return coverage.reshape(shape) if soft else coverage.reshape(shape) > 0.5


def exact_graph(shape, *segments, **scene):
    """A finished graph of (points, width, label) segments. Those that share an end point meet.

    Nothing is traced, smoothed or moved, so measures can be checked against analytic values.
    """
    from vesselgraph.graph.trees import root_trees
    from vesselgraph.tracing.continuations import pair_ends

    paths = [np.asarray(points, float) for points, _, _ in segments]
    tips = np.array([path[side] for path in paths for side in (0, -1)])
    _, first, nodes = np.unique(tips.round(6) + 0.0, axis=0, return_index=True, return_inverse=True)
    widths = [np.broadcast_to(width, len(points)) for points, width, _ in segments]
    labels = np.array([LABELS.index(label) for _, _, label in segments])
    graph = VesselGraph.from_paths(
        Scene(shape, **scene),
        tips[first],
        nodes.reshape(-1, 2),
        np.cumsum([0, *map(len, paths)]),
        np.concatenate(paths),
        np.concatenate(widths),
    )
    graph = graph.replace(segment_labels=labels, segment_confidence=labels > 0)
    return root_trees(pair_ends(graph))

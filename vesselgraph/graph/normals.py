"""Along and across the centrelines: each point's neighbours, tangent and normal."""

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.model import VesselGraph


def points_along(graph: VesselGraph, points: Ints, steps: Ints | int) -> Ints:
    """The points `steps` further along their segments. They stop at the segment's end."""
    segments = graph.point_segments[points]
    first, last = graph.offsets[segments], graph.offsets[segments + 1] - 1
    reached: Ints = np.minimum(np.maximum(points + steps, first), last)
    return reached


def neighbours(graph: VesselGraph, reach: int) -> Ints:
    """For each point, the points up to `reach` before and after it. A segment's end repeats."""
    return points_along(graph, np.arange(graph.n_points), np.arange(-reach, reach + 1)[:, None]).T


def point_normals(graph: VesselGraph, points: Ints | None = None, *, span: int = 2) -> Floats:
    """The unit normal at some points, or at all, from those `span` before and after each."""
    points = np.arange(graph.n_points) if points is None else points
    before, after = (
        graph.point_coords.take(points_along(graph, points, step), axis=0) for step in (-span, span)
    )
    tangents = after - before
    normals: Floats = perpendicular(tangents) / (np.hypot(*tangents.T)[:, None] + 1e-9)
    return normals


def perpendicular(vectors: Array) -> Floats:
    """Each `(row, col)` vector turned by a quarter, clockwise as the image is shown."""
    turned: Floats = vectors[..., ::-1] * (1, -1)
    return turned

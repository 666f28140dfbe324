"""An image read between its pixels, across the vessels of a graph."""

import math

import cv2
import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import point_normals

_LONGEST_SIDE = 2**15 - 2  # what cv2.remap takes


def sample_across(graph: VesselGraph, image: Array, distances: Array) -> Array:
    """The image at signed `distances` along each point's normal; their first axis is the points."""
    flat = distances.reshape(len(distances), math.prod(distances.shape[1:])).astype(np.float32)
    centres, normals = np.array((graph.point_coords.T, point_normals(graph).T), np.float32)
    rows, cols = centres[..., None] + normals[..., None] * flat
    sampled = interpolate(image.astype(np.float32, copy=False), rows, cols)
    return sampled.reshape(graph.n_points, *distances.shape[1:])


def interpolate(image: Array, rows: Array, cols: Array) -> Array:
    """Bilinear values of a grey image, at 2-D tables of float32 places. Its border repeats."""
    if not rows.size:
        return np.empty(rows.shape, image.dtype)
    axis = int(np.argmax(rows.shape))
    cuts = range(_LONGEST_SIDE, rows.shape[axis], _LONGEST_SIDE)
    parts = zip(np.split(cols, cuts, axis), np.split(rows, cuts, axis), strict=True)
    read = [cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for x, y in parts]
    return np.concatenate(read, axis)

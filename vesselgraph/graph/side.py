"""Which eye an upright image shows."""

import numpy as np

from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc

CLEAR_LEAN = 0.08  # of `_lean`, which runs from -1 to 1; less does not tell the side by itself
ARCADES_DD = 2.5  # the lean is read from one disc diameter out to the edge of zone C
WIDTH_POWER = 4  # flow goes with this power of width, so the arcades outweigh all else


def eye_side(graph: VesselGraph) -> str | None:
    """The side that was given, or else "left" if the macula lies to the right of the disc.

    Without a fovea, the arcades must clearly lean one way, or at least lean towards the middle
    of a field that the disc is well to one side of. Otherwise the side is None.
    """
    scene = graph.scene
    if scene.eye is not None or scene.disc is None:
        return scene.eye
    if scene.fovea is not None:
        down, right = np.subtract(scene.fovea, (scene.disc.row, scene.disc.col))
        clear = abs(right) > abs(down)
    else:
        right = _lean(graph, scene.disc)
        cols = graph.point_coords[:, 1]
        middle = (cols.min() + cols.max()) / 2 - scene.disc.col if right else 0
        clear = abs(right) >= CLEAR_LEAN or middle * np.sign(right) > scene.disc.diameter
    return ("left" if right > 0 else "right") if clear else None


def _lean(graph: VesselGraph, disc: Disc) -> float:
    """The mean rightward cosine of the widest vessels' bearings, where both sides are in view."""
    radii = disc.distance(graph.point_coords)
    near = np.flatnonzero((radii > disc.diameter) & (radii < ARCADES_DD * disc.diameter))
    coords = graph.point_coords[near]
    across = coords[:, 1] - disc.col
    coords[:, 1] -= 2 * across
    weights = graph.point_steps[near] * graph.point_widths[near] ** WIDTH_POWER
    weights[~graph.field.contains(coords)] = 0
    return float(weights @ (across / radii[near]) / (weights.sum() or 1))

"""Which eye an upright image shows, where nothing stated it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import EYE_FROM, SIDE_CONFIDENCE, Eye

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

CLEAR_LEAN = 0.15  # of `_lean`, which runs from -1 to 1; less does not tell the side by itself
SLIGHT_LEAN = 0.04  # less is seen in nasal views too, where the field's middle misleads
OFF_CENTRE_DD = 1.5  # a field that is centred on the macula has its disc further out
ARCADES_DD = 2.5  # the lean is read from one disc diameter out to the edge of zone C
WIDTH_POWER = 4  # flow goes with this power of width, so the arcades outweigh all else
GUESS_CONFIDENCE = 0.9  # not calibrated: below 1, it marks the side as a guess


def eye_side(graph: VesselGraph) -> Eye | None:
    """The side that measures use."""
    return graph.scene.eye


def with_side_guessed(graph: VesselGraph) -> VesselGraph:
    """For masks with a disc but no fovea, guess the side from the arcades, and mark it so.

    They must clearly lean one way, or at least lean towards the middle of a field that the disc
    is well to one side of. A graph of a photograph, which has a modality, gets no guess.
    """
    scene = graph.scene
    if scene.eye or scene.fovea or scene.disc is None or scene.modality is not None:
        return graph
    right = _lean(graph, scene.disc)
    cols = graph.point_coords[:, 1]
    middle = (cols.min() + cols.max()) / 2 - scene.disc.col if right else 0
    to_middle = middle * np.sign(right) > OFF_CENTRE_DD * scene.disc.diameter
    if abs(right) < (SLIGHT_LEAN if to_middle else CLEAR_LEAN):
        return graph
    guessed = scene.replace(
        eye="left" if right > 0 else "right",
        quality={**scene.quality, SIDE_CONFIDENCE: GUESS_CONFIDENCE},
        provenance={**scene.provenance, EYE_FROM: "arcades"},
    )
    return graph.replace(scene=guessed)


def with_landmarks_moved(graph: VesselGraph, **landmarks: Any) -> VesselGraph:
    """Set `disc` or `fovea` by hand. It is in no doubt, and a side that was not stated follows."""
    scene = graph.scene
    settled = {f"{name}_confidence" for name in landmarks}
    quality = {name: value for name, value in scene.quality.items() if name not in settled}
    moved = scene.replace(**landmarks, quality=quality)
    if source := scene.provenance.get(EYE_FROM):
        told = moved.replace(eye=None)
        moved = told if told.eye or source != "network" else moved
    return with_side_guessed(graph.replace(scene=moved))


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

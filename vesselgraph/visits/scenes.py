"""One scene for two graphs of an eye that lie in one frame."""

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import EYE_FROM, Scene
from vesselgraph.visits.sketch import Places, as_places, in_view

RING = np.exp(2j * np.pi * np.arange(12) / 12)
SAME_DISC_RADII = 0.5  # two discs further apart than this are not averaged: one of them is wrong


def joint_scene(one: VesselGraph, other: VesselGraph, field: Bools) -> Scene:
    """The first graph's scene with this `field` and one disc. The other fills in what it lacks."""
    ours, theirs = one.scene, other.scene
    provenance = dict(ours.provenance)
    if ours.eye is None and EYE_FROM in theirs.provenance:
        provenance[EYE_FROM] = theirs.provenance[EYE_FROM]
    return ours.replace(
        field=Field.from_mask(field, estimated=one.field.estimated or other.field.estimated),
        disc=_joint_disc(one, other),
        fovea=_joint_fovea(one, other),
        eye=ours.eye or theirs.eye,
        um_per_px=ours.um_per_px or theirs.um_per_px,
        provenance=provenance,
    )


def ring_in_view(graph: VesselGraph, places: Places, radius_px: float) -> Bools:
    """By point of a ring around each place: whether it lies in the graph's field."""
    return in_view(graph, places + radius_px * RING[:, None])


def _joint_fovea(one: VesselGraph, other: VesselGraph) -> tuple[float, float] | None:
    """One that was seen goes before one that was placed beyond the field."""
    for graph in (one, other):
        if graph.scene.fovea and graph.field.contains(np.array(graph.scene.fovea)):
            return graph.scene.fovea
    return one.scene.fovea or other.scene.fovea


def _joint_disc(one: VesselGraph, other: VesselGraph) -> Disc | None:
    """The disc that is more fully in view, or the mean of two that are seen equally."""
    ours, theirs = one.disc, other.disc
    if ours is None or theirs is None:
        return ours or theirs
    circles = np.array([(disc.row, disc.col, disc.radius) for disc in (ours, theirs)])
    seen = [
        ring_in_view(graph, as_places(circle[None]), circle[2]).sum()
        for graph, circle in zip((one, other), circles, strict=True)
    ]
    if seen[0] == seen[1] and ours.distance(circles[1]) < SAME_DISC_RADII * ours.radius:
        return Disc(*circles.mean(axis=0))
    return ours if seen[0] >= seen[1] else theirs

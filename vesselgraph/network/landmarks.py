"""The optic disc and the fovea, and whether a picture shows a retina at all."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.running import frozen_network, run_network

SMALLEST_FIELD_PX = 128
SMALLEST_DISC = 0.033  # radius over the field's width: about 0.08 at 45°, and 0.05 at 60°
_LIKELY, _CLEAR, _SURE = 0.4, 0.75, 0.9  # probabilities
_LEAST_DISC_IN_VIEW, _LEAST_FOVEA_IN_VIEW = 0.3, 0.6
_FOVEA_FROM_DISC = (2.5, 9.0)  # disc radii


@dataclass(frozen=True)
class Landmarks:
    """Positions in pixels of the picture, or None for what is not in view."""

    disc: Disc | None
    fovea: tuple[float, float] | None


def require_field(field: Bools) -> None:
    """Raise if a field of view is too small to hold vessels."""
    _, _, width, height = cv2.boundingRect(np.ascontiguousarray(field).view(np.uint8))
    if not width:
        raise VesselGraphError("the picture is not a retina: it is blank")
    if min(width, height) < max(SMALLEST_FIELD_PX, max(width, height) / 8):
        raise VesselGraphError(
            f"the picture is not a retina, or too small a part of one: its field of view is "
            f"{width} × {height} pixels, and {SMALLEST_FIELD_PX} each way is the least"
        )


def find_landmarks(pixels: Array, field: Bools) -> Landmarks:
    """Find the disc and the fovea in an 8-bit RGB or grey picture.

    The disc is the circle with the centroid and area of the network's disc map. Raises
    VesselGraphError if the picture is not a retina, or if its disc is so small that the field must
    be ultra-wide.
    """
    require_field(field)
    frame, inside, (disc_map, fovea_map, retina_map) = _look(pixels, field, zoom=1)
    disc = _spot(disc_map, inside, _LEAST_DISC_IN_VIEW)
    if disc is None or disc.radius < SMALLEST_DISC * frame.field_px:
        disc = None  # at most a fragment of a faint disc
        fovea = _spot(fovea_map, inside, _LEAST_FOVEA_IN_VIEW)
        has_ordinary_fovea = fovea is not None and fovea.radius > SMALLEST_DISC * frame.field_px
        if not has_ordinary_fovea:
            _refuse_ultra_wide(pixels, field)
    else:
        fovea = _fovea_beside(disc, fovea_map, inside, is_grey=pixels.ndim == 2)
    if retina_map[inside].mean() < _LIKELY:
        raise VesselGraphError(
            "the picture is not a retina, or too poor to be recognised as one: "
            "give a fundus photograph or a near-infrared image"
        )
    return Landmarks(
        frame.locate_disc(disc) if disc else None,
        frame.locate(fovea.row, fovea.col) if fovea else None,
    )


def _look(pixels: Array, field: Bools, *, zoom: float) -> tuple[Frame, Bools, Array]:
    network = frozen_network("landmarks", "landmarks")
    frame = Frame.around(field, zoom * network.design.field_px, network.design.margin_px)
    inside = frame.resample(field) > 127
    return frame, inside, run_network(network, frame.resample(pixels), inside)


def _fovea_beside(disc: Disc, chances: Array, field: Bools, *, is_grey: bool) -> Disc | None:
    """The disc rules out most of the picture, so in colour a fainter fovea will do."""
    nearest, furthest = _FOVEA_FROM_DISC
    apart = disc.distance(np.moveaxis(np.indices(field.shape), 0, 2)) / disc.radius
    chances = chances * ((nearest < apart) & (apart < furthest))
    if is_grey:  # near-infrared images have many dark spots
        return _spot(chances, field, _LEAST_FOVEA_IN_VIEW, _SURE)
    if clear := _spot(chances, field, _LEAST_FOVEA_IN_VIEW):
        return clear
    # One that is out of view leaves a faint spot on the edge.
    inner = cv2.distanceTransform(field.view(np.uint8), cv2.DIST_L2, 3) > 2 * disc.radius
    return _spot(chances * inner, field, _LEAST_FOVEA_IN_VIEW, _LIKELY)


def _refuse_ultra_wide(pixels: Array, field: Bools) -> None:
    """Look closer for a disc too small to be seen at the usual scale."""
    frame, inside, (disc_map, _, retina_map) = _look(pixels, field, zoom=2.4)
    disc = _spot(disc_map, inside, 1)
    is_sure = disc_map.max() > _SURE and retina_map[inside].mean() > _CLEAR
    if disc and is_sure and disc.radius < SMALLEST_DISC * frame.field_px:
        raise VesselGraphError(
            f"the picture looks ultra-wide-field: its optic disc spans only "
            f"{disc.diameter / frame.field_px:.1%} of the field. Give a field of 30° to 60°"
        )


def _spot(
    chances: Array, field: Bools, least_in_view: float, least_peak: float = _CLEAR
) -> Disc | None:
    """The circle for the strongest patch of a map, if it is clear and enough of it is in view."""
    count, patches = cv2.connectedComponents((chances > 0.3).view(np.uint8))
    if count == 1:
        return None
    patch = patches == 1 + np.bincount(patches.ravel(), chances.ravel() ** 2)[1:].argmax()
    if chances[patch].max() < least_peak or field[patch].mean() < least_in_view:
        return None
    # A soft cut at one half gives sub-pixel moments.
    moments = cv2.moments(np.clip((chances - 0.3) / 0.4, 0, 1) * patch)
    area = moments["m00"]
    return Disc(moments["m01"] / area, moments["m10"] / area, math.sqrt(area / math.pi))

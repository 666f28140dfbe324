"""The optic disc, the fovea and the eye's side, and whether a picture shows a retina at all."""

import math
from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import EYE_FROM, Eye, Scene
from vesselgraph.imaging.aperture import field_box
from vesselgraph.imaging.quality import image_quality
from vesselgraph.network.design import Design
from vesselgraph.network.locating import Sighting, locate
from vesselgraph.network.rim import outline_disc
from vesselgraph.network.running import frozen_network

SMALLEST_FIELD_PX = 128
# The disc's radius over the field's width is about 0.075 at 45°, 0.055 at 60° and 0.03 at 130°.
SMALLEST_DISC, LARGEST_DISC = 0.042, 0.3
FOVEA_FROM_DISC, FOVEA_RANGE = 4.9, (2.5, 9.0)  # disc radii: in the median eye, and in any
# Likely errors, in disc radii: up to the first a landmark is sure, and from the second left out.
DISC_ERRORS, FOVEA_ERRORS = (0.25, 0.7), (0.4, 1.0)
ROUGH_ERROR = 1.5  # a landmark this far off still tells the side, and the field's angle
_FOVEA_BEYOND = 0.25  # radii outside the field; further out, the votes fall short of the fovea
_DISC_ERROR_IN_FOVEA = 0.5  # the share of the disc's error that the fovea's is at least
_ENOUGH_RIM = 0.75  # with less of it in view, the radius is partly a guess
_MISMATCHES = (0.25, 0.6)  # of the outline with the votes, in diameters: from none to complete
_LEAST_RETINA, _MOST_ANGIOGRAM = 0.5, 0.2  # probabilities; training retinas stay under 0.01
_NOISE = 2.3  # `signal_to_noise`: noise has 2.15, and the poorest photographs 2.35
_MIDDLE = 0.35  # of an ultra-wide field's width: about an ordinary field


@dataclass(frozen=True)
class Landmarks:
    """Positions in pixels of the picture, or None for what is out of view or unclear."""

    disc: Disc | None
    fovea: tuple[float, float] | None
    eye: Eye | None
    disc_confidence: float  # from 0 to 1; not probabilities
    fovea_confidence: float
    radius_in_field: float  # of the disc, over the field's width; estimated if it is not in view

    def fill(self, scene: Scene) -> Scene:
        """The scene with what it does not know yet, and the confidence of that."""
        found, quality = {}, dict(scene.quality)
        for name in ("disc", "fovea"):
            if getattr(scene, name) is None and getattr(self, name):
                found[name] = getattr(self, name)
                quality[f"{name}_confidence"] = getattr(self, f"{name}_confidence")
        filled = scene.replace(**found, quality=quality)
        if filled.eye or scene.fovea or not self.eye:  # a fovea tells the side by itself
            return filled
        return filled.replace(eye=self.eye, provenance={**filled.provenance, EYE_FROM: "network"})

    def field_px(self, design: Design) -> float:
        """The field's width at a vessel network's scale."""
        return design.disc_px / self.radius_in_field if design.disc_px else design.field_px


def find_landmarks(pixels: Array, field: Bools) -> Landmarks:
    """Find the disc and the fovea in an 8-bit RGB or grey picture.

    The vessels place both (`locate`), and the disc is then outlined on a close crop. Either
    may lie just outside the field. Raises VesselGraphError if the picture is not a
    retina, is an angiogram, or is ultra-wide.
    """
    across = _field_width(field)
    seen = locate(frozen_network("landmarks", "landmarks"), pixels, field)
    if not _is_retina(seen) or seen.disc_error > ROUGH_ERROR:
        _refuse_if_wide_in_the_middle(pixels, field, across)
        _require_retina(seen, pixels, field)
    circle, agreement = seen.disc, 0.0
    has_disc = seen.disc_error < ROUGH_ERROR and _share_in_view(field, seen.disc) > 0
    if has_disc:
        rim = outline_disc(frozen_network("disc", "disc"), pixels, field, seen.disc)
        circle, agreement = _reconciled(seen.disc, rim)
        agreement *= min(_share_in_view(field, circle) / _ENOUGH_RIM, 1)

    down, right = np.subtract(seen.fovea, (circle.row, circle.col))
    apart = math.hypot(down, right) / circle.radius
    is_plausible = FOVEA_RANGE[0] < apart < FOVEA_RANGE[1]
    has_axis = is_plausible and max(seen.fovea_error, seen.disc_error) < ROUGH_ERROR
    # Discs differ in size, so their distance from the fovea has a say in the field's angle.
    ruler = circle.radius * (math.sqrt(apart / FOVEA_FROM_DISC) if has_axis else 1)
    if has_disc and ruler < SMALLEST_DISC * across:
        raise _ultra_wide(circle, across)

    has_disc &= seen.disc_error < DISC_ERRORS[1]
    # Where nothing shows, the network puts the fovea in the middle, as photographers do. Not
    # knowing which way the disc lies gives that away.
    fovea_error = max(seen.fovea_error, _DISC_ERROR_IN_FOVEA * seen.disc_error)
    has_fovea = is_plausible and fovea_error < FOVEA_ERRORS[1]
    has_fovea &= _share_in_view(field, Disc(*seen.fovea, _FOVEA_BEYOND * circle.radius)) > 0
    has_side = has_axis and abs(right) > abs(down)
    return Landmarks(
        disc=circle if has_disc else None,
        fovea=seen.fovea if has_fovea else None,
        eye=("left" if right > 0 else "right") if has_side else None,
        disc_confidence=agreement * _confidence(seen.disc_error, DISC_ERRORS),
        fovea_confidence=_confidence(fovea_error, FOVEA_ERRORS),
        radius_in_field=min(max(circle.radius / across, SMALLEST_DISC), LARGEST_DISC),
    )


def _field_width(field: Bools) -> int:
    """The longer side of a field of view. Raises if it is too small to hold vessels."""
    height, width = field[field_box(field)].shape
    if not width:
        raise VesselGraphError("the picture is not a retina: it is blank")
    if min(width, height) < max(SMALLEST_FIELD_PX, max(width, height) / 8):
        raise VesselGraphError(
            f"the picture is not a retina, or too small a part of one: its field of view is "
            f"{width} × {height} pixels, and {SMALLEST_FIELD_PX} each way is the least"
        )
    return int(max(width, height))


def _is_retina(seen: Sighting) -> bool:
    return seen.retina >= _LEAST_RETINA and seen.angiogram <= _MOST_ANGIOGRAM


def _require_retina(seen: Sighting, pixels: Array, field: Bools) -> None:
    # The network has learnt that a retina can be all haze, so it cannot tell one from noise.
    if _is_retina(seen) and image_quality(pixels, field)["signal_to_noise"] > _NOISE:
        return
    if seen.angiogram > _MOST_ANGIOGRAM:
        cause = "or it is an angiogram, whose bright vessels cannot be analysed"
    else:
        cause = "or too poor to be recognised as one"
    raise VesselGraphError(
        f"the picture is not a retina, {cause}: give a fundus photograph or a near-infrared image"
    )


def _refuse_if_wide_in_the_middle(pixels: Array, field: Bools, across: int) -> None:
    """Look closer for a disc too small to be seen in the whole picture."""
    reach = round(_MIDDLE * across / 2)
    centre = [(side.start + side.stop) // 2 for side in field_box(field)]
    middle = tuple(slice(max(at - reach, 0), at + reach) for at in centre)
    if not field[middle].any():
        return
    seen = locate(frozen_network("landmarks", "landmarks"), pixels[middle], field[middle])
    is_sure = _is_retina(seen) and seen.disc_error < DISC_ERRORS[1]
    if is_sure and seen.disc.radius < SMALLEST_DISC * across:
        raise _ultra_wide(seen.disc, across)


def _ultra_wide(disc: Disc, across: int) -> VesselGraphError:
    return VesselGraphError(
        f"the picture looks ultra-wide-field: its optic disc spans only "
        f"{disc.diameter / across:.1%} of the field. Give a field of 30° to 60°"
    )


def _confidence(error: float, limits: tuple[float, float]) -> float:
    return float(np.interp(error, limits, (1, 0)))


def _share_in_view(field: Bools, circle: Disc) -> float:
    """The share of a circle's rim that lies in the field."""
    turns = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    rows = np.rint(circle.row + circle.radius * np.sin(turns)).astype(int)
    cols = np.rint(circle.col + circle.radius * np.cos(turns)).astype(int)
    framed = (rows >= 0) & (rows < field.shape[0]) & (cols >= 0) & (cols < field.shape[1])
    return float(field[rows[framed], cols[framed]].sum() / len(turns))


def _reconciled(rough: Disc, rim: Disc | None) -> tuple[Disc, float]:
    """The outline if it is where the vessels meet, and how well the two agree, from 0 to 1."""
    if rim is None:
        return rough, 0.0
    shift = math.dist((rough.row, rough.col), (rim.row, rim.col)) / rough.radius
    mismatch = shift / 2 + abs(math.log(rim.radius / rough.radius))
    agreement = _confidence(mismatch, _MISMATCHES)
    return (rim if agreement > 0 else rough), agreement

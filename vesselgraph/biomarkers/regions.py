"""Parts of the retina: zones, halves, quadrants and the ETDRS grid."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.graph.field import Field

if TYPE_CHECKING:
    from vesselgraph.biomarkers.survey import Survey

ZONES = {"zone_b": (1.0, 1.5), "zone_c": (1.0, 2.5)}  # disc diameters from the disc's centre
ETDRS_RINGS = {"centre": (0, 500), "inner": (500, 1500), "outer": (1500, 3000)}  # micrometres
DISC_TO_FOVEA_UM = 4760  # a typical adult's; it scales the grid where the pixel size is unknown
# Each direction as (towards superior, towards temporal).
HALVES = {"superior": (1, 0), "inferior": (-1, 0), "temporal": (0, 1), "nasal": (0, -1)}
QUADRANTS = {
    "superotemporal": (1, 1),
    "inferotemporal": (-1, 1),
    "superonasal": (1, -1),
    "inferonasal": (-1, -1),
}
REGIONS = (
    "field",
    *ZONES,
    *HALVES,
    *QUADRANTS,
    "etdrs",
    "etdrs_centre",
    *(
        f"etdrs_{ring}{side}"
        for ring in ("inner", "outer")
        for side in ("", *("_" + h for h in HALVES))
    ),
)


@dataclass(frozen=True)
class Sector:
    """The part of a ring within `spread` radians of a bearing, which is `atan2(row, col)`."""

    centre: tuple[float, float]
    inner: float = 0.0
    outer: float = math.inf
    bearing: float = 0.0
    spread: float = math.pi

    def contains(self, rows: Array, cols: Array) -> Bools:
        rows, cols = rows - self.centre[0], cols - self.centre[1]
        radii = np.sqrt(rows * rows + cols * cols)
        inside: Bools = (radii >= self.inner) & (radii < self.outer)
        if self.spread < math.pi:
            ahead = rows * math.sin(self.bearing) + cols * math.cos(self.bearing)
            inside &= ahead >= radii * math.cos(self.spread)
        return inside

    def to_mask(self, shape: tuple[int, int]) -> Bools:
        rows, cols = (np.arange(size, dtype=np.float32) for size in shape)
        return self.contains(rows[:, None], cols)

    def coverage(self, field: Field) -> float:
        """The share of a bounded sector's area that lies in the field."""
        shares = (np.arange(6) + 0.5) / 6
        radii = np.sqrt(self.inner**2 + shares * (self.outer**2 - self.inner**2))
        angles = self.bearing + self.spread * (np.arange(-89, 90, 2) / 90)[:, None]
        offsets = np.stack((radii * np.sin(angles), radii * np.cos(angles)), axis=-1)
        return float(field.contains(offsets + self.centre).mean())


def locate(survey: Survey, name: str) -> Sector:
    """Where a named region, other than the whole field, lies in one image."""
    if name in ZONES:
        return zone(survey, name)
    if name in HALVES or name in QUADRANTS:
        spread = math.pi / (2 if name in HALVES else 4)
        centre = survey.disc.row, survey.disc.col
        return Sector(centre, bearing=bearing(survey, name), spread=spread)
    ring, _, side = name.removeprefix("etdrs").removeprefix("_").partition("_")
    scale = survey.um_per_px or DISC_TO_FOVEA_UM / survey.disc.distance(np.array(survey.fovea))
    inner, outer = (float(um / scale) for um in ETDRS_RINGS.get(ring, (0, 3000)))
    if not side:
        return Sector(survey.fovea, inner, outer)
    return Sector(survey.fovea, inner, outer, bearing(survey, side), math.pi / 4)


def zone(survey: Survey, name: str, half: str | None = None) -> Sector:
    """A zone around the disc, or one half of it."""
    disc = survey.disc
    inner, outer = (diameters * disc.diameter for diameters in ZONES[name])
    if half is None:
        return Sector((disc.row, disc.col), inner, outer)
    return Sector((disc.row, disc.col), inner, outer, bearing(survey, half), math.pi / 2)


def bearing(survey: Survey, side: str) -> float:
    """The direction of one side of the retina. Temporal is from the disc towards the fovea.

    Without a fovea that axis is level. Superior is the side of it nearer the image's top.
    """
    upward, outward = (HALVES | QUADRANTS)[side]
    temporal: Floats = np.array((0.0, 1.0))
    if survey.graph.scene.fovea is not None:
        temporal = np.subtract(survey.fovea, (survey.disc.row, survey.disc.col))
    elif outward and survey.eye is None:
        raise Unmeasurable("neither the fovea nor the eye's side is known")
    elif survey.eye == "right":
        temporal = -temporal
    superior = np.array((-temporal[1], temporal[0])) * math.copysign(1, temporal[1])
    return math.atan2(*(upward * superior + outward * temporal))

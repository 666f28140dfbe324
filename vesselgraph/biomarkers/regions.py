"""Parts of the retina: zones, halves, quadrants and the ETDRS grid."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.side import eye_side

FULL_COVERAGE = 0.9  # the share of a region that must be in the field
ZONES = {"zone_b": (1.0, 1.5), "zone_c": (1.0, 2.5)}  # disc diameters from the disc's centre
ETDRS_RINGS = {"centre": (0, 500), "inner": (500, 1500), "outer": (1500, 3000)}  # micrometres
ETDRS_WHOLE = (0, 3000)
DISC_TO_FOVEA_UM = 4760  # a typical adult's; it scales the grid where the pixel size is unknown
# Each direction as (towards superior, towards temporal).
HALVES = {"superior": (1, 0), "inferior": (-1, 0), "temporal": (0, 1), "nasal": (0, -1)}
QUADRANTS = {
    "superotemporal": (1, 1),
    "inferotemporal": (-1, 1),
    "superonasal": (1, -1),
    "inferonasal": (-1, -1),
}
_SIDES = ("", *(f"_{half}" for half in HALVES))
_ETDRS_PARTS = (f"etdrs_{ring}{side}" for ring in ("inner", "outer") for side in _SIDES)
REGIONS = ("field", *ZONES, *HALVES, *QUADRANTS, "etdrs", "etdrs_centre", *_ETDRS_PARTS)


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
        # Samples on 6 rings and 90 spokes, each in the middle of a part of the same area.
        shares = (np.arange(6) + 0.5) / 6
        radii = np.sqrt(self.inner**2 + shares * (self.outer**2 - self.inner**2))
        angles = self.bearing + self.spread * (np.arange(-89, 90, 2) / 90)[:, None]
        offsets = np.stack((radii * np.sin(angles), radii * np.cos(angles)), axis=-1)
        return float(field.contains(offsets + self.centre).mean())


class Landmarks:
    """A graph's disc, fovea and side, and the regions that they place.

    Asking for what the graph lacks raises Unmeasurable.
    """

    def __init__(self, graph: VesselGraph, um_per_px: float | None) -> None:
        self.graph, self.um_per_px = graph, um_per_px

    @property
    def disc(self) -> Disc:
        if self.graph.disc is None:
            raise Unmeasurable("the optic disc is not known")
        return self.graph.disc

    @property
    def fovea(self) -> tuple[float, float]:
        if self.graph.scene.fovea is None:
            raise Unmeasurable("the fovea is not known")
        return self.graph.scene.fovea

    @cached_property
    def eye(self) -> str | None:
        return eye_side(self.graph)

    def locate(self, name: str) -> Sector:
        """Where a named region, other than the whole field, lies in one image."""
        if name in ZONES:
            return self.ring(ZONES[name])
        if name in HALVES or name in QUADRANTS:
            spread = math.pi / (2 if name in HALVES else 4)
            centre = self.disc.row, self.disc.col
            return Sector(centre, bearing=self.bearing(name), spread=spread)
        ring, _, side = name.removeprefix("etdrs").removeprefix("_").partition("_")
        scale = self.um_per_px or DISC_TO_FOVEA_UM / self.disc.distance(np.array(self.fovea))
        inner, outer = (float(um / scale) for um in ETDRS_RINGS.get(ring, ETDRS_WHOLE))
        if not side:
            return Sector(self.fovea, inner, outer)
        return Sector(self.fovea, inner, outer, self.bearing(side), math.pi / 4)

    def ring(self, bounds_dd: tuple[float, float], half: str | None = None) -> Sector:
        """A ring around the disc's centre, or one half of it."""
        disc = self.disc
        inner, outer = (diameters * disc.diameter for diameters in bounds_dd)
        if half is None:
            return Sector((disc.row, disc.col), inner, outer)
        return Sector((disc.row, disc.col), inner, outer, self.bearing(half), math.pi / 2)

    def bearing(self, side: str) -> float:
        """The direction of one side of the retina. Temporal is from the disc towards the fovea.

        Without a fovea that axis is level. Superior is the side of it nearer the image's top.
        """
        upward, outward = (HALVES | QUADRANTS)[side]
        temporal: Floats = np.array((0.0, 1.0))
        if self.graph.scene.fovea is not None:
            temporal = np.subtract(self.fovea, (self.disc.row, self.disc.col))
        elif outward and self.eye is None:
            raise Unmeasurable("neither the fovea nor the eye's side is known")
        elif self.eye == "right":
            temporal = -temporal
        superior = np.array((-temporal[1], temporal[0])) * math.copysign(1, temporal[1])
        return math.atan2(*(upward * superior + outward * temporal))

    def require_coverage(self, sector: Sector, name: str, needed: float = FULL_COVERAGE) -> None:
        coverage = sector.coverage(self.graph.field)
        if coverage < needed:
            hint = ", estimated from the vessels (give fov=)" if self.graph.field.estimated else ""
            raise Unmeasurable(
                f"only {math.floor(100 * coverage)}% of {name} is in the field{hint}; "
                f"{needed:.0%} is needed"
            )

"""What the biomarkers of one graph share, each part worked out once."""

import math
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, Concatenate

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.regions import REGIONS, Landmarks
from vesselgraph.biomarkers.registry import ALL, Unmeasurable
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.routes import Routes

SPUR = 1 / 100  # of the field's diameter: whether a shorter twig is traced depends on the pixels
# Adult discs are about 1.8 mm across. A pixel size that is off by a factor of ten falls outside.
PLAUSIBLE_DISC_UM = (300.0, 9000.0)
PLAUSIBLE_AXIAL_LENGTH_MM = (14.0, 40.0)
# Bennett's form of Littmann's rule: retinal size goes with the axial length less 1.82 mm.
PRINCIPAL_POINT_MM = 1.82
MODEL_EYE_MM = 24.385


class Survey(Landmarks):
    """A graph, and the region of it to measure. What the graph lacks raises Unmeasurable."""

    def __init__(
        self,
        graph: VesselGraph,
        region: str | Array = "field",
        axial_length_mm: float | None = None,
    ) -> None:
        if not isinstance(graph, VesselGraph):
            raise VesselGraphError(f"a VesselGraph is needed, not {type(graph).__name__}")
        self.region = _checked_region(region, graph.shape)
        self.whole_field = isinstance(region, str) and region == "field"
        super().__init__(graph, _pixel_size(graph, axial_length_mm))
        self.kept: dict[Any, Any] = {}

    @property
    def labelled_by_us(self) -> bool:
        """Whether a method told arteries from veins. A user's labels are taken at their word."""
        method = self.graph.scene.provenance.get("method")
        return method not in (None, "from_masks", "from_skan")

    @property
    def segmented_by_us(self) -> bool:
        """Whether a method found the vessels too."""
        given = self.graph.scene.provenance.get("options", {}).get("given", ())
        return self.labelled_by_us and "vessels" not in given

    def per_px(self, length_unit: str) -> float:
        """The size of a pixel in one unit of length."""
        if length_unit == "dd":
            return 1 / self.disc.diameter
        if length_unit == "px":
            return 1.0
        if self.um_per_px is None:
            raise Unmeasurable("the pixel size is not known")
        return self.um_per_px

    @cached_property
    def routes(self) -> Routes:
        return Routes.of(self.graph)

    @cached_property
    def disc_distances(self) -> Floats:
        """Of each route point from the disc's centre, in disc diameters."""
        return self.disc.distance(self.routes.coords) / self.disc.diameter

    @cached_property
    def area(self) -> Field:
        """The part of the region that lies in the field."""
        field = self.graph.field
        if self.whole_field:
            return field
        if not isinstance(self.region, str):
            return Field.from_mask(self.region & field.to_mask())
        sector = self.locate(self.region)
        if math.isfinite(sector.outer):
            self.require_coverage(sector, self.region)
        return Field.from_mask(sector.to_mask(self.graph.shape) & field.to_mask())

    @cached_property
    def area_mask(self) -> Bools:
        return self.area.to_mask()

    def inside(self, coords: Floats) -> Bools:
        """Whether each `(row, col)` is in the region."""
        return np.ones(len(coords), bool) if self.whole_field else self.area.contains(coords)

    def off_disc(self, coords: Floats) -> Bools:
        """Whether each `(row, col)` is in the region and off the disc, where vessels tangle."""
        disc = self.graph.disc
        return self.inside(coords) & (disc is None or disc.distance(coords) > disc.radius)

    @cached_property
    def counted(self) -> Bools:
        """The route points that are in the region and off the disc."""
        return self.off_disc(self.routes.coords)

    @cached_property
    def counted_nodes(self) -> Bools:
        """The nodes in the region and off the disc, less the tips and forks of spurs."""
        graph, degrees = self.graph, self.graph.node_degrees
        short = graph.segment_lengths < SPUR * graph.field.diameter_px
        spurs = graph.segment_nodes[short & (degrees[graph.segment_nodes] == 1).any(axis=1)]
        left = degrees - np.bincount(spurs.ravel(), minlength=graph.n_nodes)
        return self.off_disc(graph.node_coords) & (left >= np.minimum(degrees, 3))


def shared[**Options, Result](
    function: Callable[Concatenate[Survey, Options], Result],
) -> Callable[Concatenate[Survey, Options], Result]:
    """Work a function out once for each survey and positional arguments, its failure included."""

    @wraps(function)
    def remembered(survey: Survey, /, *args: Options.args, **kwargs: Options.kwargs) -> Result:
        key = (function, *args)
        if key not in survey.kept:
            try:
                survey.kept[key] = function(survey, *args, **kwargs)
            except Unmeasurable as failure:
                survey.kept[key] = Unmeasurable(str(failure))
        result: Result = survey.kept[key]
        if isinstance(result, Unmeasurable):
            raise Unmeasurable(str(result))
        return result

    return remembered


def of_class(labels: Array, label: int) -> Bools:
    chosen: Bools = (labels == label) | (label == ALL)
    return chosen


def _checked_region(region: str | Array, shape: tuple[int, int]) -> str | Bools:
    if isinstance(region, str):
        if region not in REGIONS:
            raise VesselGraphError(f"region must be a mask or one of {REGIONS}: {region!r}")
        return region
    mask = np.asarray(region)
    if mask.shape != shape:
        raise VesselGraphError(f"the region has shape {mask.shape}, but the image {shape}")
    if mask.dtype != bool and not ((mask == 0) | (mask == mask.max())).all():
        raise VesselGraphError("the region must be a mask of zero and one other value")
    return mask.astype(bool)


def _pixel_size(graph: VesselGraph, axial_length_mm: float | None) -> float | None:
    low, high = PLAUSIBLE_AXIAL_LENGTH_MM
    if axial_length_mm is not None and not low <= axial_length_mm <= high:
        raise VesselGraphError(
            f"axial_length_mm={axial_length_mm:g} is not plausible: "
            f"give millimetres, between {low:g} and {high:g}"
        )
    size = graph.scene.um_per_px
    if size is None:
        return None
    low, high = PLAUSIBLE_DISC_UM
    if graph.disc is not None and not low <= graph.disc.diameter * size <= high:
        raise VesselGraphError(
            f"um_per_px={size:g} is not a plausible pixel size: it makes the optic disc "
            f"{graph.disc.diameter * size / 1000:.2f} mm across, and real ones are about 1.8 mm"
        )
    if axial_length_mm is None:
        return size
    return size * (axial_length_mm - PRINCIPAL_POINT_MM) / (MODEL_EYE_MM - PRINCIPAL_POINT_MM)

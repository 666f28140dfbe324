"""How the vessels fill the field. The disc counts as part of it."""

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.biomarkers.calculations.averages import midmean, ratio
from vesselgraph.biomarkers.calculations.circles import CIRCLES, census
from vesselgraph.biomarkers.calculations.fractal import dimensions
from vesselgraph.biomarkers.calculations.gaps import gaps
from vesselgraph.biomarkers.registry import ALL, BY_CLASS, BY_CLASS_AND_ALL, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared
from vesselgraph.graph.drawing import draw_segments

GROUP = Group("network")

ARCADE_CIRCLES = range(CIRCLES // 3, 2 * CIRCLES // 3)  # 1.5 to 2 disc diameters, in zone C
ARCADE_POWER = 8  # of width, as a weight: the widest vessel rules, and near ties do not jump
ARCADE_REACH_DEG = 100  # from the temporal axis, since arcades can leave the disc straight up


def _area_px(survey: Survey) -> int:
    graph = survey.graph
    # An estimated field no larger than the vessels themselves is the hull of a single line.
    least = graph.segment_lengths @ graph.segment_widths if graph.field.estimated else 0
    if graph.field.area_px <= least:
        raise Unmeasurable("the field of view is empty, or the vessels do not show it (give fov=)")
    return survey.area.area_px


@shared
def _drawn(survey: Survey) -> Array:
    """The label bits of each vessel pixel in the region."""
    layers = draw_segments(survey.graph, 1 << survey.graph.segment_labels)
    if not (survey.whole_field and survey.area.estimated):
        layers *= survey.area_mask
    return layers


@GROUP.biomarker("px", BY_CLASS_AND_ALL, regional=True)
def length(survey: Survey, label: int) -> float:
    """The total length of the centrelines of the {vessels}."""
    routes = survey.routes
    chosen = of_class(routes.labels, label) & survey.inside(routes.coords)
    return float(routes.lengths @ np.where(chosen, 1.0, 0.0))


@GROUP.biomarker("per_px", BY_CLASS_AND_ALL, regional=True)
def length_density(survey: Survey, label: int) -> float:
    """The length of the {vessels} over the area of the field."""
    return length(survey, label) / _area_px(survey)


@GROUP.biomarker("px2", BY_CLASS_AND_ALL, regional=True)
@shared
def area(survey: Survey, label: int) -> float:
    """The area that the {vessels} cover."""
    return int(np.count_nonzero(_drawn(survey) & (0xFF if label == ALL else 1 << label)))


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def area_density(survey: Survey, label: int) -> float:
    """The share of the field that the {vessels} cover."""
    return area(survey, label) / _area_px(survey)


@GROUP.biomarker("px", BY_CLASS_AND_ALL, regional=True)
def sparsity(survey: Survey, label: int) -> float:
    """The mean distance from a place in the field to the nearest centreline of the {vessels}."""
    return float(gaps(survey, label).mean())


@GROUP.biomarker("px", BY_CLASS_AND_ALL, regional=True)
def max_sparsity(survey: Survey, label: int) -> float:
    """The greatest distance from a place in the field to the nearest centreline of the
    {vessels}."""
    return float(gaps(survey, label).max())


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def fractal_dimension(survey: Survey, label: int) -> float:
    """The box-counting dimension D₀ of the centrelines of the {vessels}, for boxes from 1/256 to
    1/16 of their extent."""
    return dimensions(survey, label).capacity


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def information_dimension(survey: Survey, label: int) -> float:
    """The multifractal dimension D₁ of the {vessels}: D₀, less how unevenly their area is spread
    among windows about 1/100 of their extent."""
    return dimensions(survey, label).information


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def correlation_dimension(survey: Survey, label: int) -> float:
    """The multifractal dimension D₂ of the {vessels}, found as D₁ is and never above it."""
    return dimensions(survey, label).correlation


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def singularity_length(survey: Survey, label: int) -> float:
    """The span of the multifractal spectrum of the {vessels}, α(1) − α(4). Lower moments are
    left out, since the thinnest twigs rule them."""
    return dimensions(survey, label).spectrum_width


@GROUP.biomarker("deg", BY_CLASS)
def arcade_angle(survey: Survey, label: int) -> float:
    """The angle at the disc's centre between the two temporal arcades of {vessels}, 1.5 to 2 disc
    diameters out. An arcade is the widest vessel on its side; near ties share by width⁸."""
    centre, temporal = (survey.disc.row, survey.disc.col), survey.bearing("temporal")
    survey.require_coverage(survey.ring((1.5, 2), "temporal"), "the arcades' ring")
    found = census(survey, "zone_c")
    angles = np.arctan2(*(found.cut_coords - centre).T) - temporal
    angles = (np.degrees(angles) + 180) % 360 - 180
    widths = np.where(found.labels == label, found.widths, 0)[found.cut_stretches]
    on_circle = found.cut_circles == np.array(ARCADE_CIRCLES)[:, None]
    spans = np.zeros(len(on_circle))
    for side in (angles, -angles):
        weights = np.where(
            on_circle & (side > 0) & (side < ARCADE_REACH_DEG), widths**ARCADE_POWER, 0
        )
        spans += ratio(weights @ side, weights.sum(axis=1))
    return midmean(spans, np.isfinite(spans), "pair of arcades")

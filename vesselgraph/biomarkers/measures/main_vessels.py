"""Width, density and branching of the main vessels alone, which follow image quality less."""

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers.calculations.averages import mean
from vesselgraph.biomarkers.calculations.fractal import capacity_dimension
from vesselgraph.biomarkers.calculations.prominence import prominence
from vesselgraph.biomarkers.registry import BY_CLASS_AND_ALL, Group
from vesselgraph.biomarkers.survey import Survey, of_class, shared
from vesselgraph.graph.codes import BIFURCATION

GROUP = Group("main vessels")

# In disc diameters from its centre. Further out, a dim photograph loses main vessels too.
RING_DD = (0.5, 2.5)
LEAST_COVERAGE = 0.4  # a macula-centred photograph shows a little over half of the ring


@shared
def _coverage(survey: Survey) -> float:
    ring = survey.ring(RING_DD)
    survey.require_coverage(ring, "the ring around the disc", LEAST_COVERAGE)
    return ring.coverage(survey.graph.field)


def _ring_area_px(survey: Survey) -> float:
    ring = survey.ring(RING_DD)
    return _coverage(survey) * np.pi * (ring.outer**2 - ring.inner**2)


@shared
def _in_ring(survey: Survey, label: int) -> Floats:
    """The prominence of each route point of the class in the ring, and 0 for the others."""
    inside = (survey.disc_distances > RING_DD[0]) & (survey.disc_distances < RING_DD[1])
    return np.where(inside & of_class(survey.routes.labels, label), prominence(survey), 0)


@GROUP.biomarker("px", BY_CLASS_AND_ALL, regional=True)
def main_width(survey: Survey, label: int) -> float:
    """Mean width of the main {vessels}, weighted by length."""
    routes = survey.routes
    chosen = of_class(routes.labels, label) & routes.measured & survey.counted
    return mean(routes.widths, routes.lengths * prominence(survey), chosen, "width")


@GROUP.biomarker("per_px", BY_CLASS_AND_ALL)
def main_length_density(survey: Survey, label: int) -> float:
    """The length of the main {vessels} per area, in what the field shows of the ring from the
    disc's edge to 2.5 disc diameters from its centre."""
    return float(_in_ring(survey, label) @ survey.routes.lengths / _ring_area_px(survey))


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL)
def main_area_density(survey: Survey, label: int) -> float:
    """Length times width of the main {vessels} per area, within 2.5 disc diameters."""
    areas = survey.routes.lengths * survey.routes.widths
    return float(_in_ring(survey, label) @ areas / _ring_area_px(survey))


@GROUP.biomarker("count", BY_CLASS_AND_ALL)
def main_bifurcations(survey: Survey, label: int) -> float:
    """The bifurcations of {vessels} into two main ones within 2.5 disc diameters, over the share of
    that ring in the field. Some count in part."""
    graph, routes = survey.graph, survey.routes
    nodes = graph.end_nodes[routes.forks[:, 0]]
    counted = survey.counted_nodes[nodes] & (graph.node_kinds[nodes] == BIFURCATION)
    shares = _in_ring(survey, label)[routes.end_places[routes.forks[counted]]].min(axis=1)
    return float(shares.sum() / _coverage(survey))


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL)
def main_fractal_dimension(survey: Survey, label: int) -> float:
    """`fractal_dimension` of the main {vessels} within 2.5 disc diameters."""
    _coverage(survey)
    return capacity_dimension(survey, _in_ring(survey, label) > 0.5)

"""Tortuosity along whole vessels: through crossings, and from parent into chief daughter."""

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers.calculations import curves
from vesselgraph.biomarkers.calculations.averages import mean
from vesselgraph.biomarkers.registry import BY_CLASS_AND_ALL, Group
from vesselgraph.biomarkers.survey import Survey, of_class, shared

GROUP = Group("shape")


@shared
def _vessels(survey: Survey) -> tuple[curves.Arcs, curves.Bends]:
    first, last = survey.routes.runs(survey.counted, survey.routes.ids)
    arcs = curves.arcs(survey.routes, first, last)
    return arcs, curves.bends(survey.routes, first, arcs)


@shared
def _branches(survey: Survey) -> curves.Arcs:
    return curves.arcs(survey.routes, *survey.routes.runs(survey.counted, survey.routes.branches))


def _by_length(values: Floats, arcs: curves.Arcs, label: int) -> float:
    return mean(values, arcs.lengths, of_class(arcs.labels, label), "vessel long enough")


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def tortuosity(survey: Survey, label: int) -> float:
    """Arc over chord of whole {vessels}, weighted by length; 1 is straight."""
    arcs, _ = _vessels(survey)
    return _by_length(arcs.tortuosity, arcs, label)


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def branch_tortuosity(survey: Survey, label: int) -> float:
    """Arc over chord of the branches (fork to fork) of {vessels}, weighted by length."""
    arcs = _branches(survey)
    return _by_length(arcs.tortuosity, arcs, label)


@GROUP.biomarker("per_px", BY_CLASS_AND_ALL, regional=True)
def curvature(survey: Survey, label: int) -> float:
    """Hart's integral of absolute curvature over arc length, along whole {vessels}; 1/r on a
    circle."""
    arcs, bends = _vessels(survey)
    return _by_length(bends.curvature, arcs, label)


@GROUP.biomarker("per_px2", BY_CLASS_AND_ALL, regional=True)
def squared_curvature(survey: Survey, label: int) -> float:
    """Hart's integral of squared curvature over arc length, along whole {vessels}; 1/r² on a
    circle."""
    arcs, bends = _vessels(survey)
    return _by_length(bends.squared_curvature, arcs, label)


@GROUP.biomarker("per_px", BY_CLASS_AND_ALL, regional=True)
def tortuosity_density(survey: Survey, label: int) -> float:
    """Grisan's density of whole {vessels}, weighted by length: (n − 1)/n · 1/L · Σ(arc/chord − 1)
    over a vessel's n turns."""
    arcs, bends = _vessels(survey)
    return _by_length(bends.density, arcs, label)


@GROUP.biomarker("per_px", BY_CLASS_AND_ALL, regional=True)
def inflections(survey: Survey, label: int) -> float:
    """Changes between left and right turns of 8° or more, per length of the {vessels}."""
    arcs, bends = _vessels(survey)
    return _by_length(bends.inflections / arcs.lengths, arcs, label)

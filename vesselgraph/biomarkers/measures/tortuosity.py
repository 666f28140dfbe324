"""Tortuosity along whole vessels: through crossings, and from parent into chief daughter.

A vessel ends where it would take a false turn at a junction.
"""

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.calculations import curves
from vesselgraph.biomarkers.calculations.averages import mean, ratio, trimmed_mean
from vesselgraph.biomarkers.calculations.prominence import prominence
from vesselgraph.biomarkers.registry import BY_CLASS_AND_ALL, Group
from vesselgraph.biomarkers.survey import Survey, of_class, shared

GROUP = Group("shape")

# A long vessel's arc over chord is mostly the sweep of its arcade, and changes with where it ends.
LONGEST_WEIGHT = 1 / 8  # of the field's diameter
VESSELS_KEPT = (0.1, 0.8)  # the most bent include hairpins between two vessels
WINDOW_DD = 0.4  # long enough for a bend, and too short for the sweep of an arcade
WINDOW_STEP_DD = 0.04
WINDOWS_KEPT = (0.0, 0.95)  # the most bent hold the errors of tracing


@shared
def _vessels(survey: Survey) -> tuple[curves.Arcs, curves.Bends]:
    first, last = survey.routes.runs(survey.counted, survey.routes.courses)
    arcs = curves.arcs(survey.routes, first, last)
    return arcs, curves.bends(survey.routes, first, arcs)


@shared
def _branches(survey: Survey) -> curves.Arcs:
    return curves.arcs(survey.routes, *survey.routes.runs(survey.counted, survey.routes.branches))


@shared
def _windows(survey: Survey) -> tuple[Ints, Floats]:
    """The middle route point, and arc over chord, of windows that slide along the vessels."""
    routes, diameter = survey.routes, survey.disc.diameter
    first, last = routes.runs(survey.counted, routes.courses)
    room = routes.arc[last] - routes.arc[first] - WINDOW_DD * diameter
    counts = np.ceil(np.maximum(room, 0) / max(WINDOW_STEP_DD * diameter, 1)).astype(np.int64)
    runs = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(runs)) - (np.cumsum(counts) - counts)[runs]
    starts = routes.arc[first][runs] + (rank + 0.5) / counts[runs] * room[runs]
    length = WINDOW_DD * diameter
    chords = np.hypot(*(routes.at(starts + length) - routes.at(starts)).T)
    return np.searchsorted(routes.arc, starts + length / 2), ratio(np.array(length), chords)


def _arc_over_chord(survey: Survey, arcs: curves.Arcs, label: int) -> float:
    lengths = np.minimum(arcs.lengths, LONGEST_WEIGHT * survey.graph.field.diameter_px)
    weights = np.where(of_class(arcs.labels, label), lengths, 0)
    return trimmed_mean(arcs.tortuosity, weights, "vessel long enough", VESSELS_KEPT)


def _by_length(values: Floats, arcs: curves.Arcs, label: int) -> float:
    return mean(values, arcs.lengths, of_class(arcs.labels, label), "vessel long enough")


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def tortuosity(survey: Survey, label: int) -> float:
    """Arc over chord of whole {vessels}; 1 is straight. The mean between the 10th and 80th
    percentiles, weighted by length up to 1/8 of the field."""
    arcs, _ = _vessels(survey)
    return _arc_over_chord(survey, arcs, label)


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def local_tortuosity(survey: Survey, label: int) -> float:
    """Arc over chord in a window 0.4 disc diameters long that slides along the main {vessels}; the
    mean without the most bent twentieth. It does not depend on where a vessel ends."""
    middles, values = _windows(survey)
    chosen = of_class(survey.routes.labels[middles], label)
    weights = np.where(chosen, prominence(survey)[middles], 0)
    return trimmed_mean(values, weights, "vessel long enough", WINDOWS_KEPT)


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def branch_tortuosity(survey: Survey, label: int) -> float:
    """Arc over chord of the branches (fork to fork) of {vessels}, averaged as `tortuosity` is."""
    return _arc_over_chord(survey, _branches(survey), label)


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

"""The geometry of each bifurcation and each crossing. Distances are in vessel widths."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.calculations.averages import ratio
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.codes import ARTERY, BIFURCATION, CROSSING, UNKNOWN, VEIN
from vesselgraph.graph.numbering import segment_of
from vesselgraph.graph.routes import Routes

# A daughter's direction is the chord between two distances from the node, in parent widths.
DAUGHTER_CHORD = (0.0, 4.0)
FORK_WIDTHS_REACH = 6.0  # how far from a fork its three widths are averaged
CROSSING_CHORD = 3.0  # to either side of a crossing, for each vessel's direction
LEAST_SLANT_DEG = 20  # at a flatter angle, the overlap of two vessels would grow without limit
# From the artery's edge, in vein widths.
BESIDE, FURTHER = (0.0, 1.5), (3.0, 6.0)
LARGEST_EXPONENT = 20.0  # a higher one only says that a daughter is as wide as its parent
NEWTON_STEPS = 12  # enough to reach the largest exponent from 0


class Forks(NamedTuple):
    nodes: Ints
    labels: Ints
    angle_deg: Floats
    asymmetry: Floats
    branching_coefficient: Floats
    junction_exponent: Floats


class Crossings(NamedTuple):
    nodes: Ints
    angle_deg: Floats
    nicking: Floats


@shared
def forks(survey: Survey) -> Forks:
    graph, routes = survey.graph, survey.routes
    ends = routes.forks[graph.node_kinds[graph.end_nodes[routes.forks[:, 0]]] == BIFURCATION]
    scale = graph.segment_widths[segment_of(ends)].max(axis=1, keepdims=True)
    daughters = ends[:, 1:]
    near, far = (
        routes.at(routes.beyond(daughters, widths * scale, routes.ids)) for widths in DAUGHTER_CHORD
    )
    angles = _angle(*np.moveaxis(far - near, 1, 0))
    parent, *pair = _widths(routes, ends, 0 * scale, FORK_WIDTHS_REACH * scale).T
    narrow, wide = np.minimum(*pair) / parent, np.maximum(*pair) / parent
    return Forks(
        graph.end_nodes[ends[:, 0]],
        graph.segment_labels[segment_of(ends[:, 0])],
        angles,
        asymmetry=(narrow / wide) ** 2,
        branching_coefficient=narrow**2 + wide**2,
        junction_exponent=_exponent(narrow, wide),
    )


@shared
def crossings(survey: Survey) -> Crossings:
    """The crossings that exactly two vessels pass through."""
    graph, routes = survey.graph, survey.routes
    pairs = graph.pair_ends[graph.pair_main]
    nodes = graph.end_nodes[pairs[:, 0]]
    twice = (np.bincount(nodes)[nodes] == 2) & (graph.node_kinds[nodes] == CROSSING)
    labels = graph.segment_labels[segment_of(pairs)]
    labels = np.where(labels[:, 0] == labels[:, 1], labels[:, 0], UNKNOWN)
    order = np.lexsort((labels, nodes))
    order = order[twice[order]].reshape(-1, 2)
    ends, labels = pairs[order], labels[order]  # by crossing, vessel and side
    widths = graph.segment_widths[segment_of(ends)].mean(axis=2, keepdims=True)
    reach = CROSSING_CHORD * widths.max(axis=1, keepdims=True)
    tips = routes.at(routes.beyond(ends, reach, routes.ids))
    angles = _angle(*np.moveaxis(tips[:, :, 0] - tips[:, :, 1], 1, 0))
    angles = np.minimum(angles, 180 - angles)

    artery, vein = widths[:, 0], widths[:, 1]
    slant = np.radians(np.maximum(angles, LEAST_SLANT_DEG))[:, None]
    clear = (artery + vein * np.cos(slant)) / (2 * np.sin(slant))
    beside, further = (
        _widths(routes, ends[:, 1], clear + start * vein, clear + stop * vein)
        for start, stop in (BESIDE, FURTHER)
    )
    sides = beside / further
    known = np.isfinite(sides) & (labels == (ARTERY, VEIN)).all(axis=1, keepdims=True)
    nicking = ratio(np.where(known, sides, 0).sum(axis=1), np.count_nonzero(known, axis=1))
    return Crossings(nodes[order[:, 0]], angles, nicking)


def _widths(routes: Routes, ends: Ints, start: Floats, stop: Floats) -> Floats:
    """The mean measured width between two distances from each end, short of the next fork."""
    return routes.mean_width(*(routes.beyond(ends, at, routes.branches) for at in (start, stop)))


def _angle(first: Floats, second: Floats) -> Floats:
    dot = (first * second).sum(axis=1)
    cross = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])
    return np.where(np.hypot(dot, cross) > 0, np.degrees(np.arctan2(cross, dot)), np.nan)


def _exponent(narrow: Floats, wide: Floats) -> Floats:
    """The x of narrow^x + wide^x = 1; there is none unless both daughters are the narrower."""
    solvable = narrow**LARGEST_EXPONENT + wide**LARGEST_EXPONENT < 1
    logs = np.log(np.where(solvable, (narrow, wide), 0.5))
    exponent = np.zeros(len(narrow))
    for _ in range(NEWTON_STEPS):  # Newton's method rises to the root of a falling convex function
        powers = np.exp(logs * exponent)
        exponent -= (powers.sum(axis=0) - 1) / (powers * logs).sum(axis=0)
    return np.where(solvable, exponent, np.nan)

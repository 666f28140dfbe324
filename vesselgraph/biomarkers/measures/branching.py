"""Bifurcations, and the trees that they make."""

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers.calculations.averages import midmean
from vesselgraph.biomarkers.calculations.junction_geometry import forks
from vesselgraph.biomarkers.registry import BY_CLASS_AND_ALL, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared
from vesselgraph.graph.codes import BIFURCATION, ENDPOINT
from vesselgraph.graph.orders import Orders, orders

GROUP = Group("branching")
TRUNKS_DD = 0.75  # from the disc's centre: clear of the tangle on it, and before most forks


def count_nodes(survey: Survey, kind: int, label: int) -> int:
    """The nodes of one kind that lie in the region, off the disc, on a vessel of the class."""
    graph = survey.graph
    touched = np.zeros(graph.n_nodes, bool)
    touched[graph.segment_nodes[of_class(graph.segment_labels, label)]] = True
    return int((touched & (graph.node_kinds == kind) & survey.counted_nodes).sum())


def _over_forks(survey: Survey, values: Floats, label: int) -> float:
    found = forks(survey)
    chosen = survey.counted_nodes[found.nodes] & of_class(found.labels, label)
    return midmean(values, chosen, "bifurcation")


@shared
def _orders(survey: Survey) -> Orders:
    if survey.graph.disc is None:  # without it, no tree has a known root
        raise Unmeasurable("the optic disc is not known")
    return orders(survey.graph)


@GROUP.biomarker("count", BY_CLASS_AND_ALL, regional=True)
def bifurcations(survey: Survey, label: int) -> float:
    """The number of bifurcations of {vessels}. A crossing is not one."""
    return count_nodes(survey, BIFURCATION, label)


@GROUP.biomarker("count", BY_CLASS_AND_ALL, regional=True)
def endpoints(survey: Survey, label: int) -> float:
    """The number of free ends of {vessels}, without those at the disc or the field's border."""
    return count_nodes(survey, ENDPOINT, label)


@GROUP.biomarker("count", BY_CLASS_AND_ALL)
def trunks(survey: Survey, label: int) -> float:
    """The number of {vessels} that leave the disc: those that cross a circle 0.75 disc diameters
    from its centre."""
    routes = survey.routes
    outside = survey.disc_distances > TRUNKS_DD
    survey.require_coverage(survey.ring((0, TRUNKS_DD)), "the disc's surroundings")
    crosses = (outside[1:] != outside[:-1]) & (routes.ids[1:] == routes.ids[:-1])
    return len(np.unique(routes.ids[1:][crosses & of_class(routes.labels[1:], label)]))


@GROUP.biomarker("deg", BY_CLASS_AND_ALL, regional=True)
def branching_angle(survey: Survey, label: int) -> float:
    """The angle between the two daughters at bifurcations of {vessels}; the interquartile mean."""
    return _over_forks(survey, forks(survey).angle_deg, label)


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def asymmetry(survey: Survey, label: int) -> float:
    """(narrower / wider daughter)² at bifurcations of {vessels}; the interquartile mean."""
    return _over_forks(survey, forks(survey).asymmetry, label)


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def branching_coefficient(survey: Survey, label: int) -> float:
    """(w₁² + w₂²) / w₀² for parent w₀, at bifurcations of {vessels}; the interquartile mean."""
    return _over_forks(survey, forks(survey).branching_coefficient, label)


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def junction_exponent(survey: Survey, label: int) -> float:
    """The x of w₀ˣ = w₁ˣ + w₂ˣ (3 by Murray's law), at the bifurcations of {vessels} where one
    below 20 exists; the interquartile mean."""
    return _over_forks(survey, forks(survey).junction_exponent, label)


@GROUP.biomarker("count", BY_CLASS_AND_ALL)
def tree_depth(survey: Survey, label: int) -> float:
    """The most forks on one path from a root to a tip of the {vessels}."""
    return float(_orders(survey).depth[of_class(survey.graph.segment_labels, label)].max())

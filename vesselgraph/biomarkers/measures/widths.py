"""Widths along vessels. Only measured widths count: none in a junction, a tip or a bridged gap."""

from typing import Literal, NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.calculations.averages import mean, midmean, ratio
from vesselgraph.biomarkers.registry import BY_CLASS_AND_ALL, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared

GROUP = Group("calibre")

SHORTEST_WIDTHS = 4  # a piece must be this many widths long for its spread or slope to mean much


class Profiles(NamedTuple):
    """How the width behaves along each piece of vessel."""

    labels: Ints
    lengths: Floats  # measured length
    widths: Floats
    variation: Floats
    tapering: Floats


@shared
def profiles(survey: Survey, by: Literal["vessel", "branch"]) -> Profiles:
    """Along whole vessels, or from fork to fork."""
    routes = survey.routes
    pieces = routes.ids if by == "vessel" else routes.branches
    weights = np.where(routes.measured & survey.counted, routes.lengths, 0)
    lengths = np.bincount(pieces, weights).astype(float)

    def average(values: Floats) -> Floats:
        return ratio(np.bincount(pieces, weights * values), lengths)

    widths = average(routes.widths)
    excess, along = routes.widths - widths[pieces], routes.arc - average(routes.arc)[pieces]
    tapering = np.full(len(widths), np.nan)
    if by == "vessel" and survey.graph.disc is not None:
        outward = np.sign(average(along * survey.disc_distances))
        tapering = -outward * ratio(average(along * excess), average(along**2))
    labels = routes.labels[np.searchsorted(pieces, np.arange(len(widths)))]
    variation = np.sqrt(average(excess**2)) / widths
    short = lengths < SHORTEST_WIDTHS * widths
    variation[short] = tapering[short] = np.nan
    return Profiles(labels, lengths, widths, variation, tapering)


@GROUP.biomarker("px", BY_CLASS_AND_ALL, regional=True)
def width(survey: Survey, label: int) -> float:
    """Mean width of the {vessels}, weighted by length."""
    branches = profiles(survey, "branch")
    return mean(branches.widths, branches.lengths, of_class(branches.labels, label), "width")


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def width_variation(survey: Survey, label: int) -> float:
    """Standard deviation of width over its mean, within each branch (fork to fork) of the
    {vessels}; the mean weighted by length."""
    branches = profiles(survey, "branch")
    return mean(branches.variation, branches.lengths, of_class(branches.labels, label), "branch")


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def tapering(survey: Survey, label: int) -> float:
    """Width lost per unit of length away from the disc: the least-squares slope along each of the
    whole {vessels}; the mean weighted by length."""
    if survey.graph.disc is None:
        raise Unmeasurable("the optic disc is not known")
    vessels = profiles(survey, "vessel")
    return mean(vessels.tapering, vessels.lengths, of_class(vessels.labels, label), "vessel")


@GROUP.biomarker("ratio", BY_CLASS_AND_ALL, regional=True)
def length_to_diameter(survey: Survey, label: int) -> float:
    """Length over mean width of the branches of {vessels} that run from one fork to the next;
    the interquartile mean."""
    routes, branches = survey.routes, profiles(survey, "branch")
    at_forks = routes.branches[routes.end_places[routes.forks.ravel()]]
    fork_ends = np.bincount(at_forks, minlength=len(branches.widths))
    whole = fork_ends == 2
    whole[routes.branches[~survey.counted]] = False
    ratios = np.bincount(routes.branches, routes.lengths) / branches.widths
    return midmean(ratios, whole & of_class(branches.labels, label), "branch between two forks")

"""The vessels that cross circles around the disc.

No circle meets both a trunk and its branch, or two pieces of one vessel, so a circle counts each
vessel once whatever the graph says of their connections. Reading many circles turns a fork that
moves by a pixel into a small change of the result, where one list of vessels would jump.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.regions import ZONES
from vesselgraph.biomarkers.survey import Survey, shared

CIRCLES = 48
MARGIN_DD = 0.15  # a vessel that leaves the zone by less than this, and returns, is counted once
TWIG = 0.5  # a side branch narrower than this share of its parent does not end the trunk
# Width errors that averaging along a vessel does not remove, as a share of the width.
EDGE_ERROR = 0.03


@dataclass(frozen=True, eq=False)
class Census:
    """The stretches of vessel in a zone, from fork to fork, and where the circles cut them."""

    first: Ints  # route points, by stretch
    last: Ints
    labels: Ints
    confidence: Floats
    trees: Ints
    widths: Floats
    errors: Floats  # the standard error of each width
    cut_circles: Ints  # by cut
    cut_stretches: Ints
    cut_coords: Floats


@shared
def census(survey: Survey, zone: str) -> Census:
    inner, outer = ZONES[zone]
    routes, graph, radii = survey.routes, survey.graph, survey.disc_distances
    parents, _, sides = routes.forks.T
    major = graph.segment_widths[sides // 2] >= TWIG * graph.segment_widths[parents // 2]
    trunks = np.cumsum(routes.starts_after(parents[major]))
    near = (radii > inner - MARGIN_DD) & (radii < outer + MARGIN_DD)
    passes = np.cumsum(np.diff(near, prepend=False) | (np.diff(routes.ids, prepend=-1) != 0))

    places = np.flatnonzero(near)
    _, starts, stretches = np.unique(
        (trunks + passes)[places], return_index=True, return_inverse=True
    )
    widths, lengths = routes.widths[places], routes.lengths[places]
    in_zone = (radii[places] >= inner) & (radii[places] <= outer)
    # Where a stretch has no measured width in the zone, its filled-in widths stand in.
    weights = lengths * (1e-9 + in_zone * (1e-4 + routes.measured[places])) + 1e-18
    total = np.bincount(stretches, weights)
    mean = np.bincount(stretches, weights * widths) / total
    variance = np.bincount(stretches, weights * (widths - mean[stretches]) ** 2) / total
    # Widths less than a width apart share their errors.
    errors = np.sqrt(variance / np.maximum(total / mean, 1) + (EDGE_ERROR * mean) ** 2)

    circles, steps = _cuts((radii[places] - inner) / (outer - inner), passes[places])
    first = places[starts]
    counted = in_zone | (np.diff(stretches, prepend=-1) != 0)
    shown = places[counted]
    bounds = np.flatnonzero(np.diff(stretches[counted], prepend=-1, append=-1))
    return Census(
        first=shown[np.minimum(bounds[:-1] + 1, bounds[1:] - 1)],
        last=shown[bounds[1:] - 1],
        labels=routes.labels[first],
        confidence=np.bincount(
            stretches, weights * graph.segment_confidence[routes.segments[places]]
        )
        / total,
        trees=graph.segment_trees[routes.segments[first]],
        widths=mean,
        errors=errors,
        cut_circles=circles,
        cut_stretches=stretches[steps],
        cut_coords=routes.coords[places[steps]],
    )


def _cuts(depths: Floats, passes: Ints) -> tuple[Ints, Ints]:
    """The circle and the point of each pass's first cut with it; `depths` span 0 to 1 in a zone."""
    within = np.clip(np.floor(depths * CIRCLES + 0.5), 0, CIRCLES).astype(np.int64)
    counts = np.abs(np.diff(within)) * (passes[1:] == passes[:-1])
    steps = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(steps)) - np.repeat(np.cumsum(counts) - counts, counts)
    circles = np.minimum(within[steps], within[steps + 1]) + rank
    _, once = np.unique(passes[steps] * CIRCLES + circles, return_index=True)
    return circles[once], steps[once]

"""Scores that compare paths along the vessels: COR/INF, APLS and TOPO."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import kernel
from vesselgraph.metrics.matching import Matching, Projection
from vesselgraph.metrics.neighbours import largest_matching
from vesselgraph.metrics.route_network import Places, Roads, flood, length_to
from vesselgraph.metrics.score import Scores, harmonic_mean, ratio
from vesselgraph.metrics.segmentation import CLASSES

CONTROL_POINTS = 300  # with another seed, this many move APLS by about 0.01
KEPT_WITHIN = 0.1  # COR counts a path as kept if its length is off by no more than this share
TOPO_SEEDS = 64  # half as many for each class
TOPO_RADIUS = 20  # tolerances

_NEEDS = "a vessel of the class"


class Paths(NamedTuple):
    """Counts of the paths between control points. Each adds up to 1 to `similarity`."""

    total: int
    kept: int
    lost: int
    similarity: float


def path_scores(
    predicted: VesselGraph,
    reference: VesselGraph,
    *,
    tolerance_px: float | None = None,
    seed: int = 0,
) -> Scores:
    """`cor`, `inf` and `apls`, also `_artery` and `_vein`: are paths kept, and their lengths?

    Seeded control points are spread along a graph, and the path between every two on one tree is
    compared with the path between their matches. Paths follow continuations, so none turns at a
    crossing. Of the reference's paths, `inf` is the share that the prediction lacks, and `cor`
    the share whose length it keeps within 0.9 to 1.1. `apls` is one less the mean relative length
    error, capped at 1, as the harmonic mean of both directions.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.
    seed : int
        Chooses the points that paths start from.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    return score_paths(Matching(predicted, reference, tolerance_px), seed)


def topo(
    predicted: VesselGraph,
    reference: VesselGraph,
    *,
    tolerance_px: float | None = None,
    seed: int = 0,
) -> Scores:
    """`topo` (an F1), `topo_precision` and `topo_recall`, also `_artery` and `_vein`.

    From each seeded point on the reference, the samples within a walk of 20 tolerances in each
    graph are matched one to one.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.
    seed : int
        Chooses the points that paths start from.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    return score_topo(Matching(predicted, reference, tolerance_px), seed)


def score_paths(matching: Matching, seed: int) -> Scores:
    scores = Scores()
    for suffix, label in CLASSES.items():
        found = _follow_paths(matching.found[label], matching.tolerance, seed)
        confirmed = _follow_paths(matching.confirmed[label], matching.tolerance, seed)
        scores[f"cor{suffix}"] = ratio(found.kept, found.total, _NEEDS)
        scores[f"inf{suffix}"] = ratio(found.lost, found.total, _NEEDS)
        similarities = (ratio(side.similarity, side.total, _NEEDS) for side in (found, confirmed))
        scores[f"apls{suffix}"] = harmonic_mean(*similarities)
    return scores


def score_topo(matching: Matching, seed: int) -> Scores:
    scores = Scores()
    ours, theirs = matching.pairs
    starts = np.searchsorted(ours, np.arange(len(matching.predicted.labels) + 1))
    radius = TOPO_RADIUS * matching.tolerance
    for suffix, label in CLASSES.items():
        found, confirmed = matching.found[label], matching.confirmed[label]
        seeds = spread(found.counted, TOPO_SEEDS if label is None else TOPO_SEEDS // 2, seed)
        holes = matching.reference.within(matching.reference.samples.at(seeds), label, radius)
        marbles = matching.predicted.within(found.places.at(seeds), label, radius)
        options = _options(*marbles, *holes, starts, theirs, confirmed.counted, len(found.counted))
        hits = np.count_nonzero(largest_matching(*options) >= 0)
        n_marbles, n_holes = np.count_nonzero(confirmed.counted[marbles[1]]), len(holes[1])
        scores[f"topo{suffix}"] = ratio(2 * hits, n_marbles + n_holes, _NEEDS)
        scores[f"topo_precision{suffix}"] = ratio(hits, n_marbles, f"{_NEEDS} in both graphs")
        scores[f"topo_recall{suffix}"] = ratio(hits, n_holes, _NEEDS)
    return scores


def spread(chosen: Bools, count: int, seed: int) -> Ints:
    """Up to `count` of the chosen samples: one at random from each of as many equal runs."""
    samples = np.flatnonzero(chosen)
    if len(samples) <= count:
        return samples
    edges = np.arange(count + 1) * len(samples) // count
    return samples[np.random.default_rng(seed).integers(edges[:-1], edges[1:])]


def _follow_paths(projection: Projection, shortest: float, seed: int) -> Paths:
    """Compare the source's path between every two control points with the target's."""
    source, target, label = projection.source, projection.target, projection.label
    controls = spread(projection.counted, CONTROL_POINTS, seed)
    controls = controls[np.argsort(source.trees(label)[controls], kind="stable")]
    here, there = source.samples.at(controls), projection.places.at(controls)
    roads, trees = (source.roads(label), target.roads(label)), source.trees(label)[controls]
    return Paths(*_count_paths(*roads, here, there, trees, shortest))


@kernel
def _count_paths(
    source: Roads, target: Roads, here: Places, there: Places, trees: Ints, shortest: float
) -> tuple[int, int, int, float]:
    total, kept, lost, similarity = 0, 0, 0, 0.0
    (segments, along), (matches, beside) = here, there
    (joints, lengths), (matched_joints, matched_lengths) = source[:2], target[:2]
    reach, matched_reach, queue = np.empty(len(source.starts)), np.empty(len(target.starts)), [0]
    for one in range(len(trees) - 1):
        if trees[one + 1] != trees[one]:
            continue
        flood(source, segments[one], along[one], np.inf, reach, queue)
        if matches[one] >= 0:
            flood(target, matches[one], beside[one], np.inf, matched_reach, queue)
        for other in range(one + 1, np.searchsorted(trees, trees[one], side="right")):
            ends = segments[one], along[one], segments[other], along[other]
            length, error = length_to(joints, lengths, reach, *ends), np.inf
            if length <= shortest:  # the error of matching would swamp that of the path
                continue
            if matches[one] >= 0 and matches[other] >= 0:
                ends = matches[one], beside[one], matches[other], beside[other]
                matched = length_to(matched_joints, matched_lengths, matched_reach, *ends)
                error = abs(matched / length - 1)
            total, similarity = total + 1, similarity + 1 - min(error, 1)
            if error <= KEPT_WITHIN:
                kept += 1
            elif np.isinf(error):
                lost += 1
    return total, kept, lost, similarity


@kernel
def _options(
    marble_starts: Ints,
    marbles: Ints,
    hole_starts: Ints,
    holes: Ints,
    starts: Ints,
    matches: Ints,
    counted: Bools,
    n_reference: int,
) -> tuple[Ints, Ints]:
    """For each marble (a predicted sample on a walk), the holes of the same walk that it matches.

    Both go by their place in their list, so that one matching does all the walks.
    """
    edges, options = np.zeros(len(marbles) + 1, np.int64), [0][:0]
    places = np.full(n_reference, -1)
    for walk in range(len(hole_starts) - 1):
        for place in range(hole_starts[walk], hole_starts[walk + 1]):
            places[holes[place]] = place
        for marble in range(marble_starts[walk], marble_starts[walk + 1]):
            sample = marbles[marble]
            for match in range(starts[sample], starts[sample + 1]):
                if counted[sample] and places[matches[match]] >= hole_starts[walk]:
                    options.append(places[matches[match]])
            edges[marble + 1] = len(options)
    return edges, np.array(options)

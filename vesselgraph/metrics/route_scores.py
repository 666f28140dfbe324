"""Scores that compare paths along the vessels: COR/INF, APLS and TOPO."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import kernel
from vesselgraph.metrics.matching import Matching, Projection
from vesselgraph.metrics.neighbours import largest_matching
from vesselgraph.metrics.route_network import Places
from vesselgraph.metrics.score import Score, Scores, harmonic_mean, ratio
from vesselgraph.metrics.segmentation import CLASSES

CONTROL_POINTS = 300  # with another seed, this many move APLS by about 0.01
KEPT_WITHIN = 0.1  # COR counts a path as kept if its length is off by no more than this share
TOPO_SEEDS = 64  # half as many for each class
TOPO_RADIUS = 20  # tolerances

_NEEDS = "a vessel of the class"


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
        found = _length_ratios(matching.found[label], matching.tolerance, seed)
        confirmed = _length_ratios(matching.confirmed[label], matching.tolerance, seed)
        scores[f"cor{suffix}"] = ratio(
            np.count_nonzero(abs(found - 1) <= KEPT_WITHIN), len(found), _NEEDS
        )
        scores[f"inf{suffix}"] = ratio(np.count_nonzero(np.isinf(found)), len(found), _NEEDS)
        scores[f"apls{suffix}"] = harmonic_mean(_similarity(found), _similarity(confirmed))
    return scores


def score_topo(matching: Matching, seed: int) -> Scores:
    scores = Scores()
    ours, theirs = matching.pairs
    starts = np.searchsorted(ours, np.arange(len(matching.predicted.labels) + 1))
    radius = TOPO_RADIUS * matching.tolerance
    for suffix, label in CLASSES.items():
        found, confirmed = matching.found[label], matching.confirmed[label]
        seeds = spread(found.counted, TOPO_SEEDS if label is None else TOPO_SEEDS // 2, seed)
        on_theirs, on_ours = (
            Places(places.segments[seeds], places.along[seeds])
            for places in (matching.reference.samples, found.places)
        )
        holes = matching.reference.within(on_theirs, label, radius)
        marbles = matching.predicted.within(on_ours, label, radius)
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


def _length_ratios(projection: Projection, shortest: float, seed: int) -> Floats:
    """The target's length over the source's, for each path between two control points."""
    source, target, label = projection.source, projection.target, projection.label
    controls = spread(projection.counted, CONTROL_POINTS, seed)
    first, second = _pairs_on_one_tree(controls, source.trees(label)[controls])
    lengths = source.lengths(source.samples, first, second, label)
    # Over a shorter path, the error of matching would swamp that of the path.
    long = lengths > shortest
    ratios: Floats = target.lengths(projection.places, first, second, label)[long] / lengths[long]
    return ratios


def _similarity(ratios: Floats) -> Score:
    return ratio(len(ratios) - np.minimum(abs(ratios - 1), 1).sum(), len(ratios), _NEEDS)


@kernel
def _pairs_on_one_tree(controls: Ints, trees: Ints) -> tuple[Ints, Ints]:
    pairs, count = np.empty((2, len(controls) ** 2 // 2), np.int64), 0
    for one in range(len(controls)):
        for other in range(one + 1, len(controls)):
            if trees[one] == trees[other]:
                pairs[0, count], pairs[1, count] = controls[one], controls[other]
                count += 1
    return pairs[0, :count], pairs[1, :count]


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

"""Scores that compare paths along the vessels: COR/INF, APLS and TOPO."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics.matching import Matching, Projection, match_one_to_one
from vesselgraph.metrics.route_network import FlowNetwork, Places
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
    radius = TOPO_RADIUS * matching.tolerance
    for suffix, label in CLASSES.items():
        found, confirmed = matching.found[label], matching.confirmed[label]
        seeds = spread(found.counted, TOPO_SEEDS if label is None else TOPO_SEEDS // 2, seed)
        holes = _walk(found, matching.reference.samples, seeds, seeds, radius)
        marbles = _walk(confirmed, found.places, seeds, found.partners[seeds], radius)

        # All seeds' samples get numbers of their own, so that one matching does them all.
        kept = confirmed.counted[ours] & found.counted[theirs]
        marble, hole = ours[kept], theirs[kept]
        both = (marbles >= 0).take(marble, axis=0) & (holes >= 0).take(hole, axis=0)
        pair, walk = np.divmod(np.flatnonzero(both), len(seeds) or 1)
        n_marbles, n_holes = marbles.max(initial=-1) + 1, holes.max(initial=-1) + 1
        partners = match_one_to_one(marbles[marble[pair], walk], holes[hole[pair], walk], n_marbles)
        hits = np.count_nonzero(partners >= 0)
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
    trees = source.trees(label)[controls]
    is_pair = (trees[:, None] == trees) & (controls[:, None] < controls)
    first, second = controls[np.stack(np.divmod(np.flatnonzero(is_pair), len(controls) or 1))]
    lengths = source.lengths(source.samples, first, second, label)
    # Over a shorter path, the error of matching would swamp that of the path.
    long = lengths > shortest
    ratios: Floats = target.lengths(projection.places, first, second, label)[long] / lengths[long]
    return ratios


def _similarity(ratios: Floats) -> Score:
    return ratio(len(ratios) - np.minimum(abs(ratios - 1), 1).sum(), len(ratios), _NEEDS)


def _walk(side: Projection, places: Places, seeds: Ints, nearest: Ints, radius: float) -> Array:
    """By sample and seed, a running number where the sample is within reach, and otherwise -1.

    `places[seeds]` are the seeds on the side's own graph, beside its samples `nearest`.
    """
    network: FlowNetwork = side.source
    trees = network.trees(side.label)
    same_tree = (np.append(trees, -1)[nearest, None] == trees) & side.counted
    walk, sample = np.divmod(np.flatnonzero(same_tree), len(trees) or 1)
    both = Places(*(np.append(a, b[seeds]) for a, b in zip(network.samples, places, strict=True)))
    near = np.isfinite(network.lengths(both, walk + len(trees), sample, side.label, radius))
    numbers = np.full((len(trees), len(seeds)), -1, np.int32)
    numbers[sample[near], walk[near]] = np.arange(np.count_nonzero(near))
    return numbers

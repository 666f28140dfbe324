"""Scores that count what is wrongly joined, parted or relabelled."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.components import spanning_forest
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import segment_of, side_of, source_end
from vesselgraph.graph.routes import Routes
from vesselgraph.metrics.junction_scores import JUNCTION_KINDS
from vesselgraph.metrics.matching import Matching, has_classes, require_graphs
from vesselgraph.metrics.neighbours import close_pairs
from vesselgraph.metrics.route_network import FlowNetwork
from vesselgraph.metrics.score import Score, Scores, ratio
from vesselgraph.metrics.segmentation import CLASSES

# Shorter overlaps and detours, in tolerances, are doubt about where a junction lies.
_SLACK = 2
# An end is probed this many samples from its node, where it is clear of the other ends.
_PROBE_DEPTH = 3


class EndPairs(NamedTuple):
    """Every two ends at a junction of the reference."""

    ends: Ints  # (2, pairs)
    found: Bools  # the prediction has both
    right: Bools  # and joins or parts them as the reference does


def betti_errors(predicted: VesselGraph, reference: VesselGraph) -> Scores:
    """`betti0_error` and `betti1_error`, also `_artery` and `_vein`.

    They are the absolute differences in the numbers of pieces and of loops. As in a mask, whatever
    touches is one piece, so a crossing joins its vessels.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    require_graphs(predicted, reference)
    scores = Scores()
    for suffix, label in CLASSES.items():
        errors = np.subtract(_betti_numbers(predicted, label), _betti_numbers(reference, label))
        for order, error in enumerate(abs(errors)):
            scores[f"betti{order}_error{suffix}"] = _count(error, reference, label)
    return scores


def _betti_numbers(graph: VesselGraph, label: int | None) -> tuple[int, int]:
    """The pieces and the loops of a graph, or of its segments with one label code."""
    links = graph.segment_nodes
    links = links if label is None else links[graph.segment_labels == label]
    groups, joins = spanning_forest(graph.n_nodes, links)
    return len(set(groups[links[:, 0]].tolist())), len(links) - int(joins.sum())


def continuation_accuracy(
    predicted: VesselGraph, reference: VesselGraph, *, tolerance_px: float | None = None
) -> Scores:
    """`continuation_accuracy`, also `_artery` and `_vein`, and `continuation_coverage`.

    Of all pairs of ends at the reference's junctions, the share that the prediction rightly joins
    or keeps apart. Two ends are joined where a path links them with a detour of at most two
    tolerances, however the nodes on it are placed. A pair counts only if the prediction has both
    vessels, and the coverage is the share that do. An end that stays within half a tolerance of
    another reference vessel cannot be told from it, and is left out.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    return score_continuations(Matching(predicted, reference, tolerance_px))


def tree_errors(
    predicted: VesselGraph, reference: VesselGraph, *, tolerance_px: float | None = None
) -> Scores:
    """`tree_splits` and `tree_merges`, also `_artery` and `_vein`.

    A reference tree that lies on n predicted trees has n - 1 splits, and a predicted tree on n
    reference trees has n - 1 merges. Overlaps of two tolerances or less are ignored.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    return score_trees(Matching(predicted, reference, tolerance_px))


def label_changes(
    predicted: VesselGraph, reference: VesselGraph, *, tolerance_px: float | None = None
) -> Scores:
    """`label_changes`, also `_artery` and `_vein`: flips of label along a reference vessel.

    Gaps, "unknown" and runs of two tolerances or less are passed over. A flip that the reference
    makes too is not counted.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    return score_label_changes(Matching(predicted, reference, tolerance_px))


def score_continuations(matching: Matching) -> Scores:
    ends, found, right = judge_end_pairs(matching)
    labels = matching.reference.graph.segment_labels[segment_of(ends)]
    needs = "a reference junction of the class whose vessels were found"
    scores = Scores(continuation_coverage=ratio(found.sum(), len(found), "a reference junction"))
    for suffix, label in CLASSES.items():
        counted = found if label is None else found & (labels == label).any(axis=0)
        scores[f"continuation_accuracy{suffix}"] = ratio(right[counted].sum(), counted.sum(), needs)
    return scores


def judge_end_pairs(matching: Matching) -> EndPairs:
    network, found = matching.reference, matching.found[None]
    ends = _pairs_at_junctions(network.graph)
    segments, at_target = segment_of(ends), side_of(ends)
    depth = np.minimum((np.diff(network.offsets)[segments] - 1) // 2, _PROBE_DEPTH)
    first, last = network.offsets[segments], network.offsets[segments + 1] - 1
    probes = np.where(at_target, last - depth, first + depth)
    is_clear = _are_clear(network, probes.ravel(), matching.tolerance).reshape(2, -1).all(axis=0)
    ends, depth, probes = ends[:, is_clear], depth[:, is_clear], probes[:, is_clear]
    limits = ((depth + 0.5) * network.weights[probes]).sum(axis=0) + _SLACK * matching.tolerance
    first, second, longest = probes[0], probes[1], limits.max(initial=0)
    truly_joined = network.lengths(network.samples, first, second, None, longest) <= limits
    joined = matching.predicted.lengths(found.places, first, second, None, longest) <= limits
    has_both = (found.partners[probes] >= 0).all(axis=0)
    return EndPairs(ends, has_both, has_both & (joined == truly_joined))


def score_trees(matching: Matching) -> Scores:
    scores, network = Scores(), matching.reference
    for suffix, label in CLASSES.items():
        partners = matching.found[label].partners
        matched = partners >= 0
        theirs = network.trees(label)[matched]
        ours = matching.predicted.trees(label)[partners[matched]]
        base = ours.max(initial=0) + 1
        overlaps, overlap_of = np.unique(theirs * base + ours, return_inverse=True)
        is_long = np.bincount(overlap_of, network.weights[matched]) > _SLACK * matching.tolerance
        split, merged = np.divmod(overlaps[is_long], base)
        for name, trees in (("splits", split), ("merges", merged)):
            repeats = len(trees) - len(np.unique(trees))
            scores[f"tree_{name}{suffix}"] = _count(repeats, network.graph, label)
    return scores


def score_label_changes(matching: Matching) -> Scores:
    network = matching.reference
    vessels = Routes.of(network.graph)
    sources = source_end(network.samples.segments)
    starts = vessels.end_places[sources]
    samples = np.argsort(vessels.arc[starts] + vessels.sense(sources) * network.samples.along)
    vessel_ids = vessels.ids[starts[samples]]
    said = np.append(matching.predicted.labels, UNKNOWN)[matching.found[None].partners[samples]]

    kept = np.flatnonzero(said != UNKNOWN)
    runs = _runs(vessel_ids[kept], said[kept])
    is_long = np.bincount(runs, network.weights[samples[kept]]) > _SLACK * matching.tolerance
    kept = kept[is_long[runs]]
    flips = (np.diff(vessel_ids[kept]) == 0) & (np.diff(said[kept]) != 0)
    flipped = samples[kept[1:][flips]]
    scores = Scores()
    for suffix, label in CLASSES.items():
        count = int(np.count_nonzero(network.has_label(label)[flipped]))
        scores[f"label_changes{suffix}"] = _count(count, network.graph, label)
    return scores


def _count(count: int, reference: VesselGraph, label: int | None) -> Score:
    """A count in one image, which pools to the mean over images."""
    total, images = (0, 0) if label is not None and not has_classes(reference) else (count, 1)
    return ratio(total, images, "a reference with arteries or veins")


def _runs(first: Ints, second: Ints) -> Ints:
    """Number the runs over which neither changes."""
    changes = (np.diff(first, prepend=-1) != 0) | (np.diff(second, prepend=-1) != 0)
    runs: Ints = changes.cumsum() - 1
    return runs


def _are_clear(network: FlowNetwork, samples: Ints, tolerance: float) -> Bools:
    """Whether no other vessel runs so close to each sample that a match could be to either."""
    distinct, places = np.unique(samples, return_inverse=True)
    shape = network.graph.shape
    near = close_pairs(network.coords[distinct], network.coords, tolerance / 2, shape)
    limit = _SLACK * tolerance
    lengths = network.lengths(network.samples, distinct[near.first], near.second, None, limit)
    are_clear: Bools = np.bincount(near.first, np.isinf(lengths))[places] == 0
    return are_clear


def _pairs_at_junctions(graph: VesselGraph) -> Ints:
    ends = np.flatnonzero(np.isin(graph.node_kinds, JUNCTION_KINDS)[graph.end_nodes])
    ends = ends[np.argsort(graph.end_nodes[ends], kind="stable")]
    pairs = [np.empty((2, 0), np.int64)]
    for gap in range(1, graph.node_degrees.max(initial=0)):
        candidates = np.stack((ends[:-gap], ends[gap:]))
        pairs.append(candidates[:, np.equal(*graph.end_nodes[candidates])])
    return np.concatenate(pairs, axis=1)

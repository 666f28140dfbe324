"""One set of labels for two paired graphs."""

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.codes import ARTERY, LABELS, UNKNOWN, VEIN
from vesselgraph.graph.model import VesselGraph
from vesselgraph.visits.pairing import Pairing

LEAST_EVIDENCE = 0.02  # of a label that its graph holds to be no better than a guess
CASTING_VOTE = 1e-6  # the first graph breaks ties


def vote_labels(
    first: Pairing, second: Pairing, second_weights: Floats | float = 0.5
) -> tuple[VesselGraph, VesselGraph]:
    """The two graphs, with the label that their confidences favour on each shared vessel.

    `second_weights` is the second's share of the vote at each of the first's route points. Branches
    that only one graph has follow their tree. Ids stay as they are.
    """
    graph = first.ours.graph
    ours = _evidence(graph)[first.ours.segments]
    theirs = _evidence(first.theirs.graph)[first.theirs.segments[first.partners]]
    # A graph with no label there abstains, and takes nothing from the other's confidence.
    weights = np.select((theirs == 0, ours == 0), (0, 1), second_weights - CASTING_VOTE)
    voted = _relabel(first, ours + weights * (theirs - ours), graph.segment_vessels)
    verdicts = _evidence(voted)[second.theirs.segments[second.partners]]
    return voted, _relabel(second, verdicts, np.arange(second.ours.graph.n_segments))


def _evidence(graph: VesselGraph) -> Floats:
    """By segment: from 1, certainly an artery, to -1, certainly a vein."""
    labels = graph.segment_labels
    signs = np.select((labels == ARTERY, labels == VEIN), (1.0, -1.0), 0.0)
    evidence: Floats = signs * np.maximum(2 * graph.segment_confidence - 1, LEAST_EVIDENCE)
    return evidence


def _relabel(pairing: Pairing, evidence: Floats, units: Ints) -> VesselGraph:
    """Label each unit of segments by its paired points, or else by its vessel's or its tree's."""
    routes, graph = pairing.ours, pairing.ours.graph
    weights = np.where(pairing.paired, routes.lengths, 0)

    def mean_over(groups: Ints) -> Floats:
        """By segment. A group holds one label, since a vessel may have several."""
        groups = groups * len(LABELS) + graph.segment_labels
        sums, lengths = (
            np.bincount(groups[routes.segments], values, groups.max() + 1)[groups]
            for values in (weights * evidence, weights)
        )
        return sums / np.where(lengths >= pairing.unit_px, lengths, np.nan)

    direct = means = mean_over(units)
    for groups in (graph.segment_vessels, graph.segment_trees):
        means = np.where(np.isnan(means), mean_over(groups), means)
    labels = np.select((means > 0, means < 0), (ARTERY, VEIN), graph.segment_labels)
    judged = (np.isfinite(direct) | (labels != graph.segment_labels)) & (labels != UNKNOWN)
    confidence = np.where(judged, np.minimum((1 + np.abs(means)) / 2, 1), graph.segment_confidence)
    return graph.replace(segment_labels=labels, segment_confidence=confidence)

"""COR/INF and APLS written plainly with networkx: the tests' oracle and the speed baseline."""

import math
from itertools import combinations, pairwise
from statistics import harmonic_mean, mean
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from vesselgraph.arrays import Floats
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics.route_scores import CONTROL_POINTS, spread
from vesselgraph.metrics.segmentation import CLASSES, tolerance

Place = tuple[int, float]  # a segment, and the distance along it


class Sample(NamedTuple):
    place: Place
    label: int
    length: float
    position: Floats
    tangent: Floats


class PlainGraph:
    def __init__(self, graph: VesselGraph) -> None:
        self.graph, self.tolerance = graph, tolerance(graph.shape)
        self.samples = [each for s in range(graph.n_segments) for each in self._sample(s)]
        self.tree = KDTree(np.reshape([each.position for each in self.samples], (-1, 2)))

    def _sample(self, segment: int) -> list[Sample]:
        path, spacing = self.graph.path(segment), self.tolerance / 2
        arc = np.append(0, np.hypot(*np.diff(path, axis=0).T).cumsum())
        count = max(round(self.graph.segment_lengths[segment] / spacing), 1)
        along = (np.arange(count) + 0.5) * arc[-1] / count
        behind, here, ahead = (
            np.column_stack([np.interp(along + shift, arc, axis) for axis in path.T])
            for shift in (-spacing, 0, spacing)
        )
        tangents = (ahead - behind) / np.maximum(np.hypot(*(ahead - behind).T), 1e-9)[:, None]
        label = int(self.graph.segment_labels[segment])
        return [
            Sample((segment, distance), label, arc[-1] / count, *frame)
            for distance, *frame in zip(along.tolist(), here, tangents, strict=True)
        ]

    def matches(self, sample: Sample, label: int | None = None) -> list[Sample]:
        """This graph's samples of a class that match another graph's sample, the closest first."""
        costs = []
        for index in self.tree.query_ball_point(sample.position, self.tolerance):
            ours = self.samples[index]
            sine = ours.tangent[0] * sample.tangent[1] - ours.tangent[1] * sample.tangent[0]
            cost = math.hypot(math.dist(ours.position, sample.position), self.tolerance * sine)
            if cost <= self.tolerance and label in (None, ours.label):
                costs.append((cost, index))
        return [self.samples[index] for _, index in sorted(costs)]

    def snap(self, sample: Sample, label: int | None = None) -> Place | None:
        for ours in self.matches(sample, label):
            segment, along = ours.place
            along += (sample.position - ours.position) @ ours.tangent
            return segment, float(min(max(along, 0), self.graph.segment_lengths[segment]))
        return None

    def network(self, places: list[Place | None], label: int | None = None) -> nx.Graph:
        """Segments of a class, with the places as nodes. Continuations link the segments' ends."""
        stops: dict[int, set[float]] = {}
        for segment, along in filter(None, places):
            stops.setdefault(segment, set()).add(along)
        network = nx.Graph()
        network.add_edges_from(self.graph.pair_ends.tolist(), weight=0)
        for segment, length in enumerate(self.graph.segment_lengths.tolist()):
            if label in (None, self.graph.segment_labels[segment]):
                inner = [((segment, along), along) for along in sorted(stops.get(segment, ()))]
                chain = [(2 * segment, 0.0), *inner, (2 * segment + 1, length)]
                for (one, start), (other, stop) in pairwise(chain):
                    if not network.has_edge(one, other):  # a ring's ends are already linked
                        network.add_edge(one, other, weight=stop - start)
        return network


def path_scores(predicted: VesselGraph, reference: VesselGraph) -> dict[str, float]:
    ours, theirs = PlainGraph(predicted), PlainGraph(reference)
    uncertain = set()
    if UNKNOWN in reference.segment_labels:
        on_unknown = (each for each in theirs.samples if each.label == UNKNOWN)
        near = {match.place: match for each in on_unknown for match in ours.matches(each)}
        uncertain = {p for p, each in near.items() if theirs.matches(each)[0].label == UNKNOWN}
    scores = {}
    for suffix, label in CLASSES.items():
        found = _length_ratios(theirs, ours, label, set())
        confirmed = _length_ratios(ours, theirs, label, set() if label is None else uncertain)
        scores[f"cor{suffix}"] = mean(0.9 <= each <= 1.1 for each in found)
        scores[f"inf{suffix}"] = mean(each == math.inf for each in found)
        scores[f"apls{suffix}"] = harmonic_mean(
            [1 - np.mean([min(abs(each - 1), 1) for each in side]) for side in (found, confirmed)]
        )
    return scores


def _length_ratios(
    source: PlainGraph, target: PlainGraph, label: int | None, left_out: set[Place]
) -> list[float]:
    chosen = [label in (None, each.label) and each.place not in left_out for each in source.samples]
    controls = [source.samples[index] for index in spread(np.array(chosen), CONTROL_POINTS, 0)]
    places, snapped = [each.place for each in controls], [target.snap(c, label) for c in controls]
    lengths, their_lengths = (
        _all_lengths(source, places, label),
        _all_lengths(target, snapped, label),
    )
    return [
        their_lengths[i].get(snapped[j], math.inf) / length
        for i, j in combinations(range(len(controls)), 2)
        if (length := lengths[i].get(places[j], 0)) > source.tolerance
    ]


def _all_lengths(side: PlainGraph, places: list, label: int | None) -> list[dict]:
    network = side.network(places, label)
    return [nx.single_source_dijkstra_path_length(network, p) if p else {} for p in places]

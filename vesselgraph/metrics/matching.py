"""Which part of one graph is which part of another."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics.route_network import FlowNetwork, Places
from vesselgraph.metrics.segmentation import CLASSES, require_same_shape, tolerance


class Projection(NamedTuple):
    """The samples of one class of `source`, laid on that class of `target`."""

    source: FlowNetwork
    target: FlowNetwork
    label: int | None
    counted: Bools  # the source's samples that are scored
    partners: Ints  # for each of the source's samples, the closest of the target's, or -1
    places: Places  # and the exact place beside it


class Matching:
    """The samples of two graphs, half a tolerance apart, and the pairs of them that match.

    Two samples match where `hypot(distance, tolerance * sin(angle))` is within the tolerance,
    so that a vessel is never taken for the one that crosses it.
    """

    def __init__(
        self, predicted: VesselGraph, reference: VesselGraph, tolerance_px: float | None = None
    ) -> None:
        require_graphs(predicted, reference)
        self.tolerance = tolerance(reference.shape, tolerance_px)
        self.predicted = FlowNetwork(predicted, self.tolerance / 2)
        self.reference = FlowNetwork(reference, self.tolerance / 2)
        pairs = close_pairs(self.predicted.coords, self.reference.coords, self.tolerance)
        ours, theirs = self.predicted.tangents[pairs["i"]], self.reference.tangents[pairs["j"]]
        sines = ours[:, 0] * theirs[:, 1] - ours[:, 1] * theirs[:, 0]
        costs = (pairs["v"] / self.tolerance) ** 2 + sines**2
        order = np.flatnonzero(costs <= 1)
        # Where two vessels coincide, a graph must still match itself.
        costs[pairs["i"] != pairs["j"]] += 1e-12
        order = order[np.argsort(-costs[order])]
        # The closest come last, so that they are the ones that stay when assigned in order.
        self.pairs: tuple[Ints, Ints] = pairs["i"][order], pairs["j"][order]

    @cached_property
    def found(self) -> dict[int | None, Projection]:
        """By class, the reference laid on the prediction."""
        return {
            label: _project(self.reference, self.predicted, *self.pairs[::-1], label)
            for label in CLASSES.values()
        }

    @cached_property
    def confirmed(self) -> dict[int | None, Projection]:
        """By class, the prediction laid on the reference. What lies on "unknown" has no class."""
        by_class = {
            label: _project(self.predicted, self.reference, *self.pairs, label)
            for label in CLASSES.values()
        }
        beneath = np.append(self.reference.labels, -1)[by_class[None].partners]
        is_certain = (beneath != UNKNOWN) & has_classes(self.reference.graph)
        return {
            label: each if label is None else each._replace(counted=each.counted & is_certain)
            for label, each in by_class.items()
        }


def has_classes(reference: VesselGraph) -> bool:
    """Whether arteries and veins can be scored against it: not if it is geometry alone."""
    return reference.n_segments == 0 or bool((reference.segment_labels != UNKNOWN).any())


def require_graphs(predicted: VesselGraph, reference: VesselGraph) -> None:
    if not (isinstance(predicted, VesselGraph) and isinstance(reference, VesselGraph)):
        raise VesselGraphError("this score compares graphs: trace maps with `from_masks` first")
    require_same_shape(predicted.shape, reference.shape)


def close_pairs(first: Floats, second: Floats, reach: float) -> Array:
    """Records of `i`, `j` and their distance `v`, for all points within `reach` of each other."""
    from scipy.spatial import KDTree

    ours, theirs = (KDTree(p, balanced_tree=False, compact_nodes=False) for p in (first, second))
    pairs: Array = ours.sparse_distance_matrix(theirs, reach, output_type="ndarray")
    return pairs


def match_one_to_one(first: Ints, second: Ints, count: int) -> Ints:
    """The largest matching among pairs: a partner for each of `count` first items, or -1."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    places = first.astype(np.int32), second.astype(np.int32)
    allowed = csr_array((np.ones(len(first), bool), places), (count, second.max(initial=0) + 1))
    partners: Ints = maximum_bipartite_matching(allowed, perm_type="column")
    return partners


def _project(
    source: FlowNetwork, target: FlowNetwork, ours: Ints, theirs: Ints, label: int | None
) -> Projection:
    counted = source.has_label(label)
    kept = counted[ours] & target.has_label(label)[theirs]
    partners = np.full(len(counted), -1)
    partners[ours[kept]] = theirs[kept]

    matched = np.flatnonzero(partners >= 0)
    beside = partners[matched]
    shift = source.coords.take(matched, axis=0) - target.coords.take(beside, axis=0)
    shift *= target.tangents.take(beside, axis=0)
    places = Places(np.full(len(counted), -1), np.zeros(len(counted)))
    places.segments[matched] = segments = target.samples.segments[beside]
    along = target.samples.along[beside] + shift[:, 0] + shift[:, 1]
    places.along[matched] = np.clip(along, 0, target.graph.segment_lengths[segments])
    return Projection(source, target, label, counted, partners, places)

"""Which part of one graph is which part of another."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import kernel
from vesselgraph.metrics.neighbours import close_pairs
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
        ours, theirs, distances = close_pairs(
            self.predicted.coords, self.reference.coords, self.tolerance, reference.shape
        )
        one = self.predicted.tangents.take(ours, axis=0)
        other = self.reference.tangents.take(theirs, axis=0)
        sines = one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]
        costs = (distances / self.tolerance) ** 2 + sines**2
        kept = np.flatnonzero(costs <= 1)
        self.pairs: tuple[Ints, Ints] = ours[kept], theirs[kept]  # in order of the prediction's
        # Where two vessels coincide, a graph must still match itself.
        self._costs = np.where(ours == theirs, costs, costs + 1e-12)[kept]

    @cached_property
    def found(self) -> dict[int | None, Projection]:
        """By class, the reference laid on the prediction."""
        return {
            label: _project(self.reference, self.predicted, *self.pairs[::-1], self._costs, label)
            for label in CLASSES.values()
        }

    @cached_property
    def confirmed(self) -> dict[int | None, Projection]:
        """By class, the prediction laid on the reference. What lies on "unknown" has no class."""
        by_class = {
            label: _project(self.predicted, self.reference, *self.pairs, self._costs, label)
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


def _project(
    source: FlowNetwork,
    target: FlowNetwork,
    ours: Ints,
    theirs: Ints,
    costs: Floats,
    label: int | None,
) -> Projection:
    counted = source.has_label(label)
    partners = _cheapest(ours, theirs, costs, counted, target.has_label(label))
    lengths = target.graph.segment_lengths
    places = _beside(
        source.coords, partners, target.coords, target.tangents, *target.samples, lengths
    )
    return Projection(source, target, label, counted, partners, Places(*places))


@kernel
def _cheapest(ours: Ints, theirs: Ints, costs: Floats, counted: Bools, allowed: Bools) -> Ints:
    """For each counted sample, its allowed partner of least cost, or -1."""
    partners, least = np.full(len(counted), -1), np.full(len(counted), np.inf)
    for pair, sample in enumerate(ours):
        if counted[sample] and allowed[theirs[pair]] and costs[pair] < least[sample]:
            partners[sample], least[sample] = theirs[pair], costs[pair]
    return partners


@kernel
def _beside(
    points: Floats,
    partners: Ints,
    coords: Floats,
    tangents: Floats,
    segments: Ints,
    along: Floats,
    lengths: Floats,
) -> tuple[Ints, Floats]:
    """The place of each point's partner, slid along its segment to be level with the point."""
    on, at = np.full(len(points), -1), np.zeros(len(points))
    for point, partner in enumerate(partners):
        if partner >= 0:
            slid = along[partner]
            for axis in range(2):
                slid += (points[point, axis] - coords[partner, axis]) * tangents[partner, axis]
            on[point], at[point] = segments[partner], min(max(slid, 0), lengths[segments[partner]])
    return on, at

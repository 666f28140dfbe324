"""The points, segments and junctions of two graphs of one eye, paired."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from vesselgraph.arrays import Bools, Ints
from vesselgraph.choices import require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import KINDS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.visits.absence import ABSENT, MATCHED, OUT_OF_VIEW, STATUSES, TOO_FAINT, statuses
from vesselgraph.visits.alignment import Alignment, align
from vesselgraph.visits.carrying import carry_vessels
from vesselgraph.visits.pairing import Pairing, pair_vessels
from vesselgraph.visits.sketch import unit_of

Side = Literal["fixed", "moving"]
SIDES: tuple[Side, Side] = ("fixed", "moving")
JUNCTION_TOLERANCE = 1.5  # in units: a narrow fork slides along its vessel from trace to trace


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """Which vessel of one graph is which of the other. Made by `match`.

    Each table describes one `side`, "fixed" or "moving", by that graph's own ids. Its `status` is
    "matched", "out_of_view", "too_faint" (the other photograph might have missed it) or "absent"
    (the other shows thinner vessels all around it). `partner` is an id of the other graph, or -1.
    """

    alignment: Alignment
    pairings: dict[Side, Pairing]  # both in the pixels of `fixed`
    route_statuses: dict[Side, Ints]

    def points(self, side: Side = "fixed") -> pd.DataFrame:
        """By point id: `status` and `partner`.

        Parameters
        ----------
        side : {"fixed", "moving"}
        """
        pairing = self._pairing(side)
        partners = np.where(pairing.paired, pairing.theirs.points[pairing.partners], -1)
        status = pairing.by_graph_point(self.route_statuses[side])
        return _table("point", status, pairing.by_graph_point(partners))

    def segments(self, side: Side = "fixed") -> pd.DataFrame:
        """By segment id: the `status` and `partner` of most of its length, and `matched_share`.

        Parameters
        ----------
        side : {"fixed", "moving"}
        """
        routes = self._pairing(side).ours
        lengths = np.zeros((routes.graph.n_segments, len(STATUSES)))
        np.add.at(lengths, (routes.segments, self.route_statuses[side]), routes.lengths + 1e-12)
        status = lengths.argmax(axis=1)
        longest = self._shared_lengths(side).sort_values("length_px").groupby("segment").last()
        partners = longest["partner"].reindex(range(len(status)), fill_value=-1).to_numpy()
        table = _table("segment", status, np.where(status == MATCHED, partners, -1))
        return table.assign(matched_share=lengths[:, MATCHED] / lengths.sum(axis=1))

    def junctions(self, side: Side = "fixed") -> pd.DataFrame:
        """By node id, for each junction: `status`, `partner`, and the `kind` of both.

        An unpaired junction is "absent" if one of its vessels is.

        Parameters
        ----------
        side : {"fixed", "moving"}
        """
        pairing = self._pairing(side)
        graph, other = pairing.ours.graph, pairing.theirs.graph
        nodes, partners = _pair_junctions(graph, other, pairing.unit_px)
        gone = np.isin(
            nodes, graph.segment_nodes[self.segments(side)["status"] == STATUSES[ABSENT]]
        )
        visible = _visible(self.alignment, side, graph)[graph.end_points]
        status = np.select(
            (partners >= 0, ~np.isin(nodes, graph.end_nodes[visible]), gone),
            (MATCHED, OUT_OF_VIEW, ABSENT),
            TOO_FAINT,
        )
        kinds = np.array(KINDS)
        table = _table("node", status, partners).set_index(pd.Index(nodes, name="node"))
        return table.assign(
            kind=kinds[graph.node_kinds[nodes]],
            partner_kind=np.where(partners >= 0, kinds[other.node_kinds[partners]], ""),
        )

    @cached_property
    def segment_pairs(self) -> pd.DataFrame:
        """Every `fixed` and `moving` segment that share some vessel, with its `length_px`."""
        return self._shared_lengths("fixed").rename(
            columns={"segment": "fixed", "partner": "moving"}
        )

    def shares(self, side: Side = "fixed") -> dict[str, float]:
        """The share of one graph's length of vessel that has each status.

        Parameters
        ----------
        side : {"fixed", "moving"}
        """
        lengths = self._pairing(side).ours.lengths
        sums = np.bincount(self.route_statuses[side], lengths, len(STATUSES)) / lengths.sum()
        return dict(zip(STATUSES, sums.tolist(), strict=True))

    def _pairing(self, side: Side) -> Pairing:
        require_choice("side", side, SIDES)
        return self.pairings[side]

    def _shared_lengths(self, side: Side) -> pd.DataFrame:
        pairing = self._pairing(side)
        columns = {
            "segment": pairing.ours.segments,
            "partner": pairing.theirs.segments[pairing.partners],
            "length_px": pairing.ours.lengths,
        }
        shared = pd.DataFrame(columns)[pairing.paired]
        return shared.groupby(["segment", "partner"], as_index=False).sum()

    def __repr__(self) -> str:
        matched = (f"{self.shares(side)['matched']:.0%} of {side}" for side in SIDES)
        return f"<Matching: {' and '.join(matched)} matched>"


def match(
    fixed: VesselGraph, moving: VesselGraph, *, alignment: Alignment | None = None
) -> Matching:
    """Pair the points, segments and junctions of two graphs of one eye.

    Labels play no part, so a vessel that the two label differently is still paired.

    Parameters
    ----------
    fixed, moving : VesselGraph
    alignment : Alignment, optional
        `align(fixed, moving)`, if it is at hand.

    Raises
    ------
    NoMatchError
        If the graphs are not of one eye.
    """
    if alignment is None:
        alignment = align(fixed, moving)
    elif (alignment.fixed, alignment.moving) != (fixed, moving):
        raise VesselGraphError("the alignment is not that of these two graphs, in this order")
    both = pair_vessels(fixed, carry_vessels(moving, alignment.warp), unit_of(fixed))
    pairings = dict(zip(SIDES, both, strict=True))
    found = {
        side: statuses(pairing, _visible(alignment, side, pairing.ours.graph)[pairing.ours.points])
        for side, pairing in pairings.items()
    }
    return Matching(alignment, pairings, found)


def _visible(alignment: Alignment, side: Side, graph: VesselGraph) -> Bools:
    """Whether the other photograph shows each point of a graph that lies in the fixed frame."""
    if side == "moving":
        return alignment.fixed.field.contains(graph.point_coords)
    return alignment.moving.field.contains(alignment.inverse_transform(graph.point_coords))


def _pair_junctions(graph: VesselGraph, other: VesselGraph, unit_px: float) -> tuple[Ints, Ints]:
    """Our junctions and their partners: those that are each other's closest, like kinds first."""
    ours, theirs = (np.flatnonzero(g.node_degrees >= 3) for g in (graph, other))
    reach = JUNCTION_TOLERANCE * unit_px
    # A third coordinate sets unlike kinds half the tolerance apart.
    our_tree, their_tree = (
        KDTree(np.column_stack((g.node_coords[nodes], g.node_kinds[nodes] * reach / 2)))
        for g, nodes in ((graph, ours), (other, theirs))
    )
    forth = their_tree.query(our_tree.data, distance_upper_bound=reach)[1]
    back = our_tree.query(their_tree.data, distance_upper_bound=reach)[1]
    mutual = np.append(back, -1)[forth] == np.arange(len(ours))
    return ours, np.where(mutual, np.append(theirs, -1)[forth], -1)


def _table(element: str, status: Ints, partners: Ints) -> pd.DataFrame:
    columns = {"status": np.array(STATUSES)[status], "partner": partners}
    return pd.DataFrame(columns).rename_axis(element)

"""Steady flow through the rooted trees, by Poiseuille's law."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import ROOT

if TYPE_CHECKING:
    import pandas as pd

    from vesselgraph.graph.model import VesselGraph

POISEUILLE = 128 / math.pi  # times viscosity and length, over the fourth power of width
SHORTEST_PX = 1e-3  # a segment of no length would have no resistance


def flow(graph: VesselGraph, *, bed_widths: float = 200.0) -> pd.DataFrame:
    """Each segment's resistance, and its relative flow and pressure. A model, not a measurement.

    Vessels are rigid round tubes of their mean width, and blood has one viscosity. All roots are
    at one pressure, and all tips drain into capillaries at another.

    Parameters
    ----------
    graph : VesselGraph
    bed_widths : float
        The unseen vessels beyond a tip resist as much as the tip would if it ran on for so many
        of its widths. The default stands for ten more generations of a Murray tree, each 20
        widths long. With 0, the tips themselves are at the capillaries' pressure.

    Returns
    -------
    DataFrame
        By segment id. `resistance_per_px3` is for a viscosity of 1. `flow` is a share of all that
        passes the roots of the segment's label, counted from source to target. `pressure`, at
        the segment's middle, is 1 at the disc and 0 in the capillaries; in a vein, it is how far
        it lies below theirs. Both are NaN where a segment is not `rooted`.

    Examples
    --------
    >>> import vesselgraph as vg
    >>> mask = np.zeros((20, 60), bool)
    >>> mask[8:13, 5:55] = True
    >>> graph = vg.from_masks(artery=mask, disc=vg.Disc(10, 5, 6))
    >>> graph.flow(bed_widths=0)[["flow", "pressure"]].round(3).values.tolist()
    [[1.0, 0.5]]
    """
    import pandas as pd

    if not 0 <= bed_widths < math.inf:
        raise VesselGraphError(f"bed_widths must be finite and not negative, not {bed_widths!r}")
    per_px = POISEUILLE / graph.segment_widths**4
    resistance = per_px * np.maximum(graph.segment_lengths, SHORTEST_PX)
    beds = per_px * np.maximum(bed_widths * graph.segment_widths, SHORTEST_PX**3)
    source, target = _pressures(graph, resistance, beds).T
    flows = (source - target) / resistance
    # A tree counts under the label that it leaves the disc with.
    starts = np.flatnonzero(graph.node_kinds[graph.segment_nodes[:, 0]] == ROOT)
    tree_labels = np.zeros(graph.n_segments, np.int64)
    tree_labels[graph.segment_trees[starts]] = graph.segment_labels[starts]
    labels = tree_labels[graph.segment_trees]
    totals = np.bincount(labels[starts], flows[starts], minlength=labels.max(initial=0) + 1)
    columns = {
        "resistance_per_px3": resistance,
        "flow": flows / np.where(totals > 0, totals, np.nan)[labels],
        "pressure": (source + target) / 2,
    }
    return pd.DataFrame(columns).rename_axis("segment")


def _pressures(graph: VesselGraph, resistance: Floats, beds: Floats) -> Floats:
    """At both ends of each segment, such that all that flows into a strand flows out of it."""
    from scipy.sparse import coo_array, diags_array
    from scipy.sparse.linalg import spsolve

    strands = graph.end_strands
    count = strands.max(initial=-1) + 1
    held, free = np.zeros((2, count), bool)
    held[strands] = graph.node_kinds[graph.end_nodes] == ROOT
    free[strands] = graph.segment_rooted.repeat(2) & ~held[strands]
    pressures = np.where(held, 1.0, np.nan)
    if free.any():
        links = coo_array((1 / resistance, tuple(strands.reshape(-1, 2).T)), shape=(count, count))
        links = (links + links.T).tocsr()
        tips = np.bincount(strands) == 1
        drains = np.where(tips, np.bincount(strands, 1 / beds.repeat(2)), 0)
        balance = (diags_array(links.sum(axis=1) + drains) - links).tocsr()[free]
        pressures[free] = spsolve(balance[:, free], -balance[:, held].sum(axis=1))
    at_ends: Floats = pressures[strands].reshape(-1, 2)
    return at_ends

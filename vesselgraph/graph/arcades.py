"""The temporal arcades: the four trunks that curve from the disc around the macula."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.choices import require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.numbering import segment_of, target_end
from vesselgraph.graph.walks import labelled, upstream

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

Half = Literal["superior", "inferior"]
DISC_TO_FOVEA_DD = 2.5  # the usual distance, for a graph that has a side but no fovea
FLOW_POWER = 3  # by Murray's law, flow goes with this power of width
# In disc-to-fovea distances from the fovea. Macular branches run nearer, peripheral ones further.
ARCADE_RADII, ARCADE_WEIGHTS = (0.25, 0.6, 1.3, 1.8), (0.0, 1.0, 1.0, 0.0)
UNROOTED_WEIGHT = 0.5  # a trunk that broke off at the disc may still be the arcade


def arcade(graph: VesselGraph, label: Literal["artery", "vein"], half: Half) -> Ints:
    """The ids of one temporal arcade, from the disc outwards.

    It is the way along the flow that carries most blood furthest around the fovea. A macular
    branch is thinner and heads for the fovea, so the way stays on the trunk where one leaves.

    Parameters
    ----------
    graph : VesselGraph
        With a disc, and a fovea or a side.
    label : {"artery", "vein"}
    half : {"superior", "inferior"}
        Superior is towards the top of the image.

    Returns
    -------
    int array
        Empty if no vessel of that label runs there. If the trunk is broken, it is the chief
        piece, which may not be `rooted`.
    """
    require_choice("label", label, ("artery", "vein"))
    require_choice("half", half, get_args(Half))
    own = labelled(graph, label)
    gains = np.where(own, _sweeps(graph, half) * graph.segment_widths**FLOW_POWER, 0)
    totals = graph.lineage.sum_upstream(gains) + gains
    totals *= np.where(graph.segment_rooted, 1, UNROOTED_WEIGHT) * own
    if totals.max(initial=0) <= 0:
        return np.empty(0, np.int64)
    way = upstream(graph, int(totals.argmax()))
    way = way[np.flatnonzero(~own[way]).max(initial=-1) + 1 :].tolist()
    # Beyond the macula, it runs on as one vessel.
    onward = dict(graph.pair_ends[graph.pair_main].tolist())
    while (end := onward.get(target_end(way[-1]))) is not None:
        segment = segment_of(end)
        if not own[segment] or graph.lineage.parents[segment] != way[-1]:
            break
        way.append(segment)
    return np.array(way, np.int64)


def _sweeps(graph: VesselGraph, half: Half) -> Floats:
    """How far each segment gets on the way from the disc, around the fovea and on."""
    disc, fovea, eye = graph.disc, graph.scene.fovea, graph.scene.eye
    if disc is None or (fovea is None and eye is None):
        raise VesselGraphError(
            "the arcades need the disc, and the fovea or the eye's side: "
            "see `with_disc` and `with_fovea`"
        )
    temporal = DISC_TO_FOVEA_DD * disc.diameter * (1 if eye == "left" else -1)
    fovea = fovea or (disc.row, disc.col + temporal)
    to_disc = complex(disc.col - fovea[1], disc.row - fovea[0])
    if abs(to_disc) < disc.radius:
        raise VesselGraphError("the fovea lies in the disc, so the arcades cannot be told")
    rows, cols = (graph.point_coords.take(graph.end_points, axis=0) - fovea).T
    # As complex numbers with the fovea at 0 and the disc at 1, and the wanted half above them.
    ends = ((cols + 1j * rows) / to_disc).reshape(-1, 2)
    if (to_disc.real > 0) == (half == "superior"):
        ends = ends.conj()
    # Beyond the fovea, twigs turn towards it, and the trunk runs straight on.
    angles = np.minimum(np.angle(ends.real + 1j * np.maximum(ends.imag, 0)), np.pi / 2)
    gone = angles + np.maximum(-ends.real, 0)
    weights = np.interp(np.abs(ends).mean(axis=1), ARCADE_RADII, ARCADE_WEIGHTS)
    in_half = (ends.imag > 0).any(axis=1)
    sweeps: Floats = np.where(in_half, weights * (gone[:, 1] - gone[:, 0]), 0)
    return sweeps

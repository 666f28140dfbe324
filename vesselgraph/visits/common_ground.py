"""Two graphs of one eye cut to what both photographs can show, so that they measure alike."""

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.polylines import spans
from vesselgraph.graph.scene import Scene
from vesselgraph.visits.absence import ABSENT, MATCHED, TOO_FAINT
from vesselgraph.visits.carrying import carry
from vesselgraph.visits.cropping import crop
from vesselgraph.visits.matching import SIDES, Matching
from vesselgraph.visits.pairing import Pairing
from vesselgraph.visits.scenes import joint_scene

LONGEST_LINK = 3.0  # in units: an unpaired piece this short is kept if it links two others


def common_ground(
    matching: Matching, labelled: tuple[VesselGraph, VesselGraph]
) -> tuple[VesselGraph, VesselGraph]:
    """Both graphs in the fixed frame, with one field and one disc, less what is out of view or too
    faint in the other. `labelled` are the graphs of the matching's pairings, labelled alike."""
    fixed, moving = matching.alignment.fixed, matching.alignment.moving
    carried = carry(moving, matching.alignment.warp, fixed.shape)
    scene = joint_scene(fixed, carried, fixed.field.to_mask() & carried.field.to_mask())
    cropped = []
    for side, graph, source in zip(SIDES, labelled, (fixed, moving), strict=True):
        graph = graph.replace(scene=_with_source(scene, source.scene))
        kept = _comparable(matching.pairings[side], matching.route_statuses[side])
        cropped.append(crop(graph, kept & graph.field.contains(graph.point_coords)))
    return cropped[0], cropped[1]


def _comparable(pairing: Pairing, statuses: Ints) -> Bools:
    """By graph point."""
    routes, graph = pairing.ours, pairing.ours.graph
    kept = (statuses == MATCHED) | (statuses == ABSENT)
    edges = np.diff(statuses, prepend=-1) | np.diff(routes.ids, prepend=-1)
    first = np.flatnonzero(edges)
    last = np.append(first[1:], len(statuses)) - 1
    tips = routes.end_places[graph.node_degrees[graph.end_nodes] == 1]
    short = routes.arc[last] - routes.arc[first] < LONGEST_LINK * pairing.unit_px
    links = short & (statuses[first] == TOO_FAINT) & ~np.isin(first, tips) & ~np.isin(last, tips)
    kept[spans(first[links], last[links])[0]] = True
    return pairing.by_graph_point(kept)


def _with_source(scene: Scene, source: Scene) -> Scene:
    """The vessels now count as given, so that `measure` does not grade how they cover the field."""
    options = source.provenance.get("options", {})
    options = {**options, "given": sorted({*options.get("given", ()), "vessels"})}
    provenance = {**source.provenance, "options": options}
    return scene.replace(modality=source.modality, quality=source.quality, provenance=provenance)

"""Several views of one eye, joined into one graph."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import cv2
import numpy as np

from vesselgraph.arrays import Bools, Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.editing import rescale
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.visits.alignment import Alignment, NoMatchError, align, require_graphs
from vesselgraph.visits.carrying import carry
from vesselgraph.visits.cropping import keep_points
from vesselgraph.visits.grafting import graft
from vesselgraph.visits.pairing import Pairing, pair_vessels
from vesselgraph.visits.scenes import joint_scene, ring_in_view
from vesselgraph.visits.sketch import as_coords, as_places, unit_of
from vesselgraph.visits.voting import vote_labels

VIEWS = "views"  # the point array that counts the photographs behind each point
EDGE = 1.5  # in units: this near the edge of a field, a vessel is cut short or lopsided


def merge(graphs: Iterable[VesselGraph]) -> VesselGraph:
    """Join several views of one eye, taken at one visit, into one graph on a larger canvas.

    Fields are united, and a vessel that several views show becomes one, with their mean width
    and the label that their confidences favour. The point array "views" counts them.

    Parameters
    ----------
    graphs : iterable of VesselGraph
        In any order, as long as overlaps link them all. The first sets the scale and the turn:
        its pixels lie in the result shifted by `scene.provenance["merged"]["origin"]`.

    Raises
    ------
    NoMatchError
        If one of the graphs is not of this eye, or overlaps none of the others.

    Examples
    --------
    >>> import skimage.data
    >>> import vesselgraph as vg
    >>> image = skimage.data.retina()[::2, ::2]
    >>> top, bottom = vg.analyze(image[:500]), vg.analyze(image[200:])
    >>> vg.merge([top, bottom]).field.area_px > 1.2 * top.field.area_px
    True
    """
    if not isinstance(graphs, Iterable):
        raise VesselGraphError(f"merge takes a list of graphs, not {type(graphs).__name__}")
    waiting = dict(enumerate(graphs))
    require_graphs(*waiting.values())
    if not waiting:
        raise VesselGraphError("merge needs at least one graph")
    merged = waiting.pop(0)
    while waiting:
        index, alignment = _next_view(merged, waiting)
        del waiting[index]
        merged = _fuse(*_on_one_canvas(alignment))
    return merged


def _next_view(merged: VesselGraph, waiting: dict[int, VesselGraph]) -> tuple[int, Alignment]:
    scores = []
    for index, graph in waiting.items():
        try:
            return index, align(merged, graph)
        except NoMatchError as error:
            scores.append(error.score)
    raise NoMatchError(max(scores), f"the graphs at {list(waiting)} and the others")


def _on_one_canvas(alignment: Alignment) -> tuple[VesselGraph, VesselGraph]:
    """Both graphs in a frame that holds them, with the scale and the turn of the fixed one."""
    fixed, moving, warp = alignment.fixed, alignment.moving, alignment.warp
    outlines, _ = cv2.findContours(
        moving.field.to_mask().view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    rim = np.vstack(outlines)[:, 0, ::-1]
    reached = as_coords(warp.forward(as_places(np.vstack((rim, moving.point_coords)))))
    reached = np.vstack((reached, fixed.point_coords))
    before = np.maximum(-np.rint(reached.min(axis=0)), 0).astype(np.int64)
    after = np.maximum(np.rint(reached.max(axis=0)) + 1 - fixed.shape, 0).astype(np.int64)
    mask = np.pad(fixed.field.to_mask(), np.column_stack((before, after)))
    field = Field.from_mask(mask, estimated=fixed.field.estimated)
    row, col = before.tolist()
    scene, disc = fixed.scene, fixed.disc
    record = _merge_record(scene)
    origin = (before + record["origin"]).tolist()
    shifted = scene.replace(
        shape=field.shape,
        field=field,
        disc=disc and dataclasses.replace(disc, row=disc.row + row, col=disc.col + col),
        fovea=scene.fovea and (scene.fovea[0] + row, scene.fovea[1] + col),
        provenance={**scene.provenance, "merged": {**record, "origin": origin}},
    )
    warp = warp.shifted(complex(row, col))
    return rescale(fixed, 1.0, (row, col), shifted), carry(moving, warp, field.shape)


def _fuse(base: VesselGraph, view: VesselGraph) -> VesselGraph:
    unit_px = unit_of(view)
    scene = _merged_scene(base, view)
    trimmed = (
        keep_points(_with_views(graph), ~_seen_better(graph, other, unit_px))
        for graph, other in ((base, view), (view, base))
    )
    ours, theirs = pair_vessels(next(trimmed), next(trimmed), unit_px)
    our_views, their_views = (
        routes.graph.point_data[VIEWS][routes.points] for routes in (ours.ours, ours.theirs)
    )
    added = np.where(ours.paired, their_views[ours.partners], 0)
    weights = added / (our_views + added)
    base, view = vote_labels(ours, theirs, weights)
    base = base.replace(point_widths=_mean_widths(ours, weights))
    base = base.with_data(points={VIEWS: ours.by_graph_point(our_views + added)})
    return graft(base.replace(scene=scene), view, theirs)


def _with_views(graph: VesselGraph) -> VesselGraph:
    if VIEWS in graph.point_data:
        return graph
    return graph.with_data(points={VIEWS: np.ones(graph.n_points, np.int64)})


def _seen_better(graph: VesselGraph, other: VesselGraph, unit_px: float) -> Bools:
    """The points at the edge of a graph's field that lie well inside the other's."""
    places = as_places(graph.point_coords)
    at_edge = np.asarray(~ring_in_view(graph, places, EDGE * unit_px).all(axis=0))
    at_edge[at_edge] = ring_in_view(other, places[at_edge], 2 * EDGE * unit_px).all(axis=0)
    return at_edge


def _mean_widths(pairing: Pairing, their_weights: Floats) -> Floats:
    """By graph point. A width that only one of the two measured is that one's."""
    ours, theirs = pairing.ours.widths, pairing.theirs.widths[pairing.partners]
    usable = pairing.paired & pairing.theirs.measured[pairing.partners]
    weights = np.where(usable, np.where(pairing.ours.measured, their_weights, 1), 0)
    return pairing.by_graph_point(ours + weights * (theirs - ours))


def _merged_scene(base: VesselGraph, view: VesselGraph) -> Scene:
    """The quality is that of the poorer view, which a better one must not hide."""
    scene = joint_scene(base, view, base.field.to_mask() | view.field.to_mask())
    quality = {**scene.quality, **view.scene.quality}
    quality |= {name: min(value, quality[name]) for name, value in scene.quality.items()}
    record = _merge_record(scene)
    views = record["views"] + _merge_record(view.scene)["views"]
    provenance = {**scene.provenance, "merged": {**record, "views": views}}
    provenance.pop("edits", None)  # their ids are those of one view, whose record keeps them
    return scene.replace(quality=quality, provenance=provenance)


def _merge_record(scene: Scene) -> Mapping[str, Any]:
    """What made each view, and where the first one's corner lies."""
    record: Mapping[str, Any] = scene.provenance.get(
        "merged", {"views": [dict(scene.provenance)], "origin": [0, 0]}
    )
    return record

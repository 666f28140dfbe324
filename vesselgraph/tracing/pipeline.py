"""Vessel maps, or centrelines with a mask, to a typed graph."""

import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.codes import ARTERY, UNKNOWN, VEIN
from vesselgraph.graph.drawing import values_at
from vesselgraph.graph.editing import concatenate, dissolve_nodes, select_segments
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import point_normals
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.pose import Pose
from vesselgraph.tracing.continuations import type_junctions
from vesselgraph.tracing.repair import REACH_WIDTHS, bridge_gaps
from vesselgraph.tracing.sampling import Levels
from vesselgraph.tracing.single_map import trace_layer
from vesselgraph.tracing.thinning import thin

RIM_SHARE = 0.007  # of the field's diameter
MOSTLY = 0.7  # the share of a segment that must lie on the rim, or be hemmed in, for it to go


def trace_centrelines(
    centrelines: Bools, vessels: Array, *, scene: Scene | None = None, prune: bool = True
) -> VesselGraph:
    """Trace a mask of centrelines, taking widths from a vessel map. No gap is bridged.

    Parameters
    ----------
    centrelines : bool array
        Lines of any width: they are thinned first.
    vessels : array
        A mask or probability map of the same shape.
    scene : Scene, optional
        By default, only the shape is known.
    prune : bool
        Drop spurs, and merge forks that lie close together.

    Returns
    -------
    VesselGraph
        Typed, with every label "unknown".
    """
    layer = trace_layer(centrelines, Levels.of(vessels), prune=prune)
    return type_junctions(layer.replace(scene=scene or layer.scene), planar=True)


def trace_maps(
    scene: Scene,
    *,
    artery: Array | None = None,
    vein: Array | None = None,
    vessels: Array | None = None,
    repair: bool = True,
    reach_widths: float = REACH_WIDTHS,
    drop_specks: bool = False,
    drop_rim: bool = False,
) -> VesselGraph:
    """Trace checked maps, all bools or all probabilities: `from_masks` without its input handling.

    Arteries and veins are traced apart, so that neighbours never fuse, and cross where their
    centrelines do. What `vessels` holds beyond them is of unknown class. `drop_specks`
    removes the segments with a free end that are shorter than a trunk is wide, and `drop_rim` those
    that follow the edge of the field.
    """
    given = (artery, vein, vessels)
    pose = Pose.of(_solid(next(plane for plane in given if plane is not None)))
    layers = _trace_layers(
        *(plane if plane is None else pose.apply(plane) for plane in given), repair=repair
    )
    graph = pose.restore(concatenate(layers), scene)
    planar = len(layers) == 1 and not repair
    shortest_px = graph.trunk_width if drop_specks else 0.0
    if drop_rim:
        graph = _without_rim(graph)
    graph = _without_specks(graph, shortest_px)
    if not planar:
        graph = bridge_gaps(graph, reach_widths=reach_widths if repair else 0.0)
    graph = type_junctions(graph, planar=planar)
    if (pruned := _without_specks(graph, shortest_px)) is not graph:
        graph = type_junctions(pruned, planar=True)
    return _with_confidence(graph, artery, vein)


def _without_specks(graph: VesselGraph, shortest_px: float) -> VesselGraph:
    if not shortest_px:
        return graph
    free = (graph.node_degrees[graph.segment_nodes] == 1).any(axis=1)
    return dissolve_nodes(select_segments(graph, ~free | (graph.segment_lengths >= shortest_px)))


def _without_rim(graph: VesselGraph) -> VesselGraph:
    """The dark edge of a camera's aperture looks like a thin vessel."""
    if (field := graph.scene.field) is None or field.estimated:
        return graph
    around = RIM_SHARE * field.diameter_px * np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
    on_rim = ~np.logical_and.reduce(field.contains(graph.point_coords + around[:, None]))
    return dissolve_nodes(select_segments(graph, graph.mean_by_segment(on_rim) < MOSTLY))


def _trace_layers(
    artery: Array | None, vein: Array | None, vessels: Array | None, *, repair: bool
) -> list[VesselGraph]:
    layers, classed = [], None
    for label, class_map in _class_maps(artery, vein, vessels).items():
        mask = _solid(class_map)
        layer = trace_layer(mask, Levels.of(class_map), fill_pinholes=repair)
        layers.append(layer.replace(segment_labels=np.full(layer.n_segments, label)))
        classed = mask if classed is None else classed | mask
    if vessels is not None and classed is None:
        layers.append(trace_layer(_solid(vessels), Levels.of(vessels), fill_pinholes=repair))
    elif vessels is not None and classed is not None and (_solid(vessels) > classed).any():
        layers.append(_trace_unclassed(_solid(vessels), classed))
    return layers


def _solid(vessel_map: Array) -> Bools:
    return vessel_map if vessel_map.dtype == bool else vessel_map >= 0.5


def _class_maps(
    artery: Array | None, vein: Array | None, vessels: Array | None
) -> dict[int, Array]:
    """A map for each class. With probabilities, a vessel pixel goes to the likelier class."""
    if artery is None or vein is None or artery.dtype == bool:
        given = {ARTERY: artery, VEIN: vein}
        return {label: class_map for label, class_map in given.items() if class_map is not None}
    if vessels is None:
        vessels = np.minimum(artery + vein, 1)
    # A vessel that neither map claims stays unknown.
    claimed = np.minimum(vessels, 2.5 * (artery + vein))
    # Steep, so that a modest lead does not narrow the vessel.
    lead = 5 * (artery - vein) / (artery + vein + 1e-6)
    return {
        ARTERY: np.minimum(claimed, np.maximum(artery, 0.5 + lead)),
        VEIN: np.minimum(claimed, np.maximum(vein, 0.5 - lead)),
    }


def _trace_unclassed(vessels: Bools, classed: Bools) -> VesselGraph:
    """The vessels outside both classes, less the slivers that a wider mask leaves beside them."""
    own = vessels > classed
    layer = trace_layer(thin(vessels | classed) & own, Levels.of(own), fill_pinholes=True)
    if not layer.n_segments:
        return layer
    across = point_normals(layer, span=1) * (layer.point_widths[:, None] / 2 + 1)
    flanks = Levels.of(classed).at(layer.point_coords + np.stack((across, -across)))
    hemmed_in = layer.mean_by_segment(flanks.mean(axis=0)) > MOSTLY
    measured = layer.sum_by_segment(layer.point_measured) > 0
    links = (layer.node_degrees[layer.segment_nodes] > 1).all(axis=1)
    return select_segments(layer, (measured & ~hemmed_in) | links)


def _with_confidence(graph: VesselGraph, artery: Array | None, vein: Array | None) -> VesselGraph:
    """Masks are taken at their word. Probabilities give the class's mean share along a segment."""
    confidence = np.where(graph.segment_labels == UNKNOWN, 0.0, 1.0)
    if artery is None or vein is None or artery.dtype == bool:
        return graph.replace(segment_confidence=confidence)
    on_artery, on_vein = (values_at(plane, graph.point_coords) for plane in (artery, vein))
    share = graph.mean_by_segment((on_artery + 1e-6) / (on_artery + on_vein + 2e-6))
    return graph.replace(
        segment_confidence=confidence * np.where(graph.segment_labels == ARTERY, share, 1 - share),
        point_data={"artery": on_artery, "vein": on_vein},
    )

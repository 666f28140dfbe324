"""The near-infrared method: vessels, centrelines, disc, profiles, labels."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.choices import Variant, is_paper
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.editing import rescale
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.creases import find_creases
from vesselgraph.imaging.disc import find_disc, remove_disc
from vesselgraph.imaging.enhance import (
    enhance_vessels,
    erase_scale_bar,
    relative_brightness,
    remove_small_pieces,
    threshold_vessels,
)
from vesselgraph.imaging.view import (
    PAPER_SIDE_PX,
    WORKING_SIDE_PX,
    View,
    field_view,
    fill_surround,
)
from vesselgraph.labelling.contrast import contrast_features
from vesselgraph.labelling.flow import solve_flow
from vesselgraph.labelling.links import Weights, propagate_softly, segment_evidence, weighted_sum
from vesselgraph.labelling.profiles import cluster_points, gibs_features, vessel_profiles
from vesselgraph.labelling.propagation import propagate_labels
from vesselgraph.labelling.voting import elect, vote_segments
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.scenes import with_landmarks
from vesselgraph.tracing.continuations import find_continuations
from vesselgraph.tracing.faint import drop_faint_segments
from vesselgraph.tracing.pipeline import trace_centrelines
from vesselgraph.tracing.repair import repair_junctions
from vesselgraph.tracing.snakes import fit_snakes

WEIGHTS = Path(__file__).with_name("nir.json")  # `benchmarks/fitting/nir.py` rebuilds it
# Creases give the graph. Thinning a stricter mask, which goes wrong at other junctions, gives a
# second opinion on its labels.
_PERCENTILES = (83.5, 86.0)
# The scale that the default works at: that of a 30° image, 768 pixels across.
_UM_PER_PX = 12.5
_DISC_RADIUS_PX = 72
_USUAL_DISC_RADII_PX = (44, 88)
_MOST_SEGMENTS = 2500  # a retina has a few hundred at this scale
_FLOW_GAIN = 6  # `solve_flow` binds segments more tightly than the links, so evidence counts more


class Tracing(NamedTuple):
    """Unlabelled graphs in the pixels of `view`. The first is the result, and has snakes."""

    view: View
    grey: Array
    disc: Disc | None  # in the pixels of the picture
    graphs: list[VesselGraph]


def nir(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Label the vessels of a near-infrared image outside the disc.

    Each point's own vote, positive for artery, stays in the point array `vote`. No network has a
    part in the result: one only checks that a picture without a mask shows a retina.
    """
    vessels, variant = request.vessels, request.variant
    if request.weights is not None:
        raise VesselGraphError('method "nir" segments without a network, so it takes no weights')
    if request.network and vessels is None:
        with_landmarks(scene, pixels)  # ridge filters find "vessels" in anything
    view, grey, disc, graphs = trace_vessels(pixels, scene, vessels=vessels, variant=variant)
    graph = graphs[0]
    if is_paper(variant) or not graph.n_segments:
        votes = cluster_points(gibs_features(vessel_profiles(graph, grey)))
        graph = propagate_labels(vote_segments(graph.with_data(points={"vote": votes}), votes))
    else:
        graph = label_tracings(graphs, grey, json.loads(WEIGHTS.read_text()))
    graph = graph.replace(point_data={"vote": graph.point_data["vote"]})
    return rescale(graph, view.frame.scale, view.frame.origin, scene.replace(disc=disc))


def trace_vessels(
    pixels: Array, scene: Scene, *, vessels: Bools | None = None, variant: Variant = "default"
) -> Tracing:
    """Every stage before labelling: segmentation, disc removal, creases, repair and snakes."""
    paper, field = is_paper(variant), scene.field.to_mask() if scene.field else None
    view = field_view(pixels, field, PAPER_SIDE_PX if paper else WORKING_SIDE_PX)
    if scene.um_per_px and not paper:
        view = _zoomed(pixels, field, view, view.frame.scale * scene.um_per_px / _UM_PER_PX)
    masks, strength = _segment(view, vessels, variant)
    found = view.restore(masks[0]) > 0.5
    disc = scene.disc or find_disc(pixels, field=field, vessels=found, variant=variant)
    if disc and not (paper or scene.um_per_px):
        radius, (least, most) = disc.radius / view.frame.scale, _USUAL_DISC_RADII_PX
        if not least < radius < most:  # a crop, or a field other than 30°
            view = _zoomed(pixels, field, view, _DISC_RADIUS_PX / radius)
            masks, strength = _segment(view, vessels, variant)
    inner = Scene(view.field.shape, disc=disc and view.frame.reduce_disc(disc))
    grey = fill_surround(view.grey, view.field)
    if paper:
        mask = remove_disc(masks[0], inner.disc, variant=variant)
        graph = _trace(find_creases(-grey.astype(np.float32), mask), mask, inner, degree=1)
        return Tracing(view, grey, disc, [fit_snakes(graph, grey)])
    grey = erase_scale_bar(grey)
    mask, stricter = (remove_disc(mask, inner.disc, variant=variant) for mask in masks)
    # In the image itself, a central reflex would give a wide vessel two creases.
    graph = _trace(find_creases(mask, mask, sigma=2.0, window=1.5), mask, inner, degree=3)
    graph = graph if strength is None else drop_faint_segments(graph, strength)
    graph = fit_snakes(graph, relative_brightness(grey))
    return Tracing(view, grey, disc, [graph, _trace(stricter, stricter, inner, degree=3)])


def label_tracings(graphs: list[VesselGraph], grey: Array, weights: Weights) -> VesselGraph:
    """Label the first graph by the mean of what propagation through each graph concludes."""
    graph = graphs[0]
    votes = weighted_sum(contrast_features(graph, grey), weights["point"])
    measured_votes = np.where(graph.point_measured, votes, 0)
    tally = np.zeros((graph.n_points, 2))  # the margin for artery, and the turnout
    for other in (other for other in graphs if other.n_segments):
        evidence = segment_evidence(other, carry_over(measured_votes, graph, other))
        opinions = [np.tanh(propagate_softly(other, evidence, weights) / 2)]
        if other.disc:
            opinions.append(solve_flow(other, _FLOW_GAIN * evidence) @ (1, -1, 0))
        said = np.column_stack([np.mean(opinions, axis=0), np.ones(other.n_segments)])
        tally += carry_over(said[other.point_segments], other, graph)
    graph = elect(graph, *map(graph.sum_by_segment, tally.T))
    return find_continuations(graph.with_data(points={"vote": votes}))


def carry_over(values: Array, source: VesselGraph, target: VesselGraph) -> Floats:
    """Give each point of `target` the value of the nearest point of `source` within 3 px, or 0."""
    from scipy.spatial import KDTree

    if source is target:
        return values
    tree = KDTree(source.point_coords, balanced_tree=False)
    nearest = tree.query(target.point_coords, distance_upper_bound=3)[1]
    carried: Floats = np.concatenate([values, np.zeros((1, *values.shape[1:]))])[nearest]
    return carried


def _zoomed(pixels: Array, field: Bools | None, view: View, zoom: float) -> View:
    return field_view(pixels, field, round(max(view.grey.shape) * min(max(zoom, 0.4), 2)))


def _segment(view: View, given: Bools | None, variant: Variant) -> tuple[list[Bools], Array | None]:
    percentiles = (None,) if is_paper(variant) else _PERCENTILES
    if given is not None:
        return [view.reduce(given) > 0.4] * len(percentiles), None
    strength = enhance_vessels(view, variant=variant)
    masks = [threshold_vessels(strength, view.field, weak=p, variant=variant) for p in percentiles]
    return masks, strength


def _trace(lines: Bools, vessels: Bools, scene: Scene, *, degree: int) -> VesselGraph:
    graph = trace_centrelines(remove_small_pieces(lines, 12), vessels, scene=scene)
    if graph.n_segments > _MOST_SEGMENTS:
        raise VesselGraphError(
            f"{graph.n_segments:,} segments, over the limit of {_MOST_SEGMENTS:,}: "
            "this looks like noise, not vessels"
        )
    return repair_junctions(graph, degree=degree, reach_widths=3)

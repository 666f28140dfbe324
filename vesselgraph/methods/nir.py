"""The near-infrared method: vessels, centrelines, disc, profiles, labels. It uses no network."""

import json
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.disc import Disc
from vesselgraph.graph.editing import rescale
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.creases import find_creases
from vesselgraph.imaging.disc import find_disc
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
    is_paper,
)
from vesselgraph.labelling.contrast import contrast_features
from vesselgraph.labelling.links import Weights, propagate_softly, weighted_sum
from vesselgraph.labelling.profiles import cluster_points, gibs_features, vessel_profiles
from vesselgraph.labelling.propagation import propagate_labels
from vesselgraph.labelling.voting import elect, vote_segments
from vesselgraph.tracing.continuations import find_continuations
from vesselgraph.tracing.maps import trace_centrelines
from vesselgraph.tracing.repair import repair_junctions
from vesselgraph.tracing.snakes import fit_snakes

WEIGHTS = Path(__file__).with_name("nir.json")  # `benchmarks/fit_nir.py` rebuilds it
# The percentile that the graph is traced at, then those of the two that check its labels.
_PERCENTILES = (84.5, 86.5, 82.0)
P = dict(k=1.1, reach=3)


class Tracing(NamedTuple):
    """Unlabelled graphs in the pixels of `view`. The first is the result, with its snakes fitted."""

    view: View
    grey: Array
    disc: Disc | None  # in the pixels of the picture
    graphs: list[VesselGraph]


def nir(
    pixels: Array,
    scene: Scene,
    *,
    vessels: Bools | None = None,
    variant: str = "default",
    weights: str | os.PathLike[str] | None = None,
) -> VesselGraph:
    """Label the vessels of a near-infrared image outside the disc.

    Each point's own vote, positive for artery, stays in the point array `vote`.
    """
    if weights is not None:
        raise VesselGraphError('method "nir" uses no network, so it takes no weights')
    view, grey, disc, graphs = trace_vessels(pixels, scene, vessels=vessels, variant=variant)
    graph = graphs[0]
    if is_paper(variant) or not graph.n_segments:
        votes = cluster_points(gibs_features(vessel_profiles(graph, grey)))
        graph = propagate_labels(vote_segments(graph.with_data(points={"vote": votes}), votes))
    else:
        graph = label_tracings(graphs, grey, _weights())
    graph = graph.with_data(points={"edges_px": graph.point_data["edges_px"] * view.scale})
    return rescale(graph, view.scale, view.origin, scene.replace(disc=disc))


def trace_vessels(
    pixels: Array, scene: Scene, *, vessels: Bools | None = None, variant: str = "default"
) -> Tracing:
    """Every stage before labelling: segmentation, disc removal, creases, repair and snakes."""
    paper, field = is_paper(variant), scene.field and scene.field.to_mask()
    view = field_view(pixels, field, PAPER_SIDE_PX if paper else WORKING_SIDE_PX)
    if vessels is None:
        strength = enhance_vessels(view, variant=variant)
        masks = [
            threshold_vessels(strength, view.field, weak=weak, variant=variant)
            for weak in _PERCENTILES[: 1 if paper else None]
        ]
        vessels = view.restore(masks[0]) > 0.5
    else:
        masks = [view.reduce(vessels) > 0.5] * (1 if paper else 2)
    disc = scene.disc or find_disc(pixels, field=field, vessels=vessels, variant=variant)
    inner = Scene(view.field.shape, disc=disc and view.reduce_disc(disc))
    outside = _outside(inner, 1.5 if paper else P["k"])
    grey = fill_surround(view.grey, view.field)
    if paper:
        mask = masks[0] & outside
        graph = _trace(find_creases(-grey.astype(np.float32), mask), mask, inner, degree=1)
        return Tracing(view, grey, disc, [fit_snakes(graph, grey)])
    grey, masks = erase_scale_bar(grey), [mask & outside for mask in masks]
    # Creases and thinning go wrong at different junctions, so both are heard.
    lines = [
        mask if k % 2 else find_creases(mask, mask, sigma=2.0 - k / 4, window=1.5)
        for k, mask in enumerate(masks)
    ]
    first, *others = (_trace(*pair, inner, degree=3) for pair in zip(lines, masks, strict=True))
    return Tracing(view, grey, disc, [fit_snakes(first, relative_brightness(grey)), *others])


def label_tracings(graphs: list[VesselGraph], grey: Array, weights: Weights) -> VesselGraph:
    """Label the first graph by the mean of what propagation through each graph concludes."""
    graph = graphs[0]
    votes = weighted_sum(contrast_features(graph, grey), weights["point"])
    leanings, heard = np.zeros((2, graph.n_points))
    for other in graphs:
        odds = propagate_softly(
            other, carry_over(votes * graph.point_measured, graph, other), weights
        )
        leanings += carry_over(np.tanh(odds / 2)[other.point_segments], other, graph)
        heard += carry_over(np.ones(other.n_points), other, graph)
    graph = elect(graph, graph.sum_by_segment(leanings), graph.sum_by_segment(heard))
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


def _trace(lines: Bools, vessels: Bools, scene: Scene, *, degree: int) -> VesselGraph:
    graph = trace_centrelines(remove_small_pieces(lines, 6), vessels, scene=scene)
    return repair_junctions(graph, degree=degree, reach_widths=P["reach"])


def _outside(scene: Scene, radii: float) -> Bools:
    if scene.disc is None:
        return np.ones(scene.shape, bool)
    rows, cols = np.ogrid[: scene.shape[0], : scene.shape[1]]
    squared = (rows - scene.disc.row) ** 2 + (cols - scene.disc.col) ** 2
    outside: Bools = squared > (radii * scene.disc.radius) ** 2
    return outside


@cache
def _weights() -> Weights:
    weights: Weights = json.loads(WEIGHTS.read_text())
    return weights

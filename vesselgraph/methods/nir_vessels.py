"""The near-infrared method's stages before labelling: vessels, disc, centrelines and edges."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.choices import Variant, is_paper
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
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
from vesselgraph.imaging.frame import Frame
from vesselgraph.imaging.view import (
    PAPER_SIDE_PX,
    WORKING_SIDE_PX,
    View,
    field_view,
    fill_surround,
    to_grey,
)
from vesselgraph.labelling.correction import trace_ridges
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.scenes import with_landmarks
from vesselgraph.tracing.faint import drop_faint_segments
from vesselgraph.tracing.pipeline import trace_centrelines
from vesselgraph.tracing.repair import repair_junctions
from vesselgraph.tracing.snakes import fit_snakes

_WEAK_PERCENTILE = 83.5  # of the filters' response; lower than the paper's, to keep thin vessels
# The scale that the filters work at: that of a 30° image, 768 pixels across.
_UM_PER_PX = 12.5
_DISC_RADIUS_PX = 72
_USUAL_DISC_RADII_PX = (44, 88)
_MOST_SEGMENTS = 2500  # a retina has a few hundred at this scale


class Tracing(NamedTuple):
    """An unlabelled graph and its picture in the pixels of `frame`, and the image's own scene."""

    graph: VesselGraph
    grey: Array
    frame: Frame
    scene: Scene


def trace_vessels(pixels: Array, scene: Scene, request: Request) -> Tracing:
    """The vessels outside the disc, with their edges.

    The network finds them, unless they are given, or `network=False` or the paper's variant asks
    for the filters.
    """
    vessels, paper = request.vessels, is_paper(request.variant)
    if request.network and vessels is None and not paper:
        return _by_network(pixels, scene, request)
    if request.weights is not None:
        raise VesselGraphError("weights= is for the network that finds vessels, which will not run")
    if request.network and (vessels is None or scene.disc is None):
        found = with_landmarks(scene, pixels)  # ridge filters find "vessels" in anything
        scene = scene if paper else found
    return _by_filters(pixels, scene, vessels, request.variant)


def _by_network(pixels: Array, scene: Scene, request: Request) -> Tracing:
    """Only the network's map of all vessels is read, and not its classes."""
    from vesselgraph.methods.learned import run_networks

    seen = run_networks(pixels, scene, weights=request.weights)
    inner, vessels = seen.working_scene, seen.maps.vessels
    assert inner.field, "run_networks gives one"
    if inner.disc:
        rows, cols = np.ogrid[: inner.shape[0], : inner.shape[1]]
        outside = np.hypot(rows - inner.disc.row, cols - inner.disc.col) > inner.disc.radius
        vessels = vessels * outside
    grey = seen.frame.resample(to_grey(pixels))
    grey = erase_scale_bar(fill_surround(grey, inner.field.to_mask()))
    graph = fit_snakes(trace_ridges(inner, vessels), relative_brightness(grey))
    return Tracing(graph, grey, seen.frame, seen.scene)


def _by_filters(pixels: Array, scene: Scene, vessels: Bools | None, variant: Variant) -> Tracing:
    paper, field = is_paper(variant), scene.field.to_mask() if scene.field else None
    view = field_view(pixels, field, PAPER_SIDE_PX if paper else WORKING_SIDE_PX)
    if scene.um_per_px and not paper:
        view = _zoomed(pixels, field, view, view.frame.scale * scene.um_per_px / _UM_PER_PX)
    mask, strength = _segment(view, vessels, variant)
    found = view.restore(mask) > 0.5
    disc = scene.disc or find_disc(pixels, field=field, vessels=found, variant=variant)
    if disc and not (paper or scene.um_per_px):
        radius, (least, most) = disc.radius / view.frame.scale, _USUAL_DISC_RADII_PX
        if not least < radius < most:  # a crop, or a field other than 30°
            view = _zoomed(pixels, field, view, _DISC_RADIUS_PX / radius)
            mask, strength = _segment(view, vessels, variant)
    inner = Scene(view.field.shape, disc=disc and view.frame.reduce_disc(disc))
    grey = fill_surround(view.grey, view.field)
    mask = remove_disc(mask, inner.disc, variant=variant)
    if paper:
        graph = _trace(find_creases(-grey.astype(np.float32), mask), mask, inner, degree=1)
        return Tracing(fit_snakes(graph, grey), grey, view.frame, scene.replace(disc=disc))
    grey = erase_scale_bar(grey)
    # In the image itself, a central reflex would give a wide vessel two creases.
    graph = _trace(find_creases(mask, mask, sigma=2.0, window=1.5), mask, inner, degree=3)
    graph = graph if strength is None else drop_faint_segments(graph, strength)
    graph = fit_snakes(graph, relative_brightness(grey))
    return Tracing(graph, grey, view.frame, scene.replace(disc=disc))


def _zoomed(pixels: Array, field: Bools | None, view: View, zoom: float) -> View:
    return field_view(pixels, field, round(max(view.grey.shape) * min(max(zoom, 0.4), 2)))


def _segment(view: View, given: Bools | None, variant: Variant) -> tuple[Bools, Array | None]:
    if given is not None:
        return view.reduce(given) > 0.4, None
    strength = enhance_vessels(view, variant=variant)
    weak = None if is_paper(variant) else _WEAK_PERCENTILE
    return threshold_vessels(strength, view.field, weak=weak, variant=variant), strength


def _trace(lines: Bools, vessels: Bools, scene: Scene, *, degree: int) -> VesselGraph:
    graph = trace_centrelines(remove_small_pieces(lines, 12), vessels, scene=scene)
    if graph.n_segments > _MOST_SEGMENTS:
        raise VesselGraphError(
            f"{graph.n_segments:,} segments, over the limit of {_MOST_SEGMENTS:,}: "
            "this looks like noise, not vessels"
        )
    return repair_junctions(graph, degree=degree, reach_widths=3)

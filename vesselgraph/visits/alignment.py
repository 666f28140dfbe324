"""Laying one graph of an eye on another."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vesselgraph.arrays import Array, Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import ImageSource, read_image
from vesselgraph.visits.carrying import carry, resample_image
from vesselgraph.visits.cropping import crop
from vesselgraph.visits.fitting import LOOSE, Fit
from vesselgraph.visits.seeds import find_seeds
from vesselgraph.visits.sketch import SPACING, Places, Sketch, as_coords, as_places, in_view
from vesselgraph.visits.warps import Model, Warp

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Different eyes score about 10 and seldom 50, and one eye hundreds: see docs/visits.md.
LEAST_SCORE = 80.0
DECISIVE_SCORE = 400.0  # no other seed would lead elsewhere
# The junctions that seeds come from, and the seeds that are grown: a quick search, then a full one.
SEARCHES = ((50, 2), (200, 8))
FIELD_SAMPLES = 64  # along each side of the grid on which the overlap is counted


class NoMatchError(VesselGraphError):
    """Two graphs cannot be shown to be of one eye. `score` is that of `match_score`."""

    def __init__(self, score: float, subject: str = "the graphs") -> None:
        super().__init__(score, subject)
        self.score, self.subject = score, subject

    def __str__(self) -> str:
        return (
            f"{self.subject} are not of one eye, or share too few vessels to tell: "
            f"they score {math.floor(self.score)}, and {LEAST_SCORE:.0f} is needed"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Where each place of `moving` lies in `fixed`. Made by `align`.

    Attributes
    ----------
    model : {"similarity", "affine", "quadratic", "cubic", "quartic", "quintic"}
        The simplest model that the overlap supports.
    score : float
        The evidence that the two are one eye: see `match_score`.
    residual_px : float
        The median distance between the centrelines of matched vessels, in pixels of `fixed`.
    """

    fixed: VesselGraph
    moving: VesselGraph
    model: Model
    score: float
    residual_px: float
    warp: Warp

    def transform(self, points: ArrayLike) -> Floats:
        """Take points of `moving` to the pixels of `fixed`.

        Parameters
        ----------
        points : array of shape (..., 2)
            Rows and columns.
        """
        places = _checked_places(points)
        return as_coords(self.warp.forward(places.ravel()).reshape(places.shape))

    def inverse_transform(self, points: ArrayLike) -> Floats:
        """Take points of `fixed` to the pixels of `moving`.

        Parameters
        ----------
        points : array of shape (..., 2)
            Rows and columns.
        """
        places = _checked_places(points)
        return as_coords(self.warp.backward(places.ravel()).reshape(places.shape))

    def local_scale(self, points: ArrayLike) -> Floats:
        """Pixels of `fixed` to a pixel of `moving`, at some points.

        Parameters
        ----------
        points : array of shape (..., 2)
            Rows and columns of `moving`.
        """
        places = _checked_places(points)
        return np.sqrt(self.warp.areas(places.ravel())).reshape(places.shape)

    @property
    def scale(self) -> float:
        """Pixels of `fixed` to a pixel of `moving`, in the middle of the matched vessels."""
        return float(self.local_scale(self.warp.middle))

    @property
    def rotation_deg(self) -> float:
        """How far `moving` is turned to lie on `fixed`, anticlockwise as displayed."""
        return float(np.angle(self.warp.affine[1], deg=True))

    @cached_property
    def overlap(self) -> float:
        """The share of the smaller field of view that the other shows too."""
        axes = ((np.arange(FIELD_SAMPLES) + 0.5) * n / FIELD_SAMPLES for n in self.moving.shape)
        places = (next(axes)[:, None] + 1j * next(axes)).ravel() - (0.5 + 0.5j)
        places = places[in_view(self.moving, places)]
        areas = self.warp.areas(places) * self.moving.field.area_px / len(places)
        shared = areas[in_view(self.fixed, self.warp.forward(places))].sum()
        return min(float(shared / min(areas.sum(), self.fixed.field.area_px)), 1.0)

    def warp_graph(self, graph: VesselGraph | None = None) -> VesselGraph:
        """`moving`, or another graph of its photograph, in the frame of `fixed`.

        Widths, the field, the disc and the pixel size follow. What leaves the frame is cut off.

        Parameters
        ----------
        graph : VesselGraph, optional
            By default, `moving` itself.
        """
        graph = self.moving if graph is None else graph
        require_graphs(graph)
        self._require_moving_shape(graph.shape, "graph")
        carried = carry(graph, self.warp, self.fixed.shape)
        frame = Field.from_mask(np.ones(self.fixed.shape, bool))
        return crop(carried, frame.contains(carried.point_coords))

    def warp_image(self, image: ImageSource) -> Array:
        """The photograph of `moving`, or a mask or map of it, in the frame of `fixed`.

        An array keeps its type. What the photograph does not reach is zero.

        Parameters
        ----------
        image : path or array
            Of the shape of `moving`. Masks and signed integers are not interpolated.
        """
        pixels = image if isinstance(image, np.ndarray) else read_image(image).pixels
        self._require_moving_shape(pixels.shape[:2], "image")
        try:
            return resample_image(pixels, self.warp, self.fixed.shape)
        except cv2.error:
            raise VesselGraphError(
                f"an image of type {pixels.dtype} and shape {pixels.shape} cannot be warped"
            ) from None

    def plot(self, image: ImageSource | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw both graphs and fields in the frame of `fixed`.

        Parameters
        ----------
        image : path or array, optional
            The photograph of `fixed`.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        """
        from vesselgraph.plot.alignment import plot_alignment

        return plot_alignment(self, image, ax=ax)

    def _require_moving_shape(self, shape: tuple[int, ...], name: str) -> None:
        if shape != self.moving.shape:
            raise VesselGraphError(f"the {name} is {shape}, but the moving one {self.moving.shape}")

    def __repr__(self) -> str:
        return (
            f"<Alignment {self.model}: score {self.score:.0f}, residual {self.residual_px:.2f} px, "
            f"overlap {self.overlap:.0%}, scale {self.scale:.3f}, turn {self.rotation_deg:.1f}°>"
        )


def align(fixed: VesselGraph, moving: VesselGraph) -> Alignment:
    """Find where one graph of an eye lies on another, from their centrelines alone.

    The two may differ by any turn, in scale, camera and modality, and may overlap only in part.
    Neither labels nor a disc are needed. A mirrored picture does not match.

    Parameters
    ----------
    fixed : VesselGraph
        The graph whose pixels results are given in.
    moving : VesselGraph
        The graph that is laid on it.

    Raises
    ------
    NoMatchError
        A `VesselGraphError`, if the graphs are not of one eye, or share too little to tell.

    Examples
    --------
    >>> import skimage.data
    >>> import vesselgraph as vg
    >>> image = skimage.data.retina()[::2, ::2]
    >>> alignment = vg.align(vg.analyze(image), vg.analyze(np.rot90(image)))
    >>> round(alignment.rotation_deg)
    -90
    >>> alignment.transform([[605, 200]]).round().tolist()
    [[200.0, 100.0]]
    """
    score, fit = _search(fixed, moving)
    if fit is None or score < LEAST_SCORE:
        raise NoMatchError(score)
    model = fit.settle()
    residual_px = float(np.median(np.abs(fit.pairs(LOOSE).offsets))) * fit.fixed.unit_px
    return Alignment(fixed, moving, model, score, residual_px, fit.warp())


def match_score(fixed: VesselGraph, moving: VesselGraph) -> float:
    """The evidence that two graphs are of one eye, as `align` weighs it. It never raises for that.

    Parameters
    ----------
    fixed, moving : VesselGraph

    Returns
    -------
    float
        At the best alignment, the length of vessel that lies on a partner less the length that
        lies just beside one, in trunk widths, and at least 0. From `LEAST_SCORE`, they are one eye.
    """
    return _search(fixed, moving)[0]


def require_graphs(*graphs: object) -> None:
    for graph in graphs:
        if not isinstance(graph, VesselGraph):
            raise VesselGraphError(
                f"a VesselGraph is needed, not {type(graph).__name__}: use `analyze` or `load`"
            )


def _search(fixed: VesselGraph, moving: VesselGraph) -> tuple[float, Fit | None]:
    require_graphs(fixed, moving)
    best_score, best = 0.0, None
    if not (fixed.n_segments and moving.n_segments):
        return best_score, best
    sketches = Sketch.of(fixed), Sketch.of(moving)
    if min(len(sketch.places) for sketch in sketches) * SPACING < LEAST_SCORE:
        return best_score, best
    for junctions, count in SEARCHES:
        for seed in find_seeds(*sketches, junctions=junctions, count=count):
            fit = Fit(*sketches, seed)
            if (score := fit.score()) > best_score:
                best_score, best = score, fit
            if best_score >= DECISIVE_SCORE:
                return best_score, best
    return best_score, best


def _checked_places(points: ArrayLike) -> Places:
    try:
        coords = np.asarray(points, np.float64)
    except (TypeError, ValueError) as error:
        raise VesselGraphError(f"points must be numbers: {error}") from None
    if coords.shape[-1:] != (2,):
        raise VesselGraphError(f"points must be (row, col) pairs, not of shape {coords.shape}")
    return as_places(coords)

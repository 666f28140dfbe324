"""One side of a comparison, and the scale on which two sides are matched."""

import math
from functools import cached_property

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.graph.drawing import values_at
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.labels import binarise
from vesselgraph.tracing.pipeline import trace_maps

# The suffix of a score's name, and the label that it is limited to.
CLASSES: dict[str, int | None] = {"": None, "_artery": ARTERY, "_vein": VEIN}

_RITE_SIDE_PX = 584
_TOLERANCE_PX = 5  # at that size, about the width of a main vessel
_LEAST_TOLERANCE_PX = 3.0  # thinning alone moves a junction by a pixel or two


class Segmentation:
    """A graph, maps, or a graph with the maps that it was traced from.

    Pixel scores read the maps, which are drawn from the graph where there are none.

    Parameters
    ----------
    graph : VesselGraph, optional
        Gives centrelines and topology.
    maps : VesselMaps, optional
        Masks or probabilities of the same shape. At least one of the two is needed.
    masks : VesselMaps, optional
        What the probabilities decide. By default they are cut at one half.
    """

    def __init__(
        self,
        graph: VesselGraph | None = None,
        maps: VesselMaps | None = None,
        *,
        masks: VesselMaps | None = None,
    ) -> None:
        self.has_own_pixels = maps is not None
        if maps is None:
            if graph is None:
                raise VesselGraphError("a segmentation needs a graph or maps")
            maps = graph.to_masks()
        self.graph, self.maps, self.shape = graph, _checked(maps), maps.shape
        self.masks = binarise(self.maps if masks is None else _checked(masks))
        require_same_shape(self.masks.shape, maps.shape)
        if graph is not None:
            require_same_shape(graph.shape, maps.shape)

    @cached_property
    def classless(self) -> Segmentation:
        """Traced again from the vessel mask alone, as if the classes had never been given."""
        assert self.graph is not None
        vessels, none = self.masks.vessels, np.zeros(self.shape, bool)
        graph = trace_maps(self.graph.scene.replace(disc=None), vessels=vessels, repair=False)
        return Segmentation(graph, VesselMaps(none, none, vessels))

    @cached_property
    def uncertain(self) -> Bools:
        """Vessel pixels of neither class. With no class anywhere, nothing is certain."""
        classed = self.masks.artery | self.masks.vein
        if self.masks.vessels.any() and not classed.any():
            return np.ones(self.shape, bool)
        uncertain: Bools = self.masks.vessels & ~classed
        return uncertain

    def centreline_pixels(self, label: int | None = None) -> Ints:
        """The flat index of the pixel under each point of `centreline`.

        Parameters
        ----------
        label : int, optional
            As in `centreline`.
        """
        if self.graph is None:
            return _flat_pixels(self.centreline(label), self.shape)
        if label is None:
            return self._graph_pixels
        pixels: Ints = self._graph_pixels[self.point_labels == label]
        return pixels

    @cached_property
    def point_labels(self) -> Ints:
        """The label of each point of the graph."""
        assert self.graph is not None
        return np.repeat(self.graph.segment_labels, np.diff(self.graph.offsets))

    @cached_property
    def _graph_pixels(self) -> Ints:
        return _flat_pixels(self.centreline(), self.shape)

    def centreline(self, label: int | None = None) -> Floats:
        """The `(row, col)` points of one class: the graph's, or else the mask's skeleton.

        Parameters
        ----------
        label : int, optional
            The code of artery or of vein. By default, all vessels.
        """
        if self.graph is None:
            from skimage.morphology import skeletonize

            return np.argwhere(skeletonize(layer(self.masks, label))).astype(np.float64)
        if label is None:
            return self.graph.point_coords
        return np.compress(self.point_labels == label, self.graph.point_coords, axis=0)

    def centreline_with_widths(self) -> tuple[Floats, Floats]:
        """The points of all vessels, and the width in pixels at each."""
        coords = self.centreline()
        if self.graph is not None:
            return coords, self.graph.point_widths
        depth = cv2.distanceTransform(self.masks.vessels.view(np.uint8), cv2.DIST_L2, 5)
        return coords, 2 * values_at(depth, coords).astype(np.float64) - 1


Scorable = VesselGraph | VesselMaps | Segmentation


def as_segmentations(predicted: Scorable, reference: Scorable) -> tuple[Segmentation, Segmentation]:
    ours, theirs = _as_segmentation(predicted), _as_segmentation(reference)
    require_same_shape(ours.shape, theirs.shape)
    return ours, theirs


def require_same_shape(predicted: tuple[int, ...], reference: tuple[int, ...]) -> None:
    if predicted != reference:
        raise VesselGraphError(f"cannot compare images of shape {predicted} and {reference}")


def image_scale(shape: tuple[int, int]) -> float:
    """How many pixels of this image make one of RITE's, going by the longer side."""
    return max(shape) / _RITE_SIDE_PX


def tolerance(shape: tuple[int, int], tolerance_px: float | None = None) -> float:
    """How far apart two points may be and still match: 5 px at RITE's size, never under 3 px."""
    if tolerance_px is None:
        return max(_TOLERANCE_PX * image_scale(shape), _LEAST_TOLERANCE_PX)
    if not 0.5 <= tolerance_px < math.inf:
        raise VesselGraphError(f"the tolerance must be half a pixel or more, not {tolerance_px}")
    return float(tolerance_px)


def split_name(name: str) -> tuple[str, int | None]:
    """A score's name less its class, and the label of that class."""
    stem, mark, last = name.rpartition("_")
    return (stem, CLASSES[mark + last]) if mark + last in CLASSES else (name, None)


def layer(maps: VesselMaps, label: int | None) -> Array:
    return maps.vessels if label is None else maps.artery if label == ARTERY else maps.vein


def _flat_pixels(coords: Floats, shape: tuple[int, int]) -> Ints:
    rows, cols = np.rint(coords).astype(np.int64).T
    pixels: Ints = np.ravel_multi_index((rows, cols), shape, mode="clip")
    return pixels


def _as_segmentation(side: Scorable) -> Segmentation:
    if isinstance(side, VesselGraph):
        return Segmentation(graph=side)
    if isinstance(side, VesselMaps):
        return Segmentation(maps=side)
    if not isinstance(side, Segmentation):
        raise VesselGraphError(
            f"cannot score a {type(side).__name__}: give a VesselGraph or VesselMaps "
            "(from `load`, `from_masks` or `read_maps`)"
        )
    return side


def _checked(maps: VesselMaps) -> VesselMaps:
    """Masks as bools with both classes inside the vessels, or probabilities from 0 to 1."""
    layers = maps.artery, maps.vein, maps.vessels
    if any(values.shape != maps.shape for values in layers):
        raise VesselGraphError(f"maps need one 2D shape, not {[each.shape for each in layers]}")
    for values in layers:
        if values.dtype != bool and not (values.min() >= 0 and values.max() <= 1):
            raise VesselGraphError("maps hold bools or probabilities from 0 to 1, and no NaN")
    if all(values.dtype.kind != "f" for values in layers):
        artery, vein, vessels = (values.astype(bool, copy=False) for values in layers)
        return VesselMaps(artery, vein, vessels | artery | vein)
    return VesselMaps(*(values.astype(np.float32, copy=False) for values in layers))

"""A graph drawn over its image."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.choices import require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import KINDS, LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.images import ImageSource, read_image

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

LABEL_COLOURS = {"unknown": (200, 200, 200), "artery": (255, 40, 40), "vein": (40, 110, 255)}
KIND_COLOURS = {"bifurcation": (255, 230, 0), "crossing": (0, 255, 160), "root": (255, 255, 255)}
DISC_COLOUR = (255, 255, 255)  # of the fovea's cross too
MISSING_COLOUR = "0.5"
ID_COLUMNS = ("source", "target", "vessel", "tree", "parent")  # numbers that measure nothing
MOST_IN_LEGEND = 10
_SUBPIXEL_BITS = 4  # OpenCV draws at whole numbers, so places are given in sixteenths of a pixel
_SMOOTH = cv2.LINE_AA, _SUBPIXEL_BITS
_BRIGHTNESS = 0.7  # of the image, so that the lines stand out


def render_overlay(
    graph: VesselGraph, pixels: Array | None = None, *, max_side: int = 1200
) -> Array:
    """A graph drawn over its image, as an array. It needs no matplotlib.

    Parameters
    ----------
    graph : VesselGraph
        Segments are coloured by label and junctions by kind. A cross marks the fovea.
    pixels : ndarray of uint8, optional
        The RGB or grey image, or a reduced copy. Without it the background is black.
    max_side : int
        The longer side of the result, in pixels.

    Returns
    -------
    ndarray of uint8
        Of shape (rows, cols, 3), in RGB.
    """
    scale = max_side / max(graph.shape)
    size = [max(round(side * scale), 1) for side in graph.shape[::-1]]
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    if pixels is not None:
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        shrunk = cv2.resize(pixels, size, interpolation=interpolation)
        canvas[:] = np.atleast_3d(cv2.convertScaleAbs(shrunk, alpha=_BRIGHTNESS))

    def fixed(coords: Floats) -> Array:
        scaled: Floats = (coords[..., ::-1] + 0.5) * scale - 0.5
        return (scaled * (1 << _SUBPIXEL_BITS)).round().astype(np.int32)

    def circle(centre: Floats, radius: float, colour: tuple[int, ...], thickness: int) -> None:
        place, size = fixed(centre).tolist(), round(radius * 2**_SUBPIXEL_BITS)
        cv2.circle(canvas, place, size, colour, thickness, *_SMOOTH)

    points = fixed(graph.point_coords)
    thicknesses = np.maximum(np.rint(0.5 * scale * graph.segment_widths), 1).astype(int)
    for segment, path in enumerate(np.split(points, graph.offsets[1:])[:-1]):
        colour = LABEL_COLOURS[LABELS[graph.segment_labels[segment]]]
        sparse = np.concatenate((path[:-1:3], path[-1:]))
        cv2.polylines(canvas, [sparse], False, colour, thicknesses[segment], *_SMOOTH)
    for kind, colour in KIND_COLOURS.items():
        for centre in graph.node_coords[graph.node_kinds == KINDS.index(kind)]:
            circle(centre, max_side / 400, colour, cv2.FILLED)
    if disc := graph.disc:
        circle(np.array((disc.row, disc.col)), disc.radius * scale, DISC_COLOUR, 1)
    if fovea := graph.scene.fovea:
        arms = fovea + max(graph.shape) / 100 * np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]])
        cv2.polylines(canvas, list(fixed(arms)), False, DISC_COLOUR, 1, *_SMOOTH)
    return canvas


def plot_graph(
    graph: VesselGraph,
    image: ImageSource | None = None,
    *,
    color: str | ArrayLike = "label",
    ax: Axes | None = None,
) -> Axes:
    """Draw the segments, the disc and the fovea on matplotlib axes; with labels, junctions too."""
    from matplotlib.patches import Circle

    name, values = _segment_values(graph, color)
    ax = image_axes(graph, image, ax)
    if name == "label":
        for label, rgb in LABEL_COLOURS.items():
            _add_lines(ax, graph, values == label, colors=[np.divide(rgb, 255)], label=label)
        for kind, rgb in KIND_COLOURS.items():
            if len(coords := graph.node_coords[graph.node_kinds == KINDS.index(kind)]):
                rows, cols = coords.T
                ax.scatter(cols, rows, s=9, color=np.divide(rgb, 255), label=kind, zorder=3)
    elif values.dtype.kind in "fiu" and name not in ID_COLUMNS:
        _add_measure(ax, graph, name, values)
    else:
        _add_groups(ax, graph, name, values)
    if disc := graph.disc:
        ax.add_patch(Circle((disc.col, disc.row), disc.radius, fill=False, color="white"))
    if fovea := graph.scene.fovea:
        ax.scatter(fovea[1], fovea[0], s=90, marker="+", color="white", label="fovea", zorder=3)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", fontsize="x-small", facecolor="0.2", labelcolor="white")
    return ax


def _segment_values(graph: VesselGraph, color: str | ArrayLike) -> tuple[str, Array]:
    if isinstance(color, str):
        table = graph.segments
        require_choice("color", color, table.columns)
        color = table[color]
    values = np.asarray(color.sort_index() if hasattr(color, "sort_index") else color)
    if values.shape != (graph.n_segments,) or (len(values) and np.ndim(values[0])):
        raise VesselGraphError(f"color needs one value for each of {graph.n_segments} segments")
    return str(getattr(color, "name", None) or ""), values


def _add_measure(ax: Axes, graph: VesselGraph, name: str, values: Array) -> None:
    known = np.isfinite(values)
    _add_lines(ax, graph, ~known, colors=MISSING_COLOUR)
    if known.any():
        _add_lines(ax, graph, known, array=values[known], cmap="rainbow")  # has no dark end
        ax.figure.colorbar(ax.collections[-1], ax=ax, label=name, shrink=0.6)


def _add_groups(ax: Axes, graph: VesselGraph, name: str, values: Array) -> None:
    from matplotlib import colormaps

    groups, members = np.unique(values.astype(str), return_inverse=True)
    palette = colormaps["tab10" if len(groups) <= MOST_IN_LEGEND else "tab20"]
    if len(groups) > MOST_IN_LEGEND:
        _add_lines(ax, graph, np.ones(len(values), bool), colors=palette(members % palette.N))
        return
    for index, group in enumerate(groups):
        label = f"{name} {group}".strip().replace("$", r"\$")
        _add_lines(ax, graph, members == index, colors=[palette(index)], label=label)


def _add_lines(ax: Axes, graph: VesselGraph, chosen: Bools, **style: Any) -> None:
    from matplotlib.collections import LineCollection

    if chosen.any():
        paths = [graph.path(segment)[:, ::-1] for segment in np.flatnonzero(chosen).tolist()]
        widths = 0.4 + 200 * graph.segment_widths[chosen] / max(graph.shape)
        ax.add_collection(LineCollection(paths, linewidths=widths, **style))


def show_rings(ax: Axes, disc: Disc, radii: Iterable[float], reach: float) -> None:
    """Draw circles around the disc, and show only what is within `reach` of its centre."""
    from matplotlib.patches import Circle

    for radius in radii:
        ax.add_patch(Circle((disc.col, disc.row), radius, fill=False, color="white", lw=0.8))
    ax.set(xlim=(disc.col - reach, disc.col + reach), ylim=(disc.row + reach, disc.row - reach))


def image_axes(
    graph: VesselGraph, image: ImageSource | None = None, ax: Axes | None = None
) -> Axes:
    """Axes (new ones unless given) that show the image, or black, in the graph's coordinates."""
    pixels = np.zeros((1, 1), np.uint8) if image is None else read_image(image).pixels
    if image is not None and pixels.shape[:2] != graph.shape:
        raise VesselGraphError(f"the image is {pixels.shape[:2]}, but the graph's {graph.shape}")
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(9, 9), layout="constrained")[1]
    height, width = graph.shape
    ax.imshow(pixels, cmap="gray", vmin=0, vmax=255, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    ax.autoscale(False)
    ax.set_axis_off()
    return ax

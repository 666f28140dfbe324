"""Graphs, fields and images taken through a warp into another frame."""

import cv2
import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import perpendicular, point_normals
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.visits.sketch import as_coords, as_places
from vesselgraph.visits.warps import Warp

GRID_PX = 8  # a warp is smooth, so for an image it is inverted at this step and interpolated


def carry(graph: VesselGraph, warp: Warp, shape: tuple[int, int]) -> VesselGraph:
    """The graph in a frame of `shape`, with its ids. Its points may lie outside that frame."""
    return carry_vessels(graph, warp).replace(scene=_carry_scene(graph, warp, shape))


def carry_vessels(graph: VesselGraph, warp: Warp) -> VesselGraph:
    """Move the centrelines, and scale each width as the warp does across that vessel."""
    places = as_places(graph.point_coords)
    angles = np.angle(as_places(perpendicular(point_normals(graph))))
    down, right = warp.derivatives(places)
    along = np.abs(down * np.cos(angles) + right * np.sin(angles))
    return graph.replace(
        node_coords=as_coords(warp.forward(as_places(graph.node_coords))),
        point_coords=as_coords(warp.forward(places)),
        point_widths=graph.point_widths * np.abs((down.conj() * right).imag) / along,
    )


def resample_image(pixels: Array, warp: Warp, shape: tuple[int, int]) -> Array:
    """An image in a frame of `shape`. Masks and integer labels keep their values."""
    # A cell beyond each edge, where enlarging would repeat values and not continue them.
    rows, cols = (GRID_PX * (np.arange(-1, side // GRID_PX + 2) + 0.5) - 0.5 for side in shape)
    sources = warp.backward((rows[:, None] + 1j * cols).ravel())
    coarse = as_coords(sources)[:, ::-1].reshape(len(rows), len(cols), 2).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=GRID_PX, fy=GRID_PX)[GRID_PX:, GRID_PX:]
    sources_xy = np.ascontiguousarray(fine[: shape[0], : shape[1]])
    if pixels.dtype in (np.uint8, np.uint16) or pixels.dtype.kind == "f":
        return cv2.remap(pixels, sources_xy, None, cv2.INTER_LINEAR)
    labels = cv2.remap(pixels.astype(np.int32), sources_xy, None, cv2.INTER_NEAREST)
    return labels.astype(pixels.dtype)


def _carry_scene(graph: VesselGraph, warp: Warp, shape: tuple[int, int]) -> Scene:
    def moved(row: float, col: float) -> tuple[float, float, float]:
        """The new row and column of a point, and the scale there."""
        place = np.array([complex(row, col)])
        row, col = as_coords(warp.forward(place))[0]
        return row, col, float(np.sqrt(warp.areas(place)[0]))

    scene, disc = graph.scene, graph.disc
    if disc is not None:
        row, col, scale = moved(disc.row, disc.col)
        disc = Disc(row, col, disc.radius * scale)
    mask = resample_image(graph.field.to_mask(), warp, shape)
    return scene.replace(
        shape=shape,
        field=Field.from_mask(mask, estimated=graph.field.estimated),
        disc=disc,
        fovea=scene.fovea and moved(*scene.fovea)[:2],
        um_per_px=scene.um_per_px and scene.um_per_px / moved(*warp.middle)[2],
    )

"""A graph reduced to what alignment reads: even samples of its vessels, and its junctions.

Places are complex numbers, `row + col * 1j`, so that a product turns and scales them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.components import members
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import segment_of
from vesselgraph.graph.routes import Routes
from vesselgraph.kernel import lean_kernel

Places = NDArray[np.complex128]

# A 45° photograph is about 110 trunks across. The limits hold where widths mean little, as in a
# drawn skeleton, and they bound the work.
FEWEST_UNITS_ACROSS, MOST_UNITS_ACROSS = 40, 200
# Lengths from here on are in units.
SPACING = 0.75
ARM = 1.5  # how far from a junction the direction of a vessel is read
RIM = 1.0
CELL = 0.5
REACH = 1.75  # of the lookup table, from a vessel
MOST_ARMS = 4


def as_places(coords: Floats) -> Places:
    """`(row, col)` pairs as complex numbers."""
    return np.asarray(coords[..., 0] + 1j * coords[..., 1], np.complex128)


def as_coords(places: Places) -> Floats:
    """Complex numbers as `(row, col)` pairs."""
    return np.stack((places.real, places.imag), axis=-1)


def unit_of(graph: VesselGraph) -> float:
    """The length in pixels by which tolerances go: about the width of a trunk."""
    places = as_places(graph.point_coords)
    across = max(2 * float(np.abs(places - places.mean()).max()), 1.0)
    return min(max(graph.trunk_width, across / MOST_UNITS_ACROSS), across / FEWEST_UNITS_ACROSS)


def in_view(graph: VesselGraph, places: Places) -> Bools:
    """Whether places, in pixels, lie in a graph's field of view."""
    return graph.field.contains(as_coords(places))


def headings_at(routes: Routes, points: Ints, arc: Floats, reach_px: float) -> Places:
    """The direction of vessels, as unit numbers, at places `arc` that lie by route `points`."""
    first, last = routes.span(points, routes.ids)
    ahead, behind = np.minimum(arc + reach_px, last), np.maximum(arc - reach_px, first)
    return _of_length_one(as_places(routes.at(ahead) - routes.at(behind)))


@dataclass(frozen=True, eq=False)
class Sketch:
    """Places are in units: multiply by `unit_px` for pixels."""

    graph: VesselGraph
    unit_px: float
    places: Places
    headings: Places
    junctions: Places
    arms: Places  # (junctions, MOST_ARMS): directions in order of angle, then zeros

    @classmethod
    def of(cls, graph: VesselGraph) -> Sketch:
        """Sketch a graph that has vessels."""
        routes, unit_px = Routes.of(graph), unit_of(graph)
        arc = np.arange(routes.arc[0], routes.arc[-1], SPACING * unit_px)
        points = np.searchsorted(routes.arc, arc)
        arc = np.clip(arc, *routes.span(points, routes.ids))
        headings = headings_at(routes, points, arc, unit_px / 2)
        junctions, arms = _junctions(routes, unit_px)
        places = as_places(routes.at(arc))
        # A camera's rim can be traced as a vessel, and would then match in any two eyes.
        sides = places + RIM * unit_px * headings * np.array([[1j], [-1j]])
        kept = in_view(graph, sides).all(axis=0)
        return cls(
            graph, unit_px, places[kept] / unit_px, headings[kept], junctions / unit_px, arms
        )

    @cached_property
    def lookup(self) -> tuple[Ints, complex]:
        """The nearest sample to each cell of a grid, or -1, and the grid's first corner."""
        coords = as_coords(self.places)
        margin = REACH + 2 * CELL
        corner = coords.min(axis=0) - margin
        shape = ((coords.max(axis=0) + margin - corner) / CELL).astype(np.int64) + 1
        table = np.full(shape, -1)
        _fill_table(self.places - complex(*corner), table, np.full(shape, REACH**2))
        return table, complex(*corner)


@lean_kernel
def nearest_sample(table: Ints, corner: complex, place: complex) -> int:
    """Read `Sketch.lookup`."""
    row, col = (place.real - corner.real) / CELL, (place.imag - corner.imag) / CELL
    if 0 <= row < table.shape[0] and 0 <= col < table.shape[1]:
        return int(table[int(row), int(col)])
    return -1


@lean_kernel
def _fill_table(places: Places, table: Ints, squares: Floats) -> None:
    for sample in range(len(places)):
        row, col = places[sample].real, places[sample].imag
        for i in range(int((row - REACH) / CELL), int((row + REACH) / CELL) + 1):
            for j in range(int((col - REACH) / CELL), int((col + REACH) / CELL) + 1):
                square = ((i + 0.5) * CELL - row) ** 2 + ((j + 0.5) * CELL - col) ** 2
                if square < squares[i, j]:
                    squares[i, j], table[i, j] = square, sample


def _junctions(routes: Routes, unit_px: float) -> tuple[Places, Places]:
    """Places and arms. Junctions of wide vessels, the likeliest to show again, come first."""
    graph = routes.graph
    nodes = np.flatnonzero((graph.node_degrees >= 3) & (graph.node_degrees <= MOST_ARMS))
    ends, starts = members(graph.end_nodes, graph.n_nodes)
    present = np.arange(MOST_ARMS) < graph.node_degrees[nodes, None]
    ends = ends[starts[nodes, None] + np.where(present, np.arange(MOST_ARMS), 0)]
    centres = as_places(graph.node_coords[nodes])
    tips = routes.at(routes.beyond(ends, np.asarray(ARM * unit_px), routes.ids))
    spokes = as_places(tips) - centres[:, None]
    prominence = (graph.segment_widths[segment_of(ends)] * np.abs(spokes)).min(axis=1)
    order = np.argsort(np.where(present, np.angle(spokes), np.inf), axis=1)
    arms = np.take_along_axis(np.where(present, _of_length_one(spokes), 0), order, axis=1)
    ranked = np.argsort(-prominence, kind="stable")
    return centres[ranked], arms[ranked]


def _of_length_one(steps: Places) -> Places:
    return np.asarray(steps / np.maximum(np.abs(steps), 1e-12), np.complex128)

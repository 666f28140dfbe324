"""Segments that a classical segmenter took from the background's texture."""

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.graph.editing import select_segments
from vesselgraph.graph.model import VesselGraph
from vesselgraph.tracing.continuations import find_continuations
from vesselgraph.tracing.snakes import sample_across


def drop_faint_segments(graph: VesselGraph, strength: Array) -> VesselGraph:
    """Drop what is faint in `line_strength` for its width, unless it is part of a long vessel.

    Arcs that circle the disc close by, as the edge of its halo does, must be stronger still.
    """
    along = graph.mean_by_segment(sample_across(graph, strength, np.zeros((1, 1)))[:, 0])
    lengths = np.bincount(graph.segment_vessels, graph.segment_lengths)[graph.segment_vessels]
    odds = 5 * np.log(along + 0.1) + 1.1 * np.log(lengths + 1) - 1.2 * np.log(graph.segment_widths)
    if graph.disc:
        radii = graph.disc.distance(graph.point_coords)
        outwards = np.ptp(radii[graph.end_points].reshape(-1, 2), axis=1)
        near = graph.mean_by_segment(radii) < 1.6 * graph.disc.radius
        odds -= 1.6 * near * (1 - outwards / (graph.segment_lengths + 1e-9))
    return find_continuations(select_segments(graph, odds > 4.6))

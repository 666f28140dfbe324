"""Segments that a classical segmenter took from the background's texture."""

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.graph.editing import select_segments
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.sections import sample_across
from vesselgraph.tracing.continuations import type_junctions

# A linear score in logarithms, tuned on near-infrared training images. Texture is faint,
# comes in short pieces, and is wide for its strength.
STRENGTH, LENGTH, WIDTH = 5, 1.1, -1.2
LEAST_SCORE = 4.6
HALO_RADII, AROUND_HALO = 1.6, -1.6  # how near the disc an arc is suspect, and what it loses


def drop_faint_segments(graph: VesselGraph, strength: Array) -> VesselGraph:
    """Drop what is faint in `line_strength` for its width, unless it is part of a long vessel.

    Arcs that circle the disc close by, as the edge of its halo does, must be stronger still.
    """
    along = graph.mean_by_segment(sample_across(graph, strength, np.zeros((1, 1)))[:, 0])
    lengths = np.bincount(graph.segment_vessels, graph.segment_lengths)[graph.segment_vessels]
    scores = STRENGTH * np.log(along + 0.1) + LENGTH * np.log(lengths + 1)
    scores += WIDTH * np.log(graph.segment_widths)
    if graph.disc:
        radii = graph.disc.distance(graph.point_coords)
        outwards = np.ptp(radii[graph.end_points].reshape(-1, 2), axis=1)
        near = graph.mean_by_segment(radii) < HALO_RADII * graph.disc.radius
        scores[near] += AROUND_HALO * (1 - outwards / (graph.segment_lengths + 1e-9))[near]
    return type_junctions(select_segments(graph, scores > LEAST_SCORE))

"""Soft propagation: pairs of segments whose labels should agree or differ, and how strongly.

A classical segmentation has false forks and broken vessels, so no link is trusted outright.
Lengths are in pixels of a 30° image that is 768 across.
"""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.components import components
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import point_normals
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.labelling.beliefs import marginal_log_odds

Weights = Mapping[str, Mapping[str, float]]


class Links(NamedTuple):
    segments: Ints  # (links, 2)
    sign: int  # 1 where the two should share a label, -1 where they should not
    features: dict[str, Array]


def weighted_sum(features: Mapping[str, Array], weights: Mapping[str, float]) -> Floats:
    total: Floats = np.sum([weights[name] * column for name, column in features.items()], axis=0)
    return total


def segment_evidence(graph: VesselGraph, point_votes: Floats) -> Floats:
    """Log odds from each segment's measured points, which share much of their error."""
    count = graph.sum_by_segment(graph.point_measured)
    total = graph.sum_by_segment(np.where(graph.point_measured, point_votes, 0))
    return total / (10 * (count + 10) ** 0.7)


def propagate_softly(graph: VesselGraph, evidence: Floats, weights: Weights) -> Floats:
    """Each segment's log odds of artery, from its own `evidence` and all of `find_links`."""
    links = find_links(graph)
    couplings = [
        group.sign * np.logaddexp(0, weighted_sum(group.features, weights[kind]))
        for kind, group in links.items()
    ]
    return marginal_log_odds(
        evidence,
        np.concatenate([group.segments for group in links.values()]),
        np.clip(np.concatenate(couplings), -8, 8),
    )


def find_links(graph: VesselGraph) -> dict[str, Links]:
    """The links of a graph, by kind.

    Segments should agree through a `continuation`, and where their ends are `facing` across a gap
    or a tangle. They should differ at a `crossing`, and where they run `alongside` each other.
    """
    from scipy.spatial import KDTree

    frames = end_frames(graph, span_widths=4)
    nodes, directions, widths = graph.end_nodes, frames.directions, np.log(frames.widths + 0.5)
    lengths = np.repeat(np.log(graph.segment_lengths + 3), 2)
    vessel_lengths = np.repeat(np.log(_vessel_lengths(graph) + 3), 2)
    certainty, is_main = np.ones(len(nodes)), np.zeros(len(nodes))
    np.minimum.at(certainty, graph.pair_ends.ravel(), np.repeat(graph.pair_probability, 2))
    is_main[graph.pair_ends[graph.pair_main]] = 1

    def link(ends: Ints, sign: int, **extra: Array) -> Links:
        shared = {
            "bias": np.ones(len(ends)),
            "bend": directions[ends].prod(axis=1).sum(axis=1),
            "width_change": np.ptp(widths[ends], axis=1),
            "width": widths[ends].min(axis=1),
            "length": lengths[ends].min(axis=1),
            "vessel_length": vessel_lengths[ends].min(axis=1),
            "certainty": certainty[ends].min(axis=1),
            "crowded": (graph.node_degrees[nodes[ends]] > 3).mean(axis=1),
        }
        return Links(segment_of(ends), sign, shared | extra)

    close = KDTree(graph.node_coords[nodes]).query_pairs(45, output_type="ndarray")
    strands = components(len(nodes), graph.pair_ends)
    close = close[(np.ptp(segment_of(close), axis=1) > 0) & (np.ptp(strands[close], axis=1) > 0)]
    gaps = np.diff(frames.coords[close], axis=1)
    distance = np.linalg.norm(gaps[:, 0], axis=1) + 1e-6
    aim = ((gaps * directions[close]).sum(axis=2) * (-1, 1)).min(axis=1) / distance
    facing = aim > 0.5
    return {
        "continuation": link(graph.pair_ends, 1, main=graph.pair_main),
        "crossing": link(close[np.ptp(nodes[close], axis=1) == 0], -1),
        "facing": link(
            close[facing],
            1,
            aim=aim[facing],
            distance=np.log(distance[facing] + 5),
            free=(graph.node_degrees[nodes[close[facing]]] == 1).sum(axis=1),
            main=is_main[close[facing]].sum(axis=1),
        ),
        "alongside": _alongside(graph),
    }


def _vessel_lengths(graph: VesselGraph) -> Array:
    """For each segment, the length of the vessel that it is part of."""
    return np.bincount(graph.segment_vessels, graph.segment_lengths)[graph.segment_vessels]


def _alongside(graph: VesselGraph) -> Links:
    """Each segment with those that its normals meet first. Arteries and veins alternate."""
    vessels, vessel_lengths = graph.segment_vessels, _vessel_lengths(graph)
    long = vessel_lengths > 50
    owners = np.zeros(np.add(graph.shape, 2), np.int32)  # 0 is no segment; the border stays so
    for segment in np.flatnonzero(long).tolist():
        path = np.rint(graph.path(segment)[:, ::-1]).astype(np.int32)
        cv2.polylines(owners[1:-1, 1:-1], [path], False, (segment + 1,), 2)
    points = np.flatnonzero(long[graph.point_segments] & graph.point_measured)[::6]
    normals, steps = point_normals(graph)[points], np.arange(5, 140, 2.0)
    points, normals = np.tile(points, 2), np.vstack([normals, -normals])
    places = graph.point_coords[points].T[..., None] + 1.5 + normals.T[..., None] * steps
    rows, cols = (np.clip(places[k], 0, owners.shape[k] - 1).astype(np.intp) for k in (0, 1))
    met = owners[rows, cols]
    first = (met > 0).argmax(axis=1)
    own, other = graph.point_segments[points], met[np.arange(len(met)), first] - 1
    hit = (other >= 0) & (vessels[own] != vessels[other])
    keys = (np.minimum(own, other) * graph.n_segments + np.maximum(own, other))[hit]
    keys, which, rays = np.unique(keys, return_inverse=True, return_counts=True)
    pairs = np.column_stack(np.divmod(keys, graph.n_segments))
    widths = np.log(graph.segment_widths[pairs] + 0.5)
    forks = np.sort(vessels[segment_of(graph.pair_ends)], axis=1) @ (graph.n_segments, 1)
    features = {
        "bias": np.ones(len(pairs)),
        "rays": np.log(rays),
        "distance": np.log(np.bincount(which, steps[first[hit]]) / rays),
        "thinner": widths.min(axis=1),
        "wider": widths.max(axis=1),
        "branch": np.isin(np.sort(vessels[pairs], axis=1) @ (graph.n_segments, 1), forks),
        "vessel_length": np.log(vessel_lengths[pairs].min(axis=1)),
    }
    return Links(pairs, -1, features)

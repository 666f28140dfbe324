"""The near-infrared method: profiles of each point, k-means, voting and propagation."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.choices import is_paper
from vesselgraph.graph.editing import rescale
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling.contrast import contrast_features
from vesselgraph.labelling.flow import solve_flow
from vesselgraph.labelling.links import Weights, propagate_softly, segment_evidence, weighted_sum
from vesselgraph.labelling.profiles import Clusters, cluster_points, gibs_features, vessel_profiles
from vesselgraph.labelling.propagation import propagate_labels
from vesselgraph.labelling.voting import vote_segments
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.nir_vessels import trace_vessels
from vesselgraph.tracing.continuations import find_continuations

FITTED = Path(__file__).with_name("nir.json")  # `benchmarks/fitting/nir.py` rebuilds it
_FLOW_GAIN = 4  # `solve_flow` binds segments more tightly than the links, so evidence counts more
_SURE_CONTINUATION = 0.995  # one false fork would join an artery's tree to a vein's


class Model(NamedTuple):
    """What is fitted on a training set."""

    weights: Weights
    clusters: Clusters  # of `pooled_features`
    paper_clusters: Clusters  # of `gibs_features`

    @classmethod
    def bundled(cls) -> Model:
        fitted = json.loads(FITTED.read_text("utf-8"))
        clusters = (Clusters(**fitted[name]) for name in cls._fields[1:])
        return cls(fitted["weights"], *clusters)


def nir(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Label the vessels of a near-infrared image outside the disc, by their profiles.

    Each point's vote, positive for artery, stays in the point array `vote`.
    """
    graph, grey, frame, scene = trace_vessels(pixels, scene, request)
    model = Model.bundled()
    if is_paper(request.variant) or not graph.n_segments:
        votes = cluster_points(gibs_features(vessel_profiles(graph, grey)), model.paper_clusters)
        graph = propagate_labels(vote_segments(graph.with_data(points={"vote": votes}), votes))
    else:
        graph = label_vessels(graph, pooled_features(graph, grey, model.weights), model.clusters)
    graph = graph.replace(point_data={"vote": graph.point_data["vote"]})
    return rescale(graph, frame.scale, frame.origin, scene)


def pooled_features(graph: VesselGraph, grey: Array, weights: Weights) -> Floats:
    """For each point, how artery-like its profiles are, from -1 to 1, in three columns.

    The first is the point's own. The others pool it with the rest of its vessel, and against its
    neighbours: over pairs of segments, and along the flow from the disc, if there is one.
    """
    own = weighted_sum(contrast_features(graph, grey), weights["point"])
    evidence = segment_evidence(graph, own)
    linked = np.tanh(propagate_softly(graph, evidence, weights) / 2)
    flowing = solve_flow(graph, _FLOW_GAIN * evidence) @ (1, -1, 0) if graph.disc else linked
    pooled = np.column_stack([linked, flowing])[graph.point_segments]
    return np.column_stack([np.tanh(own / 2), pooled])


def label_vessels(graph: VesselGraph, features: Floats, clusters: Clusters) -> VesselGraph:
    """k-means gives each point a vote, segments vote, and each vessel takes its majority."""
    votes = cluster_points(features, clusters)
    voted = vote_segments(graph.with_data(points={"vote": votes}), votes)
    # Pooled points vote alike, so a clear majority does not yet mean a sure label.
    clarity = np.abs(graph.mean_by_segment(features[:, 1:].mean(axis=1)))
    confidence = np.minimum(voted.segment_confidence, (1 + clarity) / 2)
    voted = voted.replace(segment_confidence=confidence)
    spread = propagate_labels(voted, main_only=True, min_probability=_SURE_CONTINUATION)
    return find_continuations(spread)

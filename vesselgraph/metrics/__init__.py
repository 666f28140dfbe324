"""Two graphs, or two sets of maps, to scores."""

from vesselgraph.metrics.centreline_scores import calibration_error, centreline_accuracy, cldice
from vesselgraph.metrics.comparison import compare, topology_scores
from vesselgraph.metrics.connections import (
    betti_errors,
    continuation_accuracy,
    label_changes,
    tree_errors,
)
from vesselgraph.metrics.downstream import agreement, biomarker_agreement
from vesselgraph.metrics.junction_scores import junction_f1
from vesselgraph.metrics.pixels import areas_under_curves, av_accuracy, overlap, pixel_scores
from vesselgraph.metrics.route_scores import path_scores, topo
from vesselgraph.metrics.score import Score, Scores, intervals, pool
from vesselgraph.metrics.segmentation import Segmentation

__all__ = [
    "Score",
    "Scores",
    "Segmentation",
    "agreement",
    "areas_under_curves",
    "av_accuracy",
    "betti_errors",
    "biomarker_agreement",
    "calibration_error",
    "centreline_accuracy",
    "cldice",
    "compare",
    "continuation_accuracy",
    "intervals",
    "junction_f1",
    "label_changes",
    "overlap",
    "path_scores",
    "pixel_scores",
    "pool",
    "topo",
    "topology_scores",
    "tree_errors",
]

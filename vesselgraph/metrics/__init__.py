"""Two graphs, or two sets of maps, to scores."""

from vesselgraph.metrics.centrelines import calibration_error, centreline_accuracy, cldice
from vesselgraph.metrics.junctions import junction_f1
from vesselgraph.metrics.pixels import areas_under_curves, av_accuracy, overlap, pixel_scores
from vesselgraph.metrics.score import Score, Scores, intervals, pool
from vesselgraph.metrics.segmentation import Segmentation

__all__ = [
    "Score",
    "Scores",
    "Segmentation",
    "areas_under_curves",
    "av_accuracy",
    "calibration_error",
    "centreline_accuracy",
    "cldice",
    "intervals",
    "junction_f1",
    "overlap",
    "pixel_scores",
    "pool",
]

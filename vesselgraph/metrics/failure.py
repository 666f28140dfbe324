"""Which way each score is better, and what an image with no usable prediction scores."""

from functools import cache
from typing import Any

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.biomarkers import measure
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.scene import Scene
from vesselgraph.metrics.comparison import compare
from vesselgraph.metrics.downstream import BIOMARKERS, agreement
from vesselgraph.metrics.pixels import areas_under_curves
from vesselgraph.metrics.score import Score, Scores
from vesselgraph.metrics.segmentation import Segmentation, split_name
from vesselgraph.tracing.pipeline import trace_maps

_FAULT_COUNTS = ("betti0_error", "betti1_error", "tree_splits", "tree_merges", "label_changes")
_SIGNED = ("_bias", "_limit_low", "_limit_high")


def lower_is_better(name: str) -> bool:
    stem = split_name(name)[0]
    return stem in ("inf", *_FAULT_COUNTS) or stem.endswith("_error")


def can_rank(name: str) -> bool:
    """A bias is best at zero, and not at either end."""
    return not name.endswith(_SIGNED)


@cache
def score_names() -> list[str]:
    """Every name that `compare` can give."""
    graph = trace_maps(Scene((8, 8)), vessels=np.zeros((8, 8), bool))
    return list(failure_scores(Segmentation(graph)))


def failure_scores(
    reference: Segmentation,
    *,
    fov: Bools | None = None,
    junctions: Any = None,
    tolerance_px: float | None = None,
) -> Scores:
    """The scores of a failed image, which lower a pooled score as far as that image weighs.

    An empty prediction would not do: it has no splits, and nothing to count for precision or for
    accuracy where detected. So each share is 0 of what a perfect prediction would count, each
    reference segment is one fault of each kind, and each biomarker is off by its whole value.
    """
    graph = reference.graph
    assert graph is not None
    perfect = compare(reference, reference, fov=fov, junctions=junctions, tolerance_px=tolerance_px)
    scores = Scores()
    for name, score in perfect.items():
        stem, label = split_name(name)
        counts = score.counts.copy()  # parts and wholes, in turn
        counts[::2] = counts[1::2] if stem == "inf" else 0
        if stem in _FAULT_COUNTS:
            segments = graph.n_segments if label is None else (graph.segment_labels == label).sum()
            counts[0] = counts[1] * max(segments, 1)
        scores[name] = Score(score.formula, counts, score.needs)
    blank = np.zeros(reference.shape, np.float32)
    scores |= areas_under_curves(VesselMaps(blank, blank, blank), reference, fov=fov)
    truth = measure(graph, names=BIOMARKERS)
    for name in BIOMARKERS:
        unmeasured, zero = agreement(np.nan, truth[name]), agreement(0, truth[name])
        for statistic, score in (unmeasured | {"error": zero["error"], "icc": zero["icc"]}).items():
            scores[f"{name}_{statistic}"] = score
    return scores

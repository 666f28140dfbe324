"""Fit the scorer that tells crossings from forks: `python -m benchmarks.fitting.crossings DATA`.

It traces the vessel masks of the `train` splits without their classes, and learns from the
classes which candidates were an artery over a vein. Drawn crossings cover the rare extremes.
"""

import sys

import cv2
import numpy as np

from benchmarks.datasets import cases
from benchmarks.fitting.scorer import fit_scorer
from vesselgraph import VesselMaps
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.numbering import segment_of
from vesselgraph.tracing.crossings import SCORER, crossing_candidates
from vesselgraph.tracing.sampling import Levels
from vesselgraph.tracing.single_map import trace_layer


def labelled_candidates(labels):
    """The features of each candidate whose four ends have a clear class, and its truth."""
    graph = trace_layer(labels.vessels, Levels.of(labels.vessels), fill_pinholes=True)
    found = crossing_candidates(graph, end_frames(graph), np.ones(graph.n_nodes, bool))
    artery, vein = (Levels.of(mask).at(graph.point_coords) for mask in (labels.artery, labels.vein))
    leaning = graph.mean_by_segment(artery - vein)[segment_of(found.ends[:, :4])]
    a, b, c, d = np.sign(leaning).T
    clear = (np.abs(leaning) > 0.3).all(axis=1)
    truths = clear & (a == b) & (c == d) & (a != c)
    # A fork that is half of a crossing is no example of a vessel that ends on another.
    lone = found.ends[:, 2] == found.ends[:, 3]
    clear &= ~(lone & np.isin(found.nodes[:, 0], found.nodes[truths & ~lone]))
    return {name: column[clear] for name, column in found.features.items()}, truths[clear]


def resized(labels, factor):
    masks = (labels.artery, labels.vein, labels.vessels)
    return VesselMaps(
        *(
            cv2.resize(mask.view(np.uint8) * 255, None, None, factor, factor, cv2.INTER_AREA) > 110
            for mask in masks
        )
    )


def drawn_crossing(random):
    rows, cols = np.indices((300, 300)) - random.uniform(149, 151, (2, 1, 1))
    turn, angle = random.uniform(0, np.pi), np.radians(random.uniform(15, 90))
    artery, vein = (
        (np.abs(rows * np.cos(heading) + cols * np.sin(heading)) < random.uniform(1, 7))
        & (np.hypot(rows, cols) < 140)
        for heading in (turn, turn + angle)
    )
    return VesselMaps(artery, vein, artery | vein)


def examples(data):
    for case in cases(data, "*/train"):
        labels = case.labels()
        yield labelled_candidates(labels)
        if (factor := 900 / labels.shape[1]) < 0.8:
            yield labelled_candidates(resized(labels, factor))
    random = np.random.default_rng(0)
    for _ in range(300):
        yield labelled_candidates(drawn_crossing(random))


if __name__ == "__main__":
    fit_scorer(list(examples(sys.argv[1])), SCORER)

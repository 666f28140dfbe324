"""What the accuracy benchmark counts in one image."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

import vesselgraph as vg
from benchmarks.datasets import Case
from vesselgraph import metrics
from vesselgraph.methods.dispatch import check_options
from vesselgraph.metrics import Scores, Segmentation
from vesselgraph.metrics.score import ratio
from vesselgraph.network.weights import weights_path


def score_photograph(case: Case, methods: Sequence[str], weights: Path | None) -> dict[str, Scores]:
    """By method. An image that a method refuses is scored as one in which it found nothing."""
    image, labels, fov, disc = case.image(), case.labels(), case.fov(), case.disc()
    reference = Segmentation(case.graph(labels), labels)
    weights = weights and weights_path(weights)

    @cache
    def network(bundled: str) -> Segmentation:
        return Segmentation(maps=vg.predict_maps(image, weights=weights or bundled or None))

    results = {}
    for spec in methods:
        method, _, option = spec.partition(":")
        if method == "maps":
            results[spec] = metrics.pixel_scores(network(option), reference, fov=fov)
            continue
        if method == "crcfv" and image.ndim == 2:  # it tells the classes apart by colour
            continue
        check_options(method, option or "default", None)
        try:
            graph = vg.analyze(image, method=method, variant=option or "default", weights=weights)
            refused = False
        except vg.VesselGraphError as error:
            print(f"{spec} refused {case.split}/{case.id}: {error}")
            graph, refused = vg.from_masks(vessels=np.zeros(labels.shape, bool)), True
        predicted = Segmentation(graph)
        scores = vg.compare(predicted, reference, fov=fov, junctions=case.junctions())
        scores["refused"] = ratio(refused, 1, "an image")
        scores |= metrics.calibration_error(graph, reference)
        if disc is not None:
            scores |= _disc_errors(graph.disc, disc)
        if method == "auto":
            scores |= _errors_beside(network(""), predicted, reference)
        results[spec] = scores
    return results


def score_masks(case: Case) -> dict[str, Scores]:
    """By what goes in: the artery and vein masks, or the vessel mask alone."""
    labels, junctions = case.labels(), case.junctions()
    nothing = np.zeros(labels.shape, bool)
    results = {}
    for source, given in {
        "A/V masks": vars(labels),
        "vessel mask": {"vessels": labels.vessels},
    }.items():
        graph = vg.from_masks(**given)
        went_in = vg.VesselMaps(**{"artery": nothing, "vein": nothing} | given)
        results[source] = metrics.overlap(graph, went_in)
        if junctions is not None:
            results[source] |= metrics.junction_f1(graph, junctions)
    return results


def _disc_errors(found: vg.Disc | None, true: vg.Disc) -> Scores:
    """In true radii. A disc that was not found is infinitely wrong."""
    offset = math.hypot(found.row - true.row, found.col - true.col) if found else math.inf
    radius_error = abs(found.radius - true.radius) if found else math.inf
    return Scores(
        disc_found=ratio(offset <= true.radius / 2, 1, "a disc"),
        disc_offset=ratio(offset, true.radius, "a disc"),
        disc_radius_error=ratio(radius_error, true.radius, "a disc"),
    )


def _errors_beside(network: Segmentation, graph: Segmentation, reference: Segmentation) -> Scores:
    both = network.masks.vessels & graph.masks.vessels
    (network_right, pixels), (graph_right, _) = (
        metrics.av_accuracy(side, reference, fov=both)["av_accuracy_detected"].counts
        for side in (network, graph)
    )
    needs = "pixels that both detect"
    return Scores(
        network_error=ratio(pixels - network_right, pixels, needs),
        graph_error=ratio(pixels - graph_right, pixels, needs),
        error_ratio=ratio(pixels - graph_right, pixels - network_right, needs),
    )

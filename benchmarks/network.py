"""The bundled networks alone, before any reasoning on the graph.

python -m benchmarks.network DATA
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import number, percent, print_table
from vesselgraph.arrays import Array
from vesselgraph.imaging.aperture import find_field
from vesselgraph.metrics import pixel_scores, pool
from vesselgraph.network.prediction import predict

RUNS = (  # split, modality, weights
    ("rite/test", "colour", "colour"),
    ("rite/test", "colour", "multiseg"),
    ("rite/test", "grey", "grey"),
    ("gave/test", "colour", "colour"),
    ("gave/test", "colour", "multiseg"),
    ("gave/test", "grey", "grey"),
    ("ravir/test", "grey", "grey"),
    ("ravir/test", "grey", "multiseg"),
)


def map_scores(chosen: list[Case], modality: str, weights: str | Path) -> list[str]:
    scores = pool(
        [
            pixel_scores(
                vg.predict_maps(case.path, modality=modality, weights=weights),
                case.labels(),
                fov=case.fov(),
            )
            for case in chosen
        ]
    )
    return [
        *(percent(scores[f"av_{name}"]) for name in ("accuracy_all", "accuracy_detected")),
        percent(scores["av_coverage"]),
        percent(scores["auc"], 2),
        number((scores["dice_artery"] + scores["dice_vein"]) / 2),
    ]


def landmark_rows(data: Path) -> Iterator[list[str]]:
    """What is not found counts as infinitely far off."""
    offsets, errors, changes = [], [], []
    for case in cases(data, "rite/test"):
        pixels, truth = case.image(), case.disc()
        disc, _ = _landmarks(pixels)
        offsets.append(_apart(disc, truth.row, truth.col) / truth.radius)
        errors.append(abs(disc.radius / truth.radius - 1) if disc else math.inf)
        for changed, zoom in (np.rot90(pixels), 1), (cv2.resize(pixels, None, fx=2, fy=2), 2):
            other, _ = _landmarks(np.ascontiguousarray(changed))
            changes.append(abs(other.radius / zoom / disc.radius - 1) if disc and other else 1)
    yield ["rite/test", "disc centre within half a radius", _share(offsets, 0.5)]
    yield ["rite/test", "median radius error", percent(np.median(errors)) + "%"]
    yield [
        "rite/test",
        "radius change when turned or doubled: median, worst",
        f"{percent(np.median(changes))}%, {percent(max(changes))}%",
    ]
    discs, foveas = [], []
    for case in cases(data, "idrid/test", labelled=False):
        disc, fovea = _landmarks(case.image())
        truth, radius = case.table("landmarks").iloc[0], disc.radius if disc else math.nan
        discs.append(_apart(disc, truth.disc_row, truth.disc_col) / radius)
        foveas.append(
            math.dist(fovea or (math.inf, 0), (truth.fovea_row, truth.fovea_col)) / radius
        )
    yield ["idrid/test", "disc within one radius", _share(discs, 1)]
    yield ["idrid/test", "fovea within one disc radius", _share(foveas, 1)]


def _landmarks(pixels: Array) -> tuple[vg.Disc | None, tuple[float, float] | None]:
    prediction = predict(pixels, find_field(pixels), modality="colour")
    return prediction.disc, prediction.fovea


def _apart(disc: vg.Disc | None, row: float, col: float) -> float:
    return math.dist((disc.row, disc.col), (row, col)) if disc else math.inf


def _share(values: list[float], limit: float) -> str:
    return f"{sum(value <= limit for value in values)} of {len(values)}"


def main(data: Path) -> None:
    print_table(
        "The maps",
        ["Set", "Input", "Weights", "A/V all", "A/V detected", "Coverage", "AUC", "A/V Dice"],
        ([split, *run, *map_scores(cases(data, split), *run)] for split, *run in RUNS),
    )
    print_table("Landmarks", ["Set", "Measure", "Result"], landmark_rows(data))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

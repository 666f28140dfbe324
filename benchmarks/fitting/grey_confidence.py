"""Print the `GREY_TRUST` of vesselgraph/methods/auto.py that fits near-infrared images.

    python -m benchmarks.fitting.grey_confidence DATA FOLDER/sibling-final.safetensors

`grey` has seen every labelled image, and is too often right on those. Its sibling is trained in the
same way without five of them, and is judged on these.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.fitting.vessel_weights import HELD_OUT_RAVIR
from vesselgraph.methods.auto import GREY_TRUST, tempered
from vesselgraph.metrics.centreline_scores import judged_points


def main(data: Path, sibling: Path) -> None:
    held_out = (case for case in cases(data, "ravir/train") if case.id in HELD_OUT_RAVIR)
    judged = (judged_points(vg.analyze(c.path, weights=sibling), c.labels()) for c in held_out)
    confidence, is_right = map(np.concatenate, zip(*judged, strict=True))
    untempered = tempered(confidence, 1 / GREY_TRUST)
    of_truth = np.where(is_right, untempered, 1 - untempered).clip(1e-6, 1)
    best = minimize_scalar(lambda trust: -np.log(tempered(of_truth, trust)).mean(), bounds=(0.1, 2))
    print(f"right: {is_right.mean():.3f}; mean confidence untempered: {untempered.mean():.3f}")
    print(f"GREY_TRUST = {best.x:.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

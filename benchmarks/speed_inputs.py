"""The files that the speed benchmark gives to vesselgraph and to its peers alike."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from vesselgraph.arrays import Array
from vesselgraph.metrics.segmentation import tolerance

_numbers = count()


@dataclass(frozen=True)
class Inputs:
    data: Path
    scratch: Path
    images: int

    def cases(self, split: str) -> list[Case]:
        if not (found := cases(self.data, split)[: self.images]):
            raise SystemExit(f"{self.data} has no labelled {split}")
        return found

    def photographs(self, split: str) -> list[Path]:
        return [case.path for case in self.cases(split)]

    def masks(self, split: str, size: tuple[int, int] | None = None) -> list[Path]:
        """Masks with their landmarks, and optionally fitted into a frame of (width, height)."""
        return [self.save(fitted(case, size)) for case in self.cases(split)]

    def graph_pairs(self, split: str) -> list[Path]:
        """The default method's graph and the reference's, in turn."""
        paths = []
        for case in self.cases(split):
            for graph in vg.analyze(case.path), case.graph():
                paths.append(self._path(".vgz"))
                graph.save(paths[-1])
        return paths

    def points(self, size: int) -> list[Path]:
        """Two overlapping clouds in three dimensions, like the colours of arteries and veins."""
        path = self._path(".npy")
        np.save(
            path, np.random.default_rng(0).normal(size=(size, 3)) + np.arange(size)[:, None] % 2 * 3
        )
        return [path]

    def enlarged(self, case: Case, size: tuple[int, int]) -> list[Path]:
        path = self._path(".jpg")
        Image.fromarray(cv2.resize(case.image(), size)).save(path, quality=95)
        return [path]

    def save(self, arrays: dict[str, Array]) -> Path:
        path = self._path(".npz")
        np.savez(path, **arrays)
        return path

    def _path(self, suffix: str) -> Path:
        return self.scratch / f"{next(_numbers)}{suffix}"


def fitted(case: Case, size: tuple[int, int] | None) -> dict[str, Array]:
    """Scaled without distortion to the frame's width, and centred in its height."""
    planes = vars(case.labels()) | {"fov": case.fov()}
    height, width = planes["vessels"].shape
    size = size or (width, height)
    scale = size[0] / width
    top = round((size[1] - scale * height) / 2)

    def fit(plane: Array) -> Array:
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        scaled = cv2.resize(plane, None, fx=scale, fy=scale, interpolation=interpolation)
        return cv2.warpAffine(scaled, np.array([[1.0, 0, 0], [0, 1, top]]), size)

    disc = case.disc()
    row, col = disc.row * scale + top, disc.col * scale
    # The sets mark no fovea: it lies about two and a half disc diameters towards the centre.
    fovea = row, col + 5 * disc.radius * scale * np.sign(width / 2 - disc.col)
    arrays = {name: fit(plane * np.uint8(255)) > 127 for name, plane in planes.items()}
    return arrays | {
        "image": fit(case.image()) if max(size) <= 1024 else np.zeros(0),  # VascX alone reads it
        "disc": np.array((row, col, disc.radius * scale)),
        "fovea": np.array(fovea),
        "tolerance": np.array(tolerance(size)),
    }


def tiled(arrays: dict[str, Array]) -> dict[str, Array]:
    """Ten copies side by side: ten times the segments, each as it was."""
    return {name: np.tile(x, (2, 5)) if x.dtype == bool else x for name, x in arrays.items()}

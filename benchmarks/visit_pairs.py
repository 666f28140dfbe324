"""Photographs of one eye, with their graphs kept in a folder so that each is analysed once."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from vesselgraph.arrays import Array
from vesselgraph.graph.normals import point_normals


@dataclass
class Store:
    """Graphs at `folder/SET/SPLIT/ID.vgz`. Empty the folder when the networks change."""

    data: Path
    folder: Path

    def __post_init__(self):
        self.loaded = {}

    def graph(self, case: Case, variant: str = "", pixels: Callable[[], Array] | None = None):
        """The graph of a photograph, or of the named variant of it; None if it is refused."""
        path = self.folder / variant / case.split / f"{case.id}.vgz"
        if path not in self.loaded:
            try:
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    vg.analyze(pixels() if pixels else case.path).save(path)
                self.loaded[path] = vg.load(path)
            except vg.VesselGraphError:
                self.loaded[path] = None
        return self.loaded[path]

    def gradable(self, *photographs: Case) -> bool:
        graphs = [self.graph(case) for case in photographs]
        return all(graph and vg.measure(graph, names=["gradable"])["gradable"] for graph in graphs)

    def eyes(self, split: str) -> dict[str, list[Case]]:
        """The photographs of each eye in a split such as "fire/test"."""
        found = {}
        for case in cases(self.data, split, labelled=False):
            found.setdefault(str(case.table("eyes")["eye_id"].iloc[0]), []).append(case)
        return found

    def repeats(self, split: str) -> list[tuple[Case, Case]]:
        """Pairs of one eye in which nothing is known to have changed."""
        if split.startswith("fire"):
            return [pair[1:3] for pair in self.marked_pairs(split) if pair[0][0] != "A"]
        return [pair for shots in self.eyes(split).values() for pair in itertools.pairwise(shots)]

    def marked_pairs(self, split: str) -> list[tuple[str, Case, Case, Array, Array]]:
        """FIRE's pairs: the name, both photographs, and the marked points of each."""
        by_id = {case.id: case for case in cases(self.data, split, labelled=False)}
        return [
            (
                name,
                *(by_id[rows[f"id_{n}"].iloc[0]] for n in (1, 2)),
                *(rows[[f"row_{n}", f"col_{n}"]].to_numpy() for n in (1, 2)),
            )
            for name, rows in pd.read_csv(self.data / split / "points.csv").groupby("pair")
            if name != "P37"  # left out by the protocol
        ]


def turned_at_half_size(case: Case, degrees: float) -> tuple[Callable[[], Array], Array]:
    """A maker of a square photograph's turned half, and the matrix that takes (col, row) there."""
    pixels = case.image()
    side = len(pixels) // 2
    turn = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, degrees, 1)
    halve = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])

    def make():
        half = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
        return cv2.warpAffine(half, turn, (side, side), flags=cv2.INTER_CUBIC)

    return make, turn @ halve


def narrowed(pixels: Array, graph: vg.VesselGraph, vessel: int, share: float) -> Array:
    """The photograph squeezed towards one vessel's centreline, and untouched 2.5 widths away."""
    points = np.flatnonzero(graph.segment_vessels[graph.point_segments] == vessel)
    coords, normals = graph.point_coords[points], point_normals(graph, points)
    widths = graph.segment_widths[graph.point_segments[points]]
    sources = np.indices(graph.shape, np.float32).reshape(2, -1).T.copy()
    distances, nearest = KDTree(coords).query(sources, distance_upper_bound=2.5 * widths.max())
    near = np.isfinite(distances)
    nearest = nearest[near]
    across = ((sources[near] - coords[nearest]) * normals[nearest]).sum(axis=1)
    fading = np.interp(distances[near] / widths[nearest], (1, 2.5), (1, 0))
    sources[near] += (across * fading * share / (1 - share))[:, None] * normals[nearest]
    sources_xy = sources[:, ::-1].reshape(*graph.shape, 2).copy()
    return cv2.remap(pixels, sources_xy, None, cv2.INTER_LANCZOS4)

"""Train the `disc` and `landmarks` weights from scratch, on `train` splits.

    python -m benchmarks.fitting.landmark_weights DATA FOLDER

Each network first learns from what is marked. It then marks the other pictures itself, and learns
from them all. The disc's then learns to see through overexposure: `disc-glare` is what ships as
`disc`. RIDB and every sixth Drishti-GS disc are kept out, for checking the result.
"""

import math
import sys
from dataclasses import astuple, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.fitting.landmark_lessons import CloseCrops, Marked, Rim, WholeViews
from benchmarks.fitting.marks import read_marks, tables_of
from benchmarks.fitting.other_pictures import other_pictures
from benchmarks.fitting.stages import Stages
from vesselgraph.arrays import Array
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.images import read_image
from vesselgraph.network.design import DISC, LANDMARKS
from vesselgraph.network.locating import locate
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.rim import outline_disc
from vesselgraph.network.running import frozen_network
from vesselgraph.network.training.run import files_hash

FIRST_DISC = Recipe(1800, 16, 128, 5e-3, grey_share=0.2, harsh_share=0.6, seed=1)
SECOND_DISC = replace(FIRST_DISC, steps=3000, learning_rate=3e-3, seed=2)
GLARE_DISC, GLARE_SHARE = replace(SECOND_DISC, steps=5000, seed=5), 0.3
FIRST_LANDMARKS = Recipe(3000, 12, 256, 5e-3, grey_share=0.25, harsh_share=0.5, seed=3)
FINAL_LANDMARKS = replace(FIRST_LANDMARKS, steps=3600, learning_rate=3e-3, seed=4)

# How often each group of splits is drawn from, for whole views.
SHARES = {
    ("clinic/train",): 7,
    ("revisits/train", "fire/train"): 2,
    ("idrid/train",): 2,
    ("hrf/train", "gave/train", "rite/train"): 2,
    ("drishti/train", "fives/train", "iostar/train"): 2,
    ("ravir/train", "ravir/unlabelled"): 2,
    ("angiograms/train",): 1,
}
SPLITS = [split for group in SHARES for split in group]
# The share of the radius by which each split's marked discs may be off.
TOLERANCES = {
    "drishti/train": 0.0,
    "hrf/train": 0.05,
    "rite/train": 0.06,
    "iostar/train": 0.06,
    "ravir/train": 0.04,
    "ravir/unlabelled": 0.04,
}
# A network's own mark is kept where its views agree to within these many disc radii.
RIM_AGREEMENT, PLACE_AGREEMENT = 0.06, 0.5
SUREST_ERROR = 1.0  # and where its own stated error is below this many
ZOOMS = (0.85, 1.0, 1.15)


def main(data: Path, folder: Path) -> None:
    marks = {split: read_marks(data, split) for split in SPLITS}
    marks["drishti/train"] = marks["drishti/train"].drop(marks["drishti/train"].index[::6])
    files = [path for split in SPLITS for path in (*marks[split].path, *tables_of(data, split))]
    stages = Stages("benchmarks.fitting.landmark_weights", folder, files_hash(files))

    @cache
    def pictures(split: str) -> list[Marked]:
        return [_read(row, split) for row in marks[split].itertuples()]

    def marked_rims() -> list[list[Rim]]:
        rims = {
            split: [Rim.of(m.picture, m.field, _disc(m), tolerance) for m in pictures(split)]
            for split, tolerance in TOLERANCES.items()
        }
        others = rims["hrf/train"] + rims["rite/train"] + rims["iostar/train"] * 2
        grey = rims["ravir/train"] + rims["ravir/unlabelled"]
        return [rims["drishti/train"]] * 3 + [others] * 2 + [grey]

    def all_rims(teacher: Path) -> list[list[Rim]]:
        unmarked = (m for split in SPLITS if split not in TOLERANCES for m in pictures(split))
        found = ((m, _agreed_disc(teacher, m)) for m in unmarked)
        return marked_rims() + [[Rim.of(m.picture, m.field, d, 0) for m, d in found if d]] * 6

    def whole_views(teacher: Path | None) -> list[list[Marked]]:
        sets = [[_not_retina(*pair) for pair in other_pictures(np.random.default_rng(0), 400)]]
        for group, share in SHARES.items():
            examples = []
            for split in group:
                for marked, eye in zip(pictures(split), marks[split].eye, strict=True):
                    if teacher and marked.kind == "retina":
                        marked = _completed(teacher, marked, eye)
                    if split != "drishti/train" and (rim := _agreed_disc(disc, marked)):
                        marked = replace(marked, disc=(rim.row, rim.col), radius=rim.radius)
                    examples.append(marked.reduced())
            sets += [examples] * share
        return sets

    run = partial(stages.run, design=DISC)
    first_disc = run(
        "disc-first", start=None, recipe=FIRST_DISC, lesson=lambda r: CloseCrops(marked_rims(), r)
    )
    disc = run(
        "disc",
        start=first_disc,
        recipe=SECOND_DISC,
        lesson=lambda r: CloseCrops(all_rims(first_disc), r),
    )
    run(
        "disc-glare",
        start=disc,
        recipe=GLARE_DISC,
        lesson=lambda r: CloseCrops(all_rims(disc), r, GLARE_SHARE),
    )
    run = partial(stages.run, design=LANDMARKS)
    first = run(
        "landmarks-first",
        start=None,
        recipe=FIRST_LANDMARKS,
        lesson=lambda r: WholeViews(whole_views(None), r),
    )
    run(
        "landmarks",
        start=first,
        recipe=FINAL_LANDMARKS,
        lesson=lambda r: WholeViews(whole_views(first), r),
    )


def _read(row: pd.Series, split: str) -> Marked:
    pixels = read_image(row.path).pixels
    kind = "angiogram" if split.startswith("angiograms/") else "retina"
    disc, fovea = (row.row, row.col), (row.fovea_row, row.fovea_col)
    return Marked(_as_rgb(pixels), find_field(pixels), kind, disc, row.radius, fovea)


def _not_retina(pixels: Array, field: Array) -> Marked:
    return Marked(_as_rgb(pixels), field, "other").reduced()


def _as_rgb(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _disc(marked: Marked) -> Disc:
    return Disc(*marked.disc, marked.radius)


def _agreed_disc(weights: Path, marked: Marked) -> Disc | None:
    """The mean outline from starts of several sizes, if they agree."""
    if math.isnan(marked.radius + marked.disc[0]):
        return None
    network = frozen_network(weights, "disc")
    starts = (Disc(*marked.disc, zoom * marked.radius) for zoom in ZOOMS)
    found = [outline_disc(network, marked.picture, marked.field, start) for start in starts]
    if None in found:
        return None
    circles = np.array([astuple(disc) for disc in found])
    mean = Disc(*circles.mean(axis=0))
    is_near = math.dist(marked.disc, (mean.row, mean.col)) < marked.radius
    return mean if is_near and np.ptp(circles, axis=0).max() < RIM_AGREEMENT * mean.radius else None


def _completed(weights: Path, marked: Marked, eye: object) -> Marked:
    """Fill in what the network finds alike in colour and in grey, and on the recorded side."""
    network = frozen_network(weights, "landmarks")
    colour, grey = (
        locate(network, pixels, marked.field) for pixels in (marked.picture, marked.picture[..., 1])
    )
    seen_eye = "left" if colour.fovea[1] > colour.disc.col else "right"
    if isinstance(eye, str) and eye != seen_eye:
        return marked
    radius = colour.disc.radius
    discs = [(each.disc.row, each.disc.col) for each in (colour, grey)]
    for name, places, error in (
        ("disc", discs, colour.disc_error),
        ("fovea", (colour.fovea, grey.fovea), colour.fovea_error),
    ):
        is_sure = error < SUREST_ERROR and math.dist(*places) < PLACE_AGREEMENT * radius
        if is_sure and math.isnan(getattr(marked, name)[0]):
            marked = replace(marked, **{name: tuple(np.mean(places, axis=0))})
    has_disc_alone = math.isnan(marked.radius) and not math.isnan(marked.disc[0])
    return replace(marked, radius=radius) if has_disc_alone else marked


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

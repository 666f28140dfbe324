"""Train the `colour` and `grey` weights on `train` splits, starting from those of release 0.1.0.

    git show 98aa6da:vesselgraph/network/bundled/colour.safetensors > START
    python -m benchmarks.fitting.vessel_weights DATA FOLDER START

In each stage the network so far labels the unlabelled pictures as they are, and then learns from
them, and from the labelled ones, spoiled. HRF 13 to 15 are kept out, for checking the result.
"""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import Case
from benchmarks.fitting.marks import read_marks, tables_of
from benchmarks.fitting.pack import CLEAR, CLINICS, COLOUR, HELD_OUT, LABELLED, working_field_px
from benchmarks.fitting.stages import Stages
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.design import GREY_VESSELS, VESSELS, Design
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.crops import VesselCrops
from vesselgraph.network.training.examples import OVERSAMPLING, Example, make_example, read_picture
from vesselgraph.network.training.run import choose_device, files_hash
from vesselgraph.network.training.teaching import self_label
from vesselgraph.network.training.trainer import Lesson
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import load_network

# How often each group of splits is drawn from. The first teacher is trusted on clear pictures only.
Shares = Mapping[tuple[str, ...], int]
FIRST: Shares = {("rite/train",): 3, ("hrf/train",): 2, ("gave/train",): 2, CLEAR: 3}
SECOND: Shares = {**FIRST, ("rite/train",): 4, ("gave/train",): 3, CLEAR: 4, CLINICS: 5}
FIRST_GREY: Shares = {("ravir/train",): 5, COLOUR: 4}
SECOND_GREY: Shares = {**FIRST_GREY, ("ravir/unlabelled",): 4, ("iostar/train", "fire/train"): 1}
RECIPE = Recipe(3500, 4, 320, learning_rate=1.5e-3, grey_share=0.08, harsh_share=0.5, seed=11)
GREY_RECIPE = replace(RECIPE, steps=1200, grey_share=1, harsh_share=0.4, seed=13)
STAGES: tuple[tuple[str, Design, Shares, Recipe], ...] = (
    ("colour-first", VESSELS, FIRST, RECIPE),
    ("colour", VESSELS, SECOND, replace(RECIPE, steps=10500, seed=12)),
    ("grey-first", GREY_VESSELS, FIRST_GREY, GREY_RECIPE),
    (
        "grey",
        GREY_VESSELS,
        SECOND_GREY,
        replace(GREY_RECIPE, steps=1800, learning_rate=1e-3, seed=14),
    ),
)


def main(data: Path, folder: Path, start: Path) -> None:
    for name, design, shares, recipe in STAGES:
        marks = {split: read_marks(data, split) for group in shares for split in group}
        marks["hrf/train"] = marks["hrf/train"].drop(HELD_OUT)
        files = [path for split in marks for path in (*marks[split].path, *tables_of(data, split))]
        files += [
            Case(path).labels_path
            for split in marks
            if split in LABELLED
            for path in marks[split].path
        ]
        stages = Stages("benchmarks.fitting.vessel_weights", folder, files_hash(files))
        start = stages.run(
            name, design, start, recipe, partial(_lesson, marks, shares, design, start)
        )


def _lesson(
    marks: dict[str, pd.DataFrame], shares: Shares, design: Design, teacher: Path, recipe: Recipe
) -> Lesson:
    network = load_network(teacher).freeze().to(choose_device(None))
    network.design = replace(network.design, turns=1)
    sets = []
    for group, share in shares.items():
        rows = ((split, row) for split in group for row in marks[split].itertuples())
        made = (
            _example(row, design, None if split in LABELLED else network) for split, row in rows
        )
        sets += [[example for example in made if example]] * share
    return VesselCrops(sets, design, recipe)


def _example(row: pd.Series, design: Design, teacher: UNet | None) -> Example | None:
    """None for a wide field, and for a picture too poor to have had its disc marked."""
    if teacher and np.isnan(row.row + row.radius):
        return None
    pixels, field = read_picture(row.path)
    if not (field_px := working_field_px(field, row.radius, design)):
        return None
    if not teacher:
        return make_example(pixels, field, field_px, Case(row.path).labels_path)
    frame = Frame.around(field, field_px * OVERSAMPLING)
    disc = frame.reduce_disc(Disc(row.row, row.col, row.radius))
    return self_label(make_example(pixels, field, field_px, None), teacher, disc)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Train the `colour` and `grey` weights on `train` splits, starting from those of release 0.1.0.

    git show 98aa6da:vesselgraph/network/bundled/colour.safetensors > START
    python -m benchmarks.fitting.vessel_weights DATA FOLDER START [STAGE ...]

In each stage the network so far labels the unlabelled pictures as they are, and then learns from
them, and from the labelled ones, spoiled. `colour-mean` and `grey-final` are what ships. A stage
that is named needs its start in FOLDER.

HRF 13 to 15 are kept out, for checking the result. `sibling-final` is `grey-final` with five RAVIR
images kept out too.
"""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.datasets import Case
from benchmarks.fitting.marks import read_marks, tables_of
from benchmarks.fitting.pack import (
    CLEAR,
    CLINICS,
    COLOUR,
    HELD_OUT,
    LABELLED,
    labelled_example,
    working_field_px,
)
from benchmarks.fitting.stages import Stages
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.design import GREY_VESSELS, VESSELS, Design
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.crops import VesselCrops
from vesselgraph.network.training.examples import OVERSAMPLING, Example, make_example, read_picture
from vesselgraph.network.training.run import choose_device, files_hash
from vesselgraph.network.training.teaching import SHARPENING, self_label
from vesselgraph.network.training.trainer import Lesson
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import load_network, save_network, training_record, weights_hash

SCRIPT, MEAN = "benchmarks.fitting.vessel_weights", "colour-mean"

# How often each group of splits is drawn from. The first teacher is trusted on clear pictures only.
Shares = Mapping[tuple[str, ...], int]
FIRST: Shares = {("rite/train",): 3, ("hrf/train",): 2, ("gave/train",): 2, CLEAR: 3}
SECOND: Shares = {**FIRST, ("rite/train",): 4, ("gave/train",): 3, CLEAR: 4, CLINICS: 5}
FIRST_GREY: Shares = {("ravir/train",): 5, COLOUR: 4}
SECOND_GREY: Shares = {**FIRST_GREY, ("ravir/unlabelled",): 4, ("iostar/train", "fire/train"): 1}
RECIPE = Recipe(3500, 4, 320, learning_rate=1.5e-3, grey_share=0.08, harsh_share=0.5, seed=11)
GREY_RECIPE = replace(RECIPE, steps=1200, grey_share=1, harsh_share=0.4, seed=13)
HELD_OUT_RAVIR = tuple(f"IR_Case_{number:03}" for number in (17, 21, 26, 36, 40))
LABELS: Shares = {("rite/train",): 3, ("hrf/train",): 3, ("gave/train",): 2}
LAST_RECIPE = replace(RECIPE, steps=1400, learning_rate=1e-3, harsh_share=0.25, seed=15)


class Round(NamedTuple):
    """A stage that is taught by the weights that it starts from."""

    name: str
    start: str | None  # the stage that it goes on from; None for the released weights
    design: Design
    shares: Shares
    recipe: Recipe
    sharpening: float = SHARPENING  # of the labels that those weights give
    held_out: tuple[str, ...] = ()


COLOUR_STAGES = (
    Round("colour-first", None, VESSELS, FIRST, RECIPE),
    Round("colour", "colour-first", VESSELS, SECOND, replace(RECIPE, steps=10500, seed=12)),
    # Faint vessels fade with each round of sharpened labels. Labelled pictures bring them back.
    Round("colour-labels", "colour", VESSELS, LABELS, LAST_RECIPE),
    Round(
        "colour-final",
        "colour-labels",
        VESSELS,
        SECOND,
        replace(LAST_RECIPE, steps=4000, harsh_share=0.45, seed=16),
        sharpening=1,
    ),
)


def grey_stages(name: str, held_out: tuple[str, ...] = ()) -> tuple[Round, ...]:
    stage = partial(Round, design=GREY_VESSELS, held_out=held_out)
    second = replace(GREY_RECIPE, steps=1800, learning_rate=1e-3, seed=14)
    last = replace(LAST_RECIPE, steps=1000, grey_share=1, seed=17)
    return (
        stage(f"{name}-first", "colour", shares=FIRST_GREY, recipe=GREY_RECIPE),
        stage(name, f"{name}-first", shares=SECOND_GREY, recipe=second),
        stage(f"{name}-final", name, shares=FIRST_GREY, recipe=last),
    )


STAGES = (*COLOUR_STAGES, *grey_stages("grey"), *grey_stages("sibling", HELD_OUT_RAVIR))


def main(data: Path, folder: Path, released: Path, names: list[str]) -> None:
    for stage in (stage for stage in STAGES if stage.name in names or not names):
        marks = {split: read_marks(data, split) for group in stage.shares for split in group}
        marks["hrf/train"] = marks["hrf/train"].drop(HELD_OUT)
        if stage.held_out:
            marks["ravir/train"] = marks["ravir/train"].drop(list(stage.held_out))
        files = [path for split in marks for path in (*marks[split].path, *tables_of(data, split))]
        files += [
            Case(path).labels_path
            for split in marks
            if split in LABELLED
            for path in marks[split].path
        ]
        start = folder / f"{stage.start}.safetensors" if stage.start else released
        Stages(SCRIPT, folder, files_hash(files)).run(
            stage.name, stage.design, start, stage.recipe, partial(_lesson, marks, stage, start)
        )
    if MEAN in names or not names:
        write_colour_mean(folder)


def write_colour_mean(folder: Path) -> None:
    """Average the last two colour stages: one finds more vessels, and the other is steadier."""
    files = [folder / f"{stage.name}.safetensors" for stage in COLOUR_STAGES[-2:]]
    network, other = (load_network(file) for file in files)
    ours, theirs = network.state_dict(), other.state_dict()
    network.load_state_dict({name: (ours[name] + theirs[name]) / 2 for name in ours})
    record = {"script": SCRIPT, "stage": MEAN, "mean_of": [weights_hash(file) for file in files]}
    record["start_training"] = training_record(files[-1])
    save_network(network, folder / f"{MEAN}.safetensors", record)


def _lesson(marks: dict[str, pd.DataFrame], stage: Round, teacher: Path, recipe: Recipe) -> Lesson:
    network = load_network(teacher).freeze().to(choose_device(None))
    network.design = replace(network.design, turns=1)
    sets = []
    for group, share in stage.shares.items():
        rows = ((split, row) for split in group for row in marks[split].itertuples())
        made = (_example(row, stage, None if split in LABELLED else network) for split, row in rows)
        sets += [[example for example in made if example]] * share
    return VesselCrops(sets, stage.design, recipe)


def _example(row: pd.Series, stage: Round, teacher: UNet | None) -> Example | None:
    """None for a wide field, and for a picture too poor to have had its disc marked."""
    if not teacher:
        return labelled_example(row, stage.design)
    if np.isnan(row.row + row.radius):
        return None
    pixels, field = read_picture(row.path)
    if not (field_px := working_field_px(field, row.radius, stage.design)):
        return None
    frame = Frame.around(field, field_px * OVERSAMPLING)
    disc = frame.reduce_disc(Disc(row.row, row.col, row.radius))
    return self_label(make_example(pixels, field, field_px, None), teacher, disc, stage.sharpening)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), sys.argv[4:])

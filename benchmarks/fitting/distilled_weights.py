"""Distil `colour` and `grey` weights from a large teacher. It is sized for a GPU.

    python -m benchmarks.fitting.pack DATA PACK
    python -m benchmarks.fitting.distilled_weights PACK FOLDER [STAGE ...]

The teacher learns from the labelled pictures, labels the others as they are, and learns again from
all of them, spoiled. Its new labels teach the two small networks. A stage that is named needs its
start and its teacher in FOLDER.

The bundled weights are not from this recipe. Only its teacher has been trained to the end.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.fitting.pack import CLEAR, CLINICS, COLOUR
from benchmarks.fitting.vessel_stages import Stage, run_stage
from vesselgraph.network.design import GREY_VESSELS, VESSELS
from vesselgraph.network.recipe import Recipe

RITE, HRF, GAVE = ((split,) for split in COLOUR)
RAVIR, OTHER_RAVIR = ("ravir/train",), ("ravir/unlabelled",)

TEACHER = replace(
    VESSELS,
    widths=(32, 64, 128, 192, 256, 320),
    path=(1, 2, 3, 4, 5, 4, 3, 2, 3, 4, 5, 4, 3, 2, 1),
)

# Crops hold most of an eye, since a vessel's class often shows only near the disc.
RECIPE = Recipe(2500, 12, 576, learning_rate=4e-3, grey_share=0.12, harsh_share=0.4)

STAGES = (
    Stage("teacher-first", TEACHER, {RITE: 3, HRF: 3, GAVE: 3, RAVIR: 2}, RECIPE),
    Stage(
        "teacher",
        TEACHER,
        {RITE: 3, HRF: 2, GAVE: 3, RAVIR: 2, OTHER_RAVIR: 1, CLEAR: 5, CLINICS: 6},
        replace(RECIPE, steps=4250, learning_rate=2e-3, harsh_share=0.5, seed=1),
        start="teacher-first",
        teacher="teacher-first",
    ),
    Stage(
        "colour",
        VESSELS,
        {RITE: 3, HRF: 2, GAVE: 2, CLEAR: 6, CLINICS: 7},
        replace(RECIPE, steps=20000, batch=16, grey_share=0.08, seed=2),
        teacher="teacher",
    ),
    Stage(
        "grey",
        GREY_VESSELS,
        {RAVIR: 3, OTHER_RAVIR: 4, COLOUR: 3, CLEAR: 4, CLINICS: 2},
        replace(RECIPE, steps=3000, batch=16, learning_rate=1.5e-3, grey_share=1, seed=3),
        start="colour",
        teacher="teacher",
    ),
)


def main(pack: Path, folder: Path, names: list[str]) -> None:
    stages = {stage.name: stage for stage in STAGES}
    for name in names or stages:
        run_stage("benchmarks.fitting.distilled_weights", stages[name], pack, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])

"""Train the `multiseg` weights from scratch, with BCE3 throughout, on labelled pictures alone.

python -m benchmarks.fitting.pack DATA PACK
python -m benchmarks.fitting.multiseg_weights PACK FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.fitting.vessel_stages import Stage, run_stage
from vesselgraph.network.design import VESSELS
from vesselgraph.network.recipe import Recipe

STAGE = Stage(
    "multiseg",
    replace(VESSELS, contrast_sigma=None, turns=4),  # the paper's preprocessing
    {("rite/train",): 5, ("hrf/train",): 3, ("gave/train",): 3, ("ravir/train",): 1},
    Recipe(12000, 4, 320, 5e-3, "bce3", grey_share=0.06, harsh_share=0.15, seed=4),
)

if __name__ == "__main__":
    run_stage("benchmarks.fitting.multiseg_weights", STAGE, *map(Path, sys.argv[1:]))

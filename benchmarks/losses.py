"""The multi-segmentation paper's experiment: one U-Net, `rite/train` alone, two losses.

    python -m benchmarks.losses DATA FOLDER

Trains whichever of the six networks FOLDER lacks, and scores them on `rite/test`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.fitting.marks import read_marks, tables_of
from benchmarks.fitting.pack import labelled_example
from benchmarks.fitting.stages import Stages
from benchmarks.markdown import print_table
from vesselgraph.metrics import pixel_scores, pool
from vesselgraph.metrics.comparison import topology_scores
from vesselgraph.metrics.score import Scores, ratio
from vesselgraph.network.design import VESSELS
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.crops import VesselCrops
from vesselgraph.network.training.run import files_hash

# A fifth of the bundled network, so that the six runs fit on a processor. Scale, widths and crop
# were chosen with five training images held out: classes need context, and the AUC a wide stem.
DESIGN = replace(
    VESSELS,
    disc_px=48,
    contrast_sigma=None,
    widths=(24, 32, 40, 48, 64),
    path=(1, 2, 3, 4, 3, 2, 3, 4, 3, 2, 1),
)
RECIPE = Recipe(steps=8000, batch=4, crop_px=256, learning_rate=6e-3, grey_share=0, harsh_share=0)
OUTPUTS = {"bce3": 3, "traditional": 4}
SEEDS = (0, 1, 2)
PAPER = {
    "av_accuracy_all": ("89.24 ± 0.73", "88.78 ± 0.53"),
    "auc": ("98.33 ± 0.04", "98.07 ± 0.04"),
}
ROWS = {
    "av_accuracy_all": "A/V accuracy, all (%)",
    "auc": "Vessel AUC (%)",
    "dice_artery": "Artery Dice (%)",
    "dice_vein": "Vein Dice (%)",
    "crossings_in_both": "Crossing pixels in both maps (%)",
    "cor": "COR (%)",
    "inf": "INF (%)",
    "apls": "APLS (%)",
    "junction_f1_crossing": "Crossing F1 (%)",
}


def score(data: Path, weights: Path) -> Scores:
    """Pooled scores. No gap is bridged, so the topology is the network's own."""
    scores = []
    for case in cases(data, "rite/test"):
        maps, labels = vg.predict_maps(case.path, weights=weights), case.labels()
        artery, vein = maps.artery > 0.5, maps.vein > 0.5
        ours = vg.from_masks(artery=artery, vein=vein, repair=False)
        theirs = vg.from_masks(artery=labels.artery, vein=labels.vein, repair=False)
        each = pixel_scores(maps, labels, fov=case.fov()) | topology_scores(ours, theirs)
        kept = (artery & vein)[labels.crossings]
        each["crossings_in_both"] = ratio(kept.sum(), kept.size, "crossings")
        scores.append(Scores(each))
    return pool(scores)


def train(data: Path, folder: Path, loss: str, seed: int) -> Path:
    design, marks = replace(DESIGN, outputs=OUTPUTS[loss]), read_marks(data, "rite/train")
    labels = [Case(path).labels_path for path in marks.path]

    def lesson(recipe: Recipe) -> VesselCrops:
        examples = [labelled_example(mark, design) for mark in marks.itertuples()]
        return VesselCrops([examples], design, recipe)

    files = [*marks.path, *labels, *tables_of(data, "rite/train")]
    stages = Stages("benchmarks.losses", folder, files_hash(files))
    recipe = replace(RECIPE, loss=loss, seed=seed)
    return stages.run(f"{loss}-{seed}", design, None, recipe, lesson)


def main(data: Path, folder: Path) -> None:
    trained = {loss: [train(data, folder, loss, seed) for seed in SEEDS] for loss in OUTPUTS}
    runs = {loss: [score(data, weights) for weights in files] for loss, files in trained.items()}

    def spread(loss: str, name: str) -> str:
        values = [100 * scores[name] for scores in runs[loss]]
        return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"

    print_table(
        "BCE3 against the traditional loss on rite/test, mean ± SD of three seeds",
        ["Score", "BCE3", "Traditional", "Paper: BCE3", "Paper: traditional"],
        (
            [title, *(spread(loss, name) for loss in runs), *PAPER.get(name, ("", ""))]
            for name, title in ROWS.items()
        ),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

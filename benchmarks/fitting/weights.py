"""Rebuild the bundled weights from the `train` splits.

    python -m benchmarks.fitting.weights DATA FOLDER [SCALE]

Writes the weights files to FOLDER, and resumes if stopped. SCALE multiplies the number of steps.
`without-gave` is not bundled: it is for measuring accuracy on a camera that was left out.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.fitting.landmark_examples import landmark_sets
from vesselgraph.arrays import Array
from vesselgraph.network.design import LANDMARKS, Design
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.examples import find_pairs, read_example
from vesselgraph.network.training.run import choose_device, fit, new_network
from vesselgraph.network.training.teaching import self_label
from vesselgraph.network.training.trainer import Trainer
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import load_network

# Kept from the colour and multiseg weights, for checking what is measured from their maps.
HELD_OUT = {f"{number}_{group}" for number in (13, 14, 15) for group in ("h", "g", "dr")}
COLOUR = Recipe(30000, 4, 320, learning_rate=3e-3, grey_share=0.08, harsh_share=0.3, seed=5)
MULTISEG = Recipe(600, 3, 384, learning_rate=3e-4, loss="bce3", harsh_share=0.2, seed=4)
GREY_TEACHER = replace(COLOUR, steps=2000, learning_rate=2e-3, grey_share=1, seed=7)
GREY = replace(GREY_TEACHER, batch=3, crop_px=384, learning_rate=1.2e-3, seed=8)
WITHOUT_GAVE = Recipe(6700, 4, 256, learning_rate=6e-3, grey_share=0.03, harsh_share=0.3, seed=6)
LANDMARK = Recipe(6200, 6, 256, 4e-3, "bce3", grey_share=0.25, harsh_share=0.5, seed=1)


def main(data: Path, folder: Path, scale: float) -> None:
    def stage(name: str, network: UNet, sets: list[list[Array]], recipe: Recipe) -> Path:
        if not (out := folder / f"{name}.safetensors").exists():
            recipe = replace(recipe, steps=round(recipe.steps * scale))
            fit(Trainer(network, sets, recipe, device), out, {})
        return out

    def read(split: str) -> dict[str, Array]:
        return {pair[0].stem: read_example(*pair, Design()) for pair in find_pairs(data / split)}

    folder.mkdir(parents=True, exist_ok=True)
    device = choose_device(None)
    rite, gave, ravir = (list(read(f"{name}/train").values()) for name in ("rite", "gave", "ravir"))
    all_hrf = read("hrf/train")
    hrf = [planes for stem, planes in all_hrf.items() if stem not in HELD_OUT]
    mixture = [rite] * 4 + [hrf, gave] * 3 + [ravir]
    colour = stage("colour", new_network(Design(), 0), mixture, COLOUR)
    stage("multiseg", load_network(colour), mixture, MULTISEG)
    stage("without-gave", new_network(Design(), 0), [rite, hrf], WITHOUT_GAVE)

    mixture = [ravir] * 3 + [rite, list(all_hrf.values()), gave]
    teacher = load_network(stage("grey-teacher", load_network(colour), mixture, GREY_TEACHER))
    taught = [self_label(planes, teacher, device) for planes in read("ravir/unlabelled").values()]
    stage("grey", teacher, [*mixture, taught, taught], GREY)
    stage("landmarks", new_network(LANDMARKS, 0), landmark_sets(data), LANDMARK)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 1)

"""Rebuild the bundled weights from the `train` splits.

    python -m benchmarks.weights DATA FOLDER [SCALE]

Writes the four files to FOLDER, and resumes if stopped. SCALE multiplies the number of steps.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.landmark_examples import landmark_sets
from vesselgraph.arrays import Array
from vesselgraph.network.design import LANDMARKS, Design
from vesselgraph.network.examples import find_pairs, read_example
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.trainer import Trainer
from vesselgraph.network.training import choose_device, fit, new_network
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import load_network

# Kept from the colour and multiseg weights, for checking what is measured from their maps.
HELD_OUT = {f"{number}_{group}" for number in (13, 14, 15) for group in ("h", "g", "dr")}
COLOUR = Recipe(9900, 4, 256, learning_rate=4e-3, grey_share=0.05, harsh_share=0.2, seed=2)
MULTISEG = replace(COLOUR, steps=600, learning_rate=1e-3, loss="bce3", grey_share=0.1, seed=4)
GREY = replace(COLOUR, steps=3200, learning_rate=3e-3, grey_share=1, seed=3)
LANDMARK = Recipe(1700, 6, 256, 4e-3, "bce3", grey_share=0.25, harsh_share=0.5, seed=1)


def main(data: Path, folder: Path, scale: float) -> None:
    def stage(name: str, network: UNet, sets: list[list[Array]], recipe: Recipe) -> None:
        if not (out := folder / f"{name}.safetensors").exists():
            recipe = replace(recipe, steps=round(recipe.steps * scale))
            fit(Trainer(network, sets, recipe, choose_device(None)), out, {})

    folder.mkdir(parents=True, exist_ok=True)
    whole, kept = [], []
    for name in "rite", "hrf", "gave", "ravir":
        pairs = find_pairs(data / name / "train")
        examples = {pair[0].stem: read_example(*pair, Design()) for pair in pairs}
        whole.append(list(examples.values()))
        kept.append([planes for stem, planes in examples.items() if stem not in HELD_OUT])
    mixture = kept[:3] * 3 + [kept[0], kept[3]]
    stage("colour", new_network(Design(), 0), mixture, COLOUR)
    colour = folder / "colour.safetensors"
    stage("multiseg", load_network(colour), mixture, MULTISEG)
    stage("grey", load_network(colour), whole + [whole[3]] * 2, GREY)
    stage("landmarks", new_network(LANDMARKS, 0), landmark_sets(data), LANDMARK)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 1)

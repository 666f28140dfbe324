"""What each loss does to APLS and tree splits, at an equal and small budget.

    python -m benchmarks.topology_losses DATA FOLDER [TIMES]

One small U-Net learns `rite/train` with BCE3. Copies of it then go on with each loss, for the same
steps on the same crops, and `rite/test` is scored. TIMES multiplies the steps. FOLDER keeps the
warm start and the predictions, and what it already holds is not made again.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from skimage.morphology import skeletonize
from torch import Tensor

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import print_table
from vesselgraph.arrays import Array
from vesselgraph.evaluation.leaderboard import Leaderboard
from vesselgraph.metrics.score import middle_95, resampled
from vesselgraph.network.design import Design
from vesselgraph.network.losses import topological
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.trainer import Trainer
from vesselgraph.network.unet import UNet

DESIGN = Design(field_px=540, widths=(16, 24, 32, 48), path=(1, 2, 3, 2, 1))
WARM_START = Recipe(steps=5000, batch=4, crop_px=128, learning_rate=8e-3)
GOING_ON = replace(WARM_START, steps=700, learning_rate=2e-3)
SEEDS = (1, 2)
# Weight on vessel pixels also just makes a network bolder. This control is bolder at no cost.
BOLDER_LOGITS = 1.0
SCORES = ["apls_artery", "apls_vein", "apls", "tree_splits_artery", "tree_splits_vein", "dice"]


def _topological(logits: Tensor, targets: Tensor, fov: Tensor, lines: Tensor, _: Tensor) -> Tensor:
    classed = 1 - targets[:, 2:] + targets[:, :2].amax(1, keepdim=True)
    return topological(logits, targets, fov * torch.cat([classed, classed, fov], 1), lines)


# Each takes logits, targets, the field of view, centrelines and tree weights.
LOSSES: dict[str, Callable[..., Tensor]] = {
    "bce3": lambda x, y, fov, *_: vg.losses.bce3(x, y, fov=fov),
    "tree_bce": lambda x, y, fov, _, weights: vg.losses.tree_bce(x, y, fov=fov, weights=weights),
    "bce3 + soft_cldice": lambda x, y, fov, *_: (
        vg.losses.bce3(x, y, fov=fov) + 0.5 * vg.losses.soft_cldice(x, y, fov=fov)
    ),
    "topological": _topological,
}


@dataclass
class Crops:
    """Random crops, turned and mirrored, of what `planes_of` gives."""

    images: list[Array]
    loss: Callable[..., Tensor]

    def draw(self, random: Generator) -> tuple[Array, ...]:
        planes, side = self.images[random.integers(len(self.images))], WARM_START.crop_px
        top, left = random.integers(np.subtract(planes.shape[1:], side))
        crop = np.rot90(planes[:, top : top + side, left : left + side], random.integers(4), (1, 2))
        picture, *labels = np.split(crop[..., :: random.choice((1, -1))], [3, 6, 7, 8])
        gains = random.uniform(0.8, 1.2, 3).astype(np.float32)
        return picture.transpose(1, 2, 0) * gains, *labels


def inputs_of(case: Case) -> Array:
    """The network's input with its channels first, padded to whole strides."""
    fov = case.fov()
    padding = [(0, -side % DESIGN.stride) for side in fov.shape]
    picture = np.pad(case.image(), [*padding, (0, 0)])
    return normalise(picture, np.pad(fov, padding), DESIGN).transpose(2, 0, 1)


def planes_of(case: Case) -> Array:
    """The network's input, and then all that the losses take."""
    fov = case.fov()
    inputs = inputs_of(case)[:, : fov.shape[0], : fov.shape[1]]
    targets = np.stack(list(vars(case.labels()).values()))
    lines = [skeletonize(targets[0]) | skeletonize(targets[1])]
    planes = inputs, targets, [fov], lines, vg.losses.tree_weights(targets)
    return np.concatenate([np.asarray(each, np.float32) for each in planes])


def trained(network: UNet, lesson: Crops, recipe: Recipe, name: str) -> UNet:
    trainer, start = Trainer(network, lesson, recipe, torch.device("cpu")), time.process_time()
    for _ in range(recipe.steps):
        trainer.step()
    print(f"{name}: {time.process_time() - start:.0f} s of processor time", flush=True)
    return network.eval()


@torch.no_grad()
def predict(network: UNet, data: Path, folders: dict[Path, float]) -> None:
    """Write masks into each folder, from the logits plus that folder's offset."""
    for case in cases(data, "rite/test"):
        inputs, fov = torch.from_numpy(inputs_of(case))[None], case.fov()
        both_ways_up = (network(inputs) + network(inputs.flip(2, 3)).flip(2, 3)) / 2
        logits = both_ways_up[0, :, : fov.shape[0], : fov.shape[1]].numpy()
        for folder, offset in folders.items():
            folder.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(folder / case.id, (logits + offset > 0) & fov)


def cell(board: Leaderboard, model: str, score: str) -> str:
    """The baseline's score, or another's difference from it with a paired 95% interval."""
    digits = 1 if score.startswith("tree") else 3
    ours, base = board.models[model], board.models["bce3"]
    if ours is base:
        return f"{base.pooled[score]:.{digits}f}"
    draws = (resampled(list(each.scores.values()), score) for each in (ours, base))
    gap, low, high = (
        f"{value:+.{digits}f}"
        for value in (ours.pooled[score] - base.pooled[score], *middle_95(np.subtract(*draws)))
    )
    return f"{gap} ({low}, {high})"


def main(data: Path, folder: Path, times: int = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    images = [planes_of(case) for case in cases(data, "rite/train")]
    warm, test = folder / "warm.pt", data / "rite/test"
    if not warm.exists():
        torch.manual_seed(0)
        recipe = replace(WARM_START, steps=times * WARM_START.steps)
        network = trained(UNet(DESIGN), Crops(images, LOSSES["bce3"]), recipe, "warm start")
        torch.save(network.state_dict(), warm)
    for seed in SEEDS:
        runs = folder / f"seed-{seed}"
        for name, loss in LOSSES.items():
            if not (runs / name).exists():
                network = UNet(DESIGN)
                network.load_state_dict(torch.load(warm))
                recipe = replace(GOING_ON, steps=times * GOING_ON.steps, seed=seed)
                control = {runs / "bce3, bolder": BOLDER_LOGITS} if name == "bce3" else {}
                network = trained(network, Crops(images, loss), recipe, name)
                predict(network, data, {runs / name: 0.0} | control)
    for seed in SEEDS:
        models = {name: folder / f"seed-{seed}" / name for name in (*LOSSES, "bce3, bolder")}
        board = vg.evaluate(
            models, test / "av", fov=test / "fov", predicted_scheme="channels", workers=1
        )
        rows = ([f"`{name}`", *(cell(board, name, x) for x in SCORES)] for name in models)
        print_table(f"Seed {seed}", ["Loss", *(f"`{score}`" for score in SCORES)], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))

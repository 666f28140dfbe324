"""Train a vessel network on a pack: see `benchmarks.fitting.pack`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed

from benchmarks.fitting.echoing import EchoingTrainer
from benchmarks.fitting.pack import LABELLED, pack_hash, read_index, unpack
from benchmarks.fitting.stages import Stages
from vesselgraph.atomic import atomic_path
from vesselgraph.network.design import Design
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.crops import VesselCrops
from vesselgraph.network.training.examples import Example
from vesselgraph.network.training.run import choose_device
from vesselgraph.network.training.teaching import self_label
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import load_network


class Stage(NamedTuple):
    name: str
    design: Design
    shares: Mapping[tuple[str, ...], int]  # how often each group of splits is drawn from
    recipe: Recipe
    start: str | None = None  # the stage whose weights it goes on from
    teacher: str | None = None  # the stage that labels its unlabelled pictures


def run_stage(script: str, stage: Stage, pack: Path, folder: Path) -> Path:
    """Train a stage of `script` unless `folder` has its weights. Examples are kept there too."""
    start, teacher = (
        folder / f"{name}.safetensors" if name else None for name in (stage.start, stage.teacher)
    )

    def lesson(recipe: Recipe) -> VesselCrops:
        index = read_index(pack)
        index = index[index.split.isin([split for group in stage.shares for split in group])]
        by = np.where(index.split.isin(LABELLED), "labels", stage.teacher)
        index["file"] = f"{folder}/examples/" + by + "/" + index.split + "/" + index.id + ".npy"
        missing = (row for _, row in index.iterrows() if not Path(row.file).exists())
        Parallel(-1)(delayed(_store)(pack, row, teacher) for row in missing)
        sets = []
        for group, share in stage.shares.items():
            sets += [[_load(file) for file in index.file[index.split.isin(group)]]] * share
        return VesselCrops(sets, stage.design, recipe)

    torch.backends.cudnn.benchmark = True  # every batch has one shape
    stages = Stages(script, folder, pack_hash(pack), EchoingTrainer)
    return stages.run(stage.name, stage.design, start, stage.recipe, lesson, teacher)


def _store(pack: Path, row: pd.Series, teacher: Path) -> None:
    cv2.setNumThreads(0)
    example, disc = unpack(pack, row)
    if row.split not in LABELLED:
        # Sharpened, faint vessels would fade with each round of teaching.
        example = self_label(example, _teacher(teacher), disc, sharpening=1)
    Path(row.file).parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(Path(row.file)) as temporary, temporary.open("wb") as file:
        for part in example:
            np.save(file, part)


def _load(path: str) -> Example:
    with Path(path).open("rb") as file:
        return Example(*(np.load(file) for _ in Example._fields))


@cache
def _teacher(weights: Path) -> UNet:
    return load_network(weights).freeze().to(choose_device(None))

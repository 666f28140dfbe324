"""Train the vessel network on folders of images and labels."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import cv2
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from vesselgraph.errors import VesselGraphError
from vesselgraph.imaging.frame import Frame
from vesselgraph.imaging.labels import Scheme
from vesselgraph.network.design import VESSELS, Design
from vesselgraph.network.landmarks import find_landmarks
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.running import probability_maps
from vesselgraph.network.training.crops import VesselCrops
from vesselgraph.network.training.examples import (
    OVERSAMPLING,
    Example,
    find_pairs,
    make_example,
    read_picture,
)
from vesselgraph.network.training.teaching import self_label
from vesselgraph.network.training.trainer import Trainer
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import WeightsSource, load_network, save_network, weights_hash

_CHECKPOINT_EVERY_S = 60
_REPORTS = 20
_LEAST_FOUND = 0.1  # of the labelled vessels; a sound network finds three quarters


def train(
    data: WeightsSource | Iterable[WeightsSource],
    out: WeightsSource,
    *,
    start: WeightsSource | None = "colour",
    recipe: Recipe | None = None,
    scheme: Scheme = "auto",
    device: str | None = None,
    compiled: bool = False,
) -> Path:
    """Train the vessel network on your own labels.

    A run that was stopped goes on from `out` + ".checkpoint" when it is called again with the
    same arguments.

    Parameters
    ----------
    data : path or iterable of paths
        Folders that hold `images/` and `av/`. Each is drawn from equally often. One with no `av/`
        is labelled by the starting weights.
    out : path
        The weights file to write. It must not exist.
    start : str, path or None
        The weights to fine-tune: "colour", "grey", "multiseg" or a file. None starts from scratch.
    recipe : Recipe, optional
        The number of steps, the loss and the other settings.
    scheme : str
        What the label values mean, as for `read_labels`.
    device : str, optional
        Such as "cpu" or "cuda:1". By default, a GPU if there is one.
    compiled : bool
        Use `torch.compile`, which pays on long runs on a GPU.

    Returns
    -------
    Path
        `out`.

    Raises
    ------
    VesselGraphError
        If a folder is not laid out as above, or if the trained network finds no vessels in its
        own training images. No weights are written then.
    """
    recipe, out, processor = recipe or Recipe(), Path(out), choose_device(device)
    if out.exists():
        raise VesselGraphError(f"{out} exists already: delete it, or train to another file")
    folders = [Path(each) for each in ([data] if isinstance(data, str | os.PathLike) else data)]
    pairs = {folder: find_pairs(folder) for folder in folders}
    unlabelled = [folder for folder in pairs if pairs[folder][0][1] is None]
    if len(unlabelled) == len(pairs):
        raise VesselGraphError("nothing to learn from: no folder has labels in av/")
    if unlabelled and start is None:
        raise VesselGraphError(f"{unlabelled[0]} has no av/, so it needs weights to start from")
    network = _starting_network(start, recipe).to(processor).eval()
    out.parent.mkdir(parents=True, exist_ok=True)

    read = partial(_read_example, teacher=network, scheme=scheme)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        sets = {folder: list(pool.map(read, *zip(*pairs[folder], strict=True))) for folder in pairs}
    lesson = VesselCrops([sets[folder] for folder in folders], network.design, recipe)
    files = (path for folder in folders for pair in pairs[folder] for path in pair if path)
    origin = {"start": start and weights_hash(start), "data": files_hash(files), "scheme": scheme}
    trainer = Trainer(network, lesson, recipe, processor, compiled=compiled)
    labelled = [sets[folder][0] for folder in pairs if folder not in unlabelled]
    fit(trainer, out, origin, check=partial(_require_vessels, labelled))
    return out


def fit(
    trainer: Trainer,
    out: Path,
    origin: Mapping[str, object],
    check: Callable[[UNet], None] | None = None,
) -> None:
    """Run a trainer to its last step, with progress and checkpoints, and write its weights.

    `check` may raise to refuse the trained network.
    """
    record = {**origin, **asdict(trainer.recipe)}
    checkpoint, steps = out.with_name(out.name + ".checkpoint"), trainer.recipe.steps
    console = Console(stderr=True)
    if checkpoint.exists():
        trainer.load_checkpoint(checkpoint, repr(record))
        console.print(f"resuming at step {trainer.steps_done}")
    saved_at, losses = time.monotonic(), []
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task(f"training on {trainer.device}", total=steps)
        while trainer.steps_done < steps:
            losses.append(trainer.step())
            bar.update(task, completed=trainer.steps_done)
            if len(losses) * _REPORTS >= steps or trainer.steps_done == steps:
                loss, losses = torch.stack(losses).mean(), []
                if not loss.isfinite():
                    checkpoint.unlink(missing_ok=True)
                    raise VesselGraphError("training diverged: lower the learning rate")
                console.print(f"step {trainer.steps_done}/{steps}: loss {loss:.4f}")
            if time.monotonic() - saved_at >= _CHECKPOINT_EVERY_S:
                trainer.save_checkpoint(checkpoint, repr(record))
                saved_at = time.monotonic()
    if check:
        try:
            check(trainer.network.eval())
        except VesselGraphError:
            checkpoint.unlink(missing_ok=True)  # it would bar a run with better settings
            raise
    save_network(trainer.network, out, record)
    checkpoint.unlink(missing_ok=True)


def choose_device(name: str | None) -> torch.device:
    """The named device, or a CUDA GPU where there is one and otherwise the CPU."""
    try:
        return torch.empty(
            0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")
        ).device
    except (RuntimeError, AssertionError) as error:
        raise VesselGraphError(f"cannot train on the device {name!r}: {error}") from error


def new_network(design: Design, seed: int) -> UNet:
    """An untrained network that depends on `seed` alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return UNet(design)


def _starting_network(start: WeightsSource | None, recipe: Recipe) -> UNet:
    outputs = 4 if recipe.loss == "traditional" else 3
    if start is None:
        return new_network(replace(VESSELS, outputs=outputs), recipe.seed)
    network = load_network(start)
    if network.design.outputs != outputs:
        raise VesselGraphError(
            f"the {recipe.loss} loss needs {outputs} outputs, and the starting weights have "
            f"{network.design.outputs}: train from scratch"
        )
    return network


def _read_example(image: Path, label: Path | None, teacher: UNet, scheme: Scheme) -> Example:
    """An image at the scale at which it would be analysed, with its labels or the teacher's."""
    pixels, field = read_picture(image)
    try:
        found = find_landmarks(pixels, field)
        disc, field_px = found.disc, found.field_px(teacher.design)
    except VesselGraphError as error:
        if label is None:
            raise VesselGraphError(f"{image}: {error}") from None
        disc, field_px = None, teacher.design.field_px  # labels make any picture worth learning
    example = make_example(pixels, field, field_px, label, scheme)
    if label:
        return example
    frame = Frame.around(field, field_px * OVERSAMPLING)
    return self_label(example, teacher, disc and frame.reduce_disc(disc))


def _require_vessels(examples: list[Example], network: UNet) -> None:
    for example in examples:
        picture, targets, weights = (
            cv2.resize(each, None, fx=1 / OVERSAMPLING, fy=1 / OVERSAMPLING) for each in example
        )
        found = probability_maps(network, picture, weights[..., 3] > 127)[2] > 0.5
        if found[targets[..., 2] > 127].mean() >= _LEAST_FOUND:
            return
    raise VesselGraphError(
        "the trained network finds hardly any of the vessels that it was shown, so no weights were "
        "written: check that av/ holds the labels of images/, or train for more steps"
    )


def files_hash(paths: Iterable[Path]) -> str:
    """The first 16 hex digits of a SHA-256 over the contents of some files, in order."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]

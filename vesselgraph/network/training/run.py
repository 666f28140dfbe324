"""Train the vessel network on folders of images and labels."""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.network.design import Design
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.examples import find_pairs, read_example
from vesselgraph.network.training.teaching import self_label
from vesselgraph.network.training.trainer import Trainer
from vesselgraph.network.unet import UNet
from vesselgraph.network.weights import WeightsSource, load_network, save_network, weights_hash

_CHECKPOINT_EVERY_S = 60
_REPORTS = 20


def train(
    data: WeightsSource | Iterable[WeightsSource],
    out: WeightsSource,
    *,
    start: WeightsSource | None = "colour",
    recipe: Recipe | None = None,
    scheme: str = "auto",
    device: str | None = None,
    compiled: bool = False,
) -> Path:
    """Train on folders that hold `images/` and `av/`, and write the weights to the new file `out`.

    `start` is the weights to fine-tune, or None to train from scratch. Each folder is drawn from
    equally often; one with no `av/` is labelled by the starting weights. A run that was stopped
    goes on from `out` + ".checkpoint" when it is called again with the same arguments.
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
    network = _starting_network(start, recipe)
    out.parent.mkdir(parents=True, exist_ok=True)

    sets = {}
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for folder, files in pairs.items():
            read = partial(read_example, design=network.design, scheme=scheme)
            sets[folder] = list(pool.map(read, *zip(*files, strict=True)))
    digest = _digest(sets[folder] for folder in folders)
    for folder in unlabelled:
        sets[folder] = [self_label(planes, network, processor) for planes in sets[folder]]
    trainer = Trainer(network, [sets[f] for f in folders], recipe, processor, compiled=compiled)
    fit(trainer, out, {"start": start and weights_hash(start), "data": digest})
    return out


def fit(trainer: Trainer, out: Path, origin: dict[str, object]) -> None:
    """Run a trainer to its last step, with progress and checkpoints, and write its weights."""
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
        return new_network(Design(outputs=outputs), recipe.seed)
    network = load_network(start)
    if network.design.outputs != outputs:
        raise VesselGraphError(
            f"the {recipe.loss} loss needs {outputs} outputs, and the starting weights have "
            f"{network.design.outputs}: train from scratch"
        )
    return network


def _digest(sets: Iterable[Sequence[Array]]) -> str:
    digest = hashlib.sha256()
    for examples in sets:
        digest.update(str(len(examples)).encode())
        for planes in examples:
            digest.update(planes.data)
    return digest.hexdigest()[:16]

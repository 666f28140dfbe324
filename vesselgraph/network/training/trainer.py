"""The training loop's state, and one step of it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vesselgraph.arrays import Array
from vesselgraph.atomic import atomic_path
from vesselgraph.errors import VesselGraphError
from vesselgraph.network import losses
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.augmentation import Dice, random_cameras, random_views
from vesselgraph.network.training.examples import CENTRELINES, FIELD, TARGETS, WEIGHTS
from vesselgraph.network.training.optimiser import Muon
from vesselgraph.network.unet import UNet


class Trainer:
    """Trains `network` on sets of examples, each set drawn equally often.

    A step's random numbers depend on the seed and the step alone, so a run that is resumed from a
    checkpoint goes on as if it had never stopped.
    """

    def __init__(
        self,
        network: UNet,
        sets: Sequence[Sequence[Array]],
        recipe: Recipe,
        device: torch.device,
        *,
        compiled: bool = False,
    ) -> None:
        self.network = network.to(device).channels_last().train()
        self.sets = [[torch.from_numpy(planes).to(device) for planes in each] for each in sets]
        self.recipe, self.device, self.steps_done = recipe, device, 0
        self._halved = _has_bfloat16(device)
        first, *kernels, last = (p for p in network.parameters() if p.ndim > 1)
        others = [first, last, *(p for p in network.parameters() if p.ndim == 1)]
        self.optimisers = (
            Muon(kernels, torch.bfloat16 if self._halved else torch.float32),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0, fused=True),
        )
        self._forward: Callable[[Tensor], Tensor] = network
        self._loss: Callable[[Tensor, Tensor, str], Tensor] = _loss
        if compiled:
            self._forward = torch.compile(network, mode="reduce-overhead", dynamic=False)
            self._loss = torch.compile(_loss, dynamic=False)

    def step(self) -> Tensor:
        """Learn from one batch, and return its loss."""
        recipe, design = self.recipe, self.network.design
        random = np.random.default_rng([recipe.seed, self.steps_done])
        chosen = [self.sets[i] for i in random.integers(len(self.sets), size=recipe.batch)]
        dice = Dice(recipe.batch, recipe.crop_px, int(random.integers(2**62)), self.device)
        examples = [each[random.integers(len(each))] for each in chosen]
        harsh = random.random() < recipe.harsh_share
        batch = random_views(examples, dice, design, harsh=harsh)
        pictures = random_cameras(batch, dice, design, recipe.grey_share, harsh=harsh)
        inputs = normalise(pictures, batch[:, FIELD], design)

        self.network.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._halved):
            logits = self._forward(inputs)
        loss = self._loss(logits, batch, recipe.loss)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        progress = (self.steps_done + 0.5) / recipe.steps
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * min(progress / 0.03, 1, (1 - progress) / 0.7)
            optimiser.step()
        self.steps_done += 1
        return loss.detach()

    def save_checkpoint(self, path: Path, run: str) -> None:
        """Save all that is needed to go on. `run` identifies the data and the settings."""
        state = [part.state_dict() for part in (self.network, *self.optimisers)]
        with atomic_path(path) as temporary:
            torch.save({"parts": state, "run": run, "steps_done": self.steps_done}, temporary)

    def load_checkpoint(self, path: Path, run: str) -> None:
        """Go on from a checkpoint of the same `run`."""
        advice = "delete it to start again, or train to another file"
        try:
            state = torch.load(path, self.device, weights_only=True)
            saved_run = state["run"]
        except Exception as error:  # torch raises many kinds for a damaged file
            raise VesselGraphError(f"cannot read the checkpoint {path}: {advice}") from error
        if saved_run != run:
            raise VesselGraphError(f"{path} is from a run with other data or settings: {advice}")
        self.network.load_state_dict(state["parts"][0])
        for optimiser, saved in zip(self.optimisers, state["parts"][1:], strict=True):
            optimiser.load_state_dict(saved)
        self.steps_done = state["steps_done"]


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in it: emulated, it is slower than single precision."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    known = device.type == "cpu" and hasattr(torch.cpu, "get_capabilities")  # in newer releases
    return known and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _loss(logits: Tensor, batch: Tensor, name: str) -> Tensor:
    arguments = logits.float(), batch[:, TARGETS], batch[:, WEIGHTS]
    if name == "topological":
        return losses.topological(*arguments, batch[:, CENTRELINES])
    return (losses.bce3 if name == "bce3" else losses.traditional)(*arguments)

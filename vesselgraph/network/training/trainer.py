"""The training loop's state, and one step of it."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from vesselgraph.arrays import Array
from vesselgraph.atomic import atomic_path
from vesselgraph.errors import VesselGraphError
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.optimiser import Muon
from vesselgraph.network.unet import UNet

_WARM_UP, _COOL_DOWN = 0.03, 0.7  # the shares of a run in which the learning rate rises and falls


class Lesson(Protocol):
    """What a network is to learn."""

    def draw(self, random: Generator) -> tuple[Array, ...]:
        """One normalised input with its channels last, and then what `loss` needs of it."""

    def loss(self, outputs: Tensor, *labels: Tensor) -> Tensor:
        """The loss of a batch, given the rest of what was drawn, stacked."""


class Trainer:
    """Teaches `network` a lesson.

    A step's random numbers depend on the seed and the step alone, so a run that is resumed from a
    checkpoint goes on as if it had never stopped.
    """

    def __init__(
        self,
        network: UNet,
        lesson: Lesson,
        recipe: Recipe,
        device: torch.device,
        *,
        compiled: bool = False,
    ) -> None:
        self.network = network.to(device).channels_last().train()
        self.lesson, self.recipe, self.device, self.steps_done = lesson, recipe, device, 0
        self._halved = has_bfloat16(device)
        first, *kernels, last = (p for p in network.parameters() if p.ndim > 1)
        others = [first, last, *(p for p in network.parameters() if p.ndim == 1)]
        self.optimisers = (
            Muon(kernels, torch.bfloat16 if self._halved else torch.float32),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0, fused=True),
        )
        self._forward: Callable[[Tensor], Tensor] = network
        if compiled:
            self._forward = torch.compile(network, mode="reduce-overhead", dynamic=False)
        self._pool = ThreadPoolExecutor(torch.get_num_threads())

    def step(self) -> Tensor:
        """Learn from one batch, and return its loss."""
        recipe = self.recipe
        inputs, *labels = self.next_batch()
        self.network.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._halved):
            outputs = self._forward(inputs.permute(0, 3, 1, 2))
        loss = self.lesson.loss(outputs.float(), *labels)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        progress = (self.steps_done + 0.5) / recipe.steps
        share = min(progress / _WARM_UP, 1, (1 - progress) / _COOL_DOWN)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * share
            optimiser.step()
        self.steps_done += 1
        return loss.detach()

    def next_batch(self) -> list[Tensor]:
        """What the next step learns from, on the device."""
        batch = draw_batch(self.lesson, self.recipe, self.steps_done, self._pool.map)
        return [part.to(self.device) for part in batch]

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


def draw_batch(
    lesson: Lesson, recipe: Recipe, index: int, mapper: Callable[..., Iterable[Any]] = map
) -> list[Tensor]:
    """The stacked draws of one batch, which depend on the seed and `index` alone."""
    randoms = np.random.default_rng([recipe.seed, index]).spawn(recipe.batch)
    drawn = zip(*mapper(lesson.draw, randoms), strict=True)
    return [torch.from_numpy(np.stack(each)) for each in drawn]


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in it: emulated, it is slower than single precision."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))

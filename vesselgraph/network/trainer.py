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
from vesselgraph.network.augmentation import Dice, random_cameras, random_views
from vesselgraph.network.examples import CENTRELINES, FIELD, TARGETS, WEIGHTS
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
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
        self.network = network.to(device, memory_format=torch.channels_last).train()
        self.sets = [[torch.from_numpy(planes).to(device) for planes in each] for each in sets]
        self.recipe, self.device, self.steps_done = recipe, device, 0
        kernels = [p for p in network.parameters() if p.ndim > 1]
        others = [p for p in network.parameters() if p.ndim == 1]
        self.optimiser = torch.optim.AdamW(
            [{"params": kernels, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}],
            betas=(0.9, 0.99),
            fused=True,
        )
        self._halved = device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        self._loss_of: Callable[[Tensor, Tensor], Tensor] = (
            torch.compile(self._loss, mode="reduce-overhead") if compiled else self._loss
        )

    def step(self) -> Tensor:
        """Learn from one batch, and return its loss."""
        recipe, design = self.recipe, self.network.design
        random = np.random.default_rng([recipe.seed, self.steps_done])
        chosen = [self.sets[i] for i in random.integers(len(self.sets), size=recipe.batch)]
        dice = Dice(recipe.batch, recipe.crop_px, int(random.integers(2**62)), self.device)
        batch = random_views([each[random.integers(len(each))] for each in chosen], dice, design)
        pictures = random_cameras(batch, dice, design, recipe.grey_share)

        progress = (self.steps_done + 0.5) / recipe.steps
        for group in self.optimiser.param_groups:
            group["lr"] = recipe.learning_rate * min(progress / 0.03, 1, (1 - progress) / 0.7)
        self.optimiser.zero_grad()
        loss = self._loss_of(normalise(pictures, batch[:, FIELD], design), batch)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        self.steps_done += 1
        return loss.detach().clone()

    def _loss(self, inputs: Tensor, batch: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._halved):
            logits = self.network(inputs)
        arguments = logits.float(), batch[:, TARGETS], batch[:, WEIGHTS]
        if self.recipe.loss == "topological":
            return losses.topological(*arguments, batch[:, CENTRELINES])
        return (losses.bce3 if self.recipe.loss == "bce3" else losses.traditional)(*arguments)

    def save_checkpoint(self, path: Path, run: str) -> None:
        """Save all that is needed to go on. `run` identifies the data and the settings."""
        state = {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}
        with atomic_path(path) as temporary:
            torch.save({**state, "run": run, "steps_done": self.steps_done}, temporary)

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
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.steps_done = state["steps_done"]

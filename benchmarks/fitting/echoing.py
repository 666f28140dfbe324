"""Keep a GPU busy, though it learns from crops much faster than processors can draw them."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training.trainer import Lesson, Trainer, draw_batch

ECHOES = 4  # how often a crop is shown, each time in another batch and in a random pose
BLOCK = 16  # the batches that are shuffled together


class EchoingTrainer(Trainer):
    """Draws in other processes, and shows each crop several times. Labels must be images."""

    _batches: Iterator[list[Tensor]] | None = None

    def next_batch(self) -> list[Tensor]:
        self._batches = self._batches or self._echo()
        return next(self._batches)

    def _echo(self) -> Iterator[list[Tensor]]:
        first, shown = divmod(self.steps_done, BLOCK * ECHOES)
        blocks = range(first, self.recipe.steps // (BLOCK * ECHOES) + 1)
        loader = DataLoader(
            _Batches(self.lesson, self.recipe),
            batch_size=None,
            sampler=range(blocks.start * BLOCK, blocks.stop * BLOCK),
            num_workers=max(cpu_count() - 2, 1),
            pin_memory=self.device.type == "cuda",
            worker_init_fn=_one_thread,
            multiprocessing_context="fork",  # the workers share the examples
        )
        fresh = ([part.to(self.device, non_blocking=True) for part in batch] for batch in loader)
        for block in blocks:
            batches = [next(fresh) for _ in range(BLOCK)]
            parts = [torch.cat(part) for part in zip(*batches, strict=True)]
            random = np.random.default_rng([self.recipe.seed, block, ECHOES])
            orders = np.stack([random.permutation(len(parts[0])) for _ in range(ECHOES)])
            picks = torch.from_numpy(orders).to(self.device).view(-1, self.recipe.batch)
            poses = random.integers(8, size=len(picks))
            for pick, pose in zip(picks[shown:], poses[shown:], strict=True):
                inputs, *labels = (_posed(part[pick], pose) for part in parts)
                yield [inputs.float(), *labels]
            shown = 0


class _Batches(Dataset):
    def __init__(self, lesson: Lesson, recipe: Recipe) -> None:
        self.lesson, self.recipe = lesson, recipe

    def __getitem__(self, index: int) -> list[Tensor]:
        inputs, *labels = draw_batch(self.lesson, self.recipe, index)
        return [inputs.half(), *labels]  # half as much to pass between processes


def _posed(images: Tensor, pose: int) -> Tensor:
    """One of the eight turns and mirror images of a batch with its channels last."""
    flipped = images.flip([axis for axis in (1, 2) if pose & axis])
    return (flipped.transpose(1, 2) if pose & 4 else flipped).contiguous()


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)

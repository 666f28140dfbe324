"""The settings of one training run."""

from dataclasses import dataclass
from typing import Literal, get_args

from vesselgraph.errors import VesselGraphError

Loss = Literal["topological", "bce3", "traditional"]
LOSSES = get_args(Loss)


@dataclass(frozen=True)
class Recipe:
    """How `train` trains.

    Parameters
    ----------
    steps : int
        Batches to learn from.
    batch : int
        Crops in a batch.
    crop_px : int
        A crop's side at the working scale, where the disc is 112 px across. A multiple of 64.
    learning_rate : float
        Its peak. Use 0.004 from scratch.
    loss : {"topological", "bce3", "traditional"}
        See docs/training.md.
    grey_share : float
        The share of colour crops that are made grey.
    harsh_share : float
        The share of crops that get lesions, blur, haze, shadows and noise.
    seed : int
        Fixes the first weights, the order and the augmentation.
    """

    steps: int = 2000
    batch: int = 4
    crop_px: int = 256
    learning_rate: float = 1e-3
    loss: Loss = "topological"
    grey_share: float = 0.1
    harsh_share: float = 0.25
    seed: int = 0

    def __post_init__(self) -> None:
        if self.loss not in LOSSES:
            raise VesselGraphError(f"unknown loss {self.loss!r}: choose from {', '.join(LOSSES)}")
        if min(self.steps, self.batch) < 1 or self.seed < 0 or not 0 < self.learning_rate < 1:
            raise VesselGraphError(
                "steps and batch must be positive, the seed not negative, "
                "and the learning rate between 0 and 1"
            )
        if self.crop_px < 128 or self.crop_px % 64:
            raise VesselGraphError(f"the crop is a multiple of 64 from 128 up, not {self.crop_px}")
        if not (0 <= self.grey_share <= 1 and 0 <= self.harsh_share <= 1):
            raise VesselGraphError("the grey share and the harsh share lie from 0 to 1")

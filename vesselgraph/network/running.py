"""Run a stored network on one picture."""

from functools import lru_cache

import numpy as np
import torch

from vesselgraph.arrays import Array, Bools
from vesselgraph.network.unet import UNet, probabilities
from vesselgraph.network.weights import WeightsSource, load_network, weights_hash


def frozen_network(weights: WeightsSource, task: str) -> UNet:
    """A network ready for inference. It is read once, and again if its file changes."""
    return _cached(weights, task, weights_hash(weights))


def run_network(network: UNet, picture: Array, field: Bools) -> Array:
    """The three probability maps of an 8-bit picture at the network's scale, as 3xHxW float32."""
    with torch.inference_mode():
        pictures = (
            torch.from_numpy(np.atleast_3d(picture)).permute(2, 0, 1)[None].contiguous() / 255
        )
        logits = network.logits(pictures, torch.from_numpy(field)[None, None].float())
        return probabilities(logits.contiguous())[0].numpy()


@lru_cache(maxsize=6)
def _cached(weights: WeightsSource, task: str, _hash: str) -> UNet:
    return load_network(weights, task).freeze()

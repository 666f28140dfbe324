"""Run a stored network on one picture."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.pose import Pose
from vesselgraph.network.forking import survive_forks
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.unet import UNet, probabilities
from vesselgraph.network.weights import WeightsSource, load_network, weights_hash, weights_path

survive_forks()


def frozen_network(weights: WeightsSource, task: str) -> UNet:
    """A network ready for inference. It is read once, and again if its file changes."""
    return _cached(weights_path(weights), task, weights_hash(weights))


def probability_maps(
    network: UNet, picture: Array, field: Bools, turns: int | None = None
) -> Array:
    """The maps of an 8-bit picture at the network's scale, as float32 with the channels first.

    The picture is run in a standard pose, so its mirror image gives the mirrored maps.
    """
    pose = standard_pose(picture, field)
    logits = outputs(network, pose.apply(picture), pose.apply(field), turns)
    maps = probabilities(logits[None])[0]
    return np.stack([pose.inverse().apply(plane) for plane in maps.numpy()])


def standard_pose(picture: Array, field: Bools) -> Pose:
    """The pose that a picture shares with its quarter turns and mirror images."""
    green = picture if picture.ndim == 2 else cv2.extractChannel(picture, 1)
    return Pose.of(field & (green > cv2.mean(green, field.view(np.uint8))[0]))


@torch.inference_mode()
def outputs(network: UNet, picture: Array, field: Bools, turns: int | None = None) -> Tensor:
    """The raw outputs for a picture of any size, channels first.

    They are averaged over `turns` of the picture, by default as many as the network's design says.
    """
    design, (rows, cols) = network.design, field.shape
    turns = turns or design.turns
    padding = 0, -rows % design.stride, 0, -cols % design.stride, cv2.BORDER_CONSTANT
    padded_field = cv2.copyMakeBorder(field.view(np.uint8), *padding).view(bool)
    normalised = normalise(cv2.copyMakeBorder(picture, *padding), padded_field, design)
    inputs = torch.from_numpy(normalised).permute(2, 0, 1)[None]
    inputs = inputs.to(next(network.parameters()).device)
    total = network(inputs)[0].float()
    for quarters in range(0, 4, 4 // turns)[1:]:
        total += network(inputs.rot90(quarters, (2, 3)))[0].rot90(-quarters, (1, 2))
    block = 1 << design.output_level
    mean: Tensor = total[:, : rows // block, : cols // block].cpu() / turns
    return mean


@lru_cache(maxsize=6)
def _cached(weights: Path, task: str, _hash: str) -> UNet:
    return load_network(weights, task).freeze()

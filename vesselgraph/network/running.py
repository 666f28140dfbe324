"""Run a stored network on one picture."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.pose import Pose
from vesselgraph.network.unet import UNet, probabilities
from vesselgraph.network.weights import WeightsSource, load_network, weights_hash, weights_path


def frozen_network(weights: WeightsSource, task: str) -> UNet:
    """A network ready for inference. It is read once, and again if its file changes."""
    return _cached(weights_path(weights), task, weights_hash(weights))


def run_network(network: UNet, picture: Array, field: Bools) -> Array:
    """The three probability maps of an 8-bit picture at the network's scale, as 3xHxW float32.

    The picture is run in a standard pose, so its mirror image gives the mirrored maps.
    """
    channels = cv2.split(picture)
    green = channels[len(channels) // 2]
    pose = Pose.of(field & (green > green[field].mean()))
    with torch.inference_mode():
        planes = torch.from_numpy(np.stack([pose.apply(each) for each in (*channels, field)]))[None]
        maps = probabilities(network.logits(planes[:, :-1] / 255, planes[:, -1:].float()))[0]
    back = Pose(pose.flip_cols, pose.flip_rows, True) if pose.transpose else pose
    return np.stack([back.apply(plane) for plane in maps.numpy()])


@lru_cache(maxsize=6)
def _cached(weights: Path, task: str, _hash: str) -> UNet:
    return load_network(weights, task).freeze()

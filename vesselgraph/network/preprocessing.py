"""The multi-segmentation paper's preprocessing, shared by training and inference."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from vesselgraph.network.design import Design

_LEAST_CONTRAST = 0.002  # keeps a flat or saturated channel from becoming loud noise


def normalise(pictures: Tensor, field: Tensor, design: Design) -> Tensor:
    """Per channel, subtract a Gaussian blur and divide by the standard deviation of the result.

    `pictures` is Bx3xHxW, from 0 to 1. `field` is Bx1xHxW, 0 or 1; the surround is kept out of
    both the blur and the deviation, and comes out as zero.
    """
    sigma = design.sigma * design.field_px
    step = 2 ** max(0, int(math.log2(sigma / 2)))  # a wide blur needs few samples
    coarse_field = blur(F.avg_pool2d(field, step), sigma / step).clamp_min(1e-4)
    background = blur(F.avg_pool2d(pictures * field, step), sigma / step) / coarse_field
    detail = (pictures - F.interpolate(background, pictures.shape[2:], mode="bilinear")) * field
    area = field.sum((2, 3), keepdim=True).clamp_min(1)
    deviation = (detail.square().sum((2, 3), keepdim=True) / area).sqrt()
    return detail / (deviation + _LEAST_CONTRAST)


def blur(planes: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of each channel, with zeros beyond the edge."""
    reach, channels = math.ceil(3 * sigma), planes.shape[1]
    offsets = torch.arange(-reach, reach + 1, device=planes.device)
    taps = (-0.5 * (offsets / sigma) ** 2).softmax(0).repeat(channels, 1, 1, 1)
    across = F.conv2d(planes, taps, padding=(0, reach), groups=channels)
    return F.conv2d(across, taps.mT, padding=(reach, 0), groups=channels)

"""Labels for unlabelled images, from a network that is already trained."""

import torch
from torch.nn import functional as F

from vesselgraph.arrays import Array
from vesselgraph.network.training.examples import FIELD, OVERSAMPLING, PICTURE, TARGETS, WEIGHTS
from vesselgraph.network.unet import UNet

_SHARPENING = 1.5
_LEAST_CLASS_LOGIT = 2.0


def self_label(planes: Array, teacher: UNet, device: torch.device) -> Array:
    """An example labelled by the teacher's mean logits over turns and mirrors.

    The mean is better than any one view. Vessels whose class stays in doubt count as uncertain.
    """
    teacher.to(device).eval()
    stored = torch.from_numpy(planes).to(device)[None] / 255
    small = F.interpolate(stored[:, : FIELD.stop], scale_factor=1 / OVERSAMPLING, mode="bilinear")
    pictures, field = small[:, PICTURE], (small[:, FIELD] > 0.5).float()
    mirrored = teacher.logits(pictures.flip(3), field.flip(3)).flip(3)
    logits = (teacher.logits(pictures, field) + mirrored) / 2
    logits = F.interpolate(logits, stored.shape[2:], mode="bilinear")
    stored[:, TARGETS] = (_SHARPENING * logits).sigmoid()
    artery, vein, vessels = logits.chunk(3, 1)
    is_crossing = torch.minimum(artery, vein) > 0.5
    is_clear = (vessels < -1.5) | is_crossing | ((artery - vein).abs() > _LEAST_CLASS_LOGIT)
    stored[:, WEIGHTS] = stored[:, FIELD] * torch.cat([is_clear, is_clear, vessels.isfinite()], 1)
    return (stored[0] * 255).round().byte().cpu().numpy()

"""Online augmentation, on the training device: other views, eyes and cameras than were labelled."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from vesselgraph.network.design import Design
from vesselgraph.network.preprocessing import blur
from vesselgraph.network.training.examples import FIELD, OVERSAMPLING, PICTURE, TARGETS, WEIGHTS


class Dice:
    """Seeded random draws, one for each picture of a batch, shaped to multiply with it."""

    def __init__(self, count: int, size: int, seed: int, device: torch.device) -> None:
        self.count, self.size, self.device = count, size, device
        self.generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        draws = torch.empty(self.count, channels, 1, 1, device=self.device)
        return draws.uniform_(low, high, generator=self.generator)

    def chance(self, probability: float) -> Tensor:
        return (self.uniform(0, 1) < probability).float()

    def normal(self, channels: int = 1, side: int = 1) -> Tensor:
        shape = self.count, channels, side, side
        return torch.randn(shape, generator=self.generator, device=self.device)

    def smooth(self, cells: int, channels: int = 1) -> Tensor:
        """Noise over the picture that changes `cells` times across it."""
        coarse = F.interpolate(self.normal(channels, cells), scale_factor=4.0, mode="bicubic")
        return F.interpolate(coarse, self.size, mode="bilinear")


def random_views(examples: list[Tensor], dice: Dice, design: Design, *, harsh: bool) -> Tensor:
    """A turned, mirrored, zoomed and bent crop of each example, some through a smaller aperture."""
    whole_eye = design.task == "landmarks"
    axis = torch.linspace(-0.5, 0.5, dice.size, device=dice.device)
    x, y = axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)
    zoom = (dice.uniform(-0.3, 0.3) + dice.uniform(-0.1, 0.2)).exp() ** (1 if harsh else 0.4)
    if whole_eye and harsh:  # down to the small discs of ultra-wide fields, to recognise those
        zoom = zoom * (dice.uniform(-1.2, 0.5) * dice.chance(0.4)).exp()
    reach = dice.size * OVERSAMPLING / zoom * dice.uniform(0.94, 1.06, 2)
    bent = 0.006 * dice.smooth(6, 2) * dice.chance(0.6)
    across = (x + bent[:, :1]) * reach[:, :1] * (1 - 2 * dice.chance(0.5))
    down = (y + bent[:, 1:]) * reach[:, 1:]
    turn = dice.uniform(-math.pi, math.pi) * (1 - 0.9 * dice.chance(0.5))
    cos, sin = turn.cos(), turn.sin()
    offsets = torch.cat([cos * across - sin * down, sin * across + cos * down], 1)
    slack = max(0.4, 1 - dice.size / design.field_px)
    views = []
    for planes, offset, centre in zip(
        examples, offsets, dice.uniform(-slack, slack, 2), strict=True
    ):
        grid = [centre[i] + offset[i] * (2 / planes.shape[2 - i]) for i in (0, 1)]
        view = F.grid_sample(planes[None].float(), torch.stack(grid, 2)[None], align_corners=False)
        views.append(view)
    batch = torch.cat(views) / 255

    radius = dice.uniform(0.35, 0.55) * design.field_px / dice.size + dice.chance(0.7)
    inside = torch.hypot(x + dice.uniform(-0.1, 0.1), y + dice.uniform(-0.1, 0.1)) < radius
    batch[:, FIELD] = (batch[:, FIELD] > 0.5) & inside
    if not whole_eye:  # a disc is drawn whole, also where the aperture cuts it
        batch[:, WEIGHTS] *= batch[:, FIELD]
    return batch


def random_cameras(
    batch: Tensor, dice: Dice, design: Design, grey_share: float, *, harsh: bool
) -> Tensor:
    """The pictures of a batch in other colours; if `harsh`, also with lesions and poor optics."""
    pictures, field = batch[:, PICTURE], batch[:, FIELD]
    is_colour = (pictures[:, :1] != pictures[:, 1:2]).any(3, keepdim=True).any(2, keepdim=True)
    stays_colour = is_colour * dice.chance(1 - grey_share)
    if harsh and design.task == "vessels":
        pictures = _mark(pictures, batch[:, TARGETS][:, 2:], dice)
    pictures = _recolour(pictures, dice, 1 if harsh else 0.4)
    if harsh:
        pictures = _defocus(_relight(pictures, dice), field, dice)
        noise = dice.normal(1, dice.size) + dice.normal(3, dice.size) * dice.uniform(0, 1)
        pictures = pictures + noise * 0.015 * dice.uniform(0, 1) ** 3
        pictures = pictures.lerp(_compress(pictures, dice), dice.chance(0.3))
    # Mostly green, as in a red-free photograph; with more red, vessels fade as in near-infrared.
    grey = pictures[:, 1:2].lerp(pictures[:, :1], dice.uniform(0, 0.7) * dice.chance(0.5))
    return (grey.lerp(pictures, stays_colour).clamp(0, 1) * 255).round() / 255


def _mark(pictures: Tensor, vessels: Tensor, dice: Dice) -> Tensor:
    """Add haemorrhages, exudates, mottling, and a central reflex on wide vessels."""
    region = dice.smooth(5)
    dark = ((dice.smooth(dice.size // 24) + 0.4 * region - 2.2) * 2).clamp(0, 1)
    bright = ((dice.smooth(dice.size // 12) - 0.6 * region - 2.4) * 3).clamp(0, 1)
    reflex = ((blur(vessels, 2.5) - 0.75) * 4).clamp(0, 1) ** 2
    change = (
        bright * dice.uniform(0.1, 0.5) * dice.chance(0.2)
        - dark * dice.uniform(0.1, 0.4) * dice.chance(0.2)
        + dice.smooth(dice.size // 8) * dice.uniform(0, 0.04) * dice.chance(0.2)
        + reflex * dice.uniform(0, 0.15) * dice.chance(0.15)
    )
    red, others = pictures[:, :1], pictures[:, 1:]
    return torch.cat([red * (1 + 0.4 * change), others * (1 + change)], 1)


def _recolour(pictures: Tensor, dice: Dice, most: float) -> Tensor:
    strength = most * dice.uniform(0, 1.3).clamp_max(1)
    pictures = pictures.lerp(pictures.mean(1, keepdim=True), dice.uniform(-0.25, 0.5) * strength)
    pictures = pictures.lerp(pictures.roll(1, 1), dice.uniform(-0.1, 0.15, 3) * strength)
    gamma = ((0.3 * dice.normal() + 0.12 * dice.normal(3)) * strength).exp()
    gain = ((dice.uniform(-0.6, 0.3) + 0.12 * dice.normal(3)) * strength).exp()
    return pictures.clamp_min(1e-3) ** gamma * gain


def _relight(pictures: Tensor, dice: Dice) -> Tensor:
    light = (dice.smooth(4) * dice.uniform(0, 0.35) * dice.chance(0.6)).exp()
    haze = (dice.smooth(3) + dice.normal()).sigmoid() * dice.uniform(0, 0.7) * dice.chance(0.3)
    return (pictures * light).lerp(dice.uniform(0.2, 0.7) * dice.uniform(0.8, 1.2, 3), haze)


def _defocus(pictures: Tensor, field: Tensor, dice: Dice) -> Tensor:
    pictures = pictures.clamp(0, 1)
    soft = blur(pictures * field, 1.0) / blur(field, 1.0).clamp_min(1e-3)
    softer = blur(pictures * field, 2.5) / blur(field, 2.5).clamp_min(1e-3)
    pictures = pictures.lerp(soft, dice.uniform(-1.2, 1) * dice.chance(0.6))  # below 0 sharpens
    return pictures.lerp(softer, (dice.smooth(3) + dice.normal()).sigmoid() * dice.chance(0.2))


def _compress(pictures: Tensor, dice: Dice) -> Tensor:
    """Loss like JPEG's: quantised 8×8 cosine blocks, and colour at half the resolution."""
    luma = pictures.mean(1, keepdim=True)
    chroma = F.interpolate(F.avg_pool2d(pictures - luma, 2), scale_factor=2.0, mode="bilinear")
    index = torch.arange(8, device=dice.device)
    basis = F.normalize(torch.cos(math.pi / 8 * index[:, None] * (index + 0.5)), dim=1)
    waves = torch.kron(basis, basis).view(64, 1, 8, 8)
    steps = (2 + index[:, None] + index).view(1, 64, 1, 1) * dice.uniform(0.5, 3) / 255
    amounts = (F.conv2d(luma, waves, stride=8) / steps).round() * steps
    return F.conv_transpose2d(amounts, waves, stride=8) + chroma

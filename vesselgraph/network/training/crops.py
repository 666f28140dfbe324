"""What the vessel network learns from: random crops of examples, through other cameras."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor

from vesselgraph.arrays import Array, Bools
from vesselgraph.network import losses
from vesselgraph.network.design import Design
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.training import cameras
from vesselgraph.network.training.examples import OVERSAMPLING, Example
from vesselgraph.network.training.views import View, smooth_noise

_MILD = 0.4  # the strength of the zoom and the recolouring in a crop that is not harsh


@dataclass(frozen=True)
class VesselCrops:
    """Each set of examples is drawn from equally often."""

    sets: Sequence[Sequence[Example]]
    design: Design
    recipe: Recipe

    def draw(self, random: Generator) -> tuple[Array, ...]:
        chosen = self.sets[int(random.integers(len(self.sets)))]
        harsh = random.random() < self.recipe.harsh_share
        strength = 1 if harsh else _MILD
        picture, targets, weights = self.view(
            chosen[int(random.integers(len(chosen)))], random, strength
        )
        field = (weights[..., 3] > 127) & self._aperture(random)
        is_colour = (picture[..., 0] != picture[..., 1]).any()
        eye_px = self.design.field_px
        if harsh:
            picture = cameras.add_lesions(picture, random, eye_px)
            if random.random() < 0.2:
                picture = cameras.add_reflex(picture, cv2.extractChannel(targets, 2), random)
        picture = cameras.recolour(picture, random, strength)
        if harsh:
            picture = cameras.spoil(picture, field, random, eye_px)
        if not is_colour or random.random() < self.recipe.grey_share:
            picture = cameras.to_grey(picture, random)
        weights[~field] = 0
        return normalise(picture, field, self.design), targets, weights

    def view(self, example: Example, random: Generator, strength: float) -> Example:
        """A turned, mirrored, zoomed and bent crop."""
        side, size = self.recipe.crop_px, np.array(example.picture.shape[:2])
        scale = OVERSAMPLING * math.exp(strength * random.uniform(-0.33, 0.28))
        slack = np.maximum(0.2 * size, (size - 0.85 * side * scale) / 2)
        # Drawn within an ellipse, since the corners of a photograph are black.
        turn, reach = random.uniform(0, 2 * math.pi), math.sqrt(random.random())
        centre = size / 2 + reach * slack * (math.sin(turn), math.cos(turn))
        bend = 0.006 * side * smooth_noise(random, side, 6, 2) if random.random() < 0.5 else None
        return Example(*View.random(random, side, centre, scale, 0.05).take(list(example), bend))

    def loss(self, outputs: Tensor, *labels: Tensor) -> Tensor:
        targets, weights = (each.permute(0, 3, 1, 2).contiguous() / 255 for each in labels)
        arguments = outputs.contiguous(), targets[:, :3], weights[:, :3]
        if self.recipe.loss == "topological":
            return losses.topological(*arguments, targets[:, 3:])
        return (losses.bce3 if self.recipe.loss == "bce3" else losses.traditional)(*arguments)

    def _aperture(self, random: Generator) -> Bools:
        """Mostly the whole crop, but sometimes the edge of a narrower field runs through it."""
        side = self.recipe.crop_px
        inside: Array = np.ones((side, side), np.uint8)
        if random.random() < 0.15:
            radius = random.uniform(0.35, 0.55) * self.design.field_px
            turn, away = random.uniform(0, 2 * math.pi), radius - random.uniform(0.1, 0.5) * side
            centre = (
                round(side / 2 + away * math.cos(turn)),
                round(side / 2 + away * math.sin(turn)),
            )
            inside = cv2.circle(0 * inside, centre, round(radius), (1,), cv2.FILLED)
        return inside.view(bool)

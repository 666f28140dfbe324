"""What the two landmark networks learn from: whole pictures, and close crops of the disc."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.frame import Frame
from vesselgraph.network import locating
from vesselgraph.network.design import DISC, LANDMARKS
from vesselgraph.network.preprocessing import normalise
from vesselgraph.network.recipe import Recipe
from vesselgraph.network.rim import close_crop
from vesselgraph.network.training import cameras
from vesselgraph.network.training.views import View, smooth_noise

STORED_FIELD_PX = 448  # enough for a view of half the field
STORED_RADIUS_PX, STORED_CROP_PX = 38, 288
RADII_IN_FIELD = 14.2  # of 45°
OVAL = 0.07  # of the radius: how far a usual rim lies from its circle
UNKNOWN = (math.nan, math.nan)
SCANNED_SHARE = 0.5  # of grey pictures; a fifth as many colour ones


@dataclass(frozen=True, eq=False)
class Marked:
    """An RGB picture and what is known of it, in its own pixels. What is not known is NaN."""

    picture: Array
    field: Bools
    kind: str = "retina"  # or "angiogram", or "other"
    disc: tuple[float, float] = UNKNOWN
    radius: float = math.nan
    fovea: tuple[float, float] = UNKNOWN

    def reduced(self) -> Marked:
        """At the size at which whole pictures are kept."""
        frame = Frame.around(self.field, STORED_FIELD_PX)
        disc, fovea = (np.array([self.disc, self.fovea]) - frame.origin) / frame.scale
        return replace(
            self,
            picture=frame.resample(self.picture),
            field=frame.resample(self.field) > 127,
            disc=tuple(disc),
            radius=self.radius / frame.scale,
            fovea=tuple(fovea),
        )


@dataclass(frozen=True)
class WholeViews:
    """Every block of a view learns where both landmarks lie, and what kind of picture it is in."""

    sets: list[list[Marked]]
    recipe: Recipe

    def draw(self, random: Generator) -> tuple[Array, ...]:
        chosen = self.sets[random.integers(len(self.sets))]
        marked = chosen[random.integers(len(chosen))]
        picture, field, view, scale = _camera_view(marked, random)
        radius = marked.radius / scale
        eye_px = RADII_IN_FIELD * radius if radius > 0 else STORED_FIELD_PX / scale
        picture = _other_camera(picture, field, random, eye_px, self.recipe)
        kind = marked.kind
        disc, fovea = view.place(np.array(marked.disc)), view.place(np.array(marked.fovea))
        if kind == "retina" and random.random() < 0.03:  # bright vessels, as dye makes them
            picture, kind = 255 - cameras.to_grey(picture, random), "angiogram"
        for centre in disc, fovea:  # hidden, so that the vessels have to tell
            if radius > 0 and np.isfinite(centre[0]) and random.random() < 0.12:
                picture = _smudged(picture, centre, radius * random.uniform(1, 2.2))
        if radius > 0 and random.random() < 0.15:
            picture = _with_false_disc(picture, radius, random)
        block = 1 << LANDMARKS.output_level
        voting = field[block // 2 :: block, block // 2 :: block]
        marks = [*disc, *fovea, radius] if kind == "retina" else [math.nan] * 5
        marks += [kind == "retina", kind == "angiogram"]
        return normalise(picture, field, LANDMARKS), voting, np.array(marks, np.float32)

    def loss(self, outputs: Tensor, voting: Tensor, marks: Tensor) -> Tensor:
        places = locating.block_centres(voting.shape[1:], 1 << LANDMARKS.output_level)
        places = torch.from_numpy(places).to(outputs)
        known, marks = marks.isfinite()[..., None, None], marks.nan_to_num(1)[..., None, None]
        total = torch.zeros_like(outputs[:, 0])
        for vote, first in (locating.DISC_VOTE, 0), (locating.FOVEA_VOTE, 2):
            offsets, log_error = outputs[:, vote].split((2, 1), 1)
            away = places + locating.OFFSET_PX * offsets - marks[:, first : first + 2]
            error = locating.LEAST_ERROR_PX + locating.ERROR_PX * log_error[:, 0].exp()
            # The negative log of a density that falls exponentially; its mean miss is `error`.
            miss = (away.square().sum(1) + 0.1).sqrt()
            total += known[:, first] * (miss / error + error.log())
        size = outputs[:, locating.LOG_RADIUS] - (marks[:, 4] / locating.RADIUS_PX).log()
        total += 3 * known[:, 4] * size.abs()
        kinds = outputs[:, [locating.IS_RETINA, locating.IS_ANGIOGRAM]]
        truth = marks[:, 5:].expand_as(kinds)
        total += F.binary_cross_entropy_with_logits(kinds, truth, reduction="none").sum(1)
        return (total * voting).sum() / voting.sum().clamp_min(1)


@dataclass(frozen=True, eq=False)
class Rim:
    """A close crop with the disc in its middle. The radius is right to within `tolerance` of it."""

    picture: Array
    field: Bools
    tolerance: float

    @classmethod
    def of(cls, picture: Array, field: Bools, disc: Disc, tolerance: float) -> Rim:
        return cls(*close_crop(picture, field, disc, STORED_RADIUS_PX, STORED_CROP_PX), tolerance)


@dataclass(frozen=True)
class CloseCrops:
    """A disc is marked as a circle but is oval. So the pixels near the circle are left free, and
    the area and the centre of the map are held to the circle's."""

    sets: list[list[Rim]]
    recipe: Recipe
    glare_share: float = 0  # of crops that are overexposed

    def draw(self, random: Generator) -> tuple[Array, ...]:
        chosen = self.sets[random.integers(len(self.sets))]
        rim, side = chosen[random.integers(len(chosen))], DISC.field_px
        start_error = random.choice((0.3, 1))  # a second look starts nearly right
        radius = DISC.disc_px * math.exp(start_error * random.uniform(-0.4, 0.35))
        middle = np.full(2, (STORED_CROP_PX - 1) / 2)
        centre = middle + start_error * STORED_RADIUS_PX * random.uniform(-0.6, 0.6, 2)
        view = View.random(random, side, centre, STORED_RADIUS_PX / radius, stretch=0.05)
        picture, field = view.take([rim.picture, rim.field.view(np.uint8)])
        field = field > 0
        offsets = np.indices((side, side)) - view.place(middle)[:, None, None]
        if random.random() < 0.2:  # the aperture's edge, near the disc or through it
            turn = random.uniform(0, 2 * math.pi)
            beyond = np.tensordot((math.sin(turn), math.cos(turn)), offsets, 1)
            field &= beyond < radius * random.uniform(0, 1.8)
        picture = _other_camera(picture, field, random, RADII_IN_FIELD * radius, self.recipe)
        if self.glare_share and random.random() < self.glare_share:
            picture = _overexposed(picture, random)
        marks = np.array([radius, rim.tolerance], np.float32)
        return normalise(picture, field, DISC), (offsets / radius).astype(np.float32), marks

    def loss(self, outputs: Tensor, offsets: Tensor, marks: Tensor) -> Tensor:
        logits, (radius, tolerance) = outputs[:, 0], marks.T
        distance = offsets.square().sum(1).sqrt()
        certain = (distance - 1).abs() > (OVAL + tolerance)[:, None, None]
        pixels = F.binary_cross_entropy_with_logits(logits, (distance < 1).float(), certain.float())
        chances = logits.sigmoid()
        area = chances.sum((1, 2)) + 1
        size = 0.5 * (area / (math.pi * radius**2)).log()
        centre = (chances[:, None] * offsets).sum((2, 3)) / area[:, None]
        misses = torch.column_stack((size, centre / 3)).abs() - tolerance[:, None]
        return pixels + misses.clamp_min(0).sum(1).mean()


def _camera_view(marked: Marked, random: Generator) -> tuple[Array, Bools, View, float]:
    """The whole field, a narrower or cropped one, or the field as part of a much wider one."""
    side, size = LANDMARKS.field_px, np.array(marked.field.shape)
    span, centre, aperture = random.uniform(0.96, 1.05), size / 2, np.ones((side, side), bool)
    framing = random.random()
    if framing < 0.4:
        span = random.uniform(0.45, 0.9)
        aims = [marked.disc, marked.fovea, marked.fovea, size * random.uniform(0.3, 0.7, 2)]
        aim = np.array(aims[random.integers(len(aims))])
        aim = np.where(np.isnan(aim), centre, aim) + random.normal(0, 0.07 * STORED_FIELD_PX, 2)
        room = np.maximum(size - 0.8 * span * STORED_FIELD_PX, 0) / 2
        centre = np.clip(aim, centre - room, centre + room)
        rows, cols = np.abs(np.indices((side, side)) / side - 0.5)
        shapes = np.hypot(rows, cols) < 0.5, aperture, rows < random.uniform(0.25, 0.5)
        aperture = shapes[random.choice(3, p=(0.4, 0.4, 0.2))]
    elif framing < 0.46:
        span = random.uniform(1.2, 3)
    scale = span * STORED_FIELD_PX / side
    shrunk = [
        cv2.resize(plane, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        for plane in (marked.picture, marked.field * np.uint8(255))
    ]
    view = View.random(random, side, centre / scale, 1, stretch=0.04)
    picture, field = view.take(shrunk)
    unshrunk = View(side, (view.centre + 0.5) * scale - 0.5, view.matrix * scale)
    return picture, aperture & (field > 127), unshrunk, scale


def _other_camera(
    picture: Array, field: Bools, random: Generator, eye_px: float, recipe: Recipe
) -> Array:
    is_colour = (picture[..., 0] != picture[..., 1]).any()
    stays_colour = is_colour and random.random() >= recipe.grey_share
    if is_colour and random.random() < (SCANNED_SHARE / 5 if stays_colour else SCANNED_SHARE):
        picture = cameras.as_scanned(picture, field, random, eye_px)
    picture = cameras.recolour(picture, random, 1)
    if random.random() < recipe.harsh_share:
        picture = cameras.spoil(cameras.add_lesions(picture, random, eye_px), field, random, eye_px)
    if stays_colour and random.random() < 0.04:  # some scanning lasers have no blue
        picture[..., 2] = 0
    return picture if stays_colour else cameras.to_grey(picture, random)


def _overexposed(picture: Array, random: Generator) -> Array:
    """With its brightest part clipped: from the cup alone to about all of a close crop's disc."""
    white = np.quantile(picture[..., 1], random.uniform(0.78, 0.99))
    return cv2.convertScaleAbs(picture, alpha=255 / max(white, 60))


def _spot(side: int, centre: Floats, radius: float) -> Array:
    rows, cols = np.ogrid[:side, :side]
    distance = np.hypot(rows - centre[0], cols - centre[1]).astype(np.float32)
    return np.clip(3 * (1.2 - distance / np.float32(radius)), 0, 1)


def _smudged(picture: Array, centre: Floats, radius: float) -> Array:
    share = _spot(len(picture), centre, radius)
    return cv2.blendLinear(cv2.blur(picture, (int(4 * radius) | 1,) * 2), picture, share, 1 - share)


def _with_false_disc(picture: Array, radius: float, random: Generator) -> Array:
    """A bright or dark patch as large as a disc: a lesion, a reflection or a shadow."""
    side = len(picture)
    patch = _spot(side, random.uniform(0, side, 2), radius * random.uniform(0.4, 1.6))
    patch *= np.clip(1 + random.uniform(0, 1) * smooth_noise(random, side, 24), 0, 1)
    gain = 1 + random.uniform(-0.6, 1.2) * patch
    return cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)

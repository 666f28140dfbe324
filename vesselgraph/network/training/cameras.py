"""A picture as other cameras, and worse conditions, would have taken it.

Pictures are square 8-bit RGB. `eye_px` is the width that a 45° field would have at the picture's
scale, so that a blur or a lesion has the same size on the retina at any scale. The ranges were
chosen by eye, to span the photographs of diabetic eye clinics.
"""

import cv2
import numpy as np
from numpy.random import Generator

from vesselgraph.arrays import Array, Bools
from vesselgraph.network.training.views import smooth_noise

_DIMMEST_GREEN = 20  # any darker, and little is left to learn from


def recolour(picture: Array, random: Generator, most: float) -> Array:
    """Another saturation, mixing of channels, gamma and gain. `most` runs from 0 to 1."""
    strength = most * min(random.uniform(0, 1.3), 1)
    same = np.eye(3)
    fading = random.uniform(-0.25, 0.5) * (1 / 3 - same)
    leaking = random.uniform(-0.1, 0.15, (3, 1)) * (np.roll(same, 1, axis=0) - same)
    gamma = np.exp(strength * (random.normal(0, 0.3) + random.normal(0, 0.12, 3)))
    gain = np.exp(strength * (random.uniform(-0.6, 0.3) + random.normal(0, 0.12, 3)))
    curves = 255 * gain * (np.arange(256)[:, None, None] / 255) ** gamma
    mixed = cv2.transform(picture, same + strength * (fading + leaking))
    return cv2.LUT(mixed, curves.clip(0, 255).round().astype(np.uint8))


def to_grey(picture: Array, random: Generator) -> Array:
    """Mostly green, as in a red-free photograph. With more red, vessels fade as in infrared."""
    red = random.choice((0, random.uniform(0, 0.7)))
    return cv2.transform(picture, np.tile((red, 1 - red, 0), (3, 1)))


def as_scanned(picture: Array, field: Bools, random: Generator, eye_px: float) -> Array:
    """A flat or dark disc and a bright fovea, as a scanning laser shows them. Vessels stay dark."""
    green = cv2.extractChannel(picture, 1)
    green[~field] = cv2.mean(green, field.view(np.uint8))[0]
    shrink = min(256 / eye_px, 1)  # the background is smooth, and a wide median is slow
    small = cv2.resize(green, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    background = cv2.medianBlur(small, 7).astype(np.float32) + 8
    around = cv2.blur(background, (61, 61))
    gain = cv2.resize((around / background) ** random.uniform(0.8, 2.2), green.shape[::-1])
    return cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def add_lesions(picture: Array, random: Generator, eye_px: float) -> Array:
    """Haemorrhages, exudates and mottling, each in some pictures."""
    side = len(picture)

    def blotches(per_eye: int) -> Array:
        return smooth_noise(random, side, max(round(per_eye * side / eye_px), 2))

    change, region = np.zeros((side, side), np.float32), blotches(12)
    if random.random() < 0.2:
        change -= random.uniform(0.1, 0.4) * np.clip(2 * (blotches(32) + 0.4 * region - 2.2), 0, 1)
    if random.random() < 0.2:
        change += random.uniform(0.1, 0.5) * np.clip(3 * (blotches(64) - 0.6 * region - 2.4), 0, 1)
    if random.random() < 0.2:
        change += random.uniform(0, 0.04) * blotches(96)
    gains = cv2.merge([1 + 0.4 * change, 1 + change, 1 + change])
    return cv2.multiply(picture, gains, dtype=cv2.CV_8U)


def add_reflex(picture: Array, vessels: Array, random: Generator) -> Array:
    """A bright stripe along the middle of the wide vessels of an 8-bit map."""
    depth = cv2.GaussianBlur(vessels, (0, 0), 2.5) / np.float32(255)
    stripe = random.uniform(0, 0.2) * np.clip(4 * (depth - 0.75), 0, 1) ** 2
    return cv2.multiply(picture, cv2.merge([1 + stripe] * 3), dtype=cv2.CV_8U)


def spoil(picture: Array, field: Bools, random: Generator, eye_px: float) -> Array:
    """Poor focus, shadows, haze, too little light, noise and compression, each in some pictures."""
    side = len(picture)
    light: Array = picture.astype(np.float32)
    cells = max(round(5 * side / eye_px), 2)
    if random.random() < 0.55:
        light = _defocus(light, field, random.uniform(0.2, 1) ** 1.5 * eye_px / 300)
    elif random.random() < 0.4:  # cameras sharpen
        light += random.uniform(0, 1.2) * (light - _defocus(light, field, 1.0))
    if random.random() < 0.6:
        shade = np.exp(random.uniform(0, 0.5) * np.minimum(smooth_noise(random, side, cells), 0.7))
        light *= cv2.merge([shade] * 3)
    if random.random() < 0.5:
        patchy = random.uniform(0, 1.2) * smooth_noise(random, side, cells)
        haze = 0.4 + 0.4 * np.tanh(patchy + random.normal(0, 0.7))
        colour = random.uniform(40, 170) * random.uniform(0.7, 1.2, 3)
        light = cv2.merge(
            [
                channel + haze * (float(level) - channel)
                for channel, level in zip(cv2.split(light), colour, strict=True)
            ]
        )
    if random.random() < 0.35:
        level = max(cv2.mean(light, field.view(np.uint8))[1], _DIMMEST_GREEN)
        light *= max(random.uniform(0.25, 0.8), _DIMMEST_GREEN / level)
    grain = random.standard_normal((side, side), np.float32) * (3.5 * random.random() ** 2)
    speckle = smooth_noise(random, side, side // 2, 3) * (2 * random.random() ** 3)
    spoiled: Array = cv2.add(light + speckle, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if random.random() < 0.3:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 96))
        _, stream = cv2.imencode(".jpg", spoiled[..., ::-1], quality)
        spoiled = np.asarray(cv2.imdecode(stream, cv2.IMREAD_COLOR))[..., ::-1].copy()
    return spoiled


def _defocus(light: Array, field: Bools, sigma: float) -> Array:
    """A blur that keeps the black surround out."""
    inside = cv2.merge([field.astype(np.float32)] * 3)
    blurred, cover = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (light * inside, inside))
    return blurred / (cover + 1e-4)

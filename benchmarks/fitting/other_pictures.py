"""Pictures that are not retinas, for the landmark network to refuse."""

from collections.abc import Iterator

import cv2
import numpy as np
import skimage.data

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.images import read_image

# Pictures that scikit-image ships. Its others are kept for testing the refusal.
NOT_RETINAS = (
    *("cell", "checkerboard", "chelsea", "coins", "colorwheel", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "moon", "page", "rocket", "shepp_logan_phantom"),
)


def other_pictures(random: np.random.Generator, count: int) -> Iterator[tuple[Array, Bools]]:
    """Crops of photographs, noise and drawings, half of them in a round field."""
    side = 400
    photographs = [read_image(getattr(skimage.data, name)()).pixels for name in NOT_RETINAS]
    round_field = np.hypot(*np.indices((side, side)) - side / 2) < side / 2
    for number in range(count):
        if number % 2:
            photograph = photographs[random.integers(len(photographs))]
            span = int(min(photograph.shape[:2]) * random.uniform(0.5, 1))
            top, left = (random.integers(size - span + 1) for size in photograph.shape[:2])
            pixels = cv2.resize(photograph[top : top + span, left : left + span], (side, side))
        else:
            pixels = _drawing(random, side)
        yield pixels, round_field | (random.random() < 0.5)


def _drawing(random: np.random.Generator, side: int) -> Array:
    pixels = np.zeros((side, side, 3)) + random.uniform(40, 220, 3)
    for cells in random.choice([2, 4, 8, 25, 100, side], random.integers(4)):
        noise = random.normal(0, random.uniform(2, 50), (cells, cells, random.choice([1, 3])))
        pixels += np.atleast_3d(cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC))
    pixels = pixels.clip(0, 255).astype(np.uint8)
    kinds = random.integers(4, size=2)
    for kind in random.choice(kinds, random.choice([0, 1, 3, 20, 100])):
        start, end = random.integers(side, size=(2, 2)).tolist()
        colour, thickness = random.uniform(0, 255, 3).tolist(), int(random.integers(1, 5))
        if kind == 0:
            cv2.line(pixels, start, end, colour, thickness, cv2.LINE_AA)
        elif kind == 1:
            cv2.circle(pixels, start, int(random.integers(5, 90)), colour, -1, cv2.LINE_AA)
        elif kind == 2:
            cv2.rectangle(pixels, start, end, colour, -1)
        else:
            text = "".join(map(chr, random.integers(48, 123, 20)))
            cv2.putText(pixels, text, start, 0, random.uniform(0.3, 2), colour, thickness // 2 + 1)
    return pixels

"""Invented eyes, and photographs of them with known framing, for the tests of visits."""

from functools import cache

import cv2
import numpy as np

import vesselgraph as vg

SIDE = 640
MIDDLE = complex(SIDE / 2, SIDE / 2)
DISC_RADIUS = 36
FINE = 3  # masks are drawn this much larger, and reduced to probabilities


@cache
def eye(seed):
    """Winding, branching vessels as (places, width, label), around a disc at zero."""
    rng = np.random.default_rng(seed)
    vessels = []

    def grow(start, angle, width, length, label):
        arc = np.arange(0, length, 2.0)
        bends = sum(
            size * np.sin(arc / period + rng.uniform(0, 7))
            for size, period in ((0.25, rng.uniform(11, 19)), (0.2, rng.uniform(35, 60)))
        )
        places = start + np.cumsum(2 * np.exp(1j * (angle + bends))) - 2 * np.exp(1j * angle)
        vessels.append((places, width, label))
        if width > 4:
            for index in range(rng.integers(62, 80), len(arc) - 20, rng.integers(40, 60)):
                turn = rng.choice((-1, 1)) * rng.uniform(0.7, 1.3)
                grow(places[index], angle + turn, rng.uniform(2.5, 4), rng.uniform(50, 100), label)

    for trunk in range(14):
        angle = 2 * np.pi * (trunk + rng.uniform(-0.1, 0.1)) / 14
        label, width = ("artery", rng.uniform(4.5, 6)) if trunk % 2 else ("vein", rng.uniform(6, 8))
        grow(24 * np.exp(1j * angle), angle, width, 520, label)
    return tuple(vessels)


def framing(centre=0j, degrees=0.0, scale=1.0, bulge=0.0):
    """The map from an eye to the pixels of a photograph that looks at `centre`."""

    def to_pixels(places):
        turned = (places - centre) * np.exp(1j * np.radians(degrees))
        return scale * (MIDDLE + turned * (1 + bulge * np.abs(turned / 300) ** 2))

    return to_pixels


def photograph(vessels, *, labelled=True, um_per_px=None, **view):
    """The graph of some vessels, traced from maps in a round field. `view` goes to `framing`."""
    to_pixels, scale = framing(**view), view.get("scale", 1.0)
    side = round(SIDE * scale)
    rows, cols = np.indices((side, side))
    field = np.abs(rows + 1j * cols - scale * MIDDLE) < 0.47 * side
    maps = {label: _draw(vessels, label, to_pixels, scale) * field for label in ("artery", "vein")}
    if not labelled:
        return vg.from_masks(vessels=np.maximum(*maps.values()))
    disc = vg.Disc(*coords(to_pixels(np.array(0j))), DISC_RADIUS * scale)
    return vg.from_masks(**maps, fov=field, disc=disc, um_per_px=um_per_px)


@cache
def view(seed=0, **options):
    return photograph(eye(seed), **options)


def coords(places):
    return np.stack((places.real, places.imag), axis=-1)


def _draw(vessels, label, to_pixels, scale):
    side = round(SIDE * scale)
    canvas = np.zeros((FINE * side, FINE * side), np.uint8)
    for places, width, its_label in vessels:
        if its_label == label:
            dense = np.interp(np.arange(0, len(places) - 1, 0.25), range(len(places)), places)
            centres = 16 * (FINE * (coords(to_pixels(dense))[:, ::-1] + 0.5) - 0.5)
            for centre in centres.round().astype(int).tolist():
                cv2.circle(canvas, centre, round(8 * FINE * scale * width), 255, -1, shift=4)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)

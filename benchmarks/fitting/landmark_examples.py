"""Examples for the landmark network, whose three maps are the disc, the fovea and "a retina"."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import skimage.data

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.aperture import field_box, find_field
from vesselgraph.imaging.images import read_image
from vesselgraph.network.design import LANDMARKS
from vesselgraph.network.training.examples import FIELD, TARGETS, WEIGHTS, blank_example, find_pairs

# Pictures that scikit-image ships. Its others are kept for testing the refusal.
NOT_RETINAS = (
    *("cell", "checkerboard", "chelsea", "coins", "colorwheel", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "moon", "page", "rocket", "shepp_logan_phantom"),
)
HRF_RADIUS_FACTOR = 0.92  # HRF's circles lie a little outside the rim
FOVEA_RADIUS = 0.05  # of the field: the fovea is drawn as a spot, and its centre is used


def landmark_sets(data: Path) -> list[list[Array]]:
    """Retinas with whichever landmarks are known, and other pictures."""
    hrf = _table(data / "hrf/train/discs.csv")
    hrf["radius"] *= HRF_RADIUS_FACTOR
    idrid = _table(data / "idrid/train/landmarks.csv")
    idrid = idrid.rename(columns={"disc_row": "row", "disc_col": "col"})
    ravir = _table(Path(__file__).parents[1] / "ravir_landmarks.csv")  # model-labelled
    diabetic = _retinas(data / "idrid/train", idrid)
    return [
        _retinas(data / "rite/train", _table(data / "rite/train/discs.csv")),
        _retinas(data / "hrf/train", hrf) + _retinas(data / "gave/train", pd.DataFrame()),
        _retinas(data / "ravir/train", ravir) + _retinas(data / "ravir/unlabelled", ravir),
        diabetic,
        diabetic,
        [_not_retina(*pair) for pair in _other_pictures(np.random.default_rng(0), 400)],
    ]


def _table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"id": str}, index_col="id")


def _retinas(folder: Path, table: pd.DataFrame) -> list[Array]:
    known = table.to_dict("index")
    random, examples = np.random.default_rng(0), []
    for path, _ in find_pairs(folder):
        pixels = read_image(path).pixels
        field = find_field(pixels)
        across = max(side.stop - side.start for side in field_box(field))
        views = field, field & _window(field, random), field & _window(field, random)
        whole, *crops = (_retina(pixels, view, across, known.get(path.stem, {})) for view in views)
        examples += [whole, whole, *crops]  # whole views are drawn as often as crops
    return examples


def _window(field: Bools, random: np.random.Generator) -> Bools:
    """A crop as a user might make it, which can leave out the disc, the fovea or both."""
    window = np.zeros_like(field)
    sides = []
    for side, least in zip(field_box(field), (0.6, 0.35), strict=True):
        length = int((side.stop - side.start) * random.uniform(least, least + 0.4))
        start = random.choice([side.start, side.stop - length])
        sides.append(slice(start, start + length))
    window[tuple(sides)] = True
    return window


def _retina(pixels: Array, field: Bools, across: int, marks: dict[str, float]) -> Array:
    frame, planes = blank_example(pixels, field, LANDMARKS)
    rows, cols = np.indices(planes.shape[1:]) * frame.scale + np.reshape(frame.origin, (2, 1, 1))
    targets, weights = planes[TARGETS], planes[WEIGHTS]
    targets[2], weights[2] = 255, planes[FIELD][0]

    def spot(distance: Array, radius: float) -> Array:
        return 255 * np.clip((radius - distance) / frame.scale + 0.5, 0, 1)

    if "row" in marks:
        to_disc = np.hypot(rows - marks["row"], cols - marks["col"])
        least, most = marks.get("radius", 0.045 * across), marks.get("radius", 0.1 * across)
        targets[0], weights[0] = spot(to_disc, least), 255 * ((to_disc <= least) | (to_disc > most))
        weights[1] = 255 * (to_disc < 2.5 * most)
    if np.isfinite(marks.get("fovea_row", np.nan)):
        to_fovea = np.hypot(rows - marks["fovea_row"], cols - marks["fovea_col"])
        targets[1], weights[1] = spot(to_fovea, FOVEA_RADIUS * across), 255
    weights[2] //= 8  # the easy map, and by far the largest
    return planes


def _not_retina(pixels: Array, field: Bools) -> Array:
    _, planes = blank_example(pixels, field, LANDMARKS)
    planes[WEIGHTS] = planes[FIELD] // 8
    return planes


def _other_pictures(random: np.random.Generator, count: int) -> Iterator[tuple[Array, Bools]]:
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

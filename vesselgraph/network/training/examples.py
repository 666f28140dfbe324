"""Training examples: a user's folders as stacks of 8-bit planes at the working scale."""

from pathlib import Path

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.frame import Frame
from vesselgraph.imaging.images import SUFFIXES, read_image
from vesselgraph.imaging.labels import read_labels
from vesselgraph.network.design import Design

# The planes of an example. An unlabelled one has no weight anywhere.
PICTURE, FIELD, TARGETS, WEIGHTS, CENTRELINES = (
    slice(0, 3),
    slice(3, 4),
    slice(4, 7),
    slice(7, 10),
    slice(10, 11),
)
OVERSAMPLING = 1.25  # examples are kept finer than the working scale, since turning them blurs
_LEAST_WIDTH_PX = 1.2  # at the working scale; a finer line would be learnt as a broken one


def find_pairs(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each file in `folder/images` with its namesake in `folder/av`, or with None if no `av`."""
    images, labels = _by_stem(folder / "images"), _by_stem(folder / "av")
    if not images:
        raise VesselGraphError(
            f"no images in {folder / 'images'}: a training folder holds images/ and av/"
        )
    if (folder / "av").is_dir() and (lonely := images.keys() ^ labels.keys()):
        raise VesselGraphError(
            f"{folder}: images/ and av/ are matched by name, and these have no partner: "
            + ", ".join(sorted(lonely))
        )
    return [(path, labels.get(stem)) for stem, path in images.items()]


def read_example(image: Path, label: Path | None, design: Design, scheme: str = "auto") -> Array:
    """The planes of one image and its artery/vein labels."""
    pixels = read_image(image).pixels
    field = find_field(pixels)
    if not field.any():
        raise VesselGraphError(f"{image} is blank")
    frame, planes = blank_example(pixels, field, design)
    if label is not None:
        maps = read_labels(label, scheme=scheme)
        if maps.shape != field.shape:
            raise VesselGraphError(f"{label} has shape {maps.shape}, and its image {field.shape}")
        if not maps.vessels.any():
            raise VesselGraphError(f"{label} marks no vessel")
        _add_labels(planes, maps, frame)
    return planes


def blank_example(pixels: Array, field: Bools, design: Design) -> tuple[Frame, Array]:
    """The frame of a picture, and its planes with no labels yet."""
    margin = round(design.margin_px * OVERSAMPLING)
    frame = Frame.around(field, design.field_px * OVERSAMPLING, margin)
    picture = np.atleast_3d(frame.resample(pixels))
    planes = np.zeros((CENTRELINES.stop, *picture.shape[:2]), np.uint8)
    planes[PICTURE], planes[FIELD] = np.moveaxis(picture, 2, 0), frame.resample(field)
    return frame, planes


def _add_labels(planes: Array, maps: VesselMaps, frame: Frame) -> None:
    from skimage.morphology import skeletonize

    uncertain = maps.vessels & ~maps.artery & ~maps.vein
    gain = max(_LEAST_WIDTH_PX * OVERSAMPLING * frame.scale, 1)
    lines = [frame.resample(skeletonize(mask)) for mask in (maps.artery, maps.vein, uncertain)]
    lines = [cv2.convertScaleAbs(line, alpha=gain) for line in (*lines[:2], np.max(lines, axis=0))]
    masks = [frame.resample(mask) for mask in (maps.artery, maps.vein, maps.vessels)]
    planes[TARGETS], planes[CENTRELINES] = np.maximum(masks, lines), lines[2]
    weights = np.repeat(planes[FIELD], 3, axis=0)
    if uncertain.sum() == maps.vessels.sum():  # a plain vessel mask says nothing of the classes
        weights[:2] = 0
    weights[:2, frame.resample(uncertain) > 0] = 0
    artery, vein, vessels = planes[TARGETS] > 96
    if not maps.crossings.any():
        # Such labels give a crossing to the upper vessel alone: the lower may run on beneath it.
        reach = np.ones((max(vessels.shape) // 100 | 1,) * 2, np.uint8)
        weights[0, vein & (cv2.dilate(artery.view(np.uint8), reach) > 0)] = 0
        weights[1, artery & (cv2.dilate(vein.view(np.uint8), reach) > 0)] = 0
    planes[WEIGHTS] = weights


def _by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in SUFFIXES and found.setdefault(path.stem, path) != path:
            raise VesselGraphError(f"{path} and {found[path.stem]} have the same name")
    return found

"""Training examples: a user's folders as 8-bit pictures and labels at the working scale."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.frame import Frame
from vesselgraph.imaging.images import SUFFIXES, read_image
from vesselgraph.imaging.labels import Scheme, read_labels

OVERSAMPLING = 1.25  # examples are kept finer than the working scale, since turning them blurs
_LEAST_WIDTH_PX = 1.2  # at the working scale; a finer line would be learnt as a broken one


class Example(NamedTuple):
    """8-bit images of one size, with their channels last."""

    picture: Array  # red, green and blue
    targets: Array  # artery, vein, vessels, and the centrelines of all
    weights: Array  # of artery, vein and vessels, and the field of view


def find_pairs(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each file in `folder/images` with its namesake in `folder/av`, or with None if no `av`."""
    images, labels = _by_stem(folder / "images"), _by_stem(folder / "av")
    if not images:
        raise VesselGraphError(
            f"no images in {folder / 'images'}: a training folder holds images/ and av/"
        )
    if not (folder / "av").is_dir():
        if others := sorted(p.name for p in folder.iterdir() if _holds_namesakes(p, images)):
            raise VesselGraphError(
                f"{folder} has no av/, but {others[0]}/ looks like its labels: rename it to av/, "
                "or move it away to have the starting weights label the images"
            )
    elif lonely := images.keys() ^ labels.keys():
        raise VesselGraphError(
            f"{folder}: images/ and av/ are matched by name, and these have no partner: "
            + ", ".join(sorted(lonely))
        )
    return [(path, labels.get(stem)) for stem, path in images.items()]


def read_picture(image: Path) -> tuple[Array, Bools]:
    """The pixels of a file, and their field of view."""
    pixels = read_image(image).pixels
    field = find_field(pixels)
    if not field.any():
        raise VesselGraphError(f"{image} is blank")
    return pixels, field


def make_example(
    pixels: Array, field: Bools, field_px: float, label: Path | None, scheme: Scheme = "auto"
) -> Example:
    """A picture whose field spans `field_px` at the working scale. With no label, nothing in it
    has weight."""
    frame = Frame.around(field, field_px * OVERSAMPLING)
    picture, inside = frame.resample(pixels), frame.resample(field)
    targets, weights = np.zeros((2, 4, *inside.shape), np.uint8)
    weights[3] = inside
    if label is not None:
        maps = read_labels(label, scheme=scheme)
        if maps.shape != field.shape:
            raise VesselGraphError(f"{label} has shape {maps.shape}, and its image {field.shape}")
        if not maps.vessels.any():
            raise VesselGraphError(f"{label} marks no vessel")
        targets[:] = _targets(maps, frame)
        weights[:3] = inside * _is_known(maps, frame, targets)
    rgb = picture if picture.ndim == 3 else cv2.merge([picture] * 3)
    return Example(rgb, np.dstack(list(targets)), np.dstack(list(weights)))


def _targets(maps: VesselMaps, frame: Frame) -> list[Array]:
    from skimage.morphology import skeletonize

    uncertain = maps.vessels & ~maps.artery & ~maps.vein
    gain = max(_LEAST_WIDTH_PX * OVERSAMPLING * frame.scale, 1)
    lines = [frame.resample(skeletonize(mask)) for mask in (maps.artery, maps.vein, uncertain)]
    lines = [cv2.convertScaleAbs(line, alpha=gain) for line in (*lines[:2], np.max(lines, axis=0))]
    masks = [frame.resample(mask) for mask in (maps.artery, maps.vein, maps.vessels)]
    return [*np.maximum(masks, lines), lines[2]]


def _is_known(maps: VesselMaps, frame: Frame, targets: Array) -> Bools:
    """Where the labels say whether there is an artery, a vein, and a vessel."""
    known = np.ones((3, *targets.shape[1:]), bool)
    classed = maps.artery | maps.vein
    known[:2] = classed.any()  # a plain vessel mask says nothing of the classes
    known[:2, frame.resample(maps.vessels & ~classed) > 0] = False
    if not maps.crossings.any():
        # Such labels give a crossing to the upper vessel alone: the lower may run on beneath it.
        artery, vein = targets[:2] > 96
        reach = np.ones((max(artery.shape) // 100 | 1,) * 2, np.uint8)
        known[0, vein & (cv2.dilate(artery.view(np.uint8), reach) > 0)] = False
        known[1, artery & (cv2.dilate(vein.view(np.uint8), reach) > 0)] = False
    return known


def _holds_namesakes(folder: Path, images: dict[str, Path]) -> bool:
    """Whether a folder beside the images has a file for one of them, as labels would."""
    return folder.name not in ("images", "fov") and any(
        path.stem.startswith(tuple(images)) for path in folder.glob("[!.]*")
    )


def _by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in SUFFIXES and found.setdefault(path.stem, path) != path:
            raise VesselGraphError(f"{path} and {found[path.stem]} have the same name")
    return found

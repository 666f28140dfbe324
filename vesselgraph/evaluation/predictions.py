"""Predictions as networks give them: softmaxes, logits, `.npz` files and smaller sizes."""

import zipfile
import zlib
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy.special import expit, softmax

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.imaging.images import MAX_PIXELS, decode
from vesselgraph.imaging.labels import Scheme, UnclearLabels, binarise, read_maps

PredictedScheme = Scheme | Literal["softmax"]
ARRAY_SUFFIXES = (".npy", ".npz")

_MOST_CHANNELS = 4
_MOST_BYTES = MAX_PIXELS * _MOST_CHANNELS * 4  # of single precision, once unpacked
_SUM_TOLERANCE = 0.02  # a softmax sums to one within this, also in half precision or in 8 bits
# On the background, sigmoids' logits are all below this. A softmax's highest is about 0 or more.
_SIGMOID_BACKGROUND = -1.0
_NAMED_MAPS = ("artery", "vein", "vessels")


class Prediction(NamedTuple):
    """Maps and their masks, with what a reader of the scores should know of how they were read."""

    maps: VesselMaps
    masks: VesselMaps
    notes: list[str]


def read_prediction(
    path: Path,
    shape: tuple[int, int] | None = None,
    *,
    scheme: PredictedScheme = "auto",
    logits: bool = False,
) -> Prediction:
    """Read a label image or an array, and enlarge it to `shape` if it is a smaller copy of that."""
    values, notes = None, []
    if path.suffix.lower() in ARRAY_SUFFIXES:
        values, are_named = _read_array(path)
        scheme = "channels" if are_named and scheme == "auto" else scheme
        if logits and values.dtype.kind == "f" and (values.min() < 0 or values.max() > 1):
            scheme = _scheme_of_logits(values, path) if scheme == "auto" else scheme
            values = softmax(values, axis=-1) if scheme == "softmax" else expit(values)
            notes.append("logits")
        elif values.min() < -1 and np.median(abs(values)) > 0.1:  # no overshoot of a resized map
            raise VesselGraphError(f"{path} has negative values: for logits, give --logits")
        scheme = _scheme_of_array(values) if scheme == "auto" else scheme
    if scheme == "softmax":
        chances = _checked_softmax(decode(path).pixels if values is None else values, path)
        found = chances.shape[:2]
        maps, masks = _from_softmax(_enlarged(chances, shape))
        notes.append("softmax")
    else:
        maps = _read_maps(values, scheme, path)
        found = maps.shape
        maps = VesselMaps(*(_enlarged(plane, shape) for plane in vars(maps).values()))
        masks = binarise(maps)
    if found != maps.shape:
        notes.append(f"resampled from {found[0]}×{found[1]} to {maps.shape[0]}×{maps.shape[1]}")
    return Prediction(maps, masks, notes)


def _read_array(path: Path) -> tuple[Array, bool]:
    """The values with any channels last, and whether the file named them as our three maps."""
    try:
        if path.suffix.lower() == ".npy":
            arrays = {"": np.load(path, mmap_mode="r")}
        else:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                    raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels")
            with np.load(path) as stored:
                arrays = {name: stored[name] for name in stored}
        pictures = {name: x.squeeze() for name, x in arrays.items() if np.squeeze(x).ndim > 1}
        are_named = {"artery", "vein"} <= pictures.keys()
        if are_named:
            values = np.dstack([pictures[name] for name in _NAMED_MAPS if name in pictures])
        elif len(pictures) == 1:
            (values,) = pictures.values()
        else:
            raise ValueError("it needs one array of rows and columns, or `artery` and `vein`")
        if values.ndim == 3 and values.shape[0] <= _MOST_CHANNELS < values.shape[2]:
            values = np.moveaxis(values, 0, 2)
        has_layout = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= _MOST_CHANNELS)
        if not (has_layout and values.size and values.dtype.kind in "buif"):
            raise ValueError(f"it needs numbers in up to four channels, not shape {values.shape}")
        if values.shape[0] * values.shape[1] > MAX_PIXELS:
            raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels")
        if np.isnan(values).any():
            raise ValueError("it holds NaN")
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise VesselGraphError(f"cannot read {path}: {error}") from error
    return np.array(values, np.float32 if values.dtype.kind == "f" else None), are_named


def _scheme_of_logits(values: Array, path: Path) -> PredictedScheme:
    """Most pixels are background, and the two kinds of output say so differently."""
    if values.ndim == 2:
        return "probability"
    if np.median(values.max(axis=2)) < _SIGMOID_BACKGROUND:
        return "channels"
    if np.median(softmax(values, axis=2)[..., 0]) > 0.5:
        return "softmax"
    raise UnclearLabels(
        f"{path}: cannot tell whether these logits are for a softmax with the background first, "
        "or for sigmoids. Set the scheme to softmax or channels"
    )


def _scheme_of_array(values: Array) -> PredictedScheme:
    if values.ndim == 2 or values.max() > 1:
        return "auto"
    if _sums_to(values, 1):
        return "softmax"
    if values.shape[2] != 3:
        return "channels" if values.shape[2] == 2 else "auto"
    # A network's third map holds the other two, whereas a picture's red lies apart from its blue.
    classed, vessels = values[..., :2].max(axis=2) > 0.5, values[..., 2] > 0.5
    is_nested = np.count_nonzero(classed & vessels) >= np.count_nonzero(classed & ~vessels)
    is_grey = (values == values[..., :1]).all()
    are_chances = ((values > 0) & (values < 1)).any()
    return "channels" if are_chances and is_nested and not is_grey else "auto"


def _sums_to(values: Array, whole: float) -> bool:
    """Also where a network's output was blanked outside the field of view."""
    sums = values.sum(axis=2, dtype=np.float32) / whole
    is_one = abs(sums - 1) <= _SUM_TOLERANCE
    return bool(is_one.mean() > 0.5 and (is_one | (sums == 0)).all())


def _checked_softmax(values: Array, path: Path) -> Array:
    whole = np.iinfo(values.dtype).max if values.dtype.kind == "u" and values.max() > 1 else 1
    if values.ndim != 3 or not _sums_to(values, whole):
        raise VesselGraphError(f"{path} is no softmax: it needs channels that sum to one")
    return values.astype(np.float32) / np.float32(whole)


def _from_softmax(chances: Array) -> tuple[VesselMaps, VesselMaps]:
    """Of background and vessel, or of background, artery, vein and perhaps crossing.

    The masks go by the likeliest class, as the index image that a user would save does.
    """
    likeliest = chances.argmax(axis=2)
    classes = np.moveaxis(chances, 2, 0)[1:]
    vessels = classes.sum(axis=0).clip(0, 1)
    if len(classes) == 1:
        none = np.zeros_like(vessels)
        return VesselMaps(none, none, vessels), read_maps(likeliest, scheme="mask")
    artery, vein = (classes[:2] + classes[2:].sum(axis=0)).clip(0, 1)
    return VesselMaps(artery, vein, vessels), read_maps(likeliest, scheme="index")


def _read_maps(values: Array | None, scheme: Scheme, path: Path) -> VesselMaps:
    if values is None:
        return read_maps(path, scheme=scheme)
    if scheme == "channels" and values.shape[2:] == (2,):
        values = np.dstack((values, values.max(axis=2)))
    try:
        return read_maps(values, scheme=scheme)
    except VesselGraphError as error:
        raise type(error)(f"{path}: {error}") from None


def _enlarged(values: Array, shape: tuple[int, int] | None) -> Array:
    """Masks by the nearest pixel, which neither joins nor cuts, and probabilities bilinearly."""
    rows, cols = values.shape[:2]
    if shape is None or (rows, cols) == shape:
        return values
    # Each side may have been rounded by up to a pixel.
    if rows > shape[0] or cols > shape[1] or abs(rows * shape[1] - cols * shape[0]) > max(shape):
        raise VesselGraphError(
            f"its shape {(rows, cols)} is not the reference's {shape}, nor a smaller one of the "
            "same proportions: undo any cropping, padding or stretching"
        )
    if values.dtype == bool:
        exact = cv2.INTER_NEAREST_EXACT
        return cv2.resize(values.view(np.uint8), shape[::-1], interpolation=exact) > 0
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_LINEAR).clip(0, 1)

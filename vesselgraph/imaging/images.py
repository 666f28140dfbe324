"""Reading pictures from files and arrays."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.scene import Eye
from vesselgraph.imaging.aperture import field_box, find_field
from vesselgraph.imaging.bitmaps import FORMATS, TOO_LARGE, check_size, decode_bitmap, from_pillow
from vesselgraph.imaging.bitmaps import MAX_PIXELS as MAX_PIXELS
from vesselgraph.imaging.dicom import Decoded, decode_dicom
from vesselgraph.imaging.dicom import is_dicom as is_dicom

SUFFIXES = frozenset(
    {".bmp", ".dcm", ".dicom", ".gif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm"}
    | {".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)

_DEPTHS = (8, 10, 12, 14, 16)
_HOT = 1.5  # of the range: a pixel beyond this is a fault, and takes its neighbours' value
_WIDEST_FIELD_UM = 22_000  # 60° in a long eye


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, with the pixel size and the eye where the file (DICOM) states them."""

    pixels: Array
    um_per_px: float | None = None
    eye: Eye | None = None

    def __array__(
        self, dtype: np.dtype[np.generic] | None = None, copy: bool | None = None
    ) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)


ImageSource = str | os.PathLike[str] | Array | Image.Image | Picture


def read_image(source: ImageSource) -> Picture:
    """Read a file or an array as upright uint8 pixels: HxWx3 RGB, or HxW if the picture is grey.

    Integers have the depth that DICOM states, or else the smallest of 8, 10, 12, 14 or 16 bits
    that holds all but hot pixels. Floats run from 0 to 1 or else like integers. Fully transparent
    pixels turn black. A grey picture saved as RGB, in one channel of it or in green, is grey.

    Parameters
    ----------
    source : path, array, PIL image or Picture
        JPEG, PNG, TIFF, BMP, GIF, PPM, WebP, JPEG 2000 or DICOM; an array has its channels
        last.

    Returns
    -------
    Picture
        `.pixels`, with `.um_per_px` and `.eye` where a DICOM file states them. It serves wherever
        an image is asked for.

    Raises
    ------
    VesselGraphError
        If the file is unreadable, has several frames, or has over 100 megapixels.

    Examples
    --------
    >>> read_image(np.full((4, 6), 0.5)).pixels[0].tolist()
    [128, 128, 128, 128, 128, 128]
    """
    if isinstance(source, Picture):
        return replace(source, pixels=_standardise(source.pixels))
    if not isinstance(source, str | os.PathLike):
        array = from_pillow(source) if isinstance(source, Image.Image) else np.asarray(source)
        return Picture(_standardise(array))
    values, bits, um_per_px, eye = decode(source)
    try:
        pixels = _standardise(values, bits)
    except VesselGraphError as error:
        raise VesselGraphError(f"cannot read {source}: {error}") from None
    return Picture(
        pixels, um_per_px if um_per_px and _fits_an_eye(pixels, um_per_px) else None, eye
    )


def decode(path: str | os.PathLike[str]) -> Decoded:
    """Decode a file with its values untouched: HxW, or HxWxC for grey+alpha, RGB and RGBA.

    The content decides the format, not the name. A palette is looked up and EXIF rotation applied.
    A file of more than `MAX_PIXELS` is refused from its header.
    """
    file = Path(path)
    try:
        return decode_dicom(file) if is_dicom(file) else Decoded(decode_bitmap(file))
    except UnidentifiedImageError:
        cause = f"it is damaged, or not one of {', '.join(FORMATS)} or DICOM"
    except Image.DecompressionBombError:
        cause = TOO_LARGE
    except MemoryError:
        raise
    except Exception as error:  # decoders raise anything at all on a damaged file
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
    raise VesselGraphError(f"cannot read {path}: {cause}")


def only_channel(rgb: Array) -> int | None:
    """The channel that holds all of a monochrome picture, or None for one in colour.

    Black and white borders are left aside, and a caption may have colour.
    """
    step = max(1, min(rgb.shape[:2]) // 100)
    sample = cv2.split(np.ascontiguousarray(rgb[::step, ::step]))
    shown = (np.maximum.reduce(sample) > 16) & (np.minimum.reduce(sample) < 240)
    if not shown.any():
        return 1
    content = np.array([channel[shown] for channel in sample])
    red, green, blue = levels = content.mean(axis=1)
    if green > 3 * max(red, blue):  # red-free, and tinted: no retina is this green
        return 1
    used = np.flatnonzero(levels > 0.02 * levels.max())
    if np.mean(np.ptp(content[used], axis=0) > 3) > 0.02:
        return None
    if 1 in used:
        return 1
    return int(used[0]) if shown.mean() > 0.25 else None  # a few red marks are no picture


def _fits_an_eye(pixels: Array, um_per_px: float) -> bool:
    """A spacing that makes the field larger than a retina's is that of a print or a scan."""
    if max(pixels.shape) * um_per_px <= _WIDEST_FIELD_UM:
        return True
    width_px = max(side.stop - side.start for side in field_box(find_field(pixels)))
    return bool(width_px * um_per_px <= _WIDEST_FIELD_UM)


def _standardise(array: Array, bits: int | None = None) -> Array:
    if array.dtype.kind not in "uif":
        raise VesselGraphError(f"an image must hold integers or floats, not {array.dtype}")
    if array.ndim not in (2, 3) or array.size == 0 or (array.ndim == 3 and array.shape[2] > 4):
        raise VesselGraphError(
            f"an image must be height × width, with up to 4 channels last, not {array.shape}"
        )
    check_size(*array.shape[:2])
    channels = np.atleast_3d(array)
    has_alpha = channels.shape[2] in (2, 4)
    pixels = _to_bytes(channels[..., :-1] if has_alpha else channels, bits)
    # Some programs leave an unused alpha channel all zero.
    if has_alpha and (opaque := channels[..., -1:] != 0).any():
        pixels = pixels * opaque
    channel = 0 if pixels.shape[2] == 1 else only_channel(pixels)
    return np.ascontiguousarray(pixels if channel is None else pixels[..., channel])


def _to_bytes(array: Array, bits: int | None) -> Array:
    if array.dtype == np.uint8:
        return array
    if not np.isfinite(array).all():
        raise VesselGraphError("the image holds NaN or infinite values")
    values = array.astype(np.float32, order="C")
    typical = cv2.medianBlur(values, 3)  # without hot and dead pixels
    low, high = float(typical.min()), float(typical.max())
    # Interpolation overshoots a little; a standardised image is negative by far more.
    if low < -0.2 * high or high >= 2**16:
        raise VesselGraphError(
            f"pixel values run from {low:g} to {high:g}; expected 0 to 1, 255 or 65535"
        )
    if array.dtype.kind == "f" and high < 300:
        step = 1 / 255 if high < 2 else 1
        values += step / 2  # to the nearest level
    else:
        # Ophthalmic DICOM has to state 16 bits, also for a camera that fills only 12.
        if bits is None or (bits > 14 and high < 2**bits / 8):
            bits = next(depth for depth in _DEPTHS if high < 2**depth)
        step = 2 ** (bits - 8)
    np.copyto(values, typical.reshape(values.shape), where=values > max(high, 256 * step) * _HOT)
    result: Array = (values / step).clip(0, 255).astype(np.uint8)
    return result

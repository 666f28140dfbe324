"""Reading pictures from files and arrays."""

import os
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.scene import Eye

MAX_PIXELS = 100_000_000
SUFFIXES = frozenset(
    {".bmp", ".dcm", ".dicom", ".gif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm"}
    | {".j2k", ".jfif", ".jpe", ".ppm", ".tif", ".tiff", ".webp"}
)

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")
_TOO_LARGE = f"it is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_SEVERAL_FRAMES = "it holds several frames; save each as a file of its own"
# libjpeg's words for lost data. A few bytes of padding are a habit of some cameras.
_JPEG_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST|\d{3} extraneous", re.I)
_WIDE_FIELD_CLASSES = ("1.2.840.10008.5.1.4.1.1.77.1.5.5", "1.2.840.10008.5.1.4.1.1.77.1.5.6")
_ULTRA_WIDE_DEG = 100


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, with the pixel size and the eye where the file (DICOM) states them."""

    pixels: Array
    um_per_px: float | None = None
    eye: Eye | None = None


ImageSource = str | os.PathLike[str] | Array | Image.Image | Picture


def read_image(source: ImageSource) -> Picture:
    """Read a file or an array as upright uint8 pixels: HxWx3 RGB, or HxW if the picture is grey.

    Integers are taken to have the smallest of 8, 10, 12, 14 or 16 bits that holds them, and floats
    to run from 0 to 1 or else like integers. Fully transparent pixels turn black. A grey picture
    saved as RGB is grey.

    Parameters
    ----------
    source : path, array or PIL image
        JPEG, PNG, TIFF, BMP, GIF, PPM, WebP, JPEG 2000 or DICOM; an array has its channels
        last.

    Returns
    -------
    Picture
        `.pixels`, with `.um_per_px` and `.eye` where a DICOM file states them.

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
        array = _from_pillow(source) if isinstance(source, Image.Image) else np.asarray(source)
        return Picture(_standardise(array))
    picture = decode(source)
    try:
        return replace(picture, pixels=_standardise(picture.pixels))
    except VesselGraphError as error:
        raise VesselGraphError(f"cannot read {source}: {error}") from None


def decode(path: str | os.PathLike[str]) -> Picture:
    """Decode a file with its values untouched: HxW, or HxWxC for grey+alpha, RGB and RGBA.

    The content decides the format, not the name. A palette is looked up and EXIF rotation applied.
    A file of more than `MAX_PIXELS` is refused from its header.
    """
    file = Path(path)
    try:
        # Decoders' warnings quote metadata, which can name a patient.
        with warnings.catch_warnings(action="ignore"):
            return _decode_dicom(file) if is_dicom(file) else Picture(_decode_bitmap(file))
    except UnidentifiedImageError:
        cause = f"it is damaged, or not one of {', '.join(_FORMATS)} or DICOM"
    except Image.DecompressionBombError:
        cause = _TOO_LARGE
    except MemoryError:
        raise
    except Exception as error:  # decoders raise anything at all on a damaged file
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
    raise VesselGraphError(f"cannot read {path}: {cause}")


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise VesselGraphError(f"{_TOO_LARGE} ({width} × {height})")


def _decode_bitmap(path: Path) -> Array:
    with Image.open(path, formats=_FORMATS) as image:
        size = image.size
        _check_size(image.height, image.width)
        # Smaller further frames are previews, and so are those of a camera's JPEG.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            image.seek(1)
            if image.size == size:
                raise VesselGraphError(_SEVERAL_FRAMES)
            image.seek(0)
        if _is_deep_colour(image):
            return _decode_deep_colour(path, image)
        if image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L"):
            pixels = _decode_jpeg(path, image.mode)
            if pixels is not None and image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
                return pixels
        ImageOps.exif_transpose(image, in_place=True)
        return _from_pillow(image)


def _decode_jpeg(path: Path, mode: str) -> Array | None:
    """Decode strictly, as Pillow paints over damage. None if the file has a harmless quirk."""
    try:
        pixels: Array = simplejpeg.decode_jpeg(path.read_bytes(), "GRAY" if mode == "L" else mode)
    except ValueError as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise
        return None
    return pixels[..., 0] if mode == "L" else pixels


def _decode_deep_colour(path: Path, image: Any) -> Array:
    """Pillow keeps only the high byte of colour, which leaves 4 bits of a 12-bit camera's."""
    if image.format == "TIFF" and image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:
        import tifffile  # OpenCV scrambles separate planes

        return np.moveaxis(tifffile.imread(path, key=0), 0, -1)
    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise VesselGraphError("its pixel data is damaged")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _is_deep_colour(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.tag_v2[ExifTags.Base.BitsPerSample]) > 8)
    if image.format == "PPM":
        return bool(image.tile[0][0] == "ppm" and image.tile[0][3][-1] > 255)
    return image.format == "PNG" and ";16" in image.tile[0][3]


def _from_pillow(image: Image.Image) -> Array:
    if image.mode in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV", "RGBX"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image.convert("L") if image.mode == "1" else image)


def _decode_dicom(path: Path) -> Picture:
    import pydicom
    from pydicom.pixels.processing import apply_color_lut

    dataset = pydicom.dcmread(path, defer_size="1 MB")
    if "Rows" not in dataset:
        raise VesselGraphError("this DICOM file holds no image")
    _check_size(dataset.Rows, dataset.Columns)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise VesselGraphError(_SEVERAL_FRAMES)
    field_deg = float(dataset.get("HorizontalFieldOfView") or 0)
    if dataset.get("SOPClassUID") in _WIDE_FIELD_CLASSES or field_deg >= _ULTRA_WIDE_DEG:
        raise VesselGraphError("it is an ultra-wide-field image, whose scale varies across it")
    pixels = dataset.pixel_array  # YBR arrives as RGB
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = (2**dataset.BitsStored - 1) - pixels
    elif dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
    side = dataset.get("ImageLaterality") or dataset.get("Laterality")
    eyes: dict[str, Eye] = {"L": "left", "R": "right"}
    return Picture(pixels, _dicom_pixel_size(dataset.get("PixelSpacing")), eyes.get(str(side)))


def _dicom_pixel_size(spacing_mm: Any) -> float | None:
    if not spacing_mm:
        return None
    sizes_um = 1000 * np.array(spacing_mm, dtype=float, ndmin=1)
    # Exporters that do not know the scale write 0 or 1 mm, or the screen's dot pitch.
    if not (sizes_um.min() > 0 and sizes_um.max() < 200):
        return None
    if sizes_um.max() > 1.01 * sizes_um.min():
        raise VesselGraphError(f"its pixels are not square (PixelSpacing is {spacing_mm} mm)")
    return round(float(sizes_um.mean()), 9)


def _standardise(array: Array) -> Array:
    if array.dtype.kind not in "uif":
        raise VesselGraphError(f"an image must hold integers or floats, not {array.dtype}")
    if array.ndim not in (2, 3) or array.size == 0 or (array.ndim == 3 and array.shape[2] > 4):
        raise VesselGraphError(
            f"an image must be height × width, with up to 4 channels last, not {array.shape}"
        )
    _check_size(*array.shape[:2])
    channels = np.atleast_3d(array)
    has_alpha = channels.shape[2] in (2, 4)
    pixels = _to_bytes(channels[..., :-1] if has_alpha else channels)
    # Some programs leave an unused alpha channel all zero.
    if has_alpha and (opaque := channels[..., -1:] != 0).any():
        pixels = pixels * opaque
    if pixels.shape[2] == 1 or _is_grey(pixels):
        pixels = pixels[..., pixels.shape[2] // 2]
    return np.ascontiguousarray(pixels)


def _to_bytes(array: Array) -> Array:
    if array.dtype == np.uint8:
        return array
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(low + high):
        raise VesselGraphError("the image holds NaN or infinite values")
    # Interpolation overshoots a little; a standardised image is negative by far more.
    if low < -0.2 * high or high >= 2**16:
        raise VesselGraphError(
            f"pixel values run from {low:g} to {high:g}; expected 0 to 1, 255 or 65535"
        )
    if array.dtype.kind == "f" and high < 300:
        scaled = np.rint(array.astype(np.float32) * (255 if high < 2 else 1))
    else:
        bits = next(bits for bits in (8, 10, 12, 14, 16) if high < 2**bits)
        scaled = array // 2 ** (bits - 8)
    result: Array = scaled.clip(0, 255).astype(np.uint8)
    return result


def _is_grey(rgb: Array) -> bool:
    """Whether next to nothing has colour, black or white borders aside. A caption may have."""
    step = max(1, min(rgb.shape[:2]) // 100)
    sample = rgb[::step, ::step]
    high, low = sample.max(axis=2), sample.min(axis=2)
    content = (high > 16) & (low < 240)
    return bool(np.count_nonzero(content & (high - low > 3)) <= 0.02 * np.count_nonzero(content))

"""Image files to their stored values, upright. Each format goes to a library that reads it all."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError

MAX_PIXELS = 100_000_000
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")
TOO_LARGE = f"it is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
SEVERAL_FRAMES = "it holds several frames; save each as a file of its own"

# libjpeg's words for lost data. A few bytes of padding are a habit of some cameras.
_JPEG_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST|\d{3} extraneous", re.I)
_TURNS: dict[int, Callable[[Array], Array]] = {  # by EXIF orientation
    2: np.fliplr,
    3: lambda stored: np.rot90(stored, 2),
    4: np.flipud,
    5: lambda stored: stored.swapaxes(0, 1),
    6: lambda stored: np.rot90(stored, -1),
    7: lambda stored: np.rot90(stored, 2).swapaxes(0, 1),
    8: np.rot90,
}

# Its warnings quote tags, which can name a patient. Without a handler they would be printed.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def decode_bitmap(path: Path) -> Array:
    """The values of any file but DICOM: HxW, or HxWxC for grey+alpha, RGB and RGBA."""
    with path.open("rb") as file:
        is_tiff = file.read(4) in TiffImagePlugin.PREFIXES
    if is_tiff and (samples := _decode_tiff(path)) is not None:
        return samples
    with Image.open(path, formats=FORMATS) as image:
        size = image.size
        check_size(image.height, image.width)
        # Smaller further frames are previews, and so are those of a camera's JPEG.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            image.seek(1)
            if image.size == size:
                raise VesselGraphError(SEVERAL_FRAMES)
            image.seek(0)
        pixels = _decode_better_than_pillow(path, image)
        if pixels is None:
            return from_pillow(image)
        return _upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))


def from_pillow(image: Image.Image) -> Array:
    """The upright values of a Pillow image, with its palette looked up."""
    image = ImageOps.exif_transpose(image)
    if image.mode in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV", "RGBX"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image.convert("L") if image.mode == "1" else image)


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise VesselGraphError(f"{TOO_LARGE} ({width} × {height})")


def decode_jpeg(stream: bytes, *, is_grey: bool) -> Array | None:
    """Decode strictly, as Pillow paints over damage. None if the stream has a harmless quirk."""
    try:
        pixels: Array = simplejpeg.decode_jpeg(stream, "GRAY" if is_grey else "RGB")
    except ValueError as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise
        return None
    return pixels[..., 0] if is_grey else pixels


def _upright(stored: Array, orientation: int) -> Array:
    return _TURNS[orientation](stored) if orientation in _TURNS else stored


def _decode_better_than_pillow(path: Path, image: Image.Image) -> Array | None:
    """Pillow keeps only the high byte of colour, which leaves 4 bits of a 12-bit camera's."""
    if image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L"):
        return decode_jpeg(path.read_bytes(), is_grey=image.mode == "L")
    if image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK"):
        import imagecodecs

        return np.asarray(imagecodecs.jpeg2k_decode(path.read_bytes()))
    if not _is_deep_colour(image):
        return None
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    bgr = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if bgr is None:
        raise VesselGraphError("its pixel data is damaged")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _is_deep_colour(image: Image.Image) -> bool:
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "PPM"):
        return False
    codec, _, _, arguments = image.tile[0]  # type: ignore[attr-defined]
    return bool(
        ";16" in arguments if image.format == "PNG" else codec == "ppm" and arguments[-1] > 255
    )


def _decode_tiff(path: Path) -> Array | None:
    """Grey or RGB samples of any depth and layout. None for other colours, which Pillow knows."""
    import tifffile

    kinds = tifffile.PHOTOMETRIC
    with tifffile.TiffFile(path) as tiff:
        if not tiff.pages:
            raise VesselGraphError("this TIFF file holds no image")
        page = tiff.pages.first
        is_plain = page.photometric in (kinds.RGB, kinds.MINISBLACK, kinds.MINISWHITE)
        if not is_plain or page.bitspersample < 8:
            return None
        check_size(page.imagelength, page.imagewidth)
        has_twin = len(tiff.pages) > 1 and tiff.pages[1].shape == page.shape
        if has_twin or page.imagedepth > 1 or page.samplesperpixel > 4:
            raise VesselGraphError(SEVERAL_FRAMES)
        samples: Array = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        if page.photometric == kinds.MINISWHITE:
            samples = (1 if samples.dtype.kind == "f" else 2**page.bitspersample - 1) - samples
        return _upright(samples, page.tags.valueof("Orientation", 1))

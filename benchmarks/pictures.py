"""One photograph as users hand it in: framed, cropped, and in many kinds of file."""

from collections.abc import Callable
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom.encaps import encapsulate

from vesselgraph.arrays import Array
from vesselgraph.graph.optic_disc import Disc

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
_ORIENTATION = 274


def rgb(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def jpeg(pixels: Array, quality: int = 95) -> Array:
    return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), quality))


def framed(pixels: Array, colour: tuple[int, int, int], *margins: int) -> Array:
    """With margins at the top, bottom, left and right."""
    return cv2.copyMakeBorder(rgb(pixels), *margins, cv2.BORDER_CONSTANT, value=colour)


def write(picture: Array, text: str, row: float, col: float, height: float, colour) -> None:
    cv2.putText(
        picture, text, (int(col), int(row)), 0, height / 25, colour, max(1, int(height / 10))
    )


def captioned(pixels: Array) -> Array:
    """Above a white bar with two lines of text."""
    rows, line = len(pixels), len(pixels) // 30
    picture = framed(pixels, WHITE, 0, 4 * line, 0, 0)
    write(picture, "Figure 2. Colour fundus photograph", rows + 1.5 * line, 4, line, BLACK)
    write(picture, "OD  45 deg  2021-03-04  10:32", rows + 3.2 * line, 4, line, BLACK)
    return picture


def labelled(pixels: Array) -> Array:
    """With a white label in one corner of the surround, and text in another."""
    picture, (rows, cols) = rgb(pixels).copy(), pixels.shape[:2]
    picture[: rows // 14, : cols // 5] = WHITE
    write(picture, "ID 0042", rows // 20, 4, rows // 34, BLACK)
    write(picture, "OD 45", rows - 6, 4, rows // 30, WHITE)
    return picture


def screenshot(pixels: Array, window: tuple[int, int, int] = (236, 236, 236)) -> Array:
    """In a viewer with a blue title bar, a menu, and a panel of text and thumbnails."""
    rows, line = len(pixels), len(pixels) // 32
    panel, thumb = rows // 3, rows // 8
    picture = framed(pixels, window, 5 * line, 2 * line, panel, line)
    ink = BLACK if window[0] > 128 else WHITE
    picture[: 2 * line] = (30, 90, 200)
    write(picture, "Fundus viewer", 1.5 * line, line, line, WHITE)
    write(picture, "File  Edit  View  Tools  Help", 3.8 * line, line, line, ink)
    for number in range(8):
        write(picture, f"Visit {number} OD", (7 + 1.6 * number) * line, line, 0.8 * line, ink)
    for top in (21 * line, 22 * line + thumb):
        picture[top : top + thumb, line : line + thumb] = cv2.resize(rgb(pixels), (thumb, thumb))
    return picture


def stretched(pixels: Array) -> Array:
    """To a square or, if it nearly is one, to 4 by 3."""
    rows, cols = pixels.shape[:2]
    return cv2.resize(pixels, (rows if cols > 1.15 * rows else 4 * cols // 3, rows))


def both_eyes(pixels: Array) -> Array:
    return np.hstack([pixels, pixels[::-1, ::-1]])


def square_crop(pixels: Array, disc: Disc, radii: float = 3.2) -> Array:
    reach = radii * disc.radius
    top, left = (max(0, round(centre - reach)) for centre in (disc.row, disc.col))
    return pixels[top : round(disc.row + reach) + 1, left : round(disc.col + reach) + 1]


def round_crop(pixels: Array, disc: Disc, radii: float = 5.0) -> Array:
    """A disc is about 6° across, so five radii around it make an aperture of 30°."""
    centre, aperture = (round(disc.col), round(disc.row)), np.zeros(pixels.shape[:2], np.uint8)
    cv2.circle(aperture, centre, round(radii * disc.radius), 1, cv2.FILLED)
    return square_crop(cv2.bitwise_and(pixels, pixels, mask=aperture), disc, radii)


def deep(pixels: Array, bits: int) -> Array:
    return pixels.astype(np.uint16) << (bits - 8)


def hot_pixel(pixels: Array, value: int) -> Array:
    changed = pixels.copy()
    changed[len(pixels) // 10, pixels.shape[1] // 2] = value
    return changed


def turned_pillow(pixels: Array) -> Image.Image:
    image = Image.fromarray(np.rot90(pixels))
    image.getexif()[_ORIENTATION] = 6
    return image


def tiff(path: Path, values: Array, **options) -> Path:
    tifffile.imwrite(path, values, **{"photometric": "rgb" if values.ndim == 3 else None} | options)
    return path


def turned_planar_tiff(path: Path, pixels: Array) -> Path:
    planes = np.moveaxis(np.rot90(deep(rgb(pixels), 16)), 2, 0)
    tags = [(_ORIENTATION, "H", 1, 6)]
    return tiff(path, planes, planarconfig="separate", compression="lzw", extratags=tags)


def saved(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path


def dicom(path: Path, values: Array, bits: int = 8, photometric: str | None = None, **tags) -> Path:
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
    dataset.PatientName = "Secret^Name"
    usual = "RGB" if values.ndim == 3 else "MONOCHROME2"
    dataset.set_pixel_data(values, photometric or usual, bits)
    for name, value in tags.items():
        setattr(dataset, name, value)
    dataset.save_as(path, enforce_file_format=True)
    return path


def compressed(path: Path, syntax: str, stream: bytes) -> Path:
    """A DICOM file with a stream in place of its pixels."""
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([stream])
    dataset.save_as(path)
    return path


def _lossless_jpeg(values: Array, bits: int) -> bytes:
    colours = "RGB" if values.ndim == 3 else "GRAY"
    options = {"colorspace": colours, "outcolorspace": colours, "bitspersample": bits}
    return imagecodecs.jpeg8_encode(values, lossless=True, **options)


LOSSLESS_CODECS: dict[str, Callable[[Array, int], bytes]] = {
    pydicom.uid.JPEGLosslessSV1: _lossless_jpeg,
    pydicom.uid.JPEGLSLossless: lambda values, _: imagecodecs.jpegls_encode(values),
    pydicom.uid.JPEG2000Lossless: lambda values, bits: imagecodecs.jpeg2k_encode(
        values, bitspersample=bits, codecformat="j2k"
    ),
}

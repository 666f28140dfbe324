"""DICOM files: their values, and what they state of the depth, the pixel size and the eye."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.scene import PLAUSIBLE_UM_PER_PX, Eye
from vesselgraph.imaging.bitmaps import SEVERAL_FRAMES, check_size, decode_jpeg

_WIDE_FIELD_CLASSES = ("1.2.840.10008.5.1.4.1.1.77.1.5.5", "1.2.840.10008.5.1.4.1.1.77.1.5.6")
_ULTRA_WIDE_DEG = 100
_SIDES: dict[str, Eye] = {"L": "left", "R": "right"}
_PRINTERS_DPI = (300, 360, 400, 600)  # coarser ones are no plausible pixel size anyway
_UM_PER_INCH = 25_400
_END_OF_JPEG = b"\xff\xd9"


class Decoded(NamedTuple):
    """A file's own values, with what it states about them."""

    pixels: Array
    bits: int | None = None
    um_per_px: float | None = None
    eye: Eye | None = None


def is_dicom(path: Path) -> bool:
    """Whether a file has DICOM's mark or, lacking a preamble, starts with an early tag."""
    with path.open("rb") as file:
        head = file.read(132)
    is_bare = head[:2] in (b"\x02\0", b"\x08\0") and head[3:4] == b"\0" and b"1.2." in head
    return head[128:] == b"DICM" or is_bare


def decode_dicom(path: Path) -> Decoded:
    """Unsigned grey or RGB values. Tags are parsed only when asked for, so no patient's is."""
    import pydicom
    from pydicom.pixels.processing import apply_color_lut

    dataset = pydicom.dcmread(path, defer_size="1 MB", force=True)
    _require_one_flat_picture(dataset)
    pixels, bits = _stored_values(dataset), int(dataset.BitsStored)
    if dataset.PixelRepresentation == 1:
        pixels, bits = _unsigned(pixels, bits)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = (2**bits - 1) - pixels
    elif dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
        bits = 8 * pixels.itemsize
    side = dataset.get("ImageLaterality") or dataset.get("Laterality")
    return Decoded(pixels, bits, _pixel_size_um(dataset), _SIDES.get(str(side)))


def _require_one_flat_picture(dataset: Any) -> None:
    if "Rows" not in dataset:
        raise VesselGraphError("this DICOM file holds no image")
    check_size(dataset.Rows, dataset.Columns)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise VesselGraphError(SEVERAL_FRAMES)
    field_deg = float(dataset.get("HorizontalFieldOfView") or 0)
    if dataset.get("SOPClassUID") in _WIDE_FIELD_CLASSES or field_deg >= _ULTRA_WIDE_DEG:
        raise VesselGraphError("it is an ultra-wide-field image, whose scale varies across it")
    for tag in ("PixelSpacing", "PixelAspectRatio", "ImagerPixelSpacing"):
        sides = _numbers(dataset, tag)
        if sides.min() > 0 and sides.max() > 1.01 * sides.min():
            raise VesselGraphError(f"its pixels are not square ({tag} is {sides.tolist()})")


def _numbers(dataset: Any, tag: str) -> Array:
    return np.array(dataset.get(tag) or 0, dtype=float, ndmin=1)


def _pixel_size_um(dataset: Any) -> float | None:
    """Exporters that do not know the scale write 0 or 1 mm, or a screen's or a printer's pitch."""
    size = round(1000 * float(_numbers(dataset, "PixelSpacing").mean()), 9)
    smallest, largest = PLAUSIBLE_UM_PER_PX
    is_print = any(math.isclose(size, _UM_PER_INCH / dpi, rel_tol=0.005) for dpi in _PRINTERS_DPI)
    return size if smallest <= size <= largest and not is_print else None


def _stored_values(dataset: Any) -> Array:
    """pydicom decodes what it can alone, and imagecodecs the rest. YBR arrives as RGB."""
    from pydicom import uid
    from pydicom.encaps import get_frame
    from pydicom.pixels.processing import convert_color_space

    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        )
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in (
        *uid.JPEGTransferSyntaxes,
        *uid.JPEGLSTransferSyntaxes,
        *uid.JPEG2000TransferSyntaxes,
    ):
        return np.asarray(dataset.pixel_array)
    stream = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and dataset.BitsStored == 8:
        decode_jpeg(stream, is_grey=True)  # only to find damage: pydicom knows the colour space
        return np.asarray(dataset.pixel_array)

    import imagecodecs

    if syntax in uid.JPEG2000TransferSyntaxes:
        pixels = np.asarray(imagecodecs.jpeg2k_decode(stream))
    elif syntax in uid.JPEGLSTransferSyntaxes:
        pixels = np.asarray(imagecodecs.jpegls_decode(stream))
    else:
        pixels = _decode_deep_jpeg(stream, "RGB" if dataset.SamplesPerPixel == 3 else "GRAY")
    if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
        raise VesselGraphError("its pixel data does not have the size that it states")
    if dataset.PhotometricInterpretation.startswith("YBR_FULL"):
        return convert_color_space(pixels, "YBR_FULL", "RGB")
    return pixels


def _decode_deep_jpeg(stream: bytes, colours: str) -> Array:
    """Lossless or 12-bit JPEG, with no conversion of colours.

    The decoder is silent about damage. But in a whole stream the picture ends where the data does:
    noise after the data changes no pixel, and noise in place of its last bytes changes some.
    """
    import imagecodecs

    data, noise = stream.rpartition(_END_OF_JPEG)[0], bytes(range(100)) + _END_OF_JPEG
    pixels, extended, shortened = (
        np.asarray(imagecodecs.jpeg8_decode(each, colorspace=colours, outcolorspace=colours))
        for each in (stream, data + noise, data[: -min(100, len(data) // 8)] + noise)
    )
    if not np.array_equal(pixels, extended) or np.array_equal(pixels, shortened):
        raise VesselGraphError("Corrupt JPEG data: it does not end where the picture does")
    return pixels


def _unsigned(pixels: Array, bits: int) -> tuple[Array, int]:
    """Signed values and their depth, moved up to start at 0 if they use the negative half."""
    half = 2 ** (bits - 1)
    signed = (pixels.astype(np.int32) + half) % (2 * half) - half  # JPEG keeps no sign
    low, high = np.percentile(signed[::4, ::4], (0.1, 99.9))
    if low >= -0.2 * high:  # a dark level that was subtracted leaves a little below zero
        return signed.clip(0), bits - 1
    used = min(bits, math.ceil(math.log2(max(-low, high + 1))) + 1)
    return (signed + 2 ** (used - 1)).clip(0), used

"""Read vessel labels and probability maps, in the layouts that the field saves them in."""

from pathlib import Path
from typing import Literal, get_args

import cv2
import numpy as np
from PIL import Image, ImageOps

from vesselgraph.arrays import Array, Bools, MapSource
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.imaging.images import MAX_PIXELS, decode
from vesselgraph.imaging.plausibility import is_photograph

Scheme = Literal["auto", "colours", "channels", "ravir", "index", "mask", "probability"]
SCHEMES: tuple[str, ...] = get_args(Scheme)

# Which of red, green and blue are on, as three bits.
RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, WHITE = range(1, 8)

# A green patch that runs through the background for more thicknesses than this is a vessel.
_LONGEST_OPEN_CROSSING = 3.0
_FEWEST_PROBABILITY_LEVELS = 8
_OVERSHOOT = 0.7  # of the range: cubic and Lanczos resizing of a mask go up to this far beyond it
_PERCENT = (95, 100)  # a map that peaks here is in percent
_LEAST_BRIGHT_CRESTS = 0.8  # where grey marks arteries, about half of the crests are bright
_ADVICE = ". Set the scheme to "


class UnclearLabels(VesselGraphError):
    """A file could mean several things, and needs its scheme named."""

    @property
    def cause(self) -> str:
        """The message without its advice, for callers that take no scheme."""
        return str(self).partition(_ADVICE)[0]


def read_labels(source: MapSource, *, scheme: Scheme = "auto") -> VesselMaps:
    """Read a label image as bool masks. Probabilities are cut at one half.

    Parameters
    ----------
    source : path or array
        An image file, a `.npy` file or an array.
    scheme : {"auto", "colours", "channels", "ravir", "index", "mask", "probability"}
        What the values mean: see `read_maps`.

    Returns
    -------
    VesselMaps
        Of bools.

    Examples
    --------
    >>> read_labels(np.array([[0, 1, 2, 3]]), scheme="index").vein.tolist()
    [[False, False, True, True]]
    """
    return binarise(read_maps(source, scheme=scheme))


def read_mask(source: MapSource) -> Bools:
    """Read a mask, such as a field of view: true above half of its highest value.

    In an index image, such as 1 for a disc and 2 for its cup, every class is true.
    """
    values = _decode(source)
    grey = values.max(axis=2) if values.ndim == 3 else values
    highest = grey.max()
    mask: Bools = grey > (0 if highest <= 3 and _is_index(grey) else highest / 2)
    return mask


def read_maps(source: MapSource, *, scheme: Scheme = "auto") -> VesselMaps:
    """Read a label image as bool masks, or a probability map as float32 maps.

    An uncertain pixel is in `vessels` alone. A transparent pixel is background.

    Parameters
    ----------
    source : path or array
        An image file, a `.npy` file or an array.
    scheme : {"auto", "colours", "channels", "ravir", "index", "mask", "probability"}
        What the values mean:

        - "colours": red artery, blue vein, white uncertain, magenta crossing (RITE, HRF, GAVE).
          Green is a crossing where a patch of it sits between red and blue, and otherwise
          uncertain.
        - "channels": artery, vein and vessel maps as three channels; masks or probabilities.
        - "ravir": grey 128 artery, 255 vein.
        - "index": 1 artery, 2 vein, 3 both.
        - "mask": vessels of unknown class, as 0/1, 0/255 or numbered components.
        - "probability": the chance of a vessel, from 0 to 1, in percent, or over the whole 8- or
          16-bit range. A mask that was resized with smoothing is one too.
        - "auto" tells these apart by their values, and raises where they could mean two things.

    Returns
    -------
    VesselMaps
    """
    if scheme not in SCHEMES:
        raise VesselGraphError(f"unknown label scheme {scheme!r}: choose from {', '.join(SCHEMES)}")
    values = _decode(source)
    try:
        if scheme == "index" and (indices := _palette_indices(source)) is not None:
            values = indices
        if scheme != "auto":
            return _interpret(values, scheme)
        if is_photograph(values, _full_scale(values)):
            raise _unclear("it looks like a photograph, or like vessels on a white ground")
        try:
            scheme = _colour_scheme(values) if values.ndim == 3 else _grey_scheme(values)
        except UnclearLabels:
            indices = _palette_indices(source)
            if indices is None or indices.max() > 3:
                raise
            # The palette's colours follow no convention, so they are only for display.
            values, scheme = indices, _grey_scheme(indices)
        maps = _interpret(values, scheme)
        if np.count_nonzero(maps.vessels > 0.5) > 0.6 * maps.vessels.size:
            raise _unclear("most of it would be vessel, as in a photograph or on a white ground")
        return maps
    except VesselGraphError as error:
        raise type(error)(f"{_name(source)}: {error}") from None


def binarise(maps: VesselMaps) -> VesselMaps:
    """Cut probability maps at one half. Masks pass through."""
    if maps.vessels.dtype == bool:
        return maps
    artery, vein = maps.artery > 0.5, maps.vein > 0.5
    return VesselMaps(artery, vein, (maps.vessels > 0.5) | artery | vein)


def _name(source: MapSource) -> str:
    return "the label array" if isinstance(source, np.ndarray) else str(source)


def _unclear(cause: str, choices: tuple[str, ...] = SCHEMES[1:]) -> UnclearLabels:
    return UnclearLabels(
        f"cannot tell what these labels mean: {cause}{_ADVICE}{' or '.join(choices)}"
    )


def _decode(source: MapSource) -> Array:
    """The values as HxW, or HxWx3 where the channels differ."""
    if isinstance(source, np.ndarray):
        values = source
    elif Path(source).suffix.lower() == ".npy":
        try:
            values = np.load(source, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise VesselGraphError(f"cannot read {source}: {error}") from error
    else:
        values = decode(source).pixels

    if values.ndim == 3 and values.shape[0] in (1, 3) and values.shape[2] > 4:
        values = np.moveaxis(values, 0, 2)
    has_layout = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)
    if not has_layout or values.size == 0 or values.dtype.kind not in "buif":
        raise VesselGraphError(
            f"{_name(source)}: labels are numbers in one or three channels, "
            f"not {values.dtype} of shape {values.shape}"
        )
    if values.shape[0] * values.shape[1] > MAX_PIXELS:
        raise VesselGraphError(f"{_name(source)} is over the limit of {MAX_PIXELS:,} pixels")
    values = np.asarray(values, dtype=np.uint8 if values.dtype == bool else None)
    values = _within_range(values, _name(source))
    if values.ndim == 3:
        values = _without_alpha(values) if values.shape[2] in (2, 4) else values
        if all(np.array_equal(values[..., 0], values[..., c]) for c in range(1, values.shape[2])):
            values = values[..., 0]
    return values


def _within_range(values: Array, name: str) -> Array:
    """Clip what rounding or smooth resizing has put a little outside a map's range."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(low + high):
        raise VesselGraphError(f"{name} holds NaN or infinite values")
    # The ground of a resized mask is still zero, and that of logits is below it.
    if low < 0 and (
        low < -_OVERSHOOT * max(high, 1) or np.median(values[::4, ::4]) < -0.02 * max(high, 1)
    ):
        raise VesselGraphError(
            f"{name} has negative values, down to {low:.3g}: if these are logits, apply a sigmoid"
        )
    if values.dtype.kind == "f":
        for scale, leeway in ((1, _OVERSHOOT), (100, 0.01), (255, _OVERSHOOT)):
            if scale < high <= scale * (1 + leeway) and (values % 1).any():
                return values.clip(0, scale)
    return values.clip(0) if low < 0 else values


def _palette_indices(source: MapSource) -> Array | None:
    if isinstance(source, np.ndarray) or Path(source).suffix.lower() in (".npy", ".dcm", ".dicom"):
        return None
    with Image.open(source) as image:
        return np.asarray(ImageOps.exif_transpose(image)) if image.mode == "P" else None


def _without_alpha(values: Array) -> Array:
    colours, alpha = values[..., :-1], values[..., -1:]
    if alpha.min() == alpha.max():
        return colours
    if not colours.any():  # Drawn in black on a clear layer.
        return alpha
    visible: Array = colours * (alpha > alpha.max() / 4)
    return visible


def _full_scale(values: Array) -> int:
    """The value that means "certain"."""
    highest = values.max()
    if _PERCENT[0] <= highest <= _PERCENT[1]:
        return 100
    return 1 if highest <= 1 else 255 if highest <= 255 else 65535


def _colour_codes(values: Array) -> Array:
    on = (values > _full_scale(values) / 2).view(np.uint8)
    codes: Array = on[..., 0] + 2 * on[..., 1] + 4 * on[..., 2]
    return codes


def _colour_scheme(values: Array) -> Scheme:
    codes = _colour_codes(values)
    drawn = codes > 0
    count = np.bincount(codes[drawn], minlength=8)
    as_colours, as_channels = count[RED] + count[GREEN], count[MAGENTA] + count[CYAN]
    if as_channels > 2 * (as_colours + count[YELLOW]):
        return "channels"
    if not drawn.any() and values.dtype.kind == "f":
        return "channels"  # Probabilities, none above one half.
    shades = values[drawn] / _full_scale(values)
    is_pure = np.abs(shades - shades.round()).max(axis=1) < 0.4
    if not drawn.any() or is_pure.mean() < 0.5 or count[YELLOW] > 0.005 * count.sum():
        raise _unclear("its colours are not red, blue, green and white", ("colours", "channels"))
    if as_colours > 2 * as_channels:
        return "colours"
    raise _unclear("blue could be a vein, or the vessel channel", ("colours", "channels"))


def _grey_scheme(values: Array) -> Scheme:
    drawn = values[values > 0]
    levels = set(np.unique(drawn).tolist())
    if levels <= {1} or levels in ({255}, {65535}):
        return "mask"
    if levels <= {1, 2, 3}:
        return "index"
    if levels <= {127, 128, 255}:
        return "ravir"
    if max(levels) <= 1:
        return "probability"
    if _is_numbered(values, levels):
        return "mask"
    scale = _full_scale(values)
    if 50 < max(levels) <= scale / 2 and scale == 255:
        raise _unclear(f"it peaks at {max(levels):g}, of 100 or of 255", ("probability", "mask"))
    is_halved = len(levels) == 4 and np.allclose(
        sorted(levels), np.arange(1, 5) * scale / 4, atol=1
    )
    if is_halved or _is_smoothed_mask(values, scale):
        return "probability"
    if len(levels) < _FEWEST_PROBABILITY_LEVELS:
        raise _unclear(f"its grey levels {sorted(levels)} follow no known layout", SCHEMES[3:])
    # Lossy compression or smooth resizing smears 128 into a bump that probabilities do not have.
    middle, flanks = np.histogram(np.abs(drawn / scale - 0.5), bins=(0, 0.06, 0.24))[0]
    if middle > flanks:
        raise _unclear("it has many greys, but most are near 128", ("ravir", "probability"))
    return "probability"


def _is_numbered(values: Array, levels: set[float]) -> bool:
    """Whether each piece has a number of its own. Pieces that are counted off may touch."""
    if len(levels) <= 3 or any(level % 1 for level in levels):
        return False
    joined = differing = 0
    for first, second in ((values[1:], values[:-1]), (values[:, 1:], values[:, :-1])):
        both = (first > 0) & (second > 0)
        joined += int(np.count_nonzero(both))
        differing += int(np.count_nonzero(both & (first != second)))
    return differing <= (0.05 * joined if max(levels) == len(levels) else 0)


def _is_smoothed_mask(values: Array, scale: int) -> bool:
    """Whether greys lie only on the flanks of bright vessels, and are no class of their own."""
    shades = values.astype(np.float32) / scale
    nearby = cv2.dilate(shades, np.ones((3, 3), np.uint8))
    crests = shades[(shades > 0.2) & (shades > nearby - 0.05)]
    return bool(crests.size and np.mean(crests > 0.85) > _LEAST_BRIGHT_CRESTS)


def _interpret(values: Array, scheme: Scheme) -> VesselMaps:
    if scheme in ("colours", "channels") and values.ndim == 2:
        values = np.dstack([values] * 3)
    if scheme == "colours":
        return _from_colours(_colour_codes(values))
    if scheme == "channels":
        artery, vein, vessels = np.moveaxis(_as_probabilities(values), 2, 0).copy()
        if vessels.dtype == bool:
            vessels |= artery | vein
        return VesselMaps(artery, vein, vessels)
    if values.ndim == 3:
        if scheme != "mask":
            raise VesselGraphError(f"scheme {scheme!r} needs a grey image, and this has colours")
        values = values.max(axis=2)
    if scheme == "ravir":
        return VesselMaps((values >= 64) & (values < 192), values >= 192, values >= 64)
    if scheme == "index":
        if not _is_index(values):
            raise VesselGraphError("an index image holds only 0, 1 (artery), 2 (vein) and 3 (both)")
        return VesselMaps((values == 1) | (values == 3), values >= 2, values > 0)
    vessels = _as_mask(values) if scheme == "mask" else _as_probabilities(values)
    return VesselMaps(np.zeros_like(vessels), np.zeros_like(vessels), vessels)


def _as_mask(values: Array) -> Bools:
    levels = set(np.unique(values[values > 0]).tolist())
    return values > 0 if _is_numbered(values, levels) else read_mask(values)


def _is_index(values: Array) -> bool:
    return bool(np.isin(values[values > 0], (1, 2, 3)).all())


def _as_probabilities(values: Array) -> Array:
    """From 0 to 1, and bool where there is nothing in between."""
    scale = _full_scale(values)
    if (
        values.dtype.kind == "f"
        and values.max() < 0.9 * scale
        and scale != 1
        and (values % 1).any()
    ):
        raise VesselGraphError(f"probabilities lie from 0 to 1, and these reach {values.max():g}")
    if ((values == 0) | (values == scale)).all():
        return values > 0
    return values.astype(np.float32) / np.float32(scale)


def _from_colours(codes: Array) -> VesselMaps:
    red, blue = codes == RED, codes == BLUE
    both = (codes == MAGENTA) | _green_crossings(codes)
    return VesselMaps(red | both, blue | both, codes > 0)


def _green_crossings(codes: Array) -> Bools:
    """The green patches that touch both red and blue, and are short or hemmed in by them.

    Where white marks what is uncertain, a long green patch is two vessels that overlap.
    """
    green = codes == GREEN
    has_white = np.count_nonzero(codes == WHITE) > 0.02 * np.count_nonzero(green)
    crossings = np.zeros(codes.shape, dtype=bool)
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(green.view(np.uint8))
    for number, (left, top, width, height, _) in enumerate(boxes[1:], start=1):
        window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        patch = (patches[window] == number).view(np.uint8)
        outline = codes[window][cv2.dilate(patch, np.ones((3, 3), np.uint8)) > patch]
        if RED in outline and BLUE in outline:
            thickness = 2 * cv2.distanceTransform(np.pad(patch, 1), cv2.DIST_L2, 5).max()
            open_length = np.hypot(width, height) * np.mean(outline == 0)
            if has_white or open_length <= _LONGEST_OPEN_CROSSING * thickness:
                crossings[window] |= patch.view(bool)
    return crossings

"""Whether a picture gives the same numbers however it is handed in, or else a named cause.

python -m benchmarks.variants DATA [--split train] [--sets rite gave] [--images N] [--only WORD]
python -m benchmarks.variants DATA --clean
"""

import argparse
import hashlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import imagecodecs
import numpy as np
from pydicom import uid
from scipy import ndimage

import vesselgraph as vg
from benchmarks import pictures as draw
from benchmarks.datasets import Case, cases
from benchmarks.markdown import percent, print_table
from vesselgraph.imaging.aperture import measurable_field
from vesselgraph.imaging.images import ImageSource
from vesselgraph.methods.masks import as_map
from vesselgraph.methods.scenes import read_scene

SETS = ("rite", "gave", "drishti", "idrid", "ravir")
PROTOCOLS = (("avr", "crae_dd"), ("avr_arcades", "crae_arcades_dd"))


class Subject:
    """One clean photograph, with what its variants are made from and compared with."""

    def __init__(self, case: Case, scratch: Path) -> None:
        self.case, self.pixels, self.file = case, case.image(), scratch / "variant"
        self.green = draw.rgb(self.pixels)[..., 1].copy()
        self._graphs: dict[object, vg.VesselGraph] = {}

    def analyze(self, image: ImageSource) -> vg.VesselGraph:
        """Files that decode to the same picture are analysed once."""
        picture = vg.read_image(image)
        key = hashlib.sha256(picture.pixels).digest(), picture.pixels.shape, picture.um_per_px
        if key not in self._graphs:
            self._graphs[key] = vg.analyze(picture)
        return self._graphs[key]

    @property
    def disc(self) -> vg.Disc:
        return self.analyze(self.pixels).disc

    @cached_property
    def masks(self) -> dict[str, np.ndarray]:
        """Marked ones if the set has them, or else the graph's."""
        is_marked = self.case.labels_path.exists()
        maps = self.case.labels() if is_marked else self.analyze(self.pixels).to_masks()
        return {"artery": maps.artery, "vein": maps.vein}

    def trace(self, change: Callable = lambda mask: mask, **options) -> vg.VesselGraph:
        masks = {name: change(mask) for name, mask in self.masks.items()}
        return vg.from_masks(**masks | {"disc": self.disc} | options)

    def dicom(self, syntax: str, bits: int) -> Path:
        values = self.pixels if bits == 8 else draw.deep(self.pixels, bits)
        stream = draw.LOSSLESS_CODECS[syntax](values, bits)
        return draw.compressed(draw.dicom(self.file, values, bits), syntax, stream)


class Variant(NamedTuple):
    run: Callable[[Subject], vg.VesselGraph]
    clean: Callable[[Subject], vg.VesselGraph]
    cause: str | None = None  # what an error or a NaN's reason must say to count as naming it
    tolerance: float = 0.03


def picture(make, clean=lambda s: s.pixels, **options) -> Variant:
    return Variant(lambda s: s.analyze(make(s)), lambda s: s.analyze(clean(s)), **options)


def red_free(make) -> Variant:
    return picture(make, lambda s: s.green)


def crop(cut) -> Variant:
    return picture(lambda s: cut(s.pixels, s.disc), cause="zone B|disc|coverage", tolerance=0.05)


def masks(run, cause=None) -> Variant:
    return Variant(run, Subject.trace, cause)


def soft(mask):
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.5)


def softened(change) -> Variant:
    return Variant(lambda s: s.trace(lambda mask: change(soft(mask))), lambda s: s.trace(soft))


def doubled(s: Subject, enlarge) -> vg.VesselGraph:
    disc = vg.Disc(2 * s.disc.row + 0.5, 2 * s.disc.col + 0.5, 2 * s.disc.radius)
    return s.trace(enlarge, disc=disc)


def smoothly(values):
    return cv2.resize(values, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def cut_jpeg(s: Subject) -> Path:
    stream = imagecodecs.jpeg8_encode(s.pixels, 95)
    damaged = stream[: len(stream) // 2] + stream[len(stream) // 2 + 1000 :]
    return draw.compressed(draw.dicom(s.file, s.pixels), uid.JPEGBaseline8Bit, damaged)


def noise(mask):
    return np.random.default_rng(np.count_nonzero(mask)).random(mask.shape) < mask.mean()


def white_border(s: Subject):
    return draw.framed(s.pixels, draw.WHITE, 20, 20, 20, 20)


VARIANTS = {
    "JPEG 95 alone, for comparison": picture(lambda s: draw.jpeg(s.pixels)),
    "White border": picture(white_border),
    "White border, JPEG 95": picture(lambda s: draw.jpeg(white_border(s))),
    "Caption bar": picture(lambda s: draw.captioned(s.pixels)),
    "Labels in the corners": picture(lambda s: draw.labelled(s.pixels)),
    "Screenshot": picture(lambda s: draw.screenshot(s.pixels)),
    "Dark screenshot, JPEG 95": picture(lambda s: draw.jpeg(draw.screenshot(s.pixels, (37,) * 3))),
    "Red-free as (0, G, 0)": red_free(lambda s: s.green[..., None] * np.uint8([0, 1, 0])),
    "Crop to a 30° aperture": crop(draw.round_crop),
    "Crop to a square of 3.2 radii": crop(draw.square_crop),
    "Stretched": picture(lambda s: draw.stretched(s.pixels), cause="stretched"),
    "Two eyes": picture(lambda s: draw.both_eyes(s.pixels), cause="two or more fields"),
    "EXIF orientation, Pillow image": picture(lambda s: draw.turned_pillow(s.pixels)),
    "EXIF orientation, planar LZW TIFF": picture(
        lambda s: draw.turned_planar_tiff(s.file, s.pixels)
    ),
    "Float64 TIFF": picture(lambda s: draw.tiff(s.file, s.pixels / 255)),
    "16-bit WhiteIsZero TIFF": red_free(
        lambda s: draw.tiff(s.file, 65535 - draw.deep(s.green, 16), photometric="miniswhite")
    ),
    "12-bit JPEG 2000": picture(
        lambda s: draw.saved(
            s.file, imagecodecs.jpeg2k_encode(draw.deep(s.pixels, 12), bitspersample=12)
        )
    ),
    "12 bits with a hot pixel": picture(lambda s: draw.hot_pixel(draw.deep(s.pixels, 12), 65535)),
    "The result of `read_image`": picture(lambda s: vg.read_image(s.pixels)),
    "DICOM, 16-bit JPEG 2000": picture(lambda s: s.dicom(uid.JPEG2000Lossless, 16)),
    "DICOM, lossless JPEG": picture(lambda s: s.dicom(uid.JPEGLosslessSV1, 8)),
    "DICOM, signed": red_free(
        lambda s: draw.dicom(s.file, s.green.astype(np.int16) * 16 - 2048, 12)
    ),
    "DICOM, no preamble": picture(
        lambda s: draw.saved(s.file, draw.dicom(s.file, s.pixels).read_bytes()[132:])
    ),
    "DICOM, print spacing": picture(
        lambda s: draw.dicom(s.file, s.pixels, PixelSpacing=[0.169] * 2)
    ),
    "DICOM, pixels of 4 by 3": picture(
        lambda s: draw.dicom(s.file, draw.stretched(s.pixels), PixelAspectRatio=[4, 3]),
        cause="not square",
    ),
    "DICOM, 1,000 bytes of JPEG lost": picture(cut_jpeg, cause="Corrupt JPEG"),
    "Masks, numbered components": masks(lambda s: s.trace(lambda mask: ndimage.label(mask)[0])),
    "Masks, in percent": softened(lambda chances: 100 * chances),
    "Masks, a hair outside 0 to 1": softened(lambda chances: 1.0002 * chances - 0.0001),
    "Masks, resized with smoothing": Variant(
        lambda s: doubled(s, lambda mask: smoothly(mask * np.uint8(255))),
        lambda s: doubled(s, lambda mask: smoothly(mask.astype(np.float32)).clip(0, 1)),
    ),
    "Masks, as logits": masks(lambda s: s.trace(lambda mask: 16 * soft(mask) - 8), "sigmoid"),
    "Masks of noise": masks(lambda s: s.trace(noise), "noise"),
    "Masks that are the photograph": masks(lambda s: s.trace(lambda _: s.green), "photograph"),
    "Masks, upside down": masks(
        lambda s: s.trace(lambda mask: np.rot90(mask, 2), image=s.pixels), "does not lie on"
    ),
    "Masks, classes swapped": masks(
        lambda s: s.trace(artery=s.masks["vein"], vein=s.masks["artery"], image=s.pixels), "swapped"
    ),
    "Masks, disc as (x, y)": masks(
        lambda s: s.trace(disc=vg.Disc(s.disc.col, s.disc.row, s.disc.radius), image=s.pixels),
        r"not \(x, y\)",
    ),
}


def measured(graph: vg.VesselGraph) -> dict[str, float]:
    """AVR and CRAE in zone B or, failing that, on the arcades. Empty if there is neither."""
    pairs = (dict(vg.measure(graph, names=names)) for names in PROTOCOLS)
    return next((pair for pair in pairs if np.isfinite(list(pair.values())).all()), {})


def judge(variant: Variant, subject: Subject) -> tuple[str, float | str] | None:
    """The verdict (same, named or wrong), with the largest change or the message.

    None if the clean picture has no AVR to compare with.
    """
    clean = measured(variant.clean(subject))
    names = list(clean)
    if not names:
        return None
    try:
        found = vg.measure(variant.run(subject), names=names)
        message = "; ".join(set(found.reasons.values()))
    except vg.VesselGraphError as error:
        message = str(error)
    if message:
        return "named" if variant.cause and re.search(variant.cause, message) else "wrong", message
    change = max(abs(found[name] / clean[name] - 1) for name in names)
    return "same" if change <= variant.tolerance else "wrong", change


def subjects(options: argparse.Namespace, scratch: Path) -> Iterator[Subject]:
    """The first photographs of each set that give an AVR."""
    for name in options.sets:
        wanted = options.images
        for case in cases(options.data, f"{name}/{options.split}", labelled=False):
            if not wanted:
                break
            subject = Subject(case, scratch)
            if measured(subject.analyze(subject.pixels)):
                wanted -= 1
                yield subject


def variant_rows(options: argparse.Namespace) -> Iterator[list[object]]:
    chosen = [name for name in VARIANTS if re.search(options.only, name, re.IGNORECASE)]
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for subject in subjects(options, Path(scratch)):
            for name in chosen:
                if result := judge(VARIANTS[name], subject):
                    results[name].append(result)
                    if options.verbose and result[0] == "wrong":
                        print(subject.case.split, subject.case.id, name, result[1], flush=True)
    for name, outcomes in results.items():
        verdicts = [verdict for verdict, _ in outcomes]
        worst = max((change for _, change in outcomes if isinstance(change, float)), default=None)
        yield [name, *map(verdicts.count, ("same", "named", "wrong")), percent(worst)]


def refusal(case: Case) -> str | None:
    """What the checks that need no vessel network say of a photograph and its reference."""
    try:
        if not case.labels_path.exists():
            measurable_field(case.image())
            return None
        maps = {name: as_map(mask, name) for name, mask in vars(case.labels()).items()}
        read_scene(case.path, fov=None, masks=maps)
        if (fov := case.fov()) is not None or case.disc():
            read_scene(case.path, fov=fov, masks=maps, disc=case.disc(), network=True)
    except vg.VesselGraphError as error:
        return str(error)
    return None


def clean_rows(options: argparse.Namespace) -> Iterator[list[object]]:
    by_set = defaultdict(list)
    for case in cases(options.data, labelled=False):
        by_set[case.split.partition("/")[0]].append(case)
    for name, found in by_set.items():
        refused = {case: cause for case in found if (cause := refusal(case))}
        if options.verbose:
            for case, cause in refused.items():
                print(case.split, case.id, cause)
        yield [name, len(found), sum(case.labels_path.exists() for case in found), len(refused)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--images", type=int, default=5, help="of each set")
    parser.add_argument("--only", default="", help="a pattern for the variants' names")
    parser.add_argument("--verbose", action="store_true", help="print each failure")
    parser.add_argument("--clean", action="store_true", help="count refusals of unchanged data")
    options = parser.parse_args()
    if options.clean:
        header = ["Set", "Pictures", "With labels", "Refused"]
        print_table("Unchanged pictures and labels", header, clean_rows(options))
    else:
        header = ["Variant", "Same numbers", "Cause named", "Neither", "Largest change, %"]
        print_table("Variants of one picture", header, variant_rows(options))


if __name__ == "__main__":
    main()

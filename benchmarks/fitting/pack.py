"""Pack what the vessel networks learn from into about 55 MB, to take to a machine with a GPU.

    python -m benchmarks.fitting.pack DATA PACK

Pictures are cropped to the field and reduced to the scale of training. Labels are copied as they
are. Only `train` splits go in, without HRF 13 to 15, which are kept for checking the result.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.datasets import Case
from benchmarks.fitting.marks import read_marks
from vesselgraph.arrays import Bools
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.aperture import field_box
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.design import GREY_VESSELS, VESSELS, Design
from vesselgraph.network.training.examples import OVERSAMPLING, Example, make_example, read_picture
from vesselgraph.network.training.run import files_hash

HELD_OUT = [f"{number}_{group}" for number in (13, 14, 15) for group in ("h", "g", "dr")]
COLOUR = ("rite/train", "hrf/train", "gave/train")
LABELLED = (*COLOUR, "ravir/train")
CLEAR = ("idrid/train", "drishti/train", "fire/train", "fives/train", "iostar/train")
CLINICS = ("clinic/train", "revisits/train")
USUAL_RADIUS, LEAST_RADIUS = 0.075, 0.045  # over the field's width; less is a wide field

# The colour of a thin vessel tells its class, so labelled pictures keep it for every pixel.
FINE = {"format": "JPEG", "quality": 96, "subsampling": 0, "optimize": True}
SMALL = {"format": "WEBP", "quality": 90, "use_sharp_yuv": True}


def main(data: Path, pack: Path) -> None:
    rows = []
    for split in (*LABELLED, "ravir/unlabelled", *CLEAR, *CLINICS):
        (pack / split).mkdir(parents=True)
        marks = read_marks(data, split).drop(HELD_OUT if split == "hrf/train" else [])
        if split not in LABELLED:  # a picture with no disc marked is too poor to label
            marks = marks.dropna(subset=["row", "radius"])
        for name, mark in marks.iterrows():
            if field_px := _write(mark, split, pack / split / str(name)):
                rows.append((split, name, field_px, mark.row, mark.col, mark.radius))
    columns = ["split", "id", "field_px", "row", "col", "radius"]
    pd.DataFrame(rows, columns=columns).to_csv(pack / "index.csv", index=False)


def read_index(pack: Path) -> pd.DataFrame:
    """A row for each picture, with its split, id, scale and disc."""
    return pd.read_csv(pack / "index.csv", dtype={"id": str})


def pack_hash(pack: Path) -> str:
    return files_hash(sorted(path for path in pack.rglob("*") if path.is_file()))


def unpack(pack: Path, row: pd.Series) -> tuple[Example, Disc | None]:
    """The example of a row of the index, and its disc in the example's pixels."""
    stem = pack / row.split / row.id
    field = np.array(Image.open(f"{stem}.field.png"))
    label = Path(f"{stem}.av.png") if row.split in LABELLED else None
    example = make_example(field.view(np.uint8), field, row.field_px, label)
    picture = np.array(Image.open(f"{stem}.picture").convert("RGB"))
    frame = Frame.around(field, row.field_px * OVERSAMPLING)
    if frame.scale < 1:  # it was packed at its own size
        picture = Frame.around(np.ones(picture.shape[:2], bool), frame.field_px).resample(picture)
    disc = None if label else frame.reduce_disc(Disc(row.row, row.col, row.radius))
    return example._replace(picture=picture), disc


def working_field_px(field: Bools, radius: float, design: Design) -> float | None:
    """The field's width at a design's scale, from a disc's radius or NaN. None for a wide field."""
    share = np.nan_to_num(radius / _across(field), nan=USUAL_RADIUS)
    return None if share < LEAST_RADIUS else float(design.disc_px / share)


def labelled_example(mark: pd.Series, design: Design) -> Example | None:
    """The example of a row of `read_marks`, at a design's scale. None for a wide field."""
    pixels, field = read_picture(mark.path)
    field_px = working_field_px(field, mark.radius, design)
    return make_example(pixels, field, field_px, Case(mark.path).labels_path) if field_px else None


def _across(field: Bools) -> int:
    return max(side.stop - side.start for side in field_box(field))


def _write(mark: pd.Series, split: str, stem: Path) -> float | None:
    """The field's width at the working scale, or None for a picture that is left out."""
    pixels, field = read_picture(mark.path)
    design = GREY_VESSELS if pixels.ndim == 2 else VESSELS
    if not (field_px := working_field_px(field, mark.radius, design)):
        return None
    picture = Frame.around(field, min(field_px * OVERSAMPLING, _across(field))).resample(pixels)
    Image.fromarray(picture).save(f"{stem}.picture", **(FINE if split in LABELLED else SMALL))
    Image.fromarray(field).save(f"{stem}.field.png", optimize=True)
    if split in LABELLED:
        shutil.copyfile(Case(mark.path).labels_path, f"{stem}.av.png")
    return field_px


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

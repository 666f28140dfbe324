"""How far each biomarker moves when HRF images are turned, mirrored, enlarged or compressed.

python -m benchmarks.stability DATA [masks] [photographs] [--images N] [--all]
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd

import vesselgraph as vg
from benchmarks.changes import CHANGES, JPEG, Change
from benchmarks.datasets import cases
from benchmarks.markdown import print_table
from vesselgraph.biomarkers import data_dictionary
from vesselgraph.biomarkers.registry import LENGTH_POWERS

# These describe the picture's pose, so a turn or a mirror ought to change them.
POSED = ("right_eye", "fovea_angle_deg", "fovea_row", "fovea_col")
MAIN = (
    "avr", "avr_arcades", "crae_px", "crve_px", "width_px", "tortuosity", "curvature_per_px",
    "bifurcations", "branching_angle_deg", "crossings", "area_density", "fractal_dimension",
)  # fmt: skip
BANDS = {"Under 1%": 1, "1 to 3%": 3, "3 to 6%": 6, "6 to 12%": 12, "More": np.inf}
UPPER, LOWER = "_superior", "_inferior"


def from_masks(case, changes):
    planes, disc = vars(case.labels()) | {"fov": case.fov()}, case.disc()
    shape = planes["fov"].shape
    # HRF marks no fovea. Its photographs are centred on the macula.
    fovea = (shape[0] - 1) / 2, (shape[1] - 1) / 2
    for change in changes:
        masks = {name: change.mask(plane) for name, plane in planes.items()}
        yield vg.from_masks(
            **masks, disc=change.disc(disc, shape), fovea=change.point(fovea, shape)
        )


def from_photographs(case, changes):
    pixels = case.image()
    return (vg.analyze(change.image(pixels)) for change in changes)


def measured(graph, change):
    """Values in the pixels of the original, with halves named as they were there."""
    result, values = vg.measure(graph), {}
    for column in data_dictionary():
        if column.name in result and "dd" not in column.unit and column.name not in POSED:
            values[column.name] = result[column.name] / change.scale ** LENGTH_POWERS.get(
                column.unit, 0
            )
    # "Superior" is the side nearer the top, which a quarter turn can swap.
    if graph.disc and graph.scene.fovea:
        linear, ahead = (
            change.affine(graph.shape)[0][:, :2],
            np.subtract(graph.scene.fovea, (graph.disc.row, graph.disc.col))[::-1],
        )
        if np.linalg.solve(linear, ahead)[0] * ahead[0] * np.linalg.det(linear) < 0:
            for name in [name for name in values if UPPER in name]:
                other = name.replace(UPPER, LOWER)
                values[name], values[other] = values[other], values[name]
    return pd.Series(values)


def movements(source, found, changes):
    """By biomarker: images with a value, (median, worst) % of each change, and values lost."""
    applied = [Change(), *changes.values()]
    results = [list(map(measured, source(case, applied), applied, strict=True)) for case in found]
    before, *after = (pd.DataFrame(each) for each in zip(*results, strict=True))
    moved = [(100 * (each / before - 1).abs()).mask(each == before, 0) for each in after]
    lost = sum(each.isna() != before.isna() for each in after).sum()
    # Arteries, veins and all vessels share a row.
    rows = {}
    for name in before.columns[before.notna().any()]:
        rows.setdefault(re.sub("_artery|_vein", "", name), []).append(name)
    for name, columns in rows.items():
        pooled = [each[columns].stack() for each in moved]
        cells = [(round(each.median(), 1), round(each.max(), 1)) for each in pooled]
        yield name, (before[columns].count().min(), cells, lost[columns].max())


def print_rows(title, changes, moved, names):
    rows = []
    for name in filter(moved.__contains__, names):
        images, cells, lost = moved[name]
        shown = (f"{median:.1f} / {worst:.1f}" for median, worst in cells)
        rows.append([f"`{name}`", images, *shown, lost or ""])
    print_table(title, ["Biomarker", "Images", *changes, "Gained or lost"], rows)


def print_bands(title, moved):
    bands = {band: [] for band in BANDS}
    for name, (_, cells, _) in moved.items():
        largest = np.nanmax([median for median, _ in cells])
        band = next((band for band, limit in BANDS.items() if largest < limit), "More")
        # The equivalents are many; each variant is shown by its ratio.
        if name in MAIN or not name.startswith(("crae", "crve")):
            bands[band].append(f"`{name}`")
    rows = ([band, ", ".join(names)] for band, names in bands.items() if names)
    print_table(title, ["Largest median change", "Biomarkers"], rows)


SOURCES = {"photographs": (from_photographs, CHANGES | JPEG), "masks": (from_masks, CHANGES)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sources", nargs="*", help="masks, photographs; default: both")
    parser.add_argument("--images", type=int, help="use only the first so many")
    parser.add_argument("--all", action="store_true", help="a row for every biomarker")
    options = parser.parse_args()
    found = cases(options.data, "hrf/train")[: options.images]
    for name in options.sources or SOURCES:
        source, changes = SOURCES[name]
        moved = dict(movements(source, found, changes))
        title = f"From {name}: median / worst change in %, on {len(found)} images"
        print_rows(title, changes, moved, moved if options.all else MAIN)
        if name == "photographs":
            print_bands("From photographs: every biomarker by its steadiness", moved)


if __name__ == "__main__":
    main()

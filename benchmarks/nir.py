"""The near-infrared paper's tables beside ours, and the disc: python -m benchmarks.nir DATA."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import percent, print_table
from vesselgraph.graph.drawing import values_at
from vesselgraph.imaging.disc import find_disc
from vesselgraph.imaging.enhance import segment_vessels
from vesselgraph.labelling.voting import vote_segments
from vesselgraph.metrics import centreline_accuracy, pool

VARIANTS = ("default", "paper")
LANDMARKS = Path(__file__).with_name("ravir_landmarks.csv")
# Where each crop ends, in radii from the disc's centre towards the macula.
CROPS = {"Three quarters of the disc": -0.5, "Half of the disc": 0.0, "No disc": 1.3}


def point_counts(graph: vg.VesselGraph, labels: vg.VesselMaps) -> np.ndarray:
    """Right and all points on arteries, then on veins, going by each point's own vote."""
    votes = graph.point_data["vote"]
    artery, vein = (values_at(mask, graph.point_coords) for mask in (labels.artery, labels.vein))
    return np.sum([artery & (votes > 0), artery, vein & (votes < 0), vein], axis=1)


def detection_counts(graph: vg.VesselGraph, labels: vg.VesselMaps) -> np.ndarray:
    """False and all centreline points. A pixel beside a reference vessel counts as on it."""
    vessels = cv2.dilate(labels.vessels.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return np.array([np.count_nonzero(~values_at(vessels, graph.point_coords)), graph.n_points])


def paper_tables(split: list[Case]) -> None:
    detection = [["Paper, on its own images", "83.85", "3.51"]]
    labelling = [
        ["Paper, on its own images", "points", "88.79", "84.99", "86.84", ""],
        ["", "voting", "91.44", "89.47", "90.42", ""],
        ["", "propagation", "93.94", "92.79", "93.35", "85.45 to 98.03"],
    ]
    for variant in VARIANTS:
        pairs = [(vg.analyze(c.path, method="nir", variant=variant), c.labels()) for c in split]
        counts = np.sum([point_counts(*pair) for pair in pairs], axis=0)
        right, total = counts[::2], counts[1::2]
        shares = [*(right / total), right.sum() / total.sum()]
        labelling.append([variant, "points", *(percent(share, 2) for share in shares), ""])
        voted = [(vote_segments(graph, graph.point_data["vote"]), truth) for graph, truth in pairs]
        for stage, staged in (("voting", voted), ("propagation", pairs)):
            scores = [centreline_accuracy(*pair) for pair in staged]
            pooled, each = pool(scores), [score["centreline_accuracy"] for score in scores]
            names = "sensitivity", "specificity", "accuracy"
            cells = [percent(pooled[f"centreline_{name}"], 2) for name in names]
            labelling.append(["", stage, *cells, f"{percent(min(each))} to {percent(max(each))}"])
        false, found = np.sum([detection_counts(*pair) for pair in pairs], axis=0)
        rates = pooled["centreline_coverage"], false / found
        detection.append([variant, *(percent(rate, 2) for rate in rates)])
        if variant == "default":
            bands = {b: pooled[f"centreline_accuracy_{b}"] for b in ("thin", "medium", "wide")}
    header = ["Variant", "Stage", "Sensitivity", "Specificity", "Accuracy", "Accuracy per image"]
    print_table("Labels, % (the paper's table 3)", header, labelling)
    header = ["Variant", "True positives (coverage)", "False positives"]
    print_table("Detection, % (the paper's table 2)", header, detection)
    print_table("The default's accuracy by width, %", list(bands), [map(percent, bands.values())])


def disc_views(case: Case, disc: vg.Disc) -> Iterator[tuple[str, np.ndarray, vg.Disc | None]]:
    pixels = case.image()
    yield "Whole image", pixels, disc
    if disc.col < pixels.shape[1] / 2:
        pixels, disc = (
            pixels[:, ::-1],
            vg.Disc(disc.row, pixels.shape[1] - 1 - disc.col, disc.radius),
        )
    for name, radii in CROPS.items():
        yield name, pixels[:, : int(disc.col - radii * disc.radius)], disc if radii < 1 else None


def verdict(found: vg.Disc | None, true: vg.Disc | None) -> str:
    """Right is a centre within half a radius and a radius within 30%, or no disc where none is."""
    if found is None or true is None:
        return "right" if found is true else "missed" if found is None else "wrong"
    close = true.distance(np.array([found.row, found.col])) < true.radius / 2
    return "right" if close and abs(found.radius / true.radius - 1) < 0.3 else "wrong"


def disc_table(everything: list[Case]) -> None:
    marked = pd.read_csv(LANDMARKS, index_col="id")
    verdicts: dict[tuple[str, str], list[str]] = {}
    for case in (case for case in everything if case.id in marked.index):
        disc = vg.Disc(*marked.loc[case.id, ["row", "col", "radius"]])
        for name, pixels, true in disc_views(case, disc):
            vessels = segment_vessels(pixels)
            for variant in VARIANTS:
                found = find_disc(pixels, vessels=vessels, variant=variant)
                verdicts.setdefault((name, variant), []).append(verdict(found, true))
    outcomes = "right", "missed", "wrong"
    rows = [[*key, *map(found.count, outcomes)] for key, found in verdicts.items()]
    print_table("Discs, against model-labelled circles", ["Image", "Variant", *outcomes], rows)


def draw_discs(everything: list[Case], path: str) -> None:
    tiles = []
    for case in everything:
        tile, disc = np.dstack([case.image()] * 3), find_disc(case.image())
        if disc:
            cv2.circle(tile, (round(disc.col), round(disc.row)), round(disc.radius), (0, 255, 0), 3)
        tiles.append(cv2.resize(tile, (256, 256), interpolation=cv2.INTER_AREA))
    tiles += [0 * tiles[0]] * (-len(tiles) % 7)
    cv2.imwrite(path, np.vstack([np.hstack(tiles[k : k + 7]) for k in range(0, len(tiles), 7)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", default="ravir/test")
    parser.add_argument("--overlays", metavar="PNG", help="also draw the disc on every image")
    arguments = parser.parse_args()
    everything = cases(arguments.data, "ravir/*", labelled=False)
    paper_tables(cases(arguments.data, arguments.split))
    disc_table(everything)
    if arguments.overlays:
        draw_discs(everything, arguments.overlays)


if __name__ == "__main__":
    main()

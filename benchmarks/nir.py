"""The near-infrared paper's tables beside ours, and the disc: python -m benchmarks.nir DATA."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt, label

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.fitting.marks import MODEL_LABELLED
from benchmarks.label_agreement import differing
from benchmarks.markdown import percent, print_table
from vesselgraph.graph.drawing import values_at
from vesselgraph.graph.editing import rescale
from vesselgraph.imaging.disc import find_disc
from vesselgraph.imaging.enhance import segment_vessels
from vesselgraph.labelling.voting import vote_segments
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.nir import Model, pooled_features
from vesselgraph.methods.nir_vessels import trace_vessels
from vesselgraph.methods.scenes import read_scene
from vesselgraph.metrics import centreline_accuracy, pool
from vesselgraph.tracing import thin

VARIANTS = ("default", "paper")
FORMS = {"default": {}, "`network=False`": {"network": False}, "paper": {"variant": "paper"}}
POOLING = ("own profiles", "pooled over links", "pooled along the flow")
Pair = tuple[vg.VesselGraph, vg.VesselMaps]
SOURCE_RADII = 1.3  # RAVIR's labels stop near the disc's rim
GAP_PX = 8  # a branch is often drawn a little short of its parent
UNDERPASS_PX = 12  # half the longest stretch that a vessel runs beneath another
# Where each crop ends, in radii from the disc's centre towards the macula.
CROPS = {"Three quarters of the disc": -0.5, "Half of the disc": 0.0, "No disc": 1.3}


def point_counts(graph: vg.VesselGraph, labels: vg.VesselMaps, column: str) -> np.ndarray:
    """Right and all points on arteries, then on veins, going by the sign of a point array."""
    votes = graph.point_data[column]
    artery, vein = (values_at(mask, graph.point_coords) for mask in (labels.artery, labels.vein))
    return np.sum([artery & (votes > 0), artery, vein & (votes < 0), vein], axis=1)


def before_k_means(case: Case, options: dict) -> vg.VesselGraph:
    """The default's tracing, with a point array for each column of `pooled_features`."""
    graph, grey, frame, scene = trace_vessels(*read_scene(case.path, fov=None), Request(**options))
    features = pooled_features(graph, grey, Model.bundled().weights)
    graph = graph.replace(point_data=dict(zip(POOLING, features.T, strict=True)))
    return rescale(graph, frame.scale, frame.origin, scene)


def stage_rows(split: list[Case], options: dict, pairs: list[Pair]) -> Iterator[list[str]]:
    def by_points(stage: str, staged: list[Pair], column: str) -> list[str]:
        counts = np.sum([point_counts(*pair, column) for pair in staged], axis=0)
        right, total = counts[::2], counts[1::2]
        return [stage, *(percent(s, 2) for s in (*(right / total), right.sum() / total.sum())), ""]

    if "variant" not in options:
        traced = [(before_k_means(case, options), case.labels()) for case in split]
        yield from (by_points(stage, traced, stage) for stage in POOLING)
    yield by_points("k-means", pairs, "vote")
    voted = [(vote_segments(graph, graph.point_data["vote"]), truth) for graph, truth in pairs]
    for stage, staged in (("voting", voted), ("propagation", pairs)):
        scores = [centreline_accuracy(*pair) for pair in staged]
        pooled, each = pool(scores), [score["centreline_accuracy"] for score in scores]
        names = "sensitivity", "specificity", "accuracy"
        cells = [percent(pooled[f"centreline_{name}"], 2) for name in names]
        yield [stage, *cells, f"{percent(min(each))} to {percent(max(each))}"]


def detection_counts(graph: vg.VesselGraph, labels: vg.VesselMaps) -> np.ndarray:
    """False and all centreline points. A pixel beside a reference vessel counts as on it."""
    vessels = cv2.dilate(labels.vessels.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return np.array([np.count_nonzero(~values_at(vessels, graph.point_coords)), graph.n_points])


def paper_tables(split: list[Case]) -> None:
    detection = [["Paper, on its own images", "83.85", "3.51"]]
    labelling = [
        ["Paper, on its own images", "k-means", "88.79", "84.99", "86.84", ""],
        ["", "voting", "91.44", "89.47", "90.42", ""],
        ["", "propagation", "93.94", "92.79", "93.35", "85.45 to 98.03"],
    ]
    for form, options in FORMS.items():
        pairs = [(vg.analyze(case.path, method="nir", **options), case.labels()) for case in split]
        rows = enumerate(stage_rows(split, options, pairs))
        labelling += [["" if index else form, *row] for index, row in rows]
        pooled = pool([centreline_accuracy(*pair) for pair in pairs])
        false, found = np.sum([detection_counts(*pair) for pair in pairs], axis=0)
        rates = pooled["centreline_coverage"], false / found
        detection.append([form, *(percent(rate, 2) for rate in rates)])
        if form == "default":
            bands = {b: pooled[f"centreline_accuracy_{b}"] for b in ("thin", "medium", "wide")}
    header = ["Variant", "Stage", "Sensitivity", "Specificity", "Accuracy", "Accuracy per image"]
    print_table("Labels, % (the paper's table 3)", header, labelling)
    header = ["Variant", "True positives (coverage)", "False positives"]
    print_table("Detection, % (the paper's table 2)", header, detection)
    print_table("The default's accuracy by width, %", list(bands), [map(percent, bands.values())])


def reference_table(split: list[Case]) -> None:
    """How much of the reference has another class than the tree that it grows from."""
    lengths = [broken_length(case.labels(), vg.analyze(case.path).disc) for case in split]
    share = percent(np.divide(*np.sum(lengths, axis=0)))
    print_table("Reference centreline that grows from the other class", ["%"], [[share]])


def broken_length(labels: vg.VesselMaps, disc: vg.Disc) -> tuple[int, int]:
    """Centreline pixels in pieces that hang on the other class alone, and all of them.

    A piece that reaches the disc or the border has a source. One that touches the other class is
    joined to what faces it there, since RAVIR cuts the lower vessel at a crossing.
    """
    rows, cols = np.indices(labels.shape)
    is_source = np.hypot(rows - disc.row, cols - disc.col) < SOURCE_RADII * disc.radius
    is_source[[0, -1]] = is_source[:, [0, -1]] = True
    lines, broken = thin(labels.vessels), 0
    for own, other in (labels.artery, labels.vein), (labels.vein, labels.artery):
        away = distance_transform_edt(~own)
        joined = (away <= GAP_PX / 2) | (other & (away <= UNDERPASS_PX))
        pieces, _ = label(joined, np.ones((3, 3)))
        touching = own & (distance_transform_edt(~other) <= GAP_PX)
        orphans = np.setdiff1d(pieces[touching], pieces[is_source])
        broken += np.count_nonzero(lines & own & np.isin(pieces, orphans))
    return broken, np.count_nonzero(lines)


def views_table(data: Path) -> None:
    eyes = pd.read_csv(data / "slo/test/eyes.csv", dtype=str).groupby("eye_id")["id"]
    paths = {case.id: case.path for case in cases(data, "slo/test", labelled=False)}
    rows = []
    for method in "nir", "auto":
        pairs = []
        for _, ids in eyes:
            with contextlib.suppress(vg.VesselGraphError):  # they could not be aligned
                pairs.append(differing(*(vg.analyze(paths[id_], method=method) for id_ in ids)))
        rows.append([f"`{method}`", len(pairs), percent(np.concatenate(pairs).mean())])
    title = "Matched points whose labels differ between the two views of `slo/test`"
    print_table(title, ["Method", "Eyes aligned", "%"], rows)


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
    marked = pd.read_csv(MODEL_LABELLED, index_col="id").query("split.str.startswith('ravir')")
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
    reference_table(cases(arguments.data, arguments.split))
    views_table(Path(arguments.data))
    disc_table(everything)
    if arguments.overlays:
        draw_discs(everything, arguments.overlays)


if __name__ == "__main__":
    main()

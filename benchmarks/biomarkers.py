"""Biomarkers against reference measurements, and against the peers.

python -m benchmarks.biomarkers DATA [SECTION...] [--split SPLIT] [--peers PYTHON]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.markdown import number, percent, print_table
from benchmarks.speed_inputs import Inputs
from vesselgraph.biomarkers import data_dictionary, junction_table, knudtson

MATCH_PX = 5


def angles(options):
    errors, marked = [], 0
    for case in cases(options.data, f"rite/{options.split}"):
        if (reference := case.table("angles")) is not None:
            forks = (
                junction_table(case.graph())
                .query("kind == 'bifurcation'")
                .dropna(subset="angle_deg")
            )
            distance, nearest = cKDTree(forks[["row", "col"]]).query(reference[["row", "col"]])
            found = forks["angle_deg"].to_numpy()[nearest]
            errors.extend((found - reference["degrees"])[distance <= MATCH_PX])
            marked += len(reference)
    print_table(
        f"Branching angles from the reference masks of rite/{options.split}",
        ["Marked", f"Matched within {MATCH_PX} px", "Median error", "Median bias"],
        [[marked, len(errors), *(f"{np.median(e):.1f}°" for e in (np.abs(errors), errors))]],
    )


def landmarks(options):
    rows = []
    for case in cases(options.data, f"idrid/{options.split}", labelled=False):
        graph, marked = vg.analyze(case.path), case.table("landmarks").iloc[0]
        disc, fovea = (marked[[f"{n}_row", f"{n}_col"]].to_numpy(float) for n in ("disc", "fovea"))
        # The set marks no radius. The fovea is usually five disc radii away.
        radius = np.hypot(*(disc - fovea)) / 5
        found = graph.disc and (graph.disc.row, graph.disc.col), graph.scene.fovea
        errors = [
            np.hypot(*(a - b)) / radius if a else np.inf
            for a, b in zip(found, (disc, fovea), strict=True)
        ]
        rows.append([vg.measure(graph).eye == ("left" if fovea[1] > disc[1] else "right"), *errors])
    side, *errors = np.transpose(rows)
    print_table(
        f"Landmarks on idrid/{options.split}",
        ["", "Right, or within one disc radius", "Median error in radii"],
        [
            ["Eye's side", f"{side.sum():.0f} of {len(side)}", ""],
            *(
                [name, f"{(error <= 1).sum()} of {len(error)}", number(np.median(error), 2)]
                for name, error in zip(("Disc", "Fovea"), errors, strict=True)
            ),
        ],
    )


def peers(options):
    with tempfile.TemporaryDirectory() as scratch:
        files = Inputs(options.data, Path(scratch), options.images).masks("hrf/train", (1024, 1024))
        ours = [our_values(np.load(file)) for file in files]
        command = [options.peers, "-m", "benchmarks.biomarkers_of_peers", *files]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    for peer, theirs in json.loads(printed.splitlines()[-1]).items():
        rows = {}
        for name in [
            *theirs[0],
            *(f"by_segment_{label}" for label in ("artery", "vein") if peer == "VascX"),
        ]:
            pairs = np.array(
                [
                    [a[name], b.get(name.replace("by_segment", "equivalent"))]
                    for a, b in zip(ours, theirs, strict=True)
                ],
                float,
            )
            a, b = pairs[np.isfinite(pairs).all(axis=1)].T
            cells = [
                f"{np.median(a):.4g}",
                f"{np.median(b):.4g}",
                percent(np.median(b / a) - 1, 0),
                number(np.corrcoef(a, b)[0, 1], 2),
            ]
            rows.setdefault(name.removesuffix("_artery").removesuffix("_vein"), []).append(cells)
        print_table(
            f"{peer} on {len(ours)} HRF reference masks at 1024×1024 (arteries / veins)",
            ["Biomarker", "Ours, median", "Theirs", "Difference, %", "Correlation"],
            ([name, *map(" / ".join, zip(*cells, strict=True))] for name, cells in rows.items()),
        )


def our_values(given):
    masks = {name: given[name] for name in ("artery", "vein", "fov")}
    graph = vg.from_masks(
        **masks, vessels=given["vessels"], disc=vg.Disc(*given["disc"]), fovea=given["fovea"]
    )
    result = vg.measure(graph)
    values = {
        column.name.removesuffix(f"_{column.unit}"): result[column.name]
        for column in data_dictionary()
        if column.unit in ("px", "px2", "deg", "ratio", "count")
    }
    # VascX's choice of vessels, made on our widths: the six widest segments that touch zone B.
    for label, equivalent in ("artery", "crae"), ("vein", "crve"):
        single = vg.from_masks(vessels=given[label], repair=False)
        in_zone = (
            np.abs(graph.disc.distance(single.point_coords) / graph.disc.diameter - 1.25) <= 0.25
        )
        widths = single.segment_widths[single.sum_by_segment(in_zone & single.point_measured) > 0]
        values |= {
            f"equivalent_{label}": values[equivalent],
            f"by_segment_{label}": knudtson(widths, label),
        }
    return values


SECTIONS = {section.__name__: section for section in (angles, landmarks, peers)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--split", default="test", choices=("train", "test"))
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--images", type=int, default=12, help="how many the peers measure")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    for name in options.sections or SECTIONS:
        SECTIONS[name](options)


if __name__ == "__main__":
    main()

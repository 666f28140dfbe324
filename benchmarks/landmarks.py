"""The disc, the fovea and the side, and the refusal of angiograms.

python -m benchmarks.landmarks DATA [test | train]
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import percent, print_table
from vesselgraph.imaging.aperture import find_field
from vesselgraph.network.landmarks import Landmarks, find_landmarks

Rows = Iterator[list[str]]


def clinic(chosen: list[Case]) -> Rows:
    """Through `analyze`, since the vessels decide what is gradable."""
    graded, refused = [], 0
    for case in chosen:
        try:
            graph = vg.analyze(case.path)
        except vg.VesselGraphError:
            refused += 1
            continue
        measured = vg.measure(graph)
        if measured["gradable"]:
            graded.append((graph.scene, measured.eye, case.table("eyes").eye.item()))
    yield ["refused; gradable", f"{refused}; {len(graded)} of {len(chosen)}"]
    yield ["gradable, with a disc", _count([scene.disc for scene, _, _ in graded])]
    yield ["gradable, with a fovea", _count([scene.fovea for scene, _, _ in graded])]
    yield ["gradable, with a side", _count([eye for _, eye, _ in graded])]
    yield ["gradable, with the wrong side", _count([e and e != true for _, e, true in graded])]


def radii(chosen: list[Case]) -> Rows:
    errors = [abs(_radius(case) / case.disc().radius - 1) for case in chosen]
    median, worst = np.quantile(np.nan_to_num(errors, nan=1), (0.5, 0.9))
    yield ["radius error: median, 90th percentile", f"{percent(median)}%, {percent(worst)}%"]


def repeats(chosen: list[Case]) -> Rows:
    radii = pd.Series([_radius(case) for case in chosen])
    by_eye = radii.groupby([case.table("eyes").eye_id.item() for case in chosen])
    variation = by_eye.std() / by_eye.mean()
    pooled, median = np.sqrt((variation**2).mean()), variation.median()
    yield [
        f"radius between shots of {variation.count()} eyes: pooled, median",
        f"{percent(pooled)}%, {percent(median)}%",
    ]


def centres(chosen: list[Case]) -> Rows:
    """The set gives no radius, so the found one is used. What is not found is a miss."""
    discs, foveae = [], []
    for case in chosen:
        found, true = _find(case), case.table("landmarks").iloc[0]
        disc, fovea = found and found.disc, found and found.fovea
        discs.append(disc and disc.distance(np.array([true.disc_row, true.disc_col])) < disc.radius)
        foveae.append(
            disc and fovea and math.dist(fovea, (true.fovea_row, true.fovea_col)) < disc.radius
        )
    yield ["disc, fovea within one disc radius", f"{_count(discs)}, {_count(foveae)}"]


def maculae(chosen: list[Case]) -> Rows:
    found = [_find(case) for case in chosen if case.id.endswith("_mac")]
    yield ["macula-centred, with a fovea", _count([each and each.fovea for each in found])]


def refusals(chosen: list[Case]) -> Rows:
    yield ["refused", _count([_find(case) is None for case in chosen])]


def _find(case: Case) -> Landmarks | None:
    pixels = case.image()
    try:
        return find_landmarks(pixels, find_field(pixels))
    except vg.VesselGraphError:
        return None


def _radius(case: Case) -> float:
    found = _find(case)
    return found.disc.radius if found and found.disc else math.nan


def _count(values: list[object]) -> str:
    return f"{sum(map(bool, values))} of {len(values)}"


def main(data: Path, split: str = "test") -> None:
    parts = {
        f"clinic/{split}": clinic,
        f"drishti/{split}": radii,
        f"rite/{split}": radii,
        f"revisits/{split}": repeats,
        "ridb/train": repeats,  # no network learnt from it
        f"idrid/{split}": centres,
        f"slo/{split}": maculae,
        f"angiograms/{split}": refusals,
    }
    sets = {name: cases(data, name, labelled=False) for name in parts}
    rows = ([f"`{name}`", *row] for name in parts if sets[name] for row in parts[name](sets[name]))
    print_table("Landmarks", ["Set", "Measure", "Result"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])

"""How well biomarkers repeat between photographs of one eye: the tables of docs/repeatability.md.

python -m benchmarks.repeatability DATA CACHE [SECTION...] [--fit] [--split SPLIT] [--peers PYTHON]
"""

import argparse
import json
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression

import vesselgraph as vg
from benchmarks.biomarkers import our_values
from benchmarks.datasets import cases
from benchmarks.fitting.repeats import fit
from benchmarks.fitting.widths import HELD_OUT
from benchmarks.graph_cache import cached_graph, graphs_by_eye, shots_by_eye
from benchmarks.markdown import number, percent, print_table
from benchmarks.repeats import (
    agreement,
    clinic_table,
    pairs_of,
    repeats_table,
    sharpness_rho,
    values_of,
)
from benchmarks.speed_inputs import Inputs, fitted
from vesselgraph.biomarkers import data_dictionary
from vesselgraph.biomarkers.measures.grading import LIMITS

CALIBRES = ("avr", "crae_px", "crve_px")
ALSO_SHOWN = (
    "crae_dd", "crve_dd", "tortuosity_artery", "tortuosity_vein", "local_tortuosity_artery",
    "local_tortuosity_vein", "fractal_dimension", "main_fractal_dimension", "bifurcations",
    "main_bifurcations", "length_density_per_px", "main_length_density_per_px",
)  # fmt: skip
CUT_RADII, CUT_PHOTOGRAPHS = 1.5, 24
RANKED = ("tortuosity", "local_tortuosity", "curvature_per_px", "tortuosity_density_per_px")
AGREEMENT = 0.1
NOMINAL_DISC = vg.Disc(-200, -200, 80)  # the set marks none; this gives local_tortuosity its scale
PEER_EYES = 10
PEER_MEASURES = ("equivalent", "branch_tortuosity", "branching_angle", "fractal_dimension")


@cache
def _repeats(data, split, cache):
    splits = f"revisits/{split}", f"fire/{split}", "ridb/train"
    return {each: repeats_table(data, each, cache) for each in splits}


_clinic = cache(clinic_table)


def coverage(data, split, cache):
    table = _clinic(data, split, cache)
    gradable = table[table["gradable"] == 1]
    print_table(
        f"Photographs of clinic/{split} with a value: {len(gradable)} of {len(table)} are gradable",
        ["Column", "Photographs", "% of gradable", "% of all"],
        (
            [f"`{name}`", count, percent(count / len(gradable), 0), percent(count / len(table), 0)]
            for name, count in gradable[[*CALIBRES, "avr_arcades", "avr_zone_c"]].count().items()
        ),
    )


def repeats(data, split, cache):
    tables, rho = _repeats(data, split, cache), sharpness_rho(_clinic(data, split, cache))
    core = [c.name for c in data_dictionary() if c.core and "um" not in c.unit]
    rows = []
    for name in dict.fromkeys((*core, *ALSO_SHOWN)):
        found = (agreement(table[name]) for table in tables.values())
        cells = (f"{number(icc, 2)} / {number(variation, 1)}" for icc, variation in found)
        rows.append([f"`{name}`", "yes" if name in core else "", *cells, number(rho[name], 2)])
    sets = (f"`{name}`, {table.index.nunique()} eyes" for name, table in tables.items())
    print_table("ICC / within-eye variation in %", ["Column", "Core", *sets, "ρ"], rows)


def intervals(data, split, cache):
    rows = []
    for title, table in _repeats(data, split, cache).items():
        first, second = pairs_of(table.index)
        rows.append([f"`{title}`"])
        for name, high in zip(CALIBRES, ("avr_high", "crae_high_px", "crve_high_px"), strict=True):
            logs, halves = np.log((table[name], table[high] / table[name]))
            excess = np.abs(logs[first] - logs[second]) / np.hypot(halves[first], halves[second])
            excess = excess[np.isfinite(excess)]
            held, half = percent(np.mean(excess <= 1), 0), percent(np.nanmedian(halves))
            rows[-1].append(f"{held}% of {len(excess)} (±{half}%)")
    title = "Pairs whose difference lies within their intervals (median half-width)"
    print_table(title, ["Set", "AVR", "CRAE", "CRVE"], rows)


def grading(data, split, cache):
    """Where repeats break down, which sets `grading.LIMITS`. It always reads the train split."""
    pairs = []
    for shots in graphs_by_eye(data, "revisits/train", cache):
        graphs = [graph for _, graph in shots[:2] if graph]
        if len(graphs) == 2:
            worse = pd.DataFrame(map(values_of, graphs))[list(LIMITS)].min()
            first, second = (values_of(_ungraded(graph))[list(CALIBRES)] for graph in graphs)
            pairs.append({**worse, "agree": (np.abs(np.log(first / second)) < AGREEMENT).all()})
    table, rows = pd.DataFrame(pairs), []
    for name, (least, good) in LIMITS.items():
        odds = LogisticRegression(C=10).fit(zscore(table[[name]].to_numpy()), table["agree"])
        even = table[name].mean() - table[name].std() * odds.intercept_[0] / odds.coef_[0, 0]
        bands = pd.cut(table[name], (-np.inf, least, (least + good) / 2, good, np.inf))
        counts = table["agree"].groupby(bands, observed=False).agg(["sum", "size"])
        rows.append([f"`{name}`", least, number(even), *(f"{a} of {n}" for a, n in counts.values)])
    print_table(
        f"Pairs of revisits/train whose calibres agree within {AGREEMENT:.0%}, by the worse shot",
        ["Measure", "Limit", "Even odds at", "Ungradable", "Poor", "Fair", "Good"],
        rows,
    )


def _ungraded(graph):
    return graph.replace(scene=graph.scene.replace(quality={}, provenance={}))


def cut(data, split, cache):
    """Photographs that show all of zone B, analysed again with the nasal side blacked out."""
    errors = []
    for case in (c for s in ("gave", "idrid") for c in cases(data, f"{s}/{split}", labelled=False)):
        whole = cached_graph(case, cache)
        if len(errors) == CUT_PHOTOGRAPHS or not (whole and whole.scene.fovea):
            continue
        before = values_of(whole)
        if before["zone_b_coverage"] > 0.98 and np.isfinite(before["avr"]):
            graph = cached_graph(case, cache, "cut", partial(_without_nasal_side, whole))
            errors.append(values_of(graph) - before if graph else before * np.nan)
    errors = pd.DataFrame(errors)[["avr", "avr_zone_c"]]
    print_table(
        f"The nasal side of {len(errors)} photographs cut off at {CUT_RADII} disc radii",
        ["Column", "Still measured", "Mean error", "Bias"],
        (
            [f"`{n}`", e.count(), number(e.abs().mean()), number(e.mean())]
            for n, e in errors.items()
        ),
    )


def _without_nasal_side(graph, pixels):
    temporal = np.sign(graph.scene.fovea[1] - graph.disc.col)
    shown = temporal * (np.arange(graph.shape[1]) - graph.disc.col) > -CUT_RADII * graph.disc.radius
    return pixels * shown[:, None]


def blur(data, split, cache):
    found = cases(data, "hrf/train")[::HELD_OUT] + cases(data, f"gave/{split}")[:8]
    names, rows = [*CALIBRES, "main_width_px", "width_px"], []
    for title, name, change in (
        ("Blur of 1/400 of the field", "blurred", _blurred),
        ("Field of 500 px", "shrunk", _shrunk),
    ):
        moves = []
        for case in found:
            whole = cached_graph(case, cache)
            graph = cached_graph(case, cache, name, partial(change, whole.field.diameter_px))
            moves.append(values_of(graph)[names] / values_of(whole)[names] - 1)
        moves = pd.DataFrame(moves)
        cells = (f"{percent(m.mean())} / {percent(m.abs().mean())}" for _, m in moves.items())
        rows.append([title, moves["avr"].count(), *cells])
    title = f"Bias / mean change in %, on {len(found)} photographs of hrf and gave"
    print_table(title, ["Change", "With AVR", *(f"`{name}`" for name in names)], rows)


def _blurred(field_px, pixels):
    return cv2.GaussianBlur(pixels, (0, 0), field_px / 400)


def _shrunk(field_px, pixels):
    scale = 500 / field_px
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def ranks(data, split, cache):
    """RET-TORT's marked points, joined by a spline and drawn as a mask."""
    marked = pd.read_csv(data / "tortuosity/test/centrelines.csv")
    values = {}
    for (label, _, rank), points in marked.groupby(["label", "id", "rank"]):
        mask = _drawn(points[["row", "col"]].to_numpy(float))
        values[label, rank] = vg.measure(vg.from_masks(vessels=mask, disc=NOMINAL_DISC))
    table = pd.DataFrame(map(dict, values.values()), pd.MultiIndex.from_tuples(values))
    rows = []
    for name in RANKED:
        by_class = (table.loc[label, name] for label in ("artery", "vein"))
        rhos = (each.corr(each.index.to_series(), method="spearman") for each in by_class)
        rows.append([f"`{name}`", *(number(rho, 2) for rho in rhos)])
    title = "Spearman's correlation with clinicians' ranks of 30 arteries and 30 veins"
    print_table(title, ["Column", "Arteries", "Veins"], rows)


def _drawn(points, width=7, margin=20):
    points = points[np.append(True, np.diff(points, axis=0).any(axis=1))]
    points += margin - points.min(axis=0)
    arc = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))
    path = CubicSpline(arc, points, bc_type="natural")(np.arange(0, arc[-1]))
    mask = np.zeros((points.max(axis=0) + margin).astype(int), np.uint8)
    cv2.polylines(mask, [np.rint(16 * path[:, ::-1]).astype(np.int32)], False, 1, width, shift=4)
    return mask > 0


def peers(data, split, cache, python):
    """Every tool gets the same masks, drawn from our graphs, and the same disc."""
    eyes = [
        shots[:2]
        for shots in shots_by_eye(data, f"revisits/{split}", cache)
        if all(np.isfinite(values_of(graph)["avr"]) for _, graph in shots[:2])
    ][:PEER_EYES]
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(data, Path(scratch), 0)
        files = [inputs.save(_as_masks(*shot)) for shots in eyes for shot in shots]
        tools = {"vesselgraph": [our_values(np.load(file)) for file in files]}
        command = [python, "-m", "benchmarks.biomarkers_of_peers", *files]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    tools |= json.loads(printed.splitlines()[-1])
    variations = {}
    for tool, values in tools.items():
        table = pd.DataFrame(values, np.arange(len(files)) // 2, dtype=float)
        table["avr"] = table["equivalent_artery"] / table["equivalent_vein"]
        table[table.filter(like="tortuosity").columns] -= 1
        variations[tool] = table.apply(lambda column: agreement(column)[1])
    shown = ["avr", *(f"{name}_{label}" for name in PEER_MEASURES for label in ("artery", "vein"))]
    table = pd.DataFrame(variations).loc[shown]
    print_table(
        f"Within-eye variation in %, on the same masks of {len(eyes)} eyes of revisits/{split}",
        ["Measure", *table],
        ([name, *(number(value, 1) for value in row)] for name, row in table.iterrows()),
    )


def _as_masks(case, graph):
    known = SimpleNamespace(
        labels=graph.to_masks, fov=graph.field.to_mask, disc=lambda: graph.disc, image=case.image
    )
    return fitted(known, (1024, 1024))


SECTIONS = {
    each.__name__: each for each in (coverage, cut, repeats, intervals, blur, grading, ranks)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path, help="a folder for the graphs")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--fit", action="store_true", help="first run benchmarks.fitting.repeats")
    parser.add_argument("--split", default="test", choices=("train", "test"))
    parser.add_argument("--peers", help="the Python that has the peers; adds their table")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    if options.fit:
        fit(options.data, options.cache)
    for name in options.sections or SECTIONS:
        SECTIONS[name](options.data, options.split, options.cache)
    if options.peers:
        peers(options.data, options.split, options.cache, options.peers)


if __name__ == "__main__":
    main()

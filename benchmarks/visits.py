"""Alignment, identity, change and merging on photographs of one eye.

python -m benchmarks.visits DATA CACHE [fire] [sift] [identity] [change] [merge] [--split train]

CACHE keeps the graphs between runs. Empty it when the networks or the tracing change.
"""

import argparse
import itertools
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.markdown import number, percent, print_table
from benchmarks.visit_pairs import Store, narrowed, turned_at_half_size
from vesselgraph.graph.editing import dissolve_nodes, select_segments
from vesselgraph.visits import LEAST_SCORE, NoMatchError, match, match_score

FULL_SIZE = 2  # FIRE is scored in the pixels of its original photographs
STRANGERS = 5000
NARROWING = 0.15
TIERS = {"One of the 5 largest": range(5), "One of the next 5": range(5, 10)}
CROP = 0.62  # of the image's height, from the top and from the bottom: both cut zone B


def fire(store, split):
    methods = {
        "`align`": partial(by_graphs, store),
        "`align`, one turned 50° at half size": partial(by_graphs, store, degrees=50),
    }
    print_fire(store, split, methods)


def sift(store, split):
    print_fire(store, split, {"`align`": partial(by_graphs, store), "SIFT and RANSAC": by_sift})


def print_fire(store, split, methods):
    sets = {"train": store.marked_pairs("fire/train")}
    if split == "test":
        sets = {"all": sets["train"], "test": store.marked_pairs("fire/test")}
    rows = []
    for name, method in methods.items():
        found = []
        for title, pairs in sets.items():
            for pair, fixed, moving, wanted, marks in pairs:
                moved, seconds = method(fixed, moving, marks)
                error = FULL_SIZE * np.hypot(*(moved - wanted).T).mean()
                found.append((title, pair[0], error, np.mean(error < np.arange(1, 26)), seconds))
        table = pd.DataFrame(found, columns=["set", "kind", "error", "auc", "seconds"])
        for title in sets:
            part = table if title == "all" else table[table["set"] == title]
            aucs = part.groupby("kind")["auc"].mean()[["S", "P", "A"]]
            failed, ms = np.isinf(part["error"]).sum(), 1000 * part["seconds"].median()
            counts = f"{title} ({len(part)})", failed
            scores = *map(number, (*aucs, aucs.mean())), number(part["error"].median(), 1)
            rows.append((name, *counts, *scores, number(ms, 0)))
    header = "Method", "Pairs", "Failed", "S", "P", "A", "AUC", "Median error, px", "Median ms"
    print_table("FIRE", header, rows)


def by_graphs(store, fixed, moving, marks, degrees=0):
    graphs = [store.graph(fixed), store.graph(moving)]
    if degrees:
        make, matrix = turned_at_half_size(moving, degrees)
        graphs[1] = store.graph(moving, "turned", make)
        marks = cv2.transform(marks[None, :, ::-1].copy(), matrix)[0, :, ::-1]
    if not all(graphs):
        return np.inf * marks, np.nan
    # Without what an earlier pair left cached on them.
    graphs = [graph.replace(scene=graph.scene) for graph in graphs]
    start = time.process_time()
    try:
        return vg.align(*graphs).transform(marks), time.process_time() - start
    except NoMatchError:
        return np.full(marks.shape, np.inf), time.process_time() - start


def by_sift(fixed, moving, marks):
    """On the equalised green channel, with Lowe's ratio test and a homography."""
    greens = [cv2.extractChannel(case.image(), 1) for case in (fixed, moving)]
    start = time.process_time()
    (ours, our_codes), (theirs, their_codes) = (
        cv2.SIFT_create(5000).detectAndCompute(cv2.createCLAHE(4.0).apply(green), None)
        for green in greens
    )
    found = cv2.BFMatcher().knnMatch(their_codes, our_codes, k=2)
    good = [best for best, second in found if best.distance < 0.8 * second.distance]
    ends = np.float32([(theirs[m.queryIdx].pt, ours[m.trainIdx].pt) for m in good])
    matrix = None
    if len(good) >= 4:
        matrix = cv2.findHomography(ends[:, 0], ends[:, 1], cv2.RANSAC, 5.0)[0]
    seconds = time.process_time() - start
    if matrix is None:
        return np.full(marks.shape, np.inf), seconds
    return cv2.perspectiveTransform(marks[None, :, ::-1].copy(), matrix)[0, :, ::-1], seconds


def identity(store, split):
    surprises = []

    def row(title, pairs, wanted=True):
        graphs = [[store.graph(case) for case in pair] for pair in pairs]
        scores = np.array([match_score(*pair) if all(pair) else 0 for pair in graphs])
        for (one, other), score in zip(pairs, scores, strict=True):
            if not wanted and score >= LEAST_SCORE:
                surprises.append((one.split, one.id, other.split, other.id, number(score, 0)))
        spread = (number(value, 0) for value in np.quantile(scores, (0, 0.5, 0.99, 1)))
        return title, len(scores), (scores >= LEAST_SCORE).sum(), *spread

    def rows():
        for name in splits(split, "slo"):
            pairs = store.repeats(name)
            yield row(f"One eye, {name}", pairs)
            if len(gradable := [pair for pair in pairs if store.gradable(*pair)]) < len(pairs):
                yield row(f"One eye, {name}, gradable", gradable)
        eyes = {
            (name, eye): shots
            for name in splits(split, "slo")
            for eye, shots in store.eyes(name).items()
        }
        fellows, strangers = [], []
        for (one, ours), (other, theirs) in itertools.combinations(eyes.items(), 2):
            # In `revisits` an eye is named by its person and its side.
            one_person = "_" in one[1] and one[1].split("_")[0] == other[1].split("_")[0]
            (fellows if one_person else strangers).extend(itertools.product(ours, theirs))
        yield row("A person's two eyes", fellows, wanted=False)
        chosen = np.random.default_rng(0).permutation(len(strangers))[:STRANGERS]
        pairs = [strangers[index] for index in chosen]
        yield row("Eyes listed as different", pairs, wanted=False)

    header = "Pairs", "Tried", "Aligned", "Lowest score", "Median", "99th percentile", "Highest"
    print_table("One eye or two", header, rows())
    if surprises:
        print_table("Aligned, though listed as two eyes", ("Set", "Id") * 2 + ("Score",), surprises)


def change(store, split):
    generator = np.random.default_rng(0)
    vessels, summaries, trials, erased = [], [], [], []
    for name in splits(split):
        for pair in store.repeats(name):
            before, after = (store.graph(case) for case in pair)
            if not store.gradable(*pair) or match_score(before, after) < LEAST_SCORE:
                continue
            found = vg.change(before, after)
            vessels.append(found.vessels.assign(set=name))
            summaries.append(found.summary | {"set": name})
            areas = after.segment_lengths * after.segment_widths
            areas = areas * found.matching.segments("moving")["matched_share"]
            largest = np.argsort(-np.bincount(after.segment_vessels, areas))
            for tier, ranks in TIERS.items():
                vessel = largest[generator.choice(ranks)]
                rank, measured = narrowing_trial(store, pair, vessel)
                trials.append((tier, name, rank == 0, rank < 3, measured))
                erased.append((tier, erasing_trial(found.matching, vessel)))
    vessels, summaries = pd.concat(vessels), pd.DataFrame(summaries)
    print_coverage("Untouched pairs: % of vessels whose interval holds zero", vessels)
    print_coverage("Untouched pairs: % of eyes whose interval holds zero", summaries)
    trials = pd.DataFrame(trials, columns=["tier", "set", "first", "third", "measured"])
    rows = []
    for names, part in pd.concat((trials, trials.assign(set="all"))).groupby(["tier", "set"]):
        shares = part["first"].mean(), part["third"].mean(), part["measured"].median()
        rows.append((*names, len(part), *map(percent, shares)))
    header = "Vessel", "Set", "Trials", "First, %", "In the first three, %", "Median change, %"
    print_table("One vessel narrowed by 15% in the photograph", header, rows)
    absent = pd.DataFrame(erased).groupby(0)[1].mean().to_dict()
    absent["All, in untouched pairs"] = summaries["lost_share"].mean()
    rows = ((tier, percent(share, 2)) for tier, share in absent.items())
    print_table("One vessel removed from a graph", ("Vessel", "Length called absent, %"), rows)


def narrowing_trial(store, pair, vessel):
    """The narrowed vessel's rank and its measured change. The photograph is analysed anew."""
    before, after = (store.graph(case) for case in pair)
    changed = store.graph(
        pair[1], f"narrowed/{vessel}", lambda: narrowed(pair[1].image(), after, vessel, NARROWING)
    )
    found = vg.change(before, changed)
    line = after.point_coords[after.segment_vessels[after.point_segments] == vessel]
    line = KDTree(found.alignment.transform(line))
    for rank, width_change in found.vessels["width_change"].items():
        if np.median(line.query(np.concatenate(found.paths(rank)))[0]) < before.trunk_width / 2:
            return rank, width_change
    return np.inf, np.nan


def erasing_trial(matching, vessel):
    """The share of a vessel that is called absent once the second graph loses it."""
    before, after = matching.alignment.fixed, matching.alignment.moving
    gone = after.segment_vessels == vessel
    partners = matching.points()["partner"]
    statuses = match(before, dissolve_nodes(select_segments(after, ~gone))).points()["status"]
    return np.mean(statuses[(partners >= 0) & gone[after.point_segments[partners]]] == "absent")


def print_coverage(title, table):
    names = [column.removesuffix("_low") for column in table if column.endswith("_low")]
    parts = dict(iter(table.groupby("set")))

    def covered(part, name):
        part = part.dropna(subset=f"{name}_low")
        return percent(((part[f"{name}_low"] <= 0) & (part[f"{name}_high"] >= 0)).mean())

    rows = (
        (
            f"`{name}`",
            *(covered(part, name) for part in parts.values()),
            percent(table[name].abs().median(), 2),
            percent((table[f"{name}_high"] - table[f"{name}_low"]).median() / 2, 2),
        )
        for name in names
    )
    sets = (f"{name} ({len(part)})" for name, part in parts.items())
    print_table(title, ("Change", *sets, "Median size, %", "Median half interval, %"), rows)


def merge(store, split):
    def from_labels(case, rows):
        planes = vars(case.labels()) | {"fov": case.fov()}
        disc = case.disc()
        disc = vg.Disc(disc.row - (rows.start or 0), disc.col, disc.radius)
        return vg.from_masks(**{name: plane[rows] for name, plane in planes.items()}, disc=disc)

    def from_photograph(case, rows):
        variant = f"rows/{rows.start}-{rows.stop}" if rows.stop else ""
        return store.graph(case, variant, lambda: case.image()[rows])

    def row(title, graph_of):
        gaps = []
        for case in cases(store.data, "hrf/train"):
            whole = graph_of(case, slice(None))
            height = whole.shape[0]
            crops = slice(0, round(CROP * height)), slice(round((1 - CROP) * height), height)
            merged = vg.merge([graph_of(case, rows) for rows in crops])
            wanted, found = (vg.measure(graph, names=["avr"])["avr"] for graph in (whole, merged))
            if np.isfinite(wanted):
                gaps.append(abs(found - wanted))
        within = np.sum(np.less_equal(gaps, 0.015))
        spread = (number(average(gaps), 4) for average in (np.nanmedian, np.nanmean, np.nanmax))
        return title, len(gaps), np.isnan(gaps).sum(), within, *spread

    header = (
        "Graphs from",
        "Images with an AVR",
        "Lost it",
        "Within 0.015",
        "Median",
        "Mean",
        "Worst",
    )
    rows = (row(*source) for source in (("Labels", from_labels), ("Photographs", from_photograph)))
    print_table("The AVR of two merged crops of HRF, less the whole image's", header, rows)


def splits(split, *test_only):
    names = ("fire", "revisits", *(test_only if split == "test" else ("ridb",)))
    return [f"{name}/{split}" for name in names]


SECTIONS = {section.__name__: section for section in (fire, sift, identity, change, merge)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("sections", nargs="*", help=f"{', '.join(SECTIONS)}; default: all")
    parser.add_argument("--split", choices=("train", "test"), default="test")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    store = Store(options.data, options.cache)
    for name in options.sections or SECTIONS:
        SECTIONS[name](store, options.split)


if __name__ == "__main__":
    main()

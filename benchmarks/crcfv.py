"""The colour and structure method: focus point accuracy by step, AVR, and its open parameters."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import number, percent, print_table
from vesselgraph.arrays import Floats
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.labelling.colour.companion import apply_companion_rule
from vesselgraph.labelling.colour.connectivity import apply_connectivity
from vesselgraph.labelling.colour.focus_points import FocusPoints, find_focus_points
from vesselgraph.labelling.colour.rotary import rotary_cut
from vesselgraph.labelling.colour.spreading import spread_labels
from vesselgraph.methods.crcfv import trace_vessels
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.scenes import read_scene
from vesselgraph.metrics.downstream import agreement

Rows = Iterator[list[object]]

INPUTS = ("reference", "network", "classical")
STEPS = ("Own colour", "Pooled", "Rotary cutting", "Connectivity", "Companions", "Spreading")
# The variant of the colours, and that of connectivity.
RECIPES = {
    "paper": ("paper", "paper"),
    "paper, with continuations": ("paper", "default"),
    "default": ("default", "default"),
}
TOLERANCE_OF_HEIGHT = 2 / 584


def tally(focus: FocusPoints, labels: VesselMaps) -> Floats:
    """Points that are right, that have one class in the reference, and all points.

    A point's class is that of the nearest reference vessel pixel, within 2 px on DRIVE. Uncertain
    points count as wrong. One on a crossing, or on no labelled vessel, has no class.
    """
    reach = round(TOLERANCE_OF_HEIGHT * labels.shape[0])
    steps = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    around = (np.rint(focus.coords).astype(int)[:, None] + steps).clip(0, np.add(labels.shape, -1))
    distances = np.linalg.norm(around - focus.coords[:, None], axis=2)
    distances[~labels.vessels[around[..., 0], around[..., 1]]] = np.inf
    nearest = tuple(around[np.arange(len(focus)), distances.argmin(axis=1)].T)
    truth = 1 * labels.artery[nearest] - labels.vein[nearest]
    return np.array([(focus.signs * truth > 0).sum(), np.count_nonzero(truth), len(focus)], float)


def trace(case: Case, inputs: str) -> tuple[vg.VesselGraph, Any]:
    """The unlabelled graph as the method traces it, and the mask if that was given."""
    given = inputs == "reference"
    mask = case.labels().vessels if given else None
    pixels, scene = read_scene(case.path, fov=None, disc=case.disc() if given else None)
    network = inputs == "network"
    return trace_vessels(pixels, scene, Request(mask, network=network)), mask


def step_tallies(case: Case, inputs: str) -> dict[str, Floats]:
    graph, mask = trace(case, inputs)
    if graph.disc is None:
        return {}
    pixels, labels, tallies = case.image(), case.labels(), {}
    for recipe, (colours, joins) in RECIPES.items():
        focus = find_focus_points(graph, pixels, variant=colours)
        voted = rotary_cut(focus)
        joined = apply_connectivity(voted, variant=joins, vessels=mask)
        paired = apply_companion_rule(joined)
        final = find_focus_points(spread_labels(paired), pixels, variant="paper")
        stages = [*_by_colour_alone(focus), voted, joined, paired, final]
        tallies[recipe] = np.array([tally(stage, labels) for stage in stages])
    return tallies


def _by_colour_alone(focus: FocusPoints) -> list[FocusPoints]:
    """Labelled by the sign of each segment's own colour, and of its pooled one. The paper has
    neither: its points are unlabelled until rotary cutting."""
    if focus.segment_colours is None:
        return [focus, focus]
    colours = focus.segment_colours[focus.segments], focus.colours
    return [focus.replace(signs=np.sign(each.sum(axis=1)).astype(int)) for each in colours]


def steps(data: str, splits: list[str], all_inputs: list[str]) -> Rows:
    for inputs in all_inputs:
        found = {case: step_tallies(case, inputs) for case in cases(data, splits[-1])}
        for split, recipe in product(splits, RECIPES):
            chosen = cases(data, split)
            tallies = np.array([found[case][recipe] for case in chosen if found[case]])
            right, scored, points = tallies.sum(axis=0).T
            yield [
                *(f"`{split}`", inputs, recipe, f"{len(tallies)} of {len(chosen)}"),
                f"{scored[-1]:.0f} of {points[-1]:.0f}",
                *(percent(share or None) for share in right / scored),
            ]


def avr(data: str, all_inputs: list[str]) -> Rows:
    names = ("avr", "avr_arcades")
    chosen = cases(data, "hrf/*")
    reference = [vg.measure(case.graph(), names=names) for case in chosen]
    runs = [("reference", "paper")] + [(inputs, "default") for inputs in all_inputs]
    for inputs, variant in runs:
        values = defaultdict(list)
        for case in chosen:
            given = {"vessels": case.labels().vessels, "disc": case.disc(), "fov": case.fov()}
            options = given if inputs == "reference" else {"network": inputs == "network"}
            try:
                graph = vg.analyze(case.path, method="crcfv", variant=variant, **options)
                measured = dict(vg.measure(graph, names=names))
            except vg.VesselGraphError:  # no disc: it shows in the share measured
                measured = dict.fromkeys(names, np.nan)
            for name in names:
                values[name].append(measured[name])
        for name in names:
            scores = agreement(values[name], [each[name] for each in reference])
            errors = (number(scores[score]) for score in ("error", "bias", "icc"))
            yield [inputs, variant, f"`{name}`", percent(scores["measured"], 0), *errors]


def parameters(data: str) -> Rows:
    """Each parameter varied alone, scored after the step that it belongs to."""
    grid = {
        "gamma": (1.5, 2, 4, 8),
        "fraction": (0.02, 0.1, 0.2, 0.35, 0.5, 0.65),
        "margin_dd": (0, 0.05, 0.1, 0.25),
    }
    tallies: dict[tuple[str, float, str], Floats] = defaultdict(lambda: np.zeros(3))
    for case in cases(data, "rite/train"):
        (graph, mask), labels = trace(case, "reference"), case.labels()
        for variant in "paper", "default":
            focus = find_focus_points(graph, case.path, variant=variant)
            voted = rotary_cut(focus)
            for name, values in grid.items():
                for value in values:
                    result = (
                        apply_connectivity(voted, variant="paper", vessels=mask, margin_dd=value)
                        if name == "margin_dd"
                        else rotary_cut(focus, **{name: value})
                    )
                    tallies[name, value, variant] += tally(result, labels)
    for name, values in grid.items():
        for value in values:
            pair = (tallies[name, value, variant] for variant in ("paper", "default"))
            yield [f"`{name}`", value, *(percent(right / scored) for right, scored, _ in pair)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", choices=("steps", "avr", "parameters"))
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--split", help="score the steps on this split instead of RITE")
    options = parser.parse_args()
    splits = [options.split] if options.split else ["rite/test", "rite/*"]
    tables = {
        "steps": (
            "Focus point accuracy after each step, %",
            ["Set", "Masks and discs", "Variant", "Images with a disc", "Points scored", *STEPS],
            steps(options.data, splits, options.inputs),
        ),
        "avr": (
            "AVR against that of the reference labels, on `hrf`",
            ["Masks and discs", "Variant", "Measure", "Measured, %", "Mean error", "Bias", "ICC"],
            avr(options.data, options.inputs),
        ),
        "parameters": (
            "Open parameters, on `rite/train`: focus point accuracy, %",
            ["Parameter", "Value", "Paper's colours", "Relative colours"],
            parameters(options.data),
        ),
    }
    for name, table in tables.items():
        if options.only in (None, name):
            print_table(*table)


if __name__ == "__main__":
    main()

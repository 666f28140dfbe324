"""The table of matched vessels, and its means over the eye."""

import math

import numpy as np
import pandas as pd

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.graph.codes import ARTERY, LABELS, VEIN
from vesselgraph.graph.model import VesselGraph
from vesselgraph.visits.differences import (
    Differences,
    SharedVessels,
    compare_shapes,
    compare_widths,
)
from vesselgraph.visits.pairing import Pairing

# What photography and the pulse do to all vessels of a photograph at once, which no averaging
# within the pair can show. These are standard deviations among repeated photographs.
SHARED_WIDTH_ERROR, SHARED_RATIO_ERROR, SHARED_TORTUOSITY_ERROR = 0.03, 0.02, 0.001
# The same, for each unit by which the logarithm of sharpness differs: blur widens vessels.
WIDTH_ERROR_PER_BLUR, RATIO_ERROR_PER_BLUR = 0.25, 0.1
SUMMARISED = (
    *("width", "width_artery", "width_vein", "width_ratio"),
    *("tortuosity", "tortuosity_artery", "tortuosity_vein"),
)
FEWEST_VESSELS = 3  # for a mean with an interval


def vessel_changes(
    pairing: Pairing, vessels: SharedVessels, labelled: VesselGraph
) -> tuple[pd.DataFrame, dict[str, Differences]]:
    """One row for each of `vessels`, in their order, and the means named in `SUMMARISED`."""
    ours, theirs = pairing.ours, pairing.theirs
    sizes = np.bincount(vessels.point_vessels)
    order = np.argsort(vessels.point_vessels, kind="stable")
    middles = vessels.points[order[np.cumsum(sizes) - (sizes + 1) // 2]]
    labels = labelled.segment_labels[ours.segments[middles]]
    widths, shapes = compare_widths(pairing, vessels, labels), compare_shapes(pairing, vessels)
    blur = unlike_blur(ours.graph, theirs.graph)
    shared_error = math.hypot(SHARED_WIDTH_ERROR, WIDTH_ERROR_PER_BLUR * blur)
    table = {
        "vessel_before": ours.graph.segment_vessels[ours.segments[middles]],
        "vessel_after": theirs.graph.segment_vessels[theirs.segments[pairing.partners[middles]]],
        "label": np.array(LABELS)[labels],
        "row": ours.coords[middles, 0],
        "col": ours.coords[middles, 1],
        **_compared("width", "_px", widths.before_px, widths.plain.widened(shared_error)),
        **change_columns("width_excess", widths.excess),
        "p_value": widths.excess.p_values(),
        **_compared("tortuosity", "", shapes.tortuosity, shapes.tortuosity_change),
        **_compared("length", "_px", shapes.length_px, shapes.length_change),
    }
    means = {}
    for suffix, chosen in (
        ("", labels >= 0),
        ("_artery", labels == ARTERY),
        ("_vein", labels == VEIN),
    ):
        means[f"width{suffix}"] = _mean(widths.plain, chosen)
        means[f"tortuosity{suffix}"] = _mean(shapes.tortuosity_change, chosen).widened(
            SHARED_TORTUOSITY_ERROR
        )
    artery, vein = means["width_artery"], means["width_vein"]
    means["width_ratio"] = Differences(
        artery.values - vein.values,
        np.hypot(artery.errors, vein.errors),
        np.minimum(artery.freedom, vein.freedom),
    ).widened(math.hypot(SHARED_RATIO_ERROR, RATIO_ERROR_PER_BLUR * blur))
    for name in ("width", "width_artery", "width_vein"):
        means[name] = means[name].widened(shared_error)
    return pd.DataFrame(table), means


def change_columns(stem: str, differences: Differences) -> dict[str, Floats]:
    """A change and its 95% interval, as shares of the value before."""
    low, high = differences.interval()
    logs = {stem: differences.values, f"{stem}_low": low, f"{stem}_high": high}
    return {name: np.expm1(values) for name, values in logs.items()}


def _compared(name: str, unit: str, before: Floats, differences: Differences) -> dict[str, Array]:
    return {
        f"{name}_before{unit}": before,
        f"{name}_after{unit}": before * np.exp(differences.values),
        **change_columns(f"{name}_change", differences),
    }


def unlike_blur(before: VesselGraph, after: VesselGraph) -> float:
    """How far the logarithms of two photographs' sharpness differ; 0 if either is not known."""
    sharpness = [graph.scene.quality.get("sharpness", 0) for graph in (before, after)]
    return abs(math.log(sharpness[0] / sharpness[1])) if min(sharpness) > 0 else 0.0


def _mean(differences: Differences, chosen: Bools) -> Differences:
    """Weighted by precision, with an error from the vessels' scatter. It has one entry."""
    values, weights = differences.values[chosen], differences.errors[chosen] ** -2.0
    if len(values) < FEWEST_VESSELS:
        return Differences(*np.full((3, 1), np.nan))
    weights /= weights.sum()
    mean, effective = weights @ values, 1 / float(weights @ weights)
    freedom = max(effective - 1, 1)
    error = np.sqrt(weights**2 @ (values - mean) ** 2 * effective / freedom)
    return Differences(*np.array([[mean], [max(error, 1e-9)], [freedom]]))

"""Whole-eye biomarkers of two graphs of one eye, side by side."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from vesselgraph.biomarkers import Measurements, data_dictionary, measure
from vesselgraph.graph.model import VesselGraph
from vesselgraph.visits.alignment import Alignment
from vesselgraph.visits.vessel_changes import (
    RATIO_ERROR_PER_BLUR,
    WIDTH_ERROR_PER_BLUR,
    unlike_blur,
)

VALUES = ("before", "after", "change", "change_low", "change_high")
ERRORS_IN_INTERVAL = 1.96


def biomarker_changes(
    alignment: Alignment,
    common: tuple[VesselGraph, VesselGraph],
    names: Iterable[str] | None = None,
) -> pd.DataFrame:
    """By biomarker: `VALUES`, and the reason for a change that is NaN.

    Quality measures and the ends of intervals are left out, since their changes mean nothing.
    """
    before, after = (measure(graph, names=names) for graph in common)
    ungradable, blur = why_ungradable(alignment), unlike_blur(*common)
    rows = {}
    for column in data_dictionary():
        name = column.name
        if name not in before or column.group == "quality" or {"low", "high"} & {*name.split("_")}:
            continue
        old, new = (math.nan, math.nan) if ungradable else (before[name], after[name])
        reason = ungradable or before.reasons.get(name) or after.reasons.get(name)
        if not reason and old == 0:
            reason = "a change cannot be a share of zero"
        share, bounds = math.nan if reason else (new - old) / abs(old), (math.nan, math.nan)
        if not reason and name in before.intervals and name in after.intervals:
            per_blur = RATIO_ERROR_PER_BLUR if column.unit == "ratio" else WIDTH_ERROR_PER_BLUR
            bounds = _interval(before, after, name, ERRORS_IN_INTERVAL * per_blur * blur)
        rows[name] = old, new, share, *bounds, reason or ""
    table = pd.DataFrame.from_dict(rows, "index", columns=[*VALUES, "reason"])
    return table.rename_axis("biomarker")


def why_ungradable(alignment: Alignment) -> str | None:
    """The whole photographs are graded, and not just their common part."""
    for side, graph in (("before", alignment.fixed), ("after", alignment.moving)):
        if not measure(graph, names=["gradable"])["gradable"]:
            return f"the photograph {side} is too poor to grade"
    return None


def _interval(
    before: Measurements, after: Measurements, name: str, blur_reach: float
) -> tuple[float, float]:
    """The reaches of the two intervals, as logarithms, add in quadrature."""
    (old_down, old_up), (new_down, new_up) = (
        np.log(np.divide(found.intervals[name], found[name])) for found in (before, after)
    )
    ratio = after[name] / before[name]
    return (
        ratio * math.exp(-math.hypot(new_down, old_up, blur_reach)) - 1,
        ratio * math.exp(math.hypot(new_up, old_down, blur_reach)) - 1,
    )

"""The arrays of a graph: their types, and what each has one row for."""

from typing import Any

import numpy as np

from vesselgraph.arrays import Array

ARRAYS: dict[str, tuple[type, str]] = {
    "node_coords": (np.float64, "node"),
    "node_kinds": (np.int64, "node"),
    "segment_nodes": (np.int64, "segment"),
    "segment_labels": (np.int64, "segment"),
    "segment_confidence": (np.float64, "segment"),
    "offsets": (np.int64, "offset"),
    "point_coords": (np.float64, "point"),
    "point_widths": (np.float64, "point"),
    "point_measured": (np.bool_, "point"),
    "pair_ends": (np.int64, "pair"),
    "pair_probability": (np.float64, "pair"),
    "pair_main": (np.bool_, "pair"),
}
NAMED_ARRAYS = {"node_data": "node", "segment_data": "segment", "point_data": "point"}


def frozen(values: Any, dtype: type | None = None) -> Array:
    """A contiguous read-only array that no caller's writable array shares memory with."""
    array: Array = np.asarray(values, dtype)
    if array.flags.writeable or not (array.flags.owndata and array.flags.c_contiguous):
        array = np.array(array, order="C")
        array.flags.writeable = False
    return array

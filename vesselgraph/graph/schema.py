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
ARRAYS_OF = {
    element: [name for name, (_, owner) in ARRAYS.items() if owner == element]
    for element in ("node", "segment", "point", "pair")
}
NAMED_ARRAYS = {"node_data": "node", "segment_data": "segment", "point_data": "point"}


def sealed(array: Array) -> Array:
    """Make read-only an array that nothing else holds, which spares `frozen` its copy."""
    array.setflags(write=False)
    return array


def frozen(values: Any, dtype: type | None = None) -> Array:
    """A contiguous read-only array that no caller's writable array shares memory with."""
    array: Array = np.asarray(values, dtype)
    flags = array.flags
    if flags.writeable or not (flags.owndata and flags.c_contiguous):
        return sealed(np.array(array, order="C"))
    return array

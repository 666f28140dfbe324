"""The ids that users give, checked."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools, Ints
from vesselgraph.errors import VesselGraphError

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

Ids = int | Iterable[int] | Iterable[bool]  # one id, several, or a mask over all of them


def checked_ids(ids: Ids, count: int, element: str) -> Ints:
    """The ids, in the order given, of some of `count` segments, nodes or trees."""
    listed = list(ids) if isinstance(ids, Iterable) and not hasattr(ids, "dtype") else ids
    try:
        values = np.asarray(listed)
    except ValueError:  # lists within a list
        values = np.array(None)
    if values.dtype == bool:
        if values.shape != (count,):
            raise VesselGraphError(
                f"a mask needs one value for each of the {count} {element}s, not {values.size}"
            )
        # A table that was sorted gives a mask in its own order.
        index = getattr(ids, "index", None)
        if getattr(index, "name", None) == element:
            return checked_ids(np.asarray(index)[values], count, element)
        return np.flatnonzero(values)
    if values.ndim > 1 or (values.size and values.dtype.kind not in "iu"):
        raise VesselGraphError(f"{element} ids are whole numbers or a bool mask, not {ids!r:.60}")
    values = values.astype(np.int64).ravel()
    if len(wrong := values[(values < 0) | (values >= count)]):
        raise VesselGraphError(f"the graph has no {element} {wrong[0]}: it has {count}, from id 0")
    return values


def checked_id(one: int, count: int, element: str) -> int:
    if isinstance(one, bool) or not isinstance(one, int | np.integer):
        raise VesselGraphError(f"one {element} id, a whole number, is needed, not {one!r:.60}")
    return int(checked_ids(one, count, element)[0])


def id_mask(ids: Ids, count: int, element: str) -> Bools:
    if isinstance(ids, np.ndarray) and ids.dtype == bool and ids.shape == (count,):
        return ids
    chosen = np.zeros(count, bool)
    chosen[checked_ids(ids, count, element)] = True
    return chosen


def segment_mask(graph: VesselGraph, ids: Ids) -> Bools:
    return id_mask(ids, graph.n_segments, "segment")


def tree_mask(graph: VesselGraph, trees: Ids) -> Bools:
    """The segments of some trees."""
    count = int(graph.segment_trees.max(initial=-1)) + 1
    return np.isin(graph.segment_trees, checked_ids(trees, count, "tree"))

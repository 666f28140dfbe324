"""The record of a graph's edits, in its provenance: what was done, and what became of each id."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

EDITS = ("remove", "relabel", "make_fork", "make_crossing", "join", "with_disc", "with_fovea")
_OLD_SEGMENT = "segment before the edit"  # a point array, which every structural step carries


def tracked(graph: VesselGraph) -> VesselGraph:
    """Mark each point with its segment, so that `recorded` can tell what became of the ids."""
    return graph.replace(point_data={**graph.point_data, _OLD_SEGMENT: graph.point_segments})


def recorded(before: VesselGraph, after: VesselGraph, edit: str, **arguments: Any) -> VesselGraph:
    """Add an edit to the provenance. `arguments` are JSON values."""
    record = {"edit": edit, **arguments}
    if _OLD_SEGMENT in after.point_data:
        point_data = dict(after.point_data)
        new_ids = np.full(before.n_segments, -1)
        new_ids[point_data.pop(_OLD_SEGMENT)] = after.point_segments
        after = after.replace(point_data=point_data)
        record["renumbered"] = _runs(new_ids)
    provenance = {**after.scene.provenance, "edits": [*before.edits, record]}
    return after.replace(scene=after.scene.replace(provenance=provenance))


def apply_edits(graph: VesselGraph, edits: Iterable[Mapping[str, Any]]) -> VesselGraph:
    """Make a list of edits in turn, such as the `edits` of another graph.

    Parameters
    ----------
    graph : VesselGraph
    edits : list of mappings
        Each names a method under "edit", and holds its arguments as JSON values. Its ids are
        those of the graph that the edits before it left.

    Returns
    -------
    VesselGraph

    Examples
    --------
    >>> import vesselgraph as vg
    >>> mask = np.zeros((20, 60), bool)
    >>> mask[8:13, 5:55] = True
    >>> graph = vg.from_masks(vessels=mask)
    >>> edited = graph.apply_edits([{"edit": "relabel", "segments": [0], "label": "vein"}])
    >>> edited == graph.relabel(segments=[0], label="vein")
    True
    """
    for record in edits:
        if not isinstance(record, Mapping) or record.get("edit") not in EDITS:
            raise VesselGraphError(f'an edit names one of {EDITS} under "edit": {record!r:.80}')
        arguments = {name: record[name] for name in record.keys() - {"edit", "renumbered"}}
        try:
            if arguments.get("disc") is not None:
                arguments["disc"] = Disc(*arguments["disc"])
            graph = getattr(graph, record["edit"])(**arguments)
        except (TypeError, ValueError) as error:
            raise VesselGraphError(f"cannot apply {record!r:.80}: {error}") from error
    return graph


def ids_from(graph: VesselGraph, earlier: VesselGraph) -> Ints:
    """What became of each segment of the graph that this one was edited from.

    Parameters
    ----------
    graph : VesselGraph
    earlier : VesselGraph
        Any number of edits ago.

    Returns
    -------
    int array
        By old id, the new id, or -1 for a segment that is gone. Segments that were joined share
        one, and a segment that was cut gets that of a piece.

    Examples
    --------
    >>> import vesselgraph as vg
    >>> mask = np.zeros((30, 60), bool)
    >>> mask[5:10, 5:55] = mask[20:25, 5:55] = True
    >>> graph = vg.from_masks(vessels=mask)
    >>> graph.remove([0]).ids_from(graph).tolist()
    [-1, 0]
    """
    unrelated = VesselGraphError("this graph was not made from that one by edits alone")
    if graph.edits[: len(earlier.edits)] != earlier.edits:
        raise unrelated
    ids, count = np.arange(earlier.n_segments), earlier.n_segments
    for record in graph.edits[len(earlier.edits) :]:
        if "renumbered" in record:
            runs = [np.arange(n) + new if new >= 0 else [-1] * n for new, n in record["renumbered"]]
            new_ids = np.concatenate([*runs, [-1]])
            if ids.max(initial=-1) >= len(new_ids) - 1:
                raise unrelated
            ids, count = new_ids[ids], graph.n_segments
    if count != graph.n_segments or ids.max(initial=-1) >= graph.n_segments:
        raise unrelated
    return ids


def _runs(new_ids: Ints) -> list[list[int]]:
    """The new ids, in brief: the first of each run of successive ones (or -1), and its length."""
    expected = np.where(new_ids < 0, -1, new_ids + 1)
    starts = np.flatnonzero(new_ids != np.append(-2, expected[:-1]))
    runs: list[list[int]] = np.c_[new_ids[starts], np.diff(starts, append=len(new_ids))].tolist()
    return runs

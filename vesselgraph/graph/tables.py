"""A graph as pandas tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.graph.codes import KINDS, LABELS
from vesselgraph.graph.numbering import (
    segment_of,
    side_of,
)

if TYPE_CHECKING:
    import pandas as pd

    from vesselgraph.graph.model import VesselGraph

SIDES = ("source", "target")
COLUMNS = {
    "node": ("row", "col", "kind", "degree"),
    "segment": (*SIDES, "label", "confidence", "length_px", "width_px", "vessel", "tree"),
    "point": ("segment", "row", "col", "width_px", "measured"),
}
# Columns that give way to a user's array of the same name, and the graph's array behind each.
FLOW_COLUMNS = {
    "node": {},
    "segment": {
        "parent": "segment_parents",
        "generation": "segment_generations",
        "rooted": "segment_rooted",
    },
    "point": {"distance_px": "point_distances"},
}


def nodes(graph: VesselGraph) -> pd.DataFrame:
    values = (*graph.node_coords.T, np.array(KINDS)[graph.node_kinds], graph.node_degrees)
    return _table(graph, "node", values)


def segments(graph: VesselGraph) -> pd.DataFrame:
    values = (
        *graph.segment_nodes.T,
        np.array(LABELS)[graph.segment_labels],
        graph.segment_confidence,
        graph.segment_lengths,
        graph.segment_widths,
        graph.segment_vessels,
        graph.segment_trees,
    )
    return _table(graph, "segment", values)


def points(graph: VesselGraph) -> pd.DataFrame:
    values = (graph.point_segments, *graph.point_coords.T, graph.point_widths, graph.point_measured)
    return _table(graph, "point", values)


def continuations(graph: VesselGraph) -> pd.DataFrame:
    import pandas as pd

    upstream, downstream = graph.pair_ends.T
    return pd.DataFrame(
        {
            "node": graph.end_nodes[upstream],
            "segment_a": segment_of(upstream),
            "end_a": np.array(SIDES)[side_of(upstream)],
            "segment_b": segment_of(downstream),
            "end_b": np.array(SIDES)[side_of(downstream)],
            "probability": graph.pair_probability,
            "main": graph.pair_main,
        }
    )


def _table(graph: VesselGraph, element: str, values: tuple[Array, ...]) -> pd.DataFrame:
    import pandas as pd

    columns = dict(zip(COLUMNS[element], values, strict=True))
    columns |= {name: getattr(graph, array) for name, array in FLOW_COLUMNS[element].items()}
    named = getattr(graph, f"{element}_data")
    extra = {name: array if array.ndim == 1 else list(array) for name, array in named.items()}
    return pd.DataFrame(columns | extra).rename_axis(element)

"""Biomarkers of each segment, vessel and junction, as pandas tables. Lengths are in pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Array, Ints
from vesselgraph.biomarkers.calculations import curves, junction_geometry
from vesselgraph.biomarkers.measures.widths import profiles
from vesselgraph.biomarkers.survey import Survey
from vesselgraph.graph.codes import BIFURCATION, CROSSING, KINDS, LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.orders import orders

if TYPE_CHECKING:
    import pandas as pd


def segment_table(graph: VesselGraph) -> pd.DataFrame:
    """`graph.segments` with each segment's shape, Strahler order and depth in its tree.

    Parameters
    ----------
    graph : VesselGraph
        The graph to measure. The limits on image quality do not apply.

    Returns
    -------
    DataFrame
        `graph.segments`, with `tortuosity`, `curvature_per_px`, `squared_curvature_per_px2`,
        `tortuosity_density_per_px`, `inflections`, `strahler_order` and `depth`. Shape is NaN
        where a segment is too short.
    """
    survey = Survey(graph)
    first, last = np.sort(survey.routes.end_places.reshape(-1, 2), axis=1).T
    strahler, depth = orders(graph)
    return graph.segments.assign(
        **_shape(survey, first, last), strahler_order=strahler, depth=depth
    )


def vessel_table(graph: VesselGraph) -> pd.DataFrame:
    """One row for each whole vessel's course outside the disc: the rows that `measure` averages.

    `vessel` and `tree` are as in `graph.segments`. A vessel has several rows if its label changes,
    or if it turns by over 50° at a junction.

    Parameters
    ----------
    graph : VesselGraph
        The graph to measure. The limits on image quality do not apply.

    Returns
    -------
    DataFrame
        `vessel`, `tree`, `label`, `length_px`, `width_px`, `tapering`, and the columns of shape
        that `segment_table` has.
    """
    import pandas as pd

    survey = Survey(graph)
    routes, widths = survey.routes, profiles(survey, "vessel")
    first, last = routes.runs(survey.counted, routes.courses)
    segments, ids = routes.segments[first], routes.ids[first]
    return pd.DataFrame(
        {
            "vessel": graph.segment_vessels[segments],
            "tree": graph.segment_trees[segments],
            "label": np.array(LABELS)[routes.labels[first]],
            "length_px": routes.arc[last] - routes.arc[first],
            "width_px": routes.mean_width(routes.arc[first], routes.arc[last]),
            "tapering": widths.tapering[ids],
            **_shape(survey, first, last),
        }
    )


def junction_table(graph: VesselGraph) -> pd.DataFrame:
    """By node id, each bifurcation and crossing. What does not apply to one, or fails, is NaN.

    Parameters
    ----------
    graph : VesselGraph
        The graph to measure. The limits on image quality do not apply.

    Returns
    -------
    DataFrame
        `row`, `col`, `kind` and `angle_deg`; for bifurcations `label`, `asymmetry`,
        `branching_coefficient` and `junction_exponent`; for crossings `nicking`.
    """
    import pandas as pd

    survey = Survey(graph)
    forks, crossings = (
        pd.DataFrame(found._asdict()).drop_duplicates("nodes").set_index("nodes")
        for found in (junction_geometry.forks(survey), junction_geometry.crossings(survey))
    )
    forks.insert(0, "label", np.array(LABELS)[forks.pop("labels")])
    nodes = graph.nodes[["row", "col", "kind"]]
    nodes = nodes[nodes["kind"].isin((KINDS[BIFURCATION], KINDS[CROSSING]))]
    return nodes.join(pd.concat((forks, crossings))).rename_axis("node")


def _shape(survey: Survey, first: Ints, last: Ints) -> dict[str, Array]:
    arcs = curves.arcs(survey.routes, first, last)
    bends = curves.bends(survey.routes, first, arcs)
    return {
        "tortuosity": arcs.tortuosity,
        "curvature_per_px": bends.curvature,
        "squared_curvature_per_px2": bends.squared_curvature,
        "tortuosity_density_per_px": bends.density,
        "inflections": bends.inflections,
    }

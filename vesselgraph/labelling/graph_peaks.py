"""Density peaks of a graph's segments or nodes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from vesselgraph.clustering.density import DensityPeaks, density_peaks, feature_matrix
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph


def graph_density_peaks(
    graph: VesselGraph,
    features: str | Sequence[str],
    *,
    of: Literal["segments", "nodes"] = "segments",
    standardise: bool = True,
    **options: Any,
) -> DensityPeaks:
    """Run `density_peaks` on a graph's segments or nodes.

    Parameters
    ----------
    graph : VesselGraph
        The graph whose elements to cluster.
    features : str or sequence of str
        Columns of the elements' table, or named arrays (see `VesselGraph.with_data`).
    of : {"segments", "nodes"}
        Which elements to cluster.
    standardise : bool
        Divide each column by its standard deviation, since their units differ.
    **options
        Passed to `density_peaks`.

    Returns
    -------
    DensityPeaks
        By segment or node id.
    """
    if of not in ("segments", "nodes"):
        raise VesselGraphError(f"of must be 'segments' or 'nodes', not {of!r}")
    named = graph.segment_data if of == "segments" else graph.node_data
    known = {**dict(getattr(graph, of).items()), **named}
    names = [features] if isinstance(features, str) else list(features)
    if not names or not set(names) <= set(known):
        raise VesselGraphError(f"features must be among the {of}' {list(known)}, not {names}")
    matrix = np.hstack([feature_matrix(known[name]) for name in names])
    if standardise:
        spread = matrix.std(axis=0)
        matrix /= np.where(spread > 0, spread, 1)
    return density_peaks(matrix, **options)

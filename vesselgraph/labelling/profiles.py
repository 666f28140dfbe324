"""Grey profiles across vessels, their six global intensity features (GIBS), and k-means."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import neighbours
from vesselgraph.imaging.sections import sample_across

SAMPLES = 11


class Clusters(NamedTuple):
    """The two centres of k-means, and the unit in which each feature's distance counts."""

    artery: list[float]
    vein: list[float]
    scale: list[float]


def vessel_edges(graph: VesselGraph) -> Floats:
    """The distance from each point to its two edges: the snakes', or else half its width."""
    halves = np.column_stack([graph.point_widths / 2] * 2)
    edges: Floats = graph.point_data.get("edges_px", halves)
    return edges


def vessel_profiles(graph: VesselGraph, image: Array) -> Array:
    """For each point, its own profile and three on either side.

    A profile samples the image from edge to edge along the normal.

    Parameters
    ----------
    graph : VesselGraph
        Edges are those of `fit_snakes` if it ran, and otherwise half the width to each
        side.
    image : array
        Grey, of the graph's shape.

    Returns
    -------
    array of shape (points, 7, 11)
    """
    left, right = vessel_edges(graph).T
    across = np.linspace(-left, right, SAMPLES, axis=1)
    return sample_across(graph, image, across).take(neighbours(graph, 3), axis=0)


def gibs_features(profiles: Array) -> Floats:
    """Mean, median, deviation, variance, maximum and minimum, over each point's seven profiles.

    Parameters
    ----------
    profiles : array of shape (points, 7, 11)
        As `vessel_profiles` gives them.

    Returns
    -------
    array of shape (points, 6)
    """
    values = profiles.reshape(len(profiles), profiles.shape[1] * profiles.shape[2])
    variance = values.var(axis=1)
    columns = values.mean(axis=1), np.median(values, axis=1), np.sqrt(variance), variance
    return np.column_stack([*columns, values.max(axis=1), values.min(axis=1)]).astype(np.float64)


def fit_clusters(features: Floats) -> Clusters:
    """The paper's k-means, with two clusters.

    Features are scaled to unit variance, and the two centres start at the minimum and the maximum
    of each. The cluster that ends higher in the first feature, the brighter one for
    `gibs_features`, holds the arteries.

    Parameters
    ----------
    features : array of shape (points, features)
        Of one image, or of a training set. They must not all be alike.

    Returns
    -------
    Clusters
    """
    from sklearn.cluster import KMeans

    scale = features.std(axis=0) + 1e-12
    scaled = features / scale
    start = np.array([scaled.min(axis=0), scaled.max(axis=0)])
    centres = scale * KMeans(2, init=start, n_init=1).fit(scaled).cluster_centers_
    vein, artery = centres[np.argsort(centres[:, 0])]
    return Clusters(artery.tolist(), vein.tolist(), scale.tolist())


def cluster_points(features: Floats, clusters: Clusters | None = None) -> Floats:
    """Votes by the nearer centre: 1 for artery and -1 for vein.

    Parameters
    ----------
    features : array of shape (points, features)
    clusters : Clusters, optional
        From `fit_clusters` on a training set. By default they are fitted on `features`, and every
        vote is 0 if those are all alike.

    Returns
    -------
    array of shape (points,)
    """
    if clusters is None:
        if len(features) < 2 or not np.ptp(features, axis=0).any():
            return np.zeros(len(features))
        clusters = fit_clusters(features)
    to_artery, to_vein = (
        np.square((features - centre) / clusters.scale).sum(axis=1)
        for centre in (clusters.artery, clusters.vein)
    )
    return np.where(to_artery < to_vein, 1.0, -1.0)

"""Clustering by fast search and find of density peaks (FSFDP; Rodriguez and Laio, 2014)."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from vesselgraph.arrays import Floats, Ints
from vesselgraph.clustering import pairwise
from vesselgraph.errors import VesselGraphError

_DENSITIES = {"cutoff": pairwise.cutoff_density, "gaussian": pairwise.gaussian_density}
_LARGEST = 1e150  # beyond this, or below its inverse, squares leave the range of a float


@dataclass(frozen=True, eq=False)
class DensityPeaks:
    """What `density_peaks` found. All arrays but `centres` have one entry a point."""

    labels: Ints  # the cluster, an index into `centres`
    centres: Ints  # the point at the centre of each cluster, by falling rho × delta
    rho: Floats  # the local density
    delta: Floats  # `separation` over its maximum
    separation: Floats  # the distance to `neighbour`; for the densest point, to the farthest
    neighbour: Ints  # the nearest denser point; -1 for the densest
    cutoff: float


def density_peaks(
    points: ArrayLike,
    n_clusters: int = 2,
    *,
    density: Literal["cutoff", "gaussian"] = "cutoff",
    cutoff: float | None = None,
    fraction: float = 0.02,
) -> DensityPeaks:
    """Cluster the rows of a feature matrix around its density peaks, by Euclidean distance.

    A point's density counts the points nearer than `cutoff`, itself included, or with
    `density="gaussian"` adds up `exp(-(distance / cutoff)²)`. The centres are the points with
    the highest product of density and distance to a denser point. Every other point joins its
    nearest denser point.

    The order of the rows has no effect. Of two equally dense points, the one with the smaller
    features (first column first) counts as denser; of two equally near, the denser is taken;
    and copies of a point share all their results. Memory is linear in the points.

    Parameters
    ----------
    points : array_like
        One row a point and one column a feature, or one number a point.
    n_clusters : int
        How many centres to choose.
    density : {"cutoff", "gaussian"}
        How neighbours count towards a point's density.
    cutoff : float, optional
        The reach of the density, in the units of the features.
    fraction : float
        Without a `cutoff`, it is the distance that this share of the pairs of unequal points
        fall short of.

    Returns
    -------
    DensityPeaks
        `labels` holds the cluster of each point, from 0.

    Examples
    --------
    >>> density_peaks([0.0, 0.1, 0.2, 5.0, 5.1], n_clusters=2, cutoff=0.5).labels
    array([0, 0, 0, 1, 1])
    """
    features = feature_matrix(points)
    if density not in _DENSITIES:
        raise VesselGraphError(f"density must be one of {tuple(_DENSITIES)}, not {density!r}")

    # From here on, points are in the order of their features, whatever order they came in.
    order = np.lexsort(features.T[::-1])
    features = features[order]
    is_new = np.concatenate(([True], (features[1:] != features[:-1]).any(axis=1)))
    distinct = np.flatnonzero(is_new)
    if not (isinstance(n_clusters, Integral) and 1 <= n_clusters <= len(distinct)):
        raise VesselGraphError(
            f"n_clusters must be a whole number from 1 to the {len(distinct)} distinct points, "
            f"not {n_clusters!r}"
        )
    if cutoff is None:
        cutoff = _choose_cutoff(features, np.diff(distinct, append=len(features)), fraction)
    if not (isinstance(cutoff, Real) and 1 / _LARGEST < cutoff < _LARGEST):
        raise VesselGraphError(f"the cutoff must be a positive, finite distance, not {cutoff!r}")

    # Then the distinct points, densest first.
    rho = _DENSITIES[density](features, float(cutoff))[distinct]
    by_density = np.argsort(-rho, kind="stable")
    rho, ranked = rho[by_density], distinct[by_density]
    separation, neighbour = pairwise.nearest_earlier(features[ranked])
    delta = separation / separation[0] if separation[0] else np.ones_like(separation)
    centres = np.argsort(-rho * delta, kind="stable")[:n_clusters]

    ranks = np.empty_like(order)
    ranks[order] = np.argsort(by_density)[np.cumsum(is_new) - 1]
    rows = order[ranked]
    return DensityPeaks(
        labels=_follow_to_centres(neighbour, centres)[ranks],
        centres=rows[centres],
        rho=rho[ranks],
        delta=delta[ranks],
        separation=separation[ranks],
        neighbour=np.where(neighbour < 0, -1, rows[neighbour])[ranks],
        cutoff=float(cutoff),
    )


def feature_matrix(points: ArrayLike) -> Floats:
    """The points as finite floats, one row each."""
    try:
        features = np.asarray(points, np.float64)
    except (TypeError, ValueError) as error:
        raise VesselGraphError(f"features must be a matrix of numbers: {error}") from error
    if features.ndim not in (1, 2) or not features.size:
        raise VesselGraphError(
            f"features must have one row a point and not be empty, but have shape {features.shape}"
        )
    if not (np.abs(features) < _LARGEST).all():
        raise VesselGraphError("features must be finite, but hold NaN, infinite or huge values")
    return features.reshape(len(features), -1)


def _choose_cutoff(features: Floats, copies: Ints, fraction: float) -> float:
    if not (isinstance(fraction, Real) and 0 < fraction < 1):
        raise VesselGraphError(f"fraction must lie between 0 and 1, not {fraction!r}")
    equal = int((copies * (copies - 1) // 2).sum())
    unequal = len(features) * (len(features) - 1) // 2 - equal
    if not unequal:
        return 1.0  # any cutoff gives the same result
    return pairwise.ranked_distance(features, equal + int(fraction * unequal))


def _follow_to_centres(neighbour: Ints, centres: Ints) -> Ints:
    """The cluster at the end of each chain of denser neighbours, doubling the stride."""
    reached = neighbour.copy()
    reached[centres] = centres
    for _ in range(len(reached).bit_length()):
        reached = reached[reached]
    clusters = np.zeros_like(reached)
    clusters[centres] = np.arange(len(centres))
    return clusters[reached]

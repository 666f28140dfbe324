"""The decision graph of a density peaks clustering."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from vesselgraph.clustering.density import DensityPeaks


def plot_decision_graph(peaks: DensityPeaks, *, ax: Axes | None = None) -> Axes:
    """Draw δ against ρ by cluster, with the centres ringed and numbered.

    Parameters
    ----------
    peaks : DensityPeaks
        From `density_peaks`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    if ax is None:
        ax = plt.subplots(layout="constrained")[1]
    ax.scatter(peaks.rho, peaks.delta, s=12, c=peaks.labels % 10, cmap="tab10", vmin=0, vmax=9)
    rho, delta = peaks.rho[peaks.centres], peaks.delta[peaks.centres]
    ax.scatter(rho, delta, s=120, facecolors="none", edgecolors="black")
    for cluster, place in enumerate(zip(rho, delta, strict=True)):
        ax.annotate(str(cluster), place, (8, -3), textcoords="offset points")
    ax.set(xlabel="density ρ", ylabel="distance to a denser point δ")
    return ax

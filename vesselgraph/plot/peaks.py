"""The decision graph of a density peaks clustering."""

from typing import Any

from vesselgraph.clustering.density import DensityPeaks


def plot_decision_graph(peaks: DensityPeaks, *, ax: Any = None) -> Any:
    """Draw δ against ρ by cluster, with the centres ringed and numbered. Returns the axes."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.scatter(peaks.rho, peaks.delta, s=12, c=peaks.labels % 10, cmap="tab10", vmin=0, vmax=9)
    rho, delta = peaks.rho[peaks.centres], peaks.delta[peaks.centres]
    ax.scatter(rho, delta, s=120, facecolors="none", edgecolors="black")
    for cluster, place in enumerate(zip(rho, delta, strict=True)):
        ax.annotate(str(cluster), place, (8, -3), textcoords="offset points")
    ax.set(xlabel="density ρ", ylabel="distance to a denser point δ")
    return ax

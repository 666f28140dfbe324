"""Graph to graph: which segments are arteries, and which veins."""

from vesselgraph.labelling.peaks import DensityPeaks, density_peaks, graph_density_peaks
from vesselgraph.labelling.propagation import propagate_labels
from vesselgraph.labelling.voting import vote_segments

__all__ = [
    "DensityPeaks",
    "density_peaks",
    "graph_density_peaks",
    "propagate_labels",
    "vote_segments",
]

"""Graph to graph: which segments are arteries, and which veins."""

from vesselgraph.clustering.density import DensityPeaks, density_peaks
from vesselgraph.labelling.beliefs import marginal_log_odds
from vesselgraph.labelling.colour.companion import apply_companion_rule
from vesselgraph.labelling.colour.connectivity import apply_connectivity
from vesselgraph.labelling.colour.focus_points import FocusPoints, find_focus_points
from vesselgraph.labelling.colour.rotary import rotary_cut
from vesselgraph.labelling.colour.spreading import label_zone, spread_labels
from vesselgraph.labelling.correction import correct_maps, infer_classes
from vesselgraph.labelling.flow import solve_flow
from vesselgraph.labelling.graph_peaks import graph_density_peaks
from vesselgraph.labelling.profiles import cluster_points, gibs_features, vessel_profiles
from vesselgraph.labelling.propagation import propagate_labels
from vesselgraph.labelling.voting import vote_segments

__all__ = [
    "DensityPeaks",
    "FocusPoints",
    "apply_companion_rule",
    "apply_connectivity",
    "cluster_points",
    "correct_maps",
    "density_peaks",
    "find_focus_points",
    "gibs_features",
    "graph_density_peaks",
    "infer_classes",
    "label_zone",
    "marginal_log_odds",
    "propagate_labels",
    "rotary_cut",
    "solve_flow",
    "spread_labels",
    "vessel_profiles",
    "vote_segments",
]

"""Graph to graph: which segments are arteries, and which veins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
    from vesselgraph.labelling.profiles import (
        cluster_points,
        fit_clusters,
        gibs_features,
        vessel_profiles,
    )
    from vesselgraph.labelling.propagation import propagate_labels
    from vesselgraph.labelling.voting import vote_segments

# Each name is imported on first use, so that no method loads the stages of another.
_HOMES = {
    "clustering.density": ("DensityPeaks", "density_peaks"),
    "labelling.beliefs": ("marginal_log_odds",),
    "labelling.colour.companion": ("apply_companion_rule",),
    "labelling.colour.connectivity": ("apply_connectivity",),
    "labelling.colour.focus_points": ("FocusPoints", "find_focus_points"),
    "labelling.colour.rotary": ("rotary_cut",),
    "labelling.colour.spreading": ("label_zone", "spread_labels"),
    "labelling.correction": ("correct_maps", "infer_classes"),
    "labelling.flow": ("solve_flow",),
    "labelling.graph_peaks": ("graph_density_peaks",),
    "labelling.profiles": ("cluster_points", "fit_clusters", "gibs_features", "vessel_profiles"),
    "labelling.propagation": ("propagate_labels",),
    "labelling.voting": ("vote_segments",),
}

__all__ = [
    "DensityPeaks",
    "FocusPoints",
    "apply_companion_rule",
    "apply_connectivity",
    "cluster_points",
    "correct_maps",
    "density_peaks",
    "find_focus_points",
    "fit_clusters",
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


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if home == f"labelling.{name}":
            return import_module(f"vesselgraph.{home}")
        if name in names:
            return getattr(import_module(f"vesselgraph.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

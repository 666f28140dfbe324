"""Turn a retinal image into a typed vessel graph, and measure it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vesselgraph.errors import VesselGraphError
from vesselgraph.version import __version__

if TYPE_CHECKING:
    from vesselgraph import biomarkers, labelling, metrics, tracing
    from vesselgraph.biomarkers import measure
    from vesselgraph.evaluation.folders import evaluate
    from vesselgraph.graph.export import from_networkx
    from vesselgraph.graph.files import load
    from vesselgraph.graph.maps import VesselMaps
    from vesselgraph.graph.model import VesselGraph
    from vesselgraph.graph.optic_disc import Disc
    from vesselgraph.graph.scene import Scene
    from vesselgraph.imaging.images import read_image
    from vesselgraph.imaging.labels import read_labels, read_maps
    from vesselgraph.methods.dispatch import analyze
    from vesselgraph.methods.masks import from_masks, from_skan
    from vesselgraph.metrics import compare
    from vesselgraph.network.prediction import predict_maps
    from vesselgraph.network.recipe import Recipe
    from vesselgraph.network.training.run import train
    from vesselgraph.review.study import analyze_cohort

# Each name is imported on first use, so that work on masks never pays for torch or pandas.
_HOMES = {
    "Disc": "graph.optic_disc",
    "Recipe": "network.recipe",
    "Scene": "graph.scene",
    "VesselGraph": "graph.model",
    "VesselMaps": "graph.maps",
    "analyze": "methods.dispatch",
    "analyze_cohort": "review.study",
    "compare": "metrics",
    "evaluate": "evaluation.folders",
    "from_masks": "methods.masks",
    "from_networkx": "graph.export",
    "from_skan": "methods.masks",
    "load": "graph.files",
    "measure": "biomarkers",
    "predict_maps": "network.prediction",
    "read_image": "imaging.images",
    "read_labels": "imaging.labels",
    "read_maps": "imaging.labels",
    "train": "network.training.run",
}

__all__ = [
    "Disc",
    "Recipe",
    "Scene",
    "VesselGraph",
    "VesselGraphError",
    "VesselMaps",
    "__version__",
    "analyze",
    "analyze_cohort",
    "biomarkers",
    "compare",
    "evaluate",
    "from_masks",
    "from_networkx",
    "from_skan",
    "labelling",
    "load",
    "measure",
    "metrics",
    "predict_maps",
    "read_image",
    "read_labels",
    "read_maps",
    "tracing",
    "train",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

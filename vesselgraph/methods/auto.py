"""The default method: the network's evidence, reasoned over on the graph."""

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling.correction import trace_corrected
from vesselgraph.methods.learned import trace_prediction
from vesselgraph.network.weights import WeightsSource


def auto(
    pixels: Array,
    scene: Scene,
    *,
    vessels: Bools | None = None,
    variant: str = "default",
    weights: WeightsSource | None = None,
) -> VesselGraph:
    """Correct the network's classes on the graph of its vessels, and trace the result."""
    return trace_prediction(pixels, scene, trace_corrected, vessels=vessels, weights=weights)

"""The default method: the network's evidence, reasoned over on the graph."""

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.methods.learned import trace_prediction
from vesselgraph.network.weights import WeightsSource
from vesselgraph.tracing.maps import trace_maps


def auto(
    pixels: Array,
    scene: Scene,
    *,
    vessels: Bools | None = None,
    variant: str = "default",
    weights: WeightsSource | None = None,
) -> VesselGraph:
    return trace_prediction(pixels, scene, _trace, vessels=vessels, weights=weights)


def _trace(maps: VesselMaps, scene: Scene) -> VesselGraph:
    return trace_maps(scene, artery=maps.artery, vein=maps.vein, vessels=maps.vessels)

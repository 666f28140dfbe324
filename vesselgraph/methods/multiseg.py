"""The multi-segmentation method: one U-Net segments arteries, veins and all vessels."""

from functools import partial

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.methods.learned import trace_prediction
from vesselgraph.network.weights import WeightsSource
from vesselgraph.tracing.pipeline import trace_maps


def multiseg(
    pixels: Array,
    scene: Scene,
    *,
    vessels: Bools | None = None,
    variant: str = "default",
    weights: WeightsSource | None = None,
) -> VesselGraph:
    """Trace the three maps of a network trained with BCE3 alone, and take its labels as they are.

    The paper ends at the maps, so its variant bridges no gaps.
    """
    trace = partial(_trace, repair=variant != "paper")
    return trace_prediction(pixels, scene, trace, vessels=vessels, weights=weights or "multiseg")


def _trace(maps: VesselMaps, scene: Scene, *, repair: bool) -> VesselGraph:
    return trace_maps(
        scene, artery=maps.artery, vein=maps.vein, vessels=maps.vessels, repair=repair
    )

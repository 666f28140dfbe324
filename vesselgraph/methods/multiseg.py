"""The multi-segmentation method: one U-Net segments arteries, veins and all vessels."""

from vesselgraph.arrays import Array
from vesselgraph.choices import is_paper
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.learned import run_networks
from vesselgraph.tracing.pipeline import trace_maps


def multiseg(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Trace the three maps of a network fine-tuned with BCE3, and take its labels as they are.

    The paper ends at the maps, so its variant bridges no gaps.
    """
    weights = request.weights or "multiseg"
    seen = run_networks(pixels, scene, vessels=request.vessels, weights=weights)
    graph = trace_maps(seen.working_scene, **vars(seen.maps), repair=not is_paper(request.variant))
    return seen.to_image(graph)

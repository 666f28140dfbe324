"""The multi-segmentation method: one U-Net segments arteries, veins and all vessels."""

from vesselgraph.arrays import Array
from vesselgraph.choices import is_paper
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.learned import run_networks
from vesselgraph.tracing.pipeline import trace_maps


def multiseg(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Trace the three maps of a network trained with BCE3, and take its labels as they are.

    The paper ends at the maps of one pass, so its variant averages no turns, bridges no gaps and
    refines no widths.
    """
    paper, weights = is_paper(request.variant), request.weights or "multiseg"
    turns = 1 if paper else None
    seen = run_networks(pixels, scene, vessels=request.vessels, weights=weights, turns=turns)
    graph = trace_maps(seen.working_scene, **vars(seen.maps), repair=not paper)
    return (seen._replace(photograph=None) if paper else seen).to_image(graph)

"""The default method: the network's evidence, reasoned over on the graph."""

from vesselgraph.arrays import Array
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling.correction import correct_maps
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.learned import run_networks
from vesselgraph.tracing.pipeline import trace_maps


def auto(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Correct the network's classes on the graph of its vessels, and trace the result."""
    seen = run_networks(pixels, scene, vessels=request.vessels, weights=request.weights)
    corrected = correct_maps(seen.maps, seen.working_scene)
    # Class by class, so that neighbours which the vessel map fused come apart again.
    graph = trace_maps(seen.working_scene, **vars(corrected), drop_specks=True, drop_rim=True)
    return seen.to_image(graph)

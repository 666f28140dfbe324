"""The default method: the network's evidence, reasoned over on the graph."""

from vesselgraph.arrays import Array, Floats
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling.correction import correct_maps
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.learned import run_networks
from vesselgraph.tracing.pipeline import trace_maps

# Without colour, labels are wrong more often than the network expects, so its log odds are scaled
# by this. From `benchmarks.fitting.grey_confidence`.
GREY_TRUST = 0.7


def auto(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Correct the network's classes on the graph of its vessels, and trace the result."""
    seen = run_networks(pixels, scene, vessels=request.vessels, weights=request.weights)
    corrected = correct_maps(seen.maps, seen.working_scene)
    # Class by class, so that neighbours which the vessel map fused come apart again.
    graph = trace_maps(seen.working_scene, **vars(corrected), drop_specks=True, drop_rim=True)
    if scene.modality == "grey":
        graph = graph.replace(segment_confidence=tempered(graph.segment_confidence, GREY_TRUST))
    return seen.to_image(graph)


def tempered(chances: Floats, trust: float) -> Floats:
    """Probabilities whose log odds are multiplied by `trust`."""
    softened: Floats = chances**trust / (chances**trust + (1 - chances) ** trust)
    return softened

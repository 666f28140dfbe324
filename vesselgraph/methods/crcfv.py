"""The colour and structure method: classification by rotary cutting on fundus vessels."""

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.disc import find_disc
from vesselgraph.imaging.enhance import segment_vessels
from vesselgraph.labelling.colour.companion import apply_companion_rule
from vesselgraph.labelling.colour.connectivity import apply_connectivity
from vesselgraph.labelling.colour.focus_points import find_focus_points
from vesselgraph.labelling.colour.rotary import rotary_cut
from vesselgraph.labelling.colour.spreading import spread_labels
from vesselgraph.methods.dispatch import Request
from vesselgraph.methods.scenes import with_landmarks
from vesselgraph.tracing.calibre import measure_widths
from vesselgraph.tracing.pipeline import trace_maps


def crcfv(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """Tell arteries from veins by colour and structure, with no trained classifier."""
    if scene.modality == "grey":
        raise VesselGraphError(
            'the image is grey, and "crcfv" tells vessels by colour: use method "auto" or "nir"'
        )
    graph = trace_vessels(pixels, scene, request)
    focus = rotary_cut(find_focus_points(graph, pixels, variant=request.variant))
    focus = apply_connectivity(focus, variant=request.variant, vessels=request.vessels)
    return spread_labels(apply_companion_rule(focus))


def trace_vessels(pixels: Array, scene: Scene, request: Request) -> VesselGraph:
    """The unlabelled graph and its disc.

    What is not given is found by the networks, or by the classical segmenter and disc finder
    where none may run. A given mask keeps its widths.
    """
    assert scene.field, "read_scene finds it"
    vessels = request.vessels
    if request.network and vessels is None:
        from vesselgraph.methods.learned import run_networks

        seen = run_networks(pixels, scene, weights=request.weights)
        return seen.to_image(trace_maps(seen.working_scene, vessels=seen.maps.vessels))
    if request.weights is not None:
        raise VesselGraphError("weights= is for the network that finds vessels, which will not run")
    field = scene.field.to_mask()
    mask = segment_vessels(pixels, field=field) if vessels is None else vessels
    if scene.disc is None and request.network:
        scene = with_landmarks(scene, pixels)
    elif scene.disc is None:
        scene = scene.replace(disc=find_disc(pixels, field=field, vessels=mask))
    graph = trace_maps(scene, vessels=mask)
    return measure_widths(graph, pixels) if vessels is None else graph

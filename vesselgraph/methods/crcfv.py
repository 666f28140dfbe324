"""The colour and structure method: classification by rotary cutting on fundus vessels."""

import os

from vesselgraph.arrays import Array, Bools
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
from vesselgraph.tracing.calibre import measure_widths
from vesselgraph.tracing.pipeline import trace_maps

Weights = str | os.PathLike[str] | None


def crcfv(
    pixels: Array,
    scene: Scene,
    *,
    vessels: Bools | None = None,
    variant: str = "default",
    weights: Weights = None,
    network: bool = True,
) -> VesselGraph:
    """Tell arteries from veins by colour and structure, with no trained classifier.

    The vessel mask and the disc are found where they are not given: by the networks, or without
    `network` by the classical segmenter and disc finder. A given mask keeps its widths.
    """
    if scene.modality == "grey":
        raise VesselGraphError(
            'the image is grey, and "crcfv" tells vessels by colour: use method "auto" or "nir"'
        )
    graph = trace_vessels(pixels, scene, vessels=vessels, weights=weights, network=network)
    focus = rotary_cut(find_focus_points(graph, pixels, variant=variant))
    focus = apply_connectivity(focus, variant=variant, vessels=vessels)
    return spread_labels(apply_companion_rule(focus))


def trace_vessels(
    pixels: Array, scene: Scene, *, vessels: Bools | None, weights: Weights, network: bool
) -> VesselGraph:
    """The unlabelled graph and its disc. Torch is imported only if a network has to run."""
    assert scene.field, "read_scene finds it"
    if weights is not None and not (network and vessels is None):
        raise VesselGraphError("weights= is for the network that finds vessels, which will not run")
    if network and vessels is None:
        from vesselgraph.methods.learned import trace_prediction

        return trace_prediction(
            pixels,
            scene,
            lambda maps, working: trace_maps(working, vessels=maps.vessels),
            vessels=None,
            weights=weights,
        )
    field = scene.field.to_mask()
    mask = segment_vessels(pixels, field=field) if vessels is None else vessels
    if scene.disc is None and network:
        from vesselgraph.network.landmarks import find_landmarks

        found = find_landmarks(pixels, field)
        scene = scene.replace(disc=found.disc, fovea=scene.fovea or found.fovea)
    elif scene.disc is None:
        scene = scene.replace(disc=find_disc(pixels, field=field, vessels=mask))
    graph = trace_maps(scene, vessels=mask)
    return measure_widths(graph, pixels) if vessels is None else graph

"""What the methods that run the network share: its maps at working scale, and the way back."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.editing import rescale
from vesselgraph.graph.field import Field
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.prediction import Prediction, predict
from vesselgraph.network.weights import WeightsSource
from vesselgraph.tracing.calibre import measure_widths


class Seen(NamedTuple):
    """What the networks saw. `maps` and `working_scene` are in the pixels of `frame`."""

    maps: VesselMaps
    working_scene: Scene
    frame: Frame
    scene: Scene
    photograph: Array | None  # None keeps the traced widths, as for a user's vessels

    def to_image(self, graph: VesselGraph) -> VesselGraph:
        """Move a graph of `maps` to the image's pixels, and refine its widths in the photograph."""
        graph = rescale(graph, self.frame.scale, self.frame.origin, self.scene)
        return graph if self.photograph is None else measure_widths(graph, self.photograph)


def run_networks(
    pixels: Array,
    scene: Scene,
    *,
    vessels: Bools | None = None,
    weights: WeightsSource | None = None,
    turns: int | None = None,
) -> Seen:
    """The maps, the disc and the fovea. What the user gave replaces what the networks find."""
    assert scene.field and scene.modality, "read_scene finds both"
    field = scene.field.to_mask()
    found = predict(pixels, field, modality=scene.modality, weights=weights, turns=turns)
    scene = found.landmarks.fill(scene)
    scene = scene.replace(provenance={**scene.provenance, "weights": found.weights_hash})
    disc = scene.disc and found.frame.reduce_disc(scene.disc)
    working = Scene(found.maps.shape, field=Field.from_mask(found.field), disc=disc)
    if vessels is None:
        return Seen(found.maps, working, found.frame, scene, pixels)
    return Seen(_within(found, vessels), working, found.frame, scene, None)


def _within(found: Prediction, vessels: Bools) -> VesselMaps:
    """Share a user's vessels between the classes, also where the network saw none."""
    cover = found.frame.resample(vessels) / np.float32(255)
    artery, vein = found.maps.artery, found.maps.vein
    gain = cover / np.clip(artery + vein, 1e-12, 1)
    return VesselMaps(artery * gain, vein * gain, cover)

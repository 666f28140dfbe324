"""What the methods that run the network share: its maps at working scale, and the way back."""

from collections.abc import Callable

import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.editing import rescale
from vesselgraph.graph.field import Field
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.network.prediction import Prediction, predict
from vesselgraph.network.weights import WeightsSource
from vesselgraph.tracing.calibre import measure_widths


def trace_prediction(
    pixels: Array,
    scene: Scene,
    trace: Callable[[VesselMaps, Scene], VesselGraph],
    *,
    vessels: Bools | None,
    weights: WeightsSource | None,
) -> VesselGraph:
    """Run the network, `trace` its maps at the working scale, and move the graph to the image.

    A user's `vessels` replace the network's and keep their widths. Otherwise widths are refined
    in the photograph.
    """
    assert scene.field and scene.modality, "read_scene finds both"
    found = predict(pixels, scene.field.to_mask(), modality=scene.modality, weights=weights)
    scene = scene.replace(
        disc=scene.disc or found.disc,
        fovea=scene.fovea or found.fovea,
        provenance={"weights": found.weights_hash},
    )
    maps = found.maps if vessels is None else _within(found, vessels)
    graph = rescale(trace(maps, working_scene(found, scene.disc)), found.scale, found.origin, scene)
    return measure_widths(graph, pixels) if vessels is None else graph


def working_scene(found: Prediction, disc: Disc | None) -> Scene:
    """The field and a disc of the image, in the pixels of the network's maps."""
    if disc is not None:
        row, col = np.subtract((disc.row, disc.col), found.origin) / found.scale
        disc = Disc(row, col, disc.radius / found.scale)
    return Scene(found.maps.shape, field=Field.from_mask(found.field), disc=disc)


def _within(found: Prediction, vessels: Bools) -> VesselMaps:
    """Share a user's vessels between the classes, also where the network saw none."""
    cover = found.frame.resample(vessels) / np.float32(255)
    artery, vein = found.maps.artery, found.maps.vein
    gain = cover / np.clip(artery + vein, 1e-12, 1)
    return VesselMaps(artery * gain, vein * gain, cover)

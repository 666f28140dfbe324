"""From a retinal image to artery, vein and vessel maps."""

from dataclasses import dataclass

import cv2

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import MODALITIES
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.frame import Frame
from vesselgraph.imaging.images import ImageSource, read_image
from vesselgraph.network.landmarks import find_landmarks, require_field
from vesselgraph.network.running import frozen_network, run_network
from vesselgraph.network.weights import WeightsSource, weights_hash


@dataclass(frozen=True, eq=False)
class Prediction:
    """What the networks make of one image.

    `maps` (float32), `picture` and `field` are at the working scale: image `(row, col)` =
    `origin` + `scale` × working `(row, col)`. `disc` and `fovea` are in pixels of the image.
    """

    maps: VesselMaps
    picture: Array
    field: Bools
    frame: Frame
    image_shape: tuple[int, int]
    disc: Disc | None
    fovea: tuple[float, float] | None
    weights_hash: str

    @property
    def scale(self) -> float:
        return self.frame.scale

    @property
    def origin(self) -> tuple[float, float]:
        return self.frame.origin

    def to_image(self) -> VesselMaps:
        """The maps at the image's size."""
        planes = self.maps.artery, self.maps.vein, self.maps.vessels
        return VesselMaps(*(self.frame.restore(plane, self.image_shape) for plane in planes))


def predict_maps(
    image: ImageSource, *, modality: str | None = None, weights: WeightsSource | None = None
) -> VesselMaps:
    """Artery, vein and vessel probabilities at the image's size, zero outside the field of view.

    `modality` is "colour" or "grey", and is told from the image if left out; "grey" takes the green
    channel of a colour image. `weights` is a file that `train` wrote, or "multiseg" for the
    paper's loss alone. Raises VesselGraphError if the picture is not a retina or is ultra-wide.
    """
    pixels = read_image(image).pixels
    modality = modality or ("grey" if pixels.ndim == 2 else "colour")
    return predict(pixels, find_field(pixels), modality=modality, weights=weights).to_image()


def predict(
    pixels: Array, field: Bools, *, modality: str, weights: WeightsSource | None = None
) -> Prediction:
    """Run the landmark and vessel networks on 8-bit pixels, within their field of view."""
    if modality not in MODALITIES:
        raise VesselGraphError(f"modality must be one of {MODALITIES}, not {modality!r}")
    weights = modality if weights is None else weights
    network = frozen_network(weights, "vessels")
    require_field(field)
    frame = Frame.around(field, network.design.field_px)
    picture, inside = frame.resample(pixels), frame.resample(field) > 127
    if modality == "grey" and picture.ndim == 3:
        picture = cv2.extractChannel(picture, 1)
    found = find_landmarks(picture, inside)
    maps = run_network(network, picture, inside)
    maps *= inside
    return Prediction(
        maps=VesselMaps(*maps),
        picture=picture,
        field=inside,
        frame=frame,
        image_shape=field.shape,
        disc=frame.locate_disc(found.disc) if found.disc else None,
        fovea=frame.locate(*found.fovea) if found.fovea else None,
        weights_hash=weights_hash(weights),
    )

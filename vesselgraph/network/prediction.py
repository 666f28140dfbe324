"""From a retinal image to artery, vein and vessel maps."""

from dataclasses import dataclass

import cv2

from vesselgraph.arrays import Array, Bools
from vesselgraph.choices import require_choice
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.scene import MODALITIES, Modality
from vesselgraph.imaging.aperture import measurable_field
from vesselgraph.imaging.frame import Frame
from vesselgraph.imaging.images import ImageSource, read_image
from vesselgraph.network.landmarks import Landmarks, find_landmarks
from vesselgraph.network.running import frozen_network, probability_maps
from vesselgraph.network.weights import WeightsSource, weights_hash


@dataclass(frozen=True, eq=False)
class Prediction:
    """What the networks make of one image.

    `maps` (float32) and `field` are in the pixels of `frame`, and `landmarks` in the image's.
    """

    maps: VesselMaps
    field: Bools
    frame: Frame
    image_shape: tuple[int, int]
    landmarks: Landmarks
    weights_hash: str

    def to_image(self) -> VesselMaps:
        """The maps at the image's size."""
        planes = self.maps.artery, self.maps.vein, self.maps.vessels
        return VesselMaps(*(self.frame.restore(plane, self.image_shape) for plane in planes))


def predict_maps(
    image: ImageSource, *, modality: Modality | None = None, weights: WeightsSource | None = None
) -> VesselMaps:
    """The network's artery, vein and vessel probabilities, with no reasoning on the graph.

    Parameters
    ----------
    image : path or array
        A retinal image, as `read_image` takes it.
    modality : {"colour", "grey"}, optional
        Told from the image if left out. "grey" takes the green channel of a colour image.
    weights : str or path, optional
        A file that `train` wrote, or "multiseg" for the weights of that method.

    Returns
    -------
    VesselMaps
        float32 maps at the image's size, zero outside the field of view.

    Raises
    ------
    VesselGraphError
        If the picture is not a retina, is an angiogram or is ultra-wide.

    Examples
    --------
    >>> import skimage.data
    >>> predict_maps(skimage.data.retina()[::2, ::2])
    VesselMaps(shape=(706, 706), dtype=float32)
    """
    pixels = read_image(image).pixels
    modality = modality or ("grey" if pixels.ndim == 2 else "colour")
    return predict(pixels, measurable_field(pixels), modality=modality, weights=weights).to_image()


def predict(
    pixels: Array,
    field: Bools,
    *,
    modality: Modality,
    weights: WeightsSource | None = None,
    turns: int | None = None,
) -> Prediction:
    """Find the landmarks in 8-bit pixels, and then the vessels at the scale that the disc sets."""
    require_choice("modality", modality, MODALITIES)
    weights = modality if weights is None else weights
    network = frozen_network(weights, "vessels")
    if modality == "grey" and pixels.ndim == 3:
        pixels = cv2.extractChannel(pixels, 1)
    landmarks = find_landmarks(pixels, field)
    frame = Frame.around(field, landmarks.field_px(network.design))
    inside = frame.resample(field) > 127
    maps = probability_maps(network, frame.resample(pixels), inside, turns)
    maps *= inside
    return Prediction(
        VesselMaps(*maps), inside, frame, field.shape, landmarks, weights_hash(weights)
    )

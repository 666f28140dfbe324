"""An image read into its pixels and the scene that a method starts from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.agreement import Evidence
from vesselgraph.imaging.aperture import field_box, measurable_field
from vesselgraph.imaging.images import ImageSource, only_channel, read_image
from vesselgraph.imaging.quality import image_quality
from vesselgraph.methods.masks import as_disc, same_shape


def read_scene(
    image: ImageSource,
    *,
    fov: Array | None,
    masks: Mapping[str, Array] | None = None,
    network: bool = False,
    **known: Any,
) -> tuple[Array, Scene]:
    """Find the field and the quality. What the caller knows overrides what the file states.

    The user's vessel `masks` are checked against the picture and, if a `network` may run, so is
    their disc.
    """
    picture = read_image(image)
    pixels = picture.pixels
    shape = same_shape({**(masks or {}), **({} if fov is None else {"fov": fov}), "image": pixels})
    field = measurable_field(pixels, None if fov is None else fov > 0.5)
    if pixels.ndim == 3 and (channel := only_channel(pixels[field_box(field)])) is not None:
        pixels = np.ascontiguousarray(pixels[..., channel])  # only the window around it has colour
    stated: dict[str, Any] = {
        "modality": "grey" if pixels.ndim == 2 else "colour",
        "eye": picture.eye,
        "um_per_px": picture.um_per_px,
    }
    known["disc"] = as_disc(known.get("disc"), shape)
    stated |= {name: value for name, value in known.items() if value is not None}
    quality = image_quality(pixels, field)
    scene = Scene(shape, field=Field.from_mask(field), quality=quality, **stated)
    if masks:
        Evidence(pixels, field).require_masks_fit(masks)
    if network and scene.disc:
        _require_disc_fits(scene.disc, pixels, field)
    return pixels, scene


def _require_disc_fits(given: Disc, pixels: Array, field: Bools) -> None:
    from vesselgraph.network.landmarks import find_landmarks

    try:
        found = find_landmarks(pixels, field).disc
    except VesselGraphError:  # a picture that the network cannot read contradicts no disc
        return
    if found:
        Evidence(pixels, field).require_disc_fits(given, found)


def with_landmarks(scene: Scene, pixels: Array) -> Scene:
    """Fill in the disc and the fovea by the landmark network, which refuses what is no retina."""
    from vesselgraph.network.landmarks import find_landmarks

    assert scene.field, "read_scene finds it"
    return find_landmarks(pixels, scene.field.to_mask()).fill(scene)

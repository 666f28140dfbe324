"""An image read into its pixels and the scene that a method starts from."""

from typing import Any

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.images import ImageSource, read_image
from vesselgraph.imaging.quality import image_quality
from vesselgraph.methods.masks import as_disc, same_shape


def read_scene(image: ImageSource, *, fov: Array | None, **known: Any) -> tuple[Array, Scene]:
    """Find the field and the quality. What the caller knows overrides what the file states."""
    picture = read_image(image)
    pixels = picture.pixels
    shape = same_shape({"image": pixels} if fov is None else {"fov": fov, "image": pixels})
    field = find_field(pixels) if fov is None else fov > 0.5
    if not field.any():
        raise VesselGraphError(
            "this is not a retina: the picture is blank inside its field of view"
        )
    stated: dict[str, Any] = {
        "modality": "grey" if pixels.ndim == 2 else "colour",
        "eye": picture.eye,
        "um_per_px": picture.um_per_px,
    }
    known["disc"] = as_disc(known.get("disc"), shape)
    stated |= {name: value for name, value in known.items() if value is not None}
    quality = image_quality(pixels, field)
    return pixels, Scene(shape, field=Field.from_mask(field), quality=quality, **stated)


def with_landmarks(scene: Scene, pixels: Array) -> Scene:
    """Fill in the disc and the fovea by the landmark network, which refuses what is no retina."""
    from vesselgraph.network.landmarks import find_landmarks

    assert scene.field, "read_scene finds it"
    found = find_landmarks(pixels, scene.field.to_mask())
    return scene.replace(disc=scene.disc or found.disc, fovea=scene.fovea or found.fovea)

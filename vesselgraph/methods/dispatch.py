"""One image to one graph, by any method. Importing this loads no method, and is quick."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from vesselgraph.arrays import Bools, MapSource
from vesselgraph.choices import Variant as Variant
from vesselgraph.choices import is_paper, require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import MODALITIES, Eye, Modality
from vesselgraph.version import __version__

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph
    from vesselgraph.imaging.images import ImageSource


class Traits(NamedTuple):
    follows_paper: bool
    needs_network: bool


# Method "x" is the function `x(pixels, scene, request)` of the module `vesselgraph.methods.x`.
Method = Literal["auto", "multiseg", "nir", "crcfv"]
METHODS: dict[Method, Traits] = {
    "auto": Traits(follows_paper=False, needs_network=True),
    "multiseg": Traits(follows_paper=True, needs_network=True),
    "nir": Traits(follows_paper=True, needs_network=False),
    "crcfv": Traits(follows_paper=True, needs_network=False),
}


class Request(NamedTuple):
    """What `analyze` hands to a method, besides the pixels and the scene."""

    vessels: Bools | None = None
    variant: Variant = "default"
    weights: str | os.PathLike[str] | None = None
    network: bool = True


def analyze(
    image: ImageSource,
    *,
    method: Method = "auto",
    variant: Variant = "default",
    modality: Modality | None = None,
    weights: str | os.PathLike[str] | None = None,
    network: bool = True,
    vessels: MapSource | None = None,
    disc: Disc | MapSource | None = None,
    fov: MapSource | None = None,
    fovea: tuple[float, float] | None = None,
    eye: Eye | None = None,
    um_per_px: float | None = None,
) -> VesselGraph:
    """Turn a retinal image into a typed vessel graph.

    Parameters
    ----------
    image : path or array
        An image file, or an RGB or grey array.
    method : {"auto", "multiseg", "nir", "crcfv"}
        "auto" has the best centrelines and continuations. Each of the others follows a paper.
    variant : {"default", "paper"}
        "paper" leaves out our departures from the method's paper.
    modality : {"colour", "grey"}, optional
        Told from the image if left out.
    weights : path, optional
        A file that `train` wrote, in place of the bundled vessel network.
    network : bool
        Whether any network may run. With False, torch is never imported, so only "nir" and
        "crcfv" work, on classical stages, and nothing checks that the picture shows a retina.
    vessels : path or array, optional
        A vessel mask, in place of the method's own. It is checked against the image.
    disc : Disc, path or array, optional
        The optic disc, or a mask of it. It is checked against the image, and found if left out.
    fov : path or array, optional
        A mask of the field of view. Found if left out.
    fovea : (row, col), optional
        Found if left out, wherever the landmark network runs.
    eye : {"left", "right"}, optional
        By default, what a DICOM file states.
    um_per_px : float, optional
        The size of a pixel, which gives measures in micrometres too. By default, what a DICOM
        file states.

    Returns
    -------
    VesselGraph
        In the pixels of `image`.

    Raises
    ------
    VesselGraphError
        If an option is wrong, or the image is unreadable, ultra-wide-field or not a retina.

    Examples
    --------
    >>> import skimage.data
    >>> import vesselgraph as vg
    >>> graph = vg.analyze(skimage.data.retina())
    >>> {"artery", "vein"} <= set(graph.segments.label)
    True
    """
    from vesselgraph.graph.framing import keep_inside
    from vesselgraph.methods.masks import as_map
    from vesselgraph.methods.scenes import read_scene
    from vesselgraph.tracing.pixel_paths import refuse_noise

    check_options(method, variant, modality, network=network)
    if vessels is not None:
        vessels = as_map(vessels, "vessels") > 0.5
        refuse_noise(vessels)  # at the working scale, it would blur into blobs
    pixels, scene = read_scene(
        image,
        fov=None if fov is None else as_map(fov, "fov"),
        masks=None if vessels is None else {"vessels": vessels},
        network=METHODS[method].needs_network,
        disc=disc,
        fovea=fovea,
        eye=eye,
        modality=modality,
        um_per_px=um_per_px,
    )
    recipe = getattr(import_module(f"vesselgraph.methods.{method}"), method)
    graph: VesselGraph = recipe(pixels, scene, Request(vessels, variant, weights, network))

    options: dict[str, Any] = {"variant": variant}
    if not METHODS[method].needs_network:
        options["network"] = network
    given = {"vessels": vessels, "disc": disc, "fov": fov, "fovea": fovea}
    options["given"] = [name for name in given if given[name] is not None]
    made_by = {"method": method, "options": options, "version": __version__}
    provenance = {**graph.scene.provenance, **made_by}
    return keep_inside(graph.replace(scene=graph.scene.replace(provenance=provenance)))


def check_options(
    method: Method, variant: Variant, modality: Modality | None, *, network: bool = True
) -> None:
    """Raise VesselGraphError for an option that `analyze` does not know."""
    require_choice("method", method, METHODS)
    if is_paper(variant) and not METHODS[method].follows_paper:
        raise VesselGraphError(f'method "{method}" follows no paper: name the method too')
    if modality is not None:
        require_choice("modality", modality, MODALITIES)
    if METHODS[method].needs_network and not network:
        others = " and ".join(f'"{name}"' for name in METHODS if not METHODS[name].needs_network)
        raise VesselGraphError(f'method "{method}" needs its network; {others} do not')

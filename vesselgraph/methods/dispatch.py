"""One image to one graph, by any method."""

import os
from importlib import import_module
from typing import Any

from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import MODALITIES
from vesselgraph.methods.masks import MapSource, as_map, same_shape
from vesselgraph.version import __version__

METHODS = ("auto", "multiseg", "nir", "crcfv")
CLASSICAL = ("nir", "crcfv")
VARIANTS = ("default", "paper")


def analyze(
    image: Any,
    *,
    method: str = "auto",
    variant: str = "default",
    modality: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    network: bool = True,
    vessels: MapSource | None = None,
    disc: Disc | None = None,
    fov: MapSource | None = None,
    fovea: tuple[float, float] | None = None,
    eye: str | None = None,
    um_per_px: float | None = None,
) -> VesselGraph:
    """Turn a retinal image (a path, or an RGB or grey array) into a typed vessel graph.

    `method` is "auto", the most accurate, or a paper's: "multiseg", "nir" or "crcfv", where
    `variant="paper"` leaves out our departures. `modality` ("colour" or "grey") is told from the
    image if left out. `weights` names a file that `train` wrote. Whatever is given of `vessels`
    (a mask), `disc`, `fov`, `fovea` and `eye` is used instead of being found.

    With `network=False`, "nir" and "crcfv" never import torch: "crcfv" uses the classical
    segmenter and disc finder, and neither checks that the picture shows a retina.
    """
    from vesselgraph.methods.scenes import read_scene

    check_options(method, variant, modality, network=network)
    pixels, scene = read_scene(
        image,
        fov=None if fov is None else as_map(fov, "fov"),
        disc=disc,
        fovea=fovea,
        eye=eye,
        modality=modality,
        um_per_px=um_per_px,
    )
    if vessels is not None:
        vessels = as_map(vessels, "vessels")
        same_shape({"image": pixels, "vessels": vessels})
        vessels = vessels > 0.5
    recipe = getattr(import_module(f"vesselgraph.methods.{method}"), method)
    options: dict[str, Any] = {"variant": variant}
    if method in CLASSICAL:
        options["network"] = network
    graph: VesselGraph = recipe(pixels, scene, vessels=vessels, weights=weights, **options)
    given = {"vessels": vessels, "disc": disc, "fov": fov, "fovea": fovea}
    options["given"] = [name for name in given if given[name] is not None]
    made_by = {
        **graph.scene.provenance,
        "method": method,
        "options": options,
        "version": __version__,
    }
    return graph.replace(scene=graph.scene.replace(provenance=made_by))


def check_options(method: str, variant: str, modality: str | None, *, network: bool = True) -> None:
    """Raise VesselGraphError for an option that `analyze` does not know."""
    for name, value, allowed in (
        ("method", method, METHODS),
        ("variant", variant, VARIANTS),
        ("modality", modality or MODALITIES[0], MODALITIES),
    ):
        if value not in allowed:
            raise VesselGraphError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    if not network and method not in CLASSICAL:
        raise VesselGraphError(f'method "{method}" needs its network; "nir" and "crcfv" do not')
    if method == "auto" and variant == "paper":
        raise VesselGraphError('method "auto" follows no paper: name the method too')

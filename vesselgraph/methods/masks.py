"""A graph from masks or probability maps that the user already has."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from vesselgraph.arrays import Array, MapSource
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Eye, Scene
from vesselgraph.imaging.plausibility import (
    SMALL_PATCH_PX,
    is_photograph,
    require_coherent_classes,
    require_vessel_like,
)
from vesselgraph.tracing.pipeline import trace_centrelines, trace_maps
from vesselgraph.version import __version__

if TYPE_CHECKING:
    from vesselgraph.imaging.images import ImageSource


def from_masks(
    *,
    artery: MapSource | None = None,
    vein: MapSource | None = None,
    vessels: MapSource | None = None,
    disc: Disc | MapSource | None = None,
    fov: MapSource | None = None,
    image: ImageSource | None = None,
    fovea: tuple[float, float] | None = None,
    eye: Eye | None = None,
    um_per_px: float | None = None,
    repair: bool = True,
    infer: bool = False,
    network: bool = True,
) -> VesselGraph:
    """Trace masks or probability maps into a typed graph.

    An empty mask gives an empty graph.

    Parameters
    ----------
    artery, vein : path or array, optional
        Masks, or probabilities from 0 to 1. Labels are taken as given, and a crossing is where
        the two classes cross.
    vessels : path or array, optional
        All vessels. Those of neither class are "unknown". Given alone, crossings come from
        geometry.
    disc : Disc, path or array, optional
        The optic disc, or a mask of it, which becomes the circle of the same centre and area.
        Found in `image` if left out.
    fov : path or array, optional
        A mask of the field of view. Found in `image` if left out, or else estimated from where
        the vessels reach.
    image : path or array, optional
        The photograph, for the field of view, the quality measures, the disc and the fovea. The
        masks and a given disc are checked against it. If the landmark network refuses it (a small
        patch, an ultra-wide field, no retina), the graph has no disc, and
        `graph.scene.provenance["image_refused"]` says why.
    fovea : (row, col), optional
        Found in `image` together with the disc, if both are left out.
    eye : {"left", "right"}, optional
        By default, what a DICOM `image` states.
    um_per_px : float, optional
        The size of a pixel. By default, what a DICOM `image` states.
    repair : bool
        Bridge small gaps and fill pinholes. With False, the graph has exactly the components
        and loops of the masks, as scoring needs.
    infer : bool
        Treat the classes as evidence, and correct them as `method="auto"` does.
    network : bool
        Whether any network may run. With False, torch is never imported, and no disc or fovea
        is looked for or checked.

    Returns
    -------
    VesselGraph

    Raises
    ------
    VesselGraphError
        If no map is given, the shapes differ, a mask looks inverted or like noise or a photograph,
        or `image` shows that masks or disc are misplaced or that the classes are swapped.

    Examples
    --------
    >>> mask = np.zeros((20, 60), bool)
    >>> mask[8:13, 5:55] = True
    >>> from_masks(vessels=mask).segments.width_px.round(1).tolist()
    [5.0]
    """
    given = {"artery": artery, "vein": vein, "vessels": vessels, "fov": fov}
    maps: dict[str, Any] = {
        name: as_map(source, name) for name, source in given.items() if source is not None
    }
    if not maps.keys() - {"fov"}:
        raise VesselGraphError("give at least one of artery=, vein= and vessels=")
    shape = same_shape(maps)
    field = maps.pop("fov", None)
    if "artery" in maps and "vein" in maps:
        require_coherent_classes(maps["artery"], maps["vein"])
    disc = as_disc(disc, shape)
    known: dict[str, Any] = {"disc": disc, "fovea": fovea, "eye": eye, "um_per_px": um_per_px}
    if image is None:
        scene = Scene(shape, field=None if field is None else Field.from_mask(field > 0.5), **known)
    else:
        from vesselgraph.methods.scenes import read_scene, with_landmarks

        pixels, scene = read_scene(image, fov=field, masks=maps, network=network, **known)
        if network and disc is None:
            try:
                scene = with_landmarks(scene, pixels)
            except VesselGraphError as refusal:  # the masks are the user's, and still make a graph
                scene = scene.replace(provenance={"image_refused": str(refusal)})
    if len({maps[name].dtype for name in maps.keys() - {"vessels"}}) > 1:
        maps = {name: values.astype(np.float32) for name, values in maps.items()}
    options = {"repair": bool(repair), "infer": bool(infer)}
    made_by = {"method": "from_masks", "options": options, "version": __version__}
    scene = scene.replace(provenance={**scene.provenance, **made_by})
    if not infer:
        return trace_maps(scene, repair=repair, **maps)
    if artery is None or vein is None or not repair:
        raise VesselGraphError("infer=True needs both artery= and vein=, and it repairs gaps")
    from vesselgraph.labelling.correction import correct_maps

    maps.setdefault("vessels", np.clip(maps["artery"] + maps["vein"], False, True))
    corrected = correct_maps(VesselMaps(**maps), scene)
    return trace_maps(scene, **vars(corrected), drop_specks=True, drop_rim=True)


def from_skan(skeleton: Any, vessels: MapSource | None = None) -> VesselGraph:
    """Type a two-dimensional skeleton, pruning nothing and bridging no gaps.

    Parameters
    ----------
    skeleton : skan.Skeleton
    vessels : path or array, optional
        A mask or probability map that gives the widths. Without it they are those of the
        skeleton's own lines.

    Returns
    -------
    VesselGraph
    """
    lines = as_map(np.asarray(skeleton.path_label_image()) > 0, "skeleton")
    solid = lines if vessels is None else as_map(vessels, "vessels")
    made_by = {"method": "from_skan", "options": {}, "version": __version__}
    scene = Scene(same_shape({"skeleton": lines, "vessels": solid}), provenance=made_by)
    return trace_centrelines(lines, solid, scene=scene, prune=False)


def as_map(source: MapSource, name: str) -> Array:
    """One bool mask or float32 probability map, or an error that says why `source` is neither."""
    values = source if isinstance(source, str | os.PathLike) else np.asarray(source)
    if not (isinstance(values, np.ndarray) and values.ndim == 2 and values.size):
        values = _read_map(values, name)
    elif values.dtype.kind == "f" and values.min() >= 0 and values.max() <= 1:
        values = values.astype(np.float32, copy=False)
        if name != "fov" and is_photograph(values, 1):
            raise VesselGraphError(
                f"{name} looks like a photograph, or inverted: it has no bright vessels"
            )
    elif values.dtype.kind in "ui" and ((values == 0) | (values == max(values.max(), 1))).all():
        values = values > 0
    elif values.dtype != bool:
        values = _read_map(values, name)
    if name != "fov":
        require_vessel_like(values, name)
    return values


def as_disc(source: Disc | MapSource | None, shape: tuple[int, int]) -> Disc | None:
    """A disc as it is, or that of a mask over an image of `shape`."""
    if source is None or isinstance(source, Disc):
        return source
    if not isinstance(source, str | os.PathLike) and np.ndim(source) < 2:
        raise VesselGraphError(f"disc must be a Disc(row, col, radius) or a mask, not {source!r}")
    from vesselgraph.imaging.disc_masks import read_disc

    return read_disc(source, shape)


def same_shape(arrays: dict[str, Array]) -> tuple[int, int]:
    shapes = {name: (array.shape[0], array.shape[1]) for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        listed = ", ".join(f"{name} is {shape}" for name, shape in shapes.items())
        raise VesselGraphError(f"the shapes differ: {listed}")
    return next(iter(shapes.values()))


def _read_map(source: MapSource, name: str) -> Array:
    from vesselgraph.imaging.labels import UnclearLabels, read_maps, read_mask

    try:
        if name == "fov":
            return read_mask(source)
        maps = read_maps(source)
    except UnclearLabels as error:
        raise VesselGraphError(f"{name}: {error.cause}. Give one mask or probability map") from None
    except VesselGraphError as error:
        raise VesselGraphError(f"{name}: {error}") from None
    if maps.artery.any() and maps.vein.any() and not _is_few_numbered_pieces(source):
        raise VesselGraphError(
            f"{name} holds several classes, not one mask: "
            "split it with `read_labels`, and pass its artery, vein and vessels"
        )
    return maps.vessels


def _is_few_numbered_pieces(source: MapSource) -> bool:
    """Two or three pieces from `ndimage.label` have the values of an index image, but lie apart."""
    if not isinstance(source, np.ndarray) or source.ndim != 2 or source.dtype == np.uint8:
        return False
    if source.size <= SMALL_PATCH_PX:  # only in a patch can arteries and veins lie apart too
        return False
    drawn = (source > 0).view(np.uint8)
    counts = (cv2.connectedComponents(drawn, connectivity=ways)[0] - 1 for ways in (4, 8))
    return source.max() in counts

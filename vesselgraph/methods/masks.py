"""A graph from masks or probability maps that the user already has."""

import os
from typing import Any

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.tracing.pipeline import trace_centrelines, trace_maps
from vesselgraph.version import __version__

MapSource = Array | str | os.PathLike[str]

# Vessels cover a tenth of a retina. Anything may fill a small patch.
MAX_COVER = 0.8
SMALL_PATCH_PX = 128 * 128


def from_masks(
    *,
    artery: MapSource | None = None,
    vein: MapSource | None = None,
    vessels: MapSource | None = None,
    disc: Disc | None = None,
    fov: MapSource | None = None,
    image: Any = None,
    fovea: tuple[float, float] | None = None,
    eye: str | None = None,
    um_per_px: float | None = None,
    repair: bool = True,
    infer: bool = False,
) -> VesselGraph:
    """Trace masks or probability maps, given as arrays or files, into a typed graph.

    With `artery` and `vein`, labels are taken as given and a crossing is where the two classes
    cross; `vessels` adds those of unknown class. With `vessels` alone, crossings come from
    geometry and every label is "unknown". `image` supplies the field of view (unless `fov` does)
    and the quality measures. `repair=False` bridges no gaps and fills no pinholes, so the graph
    has exactly the components and loops of the masks. An empty mask gives an empty graph.
    `infer=True` treats the classes as evidence, and corrects them as `method="auto"` does.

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
    known: dict[str, Any] = {"disc": disc, "fovea": fovea, "eye": eye, "um_per_px": um_per_px}
    if image is None:
        field = Field.from_mask(maps["fov"] > 0.5) if "fov" in maps else None
        scene = Scene(shape, field=field, **known)
    else:
        from vesselgraph.methods.scenes import read_scene

        pixels, scene = read_scene(image, fov=maps.get("fov"), **known)
        same_shape(maps | {"image": pixels})
    maps.pop("fov", None)
    if len({maps[name].dtype for name in maps.keys() - {"vessels"}}) > 1:
        maps = {name: values.astype(np.float32) for name, values in maps.items()}
    options = {"repair": bool(repair), "infer": bool(infer)}
    made_by = {"method": "from_masks", "options": options, "version": __version__}
    scene = scene.replace(provenance=made_by)
    if not infer:
        return trace_maps(scene, repair=repair, **maps)
    if artery is None or vein is None or not repair:
        raise VesselGraphError("infer=True needs both artery= and vein=, and it repairs gaps")
    from vesselgraph.labelling.correction import trace_corrected

    maps.setdefault("vessels", np.clip(maps["artery"] + maps["vein"], False, True))
    return trace_corrected(VesselMaps(**maps), scene)


def from_skan(skeleton: Any, vessels: MapSource | None = None) -> VesselGraph:
    """Type a two-dimensional `skan.Skeleton`, pruning nothing and bridging no gaps.

    Widths come from `vessels`. Without it they are those of the skeleton's own lines.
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
    elif values.dtype.kind in "ui" and ((values == 0) | (values == max(values.max(), 1))).all():
        values = values > 0
    elif values.dtype != bool:
        values = _read_map(values, name)
    if name != "fov" and values.size > SMALL_PATCH_PX:
        cover = np.count_nonzero((sampled := values[::16, ::16]) > 0.5) / sampled.size
        if cover > MAX_COVER:
            raise VesselGraphError(f"{name} covers {cover:.0%} of the image: is the mask inverted?")
    return values


def same_shape(arrays: dict[str, Array]) -> tuple[int, int]:
    shapes = {name: (array.shape[0], array.shape[1]) for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        listed = ", ".join(f"{name} is {shape}" for name, shape in shapes.items())
        raise VesselGraphError(f"the shapes differ: {listed}")
    return next(iter(shapes.values()))


def _read_map(source: MapSource, name: str) -> Array:
    from vesselgraph.imaging.labels import read_maps, read_mask

    try:
        if name == "fov":
            return read_mask(source)
        maps = read_maps(source)
    except VesselGraphError as error:
        raise VesselGraphError(f"{name}: {error}") from None
    if maps.artery.any() and maps.vein.any():
        raise VesselGraphError(
            f"{name} holds several classes, not one mask: "
            "split it with `read_labels`, and pass its artery, vein and vessels"
        )
    return maps.vessels

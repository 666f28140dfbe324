"""The graph file: a NumPy zip archive with a JSON header and no pickle (docs/formats.md)."""

from __future__ import annotations

import dataclasses
import io
import json
import math
import os
import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.atomic import atomic_path
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph import graphml
from vesselgraph.graph.field import Field
from vesselgraph.graph.invariants import check_arrays
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.graph.schema import ARRAYS, NAMED_ARRAYS
from vesselgraph.graph.side import with_side_guessed

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

SUFFIX = ".vgz"
FORMAT = "vesselgraph"
VERSION = 1
_PLAIN = ("fovea", "eye", "modality", "um_per_px")  # what JSON holds of a scene as it is


def save(graph: VesselGraph, path: str | os.PathLike[str]) -> None:
    check_arrays(graph)  # never write what `load` would refuse
    members: dict[str, Any] = _members(graph)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **members)


def load(path: str | os.PathLike[str]) -> VesselGraph:
    """Read a graph that `VesselGraph.save` wrote, in this or any earlier release.

    Parameters
    ----------
    path : path
        If it ends in `.graphml`, a file that `to_graphml` wrote.

    Returns
    -------
    VesselGraph

    Raises
    ------
    VesselGraphError
        If the file is missing, damaged, or from a newer release.

    Examples
    --------
    >>> import numpy as np
    >>> import vesselgraph as vg
    >>> mask = np.zeros((20, 60), bool)
    >>> mask[8:13, 5:55] = True
    >>> graph = vg.from_masks(vessels=mask)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     graph.save(f"{folder}/eye.vgz")
    ...     vg.load(f"{folder}/eye.vgz") == graph
    True
    """
    try:
        if str(path).lower().endswith(graphml.SUFFIX) and not zipfile.is_zipfile(path):
            return graphml.read_graphml(path)
        with zipfile.ZipFile(path) as archive:
            # Read whole, so that each member's checksum is tested before anything is parsed.
            members = {
                name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        return _from_members(members)
    except Exception as error:  # zipfile and numpy raise a dozen types for damage
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise VesselGraphError(f"cannot read {path} as a vessel graph: {cause}") from error


def same_content(first: VesselGraph, second: VesselGraph) -> bool:
    """Whether two graphs would be saved as the same file."""
    ours, theirs = _members(first), _members(second)
    return ours.keys() == theirs.keys() and all(
        (array.dtype, array.shape, array.tobytes())
        == (theirs[name].dtype, theirs[name].shape, theirs[name].tobytes())
        for name, array in ours.items()
    )


def _members(graph: VesselGraph) -> dict[str, Array]:
    scene = graph.scene
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": scene.shape,
        "field_estimated": scene.field and scene.field.estimated,
        "disc": scene.disc and dataclasses.astuple(scene.disc),
        **{name: getattr(scene, name) for name in _PLAIN},
        "eye_sought": True,
        "quality": {name: float(value) for name, value in scene.quality.items()},
        "provenance": dict(scene.provenance),
    }
    members = {name: getattr(graph, name) for name in ARRAYS}
    if scene.field is not None:
        members["field_flips"] = scene.field.flips
    # Users' names go in the header, since a zip member cannot be called just anything.
    for attribute in NAMED_ARRAYS:
        named = getattr(graph, attribute)
        header[attribute] = list(named)
        members |= {f"{attribute}_{index}": array for index, array in enumerate(named.values())}
    return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **members}


def _from_members(members: dict[str, Array]) -> VesselGraph:
    from vesselgraph.graph.model import VesselGraph

    header = json.loads(members["header"].tobytes())
    if header["format"] != FORMAT:
        raise VesselGraphError(f"its format is {header['format']!r}")
    if header["version"] > VERSION:
        raise VesselGraphError(
            f"it has format version {header['version']}, and this release reads up to {VERSION}; "
            "upgrade vesselgraph"
        )
    shape, estimated = tuple(header["shape"]), header["field_estimated"]
    field = None if estimated is None else Field(shape, members["field_flips"], estimated)
    disc = header["disc"] and Disc(*header["disc"])
    stated = {name: header[name] for name in (*_PLAIN, "quality", "provenance")}
    if stated["fovea"] and not math.isfinite(sum(stated["fovea"])):
        stated["fovea"] = None  # release 0.1.0 let NaN stand for one that is not known
    scene = Scene(shape, field=field, disc=disc, **stated)
    arrays: dict[str, Any] = {name: members[name] for name in ARRAYS}
    for attribute in NAMED_ARRAYS:
        names = enumerate(header[attribute])
        arrays[attribute] = {name: members[f"{attribute}_{index}"] for index, name in names}
    graph = VesselGraph(scene, **arrays)
    check_arrays(graph)
    # Release 0.1.0 left the guess to `measure`.
    return graph if header.get("eye_sought") else with_side_guessed(graph)

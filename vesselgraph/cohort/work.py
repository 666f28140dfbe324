"""What a worker does with one job. It writes nothing: the files go back to the run as bytes."""

import math
import pickle
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from vesselgraph import layout
from vesselgraph.arrays import Array
from vesselgraph.biomarkers import measure, set_custom_biomarkers
from vesselgraph.cohort.columns import Row, measured_row
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.options import Options
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.graphml import write_graphml
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.swc import write_swc
from vesselgraph.imaging.images import read_image
from vesselgraph.imaging.labels import Scheme, read_maps, read_mask
from vesselgraph.methods.dispatch import analyze
from vesselgraph.methods.masks import as_map, from_masks, same_shape
from vesselgraph.plot.drawn_layers import draw_layers
from vesselgraph.plot.overlay import render_overlay
from vesselgraph.spreadsheets import printable

_PICTURE_SIDE = 1200
_WRITERS = {"vgz": VesselGraph.save, "graphml": write_graphml, "swc": write_swc}


def process(
    job: Job, name: str, options: Options, recipe: Mapping[str, Any]
) -> tuple[Row, dict[str, bytes]]:
    """The job's row and its files. Whatever is wrong with the input becomes the row's status."""
    if any(recipe.get(key) != value for key, value in options.recipe().items()):
        raise VesselGraphError("a worker has another release of vesselgraph, or other weights")
    try:
        set_custom_biomarkers(pickle.loads(options.packed_biomarkers))
    except ImportError as error:
        raise VesselGraphError(f"a worker lacks what your biomarkers use: {error}") from error
    paths = layout.outputs(name, options.export)
    try:
        graph, pixels = _make_graph(job, options)
        row = measured_row(graph, measure(graph), paths["vgz"])
        small = None if pixels is None else _reduce(pixels)
        ratio = "avr" if "avr" in row else "avr_arcades"
        files = {
            paths["jpg"]: _jpeg(render_overlay(graph, small, max_side=_PICTURE_SIDE)),
            paths["svg"]: draw_layers(graph, None if small is None else _jpeg(small), ratio),
        }
    except VesselGraphError as error:
        return _failure(job, str(error)), {}
    except Exception as error:  # a fault of ours must not cost the other rows either
        return _failure(job, f"unexpected {type(error).__name__}: {error}"), {}
    with tempfile.TemporaryDirectory() as folder:
        for extension in paths.keys() & _WRITERS:
            _WRITERS[extension](graph, Path(folder, extension))
            files[paths[extension]] = Path(folder, extension).read_bytes()
    return row, files


def _failure(job: Job, message: str) -> Row:
    """The row already names the input, and without paths like causes read alike."""
    for role, path in sorted(job.files.items(), key=lambda item: -len(str(item[1]))):
        message = message.replace(str(path), f"the {role} file")
    return {"status": printable(message)}


def _make_graph(job: Job, options: Options) -> tuple[VesselGraph, Array | None]:
    if job.fault:
        raise VesselGraphError(job.fault)
    files = job.files
    for path in files.values():
        if not path.is_file():
            raise VesselGraphError(f"{path} {'is not a file' if path.exists() else 'is missing'}")
    maps = _read_vessels(files, options.scheme)
    um_per_px = options.of_analyze["um_per_px"] if job.um_per_px is None else job.um_per_px
    known: dict[str, Any] = {"disc": job.disc, "eye": job.eye, "um_per_px": um_per_px}
    arrays, pixels = dict(maps), None
    if "image" in files:
        picture = read_image(files["image"])
        arrays["image"] = pixels = picture.pixels
        known["eye"] = job.eye or picture.eye
        known["um_per_px"] = picture.um_per_px if um_per_px is None else um_per_px
    if "disc" in files:
        disc_mask = read_mask(files["disc"])
        same_shape(arrays | {"disc": disc_mask})
        known["disc"] = _disc_of(disc_mask)
    if "fov" in files:
        known["fov"] = as_map(files["fov"], "fov")
        same_shape(arrays | {"fov": known["fov"]})
    if pixels is not None and maps.keys() <= {"vessels"}:
        return analyze(pixels, vessels=maps.get("vessels"), **options.of_analyze | known), pixels
    known |= maps
    graph = from_masks(image=pixels, network=options.of_analyze["network"], **known)
    if refusal := graph.scene.provenance.get("image_refused"):
        raise VesselGraphError(refusal)
    return graph, pixels


def _read_vessels(files: Mapping[str, Path], scheme: Scheme) -> dict[str, Array]:
    roles = [role for role in ("artery", "vein", "vessels") if role in files]
    if "labels" not in files:
        return {role: as_map(files[role], role) for role in roles}
    if roles:
        raise VesselGraphError(f"give either labels or {' and '.join(roles)}, not both")
    maps = read_maps(files["labels"], scheme=scheme)
    if maps.artery.any() or maps.vein.any():
        return {"artery": maps.artery, "vein": maps.vein, "vessels": maps.vessels}
    return {"vessels": maps.vessels}


def _disc_of(mask: Array) -> Disc:
    """The circle with the centre and the area of the mask's largest patch."""
    count, _, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    if count == 1:
        raise VesselGraphError("the disc mask is empty")
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, area = stats[largest]
    if min(left, top) == 0 or top + height == mask.shape[0] or left + width == mask.shape[1]:
        raise VesselGraphError(
            "the disc mask is cut by the image's edge; give disc_row, disc_col and disc_radius"
        )
    return Disc(centres[largest, 1], centres[largest, 0], math.sqrt(area / math.pi))


def _reduce(pixels: Array) -> Array:
    """Shrink by a whole factor, which OpenCV does several times faster than any other."""
    factor = min(math.ceil(max(pixels.shape[:2]) / _PICTURE_SIDE), *pixels.shape[:2])
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _jpeg(pixels: Array) -> bytes:
    colours = "GRAY" if pixels.ndim == 2 else "RGB"
    return bytes(simplejpeg.encode_jpeg(np.atleast_3d(pixels), 85, colours, "444"))

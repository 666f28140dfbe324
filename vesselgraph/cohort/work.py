"""What a worker does with one input. It writes nothing: the files go back to the run as bytes."""

import math
import pickle
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from vesselgraph import layout
from vesselgraph.arrays import Array
from vesselgraph.biomarkers import set_custom_biomarkers
from vesselgraph.cohort.columns import measured_row
from vesselgraph.cohort.decisions import Decision, geometry_of
from vesselgraph.cohort.drawing import as_script, drawing
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.ledger import Result
from vesselgraph.cohort.options import Options
from vesselgraph.cohort.reading import make_graph
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.files import load
from vesselgraph.graph.graphml import write_graphml
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.swc import write_swc
from vesselgraph.imaging.images import read_image
from vesselgraph.plot.overlay import render_overlay
from vesselgraph.spreadsheets import printable

_PICTURE_SIDE = 1200
_EXPORTERS = {"graphml": write_graphml, "swc": write_swc}


@dataclass(frozen=True)
class Task:
    """With a `saved_graph`, that is measured and the job's files are not analysed."""

    job: Job
    name: str
    decisions: Mapping[str, Decision]
    saved_graph: bytes | None
    needs_overlay: bool


def in_worker(options: Options, recipe: Mapping[str, Any], call: Callable[[], Any]) -> Any:
    """Make a call in a process that would give the same numbers as the run's own."""
    if any(recipe.get(key) != value for key, value in options.recipe().items()):
        raise VesselGraphError("a worker has another release of vesselgraph, or other weights")
    try:
        set_custom_biomarkers(pickle.loads(options.packed_biomarkers))
    except ImportError as error:
        raise VesselGraphError(f"a worker lacks what your biomarkers use: {error}") from error
    return call()


def process(task: Task, options: Options) -> Result:
    """An input's rows and files. Whatever is wrong with it becomes the result's failure."""
    content = None if task.saved_graph else task.job.content()
    try:
        return _result(task, options, content)
    except Exception as error:  # a fault of ours must not cost the other rows either
        return Result(content, _without_paths(task.job, describe(error)))


def describe(error: Exception) -> str:
    expected = isinstance(error, VesselGraphError)
    return printable(error if expected else f"unexpected {type(error).__name__}: {error}")


def _result(task: Task, options: Options, content: str | None) -> Result:
    job, paths, files = task.job, layout.outputs(task.name), {}
    if task.saved_graph:
        graph, pixels = graph_from_bytes(task.saved_graph), None
        if task.needs_overlay and "image" in job.files:
            pixels = read_image(job.files["image"]).pixels
    else:
        graph, pixels = make_graph(job, options)
        if content is None:
            raise VesselGraphError("a file could not be read at first; run the command again")
        files["vgz"] = _as_bytes(VesselGraph.save, graph)
    files |= {kind: _as_bytes(_EXPORTERS[kind], graph) for kind in options.export}
    if task.needs_overlay:
        files |= _pictures(graph, pixels)

    how = options.regions, job.axial_length_mm
    row = measured_row(graph, paths["vgz"], *how)
    geometry, corrected_row = geometry_of(graph), None
    if edits := task.decisions.get(geometry, Decision()).edits:
        graph = graph.apply_edits(edits)
        files["corrected"] = _as_bytes(VesselGraph.save, graph)
        corrected_row = measured_row(graph, paths["corrected"], *how, len(edits))
    files["drawing"] = as_script(drawing(graph, corrected_row or row, row, job))
    files = {paths[kind]: content for kind, content in files.items()}
    return Result(content, None, geometry, row, corrected_row, files)


def graph_from_bytes(saved: bytes) -> VesselGraph:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "graph.vgz")).write_bytes(saved)
        try:
            return load(path)
        except VesselGraphError as error:
            raise VesselGraphError(str(error).replace(str(path), "its saved file")) from None


def _as_bytes(write: Callable[[VesselGraph, Path], None], graph: VesselGraph) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write(graph, path := Path(folder, "graph"))
        return path.read_bytes()


def _without_paths(job: Job, message: str) -> str:
    """The row already names the input, and without paths like causes read alike."""
    for role, path in sorted(job.files.items(), key=lambda item: -len(str(item[1]))):
        message = message.replace(printable(path), f"the {role} file")
    return message


def _pictures(graph: VesselGraph, pixels: Array | None) -> dict[str, bytes]:
    small = None if pixels is None else _reduce(pixels)
    overlay = {"overlay": _jpeg(render_overlay(graph, small, max_side=_PICTURE_SIDE))}
    return overlay if small is None else overlay | {"photograph": _jpeg(small)}


def _reduce(pixels: Array) -> Array:
    """Shrink by a whole factor, which OpenCV does several times faster than any other."""
    factor = min(math.ceil(max(pixels.shape[:2]) / _PICTURE_SIDE), *pixels.shape[:2])
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _jpeg(pixels: Array) -> bytes:
    colours = "GRAY" if pixels.ndim == 2 else "RGB"
    return bytes(simplejpeg.encode_jpeg(np.atleast_3d(pixels), 85, colours, "444"))

"""From the files of one job to its graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vesselgraph.arrays import Array
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.options import Options
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.files import load
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import read_image
from vesselgraph.imaging.labels import Scheme, read_maps
from vesselgraph.methods.dispatch import analyze
from vesselgraph.methods.masks import as_map, from_masks


def make_graph(job: Job, options: Options) -> tuple[VesselGraph, Array | None]:
    """The graph, and the photograph's pixels if the job has one."""
    if job.fault:
        raise VesselGraphError(job.fault)
    files = job.files
    for path in files.values():
        if not path.is_file():
            raise VesselGraphError(f"{path} {'is not a file' if path.exists() else 'is missing'}")
    um_per_px = options.of_analyze["um_per_px"] if job.um_per_px is None else job.um_per_px
    known: dict[str, Any] = {"disc": job.disc, "fovea": job.fovea, "eye": job.eye}
    known["um_per_px"] = um_per_px
    if "graph" in files:
        return _saved_graph(files, known)
    maps = _read_vessels(files, options.scheme)
    known |= {role: files[role] for role in ("disc", "fov") if role in files}
    picture = read_image(files["image"]) if "image" in files else None
    pixels = picture.pixels if picture else None
    if picture and maps.keys() <= {"vessels"}:
        return analyze(picture, vessels=maps.get("vessels"), **options.of_analyze | known), pixels
    known |= maps
    graph = from_masks(image=picture, network=options.of_analyze["network"], **known)
    if refusal := graph.scene.provenance.get("image_refused"):
        raise VesselGraphError(refusal)
    return graph, pixels


def _saved_graph(
    files: Mapping[str, Path], known: Mapping[str, Any]
) -> tuple[VesselGraph, Array | None]:
    """What the job states replaces what the graph does. A photograph is only drawn under it."""
    if masks := files.keys() - {"graph", "image"}:
        raise VesselGraphError(f"give either a graph or {' and '.join(sorted(masks))}, not both")
    graph = load(files["graph"])
    pixels = read_image(files["image"]).pixels if "image" in files else None
    if pixels is not None and pixels.shape[:2] != graph.shape:
        raise VesselGraphError(f"the image is {pixels.shape[:2]}, but the graph's {graph.shape}")
    stated = {name: value for name, value in known.items() if value is not None}
    disc = stated.pop("disc", graph.disc)
    graph = graph.replace(scene=graph.scene.replace(**stated)) if stated else graph
    return graph if disc == graph.disc else graph.with_disc(disc), pixels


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

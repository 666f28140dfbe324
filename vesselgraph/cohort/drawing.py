"""All that the review page shows of one graph, as plain JSON values."""

import json
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.biomarkers import avr_vessels
from vesselgraph.biomarkers.measures.grading import LIMITS
from vesselgraph.cohort.columns import Row, parse_reasons
from vesselgraph.cohort.jobs import Job
from vesselgraph.graph.codes import KINDS, LABELS
from vesselgraph.graph.model import VesselGraph

JUNCTIONS = ("bifurcation", "crossing", "root")
_STEPS_PER_PX = 10  # lines are in whole steps, which are short and quick to write
_TOLERANCE_STEPS = 3  # of a drawn line from its centreline
_SURE = 0.9  # a confidence below this is named as a cause of doubt


def drawing(graph: VesselGraph, row: Row, automatic_row: Row, job: Job) -> dict[str, Any]:
    """`row` holds the graph's numbers, and `automatic_row` those from before any correction."""
    ratio = next((name for name in ("avr", "avr_arcades") if name in row), None)
    kinds = np.array(KINDS)[graph.node_kinds]
    junctions = np.flatnonzero(np.isin(kinds, JUNCTIONS))
    points = np.rint(graph.point_coords * _STEPS_PER_PX).astype(np.int32)
    spans = pairwise(graph.offsets.tolist())
    return {
        "shape": graph.shape,
        "steps_per_px": _STEPS_PER_PX,
        "has_photograph": "image" in job.files,
        "disc": graph.disc and vars(graph.disc),
        "fovea": graph.scene.fovea and dict(zip(("row", "col"), graph.scene.fovea, strict=True)),
        "segments": {
            "line": [_line(points[start:stop]) for start, stop in spans],
            "label": np.array(LABELS)[graph.segment_labels].tolist(),
            "confidence": graph.segment_confidence.tolist(),
            "width": graph.segment_widths.tolist(),
            "tree": graph.segment_trees.tolist(),
            "parent": graph.segment_parents.tolist(),
        },
        "junctions": {
            "node": junctions.tolist(),
            "kind": kinds[junctions].tolist(),
            "place": graph.node_coords[junctions].round(1).tolist(),
        },
        "ratio": ratio,
        "ratio_vessels": [
            {
                "line": _line(points[vessel.points]),
                "label": vessel.label,
                "segment": int(graph.point_segments[vessel.points[len(vessel.points) // 2]]),
            }
            for vessel in (avr_vessels(graph, ratio) if ratio else ())
        ],
        "values": _numbers(row),
        "automatic": None if row is automatic_row else _numbers(automatic_row),
        "reasons": parse_reasons(row["reasons"]),
        "doubts": _doubts(graph, row),
    }


def as_script(data: Any) -> bytes:
    """A page that is opened from disk can load scripts, and no other data."""
    return f"document.currentScript.deliver({json.dumps(data, separators=(',', ':'))})\n".encode()


def _line(points: Array) -> list[int]:
    """Row, column, row, column, and so on."""
    corners: Array = cv2.approxPolyDP(points, _TOLERANCE_STEPS, closed=False)
    return list(corners.ravel().tolist())


def _numbers(row: Row) -> dict[str, float]:
    return {name: v for name, v in row.items() if isinstance(v, float) and np.isfinite(v)}


def _doubts(graph: VesselGraph, row: Row) -> list[dict[str, Any]]:
    """Each measure that raises `doubt`, with the value from which it would not."""
    values = {**graph.scene.quality, **_numbers(row)}
    good = {name: limits[1] for name, limits in LIMITS.items()}
    good |= {name: _SURE for name in values if name.endswith("_confidence")}
    if not graph.scene.quality:  # masks alone are taken at their word
        good.pop("vessel_coverage")
    low = [name for name in good if values.get(name, np.inf) < good[name]]
    low.sort(key=lambda name: values[name] / good[name])
    return [{"name": name, "value": float(values[name]), "good": good[name]} for name in low]

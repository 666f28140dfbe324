"""The columns of the table, and how a result fills them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from vesselgraph.biomarkers import Column, custom_biomarkers, data_dictionary, measure
from vesselgraph.biomarkers.measures import BUILT_IN
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.spreadsheets import printable

Row = dict[str, Any]
OK = "ok"
TEXT = "text"  # the unit of a column that holds no numbers


def _column(name: str, definition: str, unit: str = TEXT) -> Column:
    return Column(name, unit, definition, group="input")


_FIRST = (
    _column("image", "The input, as the command or the manifest named it."),
    _column("status", "ok if the input gave a graph; otherwise why it did not."),
    _column(
        "review",
        "accepted, corrected or excluded by a grader; outdated if the input has changed since.",
    ),
)
_LAST = (
    _column("eye", "left or right: as given, or else as found."),
    _column("modality", "colour or grey. Empty for masks without a photograph."),
    _column("um_per_px", "The pixel size that was used.", "um"),
    _column("image_height_px", "The height of the upright image.", "px"),
    _column("image_width_px", "The width of the upright image.", "px"),
    _column("disc_row", "The optic disc's centre, from the top: as given, or else as found.", "px"),
    _column("disc_col", "The optic disc's centre, from the left.", "px"),
    _column("disc_radius", "The optic disc's radius.", "px"),
    _column("method", "What made the graph: a method, or from_masks."),
    _column("graph", "The graph that was measured, relative to the output folder."),
    _column("corrections", "How many edits a grader made to the graph.", "count"),
    _column("review_reason", "Why a grader excluded the image."),
    _column("reasons", "Why values are missing, as 'column, column: reason | column: reason'."),
)


def table_columns(
    passed_through: Iterable[str], regions: Sequence[str]
) -> tuple[list[Column], dict[str, str]]:
    """All columns in order, and the name that each of a manifest's has among them."""
    measured = [*data_dictionary(), *_regional_columns(regions)]
    if clashes := {c.name for c in measured} & {c.name for c in (*_FIRST, *_LAST)}:
        raise VesselGraphError(f"rename your biomarker: {min(clashes)} is a table column")
    taken = {column.name.lower() for column in (*_FIRST, *measured, *_LAST)}
    names: dict[str, str] = {}
    for name in passed_through:
        if name not in names:
            names[name] = name
            while names[name].lower() in taken:
                names[name] = f"input_{names[name]}"
            taken.add(names[name].lower())
    theirs = [
        Column(new, TEXT, f"The manifest's column {old!r}.", "manifest")
        for old, new in names.items()
    ]
    return [*_FIRST, *theirs, *measured, *_LAST], names


def _regional_columns(regions: Sequence[str]) -> list[Column]:
    entries = [entry for entry in (*BUILT_IN, *custom_biomarkers()) if entry.regional]
    return [
        replace(each, name=f"{region}_{each.name}", definition=f"In {region}: {each.definition}")
        for region in regions
        for entry in entries
        for each, *_ in entry.columns
    ]


def measured_row(
    graph: VesselGraph,
    graph_file: str,
    regions: Sequence[str],
    axial_length_mm: float | None,
    corrections: int = 0,
) -> Row:
    scene, disc = graph.scene, graph.disc
    measured = measure(graph, axial_length_mm=axial_length_mm)
    values, reasons = dict(measured), dict(measured.reasons)
    for region in regions:
        part = measure(graph, region=region, axial_length_mm=axial_length_mm)
        values |= {f"{region}_{name}": value for name, value in part.items()}
        reasons |= {f"{region}_{name}": reason for name, reason in part.reasons.items()}
    if disc is None:
        reasons |= dict.fromkeys(("disc_row", "disc_col", "disc_radius"), "there is no disc")
    if scene.um_per_px is None:
        reasons["every um column"] = "no pixel size was given"
    return {
        "status": OK,
        **{name: value for name, value in values.items() if not math.isnan(value)},
        "eye": scene.eye,
        "modality": scene.modality,
        "um_per_px": scene.um_per_px,
        "image_height_px": float(graph.shape[0]),
        "image_width_px": float(graph.shape[1]),
        "disc_row": disc and disc.row,
        "disc_col": disc and disc.col,
        "disc_radius": disc and disc.radius,
        "method": printable(scene.provenance.get("method", "")),
        "graph": graph_file,
        "corrections": float(corrections),
        "reasons": _join_reasons(reasons),
    }


def without_biomarkers(row: Row, reason: str) -> Row:
    """What stays of an excluded image: where it is, and how good the picture was."""
    kept = {column.name for column in (*_FIRST, *_LAST)}
    kept |= {column.name for column in data_dictionary() if column.group == "quality"}
    reasons = {name: why for name, why in parse_reasons(row["reasons"]).items() if name in kept}
    stays = {name: value for name, value in row.items() if name in kept}
    return stays | {"reasons": _join_reasons({"every biomarker": reason} | reasons)}


def _join_reasons(reasons: Mapping[str, str]) -> str:
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names_by_reason.setdefault(reason, []).append(name)
    return " | ".join(f"{', '.join(names)}: {reason}" for reason, names in names_by_reason.items())


def parse_reasons(cell: str) -> dict[str, str]:
    """A cell of the `reasons` column, as a reason for each column name."""
    groups = (group.partition(": ") for group in cell.split(" | ") if group)
    return {name: reason for names, _, reason in groups for name in names.split(", ")}

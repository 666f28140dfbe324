"""Reading a manifest: a CSV file or a workbook with one row for each input."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from vesselgraph.cohort.jobs import ROLES, SOURCE_ROLES, Job
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph import files as graph_files
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.spreadsheets import Line, parse_number, parse_pixels, read_csv, read_workbook

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

_DISC_COLUMNS = ("disc_row", "disc_col", "disc_radius")
_FOVEA_COLUMNS = ("fovea_row", "fovea_col")
# The table has its own columns for these, which hold the values that were used.
_NOT_PASSED_THROUGH = ("image", "um_per_px", "eye", *_DISC_COLUMNS, *_FOVEA_COLUMNS)
_SYNONYMS = {
    "id": (),
    "eye_id": (),
    "visit": (),
    "image": ("image_path", "image_file", "path", "file", "filename", "file_name"),
    "um_per_px": ("um_per_pixel", "um_px", "pixel_size", "pixel_size_um", "microns_per_pixel"),
    "eye": ("laterality",),
    "axial_length_mm": ("axial_length",),
    "graph": (),
    "labels": ("av", "av_mask", "mask"),
    "artery": ("arteries", "artery_mask"),
    "vein": ("veins", "vein_mask"),
    "vessels": ("vessel_mask", "vessels_mask"),
    "fov": ("fov_mask",),
    "disc": ("disc_mask",),
    **{name: (f"{name}_px",) for name in (*_DISC_COLUMNS, *_FOVEA_COLUMNS)},
}
_EYES = dict.fromkeys(("left", "l", "os", "le"), "left") | dict.fromkeys(
    ("right", "r", "od", "re"), "right"
)
_MISSING = ("", "na", "n/a", "nan", "none", "null", "#n/a", "-")


def read_manifest(path: Path) -> Iterator[Job]:
    """Yield a job for each row that is not empty. A bad cell is a fault of its row alone.

    Paths are relative to the manifest's folder. Columns that are not understood pass through.
    """
    needs = f"column called image, nor any of {', '.join(SOURCE_ROLES[1:])}"
    read = read_workbook if path.suffix.lower() == ".xlsx" else read_csv
    for line in read(path, _names_a_file, needs):
        yield _job(line, path.parent.absolute())


def _names_a_file(header: tuple[str, ...]) -> bool:
    return bool(_meanings(header).keys() & SOURCE_ROLES)


@lru_cache(maxsize=1)  # every row asks
def _meanings(header: tuple[str, ...]) -> dict[str, int]:
    """The position of each column that is understood. Our own name wins over a synonym."""
    keys = [re.sub(r"\W+", "_", re.sub("[µμ]", "u", cell.lower())).strip("_") for cell in header]
    meanings = {}
    for name, synonyms in _SYNONYMS.items():
        found = [index for index, key in enumerate(keys) if key == name] or [
            index for index, key in enumerate(keys) if key in synonyms
        ]
        if len(found) > 1:
            rivals = " and ".join(repr(header[index]) for index in found)
            raise VesselGraphError(f"the columns {rivals} could both be {name}; rename one")
        if found:
            meanings[name] = found[0]
    return meanings


def _job(line: Line, folder: Path) -> Job:
    header, cells, meanings = line.header, line.cells, _meanings(line.header)
    given = {name: cells[at] for name, at in meanings.items() if cells[at].lower() not in _MISSING}
    if "graph" not in given and given.get("image", "").lower().endswith(graph_files.SUFFIX):
        given["graph"] = given.pop("image")
    roles = [role for role in ROLES if role in given]
    files = {role: folder / given[role].replace("\\", "/") for role in roles}
    image = given[roles[0]] if roles else ""
    used = {at for name, at in meanings.items() if name in _NOT_PASSED_THROUGH}
    columns: dict[str, str] = {}
    for at, name in enumerate(header):
        if at not in used and (name or cells[at]):
            columns[name if name and name not in columns else f"{name}_{at + 1}"] = cells[at]
    job = Job(image, files, columns, given.get("id"), given.get("eye_id"), given.get("visit"))
    try:
        line.check_width()
        if not files.keys() & SOURCE_ROLES:
            raise VesselGraphError("it names no image, no vessel mask and no graph")
        return replace(
            job,
            eye=_eye(given.get("eye")),
            um_per_px=_number(given, "um_per_px"),
            disc=_disc(given),
            fovea=_fovea(given),
            axial_length_mm=_number(given, "axial_length_mm"),
        )
    except VesselGraphError as error:
        return replace(job, fault=f"{line.place}: {error}")


def _number(given: dict[str, str], column: str) -> float | None:
    return parse_number(column, given[column]) if column in given else None


def _eye(cell: str | None) -> str | None:
    if cell is not None and cell.lower() not in _EYES:
        raise VesselGraphError(f"eye is {cell!r}; write left or right (or L, R, OS, OD)")
    return cell and _EYES[cell.lower()]


def _disc(given: dict[str, str]) -> Disc | None:
    if not given.keys() & _DISC_COLUMNS:
        return None
    if "disc" in given or not given.keys() >= set(_DISC_COLUMNS):
        raise VesselGraphError(f"give either a disc mask or all of {', '.join(_DISC_COLUMNS)}")
    return Disc(*(parse_pixels(name, given[name]) for name in _DISC_COLUMNS))


def _fovea(given: dict[str, str]) -> tuple[float, float] | None:
    if not given.keys() & _FOVEA_COLUMNS:
        return None
    if not given.keys() >= set(_FOVEA_COLUMNS):
        raise VesselGraphError(f"give both {' and '.join(_FOVEA_COLUMNS)}")
    row, col = (parse_pixels(name, given[name]) for name in _FOVEA_COLUMNS)
    return row, col

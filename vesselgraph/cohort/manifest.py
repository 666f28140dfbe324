"""Reading a manifest: a CSV file with one row for each input."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from vesselgraph.cohort.jobs import ROLES, VESSEL_ROLES, Job
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc

SUFFIXES = (".csv", ".tsv", ".txt")

_DISC_COLUMNS = ("disc_row", "disc_col", "disc_radius")
_SYNONYMS = {
    "image": ("image_path", "image_file", "path", "file", "filename", "file_name"),
    "um_per_px": ("um_per_pixel", "um_px", "pixel_size", "pixel_size_um", "microns_per_pixel"),
    "eye": ("laterality",),
    "labels": ("av", "av_mask", "mask"),
    "artery": ("arteries", "artery_mask"),
    "vein": ("veins", "vein_mask"),
    "vessels": ("vessel_mask", "vessels_mask"),
    "fov": ("fov_mask",),
    "disc": ("disc_mask",),
    **{name: (f"{name}_px",) for name in _DISC_COLUMNS},
}
_EYES = dict.fromkeys(("left", "l", "os", "le"), "left") | dict.fromkeys(
    ("right", "r", "od", "re"), "right"
)
_MISSING = ("", "na", "n/a", "nan", "none", "null", "#n/a", "-")


def read_manifest(path: Path) -> Iterator[Job]:
    """Yield a job for each row that is not empty. A bad cell is a fault of its row alone.

    Paths are relative to the manifest's folder. Columns that are not understood pass through.
    """
    import charset_normalizer

    try:
        encodings = ["utf_8", "utf_16", "cp1252"]
        text = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=10).best()
        if text is None:
            raise VesselGraphError("its encoding is unknown; save it as CSV UTF-8")
        yield from _read_rows(str(text), path)
    except (OSError, csv.Error, VesselGraphError) as error:
        raise VesselGraphError(f"cannot read the manifest {path}: {error}") from error


def _read_rows(text: str, manifest: Path) -> Iterator[Job]:
    lines = io.StringIO(text, newline="")
    header_line, delimiter, header = _find_header(lines)
    meanings = _meanings(header)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last_line = 0
    for row in rows:
        place = f"line {header_line + last_line + 1} of {manifest.name}"
        if rows.line_num > last_line + 1 and _swallowed_rows(row, delimiter, len(header)):
            raise VesselGraphError(f"{place} opens a quotation mark that does not close")
        last_line = rows.line_num
        cells = [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        if any(cells) and cells != header:
            yield _job(cells, header, meanings, manifest.parent.absolute(), place)


def _swallowed_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Whether a cell of several lines holds what look like further rows."""
    further_lines = [line for cell in row for line in cell.splitlines()[1:]]
    return any(line.count(delimiter) >= width - 1 and "." in line for line in further_lines)


def _find_header(lines: io.StringIO) -> tuple[int, str, list[str]]:
    """The header is the first line that names a file column, and it settles the delimiter."""
    for number, line in enumerate(lines, start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = [cell.strip() for cell in cells]
            if {"image", *VESSEL_ROLES} & _meanings(header).keys():
                return number, delimiter, header
    raise VesselGraphError(f"it has no column called image, nor any of {', '.join(VESSEL_ROLES)}")


def _meanings(header: list[str]) -> dict[str, int]:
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


def _job(
    cells: list[str], header: list[str], meanings: dict[str, int], folder: Path, place: str
) -> Job:
    given = {name: cells[at] for name, at in meanings.items() if cells[at].lower() not in _MISSING}
    roles = [role for role in ROLES if role in given]
    files = {role: folder / given[role].replace("\\", "/") for role in roles}
    image = given[roles[0]] if roles else ""
    # The table has its own columns for these, which hold the values that were used.
    used = {at for name, at in meanings.items() if name == "image" or name not in ROLES}
    columns: dict[str, str] = {}
    for at, name in enumerate(header):
        if at not in used and (name or cells[at]):
            columns[name if name and name not in columns else f"{name}_{at + 1}"] = cells[at]
    try:
        if any(cells[len(header) :]):
            raise VesselGraphError("it has more cells than the header; is a comma unquoted?")
        if not files.keys() & {"image", *VESSEL_ROLES}:
            raise VesselGraphError("it names no image and no vessel mask")
        um_per_px = _number(given, "um_per_px") if "um_per_px" in given else None
        return Job(image, files, _eye(given.get("eye")), um_per_px, _disc(given), columns)
    except VesselGraphError as error:
        return Job(image, files, columns=columns, fault=f"{place}: {error}")


def _eye(cell: str | None) -> str | None:
    if cell is not None and cell.lower() not in _EYES:
        raise VesselGraphError(f"eye is {cell!r}; write left or right (or L, R, OS, OD)")
    return cell and _EYES[cell.lower()]


def _disc(given: dict[str, str]) -> Disc | None:
    if not given.keys() & _DISC_COLUMNS:
        return None
    if "disc" in given or not given.keys() >= set(_DISC_COLUMNS):
        raise VesselGraphError(f"give either a disc mask or all of {', '.join(_DISC_COLUMNS)}")
    for name in _DISC_COLUMNS:
        if re.fullmatch(r"[1-9][.,]\d{3}", given[name]):
            raise VesselGraphError(
                f"{name} is {given[name]!r}, which could be units or thousands; "
                "write it with no thousands separator"
            )
    return Disc(*(_number(given, name) for name in _DISC_COLUMNS))


def _number(given: dict[str, str], name: str) -> float:
    try:
        return float(given[name].replace(",", "."))
    except ValueError:
        raise VesselGraphError(
            f"{name} is {given[name]!r}; write a plain number, such as 6.5 or 6,5"
        ) from None

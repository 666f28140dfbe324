"""Finding, by name, the files and table rows that belong to one image."""

import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from vesselgraph import layout
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph import files
from vesselgraph.imaging.images import SUFFIXES
from vesselgraph.spreadsheets import parse_pixels, read_csv

_KNOWN_SUFFIXES = SUFFIXES | {".npy", ".npz", files.SUFFIX}
_IN_PIXELS = ("row", "col", "radius")


def is_graph_file(path: Path) -> bool:
    """A graph can be saved under any name, and is a zip archive."""
    suffix = path.suffix.lower()
    if suffix == ".npz" and zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return "segment_nodes.npy" in archive.namelist()
    return suffix == files.SUFFIX or (suffix not in _KNOWN_SUFFIXES and zipfile.is_zipfile(path))


def files_by_name(folder: Path, pattern: str | None) -> dict[str, list[Path]]:
    """The graphs, images and arrays in and below a folder, by relative path less extensions.

    The output folder of `analyze` stands for its graphs. `pattern` picks a part of each name.
    """
    if not folder.is_dir():
        raise VesselGraphError(f"no such folder: {folder}")
    if (folder / layout.LEDGER).exists():
        folder /= layout.GRAPHS
    found = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if path.is_dir() or any(part.startswith(".") for part in relative.parts):
            continue
        if path.suffix.lower() in _KNOWN_SUFFIXES or is_graph_file(path):
            name = name_of(relative)
            found[part_of(name, pattern) or name].append(path)
    if not found:
        raise VesselGraphError(f"{folder} holds no graph, label image or probability map")
    return dict(found)


def name_of(path: Path) -> str:
    """Both "eye.png" and "eye.jpg.vgz" are "eye"."""
    return _without_extension(path.with_suffix("").as_posix())


def part_of(name: str, pattern: str | None) -> str | None:
    """What a regular expression finds in a name: its last group, or the whole match."""
    try:
        match = None if pattern is None else re.search(pattern, name)
    except re.error as error:
        raise VesselGraphError(f"{pattern!r} is not a regular expression: {error}") from None
    return match[match.lastindex or 0] if match else None


def rows_by_name(source: Path | pd.DataFrame, columns: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    """The rows of a table, by its `id` column."""
    table = _read_table(source, {"id", *columns}) if isinstance(source, Path) else source
    frame = pd.DataFrame(table).rename(columns=lambda name: str(name).strip().lower())
    if not {"id", *columns} <= set(frame):
        raise VesselGraphError(
            f"a table needs the columns id, {', '.join(columns)}, and this has {', '.join(frame)}"
        )
    return dict(iter(frame.groupby(frame["id"].map(lambda id_: _without_extension(str(id_))))))


def _read_table(path: Path, columns: set[str]) -> pd.DataFrame:
    needs = f"line that names the columns {', '.join(sorted(columns))}"
    rows = []
    for line in read_csv(path, lambda header: columns <= set(map(str.lower, header)), needs):
        row: dict[str, Any] = dict(zip(map(str.lower, line.header), line.cells, strict=False))
        try:
            line.check_width()
            with_commas = [name for name in _IN_PIXELS if name in columns and "," in row[name]]
            rows.append(row | {name: parse_pixels(name, row[name]) for name in with_commas})
        except VesselGraphError as error:
            raise VesselGraphError(f"{line.place}: {error}") from None
    return pd.DataFrame(rows, columns=sorted(columns))


def _without_extension(name: str) -> str:
    stem, dot, extension = name.strip().rpartition(".")
    return stem if stem and (dot + extension).lower() in _KNOWN_SUFFIXES else name.strip()

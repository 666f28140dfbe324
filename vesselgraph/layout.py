"""What lies where in a cohort's output folder, and keeping users' files out of its way."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

from vesselgraph.errors import VesselGraphError

LEDGER = "ledger.sqlite"
CSV = "biomarkers.csv"
PARQUET = "biomarkers.parquet"
DICTIONARY = "dictionary.csv"
RUN = "run.json"
REPORT = "report.html"
CHANGES = "changes.csv"
TABLES = (CSV, PARQUET, DICTIONARY, RUN, CHANGES)
FILES = (LEDGER, *TABLES, REPORT)

GRAPHS = "graphs"
OVERLAYS = "overlays"
LAYERS = "layers"
CORRECTED = "corrected"
EARLIER = "earlier"  # what a later run would otherwise have overwritten
REPORT_COLUMNS = "report_columns"  # of a table too large to lie inside the report
FOLDERS = (GRAPHS, OVERLAYS, LAYERS, CORRECTED, EARLIER, REPORT_COLUMNS)
Export = Literal["graphml", "swc"]
EXPORTS = get_args(Export)


def outputs(name: str, export: Iterable[str] = EXPORTS) -> dict[str, str]:
    """The files of one input by their kind, relative to the output folder."""
    return {
        "vgz": f"{GRAPHS}/{name}.vgz",
        "overlay": f"{OVERLAYS}/{name}.jpg",
        "photograph": f"{LAYERS}/{name}.jpg",
        "drawing": f"{LAYERS}/{name}.js",
        "corrected": f"{CORRECTED}/{name}.vgz",
        **{extension: f"{GRAPHS}/{name}.{extension}" for extension in export},
    }


def name_of(graph_file: str) -> str:
    """The name of an input's files, from its cell in the table's `graph` column."""
    return graph_file.partition("/")[2].removesuffix(".vgz")


def check_unclaimed(out: Path) -> None:
    """Refuse a folder in which something that we did not write has the name of an output."""
    if out.exists() and not out.is_dir():
        raise VesselGraphError(f"the output folder {out} is a file")
    if not (out / LEDGER).exists():
        for name in (*FILES, *FOLDERS):
            if os.path.lexists(out / name):
                raise VesselGraphError(
                    f"{out / name} would be overwritten; move it or choose another output folder"
                )


def check_not_outputs(paths: Iterable[Path], resolved_out: Path) -> None:
    """Refuse inputs that lie where the run writes."""
    for path in paths:
        if "\0" in str(path):
            continue  # no such file can exist
        real = Path(os.path.realpath(path))
        if real.is_relative_to(resolved_out) and real != resolved_out:
            top = real.relative_to(resolved_out).parts[0]
            if top.lower() in (*FILES, *FOLDERS):
                raise VesselGraphError(
                    f"the input {path} lies among the outputs; choose another output folder"
                )


def remove_partial_files(out: Path) -> None:
    """Clear away what a killed run was in the middle of writing."""
    for pattern in ("", *(f"{folder}/**/" for folder in FOLDERS)):
        for partial in out.glob(f"{pattern}.{'[0-9a-f]' * 32}.partial"):
            partial.unlink()

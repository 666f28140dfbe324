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
FILES = (LEDGER, CSV, PARQUET, DICTIONARY, RUN, REPORT)

GRAPHS, OVERLAYS, LAYERS = FOLDERS = ("graphs", "overlays", "layers")
Export = Literal["graphml", "swc"]
EXPORTS = get_args(Export)


def outputs(name: str, export: Iterable[str] = EXPORTS) -> dict[str, str]:
    """The files of one input by their extension, relative to the output folder."""
    folders = {"vgz": GRAPHS, "jpg": OVERLAYS, "svg": LAYERS} | dict.fromkeys(export, GRAPHS)
    return {extension: f"{folder}/{name}.{extension}" for extension, folder in folders.items()}


def layers_of(graph_file: str) -> str:
    return outputs(graph_file.removeprefix(f"{GRAPHS}/").removesuffix(".vgz"))["svg"]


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

"""`vesselgraph evaluate`."""

import math
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import track
from typer import Argument, Option

from vesselgraph.errors import VesselGraphError
from vesselgraph.spreadsheets import printable

_SCHEME_HELP = "What its values mean: auto, colours, channels, ravir, index, mask or probability."
_HEADLINE = ("av_accuracy_detected", "av_coverage", "dice", "cldice", "apls", "junction_f1")


def evaluate(
    predicted: Annotated[Path, Argument(help="Saved graphs, label images or probability maps.")],
    reference: Annotated[Path, Argument(help="The same for the truth, matched by name.")],
    out: Annotated[Path | None, Option(help="Folder for every score of every image.")] = None,
    fov: Annotated[Path | None, Option(help="Folder of field of view masks.")] = None,
    discs: Annotated[Path | None, Option(help="CSV: id, row, col, radius.")] = None,
    junctions: Annotated[Path | None, Option(help="CSV: id, row, col, kind.")] = None,
    groups: Annotated[Path | None, Option(help="CSV: id, group.")] = None,
    group_pattern: Annotated[
        str | None, Option(help="Regular expression that finds the group in a name.")
    ] = None,
    name_pattern: Annotated[
        str | None, Option(help="Regular expression that finds the part of a name to match on.")
    ] = None,
    predicted_scheme: Annotated[str, Option(help=_SCHEME_HELP)] = "auto",
    reference_scheme: Annotated[str, Option(help=_SCHEME_HELP)] = "auto",
    tolerance_px: Annotated[
        float | None, Option(help="Matching distance. Default: 5 px per 584 px of image.")
    ] = None,
    plots: Annotated[bool, Option("--plots", help="Draw each pair's differences in OUT.")] = False,
) -> None:
    """Score segmentations against references: pixels, topology and biomarkers.

    Exits with status 1 if some files could not be scored, and 2 if none could.
    """
    options = dict(locals())  # every parameter above, by its name
    from vesselgraph.evaluation import folders

    if plots and out is None:
        raise VesselGraphError("--plots needs --out")
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    del options["out"]
    options["plots"] = out / "differences" if out and plots else None
    if sys.stderr.isatty():
        options["progress"] = partial(track, console=Console(stderr=True), transient=True)
    result = folders.evaluate(**options)
    if out is not None:
        result.save(out)
    scored = result.images[result.images["status"] == "ok"]
    per_image = scored.assign(image=scored["image"].map(printable))[["image", *_HEADLINE]]
    print(per_image.to_string(index=False, float_format="{:.3f}".format))
    for group, rows in result.summary.groupby("group", sort=False):
        print(f"\nPooled over {printable(group)} ({rows['images'].max()} images), 95% intervals")
        print(_by_class(rows))
    if fov is None and "auc" in result.pooled:
        print("\nAUC and specificity include the black surround unless --fov is given.")
    if result.problems:
        print(f"\nNot scored, so missing from the figures above: {len(result.problems)}")
        for name, cause in result.problems.items():
            print(printable(f"  {name}: {cause}"))
        raise typer.Exit(1)


def _by_class(rows: Any) -> str:
    """One line a score, with a column for each class."""
    lines: dict[str, dict[str, str]] = {"": {key: key for key in ("all", "artery", "vein")}}
    notes, most = {}, rows["images"].max()
    for row in rows.itertuples():
        stem, _, last = row.score.rpartition("_")
        name, column = (stem, last) if last in ("artery", "vein") else (row.score, "all")
        interval = "" if math.isnan(row.low) else f" [{row.low:.3f}, {row.high:.3f}]"
        lines.setdefault(name, {})[column] = f"{row.value:.3f}{interval}"
        notes[name] = row.reason or (
            f"from {row.images} of the images" if row.images < most else ""
        )
    cells = {name: "".join(f"{x:<25} " for x in line.values()) for name, line in lines.items()}
    return "\n".join(f"{name:<32}{cells[name]}{notes.get(name, '')}".rstrip() for name in cells)

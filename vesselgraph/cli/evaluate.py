"""`vesselgraph evaluate`."""

import math
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import track
from typer import Argument, Option

from vesselgraph.errors import VesselGraphError
from vesselgraph.spreadsheets import printable

_SCHEME_HELP = (
    "What its values mean: auto, colours, channels, softmax, ravir, index, mask or probability."
)
_COLUMNS = ("all", "artery", "vein")


def evaluate(
    predicted: Annotated[
        list[Path],
        Argument(help="Saved graphs, label images or a network's arrays: a folder for each model."),
    ],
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
    logits: Annotated[bool, Option("--logits", help="The predicted arrays are logits.")] = False,
    scores: Annotated[
        str | None, Option(help="Scores to show, with commas, or 'all'. Default: ten headlines.")
    ] = None,
    rank_by: Annotated[str, Option(help="The score that orders several models.")] = "apls",
    tolerance_px: Annotated[
        float | None, Option(help="Matching distance. Default: 5 px per 584 px of image.")
    ] = None,
    plots: Annotated[bool, Option("--plots", help="Draw each pair's differences in OUT.")] = False,
    workers: Annotated[int | None, Option(help="Processes. Default: one for each core.")] = None,
) -> None:
    """Score segmentations against references: pixels, topology and biomarkers.

    Several PREDICTED folders give a leaderboard. A missing, empty or absurd prediction counts
    against its model. Exits with status 1 if some files had a problem, and 2 if none was scored.
    """
    options = dict(locals())  # every parameter above, by its name
    from vesselgraph.evaluation import folders
    from vesselgraph.evaluation.scoreboard import chosen_scores

    if plots and out is None:
        raise VesselGraphError("--plots needs --out")
    # Fail before the work, and not after it.
    names: Any = scores if scores in (None, "all") else str(scores).replace(",", " ").split()
    chosen_scores(names, [])
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
    del options["out"], options["scores"]
    options["predicted"] = predicted if len(predicted) > 1 else predicted[0]
    options["plots"] = out / "differences" if out and plots else None
    if sys.stderr.isatty():
        options["progress"] = partial(track, console=Console(stderr=True), transient=True)
    result: Any = folders.evaluate(**options)
    if len(predicted) > 1:
        models = result.models
        if out is not None:
            result.save(out, names)
        _print_leaderboard(result, names)
    else:
        models = {"": result}
        if out is not None:
            result.save(out)
        _print_pooled(result, chosen_scores(names, [result]))
    if scores is None:
        print("\nFor the other scores, give --scores all. --out DIR saves those of each image.")
    elif fov is None and any("auc" in each.pooled for each in models.values()):
        print("\nAUC and specificity include the black surround unless --fov is given.")
    for model, each in models.items():
        _print_remarks(each, f"{model}: " if model else "")
    if any(each.problems for each in models.values()):
        raise typer.Exit(1)


def _print_leaderboard(board: Any, names: Any) -> None:
    from vesselgraph.evaluation.leaderboard import FOOTNOTE

    ranking, gaps = board.cells(names)
    print(f"Ranked by {board.rank_by}\n\n{_aligned(list(zip(*ranking, strict=True)))}")
    print(f"\n{_aligned(gaps)}\n\n{FOOTNOTE}")


def _print_pooled(result: Any, names: list[str]) -> None:
    for group, rows in result.summary.groupby("group", sort=False):
        most = rows["images"].max()
        print(f"\nPooled over {printable(group)} ({most} images), 95% intervals")
        lines: dict[str, dict[str, str]] = {"": {key: key for key in _COLUMNS}}
        for row in rows[rows["score"].isin(names)].itertuples():
            stem, _, last = row.score.rpartition("_")
            name, column = (stem, last) if last in ("artery", "vein") else (row.score, "all")
            interval = "" if math.isnan(row.low) else f" [{row.low:.3f}, {row.high:.3f}]"
            line = lines.setdefault(name, {})
            line[column] = f"{row.value:.3f}{interval}"
            if row.reason or row.images < most:
                line["note"] = row.reason or f"from {row.images} of the images"
        keys = (*_COLUMNS, "note")
        print(_aligned([[name, *(x.get(key, "") for key in keys)] for name, x in lines.items()]))


def _print_remarks(result: Any, prefix: str) -> None:
    for note, count in Counter(result.notes.values()).items():
        print(printable(f"\n{prefix}{count} of {len(result.scores)} predictions: {note}"))
    failed = result.failed
    unscored = {name: cause for name, cause in result.problems.items() if name not in failed}
    for title, problems in ("Failed, and counted above", failed), ("Not scored", unscored):
        if problems:
            print(printable(f"\n{prefix}{title}: {len(problems)}"))
        for name, cause in problems.items():
            print(printable(f"  {name}: {cause}"))


def _aligned(rows: list[Any]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)

"""`vesselgraph analyze`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from vesselgraph import layout
from vesselgraph.choices import Variant
from vesselgraph.graph.scene import Modality
from vesselgraph.methods.dispatch import Method

SOME_FAILED = 1
INTERRUPTED = 130


def analyze(
    inputs: Annotated[list[Path], Argument(help="Images, saved graphs, folders, or manifests.")],
    out: Annotated[Path, Option(help="Folder for the table, graphs, overlays and report.")],
    method: Annotated[Method, Option(help="Ours, or one that follows a paper.")] = "auto",
    variant: Annotated[Variant, Option(help="paper leaves out our departures.")] = "default",
    modality: Annotated[Modality | None, Option(help="Default: as found.")] = None,
    weights: Annotated[Path | None, Option(help="A file that `train` wrote.")] = None,
    network: Annotated[
        bool, Option(help="Without it, nir and crcfv use classical image processing alone.")
    ] = True,
    um_per_px: Annotated[
        float | None, Option(help="Pixel size in micrometres, where no manifest gives one.")
    ] = None,
    masks: Annotated[
        bool, Option("--masks", help="The files are label images, not photographs.")
    ] = False,
    scheme: Annotated[
        str, Option(help="What label values mean: colours, channels, ravir, index, mask, ...")
    ] = "auto",
    export: Annotated[
        list[str] | None, Option(help="Also write each graph as graphml or swc. Repeatable.")
    ] = None,
    regions: Annotated[
        list[str] | None,
        Option("--region", help="Also measure within this: zone_b, superior, ... Repeatable."),
    ] = None,
    biomarkers: Annotated[
        list[Path] | None, Option(help="A Python file with biomarkers of your own. Repeatable.")
    ] = None,
    workers: Annotated[int | None, Option(help="Processes. Default: one for each core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    progress: Annotated[bool, Option(help="Show a progress bar.")] = True,
) -> None:
    """Turn images into graphs, overlays, one table of biomarkers and a report.

    The same command resumes an interrupted run.
    Exits with status 1 if some inputs failed, and 2 if the run could not finish.
    """
    options: dict[str, Any] = dict(locals(), export=export or (), regions=regions or ())
    from vesselgraph.cohort.plugins import import_file
    from vesselgraph.cohort.run import run_cohort
    from vesselgraph.review.report import write_report

    for file in options.pop("biomarkers") or ():
        import_file(file)
    try:
        run = run_cohort(write_report=write_report, **options)
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None

    print(f"{run['ok']:,} of {run['inputs']:,} inputs analysed.")
    if skipped := run["skipped_files"]:
        kinds = ", ".join(
            f"{count:,} {kind or 'without extension'}" for kind, count in skipped.items()
        )
        print(f"Passed over, as they are not images: {kinds}.")
    if absent := run["absent_inputs"]:
        print(f"{absent:,} inputs can no longer be read, and keep their earlier results.")
    print_news(out, run)
    print(f"Table:  {out / layout.CSV}\nReport: {out / layout.REPORT}")
    if run["pairs"]:
        print(f"{run['pairs_ok']:,} of {run['pairs']:,} pairs compared: {out / layout.CHANGES}")
    if failed := run["inputs"] - run["ok"]:
        print(f"{failed:,} failed:", file=sys.stderr)
        for failure in run["first_failures"]:
            print(f"  {failure['image']}: {failure['status']}", file=sys.stderr)
        if failed > len(run["first_failures"]):
            print("  and more: see the status column.", file=sys.stderr)
        raise typer.Exit(SOME_FAILED)


def print_news(out: Path, run: dict[str, Any]) -> None:
    """Say what became of the results of another release."""
    if run.get("set_aside"):
        print(f"What an earlier release wrote is kept in {out / run['set_aside']}.")
    if any(run[name] != value for name, value in run["graphs_made_by"].items()):
        print(
            f"All graphs are those that release {run['graphs_made_by']['version']} made with its "
            "weights, measured by today's definitions. For new graphs, choose another folder."
        )

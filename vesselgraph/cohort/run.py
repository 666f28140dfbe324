"""A cohort from its inputs to its table."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vesselgraph.atomic import atomic_path
from vesselgraph.cohort import layout
from vesselgraph.cohort.columns import Row, table_columns
from vesselgraph.cohort.inputs import Inputs
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.ledger import Ledger
from vesselgraph.cohort.options import Options
from vesselgraph.cohort.work import process
from vesselgraph.cohort.workers import WorkerDiedError, run_all
from vesselgraph.errors import VesselGraphError
from vesselgraph.network.weights import weights_path

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]


def analyze_cohort(
    inputs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    method: str = "auto",
    variant: str = "default",
    modality: str | None = None,
    weights: StrPath | None = None,
    network: bool = True,
    um_per_px: float | None = None,
    masks: bool = False,
    scheme: str = "auto",
    export: str | Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Analyse files, folders or manifests into the folder `out`, and return one row an input.

    An input that fails has the cause in `status`, and costs no other row. The same call resumes
    an interrupted run, and redoes only inputs that changed or failed.

    With `masks`, plain files are label images, read by `scheme`. `export` adds "graphml" or "swc"
    files. `workers` defaults to all cores; `scheduler` is the address of a Dask cluster to use
    instead. The other options are those of `analyze`, and a manifest's `um_per_px` comes first.
    """
    import pandas as pd

    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    exports = (export,) if isinstance(export, str) else tuple(export)
    options = Options(
        method, variant, modality, locate(weights), network, um_per_px, masks, scheme, exports
    )
    run_cohort(list(map(Path, paths)), Path(out), options, workers, scheduler, progress)
    return pd.read_parquet(Path(out, layout.PARQUET))


def locate(weights: StrPath | None) -> str | None:
    """A path to the weights that holds in any worker's directory."""
    return None if weights is None else str(weights_path(weights).absolute())


def run_cohort(
    paths: Sequence[Path],
    out: Path,
    options: Options,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Do what `analyze_cohort` does without loading the table. Returns what `run.json` holds."""
    from joblib import cpu_count  # unlike the standard library's, it knows a container's share

    options.check()
    if workers is not None and workers < 1:
        raise VesselGraphError(f"workers must be at least 1, not {workers}")
    recipe = options.recipe()
    inputs = Inputs(paths, masks=options.masks)
    layout.check_not_outputs(paths, out.resolve())
    layout.check_unclaimed(out)
    root = inputs.common_folder()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with closing(Ledger(out, options.export)) as ledger:
            ledger.plan(recipe, _guarded(inputs, out.resolve()), root)
            layout.remove_partial_files(out)
            run = recipe | {"inputs": ledger.count(), "skipped_files": dict(inputs.skipped)}
            _describe(out, run | {"finished": False})
            if ledger.count_pending():
                _work(ledger, options, recipe, workers or cpu_count(), scheduler, progress)
            run |= {
                "ok": ledger.count_ok(),
                "first_failures": ledger.failures(10),
                "finished": True,
            }
            _publish(ledger, run)
            _describe(out, run)
    except (OSError, sqlite3.DatabaseError) as error:
        raise VesselGraphError(_explain(error, out)) from error
    return run


def _guarded(jobs: Iterable[Job], resolved_out: Path) -> Iterator[Job]:
    for job in jobs:
        layout.check_not_outputs(job.files.values(), resolved_out)
        yield job


def _work(
    ledger: Ledger,
    options: Options,
    recipe: Mapping[str, Any],
    workers: int,
    scheduler: str | None,
    show_progress: bool,
) -> None:
    from tqdm.auto import tqdm

    calls = ((e, partial(process, e.job, e.name, options, recipe)) for e in ledger.pending())
    total, done = ledger.count(), ledger.count() - ledger.count_pending()
    with (
        closing(run_all(calls, workers=workers, scheduler=scheduler)) as outcomes,
        tqdm(
            total=total, initial=done, unit="image", smoothing=0.02, disable=not show_progress
        ) as bar,
    ):
        for entry, outcome in outcomes:
            died = isinstance(outcome, WorkerDiedError)
            row, files = ({"status": str(outcome)}, {}) if died else outcome
            ledger.record(entry, row, files)
            bar.update()


def _publish(ledger: Ledger, run: Mapping[str, Any]) -> None:
    from vesselgraph.cohort.writing import write_tables
    from vesselgraph.review.report import write_report

    columns, names = table_columns(name for job in ledger.jobs() for name in job.columns)

    def rows() -> Iterator[Row]:
        for job, row in ledger.results():
            yield {"image": job.image, **{names[k]: v for k, v in job.columns.items()}, **row}

    write_tables(ledger.out, columns, rows())
    write_report(ledger.out, columns, run)


def _describe(out: Path, run: Mapping[str, Any]) -> None:
    with atomic_path(out / layout.RUN) as partial_file:
        partial_file.write_text(json.dumps(run, indent=2) + "\n")


def _explain(error: Exception, out: Path) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith("SQLITE_BUSY"):
        return f"another run is using {out}"
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return f"{out / layout.LEDGER} is damaged ({error}); choose another output folder"
    return (
        f"cannot write the results to {out}: {error}. "
        "Finished work is kept: mend the cause, and the same command resumes."
    )

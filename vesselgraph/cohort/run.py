"""A cohort from its inputs to its table."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from loky import cpu_count  # unlike the standard library's, it knows a container's share
from rich.console import Console
from rich.progress import Progress

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.biomarkers import Column
from vesselgraph.cohort import plugins
from vesselgraph.cohort.columns import Row, table_columns
from vesselgraph.cohort.inputs import Inputs
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.ledger import Ledger
from vesselgraph.cohort.options import Options
from vesselgraph.cohort.work import process
from vesselgraph.cohort.workers import WorkerDiedError, run_all
from vesselgraph.cohort.writing import write_tables
from vesselgraph.errors import VesselGraphError

WriteReport = Callable[[Path, Sequence[Column], Mapping[str, Any]], None]


def run_cohort(
    inputs: Sequence[Path],
    out: Path,
    write_report: WriteReport,
    workers: int | None,
    scheduler: str | None,
    progress: bool,
    **given: Any,
) -> dict[str, Any]:
    """Do what `analyze_cohort` does without loading the table. Returns what `run.json` holds.

    `write_report` is called once the tables are written, while the folder is still locked.
    """
    options = Options(**given)
    if workers is not None and workers < 1:
        raise VesselGraphError(f"workers must be at least 1, not {workers}")
    table_columns(())  # refuses a biomarker that is named like another column
    recipe = options.recipe() | {"custom_biomarkers": plugins.fingerprints() or None}
    jobs = Inputs(inputs, masks=options.masks)
    layout.check_not_outputs(inputs, out.resolve())
    layout.check_unclaimed(out)
    root = jobs.common_folder()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with closing(Ledger(out, options.export)) as ledger:
            ledger.plan(recipe, _guarded(jobs, out.resolve()), root)
            layout.remove_partial_files(out)
            run = recipe | {"inputs": ledger.count(), "skipped_files": dict(jobs.skipped)}
            _describe(out, run | {"finished": False})
            if ledger.count_pending():
                _work(ledger, options, recipe, workers or cpu_count(), scheduler, progress)
            run |= {
                "ok": ledger.count_ok(),
                "first_failures": ledger.failures(10),
                "finished": True,
            }
            write_report(out, _write_tables(ledger), run)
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
    calls = ((e, partial(process, e.job, e.name, options, recipe)) for e in ledger.pending())
    total, done = ledger.count(), ledger.count() - ledger.count_pending()
    console = Console(stderr=True, quiet=not show_progress)
    outcomes = run_all(calls, workers=workers, scheduler=scheduler)
    with closing(outcomes), Progress(console=console, disable=not show_progress) as bar:
        for entry, outcome in bar.track(outcomes, total, done, description=f"{total:,} inputs"):
            died = isinstance(outcome, WorkerDiedError)
            row, files = ({"status": str(outcome)}, {}) if died else outcome
            ledger.record(entry, row, files)


def _write_tables(ledger: Ledger) -> list[Column]:
    columns, names = table_columns(name for job in ledger.jobs() for name in job.columns)

    def rows() -> Iterator[Row]:
        for job, row in ledger.results():
            yield {"image": job.image, **{names[k]: v for k, v in job.columns.items()}, **row}

    write_tables(ledger.out, columns, rows())
    return columns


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

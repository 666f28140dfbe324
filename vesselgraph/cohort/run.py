"""A cohort from its inputs to its table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from loky import cpu_count  # unlike the standard library's, it knows a container's share
from rich.console import Console
from rich.progress import Progress

from vesselgraph import layout
from vesselgraph.cohort import plugins
from vesselgraph.cohort.changes import write_changes
from vesselgraph.cohort.columns import table_columns
from vesselgraph.cohort.decisions import decisions_of
from vesselgraph.cohort.inputs import Inputs
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.ledger import Entry, Ledger, Result, Turn, open_ledger
from vesselgraph.cohort.options import Options
from vesselgraph.cohort.planning import measured_as, plan
from vesselgraph.cohort.publishing import WriteReport, describe, publish, table_row
from vesselgraph.cohort.work import Task, in_worker, process
from vesselgraph.cohort.workers import Call, WorkerDiedError, run_all
from vesselgraph.errors import VesselGraphError

_PENDING = (Turn.MEASURE, Turn.ANALYSE, Turn.RETRY)


@dataclass(frozen=True)
class Crew:
    """The processes that work for a run: here, or on a Dask cluster."""

    options: Options
    workers: int | None = None
    scheduler: str | None = None
    progress: bool = True

    def run[Key](
        self, calls: Iterable[tuple[Key, Call]], total: int, done: int, what: str
    ) -> Iterator[tuple[Key, Any]]:
        """Like `run_all`, with a progress bar that stands at `done` of `total`."""
        if done == total:
            return
        recipe, workers = self.options.recipe(), self.workers or cpu_count()
        checked = ((key, partial(in_worker, self.options, recipe, call)) for key, call in calls)
        outcomes = run_all(checked, workers=workers, scheduler=self.scheduler)
        console = Console(stderr=True, quiet=not self.progress)
        with closing(outcomes), Progress(console=console, disable=not self.progress) as bar:
            yield from bar.track(outcomes, total, done, description=f"{total:,} {what}")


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
    table_columns((), options.regions)  # refuses a biomarker that is named like another column
    recipe = options.recipe() | {"custom_biomarkers": plugins.fingerprints() or None}
    jobs = Inputs(inputs, masks=options.masks)
    layout.check_not_outputs(inputs, out.resolve())
    layout.check_unclaimed(out)
    jobs.check_present()
    root = jobs.common_folder()
    with open_ledger(out) as ledger:
        news = plan(ledger, recipe, partial(_guarded, jobs, out.resolve()), root, options.export)
        layout.remove_partial_files(out)
        run = recipe | {
            "graphs_made_by": ledger.fact("made_by"),
            "inputs": ledger.count(),
            "skipped_files": dict(jobs.skipped),
            **news,
        }
        return finish(ledger, Crew(options, workers, scheduler, progress), run, write_report)


def finish(
    ledger: Ledger, crew: Crew, run: dict[str, Any], write_report: WriteReport
) -> dict[str, Any]:
    """Do all that the cohort's inputs still need, and write its files."""
    ledger.set_fact("published", False)
    describe(ledger.out, run | {"finished": False})
    entries = (entry for turn in _PENDING for entry in ledger.entries(turn))
    calls = ((entry, partial(process, task_of(ledger, entry), crew.options)) for entry in entries)
    for entry, outcome in crew.run(calls, ledger.count(), ledger.count(Turn.DONE), "inputs"):
        died = isinstance(outcome, WorkerDiedError)
        result = Result(failure=str(outcome)) if died else outcome
        ledger.record(entry, result, measured_as(run, entry.job))
    names = (name for entry in ledger.entries() for name in entry.job.columns)
    ledger.set_fact("passed_through", list(dict.fromkeys(names)))
    run |= write_changes(ledger, run, partial(crew.run, done=0, what="pairs of visits"))
    rows = ((entry, table_row(ledger, entry)) for entry in ledger.entries())
    run = publish(ledger, run, write_report, rows)
    ledger.set_fact("published", True)
    return run


def task_of(ledger: Ledger, entry: Entry) -> Task:
    job, decisions = entry.job, decisions_of(ledger, entry)
    if entry.turn != Turn.MEASURE:
        return Task(job, entry.name, decisions, None, job.has_pictures)
    has_overlay = (ledger.out / layout.outputs(entry.name)["overlay"]).exists()
    needs_overlay = job.has_pictures and not has_overlay and ledger.has_same_files(entry.id, job)
    return Task(job, entry.name, decisions, ledger.saved_graph(entry), needs_overlay)


def _guarded(jobs: Iterable[Job], resolved_out: Path) -> Iterator[Job]:
    for job in jobs:
        layout.check_not_outputs(job.files.values(), resolved_out)
        yield job

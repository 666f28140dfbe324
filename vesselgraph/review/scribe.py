"""Keeping a folder's tables and report in step with a review, without holding the grader up."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from vesselgraph.cohort.changes import write_changes
from vesselgraph.cohort.columns import Row
from vesselgraph.cohort.decisions import revision_of
from vesselgraph.cohort.ledger import Entry, Turn
from vesselgraph.cohort.planning import measured_as
from vesselgraph.cohort.publishing import publish, table_row
from vesselgraph.cohort.run import task_of
from vesselgraph.cohort.work import process
from vesselgraph.cohort.workers import Call
from vesselgraph.review.report import write_report
from vesselgraph.review.session import Session

_PAUSE_S = 1.0  # between two writings of the tables, at least
_REST_PER_WORK = 4  # a large cohort takes long to write, so the pause grows with that


@contextmanager
def tables_kept_current(session: Session) -> Iterator[None]:
    """Write the tables in the background after decisions, and once more at the end if need be."""
    ending = threading.Event()

    def keep_writing() -> None:
        pause = _PAUSE_S
        while not ending.wait(pause):
            started = time.monotonic()
            try:
                catch_up(session)
            except OSError as error:  # such as a table that a spreadsheet program holds open
                print(f"Decisions are saved, but the tables are behind: {error}", file=sys.stderr)
            pause = max(_PAUSE_S, _REST_PER_WORK * (time.monotonic() - started))

    writer = threading.Thread(target=keep_writing, daemon=True)
    writer.start()
    try:
        yield
    finally:
        ending.set()
        writer.join()
        catch_up(session)


def catch_up(session: Session) -> None:
    ledger = session.ledger
    with session.lock:
        if ledger.fact("published"):
            return
        session.decided.clear()
        waiting = [entry.position for entry in ledger.entries(Turn.MEASURE)]
    for position in waiting:
        _current_row(session, position)
    counts = write_changes(ledger, session.run, _call_here)
    rows = (_current_row(session, index + 1) for index in range(session.run["inputs"]))
    publish(ledger, session.run | counts, write_report, rows)
    with session.lock:
        ledger.set_fact("published", not session.decided.is_set())


def _call_here(calls: Iterable[tuple[str, Call]], _count: int) -> Iterator[tuple[str, Any]]:
    return ((key, call()) for key, call in calls)


def _current_row(session: Session, position: int) -> tuple[Entry, Row]:
    """An input's row, once its files and numbers follow its latest decision."""
    ledger = session.ledger
    while True:
        with session.lock:  # so a request of the page stops the writing at the next row
            entry = ledger.entry_at(position)
            if entry.turn != Turn.MEASURE:
                return entry, table_row(ledger, entry)
            task, revision = task_of(ledger, entry), revision_of(ledger, entry)
        result = process(task, session.options)
        with session.lock:
            if revision == revision_of(ledger, entry):
                ledger.record(entry, result, measured_as(session.run, entry.job))

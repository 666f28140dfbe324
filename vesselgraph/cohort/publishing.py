"""From the ledger to the files that users read: the tables, the report and `run.json`."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.biomarkers import Column
from vesselgraph.cohort.columns import OK, Row, table_columns, without_biomarkers
from vesselgraph.cohort.decisions import Decision, decisions_of
from vesselgraph.cohort.ledger import Entry, Ledger
from vesselgraph.cohort.writing import write_tables

WriteReport = Callable[[Path, Sequence[Column], Mapping[str, Any]], None]
_FAILURES_LISTED = 10


def publish(
    ledger: Ledger,
    run: Mapping[str, Any],
    write_report: WriteReport,
    rows: Iterable[tuple[Entry, Row]],
) -> dict[str, Any]:
    """Write the cohort's `rows`. Returns `run` completed."""
    columns, names = table_columns(ledger.fact("passed_through"), run["regions"])
    ok, failures = 0, list[Row]()

    def whole_rows() -> Iterator[Row]:
        nonlocal ok
        for entry, row in rows:
            job = entry.job
            if row["status"] == OK:
                ok += 1
            elif len(failures) < _FAILURES_LISTED:
                failures.append({"image": job.image, **row})
            yield {"image": job.image, **{names[k]: v for k, v in job.columns.items()}, **row}

    write_tables(ledger.out, columns, whole_rows())
    finished = {**run, "ok": ok, "first_failures": failures, "finished": True}
    write_report(ledger.out, columns, finished)
    describe(ledger.out, finished)
    return finished


def table_row(ledger: Ledger, entry: Entry) -> Row:
    if entry.failure:
        return {"status": entry.failure}
    return reviewed(ledger.row(entry), decisions_of(ledger, entry), entry.geometry)


def reviewed(row: Row, decisions: Mapping[str, Decision], geometry: str | None) -> Row:
    """A row with what a grader decided. An excluded one has no biomarkers to use by mistake."""
    if geometry is None or geometry not in decisions:
        was_reviewed = any(each.verdict or each.edits for each in decisions.values())
        return row | {"review": "outdated"} if was_reviewed else row
    decision = decisions[geometry]
    if decision.verdict == "excluded":
        stays = without_biomarkers(row, "a grader excluded the image")
        return stays | {"review": "excluded", "review_reason": decision.reason}
    return row | {"review": "corrected" if decision.edits else decision.verdict}


def describe(out: Path, run: Mapping[str, Any]) -> None:
    with atomic_path(out / layout.RUN) as partial:
        partial.write_text(json.dumps(run, indent=2) + "\n")

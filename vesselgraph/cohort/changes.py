"""`changes.csv`: each later visit of an eye against its first."""

import datetime
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from vesselgraph import layout
from vesselgraph.cohort.columns import OK, Row
from vesselgraph.cohort.decisions import Decision, decision_of
from vesselgraph.cohort.jobs import digest
from vesselgraph.cohort.ledger import Entry, Ledger, pack, unpack
from vesselgraph.cohort.work import describe, graph_from_bytes
from vesselgraph.cohort.workers import Call, WorkerDiedError
from vesselgraph.cohort.writing import write_csv
from vesselgraph.errors import VesselGraphError
from vesselgraph.spreadsheets import parse_number

# Makes calls, of which there are so many, and yields the key of each with its outcome.
RunCalls = Callable[[Iterable[tuple[str, Call]], int], Iterable[tuple[str, Any]]]
_NAMING = ("eye_id", "visit_before", "visit_after", "image_before", "image_after", "status")
_DATE = re.compile(r"\d+[-./ ]+\w+[-./ ]+\d\d|\d\d?, \d{4}")
_OF_A_GRAPH = ("method", "version", "weights")


@dataclass(frozen=True)
class Pair:
    """`key` changes with whatever the comparison would. With a `fault`, there is none."""

    positions: tuple[int, int]
    names: tuple[str | None, ...]
    key: str
    fault: str | None


def write_changes(ledger: Ledger, run: Mapping[str, Any], run_calls: RunCalls) -> dict[str, int]:
    """Compare the pairs that have not been, and write the table. Returns counts for `run.json`."""
    pairs = [_pair(ledger, run, *entries) for entries in _visits_to_compare(ledger)]
    if not pairs:
        if ledger.fact("wrote_changes"):
            (ledger.out / layout.CHANGES).unlink(missing_ok=True)
        ledger.set_fact("wrote_changes", False)
        return {"pairs": 0, "pairs_ok": 0}
    from vesselgraph.visits import SUMMARY_COLUMNS

    stored = partial(ledger.one, "SELECT row FROM changes WHERE key = ?")
    new = {pair.key: pair for pair in pairs if not (pair.fault or stored(pair.key))}
    deaths = {}  # which the next run tries again
    for key, outcome in run_calls(((key, _call(ledger, new[key])) for key in new), len(new)):
        if isinstance(outcome, WorkerDiedError):
            deaths[key] = str(outcome)
        else:
            ledger.db.execute("REPLACE INTO changes VALUES (?, ?)", [key, pack(outcome)])
    counts = {"pairs": len(pairs), "pairs_ok": 0}

    def rows() -> Iterator[Row]:
        for pair in pairs:
            fault = pair.fault or deaths.get(pair.key)
            row = {"status": fault} if fault else unpack(stored(pair.key))
            if row["status"] == OK:
                counts["pairs_ok"] += 1
            yield dict(zip(_NAMING, pair.names, strict=False)) | row

    ledger.set_fact("wrote_changes", True)
    write_csv(ledger.out / layout.CHANGES, (*_NAMING, *SUMMARY_COLUMNS), rows())
    return counts


def _visits_to_compare(ledger: Ledger) -> Iterator[tuple[Entry, Entry]]:
    """Every photograph of an eye's first visit, with every one of its other visits."""
    eyes: dict[str, dict[str | None, list[int]]] = {}
    for eye_id, visit, position in ledger.db.execute(
        "SELECT json_extract(job, '$.eye_id') AS eye_id, json_extract(job, '$.visit'), position "
        "FROM cohort WHERE eye_id IS NOT NULL ORDER BY position"
    ).fetchall():
        eyes.setdefault(eye_id, {}).setdefault(visit, []).append(position)
    for positions in eyes.values():
        first, *later = [*_in_time_order([visit for visit in positions if visit]), None]
        for visit in later if first else ():
            for after, before in itertools.product(positions.get(visit, ()), positions[first]):
                yield ledger.entry_at(before), ledger.entry_at(after)


def _in_time_order(visits: list[str]) -> list[str]:
    """Sorted if all are numbers, ISO dates, or like "V1" and "V12". Otherwise as they came."""
    for as_time in (partial(parse_number, "visit"), datetime.datetime.fromisoformat):
        with suppress(ValueError, TypeError):
            return sorted(visits, key=as_time)
    if len({re.sub(r"\d+", "#", visit.lower()) for visit in visits}) == 1:
        return sorted(visits, key=lambda visit: list(map(int, re.findall(r"\d+", visit))))
    return visits


def _is_unclear_date(visit: str) -> bool:
    """Such as 01/02/2024, whose place in time depends on the country."""
    try:
        datetime.datetime.fromisoformat(visit)
    except ValueError:
        return bool(_DATE.search(visit))
    return False


def _pair(ledger: Ledger, run: Mapping[str, Any], before: Entry, after: Entry) -> Pair:
    facts, faults = [run["version"], run["definitions_version"]], []
    for entry, when in ((before, "before"), (after, "after")):
        decision = decision_of(ledger, entry)
        made_from = ledger.one("SELECT content || settings FROM results WHERE id = ?", entry.id)
        facts += [made_from, entry.geometry, decision.edits]
        if entry.failure:
            faults.append(f"the image {when} failed: {entry.failure}")
        elif decision.verdict == "excluded":
            faults.append(f"a grader excluded the image {when}")
        elif entry.job.visit is None:
            faults.append(f"the image {when} has no visit")
        elif _is_unclear_date(entry.job.visit):
            faults.append(f"write the date of the visit {when} as YYYY-MM-DD")
    names = before.job.eye_id, before.job.visit, after.job.visit, before.job.image, after.job.image
    return Pair((before.position, after.position), names, digest(facts), "; ".join(faults) or None)


def _call(ledger: Ledger, pair: Pair) -> Call:
    entries = map(ledger.entry_at, pair.positions)
    return partial(compare, *((ledger.saved_graph(e), decision_of(ledger, e)) for e in entries))


def compare(*visits: tuple[bytes, Decision]) -> Row:
    """A worker's part: the summary of the change between two saved graphs, as corrected."""
    from vesselgraph.visits import change

    try:
        before, after = (graph_from_bytes(saved).apply_edits(its.edits) for saved, its in visits)
        for name in _OF_A_GRAPH:
            if before.scene.provenance.get(name) != after.scene.provenance.get(name):
                raise VesselGraphError(f"the graphs differ in their {name}, which moves widths")
        summary = change(before, after).summary
    except Exception as error:  # no pair may cost the others
        return {"status": describe(error)}
    known = {n: v for n, v in summary.items() if isinstance(v, str) or not math.isnan(v)}
    return {"status": OK, **known}

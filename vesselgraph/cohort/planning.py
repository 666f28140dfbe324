"""Deciding what each input of a command needs, given what its output folder already holds."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Any

from vesselgraph import layout
from vesselgraph.cohort import earlier, format_1
from vesselgraph.cohort.jobs import Job, digest
from vesselgraph.cohort.ledger import Entry, Ledger, Turn
from vesselgraph.cohort.matching import Matcher
from vesselgraph.errors import VesselGraphError

Recipe = Mapping[str, Any]
# The parts of a recipe that may differ from a folder's. Any other is an option of the user's.
MAKES_GRAPHS = ("version", "bundled_weights")
MEASURES_GRAPHS = ("version", "definitions_version", "regions")
_OF_THE_RELEASE = ("version", "bundled_weights", "definitions_version")


class _WouldMixReleases(Exception):
    """Graphs of this release would stand in one table with those of another."""


def plan(
    ledger: Ledger,
    recipe: Recipe,
    jobs: Callable[[], Iterable[Job]],
    root: tuple[str, ...],
    export: Iterable[str],
) -> dict[str, Any]:
    """Make `jobs()` the cohort, all or nothing. Returns what the user should hear of."""
    check_same_options(ledger, recipe)
    try:
        with ledger.transaction():
            absent = _enter(ledger, recipe, jobs(), root, export)
            return {"absent_inputs": absent, "set_aside": adopt(ledger, recipe)}
    except _WouldMixReleases:
        folder = _set_all_aside(ledger)
        return plan(ledger, recipe, jobs, root, export) | {"set_aside": folder}


def check_same_options(ledger: Ledger, recipe: Recipe) -> None:
    before = ledger.recipe()
    changes = [
        f"{name} was {before.get(name)!r} and is now {value!r}"
        for name, value in recipe.items()
        if before.get(name) != value and name not in (*MAKES_GRAPHS, *MEASURES_GRAPHS)
    ]
    if changes and _has_results(ledger):
        raise VesselGraphError(
            f"{ledger.out} holds results that were made differently ({'; '.join(changes)}). "
            "Choose another output folder, or delete this one."
        )


def adopt(ledger: Ledger, recipe: Recipe) -> str | None:
    """Make `recipe` the folder's. The tables of another release go aside: returns where to."""
    before, folder = ledger.recipe(), None
    is_new = any(before.get(name) != recipe[name] for name in _OF_THE_RELEASE)
    if is_new and _has_results(ledger):
        folder = earlier.new_folder(ledger.out, before["version"])
        pictures = [path.relative_to(ledger.out) for path in ledger.out.glob(format_1.PICTURES)]
        earlier.move(ledger.out, [*layout.TABLES, layout.REPORT, *pictures], folder)
    ledger.set_recipe(recipe)
    return folder.relative_to(ledger.out).as_posix() if folder else None


def measured_as(recipe: Recipe, job: Job) -> str:
    """Changes with whatever gives other numbers for the same graph."""
    return digest([*(recipe[name] for name in MEASURES_GRAPHS), job.axial_length_mm])


def _has_results(ledger: Ledger) -> bool:
    return bool(ledger.one("SELECT 1 FROM results WHERE ok"))


def _enter(
    ledger: Ledger,
    recipe: Recipe,
    jobs: Iterable[Job],
    root: tuple[str, ...],
    export: Iterable[str],
) -> int:
    """Give every job a result and a turn. Returns how many keep a result without their files."""
    maker = {name: recipe[name] for name in MAKES_GRAPHS}
    if not _has_results(ledger):
        ledger.set_fact("made_by", maker)
    may_make_graphs = ledger.fact("made_by") == maker
    ledger.db.execute("DELETE FROM cohort")
    ledger.db.executemany(
        "INSERT INTO cohort (job, stamp, turn) VALUES (?, ?, ?)",
        ((job.to_json(), job.stamp(), Turn.ANALYSE) for job in jobs),
    )
    matcher, absent = Matcher(ledger, root), 0
    matcher.match_all()
    for entry in ledger.entries():
        turn, is_absent = _turn(ledger, entry, matcher, recipe, export)
        absent += is_absent
        if not may_make_graphs and turn == Turn.RETRY:
            turn = Turn.DONE
        if not may_make_graphs and turn == Turn.ANALYSE and _could_succeed(entry.job):
            raise _WouldMixReleases
        ledger.set_turn(entry.id, turn)
    ledger.set_fact("folder", str(ledger.out.resolve()))
    return absent


def _could_succeed(job: Job) -> bool:
    return job.fault is None and job.content() is not None


def _turn(
    ledger: Ledger, entry: Entry, matcher: Matcher, recipe: Recipe, export: Iterable[str]
) -> tuple[Turn, bool]:
    """What an input needs, and whether its result stands though its files cannot be read."""
    job, files = entry.job, layout.outputs(entry.name, export)
    old = ledger.db.execute(
        "SELECT places, results.stamp, cohort.stamp AS stamp_now, content, settings, measured_as, "
        "failed_as, ok FROM results JOIN cohort USING (id) WHERE id = ?",
        [entry.id],
    ).fetchone()
    is_same = old["settings"] == job.settings() and (ledger.out / files["vgz"]).exists()
    is_absent = False
    if is_same and old["stamp"] != old["stamp_now"]:
        if content := job.content():
            is_same = content == old["content"]
        else:
            is_same = is_absent = json.loads(old["places"]) in matcher.former_places(job)
    if not is_same:
        if not old["ok"]:  # a graph goes on standing for the files that it was made from
            ledger.update(entry.id, places=json.dumps(job.places()), given_id=job.id)
        failed_so = entry.failure and old["failed_as"] == f"{job.content()} {job.settings()}"
        return Turn.RETRY if failed_so else Turn.ANALYSE, False

    stamp = old["stamp"] if is_absent else old["stamp_now"]
    places = json.dumps(job.places())
    ledger.update(entry.id, places=places, given_id=job.id, stamp=stamp, failure=None)
    wanted = ["drawing", *export, *(["overlay"] if job.has_pictures and not is_absent else [])]
    is_whole = all((ledger.out / files[kind]).exists() for kind in wanted)
    is_measured = old["measured_as"] == measured_as(recipe, job) and not entry.failure
    return Turn.DONE if is_whole and is_measured else Turn.MEASURE, is_absent


def _set_all_aside(ledger: Ledger) -> str:
    """Move every result into a results folder of its own, and start afresh."""
    out, version = ledger.out, ledger.fact("made_by")["version"]
    if ledger.one("SELECT 1 FROM decisions"):
        raise VesselGraphError(
            f"{out} holds reviewed graphs of release {version}, and this release would make the "
            "new or changed inputs differently. Choose another output folder."
        )
    folder = earlier.new_folder(out, version)
    with closing(sqlite3.connect(folder / layout.LEDGER)) as copy:
        ledger.db.backup(copy)
    moved = {*layout.FILES, *layout.FOLDERS} - {layout.LEDGER, layout.EARLIER}
    earlier.move(out, sorted(moved), folder)
    with ledger.transaction():
        for table in ("results", "cohort", "changes"):
            ledger.db.execute(f"DELETE FROM {table}")
    return folder.relative_to(out).as_posix()

"""The record of results and reviews, from which a run resumes and the tables are written.

It is one SQLite file, so a result is there whole or not at all, memory does not grow with the
cohort, and a second program on the same folder is locked out.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.cohort import earlier, format_1
from vesselgraph.cohort.columns import Row
from vesselgraph.cohort.jobs import Job
from vesselgraph.errors import VesselGraphError

VERSION = 2
_SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -1000;
"""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS recipe (json TEXT);
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT);
-- Every input that this folder has seen.
CREATE TABLE results (
    id INTEGER PRIMARY KEY, name TEXT, folded_name TEXT UNIQUE, given_id TEXT,
    places TEXT,  -- where its files were last
    stamp TEXT, content TEXT, settings TEXT,  -- of the job that made its graph
    measured_as TEXT,
    failure TEXT, failed_as TEXT,  -- of its latest try. An earlier row stays.
    ok INTEGER, geometry TEXT, row BLOB, corrected_row BLOB
);
-- The inputs of the latest command, in order.
CREATE TABLE cohort (
    position INTEGER PRIMARY KEY, id INTEGER UNIQUE, job TEXT, stamp TEXT, turn INTEGER
);
CREATE INDEX turns ON cohort (turn);
-- What graders decided about one geometry of a graph. Rows are only ever added.
CREATE TABLE decisions (
    id INTEGER, revision INTEGER, geometry TEXT, json TEXT, time TEXT DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (id, revision)
);
-- The comparisons of two visits, by what went into each.
CREATE TABLE changes (key TEXT PRIMARY KEY, row BLOB)
"""


class Turn(IntEnum):
    """What an input of the cohort still needs, in the order that it is done."""

    DONE = 0
    MEASURE = 1  # its saved graph
    ANALYSE = 2
    RETRY = 3  # it failed before, and has not changed


@dataclass(frozen=True)
class Entry:
    """An input of the cohort. `name` is where its files go, below each output folder."""

    id: int
    position: int
    name: str
    job: Job
    turn: Turn
    geometry: str | None
    failure: str | None


@dataclass(frozen=True)
class Result:
    """What became of an input. `content` is None if its saved graph was measured again."""

    content: str | None = None
    failure: str | None = None
    geometry: str | None = None
    row: Row | None = None
    corrected_row: Row | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)


class Ledger:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.db = sqlite3.connect(
            out / layout.LEDGER, timeout=0, isolation_level=None, check_same_thread=False
        )
        self.db.row_factory = sqlite3.Row
        try:
            self.db.executescript(_SETTINGS)
            with self.transaction():
                self._bring_up_to_date()
        except BaseException:
            self.close()
            raise

    def _bring_up_to_date(self) -> None:
        version = self.one("PRAGMA user_version")  # format 1 left it at 0
        if version > VERSION:
            raise VesselGraphError(f"a newer release wrote {self.out}; upgrade vesselgraph")
        if version < VERSION:
            with format_1.migration(self):
                for statement in _SCHEMA.split(";"):
                    self.db.execute(statement)
            self.db.execute(f"PRAGMA user_version = {VERSION}")

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def one(self, query: str, *values: Any) -> Any:
        found = self.db.execute(query, values).fetchone()
        return found and found[0]

    def update(self, key: int, **columns: Any) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.db.execute(f"UPDATE results SET {changes} WHERE id = ?", [*columns.values(), key])

    def fact(self, name: str) -> Any:
        return json.loads(self.one("SELECT json FROM facts WHERE name = ?", name) or "null")

    def set_fact(self, name: str, value: Any) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def recipe(self) -> dict[str, Any]:
        return dict(json.loads(self.one("SELECT json FROM recipe") or "{}"))

    def set_recipe(self, recipe: Mapping[str, Any]) -> None:
        self.db.execute("DELETE FROM recipe")
        self.db.execute("INSERT INTO recipe VALUES (?)", [json.dumps(recipe)])

    def set_turn(self, key: int, turn: Turn) -> None:
        self.db.execute("UPDATE cohort SET turn = ? WHERE id = ?", [turn, key])

    def count(self, *turns: Turn) -> int:
        """The inputs of the cohort, or those that wait for one of some turns."""
        query = "SELECT count(*) FROM cohort WHERE turn = ?"
        return sum(int(self.one(query, turn)) for turn in turns or Turn)

    def entry_at(self, position: int) -> Entry:
        """Positions run from 1 to `count()`."""
        entry = self._first("position = ?", position)
        assert entry, f"the cohort has no position {position}"
        return entry

    def entries(self, turn: Turn | None = None) -> Iterator[Entry]:
        """In input order. The ledger may be written between one entry and the next."""
        which, position = "TRUE" if turn is None else f"turn = {turn:d}", 0
        while entry := self._first(f"{which} AND position > ?", position):
            position = entry.position
            yield entry

    def _first(self, condition: str, position: int) -> Entry | None:
        found = self.db.execute(
            "SELECT id, position, name, job, turn, geometry, failure FROM cohort "
            f"JOIN results USING (id) WHERE {condition} ORDER BY position LIMIT 1",
            [position],
        ).fetchone()
        if found is None:
            return None
        key, position, name, job, turn, geometry, failure = found
        return Entry(key, position, name, Job.from_json(job), Turn(turn), geometry, failure)

    def row(self, entry: Entry) -> Row:
        """The values of an input's graph: the corrected one, if there is one."""
        query = "SELECT coalesce(corrected_row, row) FROM results WHERE id = ?"
        return unpack(self.one(query, entry.id))

    def automatic_row(self, entry: Entry) -> Row:
        return unpack(self.one("SELECT row FROM results WHERE id = ?", entry.id))

    def saved_graph(self, entry: Entry) -> bytes:
        return (self.out / layout.outputs(entry.name)["vgz"]).read_bytes()

    def has_same_files(self, key: int, job: Job) -> bool:
        """Whether a job's files are known to hold what a result was made from."""
        stamp, content = self.db.execute(
            "SELECT stamp, content FROM results WHERE id = ?", [key]
        ).fetchone()
        return bool(stamp == job.stamp() or (content and content == job.content()))

    def record(self, entry: Entry, result: Result, measured_as: str) -> None:
        """Store a result: first its files, then the row that vouches for them."""
        if result.row is None:
            with self.transaction():
                failed_as = f"{result.content} {entry.job.settings()}"
                self.update(entry.id, failure=result.failure, failed_as=failed_as)
                self.set_turn(entry.id, Turn.DONE)
            return
        paths = layout.outputs(entry.name)
        if result.content:
            self.update(entry.id, settings=None)
            earlier.make_way(self.out, entry.name, result.files[paths["vgz"]])
        for file, content in result.files.items():
            (self.out / file).parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(self.out / file) as partial:
                partial.write_bytes(content)
        if result.corrected_row is None:
            (self.out / paths["corrected"]).unlink(missing_ok=True)
        with self.transaction():
            if result.content:
                stamp = self.one("SELECT stamp FROM cohort WHERE id = ?", entry.id)
                settings = entry.job.settings()
                self.update(entry.id, stamp=stamp, content=result.content, settings=settings)
                self.update(entry.id, places=json.dumps(entry.job.places()), given_id=entry.job.id)
            self.update(
                entry.id,
                ok=True,
                failure=None,
                geometry=result.geometry,
                measured_as=measured_as,
                row=pack(result.row),
                corrected_row=result.corrected_row and pack(result.corrected_row),
            )
            self.set_turn(entry.id, Turn.DONE)


@contextmanager
def open_ledger(out: Path) -> Iterator[Ledger]:
    """A folder's ledger, locked. Faults of the disk in the block become VesselGraphError."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with closing(Ledger(out)) as ledger:
            yield ledger
    except (OSError, sqlite3.DatabaseError) as error:
        raise VesselGraphError(_explain(error, out)) from error


def _explain(error: Exception, out: Path) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith("SQLITE_BUSY"):
        return f"another run or review is using {out}"
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return f"{out / layout.LEDGER} is damaged ({error}); choose another output folder"
    return (
        f"cannot write the results to {out}: {error}. "
        "Finished work is kept: mend the cause, and the same command resumes."
    )


def pack(row: Row) -> bytes:
    return zlib.compress(json.dumps(row).encode())


def unpack(packed: bytes) -> Row:
    return dict(json.loads(zlib.decompress(packed)))

"""The record of what is finished, from which a run resumes and the tables are written.

It is one SQLite file, so a result is there whole or not at all, memory does not grow with the
cohort, and a second run on the same folder is locked out.
"""

import itertools
import json
import os
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.cohort.columns import OK, Row
from vesselgraph.cohort.jobs import Job
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.spreadsheets import printable

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -1000;
CREATE TABLE IF NOT EXISTS recipe (json TEXT);
-- Every input that this folder has seen. `copy` counts repeats of one file within a cohort.
CREATE TABLE IF NOT EXISTS results (
    id INTEGER PRIMARY KEY, source BLOB, copy INTEGER, name TEXT, folded_name TEXT UNIQUE,
    fingerprint TEXT, ok INTEGER, row BLOB, UNIQUE (source, copy)
);
-- The inputs of the present command, in order.
CREATE TABLE IF NOT EXISTS cohort (
    position INTEGER PRIMARY KEY, id INTEGER UNIQUE, job TEXT, fingerprint TEXT, turn INTEGER
);
"""
_DONE, _NEW, _FAILED_BEFORE = range(3)
_LONGEST_PART_BYTES = 200
# What Windows forbids, and endings that would give a folder the name of an output file.
_UNSAFE = re.compile(rf'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$|\.(?=({"|".join(layout.outputs(""))})$)')


@dataclass(frozen=True)
class Entry:
    """A job that is still to do. `name` is where its files go, below each output folder."""

    id: int
    name: str
    job: Job


class Ledger:
    def __init__(self, out: Path, export: Iterable[str]) -> None:
        self.out, self.export = out, tuple(export)
        self.db = sqlite3.connect(out / layout.LEDGER, timeout=0)
        try:
            self.db.executescript(_SCHEMA)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self.db.close()

    def plan(self, recipe: Mapping[str, Any], jobs: Iterable[Job], root: tuple[str, ...]) -> None:
        """Make `jobs` the cohort, all or nothing. Results made from the same files are kept."""
        with self.db:
            self._adopt(recipe)
            self.db.execute("DELETE FROM cohort")
            for job in jobs:
                self._add(job, root)
            if not self.count():
                raise VesselGraphError("the inputs hold no images")

    def _adopt(self, recipe: Mapping[str, Any]) -> None:
        if self._one("SELECT 1 FROM results WHERE ok"):
            before = json.loads(self._one("SELECT json FROM recipe"))
            changes = [
                f"{name} was {before.get(name)!r} and is now {value!r}"
                for name, value in json.loads(json.dumps(recipe)).items()
                if before.get(name) != value
            ]
            if changes:
                raise VesselGraphError(
                    f"{self.out} holds results that were made differently ({'; '.join(changes)}). "
                    "Choose another output folder, or delete this one."
                )
        self.db.execute("DELETE FROM recipe")
        self.db.execute("INSERT INTO recipe VALUES (?)", [json.dumps(recipe)])

    def _add(self, job: Job, root: tuple[str, ...]) -> None:
        path = Path(os.path.normpath(job.main_file or ""))
        source = os.fsencode(path)
        copy = self._one(
            "SELECT count(*) FROM results JOIN cohort USING (id) WHERE source = ?", source
        )
        if not self._one("SELECT 1 FROM results WHERE source = ? AND copy = ?", source, copy):
            name = self._free_name(path.parts[len(root) :])
            self.db.execute(
                "INSERT INTO results (source, copy, name, folded_name) VALUES (?, ?, ?, ?)",
                [source, copy, name, name.casefold()],
            )
        key, name, made_from, ok = self.db.execute(
            "SELECT id, name, fingerprint, ok FROM results WHERE source = ? AND copy = ?",
            [source, copy],
        ).fetchone()
        fingerprint, turn = job.fingerprint(), _NEW
        files = layout.outputs(name, self.export).values()
        if made_from == fingerprint and not ok:
            turn = _FAILED_BEFORE
        elif made_from == fingerprint and all((self.out / f).exists() for f in files):
            turn = _DONE
        self.db.execute(
            "INSERT INTO cohort VALUES (NULL, ?, ?, ?, ?)",
            [key, json.dumps(asdict(job), default=str), fingerprint, turn],
        )

    def _free_name(self, parts: tuple[str, ...]) -> str:
        """The input's path without its extension, numbered if another input has that name."""
        *folders, file = parts or ("unnamed",)
        stem = file if re.search(r"\.\d+$", file) else Path(file).stem  # a UID has no extension
        wanted = "/".join(map(_safe_part, (*folders, stem)))
        numbered = (
            "SELECT count(*) FROM results WHERE folded_name BETWEEN ?1 || '~0' AND ?1 || '~:'"
        )
        taken = self._one(numbered, wanted.casefold())
        names = itertools.chain([wanted], (f"{wanted}~{n}" for n in itertools.count(taken + 2)))
        query = "SELECT 1 FROM results WHERE folded_name = ?"
        return next(name for name in names if not self._one(query, name.casefold()))

    def count(self) -> int:
        return int(self._one("SELECT count(*) FROM cohort"))

    def count_ok(self) -> int:
        return int(self._one("SELECT count(*) FROM cohort JOIN results USING (id) WHERE ok"))

    def count_pending(self) -> int:
        return int(self._one("SELECT count(*) FROM cohort WHERE turn != ?", _DONE))

    def pending(self) -> Iterator[Entry]:
        """What is still to do. Earlier failures get another try, after all that is new."""
        for turn in (_NEW, _FAILED_BEFORE):
            position = 0
            while found := self.db.execute(
                "SELECT position, id, name, job FROM cohort JOIN results USING (id) "
                "WHERE position > ? AND turn = ? ORDER BY position LIMIT 1",
                [position, turn],
            ).fetchone():
                position, key, name, job = found
                yield Entry(key, name, _job_from_json(job))

    def record(self, entry: Entry, row: Row, files: Mapping[str, bytes]) -> None:
        """Store a result: first its files, then the row that vouches for them."""
        with self.db:
            self.db.execute("UPDATE results SET fingerprint = NULL WHERE id = ?", [entry.id])
        for stale in layout.outputs(entry.name).values():
            (self.out / stale).unlink(missing_ok=True)
        for file, content in files.items():
            (self.out / file).parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(self.out / file) as partial:
                partial.write_bytes(content)
        with self.db:
            self.db.execute(
                "UPDATE results SET ok = ?2, row = ?3, "
                "fingerprint = (SELECT fingerprint FROM cohort WHERE id = ?1) WHERE id = ?1",
                [entry.id, row["status"] == OK, zlib.compress(json.dumps(row).encode())],
            )

    def jobs(self) -> Iterator[Job]:
        for (job,) in self.db.execute("SELECT job FROM cohort ORDER BY position"):
            yield _job_from_json(job)

    def results(self, *, only_failed: bool = False) -> Iterator[tuple[Job, Row]]:
        """Each input of the cohort with its result, in the order that they were given."""
        query = "SELECT job, row FROM cohort JOIN results USING (id) WHERE NOT (ok AND ?)"
        for job, row in self.db.execute(f"{query} ORDER BY position", [only_failed]):
            yield _job_from_json(job), json.loads(zlib.decompress(row))

    def failures(self, limit: int) -> list[Row]:
        first = itertools.islice(self.results(only_failed=True), limit)
        return [{"image": job.image, **row} for job, row in first]

    def _one(self, query: str, *values: Any) -> Any:
        found = self.db.execute(query, values).fetchone()
        return found and found[0]


def _job_from_json(text: str) -> Job:
    fields = json.loads(text)
    files = {role: Path(path) for role, path in fields["files"].items()}
    return Job(**fields | {"files": files, "disc": fields["disc"] and Disc(**fields["disc"])})


def _safe_part(part: str) -> str:
    """A name that any file system takes, and that leaves room for a number and an extension."""
    safe = _UNSAFE.sub("_", printable(part))
    return safe.encode()[:_LONGEST_PART_BYTES].decode(errors="ignore") or "unnamed"

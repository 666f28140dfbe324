"""Finding which of a folder's results belongs to each input, wherever the files have moved."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from vesselgraph import layout
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.ledger import Ledger
from vesselgraph.spreadsheets import printable

_LONGEST_PART_BYTES = 200
_MOST_TWINS = 64  # of identical files, the nearest path is sought among this many
_EXTENSIONS = "|".join({Path(file).suffix[1:] for file in layout.outputs("name").values()})
# What Windows forbids, and endings that would give a folder the name of an output file.
_UNSAFE = re.compile(rf'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$|\.(?=({_EXTENSIONS})$)')
_UNCLAIMED = """
CREATE TEMP TABLE unclaimed AS
    SELECT id, given_id, json_extract(places, '$[0]') AS place, places, content FROM results;
CREATE INDEX temp.by_key ON unclaimed (id);
CREATE INDEX temp.by_place ON unclaimed (place, given_id);
CREATE INDEX temp.by_content ON unclaimed (content, given_id);
CREATE INDEX temp.by_id ON unclaimed (given_id)
"""


class Matcher:
    """Gives each input of the cohort a result, old or new. It works inside a transaction."""

    def __init__(self, ledger: Ledger, root: tuple[str, ...]) -> None:
        self.ledger, self.root = ledger, root
        self.moved_from: dict[Path, set[Path]] = defaultdict(set)  # by a folder's present path

    def match_all(self) -> None:
        """The surest ways go first, and what moved with a known file or the results follows it."""
        db = self.ledger.db
        for statement in _UNCLAIMED.split(";"):
            db.execute(statement)
        if was := self.ledger.fact("folder"):
            self._note_move(Path(was), self.ledger.out.resolve())
        for find in (self._in_place, self._by_content, self._by_move, self._by_id, self._new):
            for position, job in self._unmatched():
                if key := find(job):
                    db.execute("DELETE FROM unclaimed WHERE id = ?", [key])
                    db.execute("UPDATE cohort SET id = ? WHERE position = ?", [key, position])
        db.execute("DROP TABLE unclaimed")

    def former_places(self, job: Job) -> Iterator[list[str]]:
        """Where the job's files may have been: here, or in a folder that is known to have moved."""
        places = job.places()
        yield places
        for now in Path(places[0]).parents if places else ():
            for was in sorted(self.moved_from.get(now, ())):
                yield job.moved(now, was).places()

    def _unmatched(self) -> Iterator[tuple[int, Job]]:
        query = "SELECT position, job FROM cohort WHERE +id IS NULL AND position > ? LIMIT 1"
        position = 0
        while found := self.ledger.db.execute(query, [position]).fetchone():
            position = found["position"]
            yield position, Job.from_json(found["job"])

    def _in_place(self, job: Job) -> int | None:
        return self._at(job.places(), job.id)

    def _by_move(self, job: Job) -> int | None:
        keys = (self._at(places, job.id) for places in self.former_places(job))
        return next(filter(None, keys), None)

    def _at(self, places: list[str], given_id: str | None) -> int | None:
        """The result of the same main file. One from before the file had an id serves too."""
        query = "SELECT id FROM unclaimed WHERE place IS json_extract(?, '$[0]') AND given_id IS ?"
        keys = (self.ledger.one(query, json.dumps(places), each) for each in (given_id, None))
        return next(filter(None, keys), None)

    def _by_content(self, job: Job) -> int | None:
        """The result of a file with the same bytes, and the same id or else the same name."""
        if not (job.files and self.ledger.one("SELECT 1 FROM unclaimed WHERE content > ''")):
            return None
        place = Path(job.places()[0])
        query = "SELECT id, places, given_id FROM unclaimed WHERE content = ? AND given_id IS ?"
        content, twins = job.content(), []
        for given_id in dict.fromkeys((job.id, None)):
            for twin in self.ledger.db.execute(f"{query} LIMIT {_MOST_TWINS}", [content, given_id]):
                was = Path(json.loads(twin["places"])[0])
                if twin["given_id"] or was.name == place.name:
                    twins.append((_shared_ending(was, place), -twin["id"], was))
        if not twins:
            return None
        _, negated_key, was = max(twins)
        self._note_move(was, place)
        return int(-negated_key)

    def _note_move(self, was: Path, now: Path) -> None:
        was, now = _folders_moved(was, now)
        self.moved_from[now].add(was)

    def _by_id(self, job: Job) -> int | None:
        key: int | None = self.ledger.one("SELECT id FROM unclaimed WHERE given_id = ?", job.id)
        return key

    def _new(self, job: Job) -> int | None:
        name = self._free_name(job)
        return self.ledger.db.execute(
            "INSERT INTO results (name, folded_name) VALUES (?, ?)", [name, name.casefold()]
        ).lastrowid

    def _free_name(self, job: Job) -> str:
        """The id, or the path without its extension; numbered if another input has that name."""
        if job.id:
            wanted = _safe_part(job.id)
        else:
            below_root = Path(*job.places()[:1]).parts[len(self.root) :]
            *folders, file = below_root or ("unnamed",)
            stem = file if re.search(r"\.\d+$", file) else Path(file).stem  # a UID has no extension
            wanted = "/".join(map(_safe_part, (*folders, stem)))
        numbered = (
            "SELECT count(*) FROM results WHERE folded_name BETWEEN ?1 || '~0' AND ?1 || '~:'"
        )
        taken = self.ledger.one(numbered, wanted.casefold())
        names = itertools.chain([wanted], (f"{wanted}~{n}" for n in itertools.count(taken + 2)))
        query = "SELECT 1 FROM results WHERE folded_name = ?"
        return next(name for name in names if not self.ledger.one(query, name.casefold()))


def moved_with_results(ledger: Ledger, job: Job) -> Job:
    """A job as it would be if its files had moved together with the output folder."""
    now = ledger.out.resolve()
    return job.moved(*_folders_moved(Path(ledger.fact("folder") or now), now))


def _folders_moved(was: Path, now: Path) -> tuple[Path, Path]:
    """Two paths of one thing, less the last parts that they share."""
    shared = _shared_ending(was, now)
    return (was, *was.parents)[shared], (now, *now.parents)[shared]


def _shared_ending(first: Path, second: Path) -> int:
    """How many last parts two absolute paths have in common."""
    pairs = zip(first.parts[:0:-1], second.parts[:0:-1], strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _safe_part(part: str) -> str:
    """A name that any file system takes, and that leaves room for a number and an extension."""
    safe = _UNSAFE.sub("_", printable(part))
    return safe.encode()[:_LONGEST_PART_BYTES].decode(errors="ignore") or "unnamed"

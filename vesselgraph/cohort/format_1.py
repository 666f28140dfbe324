"""Migrating the results folders of release 0.1.0, which knew files by path and time alone."""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.cohort.jobs import Job, digest, file_state

if TYPE_CHECKING:
    from vesselgraph.cohort.ledger import Ledger

PICTURES = f"{layout.LAYERS}/**/*.svg"
_DONE, _UNFINISHED = 0, 2  # values of Turn


@contextmanager
def migration(ledger: Ledger) -> Iterator[None]:
    """Around the making of today's tables: fill them from those of format 1, if there are any."""
    if not ledger.one("SELECT 1 FROM sqlite_master WHERE name = 'results'"):
        yield
        return
    for table in ("results", "cohort"):
        ledger.db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    yield
    for old in ledger.db.execute(
        "SELECT r.*, position, job, r.fingerprint = c.fingerprint AS finished "
        "FROM old_results r LEFT JOIN old_cohort c USING (id)"
    ):
        _migrate(ledger, old)
    for table in ("results", "cohort"):
        ledger.db.execute(f"DROP TABLE old_{table}")
    recipe = ledger.recipe()
    ledger.set_fact("made_by", {name: recipe.get(name) for name in ("version", "bundled_weights")})


def _migrate(ledger: Ledger, old: Any) -> None:
    key, source = old["id"], old["source"].decode(errors="surrogateescape")
    ledger.db.execute(
        "INSERT INTO results (id, name, folded_name, places) VALUES (?, ?, ?, ?)",
        [key, old["name"], old["folded_name"], json.dumps([source])],
    )
    if old["ok"]:
        ledger.update(key, ok=True, row=old["row"])
        _take_out_photograph(ledger.out, old["name"])
    if old["job"] is None:  # an input of some earlier command
        return
    job = Job.from_json(old["job"])
    untouched = _find_untouched(job, old["fingerprint"], ledger.out.resolve())
    job, content = untouched or job, untouched and untouched.content()
    turn = _DONE if old["finished"] else _UNFINISHED
    values = [old["position"], key, job.to_json(), turn]
    ledger.db.execute("INSERT INTO cohort VALUES (?, ?, ?, NULL, ?)", values)
    if not old["finished"]:
        return
    ledger.update(key, places=json.dumps(job.places()))
    if old["ok"]:
        ledger.update(key, content=content, settings=job.settings())
    else:
        status = json.loads(zlib.decompress(old["row"]))["status"]
        ledger.update(key, failure=status, failed_as=f"{content} {job.settings()}")


def _find_untouched(job: Job, fingerprint: str, out: Path) -> Job | None:
    """The job with its files where they now are, if they are known to hold what was analysed.

    A file keeps its times when a folder above it moves, as one may have with the results.
    """
    moves = product(job.main_file.parents if job.main_file else (), (out, *out.parents))
    candidates = chain([job], (job.moved(*move) for move in moves))
    return next((now for now in candidates if _fingerprint(job, now) == fingerprint), None)


def _fingerprint(then: Job, now: Job) -> str:
    files = [(role, str(path), file_state(now.files[role])) for role, path in then.files.items()]
    return digest([files, then.eye, then.um_per_px, repr(then.disc), then.fault])


def _take_out_photograph(out: Path, name: str) -> None:
    """The reduced photograph was inside a drawing."""
    drawing = out / layout.LAYERS / f"{name}.svg"
    if drawing.exists() and (found := re.search(r'jpeg;base64,([^"]*)', drawing.read_text())):
        with atomic_path(out / layout.outputs(name)["photograph"]) as partial:
            partial.write_bytes(base64.b64decode(found[1]))

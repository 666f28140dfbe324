"""What graders decide about a graph: its corrections, and whether it is accepted or excluded."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from vesselgraph.cohort.ledger import Entry, Ledger, Turn
from vesselgraph.graph.model import VesselGraph

Verdict = Literal["accepted", "excluded"]
Edit = Mapping[str, Any]


@dataclass(frozen=True)
class Decision:
    """`edits` are in force, and `undone` can be redone, last first."""

    verdict: Verdict | None = None
    reason: str = ""
    edits: Sequence[Edit] = ()
    undone: Sequence[Edit] = ()


def geometry_of(graph: VesselGraph) -> str:
    """Equal for two graphs if the same edits mean the same in both."""
    parts = (graph.point_coords, graph.offsets, graph.segment_nodes, graph.segment_labels)
    return hashlib.sha256(b"".join(p.tobytes() for p in (*parts, graph.pair_ends))).hexdigest()


def decisions_of(ledger: Ledger, entry: Entry) -> dict[str, Decision]:
    """The latest decision about each graph that an input has had, by `geometry_of`."""
    query = "SELECT geometry, json, max(revision) FROM decisions WHERE id = ? GROUP BY geometry"
    rows = ledger.db.execute(query, [entry.id]).fetchall()
    return {row["geometry"]: Decision(**json.loads(row["json"])) for row in rows}


def decision_of(ledger: Ledger, entry: Entry) -> Decision:
    """The decision about an input's present graph."""
    return decisions_of(ledger, entry).get(entry.geometry or "", Decision())


def revision_of(ledger: Ledger, entry: Entry) -> int:
    return int(ledger.one("SELECT count(*) FROM decisions WHERE id = ?", entry.id))


def decide(ledger: Ledger, entry: Entry, decision: Decision) -> None:
    """Put a decision on disk. The input's files and row follow when it is next measured."""
    with ledger.transaction():
        ledger.db.execute(
            "INSERT INTO decisions (id, revision, geometry, json) VALUES (?, ?, ?, ?)",
            [
                entry.id,
                revision_of(ledger, entry) + 1,
                entry.geometry,
                json.dumps(asdict(decision)),
            ],
        )
        ledger.update(entry.id, measured_as=None)
        ledger.set_turn(entry.id, Turn.MEASURE)
        ledger.set_fact("published", False)

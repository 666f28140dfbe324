"""A results folder under review: its images as they now are, and the decisions about them."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vesselgraph import layout
from vesselgraph.arrays import Array
from vesselgraph.biomarkers import measure
from vesselgraph.cohort.columns import Row, measured_row
from vesselgraph.cohort.decisions import (
    Decision,
    Edit,
    decide,
    decision_of,
    decisions_of,
    revision_of,
)
from vesselgraph.cohort.drawing import drawing
from vesselgraph.cohort.jobs import Job
from vesselgraph.cohort.ledger import Entry, Ledger, open_ledger
from vesselgraph.cohort.matching import moved_with_results
from vesselgraph.cohort.options import Options
from vesselgraph.cohort.publishing import reviewed
from vesselgraph.cohort.reopening import reopen
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.files import load
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import read_image
from vesselgraph.review.report import write_report
from vesselgraph.spreadsheets import printable


class OvertakenError(VesselGraphError):
    """A decision was made about a state of the image that is no longer the latest."""


class Session:
    """Images are known by their index in the table. Any thread may call; `lock` gives turns."""

    def __init__(self, ledger: Ledger, options: Options, run: dict[str, Any]) -> None:
        self.ledger, self.options, self.run = ledger, options, run
        self.lock = threading.RLock()
        self.decided = threading.Event()
        self.newer_rows: dict[int, Row] = {}  # than those of the table when the review began
        # Of the latest image: each edit, and the graph before the first and after each.
        self._latest_id, self._edits = 0, list[Edit]()
        self._graphs: list[VesselGraph] = []

    def entry(self, index: int) -> Entry:
        with self.lock:
            entry = self.ledger.entry_at(index + 1) if index < self.run["inputs"] else None
        if entry is None or entry.failure:
            raise VesselGraphError(f"row {index} has no graph")
        return entry

    def decision(self, entry: Entry) -> Decision:
        return decision_of(self.ledger, entry)

    def graph(self, entry: Entry, decision: Decision) -> VesselGraph:
        """The automatic graph with a decision's edits. Those that were just made are not redone."""
        if entry.id != self._latest_id:
            automatic = load(self.file(entry, "vgz"))
            self._latest_id, self._edits, self._graphs = entry.id, [], [automatic]
        for done, edit in enumerate(decision.edits):
            if self._edits[done : done + 1] != [edit]:
                edited = self._graphs[done].apply_edits([edit])
                self._edits[done:], self._graphs[done + 1 :] = [edit], [edited]
        return self._graphs[len(decision.edits)]

    def image(self, index: int) -> tuple[dict[str, Any], Row]:
        """What the page shows of an image, and its row of the table."""
        with self.lock:
            entry = self.entry(index)
            return self._describe(entry, self.decision(entry), revision_of(self.ledger, entry))

    def act(self, index: int, request: Mapping[str, Any]) -> tuple[dict[str, Any], Row]:
        """Store what a grader asked for, and return the image as it then is."""
        with self.lock:
            entry = self.entry(index)
            before, revision = self.decision(entry), revision_of(self.ledger, entry)
            if request.get("revision") != revision:
                raise OvertakenError("Another tab has changed this image; here it is as it now is.")
            decision = _after(before, request)
            is_edit = request["action"] == "edit"
            if is_edit and self.graph(entry, decision) is self.graph(entry, before):
                return self._describe(entry, before, revision)
            # First, so that an edit that cannot be measured is refused and not stored.
            shown, row = self._describe(entry, decision, revision + 1)
            decide(self.ledger, entry, decision)
            self.newer_rows[index] = row
            self.decided.set()
            return shown, row

    def _describe(
        self, entry: Entry, decision: Decision, revision: int
    ) -> tuple[dict[str, Any], Row]:
        graph, job = self.graph(entry, decision), entry.job
        row = automatic = self.ledger.automatic_row(entry)
        if decision.edits:
            file, regions = layout.outputs(entry.name)["corrected"], self.options.regions
            row = measured_row(graph, file, regions, job.axial_length_mm, len(decision.edits))
        decisions = decisions_of(self.ledger, entry)
        if decision != Decision() or entry.geometry in decisions:
            decisions[entry.geometry or ""] = decision
        shown = {
            "drawing": drawing(graph, row, automatic, job),
            "revision": revision,
            "verdict": decision.verdict,
            "can_undo": bool(decision.edits),
            "can_redo": bool(decision.undone),
        }
        return shown, reviewed(row, decisions, entry.geometry)

    def warm_up(self) -> None:
        """Load the kernels of measures and edits now, and not at the grader's first click."""
        with self.lock, suppress(VesselGraphError):
            if entry := next((each for each in self.ledger.entries() if not each.failure), None):
                measure(self.graph(entry, Decision()).remove([0]))

    def file(self, entry: Entry, kind: str) -> Path:
        """One of an input's outputs. No link, and no name in the ledger, leads elsewhere."""
        path = (self.ledger.out / layout.outputs(entry.name)[kind]).resolve()
        if not path.is_relative_to(self.ledger.out.resolve()):
            raise VesselGraphError(f"a file of {entry.name} lies outside the results")
        return path

    def photograph(self, entry: Entry) -> Array:
        """The pixels that were analysed. A file that no longer holds them is not read."""
        with self.lock:
            jobs: list[Job] = [entry.job, moved_with_results(self.ledger, entry.job)]
            same = next((job for job in jobs if self.ledger.has_same_files(entry.id, job)), None)
        if same is None or "image" not in same.files:
            raise VesselGraphError(f"the photograph of {entry.job.image} is missing or has changed")
        return read_image(same.files["image"]).pixels


def _after(decision: Decision, request: Mapping[str, Any]) -> Decision:
    edits, undone = list(decision.edits), list(decision.undone)
    match request:
        case {"action": "edit", "edit": edit}:
            return replace(decision, edits=[*edits, edit], undone=[])
        case {"action": "undo"} if edits:
            return replace(decision, edits=edits[:-1], undone=[*undone, edits[-1]])
        case {"action": "redo"} if undone:
            return replace(decision, edits=[*edits, undone[-1]], undone=undone[:-1])
        case {"action": "judge", "verdict": "excluded", "reason": str(reason)} if reason.strip():
            return replace(decision, verdict="excluded", reason=printable(reason.strip()))
        case {"action": "judge", "verdict": "excluded"}:
            raise VesselGraphError("An exclusion needs a reason.")
        case {"action": "judge", "verdict": "accepted" | None as verdict}:
            return replace(decision, verdict=verdict, reason="")
    raise VesselGraphError(f"cannot do {request!r:.80}")


@contextmanager
def open_session(results: Path) -> Iterator[Session]:
    """Lock a results folder, once its tables follow its decisions and this release."""
    if not (results / layout.LEDGER).is_file():
        raise VesselGraphError(f"{results} is not an output folder of `vesselgraph analyze`")
    with open_ledger(results) as ledger:
        options, run = reopen(ledger, write_report)
        ledger.db.execute("PRAGMA synchronous = FULL")  # a decision outlives a power cut too
        yield Session(ledger, options, run)

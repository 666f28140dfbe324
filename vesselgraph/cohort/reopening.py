"""Opening a finished results folder without its inputs."""

import json
from contextlib import suppress
from typing import Any

from vesselgraph import layout
from vesselgraph.cohort import plugins
from vesselgraph.cohort.ledger import Ledger, Turn
from vesselgraph.cohort.options import Options
from vesselgraph.cohort.planning import MAKES_GRAPHS, MEASURES_GRAPHS, adopt
from vesselgraph.cohort.publishing import WriteReport
from vesselgraph.cohort.run import Crew, finish
from vesselgraph.errors import VesselGraphError


def reopen(ledger: Ledger, write_report: WriteReport) -> tuple[Options, dict[str, Any]]:
    """Measure what an earlier release or a killed review left. Returns how, and `run.json`."""
    before, out = ledger.recipe(), ledger.out
    if ledger.count(Turn.ANALYSE, Turn.RETRY) or not ledger.count():
        raise VesselGraphError(f"the run into {out} has not finished: repeat its command first")
    if before.get("custom_biomarkers") != (plugins.fingerprints() or None):
        theirs = ", ".join(before.get("custom_biomarkers") or ["none"])
        raise VesselGraphError(f"give with --biomarkers those that {out} was made with: {theirs}")
    options = Options(masks=False, scheme="auto", export=(), regions=before.get("regions", ()))
    today = options.recipe()
    recipe = before | {name: today[name] for name in (*MAKES_GRAPHS, *MEASURES_GRAPHS)}
    run: dict[str, Any] = {}
    with suppress(FileNotFoundError):
        run = json.loads((out / layout.RUN).read_text())
    run |= recipe | {"graphs_made_by": ledger.fact("made_by"), "inputs": ledger.count()}
    with ledger.transaction():
        run["set_aside"] = adopt(ledger, recipe)
        if recipe != before:
            ledger.set_fact("published", False)
            good = "SELECT id FROM results WHERE failure IS NULL"
            ledger.db.execute(f"UPDATE cohort SET turn = ? WHERE id IN ({good})", [Turn.MEASURE])
    if not (ledger.fact("published") and (out / layout.PARQUET).exists()):
        layout.remove_partial_files(out)
        run = finish(ledger, Crew(options), run, write_report)
    return options, run

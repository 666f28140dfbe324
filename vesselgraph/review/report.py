"""The static review page. It is streamed from the Parquet table, a column or a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pyarrow.parquet as pq

from vesselgraph import layout
from vesselgraph.arrays import Floats
from vesselgraph.atomic import atomic_path
from vesselgraph.biomarkers import Column
from vesselgraph.cohort.columns import TEXT, parse_reasons
from vesselgraph.plot.drawn_layers import LAYERS
from vesselgraph.plot.overlay import KIND_COLOURS

SHOWN = ("doubt", "avr", "avr_arcades", "crae_px", "crve_px")  # sorted by the first
_BINS = 30


class Histogram(NamedTuple):
    column: Column
    size: int
    median: float
    edges: Floats
    heights: list[float]


def write_report(out: Path, columns: Sequence[Column], run: Mapping[str, Any]) -> None:
    """Write `report.html` from the table in `out`."""
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True).from_string(source)
    with (
        (out / layout.PARQUET).open("rb") as file,
        atomic_path(out / layout.REPORT) as partial,
    ):
        table = pq.ParquetFile(file)
        template.stream(
            run=run,
            files=(layout.CSV, layout.DICTIONARY, layout.RUN),
            shown=SHOWN,
            layers=LAYERS,
            kinds=KIND_COLOURS,
            histograms=list(_histograms(table, columns)),
            rows=_rows(table),
        ).dump(str(partial), encoding="utf-8")


def _histograms(table: Any, columns: Sequence[Column]) -> Iterator[Histogram]:
    for column in columns:
        if column.unit != TEXT:
            values = table.read([column.name], use_threads=False)[0].drop_null().to_numpy()
            values = values[np.isfinite(values)]
            if len(values):
                counts, edges = np.histogram(values.astype(np.float32).astype(float), _BINS)
                # A lone outlier is what a reviewer looks for, so no bar is too low to see.
                heights = np.where(counts, np.maximum(counts / counts.max(), 0.04), 0).tolist()
                yield Histogram(column, len(values), np.median(values), edges, heights)


def _rows(table: Any) -> Iterator[list[Any]]:
    names = ["image", "status", "graph", "reasons", *SHOWN]
    for batch in table.iter_batches(1000, columns=names, use_threads=False):
        for row in batch.to_pylist():
            values = [row[name] and float(f"{row[name]:.4g}") for name in SHOWN]
            if row["status"] == "ok":
                reasons = parse_reasons(row["reasons"])
                note = " ".join(f"No {n}: {reasons[n]}." for n in SHOWN[:3] if n in reasons)
                yield [row["image"], layout.layers_of(row["graph"]), note, *values]
            else:
                yield [row["image"], None, row["status"], *values]

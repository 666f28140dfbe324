"""The page, the same in `report.html` and when served, and the table as the page reads it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any

import jinja2
import numpy as np

from vesselgraph import layout
from vesselgraph.biomarkers import Column
from vesselgraph.cohort.columns import OK, TEXT, Row, parse_reasons
from vesselgraph.plot.overlay import KIND_COLOURS, LABEL_COLOURS

_FILES = resources.files(__package__) / "web"
_LISTED = ("image", "id", "name", "outcome", "note", "review", "reason")
_NOT_CHOOSABLE = ("status", "graph", "reasons")
Values = str | list[str | None]


def render(
    run: Mapping[str, Any],
    columns: Sequence[Column],
    listing: Mapping[str, Any],
    embedded: Iterator[tuple[int, Values]] | None,
) -> Iterator[str]:
    """The page in pieces. With no `embedded` columns it is the served one, which can edit."""
    source = (_FILES / "page.html").read_text(encoding="utf-8")
    # Modules cannot be loaded from disk, so each is named in an import map with its text.
    modules = {
        file.name: f"data:text/javascript;base64,{base64.b64encode(file.read_bytes()).decode()}"
        for file in sorted(_FILES.iterdir(), key=str)
        if file.name.endswith(".js")
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source).generate(
        run=run,
        served=embedded is None,
        style=(_FILES / "page.css").read_text(encoding="utf-8"),
        colours=LABEL_COLOURS | KIND_COLOURS,
        modules=modules,
        files=(layout.CSV, layout.DICTIONARY, layout.RUN),
        cohort={
            "columns": [vars(column) for column in columns],
            "listing": listing,
            "layers": layout.LAYERS,
            "columns_folder": layout.REPORT_COLUMNS,
        },
        embedded=embedded or (),
    )


def choosable(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.name not in _NOT_CHOOSABLE]


def can_change(column: Column) -> bool:
    """Whether a review can."""
    return column.group != "manifest" and column.name != "image"


def read_listing(table: Any) -> dict[str, list[str | None]]:
    """What `listed` gives for each row of a Parquet file, by name."""
    ids = [name for name in table.schema_arrow.names if name.lower() == "id"]
    names = ["image", "status", "graph", "gradable", "reasons", "review", "review_reason", *ids]
    listing: dict[str, list[str | None]] = {name: [] for name in _LISTED}
    for batch in table.iter_batches(1000, columns=names, use_threads=False):
        for row in batch.to_pylist():
            known = {"image": row["image"], "id": row[ids[0]] if ids else None}
            for name, value in (known | listed(row)).items():
                listing[name].append(value)
    return listing


def listed(row: Row) -> dict[str, str | None]:
    """How an input fared, and why."""
    outcome, note = _outcome(row)
    return {
        "name": row.get("graph") and layout.name_of(row["graph"]),
        "outcome": outcome,
        "note": note,
        "review": row.get("review"),
        "reason": row.get("review_reason"),
    }


def _outcome(row: Row) -> tuple[str, str | None]:
    if row["status"] != OK:
        return "failed", row["status"]
    if row.get("review") == "excluded":
        return "excluded", row["review_reason"]
    if (why := parse_reasons(row["reasons"]).get("avr")) is None:
        return "measured", None
    return "no_avr" if row.get("gradable") else "ungradable", why


def read_values(table: Any, column: Column, newer: Mapping[int, Row] | None = None) -> Values:
    """A column of a Parquet file, with `newer` rows by their index. Numbers are in base 64."""
    values = table.read([column.name], use_threads=False)[0]
    cells = values.to_pylist() if column.unit == TEXT else np.array(values.to_numpy(), "<f8")
    if can_change(column):
        for index, row in (newer or {}).items():
            cells[index] = row.get(column.name)
    return cells if isinstance(cells, list) else base64.b64encode(cells.tobytes()).decode()

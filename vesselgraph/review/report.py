"""`report.html`: the review page in a form that opens from disk, and only reads."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.biomarkers import Column
from vesselgraph.cohort.drawing import as_script
from vesselgraph.review import page

_MOST_EMBEDDED_CELLS = 1_000_000  # about 10 MB


def write_report(out: Path, columns: Sequence[Column], run: Mapping[str, Any]) -> None:
    """Write `report.html` from the table in `out`, a column at a time."""
    columns, folder = page.choosable(columns), out / layout.REPORT_COLUMNS
    if folder.exists():
        shutil.rmtree(folder)

    def embedded(table: Any) -> Iterator[tuple[int, page.Values]]:
        """Those of a large table go into files instead, which the page loads as it needs them."""
        for number, column in enumerate(columns):
            values = page.read_values(table, column)
            if run["inputs"] * len(columns) <= _MOST_EMBEDDED_CELLS or column.name == "doubt":
                yield number, values
            else:
                folder.mkdir(exist_ok=True)
                (folder / f"{number}.js").write_bytes(as_script(values))

    with (
        (out / layout.PARQUET).open("rb") as file,
        atomic_path(out / layout.REPORT) as partial,
        partial.open("w", encoding="utf-8") as report,
    ):
        table = pq.ParquetFile(file)
        report.writelines(page.render(run, columns, page.read_listing(table), embedded(table)))

"""Writing the table of biomarkers and its data dictionary, a batch of rows at a time."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vesselgraph import layout
from vesselgraph.atomic import atomic_path
from vesselgraph.biomarkers import Column
from vesselgraph.cohort.columns import TEXT, Row
from vesselgraph.spreadsheets import as_text

_BATCH_ROWS = 100
_REPEATABILITY = ("core", "icc", "variation_percent", "sharpness_rho")
_BATCHES_PER_GROUP = 25  # Parquet keeps the index of every row group in memory


def write_tables(out: Path, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Write the rows as CSV and Parquet, and describe the columns. What a row lacks is empty."""
    with _spreadsheet(out / layout.DICTIONARY) as dictionary:
        dictionary.writerow(["column", "unit", "definition", *_REPEATABILITY])
        for column in columns:
            figures = [getattr(column, name) for name in _REPEATABILITY]
            dictionary.writerow(
                [as_text(column.name), column.unit, as_text(column.definition), *figures]
            )

    schema = pa.schema({c.name: pa.string() if c.unit == TEXT else pa.float64() for c in columns})
    with (
        _spreadsheet(out / layout.CSV) as sheet,
        atomic_path(out / layout.PARQUET) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, schema, write_statistics=False) as parquet,
    ):
        sheet.writerow(map(as_text, schema.names))
        batches = _batches(iter(rows), schema, sheet)
        while group := list(islice(batches, _BATCHES_PER_GROUP)):
            parquet.write_table(pa.Table.from_batches(group))


def write_csv(path: Path, names: Sequence[str], rows: Iterable[Row]) -> None:
    with _spreadsheet(path) as sheet:
        sheet.writerow(names)
        sheet.writerows(_cells(row, names) for row in rows)


def _cells(row: Row, names: Sequence[str]) -> list[Any]:
    return [as_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, names)]


def _batches(rows: Iterator[Row], schema: Any, sheet: Any) -> Iterator[Any]:
    """The rows in batches for Parquet, each written to the sheet on its way."""
    while batch := list(islice(rows, _BATCH_ROWS)):
        names = schema.names
        sheet.writerows(_cells(row, names) for row in batch)
        yield pa.RecordBatch.from_pylist(batch, schema)


@contextmanager
def _spreadsheet(path: Path) -> Iterator[Any]:
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield csv.writer(file)

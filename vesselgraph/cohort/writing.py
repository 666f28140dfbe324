"""Writing the table of biomarkers and its data dictionary, a batch of rows at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vesselgraph.atomic import atomic_path
from vesselgraph.cohort import layout
from vesselgraph.cohort.columns import Column, Row

_BATCH_ROWS = 100
_BATCHES_PER_GROUP = 25  # Parquet keeps the index of every row group in memory
# Where a cell could start: a spreadsheet may also split at semicolons, tabs and line ends.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")
_SIGNED_NUMBER = re.compile(r"[+-]?\d*[.,]?\d*(?:[eE][+-]?\d+)?")


def write_tables(out: Path, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Write the rows as CSV and Parquet, and describe the columns. What a row lacks is empty."""
    with _spreadsheet(out / layout.DICTIONARY) as dictionary:
        dictionary.writerow(["column", "unit", "definition"])
        dictionary.writerows([as_text(c.name), c.unit, as_text(c.definition)] for c in columns)

    names = [column.name for column in columns]
    schema = pa.schema({c.name: pa.float64() if c.is_number else pa.string() for c in columns})
    with (
        _spreadsheet(out / layout.CSV) as sheet,
        atomic_path(out / layout.PARQUET) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, schema, write_statistics=False) as parquet,
    ):
        sheet.writerow(map(as_text, names))
        batches = _batches((_copy_to(sheet, names, row) for row in rows), schema)
        while group := list(islice(batches, _BATCHES_PER_GROUP)):
            parquet.write_table(pa.Table.from_batches(group))


def _copy_to(sheet: Any, names: list[str], row: Row) -> Row:
    sheet.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, names))
    return row


def _batches(rows: Iterator[Row], schema: Any) -> Iterator[Any]:
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield pa.RecordBatch.from_pylist(batch, schema)


def as_text(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula. Numbers stay."""
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _FORMULA_START.sub("'", cell)


@contextmanager
def _spreadsheet(path: Path) -> Iterator[Any]:
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield csv.writer(file)

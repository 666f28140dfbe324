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

_BATCH_ROWS = 500
# Where a cell could start: a spreadsheet may also split at semicolons, tabs and line ends.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")
_SIGNED_NUMBER = re.compile(r"[+-]?\d*[.,]?\d*(?:[eE][+-]?\d+)?")


def write_tables(out: Path, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Write the rows as CSV and Parquet, and describe the columns. What a row lacks is empty."""
    with _spreadsheet(out / layout.DICTIONARY) as dictionary:
        dictionary.writerow(["column", "unit", "definition"])
        dictionary.writerows([as_text(c.name), c.unit, as_text(c.definition)] for c in columns)

    schema = pa.schema({c.name: pa.float64() if c.is_number else pa.string() for c in columns})
    remaining = iter(rows)
    with (
        _spreadsheet(out / layout.CSV) as sheet,
        atomic_path(out / layout.PARQUET) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, schema, write_statistics=False) as parquet,
    ):
        sheet.writerow(map(as_text, schema.names))
        while batch := list(islice(remaining, _BATCH_ROWS)):
            parquet.write_table(pa.Table.from_pylist(batch, schema))
            for row in batch:
                cells = map(row.get, schema.names)
                sheet.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)


def as_text(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula. Numbers stay."""
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _FORMULA_START.sub("'", cell)


@contextmanager
def _spreadsheet(path: Path) -> Iterator[Any]:
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield csv.writer(file)

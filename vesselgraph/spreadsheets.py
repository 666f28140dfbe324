"""Tables as spreadsheet programs save them, and text that is safe to put into one."""

import csv
import datetime
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from vesselgraph.errors import VesselGraphError

Header = tuple[str, ...]
Rows = Iterator[tuple[list[str], str]]  # the cells of each, and where it stands

_ENCODINGS = ["utf-8", "windows-1252"]  # tried in this order, unless a byte order mark says UTF-16
_DELIMITERS = ",;\t|"
_MAYBE_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")
# Where a cell could start: a spreadsheet may also split at semicolons, tabs and line ends.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")
_SIGNED_NUMBER = re.compile(r"[+-]?\d*[.,]?\d*(?:[eE][+-]?\d+)?")


class Line(NamedTuple):
    """A row of a file: its cells, at least one for each of the header's, and where it stands."""

    header: Header
    cells: list[str]
    place: str

    def check_width(self) -> None:
        if any(self.cells[len(self.header) :]):
            raise VesselGraphError("it has more cells than the header; is a comma unquoted?")


def read_csv(path: Path, is_header: Callable[[Header], bool], needs: str) -> Iterator[Line]:
    """Yield the rows below the header, but for empty ones and repeats of the header.

    The header is the first line that `is_header` accepts, and it settles the delimiter.
    `needs` completes "it has no ..." for a file without such a line.
    """
    from bs4 import UnicodeDammit

    try:
        decoded = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=_ENCODINGS)
        expected = str(decoded.original_encoding).startswith(("utf-", *_ENCODINGS))
        if not expected or decoded.contains_replacement_characters:
            raise VesselGraphError("its encoding is unknown; save it as CSV UTF-8")
        lines = io.StringIO(decoded.unicode_markup, newline="")
        for number, line in enumerate(lines, start=1):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                if is_header(header := tuple(cell.strip() for cell in cells)):
                    rows = _csv_rows(lines, delimiter, len(header), number, path.name)
                    yield from _lines(header, rows)
                    return
        raise VesselGraphError(f"it has no {needs}")
    except (OSError, csv.Error, VesselGraphError) as error:
        raise VesselGraphError(f"cannot read {path}: {error}") from error


def read_workbook(path: Path, is_header: Callable[[Header], bool], needs: str) -> Iterator[Line]:
    """Like `read_csv`, for the one sheet of an .xlsx file that has such a header."""
    import openpyxl

    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            tables = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                rows = _sheet_rows(sheet.iter_rows(), path.name)
                if header := next(filter(is_header, (tuple(cells) for cells, _ in rows)), None):
                    tables[sheet.title] = _lines(header, rows)
            if not tables:
                raise VesselGraphError(f"it has no {needs}")
            if len(tables) > 1:
                raise VesselGraphError(f"the sheets {' and '.join(tables)} both fit; keep one")
            yield from tables.popitem()[1]
    except Exception as error:  # openpyxl has no error class of its own for damaged files
        raise VesselGraphError(f"cannot read {path}: {error}") from error


def _sheet_rows(rows: Iterable[Iterable[Any]], file: str) -> Rows:
    for number, row in enumerate(rows, start=1):
        yield [_cell_text(cell).strip() for cell in row], f"line {number} of {file}"


def _cell_text(cell: Any) -> str:
    """Dates are in ISO form, and a number that is shown as 007 keeps its zeros."""
    if isinstance(cell.value, datetime.datetime):
        return cell.value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _lines(header: Header, rows: Rows) -> Iterator[Line]:
    for row, place in rows:
        cells = [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        if any(cells) and tuple(cells) != header:
            yield Line(header, cells, place)


def _csv_rows(lines: io.StringIO, delimiter: str, width: int, header_line: int, file: str) -> Rows:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last_line = 0
    for row in rows:
        place = f"line {header_line + last_line + 1} of {file}"
        if rows.line_num > last_line + 1 and _swallowed_rows(row, delimiter, width):
            raise VesselGraphError(f"{place} opens a quotation mark that does not close")
        last_line = rows.line_num
        yield row, place


def _swallowed_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Whether a cell of several lines holds what look like further rows."""
    further_lines = [line for cell in row for line in cell.splitlines()[1:]]
    return any(line.count(delimiter) >= width - 1 and "." in line for line in further_lines)


def parse_number(column: str, cell: str) -> float:
    """A number with a decimal point or a decimal comma."""
    with suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    raise VesselGraphError(f"{column} is {cell!r}; write a plain number, such as 6.5 or 6,5")


def parse_pixels(column: str, cell: str) -> float:
    """A number that can pass a thousand, so that "1,050" has two readings."""
    if _MAYBE_THOUSANDS.fullmatch(cell):
        raise VesselGraphError(
            f"{column} is {cell!r}, which could be units or thousands; "
            "write it with no thousands separator"
        )
    return parse_number(column, cell)


def as_text(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula. Numbers stay."""
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _FORMULA_START.sub("'", cell)


def printable(text: object) -> str:
    """Text that any table can hold, also from a file name in an unknown encoding."""
    return str(text).encode(errors="backslashreplace").decode()

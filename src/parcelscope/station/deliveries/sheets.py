"""From a file as people save it to rows of text: CSV with any usual separator, XLSX, or a plain list."""

import codecs
import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from parcelscope.spreadsheets import unescape_formula
from parcelscope.station.errors import StationError

MAX_BYTES = 30_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_CELLS = 20_000_000  # in the rectangle around a sheet's cells, all of which calamine allocates
SEPARATORS = ("\t", ";", "|", ",")
SAMPLE_ROWS = 200
EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number

_AS_TEXT = re.compile(r"""="(.*)"|'(\d.*)""")  # two ways to keep a spreadsheet from reading digits as a number
_CELL_NAME = re.compile(rb"""[<:]c [^>]*?\br=["']([A-Z]+)(\d+)""")
_ZERO_PADDING = re.compile(rb'formatCode="(0{2,})"')


class Numeric(str):
    """The text of a cell that a workbook holds as a number, and may show with more leading zeros."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Sheet:
    """`rows` are those that are not empty, by their number in the file. `padded_to` is its widest zero padding."""

    rows: dict[int, list[str]]
    name: str | None = None
    padded_to: int = 0


def read_sheets(data: bytes) -> list[Sheet]:
    """The one table of a text file, or each visible sheet of a workbook. Raises `StationError` for any other file."""
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data)
    text = _decoded(data)
    if "\0" in text or text.startswith("%PDF"):
        raise StationError("The manifest is not CSV, XLSX or a list of numbers. Save it as one of those.")
    return [Sheet(_numbered(_split(text)))]


def _decoded(data: bytes) -> str:
    """Excel saves "Unicode text" as UTF-16, and plain CSV in the Windows code page."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _split(text: str) -> list[list[str]]:
    declared = re.match(r'"?sep=(.)"?[\r\n]', text, re.IGNORECASE)  # Excel's own hint
    separator = declared[1] if declared else _likeliest_separator(text)
    text = re.sub(rf'" +(?={re.escape(separator)}|\r|$)', '"', text, flags=re.MULTILINE)
    # Strictly, or a quotation mark that is never closed would swallow the rows after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            rows.append([_cleaned(cell) for cell in row])
    except csv.Error as error:
        raise StationError(
            f"Row {len(rows) + 1} cannot be read. Look for a quotation mark that is not closed."
        ) from error
    return [[], *rows[1:]] if declared else rows


def _likeliest_separator(text: str) -> str:
    """The one that gives the most rows the same number of cells. A tab if none does, as in a plain list."""
    lines = [line for line in islice(io.StringIO(text, newline=None), SAMPLE_ROWS) if line.strip()]

    def agreement(separator: str) -> int:
        widths = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in lines)
        agreeing = max((count for separators, count in widths.items() if separators), default=0)
        return agreeing if agreeing > 1 or len(lines) == 1 else 0

    return max(SEPARATORS, key=agreement)


def _cleaned(cell: str) -> str:
    cell = cell.strip()
    if cell.startswith(("=", "'")):
        wrapped = _AS_TEXT.fullmatch(cell)
        return (wrapped[1] or wrapped[2] or "") if wrapped else unescape_formula(cell)
    return cell


def _numbered(rows: list[list[str]]) -> dict[int, list[str]]:
    return {number: row for number, row in enumerate(rows, start=1) if any(row)}


def _workbook(data: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            padded_to = _inspect_workbook(archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = []
        for name in names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False, load_hyperlinks=False).to_python(
                skip_empty_area=False
            )
            sheets.append(Sheet(_numbered([[_cell_text(cell) for cell in row] for row in rows]), name, padded_to))
    except StationError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, CalamineError) as error:
        raise StationError(f"The workbook is damaged or has a password: {error}") from error
    return sheets


def _inspect_workbook(archive: zipfile.ZipFile) -> int:
    """Refuse a workbook that would not fit in memory. Returns the widest zero padding among its number formats."""
    names = archive.namelist()
    if "xl/workbook.xml" not in names:
        raise StationError("The manifest is not CSV, XLSX or a list of numbers. Save it as one of those.")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise StationError(f"The workbook holds over {MAX_UNPACKED_BYTES // 10**6} MB. Save its manifest as CSV.")
    for name in (name for name in names if name.endswith(".xml")):
        cells = _CELL_NAME.findall(archive.read(name))
        width = max(map(_column_number, {column for column, _ in cells}), default=0)
        height = max((int(row[:9]) for _, row in cells), default=0)
        if width * height > MAX_CELLS:
            raise StationError("The workbook has a cell very far from the others. Remove it, or save the sheet as CSV.")
    styles = archive.read("xl/styles.xml") if "xl/styles.xml" in names else b""
    return max(map(len, _ZERO_PADDING.findall(styles)), default=0)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[:9][::-1]))


def _cell_text(value: object) -> str:
    match value:
        case str():
            return _cleaned(value)
        case bool():
            return str(value).upper()
        case int() | float() if abs(value) >= EXACT_BELOW:
            return Numeric(f"{value:.5E}")
        case int() | float():
            return Numeric(int(value) if value == int(value) else value)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)

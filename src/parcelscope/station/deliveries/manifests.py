"""Reading a manifest: which row is the header, which column has the tracking numbers, and what the others say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from parcelscope.record import Frozen
from parcelscope.spelling import folded
from parcelscope.station.deliveries.sheets import Numeric, Sheet, read_sheets
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.tracking_numbers import Tracking, carrier_number, match_key, parse_tracking, plain_text

MAX_LINES = 250_000
MAX_COLUMNS = 50
MAX_CELL = 1000  # characters
MAX_NOTES = 20
TOP_ROWS = 40  # the header is among these
SEVERAL = " | "  # between the values of one attribute

_NUMBER_WORD = r"(numbers?|no|nr|num|nummer|id|code|ref|reference)"
# Headers of the column with the numbers, as letters only. A match of an earlier pattern wins.
_HEADERS = [
    re.compile(pattern)
    for pattern in (
        rf"(carrier|parcel|package|shipment)?track(ing)?{_NUMBER_WORD}?s?|(num[eé]ro|n)de(suivi|seguimiento)|trackandtrace",
        rf"(parcel|package|piece|paket|colli){_NUMBER_WORD}|(barcode|sscc){_NUMBER_WORD}?|(num[eé]ro|n)decolis",
        rf"(awb|(air)?waybill){_NUMBER_WORD}?|(consignment|shipment|sendungs){_NUMBER_WORD}",
    )
]
_ROUNDED = re.compile(r"(\d[.,]\d+E\+?|\d+E\+)\d+", re.IGNORECASE)
_WITH_ZERO_DECIMALS = re.compile(r"(\d{6,})[.,]00?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./-]\d\d?[./-](\d\d|\d{4})( .*)?")
_WORDS = re.compile(r"[^\W\d]{4}\W*\s|\s[^\W\d]{4}|^#")
_SUMS = re.compile(r"(grand |sub ?)?(totals?|sum|summe|gesamt)\b[\W\d]*(parcels|packages|pieces)?", re.IGNORECASE)


class Layout(Frozen):
    """How to read a table. Rows and columns count from 1, and a `header_row` of 0 means that there is no header."""

    sheet: str | None = None
    header_row: int | None = None
    number_column: int | None = None


class Line(Frozen):
    """A parcel that a manifest announces. `number` is as it is written there, without separators."""

    row: int
    number: str
    attributes: dict[str, str]


class Preview(Frozen):
    """How a manifest is read. If it cannot be, `problem` says why, and `layout` has what could be worked out."""

    sheets: tuple[str, ...]
    layout: Layout
    top_rows: dict[int, list[str]]
    parcels: int
    notes: tuple[str, ...]
    problem: str | None


@dataclass(frozen=True, slots=True)
class Manifest:
    """`lines` are by the match key of their number. `notes` name the rows that were left out."""

    lines: dict[str, Line]
    notes: tuple[str, ...] = ()


def read_manifest(data: bytes, wanted: Layout | None = None) -> Manifest:
    """Read a manifest. What `wanted` leaves open is worked out.

    Raises:
        StationError: The file is no table, its column of numbers is not clear, or a number has lost digits.

    >>> manifest = read_manifest(b"Monday\\n\\nSupplier;TRACKING NO.\\nAcme;007123\\n")
    >>> [(line.row, line.number, line.attributes) for line in manifest.lines.values()]
    [(4, '007123', {'supplier': 'Acme'})]
    """
    wanted = wanted or Layout()
    sheet = _choose_sheet(read_sheets(data), wanted)
    return _read_lines(sheet, _work_out_layout(sheet, wanted))


def preview_manifest(data: bytes, wanted: Layout) -> Preview:
    """Raises `StationError` only if the file is no table at all."""
    sheets = [sheet for sheet in read_sheets(data) if sheet.rows]
    sheet, layout, manifest, problem = next(iter(sheets), Sheet({})), wanted, Manifest({}), None
    try:
        sheet = _choose_sheet(sheets, wanted)
        layout = _work_out_layout(sheet, wanted)
        manifest = _read_lines(sheet, layout)
    except StationError as error:
        problem = str(error)
    shown = [row for row in sheet.rows if row <= (layout.header_row or 0)][:TOP_ROWS]
    top_rows = islice(sheet.rows.items(), len(shown) + 6)
    return Preview(
        sheets=tuple(one.name for one in sheets if one.name),
        layout=layout,
        top_rows={row: [str(cell[:100]) for cell in cells[:MAX_COLUMNS]] for row, cells in top_rows},
        parcels=len(manifest.lines),
        notes=manifest.notes,
        problem=problem,
    )


def _choose_sheet(sheets: Sequence[Sheet], wanted: Layout) -> Sheet:
    filled = [sheet for sheet in sheets if sheet.rows and wanted.sheet in (None, sheet.name)]
    if not filled:
        raise StationError("The manifest is empty." if wanted.sheet is None else "The manifest has no such sheet.")
    likely = [sheet for sheet in filled if _named_columns(sheet)] or filled
    if len(likely) > 1:
        names = ", ".join(str(sheet.name) for sheet in likely)
        raise StationError(f"Several sheets could be the manifest: {names}. Choose one, as `sheet`.")
    return _as_a_list(likely[0])


def _as_a_list(sheet: Sheet) -> Sheet:
    """Numbers that were pasted side by side become a column."""
    cells = [cell for row in islice(sheet.rows.values(), TOP_ROWS) for cell in row if cell]
    is_one_line_or_column = len(sheet.rows) == 1 or len(cells) == min(len(sheet.rows), TOP_ROWS)
    if sheet.name or not is_one_line_or_column or any(_ROUNDED.search(",".join(row)) for row in sheet.rows.values()):
        return sheet
    numbers = [part for row in sheet.rows.values() for cell in row if cell for part in _side_by_side(cell)]
    if len(numbers) == len(sheet.rows) or not all(map(_could_be_a_number, numbers[-TOP_ROWS:])):
        return sheet
    return Sheet({place: [number] for place, number in enumerate(numbers, start=1)})


def _side_by_side(cell: str) -> list[str]:
    """Short groups are the parts of one number, as a label prints it."""
    parts = re.split(r"[\s,;]+", cell.strip(",;"))
    return parts if all(len(part) >= 8 and _could_be_a_number(part) for part in parts) else [cell]


def _work_out_layout(sheet: Sheet, wanted: Layout) -> Layout:
    named = _named_columns(sheet, wanted.header_row)
    header_row = wanted.header_row
    if header_row is None:
        header_row = named[0][0] if named else _guess_header_row(sheet)
    if wanted.number_column:
        return Layout(sheet=sheet.name, header_row=header_row, number_column=wanted.number_column)
    columns = [column for row, column in named if row == header_row] or _likeliest_columns(sheet, header_row)
    return Layout(sheet=sheet.name, header_row=header_row, number_column=columns[0] if len(columns) == 1 else None)


def _named_columns(sheet: Sheet, only_row: int | None = None) -> list[tuple[int, int]]:
    """The row and column of each cell that best reads as the header of the numbers."""
    words = {
        (row, column): "".join(filter(str.isalpha, folded(cell).replace("#", "no")))
        for row, cells in islice(sheet.rows.items(), TOP_ROWS)
        for column, cell in enumerate(cells, start=1)
        if only_row in (None, row) and not any(map(_is_a_long_number, cells))
    }
    for header in _HEADERS:
        if named := [place for place, word in words.items() if header.fullmatch(word)]:
            return named
    return []


def _guess_header_row(sheet: Sheet) -> int:
    """The last row above the data. The data begins at a row that has a number and is about as wide as the rest."""
    top = list(islice(sheet.rows.items(), TOP_ROWS))
    widths = sorted(sum(map(bool, cells)) for _, cells in top)
    looks_right = (
        _is_a_long_number if any(_is_a_long_number(cell) for _, row in top for cell in row) else _could_be_a_number
    )
    header_row = 0
    for row, cells in top:
        if any(map(looks_right, cells)) and 2 * sum(map(bool, cells)) > widths[len(widths) // 2]:
            return header_row
        header_row = row
    return 0


def _likeliest_columns(sheet: Sheet, header_row: int) -> list[int]:
    rows = list(islice((cells for row, cells in sheet.rows.items() if row > header_row), TOP_ROWS))
    width = min(max(map(len, rows), default=0), MAX_COLUMNS)
    for looks_right in (_has_a_carriers_format, _is_a_long_number, _could_be_a_number):
        counts = {
            column: len({cell for cells in rows if looks_right(cell := _cell(cells, column))})
            for column in range(1, width + 1)
        }
        if columns := [column for column, count in counts.items() if 2 * count > len(rows)]:
            return columns
    return [1] if width == 1 else []


def _could_be_a_number(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not _WORDS.search(cell) and not _DATE.fullmatch(cell)


def _is_a_long_number(cell: str) -> bool:
    return len(cell) >= 8 and sum(map(str.isdigit, cell)) >= 4 and _could_be_a_number(cell)


def _has_a_carriers_format(cell: str) -> bool:
    return len(cell) < 100 and (carrier_number(cell) is not None or _ROUNDED.fullmatch(cell) is not None)


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column - 1] if column <= len(cells) else ""


def _read_lines(sheet: Sheet, layout: Layout) -> Manifest:
    column, header_row = layout.number_column, layout.header_row or 0
    if column is None:
        raise StationError(
            'It is not clear which column has the tracking numbers. Choose it, or name it "tracking number".',
            "column_needed",
        )
    if len(sheet.rows) > MAX_LINES + TOP_ROWS:
        raise StationError(f"A manifest has at most {MAX_LINES:,} rows.")
    header = sheet.rows.get(header_row, [])
    names = _attribute_names(header, column)
    lines: dict[str, Line] = {}
    notes = []
    for row, cells in sheet.rows.items():
        if row <= header_row or cells == header:
            continue
        if max(map(len, cells)) > MAX_CELL or any("\0" in cell for cell in cells):
            raise StationError(f"Row {row} has a cell of over {MAX_CELL:,} characters, or one that is not text.")
        if _SUMS.fullmatch(next(filter(None, cells))) and not _is_a_long_number(_cell(cells, column)):
            continue
        tracking = _number_in(sheet, row, column)
        if tracking is None:
            notes.append(f"Row {row} has no tracking number, and was left out.")
            continue
        number = plain_text(tracking.raw)
        attributes = {name: str(value) for place, name in names.items() if (value := _cell(cells, place))}
        first = lines.setdefault(match_key(tracking.number), Line(row=row, number=number, attributes=attributes))
        if first.row != row:
            notes.append(f"Row {row} repeats {number}, which counts once.")
            _merge(first.attributes, attributes)
    if not lines:
        raise StationError("The manifest has no tracking numbers.")
    more = [f"{len(notes) - MAX_NOTES:,} more rows were left out."] if len(notes) > MAX_NOTES else []
    return Manifest(lines, (*notes[:MAX_NOTES], *more))


def _attribute_names(header: Sequence[str], number_column: int) -> dict[int, str]:
    names: dict[int, str] = {}
    for column, cell in enumerate(header, start=1):
        if cell and column != number_column:
            name = folded(cell.replace("\0", ""))[:200]
            names[column] = f"{name} ({column})" if name in names.values() else name
    if len(names) > MAX_COLUMNS:
        raise StationError(f"A manifest has at most {MAX_COLUMNS} columns beside its tracking numbers.")
    return names


def _merge(attributes: dict[str, str], more: dict[str, str]) -> None:
    """A manifest can have a row for each item in a parcel. Every value is kept, because the policy may look for it."""
    for name, value in more.items():
        values = attributes.setdefault(name, value).split(SEVERAL)
        if value not in values and len(attributes[name]) < MAX_CELL:
            attributes[name] += SEVERAL + value


def _number_in(sheet: Sheet, row: int, column: int) -> Tracking | None:
    cells = sheet.rows[row]
    cell = _cell(cells, column)
    split_at_its_comma = len(cell) == 1 and _ROUNDED.fullmatch(f"{cell},{_cell(cells, column + 1)}")
    if rounded := split_at_its_comma or _ROUNDED.fullmatch(cell):
        raise StationError(
            f"Row {row}: a spreadsheet has rounded the number to {rounded[0]}, and its last digits are lost. "
            "Export the manifest again from its source, with that column as text.",
            "rounded_number",
            row=row,
        )
    if isinstance(cell, Numeric) and len(cell) < sheet.padded_to:
        raise StationError(
            f"Row {row}: {cell} is stored as a number, and the workbook may show it with leading zeros. "
            "Save the sheet as CSV, which keeps them.",
            row=row,
        )
    if _WORDS.search(cell):
        return None
    whole = _WITH_ZERO_DECIMALS.fullmatch(cell)
    try:
        return parse_tracking(whole[1] if whole else str(cell))
    except StationError as error:
        raise StationError(f"Row {row}: {error}", row=row) from error

"""Small CSV tables, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from parcelscope.datasets.files import DatasetError, read_text

GROUPS_FILE = "groups.csv"
_FORMULA = (
    "=",
    "+",
    "-",
    "@",
    "\t",
    "\r",
)  # a spreadsheet runs a cell that starts so, unless after an apostrophe


def read_columns(table: Path, first: str, second: str) -> list[tuple[str, str]]:
    """The rows that fill both columns. The heading row, which may lie below a title, also shows the separator."""
    text = read_text(table)
    for separator in ",;\t|":
        try:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows = [[_unquoted(cell.strip()) for cell in row] for row in reader]
        except csv.Error as error:
            raise DatasetError(table, f"is not valid CSV: {error}") from error
        for start, row in enumerate(rows):
            headings = [cell.lower() for cell in row]
            if headings.count(first) == headings.count(second) == 1:
                cells = (dict(zip(headings, row, strict=False)) for row in rows[start + 1 :])
                return [(row[first], row[second]) for row in cells if row.get(first) and row.get(second)]
    raise DatasetError(table, f"needs a heading row with one column '{first}' and one column '{second}'")


def write_groups(table: Path, rows: Iterable[tuple[str, str]]) -> None:
    quoted = ([f"'{cell}" if cell.startswith(_FORMULA) else cell for cell in row] for row in rows)
    with table.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows([("file", "group"), *quoted])


def _unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell

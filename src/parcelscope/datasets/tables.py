"""Small CSV tables, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

from parcelscope.datasets.files import DatasetError, read_text
from parcelscope.spelling import folded
from parcelscope.spreadsheets import escape_formula, unescape_formula

GROUPS_FILE = "groups.csv"
SEPARATORS = ",;\t|"


def read_table(table: Path, *required: str) -> list[dict[str, str]] | None:
    """Return the rows below the heading row, each as {heading: cell}, or None if no row has the `required` headings.

    The heading row may lie below a title, and it decides which separator is used. The `required` headings are given in
    lower case and match any letter case. Other headings are kept as written.
    """
    text = read_text(table)
    for separator in SEPARATORS:
        try:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows = [[unescape_formula(cell.strip()) for cell in row] for row in reader]
        except csv.Error as error:
            raise DatasetError(table, f"is not valid CSV: {error}") from error
        for number, row in enumerate(rows):
            headings = [folded(cell) if folded(cell) in required else cell for cell in row]
            if all(headings.count(heading) == 1 for heading in required):
                return [_by_heading(headings, cells) for cells in rows[number + 1 :]]
    return None


def read_columns(table: Path, first: str, second: str) -> list[tuple[str, str]]:
    """Return the cells of two columns, for each row that fills both. Raise `DatasetError` if a column is missing."""
    rows = read_table(table, first, second)
    if rows is None:
        raise DatasetError(table, f"needs a heading row with one column '{first}' and one column '{second}'")
    return [(row[first], row[second]) for row in rows if row[first] and row[second]]


def write_groups(table: Path, rows: Iterable[tuple[str, str]]) -> None:
    """Write (file, group) `rows` under their headings."""
    with table.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "group"))
        writer.writerows(map(escape_formula, row) for row in rows)


def _by_heading(headings: list[str], cells: list[str]) -> dict[str, str]:
    return {heading: cell for heading, cell in zip_longest(headings, cells, fillvalue="") if heading}

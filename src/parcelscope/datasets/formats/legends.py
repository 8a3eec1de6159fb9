"""The files that say which class a label map's values stand for."""

import re
from pathlib import Path

from parcelscope.datasets.files import DatasetError, blaming, read_lines, walk, with_name
from parcelscope.datasets.tables import read_columns

Value = int | tuple[int, ...] | str  # a grey level or palette index, a colour, or a brush's class
BACKGROUND = "background"
_NAMES = ("labelmap.txt", "_classes.csv", "classes.txt")


def find_legend(folder: Path) -> Path | None:
    """In the folder of the maps, or beside it."""
    return next(iter(with_name([*walk(folder), *sorted(folder.absolute().parent.glob("*"))], *_NAMES)), None)


def read_legend(path: Path) -> dict[Value, str]:
    """Roboflow's table, CVAT's `name:r,g,b::`, or a name a line. Lines count from the value 0."""
    with blaming(path):
        legend = _from_table(path) if path.suffix.lower() == ".csv" else _from_lines(path)
    return {value: BACKGROUND if name.strip("_").lower() == BACKGROUND else name for value, name in legend.items()}


def _from_table(path: Path) -> dict[Value, str]:
    rows = read_columns(path, "pixel value", "class")
    if wrong := [value for value, _ in rows if not value.isdecimal()]:
        raise DatasetError(path, f"a pixel value is a whole number, not {wrong[0]!r}")
    return {int(value): name for value, name in rows}


def _from_lines(path: Path) -> dict[Value, str]:
    legend: dict[Value, str] = {}
    for number, (place, line) in enumerate(read_lines(path)):
        legend[number] = line
        if path.name.lower() == "labelmap.txt":
            if not (row := re.fullmatch(r"([^:]+)(?::(?:(\d+), *(\d+), *(\d+))?(?::.*)?)?", line)):
                raise DatasetError(path, f"a row is name:red,green,blue::, not {line!r}", place)
            legend[number] = row[1]
            if row[2]:
                colour = tuple(map(int, row.groups()[1:]))
                legend.setdefault(colour, row[1])
                if len(set(colour)) == 1:  # a map whose colours are all grey is read as grey levels
                    legend.setdefault(colour[0], row[1])
    return legend

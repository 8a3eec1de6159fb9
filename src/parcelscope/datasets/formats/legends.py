"""Legends: the files that say which class each value of a label map stands for."""

import re
from pathlib import Path

from parcelscope.datasets.files import DatasetError, blaming, read_lines, walk, with_name
from parcelscope.datasets.tables import read_columns

Value = int | tuple[int, ...] | str  # a grey level or palette index, a colour, or the class in a brush file's name
Legend = dict[Value, str]

BACKGROUND = "background"
IGNORED = "ignored"  # the class of the crowd that holds pixels which count in no figure
LABELME_BACKGROUND, LABELME_IGNORE = "_background_", "__ignore__"

_FILE_NAMES = ("labelmap.txt", "_classes.csv", "classes.txt", "class_names.txt", "label_names.txt", "labels.txt")
_CVAT_ROW = re.compile(r"([^:]+)(?::(?: *(\d+) *, *(\d+) *, *(\d+) *)?(?::.*)?)?")  # name:red,green,blue:parts:actions


def find_legends(folder: Path) -> list[Path]:
    """Return the legends at any depth in `folder`. If it has none, return those that lie beside it."""
    found = with_name(walk(folder), *_FILE_NAMES) or with_name(folder.absolute().parent.glob("*"), *_FILE_NAMES)
    return sorted(found, key=lambda path: _FILE_NAMES.index(path.name.lower()))


def nearest_legend(label_map: Path, legends: list[Path]) -> Path | None:
    """Return the legend in the closest folder above a map, or else any. Each folder may number classes its own way."""
    above = [legend for legend in legends if label_map.is_relative_to(legend.parent)]
    if above:
        return max(above, key=lambda legend: len(legend.parts))
    return legends[0] if legends else None


def read_legend(path: Path) -> Legend:
    """Read Roboflow's table, CVAT's labelmap.txt, or one name on each line, where the first line is the value 0."""
    with blaming(path):
        legend = _from_table(path) if path.suffix.lower() == ".csv" else _from_lines(path)
    return {value: BACKGROUND if name.strip("_").lower() == BACKGROUND else name for value, name in legend.items()}


def _from_table(path: Path) -> Legend:
    rows = read_columns(path, "pixel value", "class")
    if wrong := [value for value, _ in rows if not re.fullmatch(r"\d+([.,]0+)?", value)]:
        raise DatasetError(path, f"a pixel value is a whole number, not {wrong[0]!r}")
    return {int(re.split("[.,]", value)[0]): name for value, name in rows}


def _from_lines(path: Path) -> Legend:
    lines = read_lines(path)
    if lines and lines[0][1] == LABELME_IGNORE:  # LabelMe gives this line the value -1, so the next one is 0
        del lines[0]
    if path.name.lower() != "labelmap.txt":
        return {number: name for number, (_, name) in enumerate(lines)}

    legend: Legend = {}
    has_colours = any(":" in line for _, line in lines)  # then a line with none, such as a title, is no class
    for number, (place, line) in enumerate(lines):
        row = _CVAT_ROW.fullmatch(line)
        if not row or (has_colours and ":" not in line):
            raise DatasetError(path, f"a row is name:red,green,blue::, not {line!r}", place)
        name, *channels = row.groups()
        legend[number] = name
        if all(channels):
            colour = tuple(map(int, channels))
            legend.setdefault(colour, name)
            if len(set(colour)) == 1:  # a map whose colours are all grey is read as grey levels
                legend.setdefault(colour[0], name)
    return legend

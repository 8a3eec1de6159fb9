"""The files that say which class a label map's values stand for."""

import re
from pathlib import Path

from parcelscope.datasets.files import DatasetError, blaming, read_lines

LEGENDS = ("labelmap.txt", "_classes.csv", "classes.txt")
Value = int | tuple[int, ...] | str  # a grey level or palette index, a colour, or a brush's class


def read_legend(path: Path) -> dict[Value, str]:
    """CVAT's `name:r,g,b::`, Roboflow's `value, name`, or a name a line, from value 0."""
    legend: dict[Value, str] = {}
    for number, (place, line) in enumerate(read_lines(path)):
        if path.suffix == ".csv":
            if row := re.fullmatch(r'"?(\d+)"?\s*[,;\t]\s*"?(.+?)"?', line):
                legend[int(row[1])] = row[2]
            elif legend:
                raise DatasetError(path, f"a row is a pixel value and a class, not {line!r}", place)
            continue
        name, _, rest = line.partition(":") if path.name == "labelmap.txt" else (line, "", "")
        legend[number] = name
        if colour := rest.partition(":")[0]:
            with blaming(path, place):
                legend[tuple(map(int, colour.split(",")))] = name
    return {value: "background" if name.strip("_").lower() == "background" else name for value, name in legend.items()}

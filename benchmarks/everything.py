"""Each feature beside the plain inspection, small and at ten times the size, as whole processes. Linux only.

    python benchmarks/everything.py PHOTOS WORK [--only WORD] [--scale 0.1]

PHOTOS holds labels.json and a folder for each set; WORK keeps the JPEGs that are made from them. `synth` needs the
train extra. station.py times the API, and evaluate.py `evaluate`.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from itertools import cycle
from math import ceil
from pathlib import Path
from typing import NamedTuple

from timing import Command, Cost, hardware, jpeg_folder, table, whole_process

PARCELSCOPE = [sys.executable, "-c", "from parcelscope.cli import main; main()"]
BARCODES = """import pathlib, sys
from parcelscope.photo import read_photo
from parcelscope.station.parcels.identity import read_identity
for path in pathlib.Path(sys.argv[1]).iterdir(): read_identity([read_photo(path)])"""
DIFFERENT_PHOTOS = 6


class Feature(NamedTuple):
    """`command` takes a size and an empty folder, and prepares its input there."""

    title: str
    small: int
    command: Callable[[int, Path], Command]
    status: int = 0


def features(photos: Path, work: Path) -> list[Feature]:
    def linked(count: int, folder: Path, megapixels: float, parcels: int = 1) -> Path:
        originals = sorted(jpeg_folder(photos, work, megapixels, DIFFERENT_PHOTOS, parcels).iterdir())
        (folder / "in").mkdir()
        for number, path in zip(range(count), cycle(originals)):
            (folder / "in" / f"{number}.jpg").symlink_to(path)
        return folder / "in"

    def inspect(megapixels: float, *options: str, out: bool = False) -> Callable[[int, Path], Command]:
        return lambda count, folder: [
            *(*PARCELSCOPE, "inspect", linked(count, folder, megapixels), "--json", *options),
            *(["--out", folder / "out"] if out else []),
        ]

    def crowded(parcels: int, folder: Path) -> Command:
        return [*PARCELSCOPE, "inspect", linked(DIFFERENT_PHOTOS, folder, 12, parcels), "--json"]

    def barcodes(count: int, folder: Path) -> Command:
        return [sys.executable, "-c", BARCODES, linked(count, folder, 12)]

    def refused(count: int, folder: Path) -> Command:
        for number in range(count):
            (folder / f"{number}.jpg").touch()
        return [*PARCELSCOPE, "inspect", folder, "--json"]

    return [
        Feature("`inspect --json`, photos of 2 megapixels", 15, inspect(2)),
        Feature(f"Crowded: parcels in each of {DIFFERENT_PHOTOS} photos of 12 megapixels", 2, crowded),
        Feature("`--out`, photos of 2 megapixels", 5, inspect(2, out=True)),
        Feature("`--out`, photos of 12 megapixels", 3, inspect(12, out=True)),
        Feature("`--out --pdf`, photos of 2 megapixels", 3, inspect(2, "--pdf", out=True)),
        Feature("Barcodes, photos of 12 megapixels", 3, barcodes),
        Feature("`synth`, pictures", 2, lambda count, folder: [*PARCELSCOPE, "synth", folder, f"--count={count}"]),
        Feature("A long folder: empty files, each refused", 10_000, refused, status=1),
    ]


def measure(feature: Feature, size: int, work: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        return whole_process(feature.command(size, Path(folder)), feature.status)


def row(feature: Feature, size: int, work: Path) -> list[str]:
    print(feature.title, file=sys.stderr)
    measure(feature, 1, work)  # uncounted: it fills the caches of bytecode and of the model
    small, large = measure(feature, size, work), measure(feature, 10 * size, work)
    return [
        feature.title,
        f"{size:,} and {10 * size:,}",
        f"{small.seconds:.1f} and {large.seconds:.1f}",
        f"{1000 * (large.seconds - small.seconds) / (9 * size):.1f}",
        f"{small.megabytes:.0f} and {large.megabytes:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", default="", help="the features with this in their title")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each size")
    options = parser.parse_args()
    (work := options.work.resolve()).mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(work / "bytecode"))

    chosen = [one for one in features(options.photos, work) if options.only.lower() in one.title.lower()]
    rows = [row(feature, ceil(feature.small * options.scale), work) for feature in chosen]
    print(table(["Feature", "Sizes", "Seconds", "Each one more, ms", "Peak, MB"], *rows))
    print(f"\nOn {hardware()}; one run each. Seconds include starting, which the next column takes out.")


if __name__ == "__main__":
    main()

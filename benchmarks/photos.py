"""A folder of JPEGs of a set size, made from labelled real photos of one parcel.

    python benchmarks/photos.py PHOTOS OUT MEGAPIXELS [--count N] [--parcels N]

It is a program of its own because it takes much memory, which a benchmark's children would seem to have used.
"""

import argparse
import json
import random
from collections.abc import Sequence
from itertools import cycle, islice
from math import ceil, prod
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

NOISE, QUALITY = 3.5, 88  # 12 megapixels then take 2 to 3 MB, as a phone's do
TILE = (640, 480)


def of_one_parcel(photos: Path) -> list[Path]:
    """All that are labelled with exactly one parcel, shuffled so that the first few are a fair sample."""
    labels = [
        label for label in json.loads((photos / "labels.json").read_text()) if len(label.get("parcels") or ()) == 1
    ]
    random.Random(0).shuffle(labels)
    return [photos / label["set"] / "images" / label["name"] for label in labels]


def upright(path: Path) -> Image.Image:
    with Image.open(path) as stored:
        return ImageOps.exif_transpose(stored).convert("RGB")


def tiled(images: Sequence[Image.Image]) -> Image.Image:
    across = ceil(len(images) ** 0.5)
    sheet = Image.new("RGB", (across * TILE[0], ceil(len(images) / across) * TILE[1]))
    for number, image in enumerate(images):
        sheet.paste(ImageOps.pad(image, TILE, color="grey"), (number % across * TILE[0], number // across * TILE[1]))
    return sheet


def resized(image: Image.Image, pixels: float, noise: np.random.Generator) -> Image.Image:
    """An enlargement is too smooth to cost what a photo does to decode, so it gets a sensor's noise."""
    image = ImageOps.scale(image, scale := (pixels / prod(image.size)) ** 0.5)
    if scale <= 1:
        return image
    grain = (NOISE * noise.standard_normal((image.height, image.width, 1), np.float32)).round().astype(np.int16)
    return Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("megapixels", type=float)
    parser.add_argument("--count", type=int, help="without it, each photo once")
    parser.add_argument("--parcels", type=int, default=1, help="this many photos are tiled into each")
    options = parser.parse_args()
    if not (paths := of_one_parcel(options.photos)):
        parser.error(f"{options.photos} has no photos of one parcel")
    pixels, sources, noise = options.megapixels * 1e6, map(upright, cycle(paths)), np.random.default_rng(0)

    (draft := options.out.with_name(f"{options.out.name}.draft")).mkdir(parents=True, exist_ok=True)
    for number in range(options.count or len(paths)):
        image = tiled(list(islice(sources, options.parcels))) if options.parcels > 1 else next(sources)
        resized(image, pixels, noise).save(draft / f"{number:04}.jpg", quality=QUALITY)
    draft.rename(options.out)


if __name__ == "__main__":
    main()

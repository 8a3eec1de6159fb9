"""Folders of JPEGs of a set size, made from labelled real photos. Run in a process of its own: it takes much memory.

python benchmarks/photos.py PHOTOS OUT MEGAPIXELS COUNT [--parcels MIN MAX] [--originals DIR]
"""

import argparse
import json
import shutil
from itertools import chain, cycle, islice, zip_longest
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

NOISE, QUALITY = 3.5, 88  # 12 megapixels then take 2 to 3 MB, as a phone's do
NEAR = 0.05


def chosen(photos: Path, parcels: range) -> list[Path]:
    """Those with that many parcels, an intact one and another in turn, so that any few have both kinds."""
    labels = json.loads((photos / "labels.json").read_text())
    intact, others = [], []
    for label in sorted(labels, key=lambda label: label["condition"] == "unknown"):
        if len(label.get("parcels") or ()) in parcels:
            path = photos / label["set"] / "images" / label["name"]
            (intact if label["condition"] == "intact" else others).append(path)
    return [path for path in chain(*zip_longest(others, intact)) if path]


def megapixels_of(path: Path) -> float:
    with Image.open(path) as image:
        return image.width * image.height / 1e6


def resized(path: Path, megapixels: float, noise: np.random.Generator) -> Image.Image:
    """An enlargement is too smooth to cost what a photo does to decode, so it gets a sensor's noise."""
    scale = (megapixels / megapixels_of(path)) ** 0.5
    with Image.open(path) as stored:
        image = ImageOps.scale(ImageOps.exif_transpose(stored).convert("RGB"), scale)
    if scale <= 1:
        return image
    grain = (NOISE * noise.standard_normal((image.height, image.width, 1), np.float32)).round().astype(np.int16)
    return Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("megapixels", type=float)
    parser.add_argument("count", type=int)
    parser.add_argument("--parcels", type=int, nargs=2, default=(1, 1))
    parser.add_argument("--originals", type=Path, help="its JPEGs of about this size are used as they are")
    options = parser.parse_args()
    sources = chosen(options.photos, range(options.parcels[0], options.parcels[1] + 1))
    if not sources:
        parser.error(f"no photo of {options.photos} has {options.parcels[0]} to {options.parcels[1]} parcels")
    offered = sorted(options.originals.glob("*.jpg")) if options.originals else []
    originals = [path for path in offered if abs(megapixels_of(path) / options.megapixels - 1) < NEAR]

    (draft := options.out.with_name(f"{options.out.name}.draft")).mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0)
    for number, path in enumerate(islice(chain(originals, cycle(sources)), options.count)):
        if path in originals:
            shutil.copyfile(path, draft / f"{number:04}.jpg")
        else:
            resized(path, options.megapixels, noise).save(draft / f"{number:04}.jpg", quality=QUALITY)
    draft.rename(options.out)


if __name__ == "__main__":
    main()

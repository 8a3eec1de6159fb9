"""Make videos of belts with exact truth, from the parcels in a folder that `parcelscope synth` wrote.

Each NAME.mp4 has a NAME.json, which lists each parcel's condition and when it is in the middle of the belt.
live.mp4 is for camera.py, and also says when each parcel has gone.
sample.mp4 is the short clip that `parcelscope demo` shows.
"""

import argparse
import json
import random
import sys
from itertools import product
from pathlib import Path

import numpy as np
import zxingcpp
from PIL import Image, ImageFilter, ImageOps

from parcelscope.geometry import Mask

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from belts import FPS, Rider, film, steady, write_video

SIZE, LIVE_SIZE, SAMPLE_SIZE = (1280, 720), (1920, 1080), (960, 540)
SPEEDS = {"slow": 0.008, "fast": 0.04}  # frame widths a frame: a parcel crosses in five seconds, or in one
GAPS = (0.0, 0.02, 0.1, 0.3)  # frame widths between one parcel and the next


def cut_outs(renders: Path) -> dict[str, list[Image.Image]]:
    """The intact and the severely damaged parcels that a render shows alone, whole and large."""
    found = {"intact": [], "severe": []}
    for path in sorted((renders / "parts").glob("*.json"))[:600]:
        part = json.loads(path.read_text())
        if len(part["parcels"]) != 1:
            continue
        parcel, *damage = part["parcels"][0]
        left, top, width, height = parcel["bbox"]
        whole = min(left, top) > 0 and max(left + width, top + height) < part["image"]["width"]
        if whole and min(width, height) >= 170 and (not damage or parcel["severity"] == "severe"):
            sprite = Image.open(renders / part["image"]["file_name"])
            mask = Image.fromarray(Mask.from_rle(parcel["segmentation"]).to_array()).convert("L")
            sprite.putalpha(mask.filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(0.8)))
            found["severe" if damage else "intact"].append(sprite.crop(mask.getbbox()))
    return found


def make(path: Path, parcels: list[tuple[str, Image.Image]], speed: float, size: tuple[int, int], **view) -> None:
    rng, riders, place = random.Random(path.name), [], -0.6 if view.get("from_side") else -0.1
    for _, sprite in parcels:
        side = round(size[0] * rng.uniform(0.2, 0.3))
        sprite = ImageOps.contain(sprite, (side, side))
        length = sprite.width / size[0]
        riders.append(Rider(sprite, place - length / 2, rng.uniform(0.4, 0.6)))
        place -= length + rng.choice(GAPS)
    travel = steady(1.4 - place, speed)
    write_video(path, film(riders, travel, size, **view), crf=24, preset="veryfast")

    def reaches(place: float, rider: Rider) -> float:
        return round(((place - rider.start) / speed - 1) / FPS, 2)

    truth = [
        {
            "condition": condition,
            "mid_frame_seconds": reaches(0.5, rider),
            "gone_seconds": reaches(1 + rider.sprite.width / size[0] / 2, rider),
        }
        for (condition, _), rider in zip(parcels, riders, strict=True)
    ]
    path.with_suffix(".json").write_text(json.dumps(truth))


def labelled(sprite: Image.Image, number: str) -> Image.Image:
    code = Image.fromarray(np.asarray(zxingcpp.create_barcode(number, zxingcpp.BarcodeFormat.QRCode).to_image()))
    side = sprite.width * 3 // 10
    sprite = sprite.copy()
    sprite.paste(
        code.resize((side, side), Image.Resampling.NEAREST), (sprite.width // 2, sprite.height // 2 - side // 2)
    )
    return sprite


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("renders", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--parcels", type=int, default=12, help="on each belt; a third are severely damaged")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    sprites, rng = cut_outs(options.renders), random.Random(0)

    conditions = ["severe" if number % 3 == 1 else "intact" for number in range(options.parcels)]
    for view, pace in product(("overhead", "side"), SPEEDS):
        parcels = [(condition, rng.choice(sprites[condition])) for condition in conditions]
        make(options.out / f"{view}-{pace}.mp4", parcels, SPEEDS[pace], SIZE, from_side=view == "side", patterned=True)

    make(options.out / "live.mp4", parcels, 0.016, LIVE_SIZE, patterned=True)

    first, second = (labelled(sprite, f"DEMO-BELT-{n}") for n, sprite in enumerate(sprites["intact"][:2], start=1))
    sample = [("intact", first), ("severe", sprites["severe"][0]), ("intact", second)]
    make(options.out / "sample.mp4", sample, 0.018, SAMPLE_SIZE, patterned=True)


if __name__ == "__main__":
    main()

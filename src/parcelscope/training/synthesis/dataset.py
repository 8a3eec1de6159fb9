"""A folder of renders with COCO labels, made on all cores and safe to stop and start again."""

import json
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from parcelscope.geometry import Mask
from parcelscope.perception.outputs import KINDS
from parcelscope.training.labels import SEVERE, severity
from parcelscope.training.resuming import claim

from .arrangements import SUBJECTS, Subject
from .assets import Assets
from .noise import Array
from .render import render
from .trace import LIGHT_STEP

CLASSES = ("parcel", *KINDS)
NO_ASSETS = Assets()


def synthesise(
    out: Path,
    count: int,
    *,
    seed: int = 0,
    side: int = 384,
    assets: Assets = NO_ASSETS,
    subjects: Sequence[Subject] = SUBJECTS,
) -> Iterator[int]:
    """Make `out` hold at least `count` renders and their annotations.json. Yields how many are done so far."""
    if side % LIGHT_STEP or not 32 <= side <= 4096:
        raise ValueError(f"the picture's side must be a multiple of {LIGHT_STEP} from 32 to 4096, not {side}")
    claim(out, {"seed": seed, "side": side, "assets": assets.fingerprint})
    for name in ("images", "parts"):
        (out / name).mkdir(exist_ok=True)
    missing = [index for index in range(count) if not (_part(out, index).exists() and (out / _name(index)).exists())]
    yield count - len(missing)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=_use_one_core) as pool:
        for done, _ in enumerate(pool.map(partial(_write, out, seed, assets, side, subjects), missing), 1):
            yield count - len(missing) + done
    _gather(out)


def _use_one_core() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _name(index: int) -> str:
    return f"images/{index:06}.jpg"


def _part(out: Path, index: int) -> Path:
    return out / "parts" / f"{index:06}.json"


def _write(out: Path, seed: int, assets: Assets, side: int, subjects: Sequence[Subject], index: int) -> None:
    picture, name = render(seed, index, assets, side, subjects), _name(index)
    Image.fromarray(picture.pixels).save(out / name, quality=95, subsampling=0)
    parcels = []
    for number in np.unique(picture.parcels[picture.parcels > 0]):
        surface = picture.parcels == number
        marks = picture.marks * surface
        damage = [
            _annotation(marks == code, int(code % SEVERE), "severe" if code > SEVERE else "minor")
            for code in np.unique(marks[marks > 0])
        ]
        parcel = _annotation(surface, 0, severity(marks[surface])) | {"packaging": picture.packaging[number]}
        parcels.append([parcel, *damage])
    # The part is what says that a render is done, so it appears last and whole.
    draft = _part(out, index).with_suffix(".tmp")
    image = {"id": index + 1, "file_name": name, "width": side, "height": side}
    draft.write_text(json.dumps({"image": image, "parcels": parcels}))
    draft.replace(_part(out, index))


def _annotation(pixels: Array, category: int, condition: str | None) -> dict[str, Any]:
    mask = Mask.from_array(pixels)
    shape = {"segmentation": mask.rle, "bbox": cv2.boundingRect(pixels.view(np.uint8)), "area": mask.area}
    return {"category_id": category + 1, **shape, "iscrowd": 0, "severity": condition}


def _gather(out: Path) -> None:
    images = []
    annotations: list[dict[str, Any]] = []
    for path in sorted((out / "parts").glob("*.json")):
        part = json.loads(path.read_text())
        images.append(part["image"])
        for parcel in part["parcels"]:
            first = len(annotations) + 1
            owner = {"image_id": part["image"]["id"], "parcel_id": first}
            annotations += [{"id": number, **owner, **shape} for number, shape in enumerate(parcel, first)]
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    info = {"description": "Parcels rendered by parcelscope"}
    labels = {"info": info, "images": images, "annotations": annotations, "categories": categories}
    (out / "annotations.json").write_text(json.dumps(labels))

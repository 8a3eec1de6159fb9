"""Writing a data set as COCO or YOLO, with copies of its photos."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import yaml

from parcelscope.datasets.dataset import Dataset, ImageInfo
from parcelscope.datasets.files import PHOTO_SUFFIXES, blaming
from parcelscope.datasets.formats.coco import STANDARD_KEYS
from parcelscope.datasets.formats.coco_objects import coco_fields
from parcelscope.datasets.formats.polygons import one_polygon
from parcelscope.datasets.names import stem
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.tables import GROUPS_FILE, write_groups
from parcelscope.disk import require_empty
from parcelscope.geometry import Box

Format = Literal["coco", "yolo"]

_FORBIDDEN = re.compile(r'^\.|[\x00-\x1f\x7f-\x9f\ud800-\udfff<>:"|?*]')  # in file names, on some system


def write_dataset(dataset: Dataset, out: Path, format: Format) -> list[str]:
    """Write `dataset` and copies of its photos into `out`, a new or empty folder. Each split gets a subfolder.

    Returns:
        Notes on what the format could not hold.

    Raises:
        DatasetError: If `out` is not empty or cannot be written, or a mask is damaged.

    Example:
        >>> from parcelscope.datasets import read_dataset
        >>> write_dataset(read_dataset("export/"), Path("as-yolo"), "yolo")
        []
        >>> read_dataset("as-yolo").format
        'YOLO'
    """
    splits = sorted({image.split or "" for image in dataset.images})
    parts = {
        split: dataset.select([n for n, image in enumerate(dataset.images) if (image.split or "") == split])
        for split in splits
    }
    return write_parts(parts, out, format)


def write_parts(parts: Mapping[str, Dataset], out: Path, format: Format) -> list[str]:
    """Like `write_dataset`, but each of `parts` goes into the subfolder of its name."""
    lost: Counter[str] = Counter()
    samples = {split: list(part) for split, part in parts.items()}  # first, so that a damaged mask leaves no files
    with blaming(out):
        require_empty(out)
        for split, part in parts.items():
            folder, names = out / split, _file_names(part)
            (folder / "images").mkdir(parents=True)
            for name, image in zip(names, part.images, strict=True):
                if image.path:
                    shutil.copyfile(image.path, folder / "images" / name)
                lost["photos that were not found, so not copied"] += image.path is None
            instances = [sample.instances for sample in samples[split]]
            lost["boxes with no area, left out"] += len(part.objects) - sum(map(len, instances))
            if format == "coco":
                _write_coco(part, names, instances, folder)
            else:
                _write_yolo(part, names, instances, folder, lost)
        if format == "yolo" and parts:
            settings: dict[str, Any] = {split or "train": Path(split, "images").as_posix() for split in parts}
            settings["names"] = dict(enumerate(next(iter(parts.values())).classes))
            (out / "data.yaml").write_text(yaml.safe_dump(settings, allow_unicode=True), encoding="utf-8")
    return [f"{out}: {what}: {number}" for what, number in lost.items() if number]


def _file_names(dataset: Dataset) -> list[str]:
    """Return a safe file name for each photo. No two have the same stem, and none can lead outside the folder."""
    names, taken = list[str](), set[str]()
    for image in dataset.images:
        suffix = Path(image.name).suffix if Path(image.name).suffix.lower() in PHOTO_SUFFIXES else ""
        base = _FORBIDDEN.sub("_", stem(image.name)).encode()[:200].decode(errors="ignore")
        while base.casefold() in taken or not base:
            base += f"-{len(names)}"
        taken.add(base.casefold())
        names.append(base + suffix)
    return names


def _write_coco(dataset: Dataset, names: list[str], by_image: list[tuple[Instance, ...]], folder: Path) -> None:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, image, instances) in enumerate(zip(names, dataset.images, by_image, strict=True), start=1):
        entry = {"id": number, "file_name": f"images/{name}", "width": image.width, "height": image.height}
        images.append({**_extra(image.attributes), **entry, **({"group": image.group} if image.group else {})})
        for instance in instances:
            ids = {"id": len(annotations) + 1, "image_id": number}
            kind = {"category_id": dataset.classes.index(instance.label) + 1, "iscrowd": int(instance.crowd)}
            shape = {"area": instance.area, **coco_fields(instance)}
            annotations.append({**_extra(instance.attributes), **ids, **kind, **shape})
    file = {
        "info": {"labelling_policy": dataset.policy} if dataset.policy else {},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name} for number, name in enumerate(dataset.classes, start=1)],
    }
    (folder / "annotations.json").write_text(json.dumps(file), encoding="utf-8")


def _extra(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return attributes to write beside COCO's keys. If a name clashes with such a key, all are nested instead."""
    return attributes if STANDARD_KEYS.isdisjoint(attributes) else {"attributes": attributes}


def _write_yolo(
    dataset: Dataset, names: list[str], by_image: list[tuple[Instance, ...]], folder: Path, lost: Counter[str]
) -> None:
    (folder / "labels").mkdir()
    for name, image, instances in zip(names, dataset.images, by_image, strict=True):
        frame = Box(0, 0, image.width, image.height)
        inside = [replace(one, box=box) for one in instances if (box := one.box & frame)]
        rows = [_yolo_row(one, dataset.classes.index(one.label), image) for one in inside if not one.crowd]
        (folder / "labels" / f"{stem(name)}.txt").write_text("".join(rows), encoding="utf-8")
        lost["crowds, which YOLO cannot hold"] += len(inside) - len(rows)
        lost["boxes outside their photo, left out"] += len(instances) - len(inside)
        lost["attributes, which YOLO cannot hold"] += sum(len(one.attributes) for one in instances)
        lost["attributes, which YOLO cannot hold"] += len(image.attributes)
    if groups := [(name, image.group) for name, image in zip(names, dataset.images, strict=True) if image.group]:
        write_groups(folder / GROUPS_FILE, groups)


def _yolo_row(instance: Instance, number: int, image: ImageInfo) -> str:
    x, y, width, height = instance.xywh
    points = np.array([(x + width / 2, y + height / 2), (width, height)])
    if instance.mask and (extent := instance.mask.box):
        points = one_polygon(instance.mask, extent)
    values = (points / (image.width, image.height)).ravel().tolist()
    values += [] if instance.score is None else [instance.score]
    return f"{number} {' '.join(f'{value:.6f}' for value in values)}\n"

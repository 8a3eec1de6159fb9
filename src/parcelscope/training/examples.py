"""Labelled pictures from files. Each is read only when it is drawn."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from parcelscope.evidence import Packaging
from parcelscope.geometry import Mask

from .labels import UNKNOWN, Example, mark_code
from .synthesis.assets import picture
from .synthesis.noise import Array

Source = Callable[[], Example]


def renders(folder: Path) -> list[Source]:
    labels = json.loads((folder / "annotations.json").read_text())
    names, shapes = {category["id"]: category["name"] for category in labels["categories"]}, defaultdict(list)
    for shape in labels["annotations"]:
        shapes[shape["image_id"]].append((names[shape["category_id"]], shape))
    return [partial(_render, folder / image["file_name"], shapes[image["id"]]) for image in labels["images"]]


def _render(path: Path, shapes: list[tuple[str, dict[str, Any]]]) -> Example:
    example = without_parcels(picture(path))
    packaging: dict[int, Packaging] = {}
    for name, shape in shapes:
        where = Mask.from_rle(shape["segmentation"]).to_array()
        if name == "parcel":
            number = len(packaging) + 1
            example.parcels[where], packaging[number] = number, shape["packaging"]
        else:
            example.marks[where] = mark_code(name, severe=shape["severity"] == "severe")
    return replace(example, packaging=packaging)


def without_parcels(pixels: Array) -> Example:
    return Example(pixels, *np.zeros((2, *pixels.shape[:2]), np.uint8))


def empty_scene(path: Path) -> Example:
    """A photo or a light map in which there is no parcel."""
    pixels = picture(path)
    if pixels.dtype != np.uint8:
        pixels = (np.tanh(pixels[100:-60] / np.median(pixels) * 0.25) ** 0.45 * 255).astype(np.uint8)
    return without_parcels(pixels)


def boxed_cartons(path: Path, labels: Path, *, complete: bool) -> Example:
    """Sound cartons with YOLO boxes or polygons, which often cover one face only. `complete`: none is left out."""
    example = without_parcels(picture(path))
    outlines = []
    for row in labels.read_text().splitlines():
        values = np.array(row.split()[1:], float).reshape(-1, 2)
        corners = (
            values[0] + values[1] * [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]] if len(values) == 2 else values
        )
        outlines.append((corners * example.parcels.shape[::-1]).round().astype(np.int32))
    for number, outline in enumerate(sorted(outlines, key=cv2.contourArea, reverse=True)[: UNKNOWN - 1], 1):
        cv2.fillPoly(example.parcels, [outline], (number,))
    near = cv2.dilate(example.parcels, np.ones((31, 31), np.uint8)) > 0
    unknown = (example.parcels == 0) & (near | (not complete))
    example.parcels[unknown] = example.marks[unknown] = UNKNOWN
    return replace(example, outlined=False, packaging=dict.fromkeys(range(1, UNKNOWN), "carton"))


def wrecked_board(path: Path) -> Example:
    """Crushed and torn board on a pale ground, outlined by its colour."""
    pixels = picture(path)
    lab = cv2.cvtColor(cv2.GaussianBlur(pixels, (0, 0), 2), cv2.COLOR_RGB2LAB).astype("f4")
    ground = np.median(np.concatenate([lab[0], lab[-1], lab[:, 0], lab[:, -1]]), axis=0)
    differs = (np.linalg.norm((lab - ground) * [0.09, 1, 1], axis=-1) > 14).astype(np.uint8)
    outlines, _ = cv2.findContours(
        cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8)),
        cv2.RETR_EXTERNAL,
        cv2.CHAIN_APPROX_SIMPLE,
    )
    parcels = cv2.fillPoly(np.zeros_like(differs), [max(outlines, key=cv2.contourArea)], (1,))
    return Example(pixels, parcels, parcels * np.uint8(mark_code("crush", severe=True)), packaging={1: "carton"})


def sound_board(path: Path) -> Example:
    """A close-up that is all sound board."""
    pixels = picture(path)
    everywhere = np.ones(pixels.shape[:2], np.uint8)
    return Example(pixels, everywhere, np.zeros_like(everywhere), packaging={1: "carton"})

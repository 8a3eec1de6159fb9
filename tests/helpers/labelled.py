"""Small labelled data sets, made in memory or on disk."""

import json
from pathlib import Path

import numpy as np
from fakes import HEIGHT, WIDTH, filled
from PIL import Image

from parcelscope.datasets import Dataset, ImageInfo, Instance, Sample
from parcelscope.geometry import Box

SHARED = Path(__file__).parents[3] / "shared"


def thing(box, score=None, label="parcel", masked=False, **more):
    return Instance(label, Box(*box), filled(Box(*box)) if masked else None, score, **more)


def dataset(*photos, classes=("parcel",), groups=None):
    """Each of `photos` is a list of instances."""
    images = [ImageInfo(f"{n}.jpg", WIDTH, HEIGHT, group=groups and groups[n]) for n in range(len(photos))]
    return Dataset.of(Path("made"), "COCO", map(Sample, images, map(tuple, photos)), classes)


def write(path, content):
    """Text as it is, an array as a picture, and anything else as JSON."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def scene(seed=0):
    """A photo that is unlike that of any other seed."""
    blocks = np.random.default_rng(seed).integers(0, 200, (5, 8, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(blocks).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def coco(*annotations, names=("a.jpg",), classes=("parcel",)):
    """A COCO file's content. Each annotation overrides a box on the first photo."""
    plain = {"image_id": 1, "category_id": 1, "bbox": [20, 10, 100, 80], "iscrowd": 0}
    return {
        "images": [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(names, 1)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes, 1)],
        "annotations": [{"id": n, **plain, **annotation} for n, annotation in enumerate(annotations, 1)],
    }


def result(**fields):
    return {"image_id": 1, "category_id": 1, "bbox": [20, 10, 100, 80], "score": 0.9, **fields}

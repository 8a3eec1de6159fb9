"""Measure a model's masks, and its releases of torn mailers, on renders from a seed and light maps that it never saw.

python benchmarks/renders.py DATA WORK [--model DIR] [--count N] [--mailers N]
"""

import argparse
import contextlib
import io
import itertools
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from real_photos import rate

from parcelscope.batch import map_in_order
from parcelscope.geometry import Mask
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector
from parcelscope.training.corpus import split_assets
from parcelscope.training.labels import severity
from parcelscope.training.synthesis.arrangements import SUBJECTS
from parcelscope.training.synthesis.dataset import synthesise
from parcelscope.training.synthesis.render import render

UNSEEN_SEED = 1


def report_mailers(inspector, assets, count):
    """Pictures of one mailer each, from the same series as the others."""
    indices = (index for index in itertools.count() if SUBJECTS[index % len(SUBJECTS)] == "mailer")

    def outcome(index):
        picture = render(UNSEEN_SEED, index, assets, 384)
        action = inspector.inspect(picture.pixels).recommendation.action
        return severity(picture.marks[picture.parcels > 0]), action == "release"

    outcomes = list(map_in_order(outcome, itertools.islice(indices, count)))
    for condition in ("severe", "intact"):
        print(f"{condition} mailers released:", rate(released for truth, released in outcomes if truth == condition))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--mailers", type=int, default=400)
    options = parser.parse_args()
    inspector, assets = Inspector.load(options.model), split_assets(options.data)[1]
    report_mailers(inspector, assets, options.mailers)
    list(synthesise(options.work, options.count, seed=UNSEEN_SEED, assets=assets))

    model, found, overlaps = inspector.model, [], []
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(options.work / "annotations.json")
    images = list(truth.imgs.values())
    perceptions = map_in_order(lambda image: model.perceive(read_photo(options.work / image["file_name"])), images)
    for image, seen in zip(images, perceptions, strict=True):
        where, nothing = {"image_id": image["id"], "category_id": 1}, Mask.empty(image["width"], image["height"])
        found += [{**where, "score": parcel.score, "segmentation": parcel.mask.rle} for parcel in seen.parcels]
        shapes = [shape["segmentation"] for shape in truth.imgToAnns[image["id"]] if shape["category_id"] != 1]
        damaged = reduce(or_, map(Mask.from_rle, shapes), nothing)
        marked = reduce(or_, (region.mask for parcel in seen.parcels for region in parcel.damage), nothing)
        overlaps.append(((damaged & marked).area, (damaged | marked).area))

    with contextlib.redirect_stdout(io.StringIO()):
        run = COCOeval(truth, truth.loadRes(found), "segm")
        run.params.catIds = [1]
        run.evaluate(), run.accumulate(), run.summarize()
    print("parcel mask mAP@[.5:.95] {:.3f}, mAP@.5 {:.3f}".format(*run.stats[:2]))
    print("  small {:.3f}, medium {:.3f}, large {:.3f}".format(*run.stats[3:6]))
    pairs = np.array(overlaps)
    draws = pairs[np.random.default_rng(0).integers(len(pairs), size=(2000, len(pairs)))].sum(1)
    low, high = np.percentile(draws[:, 0] / draws[:, 1], [2.5, 97.5])
    print(f"damage IoU, over all pixels: {np.divide(*pairs.sum(0)):.3f} ({low:.3f} to {high:.3f})")


if __name__ == "__main__":
    main()

"""Adapt to the conveyor photos, and measure what is gained there and what is lost on the web photos.

    python benchmarks/adaptation.py PHOTOS SCORER WORK [--photos 10 30 all] [--model DIR] [--scale X] [--sam N]

PHOTOS and SCORER are those of real_photos.py. Every run has the same held-out groups, and the smaller training sets
are random parts of the larger. The models are left in WORK; their photos' licences do not allow sharing them.
"""

import argparse
import json
import os
import runpy
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from real_photos import FITTED_ON, resampled

from parcelscope.batch import map_in_order
from parcelscope.cli.training.recipe import follow
from parcelscope.datasets import read_dataset
from parcelscope.perception import Model
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector
from parcelscope.training.adaptation.outlining import Outliner
from parcelscope.training.adaptation.plan import Plan
from parcelscope.training.adaptation.reading import Reading
from parcelscope.training.adaptation.site import Site

RESAMPLES = 100


def report_model(folder, labels, scorer):
    inspector = Inspector.load(folder)
    records = map_in_order(lambda label: inspector.inspect(label["path"]), labels)
    cases = [
        {**label, "photo": json.loads(record.photos[0].model_dump_json()), "action": record.recommendation.action}
        for label, record in zip(labels, records, strict=True)
    ]
    web, conveyor = ([case for case in cases if case["set"] == name] for name in ("web", "conveyor"))
    draws = [scorer([{**case, "parcels": None} for case in sample]) for sample in resampled(conveyor, RESAMPLES)]
    low, high = np.percentile([draw["mask_ap50"] for draw in draws], [2.5, 97.5])
    on_site, on_web = scorer(conveyor), scorer(web)
    print(f"  conveyor mask_ap50 {on_site['mask_ap50']} ({low:.3f} to {high:.3f}), mask_ap {on_site['mask_ap']}")
    print(f"  web damage_auroc {on_web['damage_auroc']}, parcel_ap50 {on_web['parcel_ap50']}", flush=True)


def report_sam(outliner, photos):
    """SAM's masks, from the outlines' boxes alone, against the outlines."""
    ious, boxes, start = [], [], time.process_time()
    for photo in photos:
        masks = outliner.masks(read_photo(photo.path), [parcel.box for parcel in photo.parcels])
        for parcel, mask in zip(photo.parcels, masks, strict=True):
            for found, scores in ((mask, ious), (None, boxes)):
                region = replace(parcel, mask=found).region(photo.image)
                scores.append((region & parcel.mask).area / (region | parcel.mask).area)
    print(f"SAM on {len(ious)} parcels: mean IoU {np.mean(ious):.3f}, against {np.mean(boxes):.3f} for filled boxes")
    print(f"  {(time.process_time() - start) / len(photos):.1f} CPU s a photo")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scorer")
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", nargs="*", default=["0", "10", "30", "all"], help="0 is the parent")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--sam", type=int, default=0, help="measure SAM on this many photos")
    options = parser.parse_args()

    dataset, parent = read_dataset(options.folder / "conveyor"), Model.load(options.model)
    site = Site.of(dataset, Reading().photos(dataset))
    held_out, scorer = {photo.path.name for photo in site.held_out}, runpy.run_path(options.scorer)["score_set"]
    labels = [
        {**label, "path": options.folder / label["set"] / "images" / label["name"]}
        for label in json.loads((options.folder / "labels.json").read_text())
        if label["name"] in held_out or (label["set"] == "web" and label["condition"] in FITTED_ON)
    ]
    groups = sorted({photo.image.group for photo in site.held_out})
    print(f"parent {parent.version}; held out: {len(held_out)} photos in {len(groups)} groups: {' '.join(groups)}")
    shuffled = [site.training[index] for index in np.random.default_rng(0).permutation(len(site.training))]
    if options.sam:
        report_sam(Outliner(parent, options.work), shuffled[: options.sam])
    for count in options.photos:
        training, out = shuffled[: None if count == "all" else int(count)], options.work / count
        print(f"{len(training)} photos")
        if training:
            start, part = os.times(), replace(site, training=training)
            record = Plan(options.scale).adapt(parent, part, options.work / f"{count}.work", out, follow)
            *used, elapsed = np.subtract(os.times(), start)
            print(f"  {elapsed:.0f} s, {sum(used):.0f} CPU s; worse than its parent: {record.worse_than_parent}")
            for figure in record.figures:
                print(f"  {figure.on} {figure.name} ({figure.cases}): {figure.before:.3f} to {figure.after:.3f}")
        report_model(out if training else options.model, labels, scorer)


if __name__ == "__main__":
    main()

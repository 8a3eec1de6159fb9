"""COCO's average precision and recall, by hotcoco."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import hotcoco
import numpy as np

from parcelscope.datasets import Dataset
from parcelscope.datasets.names import natural_order
from parcelscope.datasets.objects import Floats, Indices
from parcelscope.evaluation.figures import Shape
from parcelscope.evaluation.overlaps import rle_masks

_SUMMARY = (
    *("map_50_95", "map_50", "map_75", "map_small", "map_medium", "map_large"),
    *("mar_1", "mar_10", "mar_cap", "mar_small", "mar_medium", "mar_large"),
)
_TIDE = {
    "Dupe": "duplicate",
    "Loc": "poor overlap",
    "Cls": "wrong class",
    "Both": "both",
    "Bkg": "background",
    "Miss": "missed",
}


@dataclass(frozen=True)
class CocoRun:
    """Runs hotcoco on `predictions`, which are aligned with `reference`. Its ids are new, and count from 1."""

    reference: Dataset
    predictions: Dataset
    shape: Shape
    max_detections: int

    @cached_property
    def image_ids(self) -> Indices:
        """Ids in order of name. COCO ranks equal scores by id, and a file's own ids must not change a figure."""
        names = [natural_order(image.name) for image in self.reference.images]
        return np.argsort(sorted(range(len(names)), key=names.__getitem__)) + 1

    def summary(self) -> dict[str, float | None]:
        """Return COCO's twelve figures by name, with None where COCO gives -1."""
        values = (None if value < 0 else float(value) for value in self._accumulated.stats)
        return dict(zip(_SUMMARY, values, strict=True))

    @cached_property
    def precision(self) -> Floats:
        """(classes, sizes, IoU thresholds, 101 recalls). Sizes are all, small, medium and large; -1 is undefined."""
        arrays: Any = self._accumulated.eval
        return np.asarray(arrays["precision"])[..., -1].transpose(2, 3, 0, 1)

    def class_ap(self, label: int) -> dict[str, float | None]:
        """Return one class's average precisions, by their names in `ClassFigures`."""
        overall, small, medium, large = self.precision[label]
        curves = {"ap_50_95": overall, "ap_50": overall[0], "ap_small": small, "ap_medium": medium, "ap_large": large}
        return {name: None if curve.flat[0] < 0 else float(curve.mean()) for name, curve in curves.items()}

    def error_costs(self) -> dict[str, float]:
        """What mAP@.5 would gain if each kind of error were fixed, as TIDE defines it."""
        gains = self._accumulated.tide_errors()["delta_ap"]
        return {kind: gains[key] for key, kind in _TIDE.items()}

    def matches(self) -> list[dict[str, Any]]:
        """COCO's matches for each image and class that has any object, over all sizes."""
        run = self._evaluator()
        run.params.area_rng, run.params.area_rng_lbl = run.params.area_rng[:1], ["all"]
        run.evaluate()
        return [cell for cell in run.eval_imgs if cell]

    @cached_property
    def _accumulated(self) -> hotcoco.COCOeval:
        run = self._evaluator()
        run.evaluate()
        run.accumulate()
        run.summary_lines()  # fills `stats` without printing
        return run

    def _evaluator(self) -> hotcoco.COCOeval:
        truth, found, masked = self.reference.objects, self.predictions.objects, self.shape == "mask"
        images = zip(self.image_ids.tolist(), self.reference.images, strict=True)
        labels = hotcoco.COCO.from_arrays(
            [{"id": number, "width": image.width, "height": image.height} for number, image in images],
            [{"id": number, "name": name} for number, name in enumerate(self.predictions.classes, start=1)],
            self.image_ids[truth.image],
            truth.label + 1,
            truth.xywh,
            area=truth.area,
            iscrowd=truth.crowd,
            segmentation=rle_masks(self.reference) if masked else None,
        )
        rows = np.column_stack([self.image_ids[found.image], found.xywh, found.score, found.label + 1])
        results = labels.load_res(rows, segmentation=rle_masks(self.predictions) if masked else None)
        if masked:
            results.update_anns(ids=np.arange(len(found)) + 1, area=found.area)
        run = hotcoco.COCOeval(labels, results, "segm" if masked else "bbox")
        run.params.max_dets = [1, 10, self.max_detections]
        return run

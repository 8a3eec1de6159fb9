"""Two-stage: a torchvision Faster or Mask R-CNN. One network proposes regions, and a second judges each."""

import argparse
from pathlib import Path
from typing import Any

import cv2
import torch
from torchvision.models import detection

from parcelscope.geometry import Mask
from parcelscope.perception.detectors.interface import (
    MAX_DETECTIONS,
    Detection,
    DetectorError,
    Options,
    box_in_photo,
    version_of,
    whole_view,
)
from parcelscope.photo import Photo

_CLASSIFIER = "roi_heads.box_predictor.cls_score.weight"


class Rcnn:
    """The architecture and the number of classes are read from the weights. Class 0 is background."""

    def __init__(self, path: Path, options: Options) -> None:
        weights = _read_weights(path)
        family, count, side = _architecture(weights), len(weights[_CLASSIFIER]), options.side or 800
        self._sides = side, round(side * 1333 / 800)
        self._network = getattr(detection, family)(
            weights=None,
            weights_backbone=None,
            num_classes=count,
            min_size=self._sides[0],
            max_size=self._sides[1],
            box_score_thresh=options.min_score,
            box_nms_thresh=options.nms_iou,
            box_detections_per_img=MAX_DETECTIONS,
        ).eval()
        try:
            self._network.load_state_dict(weights)
        except RuntimeError as error:
            raise DetectorError(f"{path}: does not fit torchvision's {family} ({str(error)[:300]})") from error
        coco = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]
        own = coco[1:] if count == len(coco) else [str(number) for number in range(1, count)]
        self.classes = ("background", *options.class_names(own))
        self.version = version_of(family, path.name, [path])

    def detect(self, photo: Photo) -> list[Detection]:
        view = whole_view(photo, *self._sides)
        with torch.inference_mode():
            (found,) = self._network([torch.from_numpy(view.pixels).permute(2, 0, 1) / 255])
        detections = []
        for row, corners in enumerate(found["boxes"].numpy()):
            if box := box_in_photo(corners, view.transform, photo):
                mask = None
                if "masks" in found:
                    mask = Mask.from_array(
                        cv2.resize(found["masks"][row, 0].numpy(), (photo.width, photo.height)) > 0.5
                    )
                detections.append(Detection(int(found["labels"][row]), box, float(found["scores"][row]), mask))
        return detections


def _read_weights(path: Path) -> dict[str, Any]:
    """Load only tensors, so that a checkpoint cannot run code. The arguments that torchvision saves are allowed too."""
    advice = "Save a torchvision model's state_dict(); export a YOLO model to ONNX"
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file raises anything from EOFError to KeyError
        raise DetectorError(f"{path}: is damaged, or holds Python objects besides weights. {advice}") from error
    for weights in (saved, *saved.values()) if isinstance(saved, dict) else ():
        if isinstance(weights, dict):
            plain = {str(key).removeprefix("module.").removeprefix("model."): one for key, one in weights.items()}
            if _CLASSIFIER in plain:
                return plain
    raise DetectorError(f"{path}: holds no Faster or Mask R-CNN. {advice}")


def _architecture(weights: dict[str, Any]) -> str:
    if "backbone.body.conv1.weight" not in weights:
        return "fasterrcnn_mobilenet_v3_large_fpn"
    kind = "maskrcnn" if any(key.startswith("roi_heads.mask_head") for key in weights) else "fasterrcnn"
    return f"{kind}_resnet50_fpn" + ("" if "roi_heads.box_head.fc6.weight" in weights else "_v2")

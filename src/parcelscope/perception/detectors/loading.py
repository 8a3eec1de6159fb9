"""Recognising a detector's family from its name."""

import re
from pathlib import Path

from parcelscope.perception.detectors.interface import Detector, DetectorError, Options


def load_detector(name: str | None, options: Options | None = None) -> Detector:
    """A YOLO `.onnx` export, a torchvision `.pt` or `.pth` checkpoint, or a DETR folder or hub name.

    The last two need torch, and raise `ModuleNotFoundError` without it. None is parcelscope's own model.
    """
    options = options or Options()
    if name is None:
        from parcelscope.perception.detectors.shipped import Shipped

        return Shipped(options)
    path = Path(name)
    suffix = path.suffix.lower()
    if suffix in (".onnx", ".pt", ".pth") and not path.is_file():
        raise DetectorError(f"{name}: there is no such file")
    if suffix == ".onnx":
        from parcelscope.perception.detectors.yolo import Yolo

        return Yolo(path, options)
    if suffix in (".pt", ".pth"):
        from parcelscope.perception.detectors.rcnn import Rcnn

        return Rcnn(path, options)
    if path.is_dir() or (re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not path.exists()):
        from parcelscope.perception.detectors.detr import Detr

        return Detr(name, options)
    raise DetectorError(
        f"{name}: a detector is an .onnx, .pt or .pth file, a DETR folder, or a hub name as owner/model"
    )

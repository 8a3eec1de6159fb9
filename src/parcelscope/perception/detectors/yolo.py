"""A YOLO or RT-DETR model that was exported to ONNX."""

import ast
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from parcelscope.geometry import Crop, Transform, nms
from parcelscope.perception.detectors.interface import (
    MAX_DETECTIONS,
    Detection,
    DetectorError,
    Options,
    box_in_photo,
    version_of,
    whole_view,
)
from parcelscope.perception.detectors.yolo_outputs import Array, recognise
from parcelscope.photo import Photo

PADDING = 114  # the grey that these models are trained with
DEFAULT_SIDE = 640
MAX_CANDIDATES = 3000  # only this many of the best boxes go into NMS


class Yolo:
    """A `Detector` for the ONNX file at `path`. Raises `DetectorError` if its output cannot be read."""

    def __init__(self, path: Path, options: Options) -> None:
        self._options = options
        try:
            self._session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
            metadata = self._session.get_modelmeta().custom_metadata_map
            names = _class_names(metadata) or list(options.names)
            (self._input,) = self._session.get_inputs()
            self._height, self._width = _input_size(self._input.shape, metadata, options.side)
            (output,), *others = self._run(np.full((self._height, self._width, 3), PADDING, np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise DetectorError(f"{path}: is not a YOLO export that ONNX Runtime can run ({error})") from error
        if metadata.get("task", "detect") not in ("detect", "segment"):
            raise DetectorError(f"{path}: is a model for '{metadata['task']}', not for upright boxes")
        if output.ndim != 2:
            raise DetectorError(f"{path}: is not a YOLO export: its first output is not a table of boxes")
        if options.side and (self._height, self._width) != (options.side, options.side):
            raise DetectorError(f"{path}: was exported for {self._width}x{self._height}, and takes no other size")

        # A segmentation model's second output is its mask prototypes, (1, coefficients, height, width).
        coefficients = others[0].shape[1] if others and others[0].ndim == 4 else 0
        try:
            self._layout = recognise(output.astype(np.float32), metadata, len(names), coefficients)
        except ValueError as error:
            raise DetectorError(f"{path}: {error}") from error
        self.classes = options.class_names(names or [str(number) for number in range(self._layout.classes)])
        self.version = version_of("yolo", path.name, [path])

    def detect(self, photo: Photo) -> list[Detection]:
        pixels, transform = self._stretched(photo) if self._layout.is_rt_detr else self._letterboxed(photo)
        output = self._run(pixels)[0][0].astype(np.float32)
        corners, scores, labels = self._layout.decode(output, self._width, self._height)

        has_area = np.isfinite(corners).all(axis=1) & (corners[:, :2] < corners[:, 2:]).all(axis=1)
        best = np.flatnonzero(has_area & (scores >= self._options.min_score))
        best = best[np.argsort(-scores[best], kind="stable")[:MAX_CANDIDATES]]
        if self._layout.needs_nms:
            best = best[nms(corners[best], scores[best], self._options.nms_iou, labels[best])]
        detections = []
        for row in best[:MAX_DETECTIONS]:
            if not 0 <= labels[row] < len(self.classes):
                raise DetectorError(f"the detector found class {labels[row]}, but only {len(self.classes)} are named")
            if box := box_in_photo(corners[row], transform, photo):
                detections.append(Detection(int(labels[row]), box, float(scores[row])))
        return detections

    def _stretched(self, photo: Photo) -> tuple[NDArray[np.uint8], Transform]:
        view = photo.view(photo.box, self._width, self._height)
        return view.pixels, view.transform

    def _letterboxed(self, photo: Photo) -> tuple[NDArray[np.uint8], Transform]:
        """Scale the photo to fit the input, and centre it on grey."""
        scale = min(self._width / photo.width, self._height / photo.height)
        view = whole_view(photo, *sorted((photo.width * scale, photo.height * scale)))
        height, width = view.pixels.shape[:2]
        left, top = (self._width - width) // 2, (self._height - height) // 2
        canvas = np.full((self._height, self._width, 3), PADDING, np.uint8)
        canvas[top : top + height, left : left + width] = view.pixels
        padding = Crop((width, height), (-left, -top, self._width - left, self._height - top))
        return canvas, Transform((*view.transform.steps, padding))

    def _run(self, pixels: NDArray[np.uint8]) -> list[Array]:
        precision = np.float16 if "float16" in self._input.type else np.float32
        batch = (pixels.transpose(2, 0, 1)[None] / 255).astype(precision, order="C")  # (1, 3, height, width)
        return list(self._session.run(None, {self._input.name: batch}))


def _class_names(metadata: dict[str, str]) -> list[str]:
    names = ast.literal_eval(metadata.get("names", "[]"))
    return [str(name) for name in (names.values() if isinstance(names, dict) else names)]


def _input_size(shape: list[int | str | None], metadata: dict[str, str], side: int | None) -> tuple[int, int]:
    """Return height and width: the export's fixed size, or else `side`, or else the size that it was exported at."""
    exported = ast.literal_eval(metadata.get("imgsz", "None")) or (DEFAULT_SIDE, DEFAULT_SIDE)
    sides = zip(shape[2:], exported, strict=True)
    height, width = (fixed if isinstance(fixed, int) else side or int(usual) for fixed, usual in sides)
    return height, width

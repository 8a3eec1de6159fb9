"""One-stage: a YOLO model exported to ONNX. It proposes a box at every cell, and NMS keeps one an object."""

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
from parcelscope.photo import Photo

PADDING = 114  # the grey that these models are trained with
CANDIDATES = 3000  # the best that go into NMS
Array = NDArray[np.float32]


class Yolo:
    """Reads (4 + classes, n) as from YOLOv8, (n, 5 + classes) as from YOLOv5, and finished (n, 6) rows."""

    def __init__(self, path: Path, options: Options) -> None:
        self._options = options
        try:
            self._session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
            metadata = self._session.get_modelmeta().custom_metadata_map
            names = ast.literal_eval(metadata.get("names", "[]"))
            (self._input,) = self._session.get_inputs()
            self._height, self._width = (
                n if isinstance(n, int) else options.side or 640 for n in self._input.shape[2:]
            )
            output, *prototypes = self._run(np.zeros((self._height, self._width, 3), np.uint8))
            (_, rows, columns), extra = output.shape, sum(one.shape[1] for one in prototypes[:1] if one.ndim == 4)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise DetectorError(f"{path}: is not a YOLO export that ONNX Runtime can run ({error})") from error
        if metadata.get("task", "detect") not in ("detect", "segment"):
            raise DetectorError(f"{path}: is a model for '{metadata['task']}', not for upright boxes")
        if options.side and (self._height, self._width) != (options.side, options.side):
            raise DetectorError(f"{path}: was exported for {self._width}x{self._height}, and takes no other size")

        self._finished = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
        self._by_row, self._extra = self._finished or rows > columns, extra
        own = [str(name) for name in (names.values() if isinstance(names, dict) else names)] or list(options.names)
        count = len(own) if self._finished else (columns - 5 if self._by_row else rows - 4) - extra
        if count < 1 or (own and len(own) != count):
            raise DetectorError(f"{path}: its output of shape {output.shape} does not fit {len(own)} named classes")
        self.classes = options.class_names(own or [str(number) for number in range(count)])
        self.version = version_of("yolo", path.name, [path])

    def detect(self, photo: Photo) -> list[Detection]:
        scale = min(self._width / photo.width, self._height / photo.height)
        view = whole_view(photo, *sorted((photo.width * scale, photo.height * scale)))
        height, width = view.pixels.shape[:2]
        left, top = (self._width - width) // 2, (self._height - height) // 2
        canvas = np.full((self._height, self._width, 3), PADDING, np.uint8)
        canvas[top : top + height, left : left + width] = view.pixels
        padding = Crop((width, height), (-left, -top, self._width - left, self._height - top))
        letterbox = Transform((*view.transform.steps, padding))

        corners, scores, labels = self._decode(self._run(canvas)[0][0].astype(np.float32))
        usable = (scores >= self._options.min_score) & (corners[:, :2] < corners[:, 2:]).all(axis=1)
        best = np.flatnonzero(usable & np.isfinite(corners).all(axis=1))
        best = best[np.argsort(-scores[best], kind="stable")[:CANDIDATES]]
        if not self._finished:
            best = best[nms(corners[best], scores[best], self._options.nms_iou, labels[best])]
        boxes = ((row, box_in_photo(corners[row], letterbox, photo)) for row in best[:MAX_DETECTIONS])
        return [Detection(int(labels[row]), box, float(scores[row])) for row, box in boxes if box]

    def _run(self, pixels: NDArray[np.uint8]) -> list[Array]:
        precision = np.float16 if "float16" in self._input.type else np.float32
        batch = (pixels.transpose(2, 0, 1)[None] / 255).astype(precision, order="C")
        return list(self._session.run(None, {self._input.name: batch}))

    def _decode(self, output: Array) -> tuple[Array, Array, NDArray[np.int64]]:
        """Corners (n, 4), scores and classes. A segmentation model's mask coefficients are dropped."""
        rows = output if self._by_row else output.T
        rows = rows[:, : rows.shape[1] - self._extra]
        if self._finished:
            return rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64)
        by_class = rows[:, 5:] * rows[:, 4:5] if self._by_row else rows[:, 4:]  # YOLOv5 has an objectness column
        centres, sizes = rows[:, :2], rows[:, 2:4]
        return np.hstack([centres - sizes / 2, centres + sizes / 2]), by_class.max(axis=1), by_class.argmax(axis=1)

"""Ultralytics' YOLO26n-seg, as speed.py runs it. Only for the peer's own Python: it is no dependency of parcelscope.

peer.py export DIR [WEIGHTS]    ONNX and OpenVINO exports, at the default size, and a sentence on what they are
peer.py once MODEL PHOTO        one photo, from a cold start
peer.py turns MODEL             stay loaded, and time each photo or folder that is named on standard input
"""

import os
import shutil
import sys
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from pathlib import Path

from timing import take_turns

NAME = "yolo26n-seg"

# Read on import. Offline, Ultralytics sends no events and looks for no updates.
PRIVATE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1"}


def load(model: str):
    os.environ.update(PRIVATE)
    with redirect_stdout(sys.stderr):  # its log keeps the stream that it finds on import
        from ultralytics import YOLO

    return YOLO(model, task="segment")


def export(folder: Path, weights: str | None = None) -> None:
    source = shutil.copyfile(weights, folder / f"{NAME}.pt") if weights else f"{NAME}.yaml"
    os.chdir(folder)  # exports are written beside the weights, or here
    for form in ("onnx", "openvino"):
        load(str(source)).export(format=form)
    versions = ", ".join(f"{name} {version(name)}" for name in ("ultralytics", "onnxruntime", "openvino"))
    untrained = "It was built from its configuration, without weights: it draws no masks, which favours it."
    Path("about.txt").write_text(f"The peer is YOLO26n-seg ({versions}). {'' if weights else untrained}".strip())


def predict(model, path: Path) -> int:
    return sum(len(result) > 0 for result in model.predict(str(path), stream=True, verbose=False))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["export", folder, *weights]:
            export(Path(folder).resolve(), *weights)
        case ["once", model, photo]:
            predict(load(model), Path(photo))
        case ["turns", model]:
            take_turns(partial(predict, load(model)))
        case _:
            sys.exit(__doc__)

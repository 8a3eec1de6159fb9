"""The network in ONNX Runtime."""

from typing import Any

import onnxruntime
from numpy.typing import NDArray

from parcelscope.perception.files import ModelFolder
from parcelscope.perception.outputs import Outputs

Array = NDArray[Any]


class Network:
    def __init__(self, folder: ModelFolder) -> None:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = folder.runnable(quantised=True)
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def __call__(self, pixels: Array) -> Outputs[Array]:
        """From one look's (SIDE, SIDE, 3) RGB bytes."""
        return Outputs(*(batch[0] for batch in self._session.run(Outputs._fields, {"look": pixels[None]})))

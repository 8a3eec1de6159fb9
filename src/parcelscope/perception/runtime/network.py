"""The network in ONNX Runtime."""

import threading
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime

from parcelscope.cores import cores
from parcelscope.perception.errors import ModelError
from parcelscope.perception.files import ModelFolder
from parcelscope.perception.outputs import Array, Outputs
from parcelscope.perception.runtime.cache import runnable

Device = Literal["cpu", "cuda"]

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
CALM = 6  # fewer lone looks than this are a lull, in which the other threads are busy decoding
MOST_THREADS = 8  # for one look, whose steps are too small to share out much further
NO_GPU = (
    "there is no GPU to run on: it takes an NVIDIA GPU, and onnxruntime-gpu in place of onnxruntime. "
    "Installing parcelscope again brings onnxruntime back, so replace it after each upgrade"
)


class Session:
    """Runs a look at a time, and may be called from several threads at once.

    Looks are not batched, because each keeps a different number of patches.
    """

    def __init__(self, path: Path, provider: str = CPU, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # spin within a look, never between
        self._session = onnxruntime.InferenceSession(path, options, providers=[provider])
        self._session.disable_fallback()
        self.providers: list[str] = self._session.get_providers()
        self._inputs = [slot.name for slot in self._session.get_inputs()]  # version 0.1 has no `background`
        self._outputs = [slot.name for slot in self._session.get_outputs()]

    def __call__(self, pixels: Array, background: float) -> Outputs[Array]:
        given = {"look": pixels[None], "background": np.array(background, np.float32)}
        batches = self._session.run(self._outputs, {name: given[name] for name in self._inputs})
        return Outputs(**{name: batch[0] for name, batch in zip(self._outputs, batches, strict=True)})


class CpuNetwork:
    """A lone look is spread over the cores.

    When threads bring enough looks to fill them, each keeps to its own core, which spares the waiting after every step.
    The results are the same.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self._path = runnable(folder, quantised=folder.manifest.precision == "int8")
        self._cores = cores()
        self._spread = Session(self._path, threads=min(self._cores, MOST_THREADS))
        self._running: set[int] = set()
        self._lone = CALM  # the looks in a row that found cores to spare

    def __call__(self, pixels: Array, background: float) -> Outputs[Array]:
        self._running.add(thread := threading.get_ident())
        try:
            self._lone = 0 if 2 * len(self._running) > self._cores > 1 else self._lone + 1
            session = self._spread if self._lone > CALM else self._single
            return session(pixels, background)
        finally:
            self._running.remove(thread)

    @cached_property
    def _single(self) -> Session:
        return Session(self._path)


def gpu_network(folder: ModelFolder) -> Session:
    """The network in float32 on an NVIDIA GPU. Raises `ModelError` if there is none."""
    if CUDA not in onnxruntime.get_available_providers():
        raise ModelError(NO_GPU)
    onnxruntime.preload_dlls()  # CUDA and cuDNN from pip are not on the system's library path
    session = Session(runnable(folder, quantised=False), CUDA)
    if CUDA not in session.providers:  # ONNX Runtime falls back to the CPU with only a warning
        raise ModelError(NO_GPU)
    return session

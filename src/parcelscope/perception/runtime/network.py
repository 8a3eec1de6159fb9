"""The network in ONNX Runtime."""

import threading
from collections import deque
from concurrent.futures import Future
from functools import cached_property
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
LARGEST_BATCH = 32
CALM = 6  # fewer lone looks than this are a lull, in which the other threads are busy decoding
MOST_THREADS = 8  # for one look, whose steps are too small to share out much further
NO_GPU = (
    "there is no GPU to run on: it takes an NVIDIA GPU, and onnxruntime-gpu in place of onnxruntime. "
    "Installing parcelscope again brings onnxruntime back, so replace it after each upgrade"
)


def _run(session: onnxruntime.InferenceSession, looks: Array) -> list[Outputs[Array]]:
    names = [output.name for output in session.get_outputs()]
    batches = session.run(names, {"look": looks})
    return [Outputs(**dict(zip(names, arrays, strict=True))) for arrays in zip(*batches, strict=True)]


class CpuNetwork:
    """A look at a time, since batches gain nothing on a CPU.

    A lone look is spread over the cores. When threads bring enough looks to fill them, each keeps to its own core,
    which spares the waiting after every step. The results are the same.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self._path = runnable(folder, quantised=folder.manifest.precision == "int8")
        self._cores = cores()
        self._spread = self._session(min(self._cores, MOST_THREADS))
        self._running: set[int] = set()
        self._lone = CALM  # the looks in a row that found cores to spare

    def __call__(self, pixels: Array) -> Outputs[Array]:
        """From one look's (SIDE, SIDE, 3) RGB bytes."""
        self._running.add(thread := threading.get_ident())
        try:
            self._lone = 0 if 2 * len(self._running) > self._cores > 1 else self._lone + 1
            return _run(self._spread if self._lone > CALM else self._single, pixels[None])[0]
        finally:
            self._running.remove(thread)

    @cached_property
    def _single(self) -> onnxruntime.InferenceSession:
        return self._session(threads=1)

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # spin within a look, never between
        return onnxruntime.InferenceSession(self._path, options, providers=[CPU])


class BatchedNetwork:
    """In float32. The looks that threads bring while one batch runs make up the next, so none waits for a full one."""

    def __init__(self, folder: ModelFolder, provider: str = CUDA) -> None:
        if provider not in onnxruntime.get_available_providers():
            raise ModelError(NO_GPU)
        if provider == CUDA:
            onnxruntime.preload_dlls()  # CUDA and cuDNN from pip are not on the system's library path
        self._session = onnxruntime.InferenceSession(runnable(folder, quantised=False), providers=[provider])
        if provider not in self._session.get_providers():  # ONNX Runtime falls back to the CPU with only a warning
            raise ModelError(NO_GPU)
        self._session.disable_fallback()
        self._waiting: deque[tuple[Array, Future[Outputs[Array]]]] = deque()
        self._turn = threading.Lock()

    def __call__(self, pixels: Array) -> Outputs[Array]:
        self._waiting.append((pixels, mine := Future[Outputs[Array]]()))
        while not mine.done():
            with self._turn:
                if not mine.done():
                    self._run_next()
        return mine.result()

    def _run_next(self) -> None:
        batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), LARGEST_BATCH))]
        try:
            results = _run(self._session, np.stack([pixels for pixels, _ in batch]))
        except BaseException as error:  # each caller hears of it, and none waits for ever
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), outputs in zip(batch, results, strict=True):
                future.set_result(outputs)

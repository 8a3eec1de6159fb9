"""Whether the quantised network gives the same on a processor without VNNI, where 8-bit weights can saturate.

    python benchmarks/processors.py PHOTO... [--model DIR]

It needs Valgrind on x86-64, whose simulated processor has AVX2 and no VNNI, so ONNX Runtime takes its older kernels.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from parcelscope.perception.files import SHIPPED, ModelFolder
from parcelscope.perception.outputs import SIDE
from parcelscope.perception.runtime.cache import runnable
from parcelscope.photo import read_photo

SEVERITIES = """import sys, numpy, onnxruntime
network, looks, out = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
every_patch = {"background": numpy.array(-numpy.inf, "f4")}
numpy.save(out, [session.run(["severity"], {"look": look[None]} | every_patch)[0][0] for look in numpy.load(looks)])"""
WITHOUT_VNNI = ("valgrind", "--tool=none", "--quiet")


def severities(network: Path, looks: np.ndarray, *prefix: str) -> np.ndarray:
    """Each look's severity, pooled over all its patches."""
    with tempfile.TemporaryDirectory() as folder:
        given, out = Path(folder, "looks.npy"), Path(folder, "out.npy")
        np.save(given, looks)
        subprocess.run([*prefix, sys.executable, "-c", SEVERITIES, network, given, out], check=True)
        return np.log(np.exp(np.load(out)).mean(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--model", type=Path, default=SHIPPED)
    options = parser.parse_args()
    looks = np.stack([photo.view(photo.box, SIDE, SIDE).pixels for photo in map(read_photo, options.photos)])
    folder = ModelFolder.read(options.model)
    exact, quantised = severities(runnable(folder, quantised=False), looks), runnable(folder, quantised=True)
    here, older = severities(quantised, looks), severities(quantised, looks, *WITHOUT_VNNI)
    pairs = {
        "Here, from float": here - exact,
        "Without VNNI, from float": older - exact,
        "From each other": older - here,
    }
    for title, gaps in pairs.items():
        print(f"{title}: {np.abs(gaps).mean():.3f} on average and at most {np.abs(gaps).max():.3f}, in log-odds")


if __name__ == "__main__":
    main()

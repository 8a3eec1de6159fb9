"""A whole inspection against Ultralytics' YOLO26n-seg, in turn, on the same files and cores. Linux only.

    python -m venv PEER && PEER/bin/pip install ultralytics onnx onnxslim onnxruntime openvino
    python benchmarks/speed.py PHOTOS PEER/bin/python WORK [--count N] [--weights yolo26n-seg.pt]

PHOTOS holds labels.json and a folder for each set. WORK keeps the JPEG folders, the peer's exports and a base install
of this checkout, which is what is timed; the first run takes some minutes to make them. `taskset` chooses the cores.
"""

import argparse
import os
import subprocess
import sys
import venv
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from timing import Command, hardware, jpeg_folder, loaded, table, whole_process

HERE = Path(__file__).resolve().parent
LATENCY_AT, FOLDERS_AT = (0.3, 2, 12), (12,)
COLD_AT = 2
SETS = {"field": ("phone", "views", "mixed"), "web": ("web",), "conveyor": ("conveyor",)}
SET_TARGETS = {"field": 2, "web": 2, "conveyor": 1}
EXPORTS = {"Peer, ONNX": "yolo26n-seg.onnx", "Peer, OpenVINO": "yolo26n-seg_openvino_model"}
OURS = "parcelscope"

Samples = dict[str, dict[str, list[float]]]  # by figure, then by program


def base_install(folder: Path) -> float:
    """Install this checkout with no extras. Returns the megabytes of its files, bytecode included."""
    project, last = (HERE.parent / "pyproject.toml").read_text(), folder / "pyproject.toml"
    # pip never removes a package that is no longer asked for.
    venv.create(folder, symlinks=True, clear=not last.exists() or last.read_text() != project)
    last.write_text(project)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet"]
    whole_process([*pip, "--constraint", HERE.parent / "constraints.txt", HERE.parent])
    return sum(path.lstat().st_size for path in (folder / "lib").rglob("*") if path.is_file()) / 1e6


def time_loaded(
    programs: dict[str, Command], folders: dict[float, Path], photos: Path, rounds: int, samples: Samples
) -> None:
    with ExitStack() as stack:
        turns = {name: stack.enter_context(loaded(command)) for name, command in programs.items()}
        for name, turn in turns.items():  # uncounted: loading, and the first use of each buffer
            samples["found"][name].append(turn(folders[COLD_AT]).found)
        for _ in range(rounds):
            for title, parts in SETS.items():
                as_they_are = [photos / part / "images" for part in parts]
                count = sum(len(list(folder.iterdir())) for folder in as_they_are)
                for name, turn in turns.items():
                    samples[title][name].append(count / sum(turn(folder).seconds for folder in as_they_are))
            for size, folder in folders.items():
                files = sorted(folder.iterdir())
                for name, turn in turns.items():
                    samples[f"latency {size}"][name].append(1000 * mean(turn(photo).seconds for photo in files))
                    if size in FOLDERS_AT:
                        samples[f"folder {size}"][name].append(len(files) / turn(folder).seconds)


def time_cold(programs: dict[str, Command], rounds: int, samples: Samples) -> None:
    for _ in range(rounds):
        for name, command in programs.items():
            cost = whole_process(command)
            samples["cold seconds"][name].append(cost.seconds)
            samples["cold megabytes"][name].append(cost.megabytes)


def compared(title: str, samples: dict[str, list[float]], target: float, *, at_least: bool = False) -> list[str]:
    ours, *peers = (median(samples[name]) for name in (OURS, *EXPORTS))
    met = ours / peers[0] >= target if at_least else ours / peers[0] <= target
    figures = [f"{figure:.{1 if figure >= 10 else 2}f}" for figure in (ours, *peers)]
    ratios = [f"{ours / peer:.2f}" for peer in peers]
    return [title, *figures, *ratios, f"{'≥' if at_least else '≤'} {target:.2g}", "yes" if met else "no"]


def alone(title: str, figure: float, target: float) -> list[str]:
    return [title, f"{figure:.3g}", "", "", "", "", f"≤ {target}", "yes" if figure <= target else "no"]


def results(samples: Samples, megabytes: float) -> str:
    folder = "A folder of {}-megapixel JPEGs, photos a second"
    return table(
        ["", OURS, *EXPORTS, "Ratio to ONNX", "Ratio to OpenVINO", "Target", "Met"],
        *(
            compared(f"The {name} set, photos a second", samples[name], SET_TARGETS[name], at_least=True)
            for name in SETS
        ),
        *(compared(folder.format(size), samples[f"folder {size}"], 3, at_least=True) for size in FOLDERS_AT),
        *(compared(f"One photo, loaded, {size} megapixels, ms", samples[f"latency {size}"], 1) for size in LATENCY_AT),
        compared("One photo from a cold start, s", samples["cold seconds"], 1 / 4),
        compared("One photo from a cold start, peak MB", samples["cold megabytes"], 1 / 3),
        alone("`parcelscope --help`, s", median(samples["help"][OURS]), 0.2),
        alone("Base install, MB", megabytes, 1000),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("peer", help="the Python that has ultralytics")
    parser.add_argument("work", type=Path)
    parser.add_argument("--weights", type=Path, help="the peer's; without them it is built from its configuration")
    parser.add_argument("--count", type=int, help="photos a folder; without it, all that show one parcel")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    options = parser.parse_args()
    work = options.work.resolve()

    # Each program runs as it is installed: its own code, compiled once, and its own choice of threads.
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS"):
        os.environ.pop(name, None)
    os.environ["YOLO_CONFIG_DIR"] = str(exports := work / ("peer-trained" if options.weights else "peer"))
    exports.mkdir(parents=True, exist_ok=True)
    peer, command = [options.peer, HERE / "peer.py"], work / "base/bin/parcelscope"
    if not (exports / "about.txt").exists():
        subprocess.run([*peer, "export", exports, *filter(None, [options.weights])], stdout=sys.stderr, check=True)
    folders = {size: jpeg_folder(options.photos, work, size, options.count) for size in LATENCY_AT}
    megabytes = base_install(work / "base")

    samples: Samples = defaultdict(lambda: defaultdict(list))
    staying = {name: [*peer, "turns", exports / model] for name, model in EXPORTS.items()}
    time_loaded(
        {OURS: [work / "base/bin/python", HERE / "ours.py"]} | staying, folders, options.photos, options.rounds, samples
    )
    photo = min(folders[COLD_AT].iterdir())
    starting = {name: [*peer, "once", exports / model, photo] for name, model in EXPORTS.items()}
    time_cold({OURS: [command, "inspect", photo, "--json"]} | starting, options.rounds, samples)
    samples["help"][OURS] = [whole_process([command, "--help"]).seconds for _ in range(3 * options.rounds)]

    count = len(list(folders[COLD_AT].iterdir()))
    sizes = (f"{mean(path.stat().st_size for path in folder.iterdir()) / 1e6:.2f}" for folder in folders.values())
    found = "; ".join(f"{name}, {found}" for name, (found,) in samples["found"].items())
    print(results(samples, megabytes), end="\n\n")
    print(f"On {hardware()}; medians of {options.rounds} rounds. Ratios are ours over the peer's; targets are on ONNX.")
    print(f"Each folder has {count} photos, of {', '.join(sizes)} MB on average. A latency is the mean over them.")
    print(f"{(exports / 'about.txt').read_text()}\nPhotos of {COLD_AT} megapixels with a finding: {found}.")


if __name__ == "__main__":
    main()

"""Times `parcelscope evaluate --json` beside bare hotcoco and pycocotools, each as a whole process on the same files.

python benchmarks/evaluate.py [--runs 3] [--no-pycocotools]
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

IMAGES, CLASSES, LABELS, PREDICTIONS = 5_000, 80, 36_000, 500_000  # the size of COCO's validation set

BARE = """
import sys
{imports}
labels = COCO(sys.argv[1])
run = COCOeval(labels, labels.loadRes(sys.argv[2]), "bbox")
run.evaluate(); run.accumulate(); run.summarize(); {more}
print('{{"box": {{"map_50_95": %r}}}}' % float(run.stats[0]))
"""
HOTCOCO = "from hotcoco import COCO, COCOeval"
PYCOCOTOOLS = "from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval"
COMMANDS = {
    "parcelscope": ["from parcelscope.cli import main; main()", "evaluate", "--json"],
    "hotcoco": [BARE.format(imports=HOTCOCO, more="")],
    "hotcoco with error types": [BARE.format(imports=HOTCOCO, more="run.tide_errors()")],
    "pycocotools": [BARE.format(imports=PYCOCOTOOLS, more="")],
}


def write_case(reference: Path, predictions: Path) -> None:
    """Predictions are jittered labels, half with a random class. Scores are uniform, so half pass the filter."""
    import numpy as np

    random = np.random.default_rng(0)
    image, label = np.arange(LABELS) % IMAGES + 1, random.integers(1, CLASSES + 1, LABELS)
    box = np.hstack([random.uniform(0, 400, (LABELS, 2)), random.uniform(8, 200, (LABELS, 2))]).round(2)
    source = random.integers(0, LABELS, PREDICTIONS)
    source = source[np.argsort(image[source], kind="stable")]  # a detector writes photo by photo
    guess = np.where(random.random(PREDICTIONS) < 0.5, label[source], random.integers(1, CLASSES + 1, PREDICTIONS))
    jittered = (box[source] + random.normal(0, 15, (PREDICTIONS, 4))).clip(min=1).round(2)

    def rows(**columns: np.ndarray) -> list[dict[str, object]]:
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in values]

    area, ids = box[:, 2] * box[:, 3], np.arange(LABELS) + 1
    labels = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 640} for n in range(1, IMAGES + 1)],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, CLASSES + 1)],
        "annotations": rows(id=ids, image_id=image, category_id=label, bbox=box, area=area, iscrowd=0 * ids),
    }
    scores = random.random(PREDICTIONS).round(5)
    reference.write_text(json.dumps(labels))
    predictions.write_text(json.dumps(rows(image_id=image[source], category_id=guess, bbox=jittered, score=scores)))


def measure(arguments: list[str]) -> tuple[float, float, float, float]:
    """Wall seconds, CPU seconds, peak megabytes, and the mAP@[.5:.95] that it printed."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", *arguments], stdout=subprocess.PIPE, text=True) as process:
        output, _, status, usage = process.stdout.read(), *os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    figure = json.loads(output.splitlines()[-1])["box"]["map_50_95"]
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts; pycocotools runs once")
    parser.add_argument("--no-pycocotools", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "reference.json"), Path(folder, "predictions.json")]
        with ProcessPoolExecutor(1) as pool:  # a child inherits its parent's peak memory, so the parent stays small
            pool.submit(write_case, *files).result()
        # An installed package comes with compiled bytecode; a first, uncounted run gives every program that.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = folder
        measure([*COMMANDS["parcelscope"], *map(str, files)])
        # Programs take turns, so that a busy moment does not fall on one of them.
        turns = [name for name in COMMANDS if name != "pycocotools"] * options.runs
        results = defaultdict(list)
        for name in turns if options.no_pycocotools else [*turns, "pycocotools"]:
            results[name].append(measure([*COMMANDS[name], *map(str, files)]))
    best = {name: [min(column) for column in zip(*runs, strict=True)] for name, runs in results.items()}
    our_wall, _, _, our_figure = best["parcelscope"]
    print("| Program | Wall, s | CPU, s | Peak, MB | Wall against parcelscope |\n|---|---|---|---|---|")
    for name, (wall, cpu, peak, figure) in best.items():
        if not math.isclose(figure, our_figure, abs_tol=1e-12):
            sys.exit(f"{name} gives an mAP@[.5:.95] of {figure}, and parcelscope {our_figure}")
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {peak:.0f} | {wall / our_wall:.2f} |")


if __name__ == "__main__":
    main()

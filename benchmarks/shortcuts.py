"""What each shortcut in the search would gain in speed and lose in accuracy, as Markdown. None of them is shipped.

    python benchmarks/shortcuts.py PHOTOS SCORER

All use the shipped calibration. Speed is given against the first row, which is the shipped search.
"""

import argparse
import json
import runpy
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from timing import hardware, table

from parcelscope.batch import map_in_order
from parcelscope.perception.search.search import Search
from parcelscope.perception.search.viewer import CloseUp, Viewer
from parcelscope.pipeline import Inspector

SETS = {name: (name,) for name in ("web", "conveyor", "beside")} | {"field": ("phone", "views", "mixed")}
TIMED = ("field", "web", "conveyor")
FIGURES = (
    ("web", "severe_released"),
    ("field", "open_released"),
    ("beside", "severe_released"),
    ("conveyor", "undercounted_released"),
    ("field", "intact_released"),
    ("conveyor", "mask_ap50"),
)

look = Viewer.look
NO_SECOND_LOOK = patch.object(Viewer, "steadied", lambda _, candidate: candidate)
NO_GLANCES = patch.object(Search, "_after_a_glance", lambda *_: CloseUp(None, []))
ALWAYS_DROP = patch.object(Viewer, "look", lambda viewer, *where, **_: look(viewer, *where))
NO_TILES = patch.object(Search, "_survey", lambda search, overview: overview.candidates(search.thresholds))
NO_CLOSE_LOOKS = patch.object(Search, "_is_close_enough", lambda *_: True)
SHORTCUTS = {
    "None": [],
    "No second look": [NO_SECOND_LOOK],
    "Background dropped in every look": [ALWAYS_DROP],
    "Faint candidates and leftovers skipped": [NO_GLANCES],
    "One look a photo": [NO_SECOND_LOOK, NO_GLANCES, NO_TILES, NO_CLOSE_LOOKS],
    "One look, with the background dropped": [NO_SECOND_LOOK, NO_GLANCES, NO_TILES, NO_CLOSE_LOOKS, ALWAYS_DROP],
}


def measure(inspector, photos, labels, score_set):
    """One set's figures, and the seconds that it took."""
    paths = [photos / label["set"] / "images" / label["name"] for label in labels]
    start = time.perf_counter()
    lines = list(map_in_order(lambda path: inspector.inspect(path).model_dump_json(), paths))
    seconds = time.perf_counter() - start
    cases = [
        label | {"photo": record["photos"][0], "action": record["recommendation"]["action"]}
        for label, record in zip(labels, map(json.loads, lines), strict=True)
    ]
    return score_set(cases) | {"seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("scorer")
    options = parser.parse_args()
    inspector, score_set = Inspector.load(), runpy.run_path(options.scorer)["score_set"]
    labels = json.loads((options.photos / "labels.json").read_text())
    sets = {name: [label for label in labels if label["set"] in parts] for name, parts in SETS.items()}

    results = {}
    for title, patches in SHORTCUTS.items():
        with ExitStack() as stack:
            for one in patches:
                stack.enter_context(one)
            results[title] = {name: measure(inspector, options.photos, sets[name], score_set) for name in sets}

    rows = [["Shortcut", *(f"Speed, {name}" for name in TIMED), *map(" ".join, FIGURES)]]
    for title, result in results.items():
        speeds = [f"{results['None'][name]['seconds'] / result[name]['seconds']:.2f}" for name in TIMED]
        rows.append([title, *speeds, *(result[name][figure] for name, figure in FIGURES)])
    print(table(*rows), f"\nOn {hardware()}.", sep="\n")


if __name__ == "__main__":
    main()

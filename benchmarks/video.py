"""Inspect videos, and print what was found and how fast, as Markdown.

A video's truth is read from the .json file beside it, if there is one: see belt_videos.py.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from timing import hardware, loaded, table

from parcelscope import Inspection, Inspector, inspect_video
from parcelscope.video.files import VideoFile


def scored(records: list[Inspection], truth: list[dict]) -> list[str]:
    """Pair records with parcels, one to one, where the parcel was in the middle of the belt during the passage."""
    spans = np.array([(record.passage.start_seconds, record.passage.end_seconds) for record in records]).reshape(-1, 2)
    moments = np.array([parcel["mid_frame_seconds"] for parcel in truth])[:, None]
    during = (spans[:, 0] <= moments) & (moments <= spans[:, 1])
    rows, columns = linear_sum_assignment(np.where(during, (moments - spans[:, 1]) ** 2, 1e6))
    pairs = [(truth[row], records[column]) for row, column in zip(rows, columns, strict=True) if during[row, column]]
    released = Counter(parcel["condition"] for parcel, record in pairs if record.recommendation.action == "release")
    totals = Counter(parcel["condition"] for parcel in truth)
    return [f"{len(pairs)} of {len(truth)}", *(f"{released[kind]} of {totals[kind]}" for kind in ("severe", "intact"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--peer", nargs=2, metavar=("PYTHON", "MODEL"), help="also time a model that peer.py exported")
    options = parser.parse_args()
    inspector, rows = Inspector.load(), []
    with ExitStack() as stack:
        if options.peer:
            python, model = options.peer
            peer = stack.enter_context(loaded([python, Path(__file__).with_name("peer.py"), "turns", model]))
            peer(Path(__file__).parents[1] / "docs" / "demo.jpg")  # so that it is loaded, as ours is
        for path in options.videos:
            with VideoFile(path) as video:
                frames = sum(1 for _ in video.frames())
            started, cpu_started = time.perf_counter(), time.process_time()
            records = list(inspect_video(path, inspector))
            seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
            truth = path.with_suffix(".json")
            figures = scored(records, json.loads(truth.read_text())) if truth.exists() else ["-"] * 3
            speeds = [f"{1000 * cpu_seconds / frames:.1f}", f"{frames / seconds:.0f}"]
            rows.append(
                [
                    path.name,
                    len(records),
                    *figures,
                    *speeds,
                    f"{frames / peer(path).seconds:.0f}" if options.peer else "-",
                ]
            )
    heading = ["Video", "Records", "Parcels with a record", "Severe released", "Intact released"]
    print(table([*heading, "CPU ms a frame", "Frames a second", "The peer's"], *rows), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()

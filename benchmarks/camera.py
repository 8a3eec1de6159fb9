"""Run a station on a live RTSP stream with MQTT, and print its delays and its memory as Markdown. Linux only.

It starts MediaMTX and Mosquitto on loopback, and plays live.mp4 of belt_videos.py over and over.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
from timing import hardware, table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from servers import MediaMtx, Mosquitto, data_of

SETTLING_S = 20  # the station starts, connects and learns the background
PARTS = 4


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def watch(video: Path, seconds: float, folder: Path) -> tuple[list, list[float], np.ndarray]:
    """The MQTT messages, the clock at each start of the video, and each second's (clock, memory, CPU time)."""
    with MediaMtx(folder) as camera, Mosquitto(folder) as broker, broker.subscribed() as messages:
        program = [sys.executable, "-c", "from parcelscope.cli import main; main()", "serve", "--port", "0"]
        line = [*program, "--data", folder / "data", "--camera", camera.url, "--mqtt", broker.url]
        with camera.playing(video) as starts, subprocess.Popen(line) as station:
            samples, end = [], time.time() + SETTLING_S + seconds
            while time.time() < end:
                time.sleep(1)
                samples.append((time.time(), megabytes(station.pid), cpu_seconds(station.pid)))
            received = list(messages)
            station.terminate()
    return received, starts, np.array(samples[SETTLING_S:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        messages, starts, samples = watch(options.video, 60 * options.minutes, Path(folder))

    truth = json.loads(options.video.with_suffix(".json").read_text())
    leavings = np.array([start + parcel["gone_seconds"] for start in starts for parcel in truth])
    delays = {}  # by the time at which each parcel truly left
    for message in (one for one in messages if one.topic.endswith("inspection/recorded")):
        ended = datetime.fromisoformat(json.loads(message.payload)["data"]["passage"]["ended_at"]).timestamp()
        left = leavings[np.argmin(np.abs(leavings - ended))]
        delays.setdefault(left, []).append(message.timestamp + time.time() - time.monotonic() - left)

    rows = []
    for part in np.array_split(samples, PARTS):
        (begin, _, cpu_before), (end, _, cpu_after) = part[0], part[-1]
        passed = [left for left in leavings if begin <= left < end - 1]
        milliseconds = [1000 * delay for left in passed for delay in delays.get(left, [])]
        figures = [
            *np.percentile(milliseconds, [50, 95]),
            np.median(part[:, 1]),
            100 * (cpu_after - cpu_before) / (end - begin),
        ]
        rows.append(
            [f"{(end - samples[0, 0]) / 60:.0f}", len(passed), len(milliseconds), *(f"{x:.0f}" for x in figures)]
        )
    heading = [
        "Up to minute",
        "Parcels",
        "Messages",
        "Median delay, ms",
        "95th percentile",
        "Memory, MB",
        "% of a core",
    ]
    gaps = len(data_of(messages, "parcelscope/camera/gap"))
    print(table(heading, *rows), f"Gaps: {gaps}. {hardware()}", sep="\n\n")


if __name__ == "__main__":
    main()

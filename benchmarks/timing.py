"""Timing of whole processes, and of programs that stay loaded and take turns. Linux only; standard library only.

The peer's Python imports this too, so both sides are timed by the same code.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def whole_process(command: Command, status: int = 0) -> Cost:
    """Wall time and peak memory. A child inherits its parent's peak, so the caller must stay small."""
    with tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages) as process:
            _, ended, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(ended) != status:
            messages.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{messages.read()[-2000:]}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


class Turn(NamedTuple):
    seconds: float
    found: int  # the photos in which something was found


def take_turns(work: Callable[[Path], int]) -> None:
    """The child's side of `loaded`: time `work` on each path that is read from standard input."""
    replies = sys.stdout
    with redirect_stdout(sys.stderr):
        for line in sys.stdin:
            start = time.perf_counter()
            found = work(Path(line.removesuffix("\n")))
            print(json.dumps(Turn(time.perf_counter() - start, found)), file=replies, flush=True)


@contextmanager
def loaded(command: Command) -> Iterator[Callable[[Path], Turn]]:
    """Start a program that calls `take_turns`. Yields a function that gives it a photo or a folder."""
    with (
        tempfile.TemporaryFile("w+") as messages,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages, text=True) as child,
    ):

        def turn(path: Path) -> Turn:
            print(path, file=child.stdin, flush=True)
            if not (reply := child.stdout.readline()):
                messages.seek(0)
                sys.exit(f"{' '.join(map(str, command))} failed on {path}:\n{messages.read()[-2000:]}")
            return Turn(*json.loads(reply))

        yield turn


def jpeg_folder(photos: Path, work: Path, megapixels: float, count: int | None, parcels: int = 1) -> Path:
    """A folder that photos.py makes in `work`, once."""
    folder = work / f"{count or 'all'}x{megapixels}mp-{parcels}"
    if not folder.exists():
        maker = [sys.executable, Path(__file__).with_name("photos.py"), photos, folder, str(megapixels)]
        whole_process([*maker, f"--parcels={parcels}", *([f"--count={count}"] if count else [])])
    return folder


def table(*rows: Sequence[object]) -> str:
    """Markdown, with the first row as the heading."""
    heading, *body = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return "\n".join([heading, "|---" * len(rows[0]) + "|", *body])


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), os.uname().machine)
    return f"{len(os.sched_getaffinity(0))} cores of {name}"

"""Gather the training data from its public sources, checking every file against `sources.csv`."""

import csv
import hashlib
import io
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from PIL import Image

SOURCES = Path(__file__).with_name("sources.csv")
RAW_FILES = "https://raw.githubusercontent.com"
WORKERS = 4
TIMEOUT = 30
PAUSES = (0, 2, 10)  # Seconds before each attempt at a download.
MAX_BYTES = 16 << 20  # Far above any listed file; a longer answer is cut, and so fails its check.


class GatherError(Exception):
    """A clone or a file cannot be used. The message is for the user."""


@dataclass(frozen=True)
class Source:
    """A row of `sources.csv`. Hashes are git's, so `git ls-tree COMMIT PATH` confirms a row."""

    file: str  # Where it goes in the data folder.
    repository: str  # owner/name on GitHub. Where none is known, `path` is a whole address.
    commit: str
    path: str
    licence: str
    blob: str  # The hash of the original.
    quality: str = ""  # The JPEG quality at which the original is saved again, if it is.
    converted: str = ""  # The hash of the result.

    @property
    def address(self) -> str:
        return f"{RAW_FILES}/{self.repository}/{self.commit}/{quote(self.path)}" if self.repository else self.path

    def matches(self, content: bytes) -> bool:
        """Whether this is, byte for byte, the file of the training data."""
        return blob_hash(content) == (self.converted or self.blob)


@dataclass(frozen=True)
class Outcome:
    source: Source
    already_there: bool = False
    near: bool = False  # The original was right, but this installation's JPEG library wrote other bytes.
    problem: str = ""


def read_sources() -> list[Source]:
    with SOURCES.open(encoding="utf-8", newline="") as rows:
        return [Source(**row) for row in csv.DictReader(rows)]


def blob_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def gather(
    sources: Sequence[Source], folder: Path, clones: Sequence[Path] = (), *, offline: bool = False
) -> Iterator[Outcome]:
    """Put each file in `folder`, unless it is there and right. A file that fails does not stop the others."""
    holders = {blob: clone for clone in clones for blob in _blobs_in(clone, sources)}
    silent_hosts: dict[str, str] = {}
    folder.mkdir(parents=True, exist_ok=True)

    def original(source: Source) -> bytes:
        if source.blob in holders:
            return _git(holders[source.blob], "cat-file", "blob", source.blob)
        if offline:
            raise GatherError(f"in no clone; it comes from {source.repository or source.address}")
        return _download(source.address, silent_hosts)

    def one(source: Source) -> Outcome:
        target = folder / source.file
        try:
            if target.is_file() and source.matches(target.read_bytes()):
                return Outcome(source, already_there=True)
            content = original(source)
            if blob_hash(content) != source.blob:
                raise GatherError(f"{source.address} is not the listed file: its hash differs")
            if source.quality:
                content = _saved_again(content, int(source.quality))
            _write(target, content)
        except (GatherError, OSError) as error:
            return Outcome(source, problem=str(error))
        return Outcome(source, near=not source.matches(content))

    with ThreadPoolExecutor(WORKERS) as pool:
        yield from pool.map(one, sources)


def _git(clone: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # A partial clone would otherwise go to the network for what it lacks.
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    try:
        done = subprocess.run(["git", "-C", clone, *arguments], input=stdin, capture_output=True, env=environment)
    except FileNotFoundError:
        raise GatherError("reading a clone needs git, which is not installed") from None
    if done.returncode:
        raise GatherError(f"git cannot read {clone}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _blobs_in(clone: Path, sources: Sequence[Source]) -> list[str]:
    """Asked by hash, so that a fork serves too, and it does not matter what is checked out."""
    wanted = "".join(f"{source.blob}\n" for source in sources)
    answers = _git(clone, "cat-file", "--batch-check", stdin=wanted.encode()).decode().splitlines()
    return [answer.split()[0] for answer in answers if " blob " in answer]


def _download(address: str, silent_hosts: dict[str, str]) -> bytes:
    """A host that fails every attempt goes into `silent_hosts`: waiting on it for each file would take hours."""
    host = urlsplit(address).netloc
    reason = ""
    for pause in PAUSES:
        if host in silent_hosts:
            break
        time.sleep(pause)
        try:
            with urlopen(Request(address, headers={"User-Agent": "parcelscope"}), timeout=TIMEOUT) as answer:
                return bytes(answer.read(MAX_BYTES))
        except HTTPError as error:
            error.close()
            reason = f"HTTP {error.code}"
            if error.code < 500 and error.code != 429:
                raise GatherError(f"{address} answered {reason}") from None
        except (OSError, HTTPException) as error:
            reason = str(getattr(error, "reason", error))
    raise GatherError(silent_hosts.setdefault(host, f"cannot download from {host} ({reason})"))


def _saved_again(content: bytes, quality: int) -> bytes:
    saved = io.BytesIO()
    with Image.open(io.BytesIO(content)) as picture:
        picture.convert("RGB").save(saved, "JPEG", quality=quality)
    return saved.getvalue()


def _write(target: Path, content: bytes) -> None:
    """Renamed into place, so that an interruption leaves no half picture for training to read."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.part")
    partial.write_bytes(content)
    partial.replace(target)

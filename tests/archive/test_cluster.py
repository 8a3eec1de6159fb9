import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
import two_nodes
from dock import DAMAGED, DARK, INSPECTOR, INTACT, require, wait_for

from parcelscope.photo import PhotoError, read_photo

PATIENCE = 240  # seconds; only a failure takes them
PHOTOS = {f"{day}/{n}.png": (INTACT, DAMAGED, DARK)[n % 3] + bytes([day, n]) for day in (1, 2, 3) for n in range(12)}
PHOTOS |= {"empty.jpg": b"", "2/note [1].jpg": b"not a photo"}
FILES = PHOTOS | {"1/0.xmp": b"sidecar", ".trash/0.png": INTACT}

# `parcelscope` with the steered model, and parts so small that a few photos fill one.
PROGRAM = """import two_nodes, parcelscope.cli as cli, parcelscope.archive.results as results
two_nodes.Inspector.load, results.PART_RECORDS = two_nodes.load, 2
cli.main()"""


@dataclass
class Cluster:
    process: subprocess.Popen
    address: str
    settings: dict

    @contextmanager
    def inspecting(self, *arguments):
        line = [sys.executable, "-c", PROGRAM, "inspect", "--ray", self.address, *map(str, arguments)]
        with subprocess.Popen(line, env=os.environ | self.settings, stderr=subprocess.PIPE, text=True) as run:
            try:
                yield run
            finally:
                run.kill()


@pytest.fixture(scope="module")
def cluster(s3):
    """Started after the S3 server, whose settings its workers inherit."""
    require(find_spec("ray"), "Ray")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # a short path: Ray's sockets are in it
        settings = two_nodes.private_settings(Path(home))
        line, pipes = [sys.executable, two_nodes.__file__], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(line, env=os.environ | settings, text=True, **pipes) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield Cluster(process, address, settings)


def comparable(record):
    """A record without what is its own: its id and its time, which its report may quote."""
    record = json.loads(record.replace(json.loads(record)["id"], ""))
    return record | {"created_at": None}


def assert_as_a_local_run(records):
    def local(name):
        try:
            return INSPECTOR.inspect(read_photo(PHOTOS[name], name))
        except PhotoError as refusal:
            return INSPECTOR.inspect(refusal)

    found = sorted(map(comparable, records), key=lambda record: record["photos"][0]["name"])
    assert found == [comparable(local(name).model_dump_json()) for name in sorted(PHOTOS)]


def test_a_node_is_killed_in_the_middle_of_its_work(cluster, tmp_path):
    for name, data in FILES.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    (tmp_path / "stall-on-second").touch()
    (tmp_path / "stall-on-head").touch()  # or the head could finish before the second node starts
    with cluster.inspecting(tmp_path / "in", "--out", tmp_path / "out", "--model", tmp_path) as run:
        wait_for(lambda: (tmp_path / "stalled-on-second").exists() or run.poll() is not None, PATIENCE)
        print("kill", file=cluster.process.stdin, flush=True)
        (tmp_path / "stall-on-head").unlink()
        messages = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 1, messages
    assert "Refused empty.jpg: the file is empty" in messages
    assert (tmp_path / "stalled-on-second").exists()
    assert_as_a_local_run(line for part in tmp_path.glob("out/*.jsonl") for line in part.read_text().splitlines())
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads))  # once a process


def test_a_killed_run_resumes_from_s3_to_parquet(cluster, s3, tmp_path):
    import pyarrow.parquet

    s3.mkdir("archive")
    for name, data in FILES.items():
        s3.pipe_file(f"archive/in/{name}", data)
    arguments = ["s3://archive/in/", "--out", "s3://archive/out", "--format", "parquet", "--model", tmp_path]
    (tmp_path / "stall-in-3").touch()
    with cluster.inspecting(*arguments) as run:
        wait_for(lambda: s3.glob("archive/out/*.parquet") or run.poll() is not None, PATIENCE)
    (tmp_path / "stall-in-3").unlink()
    with cluster.inspecting(*arguments) as run:
        messages = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 1, messages
    assert "Resuming" in messages
    assert "Warning" not in messages  # such as a deprecation in Ray
    table = pyarrow.parquet.read_table("archive/out", filesystem=s3)
    assert_as_a_local_run(table["record"].to_pylist())

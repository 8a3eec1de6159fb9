"""The parts of `inspect --ray` that can be tested without a cluster."""

import os
import socket
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from dock import DAMAGED, INSPECTOR, INTACT
from fakes import ByColour

pytest.importorskip("ray")

import pyarrow.parquet

from parcelscope.archive.cluster import Job, Worker, connected
from parcelscope.archive.results import Manifest, Results
from parcelscope.archive.storage import ArchiveError, open_storage
from parcelscope.decision import Policy
from parcelscope.photo import PhotoError, read_photo

MANIFEST = Manifest.of(INSPECTOR, "photos", "jsonl")
CRUSHED = INSPECTOR.inspect(read_photo(DAMAGED, "crushed\u2028.png"))
REFUSED = INSPECTOR.inspect(PhotoError("empty.jpg", "the file is empty"))


@pytest.fixture(params=["folder", "s3"])
def out(request, tmp_path):
    if request.param == "folder":
        return open_storage(str(tmp_path / "out"))
    request.getfixturevalue("s3").mkdir(bucket := uuid.uuid4().hex)
    return open_storage(f"s3://{bucket}/out")


def write(out, *records, manifest=MANIFEST):
    with Results(out, manifest) as results:
        for record in records:
            results.add(record)


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_an_interrupted_run_keeps_what_it_has(out, format):
    manifest = MANIFEST.model_copy(update={"format": format})

    def interrupted():
        with Results(out, manifest) as results:
            results.add(CRUSHED)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    write(out, REFUSED, manifest=manifest)
    assert Results(out, manifest).done() == {"crushed\u2028.png", "empty.jpg"}
    assert sorted(out.names()) == ["_run.json", f"part-000001.{format}", f"part-000002.{format}"]


def test_parquet_parts_make_one_table(tmp_path):
    for record in (REFUSED, CRUSHED):
        write(open_storage(str(tmp_path)), record, manifest=MANIFEST.model_copy(update={"format": "parquet"}))
    table = pyarrow.parquet.read_table(tmp_path, columns=["refused", "parcels", "damage", "p_severe", "action"])
    assert [list(row.values()) for row in table.to_pylist()] == [
        ["the file is empty", 0, [], None, "review"],
        [None, 1, ["crush"], pytest.approx(0.95), "hold"],
    ]


def test_of_two_runs_at_once_one_stops(out):
    slower = Results(out, MANIFEST)
    write(out, CRUSHED)
    with pytest.raises(ArchiveError, match="another run"), slower:
        slower.add(REFUSED)
    assert Results(out, MANIFEST).done() == {"crushed\u2028.png"}


def test_results_are_never_mixed(out):
    out.create("notes.txt", b"mine")
    with pytest.raises(ArchiveError, match="holds other files"):
        write(out)
    write(below := open_storage(f"{out.url}/below"), CRUSHED)
    with pytest.raises(ArchiveError, match="model fake, not newer"):
        write(below, manifest=MANIFEST.model_copy(update={"model": "newer"}))
    below.create("part-000002.jsonl", b'{"photos": ')
    with pytest.raises(ArchiveError, match=r"part-000002\.jsonl is damaged"):
        Results(below, MANIFEST).done()


def work(folder, inspector=INSPECTOR, policy=INSPECTOR.policy):
    manifest = Manifest.of(replace(INSPECTOR, policy=policy), str(folder), "jsonl")
    worker = Worker(Job(open_storage(str(folder)), lambda: inspector, policy, manifest))
    return worker({"path": os.fsencode(folder / "a.png"), "name": "a.png"})


def test_a_worker_takes_the_policy_and_blames_no_photo_for_its_own_faults(tmp_path):
    assert f"{tmp_path} is empty" in work(tmp_path)["fault"]  # as where a share is not mounted
    (tmp_path / "a.png").write_bytes(INTACT)
    assert "model older, not fake" in work(tmp_path, replace(INSPECTOR, model=ByColour(version="older")))["fault"]
    assert "needs 2 different views" in work(tmp_path, policy=Policy(min_views_for_release=2))["record"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_unicode_stay_apart(tmp_path):
    for name in (b"\xfe.png", b"\xff.png"):
        Path(tmp_path, os.fsdecode(name)).write_bytes(INTACT)
    source = open_storage(str(tmp_path))
    assert [source.read(photo).name for photo in source.photos(print)] == [r"\xfe.png", r"\xff.png"]


def test_no_setting_starts_a_cluster(monkeypatch):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was asked"))
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(ArchiveError, match="not 'local'"), connected("auto"):
        pass


def test_a_wrong_address_is_named_at_once():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        for given, cause in ((address, "no Ray cluster answers"), ("local", "HOST:PORT"), (f"ray://{address}", "PORT")):
            with pytest.raises(ArchiveError, match=cause), connected(given):
                pass

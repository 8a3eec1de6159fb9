"""Cameras in the station: files, and streams from a real RTSP server."""

import io
import signal
import threading
import zipfile
from dataclasses import replace
from datetime import timedelta
from functools import partial

import dock as docks
import numpy as np
import pytest
import sqlalchemy as sa
from belts import BeltModel, Rider, belt_inspector, carton, film, steady, write_video
from cameras import camera_events, states, watching
from PIL import Image
from servers import MediaMtx

from parcelscope.station.cameras import reader, supervisor
from parcelscope.station.cameras.supervisor import Supervisor
from parcelscope.station.store import tables
from parcelscope.video import live
from parcelscope.video.live import Source

PATIENCE = 60
wait_for = partial(docks.wait_for, every=0.2)
RIDERS = [Rider(carton(barcode="PARCEL0001"), -0.2), Rider(carton(damaged=True), -0.7)]


@pytest.fixture(scope="module")
def belt(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "belt.mp4", film(RIDERS, steady(2.0, 0.04)))


@pytest.fixture
def server(tmp_path):
    with MediaMtx(tmp_path) as server:
        yield server


def add(dock, source, name="Belt 1"):
    return dock.call("POST", "/api/cameras", json={"name": name, "source": str(source)})


def actions(dock):
    return [case["recommendation"]["action"] for case in dock.find(order="oldest")]


def kinds(dock):
    return [kind for kind, _ in camera_events(dock)]


def test_each_parcel_is_stored_with_its_number_and_only_its_judged_frames(each, belt):
    each.call("POST", "/api/webhooks", json={"url": "http://127.0.0.1:9/", "events": ["inspection.recorded"]})
    with watching(each, belt):
        wait_for(lambda: states(each) == ["ended"], PATIENCE)
        assert each.get("/health").json()["status"] == "ok"
    first, second = each.find(order="oldest")
    assert (actions(each), first["tracking_numbers"][0]["number"]) == (["release", "hold"], "PARCEL0001")
    stored = [path for path in (each.location.folder / "photos").rglob("*") if path.is_file()]
    assert len(stored) == len({photo["sha256"] for case in (first, second) for photo in case["photos"]})
    assert Image.open(io.BytesIO(each.get(f"/api/inspections/{first['id']}/photos/0/original").content)).width == 640
    passages = [one["data"]["passage"] for one in each.messages() if one["type"] == "inspection.recorded"]
    assert sorted(passages, key=lambda passage: passage["ended_at"]) == [first["passage"], second["passage"]]
    assert states(each) == []  # it was named on the command line, so it goes with the process


def test_a_cameras_scans_count_into_the_delivery_that_expects_them(dock, belt):
    id = dock.deliver("PARCEL0001\nPARCEL0002", carrier="DHL").json()["id"]
    with watching(dock, belt):
        wait_for(lambda: states(dock) == ["ended"], PATIENCE)
    labelled, unlabelled = dock.find(order="oldest")
    assert (labelled["receipt"]["arrival"], labelled["attributes"]) == ("expected", {"carrier": "DHL"})
    assert unlabelled["receipt"] is None
    counts = dock.get(f"/api/deliveries/{id}").json()["counts"]
    assert (counts["arrived"], counts["missing"], counts["unexpected"]) == (1, 1, 0)


def test_a_database_error_does_not_quote_a_cameras_password(each):
    add(each, "rtsp://a:hush@127.0.0.1:9/").raise_for_status()
    with pytest.raises(sa.exc.IntegrityError) as failure, each.station.database.write() as db:
        db.execute(tables.cameras.insert(), db.execute(tables.cameras.select()).one()._asdict())
    assert "hush" not in str(failure.value)


def test_several_cameras_run_at_once_each_in_its_own_zone(dock, belt, tmp_path):
    (other := tmp_path / "other.mp4").write_bytes(belt.read_bytes())
    beside = add(dock, other, "Beside").json()
    dock.call("PUT", f"/api/cameras/{beside['id']}/zone", json={"zone": [0, 0.8, 1, 1]}).raise_for_status()
    add(dock, belt).raise_for_status()
    with watching(dock):
        wait_for(lambda: states(dock) == ["ended"] * 2, PATIENCE)
    assert [case["passage"]["source"] for case in dock.find()] == ["Belt 1"] * 2


def test_a_lost_stream_is_reported_everywhere_and_reconnects(dock, belt, server, caplog):
    with server.playing(belt), watching(dock) as cameras:
        id = add(dock, server.url).json()["id"]
        wait_for(lambda: "hold" in actions(dock), PATIENCE)
        assert Image.open(io.BytesIO(dock.get(f"/api/cameras/{id}/live.jpg").content)).size == (640, 360)
        server.kill()
        wait_for(lambda: states(dock) == ["lost"] and cameras.known[0].at_fault, PATIENCE)
        assert dock.get("/health").json() == {"status": "degraded", "cameras": {id: "lost"}}
        assert 'parcelscope_camera_up{camera="Belt 1"} 0.0' in dock.get("/metrics").text
        assert "is not inspecting" in dock.get("/capture").text
        pages = ("/cameras", f"/cameras/{id}", "/settings/audit", "/metrics")
        replies = ("/api/cameras", "/api/audit", "/api/events", "/api/inspections", "/api/inspections.csv")
        shown = [dock.get(path).text for path in (*pages, *replies)]
        pack = zipfile.ZipFile(io.BytesIO(dock.get(f"/api/inspections/{dock.find()[0]['id']}/evidence.zip").content))
        shown += [pack.read(name).decode("latin-1") for name in pack.namelist()]
        before = len(actions(dock))
        server.start()
        wait_for(lambda: "lost live gap" in " ".join(kinds(dock)) and "hold" in actions(dock)[before:], PATIENCE)
    with dock.station.database.read() as db:
        stored = [str(db.execute(table.select()).all()) for table in (tables.records, tables.events, tables.trail)]
    assert not any("s3cret" in text for text in [*shown, *stored, caplog.text])


def test_a_server_that_hangs_is_lost_and_comes_back(dock, belt, server, monkeypatch):
    monkeypatch.setattr(live, "READ_TIMEOUT_S", 1.5)
    with server.playing(belt), watching(dock, server.url):
        wait_for(lambda: states(dock) == ["live"], PATIENCE)
        server.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: ("lost", "it stopped answering") in camera_events(dock), PATIENCE)
        finally:
            server.send_signal(signal.SIGCONT)
        wait_for(lambda: states(dock) == ["live"], PATIENCE)


def test_a_camera_that_is_named_by_its_address_gives_evidence_with_plain_file_names(dock, belt, server):
    with server.playing(belt), watching(dock, server.url):
        case = wait_for(dock.find, PATIENCE)[0]
    assert case["passage"]["source"] == f"rtsp://127.0.0.1:{server.port}/belt"
    names = zipfile.ZipFile(io.BytesIO(dock.get(f"/api/inspections/{case['id']}/evidence.zip").content)).namelist()
    assert [name for name in names if ":" in name or "//" in name] == []


def test_a_wrong_password_is_named_as_the_cause(dock, server, caplog):
    with watching(dock, server.url.replace("s3cret", "wr0ng")):
        wait_for(lambda: ("lost", "it refused the user name or password") in camera_events(dock), PATIENCE)
    assert ("The camera rtsp://127.0.0.1" in caplog.text, "wr0ng" in caplog.text) == (True, False)


def test_a_frozen_camera_is_reported_and_opened_again(dock, server, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "FROZEN_S", 1)
    still = write_video(tmp_path / "still.mp4", [np.full((360, 640, 3), 90, np.uint8)] * 25)
    opened, frames = [], Source.frames
    monkeypatch.setattr(Source, "frames", lambda self: opened.append(states(dock)) or frames(self))
    with server.playing(still), watching(dock, server.url):
        wait_for(lambda: ["frozen"] in opened, PATIENCE)


def test_a_dark_spell_is_a_fault_and_a_gap_and_releases_nothing_that_it_hid(dock, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "DARK_S", 0.3)
    frames = film([Rider(carton(), -0.2)], steady(0.8, 0.04) + [0.8] * 20 + steady(0.7, 0.04, start=0.8))
    path = write_video(
        tmp_path / "dark.mp4", (frame // 20 if 20 <= n < 40 else frame for n, frame in enumerate(frames))
    )
    with watching(dock, path):
        wait_for(lambda: states(dock) == ["ended"], PATIENCE)
    assert (kinds(dock), actions(dock)[0]) == (["live", "dark", "live", "gap", "ended"], "review")


def test_a_station_that_cannot_keep_up_records_the_gap_and_does_not_release(dock, belt, server, monkeypatch):
    monkeypatch.setattr(reader, "MOST_WAITING", 20)
    go_on = threading.Event()

    class Stuck(BeltModel):
        def locate(self, photo, window):
            go_on.wait(PATIENCE)
            return super().locate(photo, window)

    with (
        server.playing(belt),
        watching(dock, server.url, inspector=replace(belt_inspector(), model=Stuck())) as cameras,
    ):
        (runner,) = wait_for(lambda: list(cameras._runners.values()), PATIENCE)
        wait_for(lambda: runner._reader.fell_behind, PATIENCE)
        go_on.set()
        wait_for(lambda: ("gap", reader.TOO_SLOW) in camera_events(dock), PATIENCE)
        assert "parcelscope_camera_gaps_total" in dock.get("/metrics").text


def test_parcels_wait_while_storage_is_down(dock, belt, monkeypatch):
    put, failures = dock.station.photos.put, [OSError("The disk is full.")]

    def fail_once(*arguments):
        if failures:
            raise failures.pop()
        return put(*arguments)

    monkeypatch.setattr(type(dock.station.photos), "put", staticmethod(fail_once))
    with watching(dock, belt):
        wait_for(lambda: states(dock) == ["ended"], PATIENCE)
    assert (failures, actions(dock)) == ([], ["release", "hold"])


def test_one_process_runs_a_camera_and_another_takes_over_when_it_dies(dock, belt, monkeypatch):
    dock.station.use(belt_inspector())
    id = add(dock, belt).json()["id"]
    first, second = Supervisor(dock.station), Supervisor(dock.station)
    first.poll(), second.poll()
    wait_for(lambda: first.live_picture(id))
    assert second.live_picture(id) is None
    later = supervisor.now() + timedelta(minutes=1)
    monkeypatch.setattr(supervisor, "now", lambda: later)
    second.poll(), first.poll()
    wait_for(lambda: second.live_picture(id))
    assert first.live_picture(id) is None
    second.stop()


def test_settings_are_checked(dock, belt):
    id = add(dock, belt).json()["id"]
    assert add(dock, belt, "Again").status_code == add(dock, "rtsp://127.0.0.1:9/", "belt 1").status_code == 409
    for source in ("http://a:hush@127.0.0.1:9/", "rtsp://a:hush@", "a:hush@127.0.0.1", "gone.mp4", "x" * 300, " "):
        reply = add(dock, source, "Other")
        assert (reply.status_code, "hush" in reply.text) == (422, False)
    for zone in ([0, 0, 0.05, 1], [0.5, 0, 0.2, 1], [0, 0, 1, 2], [0, 0, 1]):
        assert dock.call("PUT", f"/api/cameras/{id}/zone", json={"zone": zone}).status_code == 422
    assert dock.call("PATCH", f"/api/cameras/{id}", json={"name": " Inbound "}).json()["name"] == "Inbound"
    assert (dock.call("DELETE", f"/api/cameras/{id}").status_code, states(dock)) == (204, [])


@pytest.mark.parametrize(
    ("text", "shown", "location"),
    [
        ("rtsp://a:p@/#%s@cam/1", "rtsp://cam/1", "rtsp://a:p%40%2F%23%25s@cam/1"),
        (" RTSPS://a:p%40@cam:322/1 ", "rtsps://cam:322/1", "rtsps://a:p%40@cam:322/1"),
        ("rtsp://cam/user=a&password=p&ch=2", "rtsp://cam/user=a&password=***&ch=2", None),
        ("rtsp://cam/live?password=p@ss&ch=2", "rtsp://cam/live?password=***&ch=2", None),
        ("rtsp://a:key=b@cam/pwd=p@ss", "rtsp://cam/pwd=***", "rtsp://a:key%3Db@cam/pwd=p@ss"),
        ("/dev/video2", "/dev/video2", None),
    ],
)
def test_a_source_is_shown_without_its_password(text, shown, location):
    source = Source.parse(text)
    assert (source.shown, source.location) == (shown, location or text)
    assert Source.restore(source.shown, source.location) == source

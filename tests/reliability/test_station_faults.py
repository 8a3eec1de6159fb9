"""Whatever fails, all that was acknowledged is stored once, every webhook arrives, and `verify` passes."""

import os
import random
import resource
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice

import httpx2
import postgres
import pytest
from dock import wait_for
from shifts import FORKS, PATIENCE, Served, read_back, shift_at
from sites import run

from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.upkeep.verification import verify

PAGE = 4096


@pytest.fixture(scope="module")
def server():
    with postgres.running() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def new_location(request, tmp_path):
    def new(name="data"):
        database = request.getfixturevalue("server").new_database() if request.param == "postgresql" else None
        return Location(tmp_path / name, database)

    return new


def kill_during(moment, shift, station, delay):
    """The clients are at work throughout. `moment` says what must be under way too."""
    begun, killed = threading.Event(), threading.Event()

    def hang():
        begun.set()
        killed.wait(PATIENCE)

    shift.before = lambda step: step == moment and begun.set()
    shift.warehouse.answer = hang if moment == "webhook" else lambda: 204
    if moment == "watching":
        shift.drop(6)
    waiting = shift.waiting_files()
    with shift.busy(station):
        wait_for(lambda: shift.waiting_files() < waiting if moment == "watching" else begun.is_set(), PATIENCE)
        time.sleep(delay)
        station.kill()
    killed.set()
    shift.warehouse.answer = lambda: 204


def test_kills(new_location, tmp_path, sized):
    chance = random.Random(0)
    with shift_at(new_location(), tmp_path) as shift, shift.warehouse.open():
        for moment in islice(cycle(["upload", "decision", "watching", "webhook"]), sized(4, 100)):
            with shift.station() as station:
                assert shift.handle(station.url)  # so that the kill does not fall in the first request's imports
                kill_during(moment, shift, station, chance.uniform(0, 0.08))
        with shift.station() as station:
            shift.finish(station)
    assert set(shift.failures) == {"cut"}


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def filled(disk, room):
    """No more than `room` bytes are left."""
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        free = os.statvfs(disk)
        ballast.write(bytes(max(free.f_bavail * free.f_frsize - room, 0)))
    yield
    (disk / "ballast").unlink()


@contextmanager
def files_limited(station, size):
    """For those who cannot mount: no file of the station's can be written past `size`."""
    before = resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE, (size, before[1]))
    yield
    resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE, before)


def run_out_of_room(shift, station, shortages):
    """It refuses with 503, can still be read, and goes on without a restart once there is room."""
    for shortage in shortages:
        shift.drop(2)
        with shift.busy(station):
            shift.wait_for_more(shift.decisions)
            with shortage:
                shift.wait_for_more(shift.failures, 6)
                shift.client.get(f"{station.url}/queue").raise_for_status()
    shift.finish(station)
    assert set(shift.failures) == {503}


@pytest.mark.skipif(sys.platform != "linux", reason="needs tmpfs")
def test_a_full_disk(small_disk, tmp_path, sized):
    chance = random.Random(0)
    with shift_at(Location(small_disk / "data"), tmp_path) as shift, shift.warehouse.open(), shift.station() as station:
        run_out_of_room(shift, station, (filled(small_disk, PAGE * chance.randrange(40)) for _ in range(sized(2, 100))))


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_files_that_cannot_grow(tmp_path):
    with shift_at(Location(tmp_path / "data"), tmp_path) as shift, shift.warehouse.open(), shift.station() as station:
        run_out_of_room(shift, station, (files_limited(station, size) for size in (20 * PAGE, 100)))  # rows; photos


def test_database_restarts(server, tmp_path, sized):
    location = Location(tmp_path / "data", server.new_database())
    with shift_at(location, tmp_path) as shift, shift.warehouse.open(), shift.station() as station:
        with shift.busy(station):
            for mode in islice(cycle(["immediate", "fast"]), sized(2, 100)):
                shift.drop(2)
                shift.wait_for_more(shift.decisions, 3)
                server.restart(mode)
        shift.finish(station)
    assert set(shift.failures) == {503}


def test_a_dead_receiver(tmp_path, sized):
    """It refuses connections, and after a kill it hangs up, fails and redirects before it works."""
    with shift_at(Location(tmp_path / "data"), tmp_path) as shift:
        with shift.station() as station:
            with shift.busy(station):
                shift.wait_for_more(shift.decisions, sized(5, 500))
            hooks = f"{station.url}/api/webhooks"
            wait_for(lambda: "ConnectError" in shift.client.get(hooks).text, PATIENCE)
            assert shift.client.get(hooks).json()[0]["waiting"] == len(shift.decisions)
        answers = islice(cycle([None, 500, 302]), sized(2, 30))
        shift.warehouse.answer = lambda: next(answers, 204)
        with shift.warehouse.open(), shift.station() as station:
            shift.finish(station)
    assert shift.failures == []


def test_a_backup_of_a_busy_station_restores_whole(new_location, tmp_path, sized):
    def options(location):
        return ["--data", location.folder, *(["--database", location.database] if location.database else [])]

    with shift_at(new_location(), tmp_path) as shift:
        with shift.station() as station, shift.busy(station, clients=1):
            for number in range(sized(1, 5)):
                shift.wait_for_more(shift.decisions, 3)
                acknowledged, backup = dict(shift.decisions), tmp_path / f"backup{number}"
                restored = new_location(f"restored{number}")
                assert run("backup", backup, *options(shift.location)).exit_code == 0
                assert run("restore", backup, *options(restored)).exit_code == 0
                stored = read_back(restored)
                for tracking, decision in acknowledged.items():
                    assert stored[tracking] == [(shift.inspections[tracking], 1, [decision])]
        with shift.warehouse.open(), Served(restored, logs=tmp_path) as station:  # with its tokens and its outbox
            assert shift.handle(station.url)
            wait_for(lambda: set(shift.warehouse.accepted) > set(acknowledged.values()), PATIENCE)


def test_stations_that_start_at_once_make_one_store(new_location, tmp_path, sized):
    for number in range(sized(1, 20)):
        location, together = new_location(f"data{number}"), FORKS.Barrier(2)
        with ExitStack() as stack:
            for station in [stack.enter_context(Served(location, logs=tmp_path, together=together)) for _ in range(2)]:
                httpx2.get(f"{station.url}/health", timeout=PATIENCE).raise_for_status()
        with Station(location) as station:
            result = verify(station)
        assert (result.entries, result.faults) == (1, [])

import re
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest
from dock import DAMAGED, INSPECTOR, INTACT, Dock, command, wait_for
from sites import run

from parcelscope.station.parcels.search import Search, find_all
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.server.certificate import own_certificate


def test_serve_over_https_and_then_verify_backup_and_restore(tmp_path):
    data, camera = tmp_path / "data", tmp_path / "camera"
    camera.mkdir()
    (camera / "T1_top.png").write_bytes(DAMAGED)
    token = run("user", "add", "wms", "--role", "reviewer", "--data", data, "--token").stdout.removesuffix("\n")
    certificate, acknowledged = own_certificate(tmp_path, []), []
    assert own_certificate(tmp_path, []).read_bytes() == certificate.read_bytes()
    options = (
        "--port",
        0,
        "--watch",
        camera,
        "--pattern",
        "{tracking}_{view}",
        "--settle",
        0.1,
        "--certificate",
        certificate,
    )

    with command("serve", "--data", data, *options) as process:
        url = re.search(r"https://127.0.0.1:\d+", process.stderr.readline())[0]
        trust = ssl.create_default_context(cafile=certificate)
        with httpx2.Client(
            base_url=url, headers={"authorization": f"Bearer {token}"}, verify=trust, timeout=30
        ) as client:

            def upload():
                with suppress(httpx2.TransportError):
                    while True:
                        acknowledged.append(client.post("/api/inspections", files={"photos": INTACT}).json()["id"])

            wait_for(lambda: client.get("/api/inspections", params={"tracking": "T1"}).json()["items"])
            with ThreadPoolExecutor(2) as pool:
                try:
                    uploading = [pool.submit(upload) for _ in range(2)]
                    wait_for(lambda: len(acknowledged) > 5)
                    assert run("backup", tmp_path / "backup", "--data", data).exit_code == 0
                finally:
                    process.kill()
            assert [one.result() for one in uploading] == [None, None]

    assert run("verify", "--data", data).exit_code == 0
    with Station(Location(data)) as station:
        assert {case.id for case in find_all(station.database, Search())} > set(acknowledged)
    assert run("restore", tmp_path / "backup", "--data", data).exit_code == 2
    assert "intact" in run("restore", tmp_path / "backup", "--data", tmp_path / "new").stdout
    next((data / "photos").glob("*/[!.]*")).write_bytes(b"swapped")
    found = run("verify", "--data", data)
    assert (found.exit_code, "was changed" in found.stdout) == (1, True)


def test_a_station_does_not_start_without_the_photos_that_it_keeps_elsewhere(tmp_path):
    with Station(location := Location(tmp_path / "data", photos=str(tmp_path / "elsewhere"))) as station:
        Dock(station, location).scan(INTACT)
    result = run("serve", "--data", tmp_path / "data", "--port", 0)
    assert (result.exit_code, "Name their place with --photos" in result.stderr) == (2, True)


def test_the_demo_station_has_the_samples_and_prints_a_set_up_link(tmp_path):
    with command("demo", "--serve", "--port", 0, "--out", tmp_path) as process:
        url, secret = next(line for line in process.stderr if "/welcome#" in line).strip().split("/welcome#")
        with httpx2.Client(base_url=url, timeout=30) as client:
            client.post("/api/password", json={"secret": secret, "name": "a", "password": "long enough"})
            assert "SAMPLE0001" in client.get("/search").text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("verify --data {}/none", "no station in"),
        ("serve --data {}/data --watch {}/none", "not a folder"),
        ("serve --data {}/data --watch {}", "inside the watched folder"),
        ("serve --data {}/data --watch {}/data/photos", "inside the watched folder"),
        ("serve --data {}/data --database mysql://x", "looks like postgresql://"),
        ("serve --data {}/data --certificate {}/none.pem", "PEM"),
        ("serve --data {}/data --port {port}", "Choose another"),
        ("serve --data {}/data --trusted-proxy *", "is an IP address or a network"),
        ("serve --data {}/data --lan --host 127.0.0.1", "not both"),
        ("user add <b> --role admin --data {}/data", "A name has"),
    ],
)
def test_wrong_calls_name_the_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.setattr("parcelscope.cli.station.serve.load_inspector", lambda *_: INSPECTOR)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(*arguments.replace("{}", str(tmp_path)).format(port=taken.getsockname()[1]).split())
    assert result.exit_code == 2
    assert cause in result.stderr

"""The real model's first run, with empty, damaged, full and read-only caches, killed, and many at once."""

import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from dock import wait_for
from thorough import only_thorough

from parcelscope.cli.common.samples import SAMPLES
from parcelscope.digests import file_digest
from parcelscope.perception import files
from parcelscope.perception.manifest import Backbone
from parcelscope.perception.runtime.backbone import backbone_weights
from parcelscope.perception.runtime.cache import runnable
from parcelscope.pipeline import Inspector

PATIENCE = 600  # seconds; only a failure takes them
KILLS = 8
PHOTO = SAMPLES / "crushed.jpg"
INSPECT = [sys.executable, "-c", "import parcelscope.cli as cli; cli.main()", "inspect", str(PHOTO), "--json"]
ISOLATED = ["unshare", "--map-root-user", "--mount", "--net"]


class Hub(BaseHTTPRequestHandler):
    """Our own stand-in for the model hub, which has one file."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", Backbone().revision)
        self.send_header("ETag", Backbone().sha256)
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        if not self.path.endswith(".safetensors"):
            return self.send_error(404)
        self.server.downloads += 1
        self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(self.server.content)
        return None

    def log_message(self, *_):
        pass


class Machine:
    """One that has never run parcelscope."""

    def __init__(self, folder, hub):
        self.hub, self.cache, self.hub_cache = hub, folder / "cache", folder / "hub"
        self.settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "PARCELSCOPE_CACHE": str(self.cache),
            "HF_HOME": str(self.hub_cache),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        }

    def start(self, line=INSPECT, **settings):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(line, env=self.settings | settings, start_new_session=True, **pipes)

    def start_with_mount(self, mount, folder, *arguments):
        """In namespaces of its own, with no network, and with `folder` mounted so."""
        if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
            pytest.skip("namespaces cannot be made here")
        folder.mkdir(exist_ok=True)
        script = f'mount {mount} {shlex.quote(str(folder))} && exec "$@"'
        return self.start([*ISOLATED, "sh", "-c", script, "sh", *INSPECT, *map(str, arguments)])

    def networks(self):
        return list(self.cache.glob("*/*.onnx"))

    def weights(self):
        return next(self.hub_cache.glob("**/snapshots/*/*.safetensors")).resolve()


@contextmanager
def new_machine(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.content, hub.downloads = backbone_weights(Backbone()).read_bytes(), 0
        threading.Thread(target=hub.serve_forever, args=[0.05]).start()
        try:
            yield Machine(folder, hub)
        finally:
            hub.shutdown()


@pytest.fixture
def machine(tmp_path):
    with new_machine(tmp_path) as machine:
        yield machine


@pytest.fixture(scope="module")
def ends_right():
    expected = Inspector.load().inspect(PHOTO).assessment.p_severe

    def check(process):
        output, messages = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, messages
        assert json.loads(output)["assessment"]["p_severe"] == pytest.approx(expected)

    return check


def refusal(process):
    output, messages = process.communicate(timeout=PATIENCE)
    assert (process.returncode, output, "Traceback" in messages) == (2, "", False), messages
    return messages


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def test_first_runs_at_once_after_a_killed_one_download_once_and_leave_nothing_behind(machine, ends_right, sized):
    killed = machine.start()
    wait_for(lambda: list(machine.cache.glob("*/*/")) or killed.poll() is not None, PATIENCE)
    kill(killed)
    assert not machine.networks()
    for process in [machine.start() for _ in range(sized(2, 6))]:
        ends_right(process)
    assert (machine.hub.downloads, len(machine.networks()), list(machine.cache.glob("*/*/"))) == (1, 1, [])


def test_a_first_run_may_be_killed_at_any_moment(tmp_path, ends_right, sized):
    only_thorough(sized)
    with new_machine(tmp_path / "timed") as machine:
        start = time.monotonic()
        ends_right(machine.start())
        whole = time.monotonic() - start
    for number in range(KILLS):
        with new_machine(tmp_path / str(number)) as machine:
            killed = machine.start()
            time.sleep(whole * (number + random.Random(number).random()) / KILLS)
            if number % 2:  # its assembly lives on, and races the next run's
                killed.kill()
                killed.communicate()
            else:
                kill(killed)
            ends_right(machine.start())
            with suppress(ProcessLookupError):
                os.killpg(killed.pid, signal.SIGKILL)


def test_damaged_caches_are_mended_and_a_wrong_download_is_never_used(machine, ends_right):
    right, machine.hub.content = machine.hub.content, b"not the weights"
    assert "expected hash" in refusal(machine.start())
    assert "parcelscope bundle DIR" in refusal(machine.start(HF_HUB_OFFLINE="1"))

    machine.hub.content, made = right, runnable(files.ModelFolder.read(files.SHIPPED), quantised=True)
    network = machine.cache / made.parent.name / made.name
    network.write_bytes(made.read_bytes()[:-999] + bytes(999))
    ends_right(machine.start())
    assert (file_digest(network), file_digest(machine.weights())) == (network.stem, Backbone().sha256)


def test_a_bundle_needs_no_network_and_a_made_cache_may_be_read_only(machine, ends_right, tmp_path):
    files.ModelFolder.read(files.SHIPPED).copy(model := tmp_path / "model", with_backbone=True)
    read_only = f"--bind -o ro {shlex.quote(str(machine.cache))}"
    assert "set PARCELSCOPE_CACHE" in refusal(machine.start_with_mount(read_only, machine.cache, "--model", model))
    ends_right(machine.start_with_mount(f"--bind -o ro {shlex.quote(str(model))}", model, "--model", model))
    ends_right(machine.start_with_mount(read_only, machine.cache))
    assert not machine.hub_cache.exists()


def test_a_full_cache_is_named(machine, tmp_path, sized):
    only_thorough(sized)
    files.ModelFolder.read(files.SHIPPED).copy(model := tmp_path / "model", with_backbone=True)
    full = machine.start_with_mount("-t tmpfs -o size=10m none", machine.cache, "--model", model)
    assert "set PARCELSCOPE_CACHE" in refusal(full)


def test_a_hub_cache_that_cannot_be_written_is_named(machine):
    machine.hub_cache.touch()
    assert "set HF_HOME" in refusal(machine.start())

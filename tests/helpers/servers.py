"""An MQTT broker and an RTSP server of our own on loopback, each of which can be killed and started again."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from dock import require, wait_for
from paho.mqtt.client import CallbackAPIVersion, Client

USER, PASSWORD = "dock", "s3cret/p@ss"


class _Server:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self):
        self._process = subprocess.Popen(
            self.line, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_for(self._listens)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def send_signal(self, number):
        self._process.send_signal(number)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def _listens(self):
        assert self._process.poll() is None, f"{self.line} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _program(name, *folders):
    return require(shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders])), name)


class Mosquitto(_Server):
    """It needs the password. `certificate` is a PEM file with its key, and turns on TLS."""

    def __init__(self, folder, certificate=None):
        super().__init__()
        self.folder, self.certificate, program = folder, certificate, _program("mosquitto", "/usr/sbin")
        subprocess.run([_program("mosquitto_passwd"), "-b", "-c", folder / "passwords", USER, PASSWORD], check=True)
        settings = ["user root", f"listener {self.port} 127.0.0.1", "password_file passwords"]
        # Sessions are saved at each change, so that a subscriber misses nothing when the broker is killed.
        settings += ["persistence true", "autosave_on_changes true", "autosave_interval 1", "set_tcp_nodelay true"]
        settings += [f"certfile {certificate}", f"keyfile {certificate}"] if certificate else []
        (folder / "mosquitto.conf").write_text("\n".join(settings) + "\n")
        self.line = [program, "-c", "mosquitto.conf"]
        self.url = f"{'mqtts' if certificate else 'mqtt'}://{USER}:{PASSWORD}@127.0.0.1:{self.port}"

    @contextmanager
    def subscribed(self, name="sorter"):
        """Yields a list that grows by each message of every topic."""
        messages, ready = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.username_pw_set(USER, PASSWORD)
        if self.certificate:
            client.tls_set(str(self.certificate))
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _, __, message: messages.append(message)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            wait_for(ready.is_set)
            yield messages
        finally:
            client.disconnect()
            client.loop_stop()


def data_of(messages, topic):
    return [json.loads(message.payload)["data"] for message in messages if message.topic == topic]


class MediaMtx(_Server):
    """Serves RTSP over TCP and nothing else. Reading needs the password."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": USER, "pass": PASSWORD.replace("/", "#"), "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"authInternalUsers": users}
        settings |= {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.line = [_program("mediamtx", "/opt/mediamtx/bin"), "mediamtx.yml"]
        self.url = f"rtsp://{USER}:{PASSWORD.replace('/', '#')}@127.0.0.1:{self.port}/belt"

    @contextmanager
    def playing(self, path):
        """Play an H.264 file to /belt over and over, as a camera would. Yields the clock's reading at each start."""
        stopping, starts = threading.Event(), []

        def play():
            while not stopping.is_set():
                with suppress(av.FFmpegError):
                    self._publish(Path(path), stopping, starts)
                stopping.wait(0.2)

        (thread := threading.Thread(target=play)).start()
        try:
            yield starts
        finally:
            stopping.set()
            thread.join()

    def _publish(self, path, stopping, starts):
        address, options = f"rtsp://127.0.0.1:{self.port}/belt", {"rtsp_transport": "tcp"}
        with av.open(path) as video, av.open(address, "w", format="rtsp", options=options, timeout=5) as output:
            source = video.streams.video[0]
            stream, began, offset = output.add_stream_from_template(source), time.time(), 0
            while True:
                starts.append(began + float(offset * source.time_base))
                for packet in video.demux(source):
                    if packet.dts is not None:
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        if stopping.wait(began + float(packet.dts * source.time_base) - time.time()):
                            return
                        packet.stream = stream
                        output.mux(packet)
                offset += source.duration
                video.seek(0)

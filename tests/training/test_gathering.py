import csv
import io
import re
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, fields, replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner, Result

from parcelscope.cli.training.gather import app
from parcelscope.training import gathering
from parcelscope.training.gathering import Source, blob_hash, read_sources

TRAINING_DATA = Path(__file__).parents[3] / "shared/data/train"
COMMIT = "c" * 40
LABEL = b"0 0.5 0.5 0.2 0.2\n"
LABEL_SOURCE = Source("labels/a.txt", "toy/data", COMMIT, "my labels/a.txt", "MIT", blob_hash(LABEL))
LABEL_PATH = f"/toy/data/{COMMIT}/my%20labels/a.txt"


@dataclass
class Host:
    """Serves `files` by path, after failing with each status in `errors`."""

    files: dict[str, bytes] = field(default_factory=lambda: {LABEL_PATH: LABEL})
    errors: list[int] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)


@pytest.fixture
def host(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[Host]:
    host = Host()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            host.asked.append(self.path)
            self.send_response(host.errors.pop() if host.errors else 200 if self.path in host.files else 404)
            self.end_headers()
            self.wfile.write(host.files.get(self.path, b""))

        def log_message(self, format: str, *args: object) -> None:
            """Silent, or the log would mix with the command's own messages."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(gathering, "RAW_FILES", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(gathering, "PAUSES", (0, 0))
        monkeypatch.setattr(gathering, "SOURCES", tmp_path / "sources.csv")
        monkeypatch.chdir(tmp_path)
        yield host
        server.shutdown()


def run(sources: list[Source], *options: str) -> Result:
    with Path("sources.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[column.name for column in fields(Source)], *map(astuple, sources)])
    return CliRunner().invoke(app, ["data", *options], catch_exceptions=False)


def encoded(picture: Image.Image, format: str, **options: int) -> bytes:
    content = io.BytesIO()
    picture.save(content, format, **options)
    return content.getvalue()


def test_a_second_run_downloads_only_what_changed(host: Host) -> None:
    host.files["/photo"] = b"photo"
    sources = [LABEL_SOURCE, Source("b.jpg", "", "", f"{gathering.RAW_FILES}/photo", "MIT", blob_hash(b"photo"))]
    assert run(sources).exit_code == 0
    Path("data/labels/a.txt").write_bytes(LABEL[:5])
    host.asked.clear()
    assert "2 of 2 files are in data (1 already there)" in run(sources).stdout
    assert host.asked == [LABEL_PATH]
    assert {path.name: path.read_bytes() for path in Path("data").rglob("*.*")} == {"a.txt": LABEL, "b.jpg": b"photo"}


@pytest.mark.parametrize(
    ("wrong", "message"), [({"blob": "0" * 40}, "its hash differs"), ({"path": "gone"}, "answered HTTP 404")]
)
def test_a_bad_file_is_named_and_left_out(host: Host, wrong: dict[str, str], message: str) -> None:
    result = run([replace(LABEL_SOURCE, file="bad.txt", **wrong), LABEL_SOURCE])
    assert result.exit_code == 1
    assert re.search(f"bad.txt: .*{message}", result.stderr)
    assert [path.name for path in Path("data").rglob("*.*")] == ["a.txt"]


def test_a_busy_host_is_asked_again(host: Host) -> None:
    host.errors = [429]
    assert run([LABEL_SOURCE]).exit_code == 0


def test_a_failing_host_is_given_up_and_reported_once(host: Host) -> None:
    host.errors = [503] * 100
    result = run([replace(LABEL_SOURCE, file=f"{number}.txt") for number in range(50)])
    assert result.exit_code == 1
    assert "0.txt and 49 more: cannot download from 127.0.0.1" in result.stderr
    assert len(host.asked) < 25


@pytest.mark.parametrize("same_encoder", [True, False])
def test_a_picture_is_saved_again_and_other_bytes_are_reported(host: Host, same_encoder: bool) -> None:
    picture = Image.radial_gradient("L")
    original, expected = encoded(picture, "PNG"), encoded(picture.convert("RGB"), "JPEG", quality=85)
    host.files[f"/toy/data/{COMMIT}/a.png"] = original
    converted = blob_hash(expected if same_encoder else b"other bytes")
    result = run([Source("a.jpg", "toy/data", COMMIT, "a.png", "MIT", blob_hash(original), "85", converted)])
    assert result.exit_code == 0
    assert Path("data/a.jpg").read_bytes() == expected
    assert ("Near copies: 1" in result.stderr) != same_encoder


def test_a_clone_serves_what_it_holds_and_the_host_the_rest(host: Host) -> None:
    subprocess.run(["git", "init", "-q", "toy"], check=True)
    Path("toy/b.txt").write_bytes(b"cloned")
    git = ["git", "-C", "toy", "-c", "user.name=Toy", "-c", "user.email=toy@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "-qm", "Add a file"], check=True)
    Path("toy/b.txt").write_bytes(b"edited since")
    sources = [LABEL_SOURCE, Source("b.txt", "toy/other", COMMIT, "b.txt", "MIT", blob_hash(b"cloned"))]

    result = run(sources, "--clone", "toy", "--offline")
    assert (result.exit_code, host.asked) == (1, [])
    assert "labels/a.txt: in no clone; it comes from toy/data" in result.stderr
    Path("data/b.txt").unlink()

    assert run(sources, "--clone", "toy/.git").exit_code == 0
    assert host.asked == [LABEL_PATH]
    assert Path("data/b.txt").read_bytes() == b"cloned"


def test_a_wrong_clone_stops_the_command_before_any_download(host: Host) -> None:
    result = run([LABEL_SOURCE], "--clone", "nowhere")
    assert (result.exit_code, host.asked) == (2, [])
    assert "git cannot read nowhere" in result.stderr


def test_every_listed_file_is_pinned_licensed_and_inside_the_folder() -> None:
    sources = read_sources()
    assert len({source.file.lower() for source in sources}) == len(sources)
    for source in sources:
        assert re.fullmatch(r"([a-z-]+/)+[^/\\]+\.(jpg|hdr|txt)", source.file)
        assert source.address.startswith("https://")
        assert source.licence in {"CC0-1.0", "CC-BY-2.0", "CC-BY-4.0", "MIT"}
        assert len(source.blob) == 40
        assert len(source.commit) == (40 if source.repository else 0)
        assert len(source.converted) == (40 if source.quality else 0)


@pytest.mark.skipif(not TRAINING_DATA.is_dir(), reason="needs the training data")
def test_the_list_covers_the_training_data() -> None:
    found = {
        path.relative_to(TRAINING_DATA).as_posix(): blob_hash(path.read_bytes())
        for path in TRAINING_DATA.rglob("*")
        if path.is_file() and path.name not in {"groups.csv", "data.yaml", "credits.csv"}
    }
    assert found == {source.file: source.converted or source.blob for source in read_sources()}

"""parcelscope as a stranger installs it: away from the checkout, with only the packages that it declares.

An extra is tried in an environment that holds the built wheel, and links to just those packages of this environment
that the extra requires, since installing torch three times would take 16 GB. The base is also installed for real.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path

import httpx2
import postgres
import pytest
import two_nodes
from labelled import coco, scene, write
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from thorough import only_thorough

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
PATIENCE = 1800  # seconds; only a failure takes them
LARGEST_BASE = 1e9  # bytes, bytecode included
PHOTO = ROOT / "src/parcelscope/samples/crushed.jpg"
NEEDING = {
    "detectors": "detect site --detector facebook/detr-resnet-50",
    "llm": "report record.json --llm HuggingFaceTB/SmolLM2-135M-Instruct --temperature 0 --timeout 900 --json",
    "postgres": "verify --database postgresql:///unused?host=/none",
    "ray": "inspect site --ray ADDRESS --out records --format parquet",
    "s3": "verify --data none --photos s3://unused",
    "train": "train site --out model --scale 0.01",
}


@dataclass
class Install:
    """Commands run in `folder`, and see nothing of the checkout."""

    folder: Path
    settings: dict = field(default_factory=dict)

    @property
    def python(self):
        return self.folder / ".venv/bin/python"

    def start(self, *line, **pipes):
        settings = {name: value for name, value in (os.environ | self.settings).items() if name != "PYTHONPATH"}
        settings["PATH"] = f"{self.python.parent}{os.pathsep}{os.defpath}"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | pipes
        line = list(map(str, line))
        return subprocess.Popen(line, cwd=self.folder, env=settings, text=True, start_new_session=True, **pipes)

    def run(self, *line, status=(0,)):
        process = self.start(*line)
        output, messages = process.communicate(timeout=PATIENCE)
        assert process.returncode in status, messages
        assert "Traceback" not in messages
        return output, messages

    def parcelscope(self, arguments, status=(0,)):
        return self.run("parcelscope", *arguments.split(), status=status)

    def pip(self, *arguments):
        self.run(sys.executable, "-m", "pip", "--quiet", "--python", self.python, "install", *arguments)

    @contextmanager
    def serving(self, *line):
        """Yields a client that is logged in as the first admin, and then stops the station as Ctrl+C does."""
        with self.start(*line, stdout=subprocess.DEVNULL) as process:
            try:
                link = next((text for text in process.stderr if "/welcome#" in text), "the station did not start")
                url, secret = link.strip().split("/welcome#")
                with httpx2.Client(base_url=url, timeout=PATIENCE, headers={"origin": url}) as client:
                    client.post("/api/password", json={"secret": secret, "name": "first", "password": "long enough"})
                    yield client
                os.killpg(process.pid, signal.SIGINT)
                assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def try_the_station(self, **settings):
        self.settings |= settings
        with self.serving("parcelscope", "serve", "--port", 0) as client:
            token = self.parcelscope("user add wms --role admin --token")[0].strip()
            pages = client.get("/search").raise_for_status().text
            for address in re.findall(r'"(/static/[^"]+)"', pages) or ["no style sheet"]:
                client.get(address).raise_for_status()
            client.cookies.clear()
            client.headers["authorization"] = f"Bearer {token}"
            case = client.post("/api/inspections", files={"photos": PHOTO.read_bytes()}).raise_for_status().json()
            assert case["assessment"]["p_severe"] > 0.1

    def try_the_base(self):
        assert "release" in self.parcelscope("demo")[0]
        assert (self.folder / "parcelscope-demo/index.html").exists()
        record = self.run("parcelscope", "inspect", PHOTO, "--json", "--out", "results", "--pdf")[0]
        assert json.loads(record)["recommendation"]["action"] != "release"
        assert (self.folder / "results/crushed/report.pdf").read_bytes().startswith(b"%PDF")
        (self.folder / "record.json").write_text(record, encoding="utf-8")
        self.try_the_station()


def empty(folder):
    venv.create(folder / ".venv", symlinks=True)
    names = [write(folder / f"site/{number}.png", scene(number)).name for number in range(5)]
    outlined = [{"image_id": number, "segmentation": [[20, 10, 120, 10, 120, 90]]} for number in range(2, 6)]
    write(folder / "site/labels.json", coco({}, *outlined, names=names))  # and one box, for SAM 2
    return Install(folder)


def closure(requirements):
    """Every installed distribution that pip would bring for these."""
    found, waiting = set(), [(Requirement(text), "") for text in requirements]
    while waiting:
        one, wanted_by = waiting.pop()
        if not one.marker or one.marker.evaluate({"extra": wanted_by}):
            for key in {(canonicalize_name(one.name), extra) for extra in ("", *one.extras)} - found:
                found.add(key)
                waiting += [(Requirement(text), key[1]) for text in distribution(key[0]).requires or ()]
    return {name: distribution(name) for name, _ in found}


def linked(folder, wheel, extra=None):
    install = empty(folder)
    install.pip("--no-deps", "--no-index", "--no-compile", wheel)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder / ".venv"}))
    for package in closure([*PROJECT["dependencies"], *EXTRAS.get(extra, ())]).values():
        for top in {line.split(",")[0].split("/")[0] for line in package.read_text("RECORD").splitlines()}:
            if top not in ("..", "__pycache__") and not (packages / top).exists():
                (packages / top).symlink_to(package.locate_file(top))
    return install


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def _room(tmp_path):
    """pytest would keep these installs, of most of a gigabyte each."""
    yield
    shutil.rmtree(tmp_path)


def test_the_constraints_pin_what_is_needed_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {canonicalize_name(name): version for name, version in (one.split("==") for one in lines if one[0] != "#")}
    declared = [*PROJECT["dependencies"], *(text for extra in EXTRAS.values() for text in extra)]
    assert [one for one in map(Requirement, declared) if pins[canonicalize_name(one.name)] not in one.specifier] == []
    # torch pins its own GPU libraries, which differ by platform.
    assert [
        name for name in closure(declared).keys() - pins if not re.match("cuda-|nvidia-|triton|setuptools", name)
    ] == []


def test_the_wheel_works_on_its_own_and_names_each_missing_extra(wheel, tmp_path):
    (install := linked(tmp_path, wheel)).try_the_base()
    assert NEEDING.keys() == EXTRAS.keys() - {"dev"}
    for extra, arguments in NEEDING.items():
        assert f"'{extra}' extra" in install.parcelscope(arguments, status=[2])[1]


@pytest.mark.parametrize("extra", NEEDING)
def test_each_extra_works_on_its_own(wheel, tmp_path, extra, sized, request):
    only_thorough(sized)
    (install := linked(tmp_path, wheel, extra)).try_the_base()
    match extra:
        case "detectors":
            assert json.loads(install.parcelscope(NEEDING[extra])[0])
            write(tmp_path / "text.pt", "words")
            assert "is damaged" in install.parcelscope("detect site --detector text.pt", status=[2])[1]
        case "llm":
            generation = json.loads(install.parcelscope(NEEDING[extra])[0])["report"]["generation"]
            assert generation["error"] is None
            assert "'detectors' extra" in install.parcelscope(NEEDING["detectors"], status=[2])[1]
        case "postgres":
            with postgres.running() as server:
                install.try_the_station(PARCELSCOPE_DATA="other", PARCELSCOPE_DATABASE=server.new_database())
        case "ray":
            with _cluster(install) as address:
                install.parcelscope(NEEDING[extra].replace("ADDRESS", address))
            assert list(tmp_path.glob("records/*.parquet"))
        case "s3":
            (store := request.getfixturevalue("s3")).mkdir("installed")
            install.try_the_station(PARCELSCOPE_DATA="other", PARCELSCOPE_PHOTOS="s3://installed/photos")
            assert store.find("installed/photos")
        case "train":
            install.parcelscope(NEEDING[extra], status=[0, 1])  # so short a training may be worse than its parent
            install.parcelscope("recipe --out rebuilt --scale 0.001")
            assert all((tmp_path / name / "network.onnx").exists() for name in ("model", "rebuilt"))


@contextmanager
def _cluster(install):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # a short path: Ray's sockets are in it
        install.settings = two_nodes.private_settings(Path(home)) | {"XDG_CACHE_HOME": str(Path.home() / ".cache")}
        with install.start(install.python, two_nodes.__file__, stdin=subprocess.PIPE, stderr=None) as process:
            yield process.stdout.readline().strip()


@pytest.mark.usefixtures("_room")
def test_a_real_install_of_the_wheel_works_and_is_small(wheel, tmp_path, sized):
    only_thorough(sized)
    (install := empty(tmp_path)).pip("--constraint", ROOT / "constraints.txt", wheel)
    size = sum(path.lstat().st_size for path in (tmp_path / ".venv/lib").rglob("*") if path.is_file())
    print(f"The base install is {size / 1e6:.0f} MB.")
    assert size <= LARGEST_BASE
    install.try_the_base()


@pytest.mark.usefixtures("_room")
@pytest.mark.parametrize("versions", ["newest", "oldest"])
def test_a_real_install_from_git_works_at_either_end_of_the_bounds(tmp_path, versions, sized):
    only_thorough(sized)
    oldest = [re.sub(">=([^,]+).*", r"==\1.*", text) for text in PROJECT["dependencies"] if versions == "oldest"]
    (install := empty(tmp_path)).pip("--no-compile", f"git+{ROOT.as_uri()}", *oldest)
    install.try_the_base()


@pytest.mark.usefixtures("_room")
def test_the_first_commands_work_in_a_clean_clone_with_empty_caches(tmp_path, sized):
    only_thorough(sized)
    subprocess.run(["git", "clone", "--quiet", ROOT, clone := tmp_path / "clone"], check=True)
    caches = {name: str(tmp_path / name) for name in ("XDG_CACHE_HOME", "HF_HOME", "PARCELSCOPE_CACHE")}
    install = Install(clone, caches | {"PYTHON": sys.executable})
    assert "release" in install.run("make", "demo")[0]
    assert (clone / "parcelscope-demo/index.html").exists()
    with install.serving("make", "serve") as client:
        client.get("/search").raise_for_status()
    assert install.run("git", "status", "--short")[0] == ""

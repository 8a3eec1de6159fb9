"""A reader of the manual, who types each command of a page in one folder. A command that it does not know fails.

Only sizes and addresses are changed, and the model is a stand-in wherever it is not the point. Not everything is run:

- Training, rendering, Ray and hub models are run with --thorough, and otherwise only parsed.
- `make demo`, `make serve` and `pip install` are checked here, and tried in reliability/test_installs.py.
- Benchmarks, `pytest` and the other targets of `make` are only parsed: they need other data, or are this suite.
"""

import argparse
import ast
import json
import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import tomllib
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from string import Template
from unittest import mock

import anyio.to_thread
import httpx2
import postgres
import props
import pytest
import two_nodes
import typer.main
import uvicorn
from dock import require, wait_for
from sites import photo, run
from typer._click.exceptions import BadOptionUsage, MissingParameter, NoArgsIsHelpError

from parcelscope.cli import app

ROOT = Path(__file__).parents[2]
PATIENCE = 900  # seconds; only a failure takes them
SMALL_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOY = {  # the last of two values counts
    "calibrate": "--min-cases 3",
    "demo": "--port 0",
    "recipe": "--scale 0.001",
    "serve": "--port 0",
    "synth": "--count 2",
    "train": "--scale 0.01",
    "validate": "--stress 1",
}
SLOW = re.compile(r"^(recipe|synth|train) |--ray|--fluent|--llm|facebook/|LocalModel\(")
MAY_FAIL = re.compile(r"validate |automation submit ")  # a toy has too few cases to pass


class Reader:
    def __init__(self, request, station, *, thorough):
        """`station` is a folder to copy, of a station that has reviewed some parcels."""
        self._request, self._station, self._thorough = request, station, thorough
        self._variables, self._noted, self._cleanup = {}, {}, ExitStack()
        self._names = {
            "parcelscope": sys.modules["parcelscope"],
            "inspection": props.INSPECTION,
            "photo": props.PHOTO,
            "draft": props.INSPECTION.report.text,
            "decision": None,
            "my_detector": mock.Mock(version="mine", classes=["carton"]),
        }
        request.addfinalizer(self._cleanup.close)

    def python(self, code):
        tree = ast.parse(code)
        props.provide(node.value for node in ast.walk(tree) if isinstance(getattr(node, "value", None), str))
        if self._affordable(code):
            exec(code, self._names)

    def shell(self, line):
        """Returns what the line prints."""
        if captured := re.fullmatch(r"(\w+)=\$\((.*)\)\s*(#.*)?", line):
            self._variables[captured[1]] = self.shell(captured[2]).strip()
            return ""
        words = [Template(word).substitute(self._variables) for word in shlex.split(line, comments=True)]
        assert not {"|", "&&", ";", "&", "<", ">>"} & set(words), "tests/helpers/manual.py does not know this syntax"
        words = [self._ours(word) for word in words if word != "export" or words[0] != "export"]
        while words and (setting := re.fullmatch(r"([A-Z_0-9]+)=(.*)", words[0])):
            self._variables[setting[1]], words = setting[2], words[1:]
        if words[-2:-1] == [">"]:
            Path(words[-1]).write_text(self._program(*words[:-2]), encoding="utf-8")
            return ""
        return self._program(*words) if words else ""

    def mention(self, line):
        """A command inside a sentence, which may leave out its arguments but may not misname anything."""
        program, *words = shlex.split(line)
        if program == "parcelscope" and "--help" not in words:
            try:
                _parse(words)
            except (MissingParameter, NoArgsIsHelpError, BadOptionUsage):
                return
        self.shell(line)

    def _program(self, name, *words):
        assert hasattr(self, f"_run_{name}"), f"tests/helpers/manual.py does not know how to try {name}"
        return getattr(self, f"_run_{name}")(*words) or ""

    def _ours(self, word):
        """Every address becomes one of the test's own, and every placeholder what was last printed."""
        word = re.sub(r"\b(ID|HASH)\b", lambda found: self._noted.get(found[0], found[0]), word)
        word = re.sub(r"postgresql://.*", lambda _: self._database, word)
        if bucket := re.search(r"s3://([^/]+)", word):
            self._request.getfixturevalue("s3").makedirs(bucket[1], exist_ok=True)
        else:
            assert re.search(r"^[^:]*$|postgresql://|127\.0\.0\.1:8000|: |^head:6379$", word), f"{word} is not ours"
        return str(self._home) + word[1:] if word.startswith("~/") else word.removeprefix("/")

    def _affordable(self, text):
        if not SLOW.search(text):
            return True
        if self._thorough and re.search("--fluent|LocalModel", text):
            from parcelscope.report.llm.local import LocalModel

            self._cleanup.enter_context(mock.patch("parcelscope.report.llm.DEFAULT_MODEL", SMALL_LANGUAGE_MODEL))
            self._cleanup.enter_context(mock.patch.object(LocalModel.__init__, "__defaults__", (SMALL_LANGUAGE_MODEL,)))
        return self._thorough

    def _run_parcelscope(self, *words, while_serving=lambda url: None):
        line, words = " ".join(words), [*words, *TOY.get(words[0], "").split()]
        props.provide(word for before, word in pairwise(words) if before != "--out")
        options = {} if "--help" in words else _parse(words)
        if not self._affordable(line):
            return ""
        if "--ray" in words:
            return self._on_the_cluster(words)
        if options.get("data") and "database" in options and not Path("parcelscope-data").exists():
            shutil.copytree(self._station, "parcelscope-data")

        async def answer_and_stop(server):
            port = server.servers[0].sockets[0].getsockname()[1]
            url = f"{'https' if server.config.is_ssl else 'http'}://127.0.0.1:{port}"
            await anyio.to_thread.run_sync(lambda: httpx2.get(f"{url}/health", verify=False).raise_for_status())
            await anyio.to_thread.run_sync(while_serving, url)

        with (
            mock.patch.object(uvicorn.Server, "main_loop", answer_and_stop),
            mock.patch.dict(os.environ, self._variables),
        ):
            result = run(*words)
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        assert result.exit_code <= bool(MAY_FAIL.match(line)), result.output
        self._note(ID=re.fullmatch(r"(\w+)\n", result.stdout), HASH=re.search(r"\b([0-9a-f]{64})\b", result.output))
        return result.stdout

    def _note(self, **matches):
        self._noted |= {name: found[1] for name, found in matches.items() if found}

    def _run_curl(self, *words):
        props.provide(word.partition("=@")[2] for word in words)

        def call(url):
            line = [word.replace("http://127.0.0.1:8000", url) for word in words]
            curl = [require(shutil.which("curl"), "curl"), "--silent", "--fail-with-body", "--noproxy", "*"]
            answer = subprocess.run([*curl, *line], capture_output=True, text=True)
            assert answer.returncode == 0, answer.stdout
            self._noted["ID"] = json.loads(answer.stdout).get("id", "ID")

        self._run_parcelscope("serve", while_serving=call)

    def _run_echo(self, *words):
        return " ".join(words) + "\n"

    def _run_make(self, *words):
        subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)

    def _run_pip(self, verb, target):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        assert (verb, target[0]) == ("install", ".")
        assert set(re.findall(r"\w+", target)) <= project["optional-dependencies"].keys(), "no such extra"

    def _run_pytest(self, *words):
        for path in self._request.config._parser.parse(words).file_or_dir:
            assert (ROOT / path).exists()

    def _run_python(self, script, *words):
        class ParsedError(Exception):
            pass

        def parse_and_stop(parser, parse=argparse.ArgumentParser.parse_args):
            parse(parser, words)
            raise ParsedError

        with (
            mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
            mock.patch.object(sys, "path", [str((ROOT / script).parent), *sys.path]),
            pytest.raises(ParsedError),
        ):
            runpy.run_path(str(ROOT / script), run_name="__main__")

    @cached_property
    def _database(self):
        return self._cleanup.enter_context(postgres.running()).new_database()

    @cached_property
    def _home(self):
        """A short path, since Ray's sockets are in it."""
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))

    @property
    def _ray_settings(self):
        """The private settings overrule the page's, so that no change to it lets Ray call out from a test."""
        caches = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")}
        return os.environ | caches | self._variables | two_nodes.private_settings(self._home)

    def _run_ray(self, *words):
        from ray.scripts.scripts import cli

        cli.commands[words[0]].make_context(words[0], list(words[1:]))
        assert words[0] in ("start", "get-auth-token")  # `ray stop` would stop every cluster on the machine
        if not self._thorough:
            return
        self._request.getfixturevalue("s3")  # first, so that workers inherit its settings
        line = [sys.executable, "-m", "ray.scripts.scripts", *words]
        if words[0] != "start":
            subprocess.run(line, env=self._ray_settings, check=True, capture_output=True)
            return
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._noted["head"] = f"127.0.0.1:{(port := probe.getsockname()[1])}"
        line += f"--block --node-ip-address 127.0.0.1 --port {port} --num-cpus 1 --include-dashboard false".split()
        head = self._cleanup.enter_context(subprocess.Popen(line, env=self._ray_settings, start_new_session=True))
        self._cleanup.callback(_stop, head)
        wait_for(lambda: (self._home / "ray/ray_current_cluster").exists() or head.poll() is not None, PATIENCE)
        assert head.poll() is None

    def _on_the_cluster(self, words):
        if words[1].startswith("s3://"):
            self._request.getfixturevalue("s3").pipe_file(f"{words[1]}/a.png", photo(0))
        line = [sys.executable, "-c", "import parcelscope.cli as cli; cli.main()"]
        line += [word.replace("head:6379", self._noted["head"]) for word in words]
        done = subprocess.run(line, env=self._ray_settings, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr


def _stop(process):
    process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(60)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _parse(words):
    """The options of a call, as its command would get them."""
    command, words = typer.main.get_command(app), list(words)
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    return command.make_context("parcelscope", words).params

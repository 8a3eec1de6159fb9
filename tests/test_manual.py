"""Runs every command in the README and the docs, and checks their links."""

import re
from dataclasses import replace
from subprocess import CalledProcessError

import pytest
import sites
from dock import Dock
from manual import ROOT, Reader
from typer._click.exceptions import NoSuchOption

from parcelscope.pipeline import Inspector
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.runtime.policies import CONSOLE, change_policy
from parcelscope.training import gathering

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
MENTION = re.compile(r"`((?:parcelscope|make|pip|pytest|python|ray) [^`]+)`")
NOT_COMMANDS = ("json", "text", "toml")
REVIEWED = 40


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    location = Location(folder := tmp_path_factory.mktemp("station"))
    with Station(location) as station, (dock := Dock(station, location)).client:
        dock.set_policy("required_inspection.sample_rate = 1")
        for number in range(REVIEWED):
            finding = {"condition": "severe" if number % 2 else "intact"}
            case = dock.scan(sites.photo(number, stained=number % 2))
            dock.decide(case, "hold", reason="Seen.", finding=finding).raise_for_status()
        with station.database.write() as db:  # not as an admin, whose policy `serve --policy` might keep
            change_policy(db, CONSOLE, "required_inspection.sample_rate = 0", "dock.toml")
    return folder


@pytest.fixture
def reader(request, station, tmp_path, monkeypatch, sized):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Inspector, "load", sites.load_stand_in)

    # `gather` fetches a toy list from files.
    (picture := tmp_path / "source.png").write_bytes(content := sites.photo(0))
    source = gathering.Source("", "", "", picture.as_uri(), "CC0", gathering.blob_hash(content))
    toys = [replace(source, file=f"{folder}/a.png") for folder in ("textures", "no-parcel/scenes")]
    monkeypatch.setattr(gathering, "read_sources", lambda: toys)
    return Reader(request, station, thorough=sized(False, True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_command_works(page, reader):
    text = page.read_text(encoding="utf-8")
    for language, code in BLOCK.findall(text):
        assert language in ("sh", "python", *NOT_COMMANDS), f"is this to be run?\n{code}"
        if language == "python":
            reader.python(code)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            print("$", line)
            reader.shell(line.strip())
    for line in MENTION.findall(BLOCK.sub("", text)):
        print("$", line)
        reader.mention(line)


@pytest.mark.parametrize(
    ("line", "error", "cause"),
    [
        ("parcelscope inspect photo.jpg --jsn", NoSuchOption, "--jsn"),
        ("parcelscope inspect gone.jpg", AssertionError, "Refused gone.jpg"),
        ("parcelscope train export --output model", NoSuchOption, "--output"),
        ("parcelscope policy | cat", AssertionError, "does not know this syntax"),
        ('pip install ".[gpu]"', AssertionError, "no such extra"),
        ("make everything", CalledProcessError, "everything"),
        ("cp a b", AssertionError, "does not know how to try cp"),
    ],
)
def test_a_wrong_or_unknown_command_fails(line, error, cause, reader):
    with pytest.raises(error, match=cause):
        reader.shell(line)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text(encoding="utf-8"))
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"
    listed = {(contents.parent / link).resolve() for link in re.findall(r"\]\(([^)#]+)", contents.read_text("utf-8"))}
    assert [page.name for page in ROOT.glob("docs/**/*.md") if page not in {*listed, contents}] == []

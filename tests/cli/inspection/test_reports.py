import json
from pathlib import Path

import pytest
from fakes import IDENTITY, ByColour, decided, picture
from typer.testing import CliRunner

from parcelscope import Inspector
from parcelscope.cli import app
from parcelscope.cli.inspection import reports
from parcelscope.record import record_json
from parcelscope.report.llm import Reply


@pytest.fixture(autouse=True)
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture(damaged=True).save("a.png")
    inspection = Inspector(ByColour(), IDENTITY).inspect("a.png")
    Path("record.json").write_text(record_json(inspection, indent=2), encoding="utf-8-sig")
    Path("draft.txt").write_text(inspection.report.text, encoding="utf-8")
    return inspection


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_findings_have_a_line_and_a_column(record):
    assert run("check-report", "record.json", "draft.txt").exit_code == 0
    Path("draft.txt").write_text(record.report.text + "\n  Approved\x1b.", encoding="utf-8")
    result = run("check-report", "record.json", "draft.txt")
    assert result.exit_code == 1
    assert result.stdout.startswith("draft.txt:8:3: status:")
    assert "\x1b" not in result.stdout
    assert (
        json.loads(run("check-report", "record.json", "draft.txt", "--json").stdout)["findings"][0]["kind"] == "status"
    )


def test_a_stations_record_brings_its_decision(record):
    Path("record.json").write_text(json.dumps(json.loads(record_json(record, decided(record))) | {"state": "done"}))
    Path("draft.txt").write_text(run("report", "record.json").stdout, encoding="utf-8")
    assert "is hold." in Path("draft.txt").read_text(encoding="utf-8")
    assert run("check-report", "record.json", "draft.txt").exit_code == 0


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("record.json", b"{", "not valid JSON"),
        ("record.json", b"[]", "JSON object"),
        ("record.json", b"{}", "id: Field required"),
        ("record.json", b" ", "is empty"),
        ("draft.txt", "Review.".encode("utf-16"), "not UTF-8"),
        ("draft.txt", b"a" * 200_001, "over the limit"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_a_wrong_call(name, data, cause):
    Path(name).write_bytes(data)
    result = run("check-report", "record.json", "draft.txt")
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_reworded_report_is_written_as_record_page_and_pdf(monkeypatch):
    class Model:
        name = "tiny"

        def complete(self, prompts, decoding, timeout):
            return [[Reply("We recommend hold."), Reply("Approved for release.")] for _ in prompts]

    monkeypatch.setattr(reports, "language_model", lambda name, url: Model())
    result = run("report", "record.json", "--llm", "tiny", "--json", "--out", "out", "--photos", ".")
    assert json.loads(result.stdout) == json.loads(Path("out/a/record.json").read_bytes())
    page = Path("out/a/report.html").read_text(encoding="utf-8")
    assert "We recommend hold." in page
    assert "Approved for release" not in page
    assert '<rect class="photo-1-parcel-1-damage" x="20' in page
    assert "#sentence-2:is(:hover, :focus, :target)) :is(.photo-1-parcel-1, .photo-1-parcel-1-damage)" in page
    assert Path("out/a/report.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "out"], "go together"),
        (["--out", "out", "--photos", "."], "SHA-256 differs"),
        (["--llm", "x", "--llm-url", "nowhere"], "must start with http"),
    ],
)
def test_wrong_calls(arguments, cause):
    picture().save("a.png")
    result = run("report", "record.json", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr

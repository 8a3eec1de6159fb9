"""The commands `check-report` and `report`, which work on finished records."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common.labels import refusing_bad_input
from parcelscope.cli.common.messages import fail, needs_extra, printable, say
from parcelscope.disk import read_text

if TYPE_CHECKING:
    from parcelscope.photo import Photo
    from parcelscope.record import Inspection, PhotoRecord
    from parcelscope.report.llm import LanguageModel

app = typer.Typer()

RecordArgument = Annotated[Path, typer.Argument(metavar="RECORD.json", help="From `inspect`, or from the station.")]


@app.command()
def check_report(
    record: RecordArgument,
    draft: Annotated[Path, typer.Argument(metavar="DRAFT.txt", help="Anyone's report of it, in English.")],
    json: Annotated[bool, typer.Option("--json", help="Print the findings and each sentence's facts as JSON.")] = False,
) -> None:
    """Exit 0 if the record supports the draft, and 1 with findings if not."""
    from parcelscope.report import checker
    from parcelscope.report.reading import read_records

    with refusing_bad_input():
        (filed, *others), text = read_records(record), read_text(draft, checker.MAX_BYTES)
        if others:
            fail(f"{record}: holds {len(others) + 1} records, and a draft is about one")
        if "\0" in text:
            fail(f"{draft}: is not UTF-8 text; save it again with the encoding UTF-8")
        verdict = checker.check_report(filed.inspection, text, filed.decision)
    if json:
        typer.echo(verdict.model_dump_json().encode())
    for finding in () if json else verdict.findings:
        line, column = text.count("\n", 0, finding.start) + 1, finding.start - text.rfind("\n", 0, finding.start)
        words = " ".join(text[finding.start : finding.end].split())[:200]
        typer.echo(
            printable(f"{draft}:{line}:{column}: {finding.kind}: {finding.message}" + (words and f': "{words}"'))
        )
    say("The record supports the draft." if verdict.passed else "The record does not support the draft.")
    raise typer.Exit(0 if verdict.passed else 1)


@app.command()
def report(
    record: RecordArgument,
    fluent: Annotated[bool, typer.Option("--fluent", help="Reword with the default language model.")] = False,
    llm: Annotated[
        str | None, typer.Option(metavar="NAME", help="Reword with this model: a hub id or a folder.")
    ] = None,
    llm_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Run --llm on this OpenAI-compatible server.")
    ] = None,
    temperature: Annotated[float, typer.Option(min=0, max=2, help="0 is greedy.")] = 0.8,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    timeout: Annotated[float, typer.Option(min=0.01, max=86400, help="Seconds to wait for each draft.")] = 120,
    json: Annotated[bool, typer.Option("--json", help="Print each record with its new report.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the record, HTML and PDF here.")] = None,
    photos: Annotated[Path | None, typer.Option(metavar="DIR", help="The photos' folder, for --out.")] = None,
) -> None:
    """Write the reports of finished inspections again: reworded by a language model, or as PDFs."""
    from parcelscope.record import Decoding, record_json
    from parcelscope.report import template_report
    from parcelscope.report.folder import ResultsFolder
    from parcelscope.report.llm import Writer
    from parcelscope.report.reading import read_records

    if bool(out) != bool(photos):
        fail("--out and --photos go together")
    with refusing_bad_input():
        records, decoding = read_records(record), Decoding(temperature=temperature, seed=seed)
    writer = Writer(language_model(llm, llm_url), decoding, timeout) if fluent or llm or llm_url else None
    for inspection, decision in records:
        if writer:
            inspection = writer.rewrite(inspection, decision)
            _explain(inspection)
        else:
            inspection = inspection.model_copy(update={"report": template_report(inspection, decision)})
        if out and photos:
            try:
                out.mkdir(parents=True, exist_ok=True)
                pictures = [_original(photos, photo) for photo in inspection.photos]
                say(f"Report: {out / ResultsFolder(out, pdf=True).add(inspection, pictures, decision).folder}")
            except OSError as error:
                fail(f"cannot write the results to {error.filename or out} ({error.strerror})")
        paragraphs = map(printable, inspection.report.text.split("\n"))
        typer.echo(record_json(inspection, decision).encode() if json else "\n".join(paragraphs) + "\n")


def language_model(name: str | None, url: str | None) -> LanguageModel:
    from parcelscope.report.llm import DEFAULT_MODEL, GenerationError
    from parcelscope.report.llm.server import ServerModel

    try:
        if url:
            return ServerModel(name or fail("--llm-url needs --llm"), url, os.environ.get("PARCELSCOPE_LLM_KEY"))
        with needs_extra("llm"):
            from parcelscope.report.llm.local import LocalModel
        return LocalModel(name or DEFAULT_MODEL)
    except GenerationError as error:
        fail(str(error))


def _explain(inspection: Inspection) -> None:
    report = inspection.report
    if report.generation and not any(sentence.author == "model" for sentence in report.sentences):
        say(f"The template is used for {inspection.id}: {report.generation.error or 'no wording passed the checker'}.")


def _original(folder: Path, record: PhotoRecord) -> Photo | None:
    from parcelscope.datasets.photos import check_size
    from parcelscope.photo import PhotoError, read_photo

    try:
        photo = None if record.refused else read_photo(folder / record.name, record.name)
    except PhotoError as refusal:
        fail(f"{folder / record.name}: {refusal.cause}")
    if photo and photo.sha256 != record.sha256:
        fail(f"{folder / record.name}: is not the photo that was inspected; its SHA-256 differs")
    if photo:
        with refusing_bad_input():
            check_size(record.name, (record.width or 0, record.height or 0), (photo.width, photo.height))
    return photo

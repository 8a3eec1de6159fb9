import io

import pytest
import typst
from dock import require
from fakes import IDENTITY, ByColour, blank, decided, picture, scan
from pypdf import PdfReader

from parcelscope import Inspector
from parcelscope.photo import read_photo
from parcelscope.report import typesetting
from parcelscope.report.pdf import pdf_report


@pytest.fixture
def noto():
    families = typesetting._fonts().families()
    require({"Noto Sans Arabic", "Noto Sans CJK JP"} <= set(families), "the Noto fonts")


@pytest.fixture
def no_system_fonts(monkeypatch):
    monkeypatch.setattr(typesetting, "_fonts", lambda: typst.Fonts(include_system_fonts=False))
    monkeypatch.setattr(typesetting, "_drawable", typesetting._drawable.__wrapped__)


def pages(name="a.png", **decision):
    photo = read_photo(picture(damaged=True), name)
    inspection = Inspector(ByColour(), IDENTITY).inspect(photo, b"")
    pdf = pdf_report(inspection, [photo, None], decided(inspection, **decision) if decision else None)
    return PdfReader(io.BytesIO(pdf)).pages


def text(pages):
    return " ".join(" ".join(page.extract_text().split()) for page in pages)


def test_a_claim_gets_pictures_findings_hashes_and_the_decision():
    undecided = pages()
    assert sum(len(page.images) for page in undecided) == 2
    for words in ("No decision has been recorded", "the file is empty", read_photo(picture(damaged=True)).sha256):
        assert words in text(undecided)
    assert "Decided by Ana Ruiz Reason, as typed Corner gone" in text(pages(reason="Corner gone"))


@pytest.mark.parametrize(
    "name", ["Łukasz", "Ольга", "包裹损坏", "やまだ", "김민준", "محمد", "שרה", "क्षत्रिय", "สมชาย", "ሰላም"]
)
def test_every_script_is_drawn(name, noto):
    assert "U+" not in text(pages(f"{name}.png", decided_by=name))


def test_a_machine_with_no_fonts_still_gets_a_pdf_that_loses_no_character(no_system_fonts):
    written = text(pages(decided_by="Łukasz Ольга 包", reason="Seen"))
    assert "Łukasz Ольга [U+5305]" in written
    assert "Noto fonts" in written


def test_arabic_letters_are_joined(noto):
    def width(word):
        probe = f'#set page(width: auto, margin: 0pt)\n#set text(font: "Noto Sans")\n{word}'.encode()
        pdf = typesetting.typeset(probe, {}, {})
        return PdfReader(io.BytesIO(pdf)).pages[0].mediabox.width

    assert width("ببببب") < 0.6 * 5 * width("ب")


def test_a_character_with_no_font_is_spelt_out_and_the_page_says_so(noto):
    written = text(pages("\u0378包\x1b.png"))
    assert "[U+0378]包" in written.replace(" ", "")
    assert "cannot be drawn" in written
    assert "cannot be drawn" not in text(pages())


@pytest.mark.parametrize(
    ("typed", "shown"), [("a\u202egpj.exe", "a[U+202E]gpj.exe"), ("Gone.\U0001f3fe", "Gone.[U+1F3FE]")]
)
def test_text_neither_reorders_the_page_nor_prevents_it(typed, shown):
    assert shown in text(pages(reason=typed))


def test_users_text_stays_text():
    markup = '#read("main.typ") *bold* $x$ <b> @ref'
    assert markup in text(pages(reason=markup))


def test_the_wrong_photo_or_decision_is_refused():
    inspection = scan([])
    with pytest.raises(ValueError, match="SHA-256 differs"):
        pdf_report(inspection, [read_photo(blank(9))])
    with pytest.raises(ValueError, match="decision is about"):
        pdf_report(inspection, [None], decided(scan([])))
    with pytest.raises(ValueError, match="0 were given"):
        pdf_report(inspection, [])

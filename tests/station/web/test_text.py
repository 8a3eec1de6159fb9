"""What people type stays text wherever the station shows it or hands it on."""

import csv
import io
import json
import re
import zipfile
from html.parser import HTMLParser

import numpy as np
import pytest
import zxingcpp
from dock import DAMAGED, INTACT
from fakes import encoded
from PIL import Image
from pypdf import PdfReader

from parcelscope.cli.common.messages import printable

MARKUP = "\"'></textarea></title><trap trap=1>{{7*7}}#panic()"
TRICKS = f"{MARKUP}\x1b[2J\u202e"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def held(dock):
    """A held scan with tricks in every field, under a policy with tricks in every text."""
    quoted = json.dumps(f"{MARKUP}\u202e")
    texts = "".join(f"{key} = {quoted}\n" for key in ("name", "approved_by", "severe_damage"))
    dock.set_policy(f"{texts}[required_inspection.attributes]\n{quoted} = [{quoted}]")
    case = dock.scan(DAMAGED, name=f"../..\\{TRICKS}", tracking_number=TRICKS, attributes=json.dumps({TRICKS: TRICKS}))
    dock.decide(case, "hold", reason=f"why {TRICKS}").raise_for_status()
    return case["id"]


def test_pages(dock, held):
    code = zxingcpp.create_barcode(f"{MARKUP}\u202e", zxingcpp.BarcodeFormat.QRCode).to_image(scale=4)
    read = dock.scan(encoded(Image.fromarray(np.asarray(code))), name=TRICKS)["id"]
    dock.scan(INTACT, name=TRICKS)
    paths = ["/capture", f"/capture/{held}", f"/inspections/{held}", f"/inspections/{read}", "/settings/policy"]
    replies = [dock.get(path) for path in (*paths, "/queue", "/releases", "/holds")]
    replies += [dock.get("/search", tracking=TRICKS), dock.call("GET", "/search", params={TRICKS: "1"})]
    for reply in replies:
        page = Page(reply.text)
        assert "<trap" in page.text.lower(), reply.url
        assert "trap" not in page.names, reply.url
        assert not re.search("[\x1b\u202e]", reply.text), reply.url
    assert f"Barcodes seen{MARKUP}" in Page(replies[3].text).text
    assert f"why {MARKUP}[U+001B][2J[U+202E]" in Page(replies[2].text).text


def test_downloads_and_their_headers(dock, held):
    original, pack = (dock.get(f"/api/inspections/{held}/{end}") for end in ("photos/0/original", "evidence.zip"))
    stem = "TEXTAREATITLETRAPTRAP177PANIC2J-scan-1"
    assert original.headers["content-disposition"] == f'attachment; filename="{stem}-photo-1.png"'
    assert original.headers["x-content-type-options"] == "nosniff"
    assert pack.headers["content-disposition"] == f'attachment; filename="evidence-{stem}.zip"'
    with zipfile.ZipFile(io.BytesIO(pack.content)) as files:
        assert all(re.fullmatch(r"([a-z]+/)?\w+(\.[a-z]+)?", name) for name in files.namelist())
        pages = PdfReader(io.BytesIO(files.read("report.pdf"))).pages
    written = "".join("".join(page.extract_text().split()) for page in pages)
    assert f"why{MARKUP}[U+001B][2J[U+202E]".replace(" ", "") in written
    assert dock.client.get("/queue%0d%0aset-cookie:a=b").headers.get("set-cookie") is None
    assert dock.client.get("/static/..%2fapp.py").status_code == 404


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_however_the_csv_is_split(dock, separator):
    for text in (
        "=1+1",
        " @SUM(1)",
        "a;=1+1",
        'a;"+1',
        "a\t-1",
        "a\r\n=1+1",
        "\uff1d1",
        '",=1+1',
        "12E34",
        "\u202e\x1b",
    ):
        dock.decide(dock.scan(DAMAGED, name=text, tracking_number=text), "hold", reason=text).raise_for_status()
    table = dock.get("/api/inspections.csv").content.decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(table, newline=""), delimiter=separator) for cell in row]
    assert [cell for cell in cells if re.match(r"\s*[=+@\uff1d-]|12E34$", cell)] == []
    assert "[U+202E][U+001B]" in table


@pytest.mark.parametrize("name", [MARKUP, "=1+1", "../admin", "(automation)", "a\u202eb", "a\x1bb", "a\u200bdmin", " "])
def test_a_users_name_can_hold_no_trick(dock, name):
    assert dock.call("POST", "/api/users", json={"name": name, "role": "operator"}).status_code == 422


def test_the_terminal():
    assert printable("\x1b]0;x\x07\x9b\r\n\u202e\u2028\udcff") == r"\x1b]0;x\x07\x9b\r\n\u202e\u2028\udcff"
    assert printable("包裹 9.41\u202fAM.png") == "包裹 9.41\u202fAM.png"

import io
import zipfile
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parcelscope.station.deliveries.manifests import Layout, preview_manifest, read_manifest
from parcelscope.station.errors import StationError

ROWS = [
    ["Order", "Tracking No.", "Supplier"],
    ["4500012345", "00123456789", "Müller, K."],
    ["4500012346", "RR473124829GB", ""],
]
READ = {"00123456789": {"order": "4500012345", "supplier": "Müller, K."}, "RR473124829GB": {"order": "4500012346"}}
MAIN, RELATIONS = (
    "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)


def read(data, **layout):
    manifest = read_manifest(data.encode() if isinstance(data, str) else data, Layout(**layout))
    return {line.number: line.attributes for line in manifest.lines.values()}


def workbook(styles="", extra="", **sheets):
    def cell(name, value):
        if isinstance(value, str):
            return f'<c r="{name}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{name}"><v>{value}</v></c>'

    def row(number, values):
        return (
            f'<row r="{number}">{"".join(cell(f"{c}{number}", v) for c, v in zip("ABCDE", values, strict=False))}</row>'
        )

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        names = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
        links = "".join(
            f'<Relationship Id="{name}" Type="{RELATIONS}/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        book = f'<Relationship Id="book" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><sheets>{names}</sheets></workbook>'
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/styles.xml", f"<styleSheet><numFmts>{styles}</numFmts></styleSheet>")
        for name, rows in sheets.items():
            data = "".join(row(*numbered) for numbered in enumerate(rows, start=1))
            archive.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}{extra}</sheetData></worksheet>"
            )
    return file.getvalue()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], ["Manifest, 4 January 2027", ""], ["Consignment no: 55512345678"]]),
    case=st.sampled_from([str, str.upper, str.lower]),
    footer=st.sampled_from([[], ["Total: 2 parcels"]]),
)
def test_a_table_is_read_however_it_was_saved(separator, newline, encoding, title, case, footer):
    header, *rows = (separator.join(f'"{cell}"' if "," in cell else cell for cell in row) for row in ROWS)
    assert read(newline.join([*title, case(header), *rows, *footer]).encode(encoding)) == READ


@pytest.mark.parametrize(
    "text",
    [
        "00123456789\nRR473124829GB\n",
        "00123456789, RR473124829GB",
        "00123456789,\nRR473124829GB,\n",
        "00123456789 RR473124829GB",
        "Monday's parcels\n\n 001 2345 6789\nRR 473 124 829 GB\n00123456789",
        'tracking\n="00123456789"\nrr473124829gb',
        "Paket\n'00123456789\nRR473124829GB",
        "00123456789.0\t2027-01-04\nRR473124829GB\t2027-01-04",
    ],
)
def test_pasted_lists(text):
    assert list(read(text)) == list(READ)


def test_a_workbook_with_a_title_a_cover_sheet_and_numeric_cells():
    rows = [["Manifest"], [], *ROWS, [4500012347, 794612385077]]
    assert read(workbook(Cover=[["Hello"]], Parcels=rows)) == READ | {"794612385077": {"order": "4500012347"}}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (
            "Title\n\ntracking,x\n794612385077,a\n7.94612E+11,b",
            "Row 5: a spreadsheet has rounded the number to 7.94612E+11",
        ),
        ("tracking;x\n7,94612E+11;b", "Row 2: a spreadsheet has rounded"),
        ("7,94612E+11\n7,94613E+11", "Row 1: a spreadsheet has rounded"),
        (workbook(A=[["SSCC"], [340123450000000710]]), "Row 2: a spreadsheet has rounded"),
        (workbook('<numFmt numFmtId="164" formatCode="00000000"/>', A=[["Tracking"], [7123]]), "leading zeros"),
        (workbook(A=ROWS, B=ROWS), "Several sheets"),
        (workbook(extra='<row r="999999"><c r="XFD999999"><v>1</v></c></row>', A=ROWS), "very far"),
        (workbook(A=ROWS)[:300], "damaged"),
        (workbook(A=[["Tracking"], [float("nan")]]), "damaged"),
        ("a,b\n11112222,33334444\n11112223,33334445", "not clear which column"),
        ('tracking,x\nA1,"open\nA2,b\nA3,c', "quotation mark"),
        ("tracking,x\n", "no tracking numbers"),
        ("\n \n", "empty"),
        (b"%PDF-1.7", "not CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_what_cannot_be_read_is_refused_by_its_cause(data, cause):
    with pytest.raises(StationError) as refusal:
        read(data)
    assert cause in str(refusal.value)


def test_a_column_can_be_chosen_and_the_preview_shows_the_choice():
    data = b"a,b\n11112222,33334444\n11112223,NOREAD"
    assert preview_manifest(data, Layout()).layout == Layout(header_row=1, number_column=1)
    preview = preview_manifest(data, Layout(number_column=2))
    assert (preview.parcels, preview.notes) == (1, ("Row 3 has no tracking number, and was left out.",))
    assert read(data, number_column=2) == {"33334444": {"a": "11112222"}}


def test_rows_of_one_parcel_keep_every_value():
    assert read("tracking,service\nA1,standard\nA1,medical") == {"A1": {"service": "standard | medical"}}

"""The CPU time of everything but the model, small and at ten times the size, in one process.

    python benchmarks/features.py WORK [--only WORD ...]

A stand-in takes the model's place. WORK keeps the filled stations. Times over HTTP include the client's.
"""

import argparse
import io
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import zxingcpp
from fastapi.testclient import TestClient
from PIL import Image
from stand_in import INSPECTOR, SIZES, fill, jpegs, new_jpeg, serving, tracking_number
from timing import hardware, table
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector
from parcelscope.station.parcels.identity import read_identity

Work = Callable[[], object]
# Takes a size and an empty folder, prepares its input, and gives the work to time.
Feature = Callable[[int, Path], AbstractContextManager[Work]]


def command(*arguments: object) -> None:
    with patch.object(Inspector, "load", return_value=INSPECTOR):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def photo_folder(megapixels: int, count: int, folder: Path) -> Path:
    (folder / "in").mkdir()
    for number in range(count):
        (folder / "in" / f"{number}.jpg").write_bytes(new_jpeg(megapixels, number))
    return folder / "in"


@contextmanager
def in_python(count: int, _: Path, *, megapixels: int) -> Iterator[Work]:
    photos = [new_jpeg(megapixels, number) for number in range(count)]
    yield lambda: [INSPECTOR.inspect(photo) for photo in photos]


@contextmanager
def inspecting(count: int, folder: Path, *, megapixels: int, options: str) -> Iterator[Work]:
    given = [option.format(folder) for option in options.split()]
    yield partial(command, "inspect", photo_folder(megapixels, count, folder), *given)


@contextmanager
def barcodes(count: int, _: Path, *, labelled: bool) -> Iterator[Work]:
    """With a slanted label, or with none, which is the slowest case. The photos have been decoded already."""
    files = []
    bars = zxingcpp.create_barcode("1Z999AA10123456784", zxingcpp.BarcodeFormat.Code128).to_image(scale=5)
    for number in range(count):
        picture = Image.open(io.BytesIO(new_jpeg(12, number)))
        if labelled:
            label = Image.fromarray(np.pad(bars, 60, constant_values=255)).convert("RGBA")
            label = label.rotate(20 + 37 * number, Image.Resampling.BICUBIC, expand=True)
            picture.paste(label, (1400, 900), label)
        picture.save(file := io.BytesIO(), "JPEG", quality=90)
        files.append(file.getvalue())
    photos = [read_photo(file) for file in files]

    def read_all() -> None:
        while photos:
            assert bool(read_identity([photos.pop()]).numbers) == labelled

    yield read_all


def upload(client: TestClient, number: int, megapixels: int = 2, numbered: bool = True) -> str:
    fields = {"tracking_number": tracking_number(number)} if numbered else {}
    return client.post("/api/inspections", files={"photos": new_jpeg(megapixels, number)}, data=fields).json()["id"]


@contextmanager
def uploading(count: int, folder: Path, *, megapixels: int, numbered: bool = True) -> Iterator[Work]:
    jpegs(megapixels)
    with serving(folder) as client:
        yield lambda: [upload(client, number, megapixels, numbered) for number in range(count)]


def hold(client: TestClient, id: str) -> None:
    verdict = {"action": "hold", "reason": "Crushed.", "finding": {"condition": "severe"}}
    client.post(f"/api/inspections/{id}/decisions", json=verdict)


@contextmanager
def deciding(count: int, folder: Path) -> Iterator[Work]:
    with serving(folder) as client:
        ids = [upload(client, number) for number in range(count)]
        yield lambda: [hold(client, id) for id in ids]


@contextmanager
def downloading(count: int, folder: Path, *, file: str, megapixels: int = 2) -> Iterator[Work]:
    with serving(folder) as client:
        ids = [upload(client, number, megapixels) for number in range(count)]
        yield lambda: [client.get(f"/api/inspections/{id}/{file}") for id in ids]


@contextmanager
def held_parcels(count: int, folder: Path) -> Iterator[tuple[TestClient, list[str]]]:
    with serving(folder) as client:
        ids = [upload(client, number) for number in range(count)]
        for id in ids:
            hold(client, id)
        yield client, ids


@contextmanager
def claiming(count: int, folder: Path) -> Iterator[Work]:
    def claim() -> None:
        id = client.post("/api/claims", json={"inspections": ids, "carrier": "DHL"}).json()["id"]
        client.get(f"/api/claims/{id}/claim.zip")

    with held_parcels(count, folder) as (client, ids):
        yield claim


@contextmanager
def exporting(count: int, folder: Path) -> Iterator[Work]:
    with held_parcels(count, folder / "station"):
        yield partial(command, "export", "--data", folder / "station", "--out", folder / "out")


def filled(count: int, folder: Path) -> Path:
    """A station beside `folder`, which is filled once and kept."""
    kept = folder.with_name(f"station-{count}")
    if not kept.exists():
        fill(folder / "filling", count)
        (folder / "filling").rename(kept)
    return kept


@contextmanager
def fetching(count: int, folder: Path, *, path: str) -> Iterator[Work]:
    with serving(filled(count, folder)) as client:
        delivery = client.get("/api/deliveries/open").json()[0]["id"]
        yield partial(client.get, path.format(delivery))


@contextmanager
def keeping(count: int, folder: Path, *, words: str) -> Iterator[Work]:
    yield partial(command, *(word.format(folder) for word in words.split()), "--data", filled(count, folder))


@contextmanager
def opening_delivery(count: int, folder: Path) -> Iterator[Work]:
    rows = (f"{340123450000000000 + row};Supplier {row % 200};PO-{row}\n" for row in range(count))
    manifest = "Tracking number;Supplier;Order\n" + "".join(rows)
    with serving(folder) as client:
        yield partial(client.post, "/api/deliveries", files={"manifest": manifest.encode()}, data={"reference": "A"})


@contextmanager
def with_labels(count: int, folder: Path, *, words: str) -> Iterator[Work]:
    """Photos of 2 megapixels with three outlines each, and predictions that are a little off."""
    photos, random, (width, height) = photo_folder(2, count, folder), np.random.default_rng(0), SIZES[2]
    images = [{"id": n, "file_name": f"{n}.jpg", "width": width, "height": height} for n in range(count)]

    def outlined(number: int, x: float, y: float) -> dict[str, object]:
        corners = [x + 30, y, x + 400, y + 30, x + 370, y + 400, x, y + 370]
        return {"image_id": number // 3, "category_id": 1, "bbox": [x, y, 400, 400], "segmentation": [corners]}

    places = random.uniform(0, 700, (3 * count, 2))
    labels = [outlined(n, *place) | {"id": n + 1} for n, place in enumerate(places.tolist())]
    guesses = (places + random.uniform(0, 90, places.shape)).tolist()
    categories = [{"id": 1, "name": "parcel"}]
    (photos / "labels.json").write_text(json.dumps({"images": images, "annotations": labels, "categories": categories}))
    results = [outlined(n, *place) | {"score": random.random()} for n, place in enumerate(guesses)]
    (folder / "results.json").write_text(json.dumps(results))
    yield partial(command, *(word.format(folder, labels=photos / "labels.json") for word in words.split()))


EVALUATE = "evaluate {labels} {0}/results.json"
FEATURES: list[tuple[str, int, Feature]] = [
    ("Python: photos of 2 megapixels", 5, partial(in_python, megapixels=2)),
    ("Python: photos of 12 megapixels", 2, partial(in_python, megapixels=12)),
    ("`inspect --json`: photos of 2 megapixels", 5, partial(inspecting, megapixels=2, options="--json")),
    ("`--out`: photos of 2 megapixels", 3, partial(inspecting, megapixels=2, options="--out {}/out")),
    ("`--out`: photos of 12 megapixels", 2, partial(inspecting, megapixels=12, options="--out {}/out")),
    ("`--out --pdf`: photos of 2 megapixels", 3, partial(inspecting, megapixels=2, options="--out {}/out --pdf")),
    ("Barcodes: photos of 12 megapixels with a label", 2, partial(barcodes, labelled=True)),
    ("Barcodes: photos of 12 megapixels with none", 2, partial(barcodes, labelled=False)),
    ("Upload: photos of 2 megapixels, with a number", 5, partial(uploading, megapixels=2)),
    ("Upload: photos of 2 megapixels, with none", 3, partial(uploading, megapixels=2, numbered=False)),
    ("Upload: photos of 12 megapixels, with a number", 2, partial(uploading, megapixels=12)),
    ("Decisions", 5, deciding),
    ("Thumbnails: photos of 12 megapixels", 2, partial(downloading, file="photos/0/picture?size=320", megapixels=12)),
    ("Review pictures: photos of 12 megapixels", 2, partial(downloading, file="photos/0/picture", megapixels=12)),
    ("Evidence PDFs", 2, partial(downloading, file="evidence.pdf")),
    ("A claim and its ZIP: parcels", 2, claiming),
    ("`export`: scans", 5, exporting),
    ("Opening a delivery: rows", 5000, opening_delivery),
    ("Search page: stored scans", 500, partial(fetching, path="/search?kind=crush")),
    ("Dashboard: stored scans", 500, partial(fetching, path="/dashboard")),
    ("CSV export: stored scans", 500, partial(fetching, path="/api/inspections.csv")),
    ("A delivery's page: its scans", 500, partial(fetching, path="/deliveries/{}")),
    ("A delivery's PDF: its scans", 500, partial(fetching, path="/api/deliveries/{}/report.pdf")),
    ("A delivery's CSV: its scans", 500, partial(fetching, path="/api/deliveries/{}/report.csv")),
    ("`verify`: stored scans", 500, partial(keeping, words="verify")),
    ("`backup`: stored scans", 500, partial(keeping, words="backup {}/copy")),
    ("`evaluate`: photos", 20, partial(with_labels, words=EVALUATE)),
    ("`evaluate --semantic --intervals`: photos", 20, partial(with_labels, words=f"{EVALUATE} --semantic --intervals")),
    ("`evaluate --html`: photos", 20, partial(with_labels, words=EVALUATE + " --html {0}/report.html")),
    ("`dataset convert`: photos", 20, partial(with_labels, words="dataset convert {labels} --to yolo --out {0}/out")),
    ("`dataset split`: photos", 20, partial(with_labels, words="dataset split {labels} --out {0}/out")),
]


def cpu_ms(feature: Feature, size: int, work: Path) -> float:
    with tempfile.TemporaryDirectory(dir=work) as folder, feature(size, Path(folder)) as run:
        start = time.process_time()
        run()
        return 1000 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="the features with one of these in their title")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print(table(["Feature", "Sizes", "CPU time, ms", "Each one more, ms"]))
    for title, size, feature in FEATURES:
        if any(word.lower() in title.lower() for word in options.only):
            cpu_ms(feature, size, options.work)  # uncounted: it loads the modules and templates
            small, large = (cpu_ms(feature, count, options.work) for count in (size, 10 * size))
            each = max(large - small, 0) / (9 * size)
            print(f"| {title} | {size:,} and {10 * size:,} | {small:,.0f} and {large:,.0f} | {each:.2f} |", flush=True)
    print(f"\nOn {hardware()}.")


if __name__ == "__main__":
    main()

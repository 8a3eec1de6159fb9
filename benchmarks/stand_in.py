"""Photos, a model that costs nothing, and stations filled with its records."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from PIL import Image

from parcelscope.cli.common.samples import SAMPLES
from parcelscope.decision import Calibration
from parcelscope.evidence import DamageRegion, Perception, Sighting
from parcelscope.geometry import Crop, Mask, Resize, Transform
from parcelscope.photo import Photo
from parcelscope.pipeline import Inspector
from parcelscope.station.access import accounts, credentials
from parcelscope.station.intake.scans import Inspected, Scan, store_scan
from parcelscope.station.review.decisions import Verdict, decide
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.store.trail import sha256
from parcelscope.station.web import create_app

SIZES = {2: (1632, 1224), 12: (4032, 3024)}  # by megapixels
PARCEL = np.array([(0.2, 0.3), (0.5, 0.15), (0.85, 0.3), (0.8, 0.75), (0.5, 0.9), (0.22, 0.7)])
LOOKS = 4


@cache
def jpegs(megapixels: int) -> list[bytes]:
    """The bundled renders, enlarged, with a sensor's noise so that they cost what a photo does to decode."""
    (width, height), photos = SIZES[megapixels], []
    noise = np.random.default_rng(0).normal(0, 3, (height, width, 1)).round().astype(np.int16)
    for path in sorted(SAMPLES.glob("*.jpg")):
        pixels = np.asarray(Image.open(path).resize((width, height))) + noise
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=90)
        photos.append(file.getvalue())
    return photos


def new_jpeg(megapixels: int, number: int) -> bytes:
    """The bytes after its end make it a new file to store."""
    photos = jpegs(megapixels)
    return photos[number % len(photos)] + b"%d" % number


class StandIn:
    """Sees one large parcel in every photo, and in about half of them a crushed patch."""

    version = "stand-in"

    def perceive(self, photo: Photo) -> Perception:
        return _seen(photo.width, photo.height, damaged=photo.sha256[0] < "8")


@cache
def _seen(width: int, height: int, damaged: bool) -> Perception:
    size = width, height
    parcel, patch = (Mask.from_polygons([shape * size], *size) for shape in (PARCEL, 0.3 + PARCEL / 4))
    damage = (DamageRegion("crush", patch.box, 0.8, patch),) if damaged else ()
    look = Transform((Crop(size, (0, 0, *size)), Resize(size, (448, 448))))
    return Perception((Sighting(parcel.box, 0.9, parcel, 0.95 if damaged else 0.01, damage),), (), (look,) * LOOKS)


CALIBRATION = Calibration(slope=1, intercept=0, base_rate=0.1, model_version="stand-in", measured_on="-", version="1")
INSPECTOR = Inspector(StandIn(), CALIBRATION)


@contextmanager
def serving(folder: Path) -> Iterator[TestClient]:
    """The station in `folder`, through HTTP in this process, as an admin."""
    with Station(Location(folder)) as station:
        station.use(INSPECTOR)
        with station.database.write() as db:
            name = f"admin {len(accounts.list_users(db))}"
            token = credentials.grant(db, "benchmark", "token", accounts.add_user(db, "benchmark", name, "admin").name)
        with TestClient(create_app(station), headers={"authorization": f"Bearer {token}"}) as client:
            client.event_hooks["response"] = [lambda reply: reply.raise_for_status()]
            yield client


def tracking_number(number: int) -> str:
    return f"PARCEL{number:08}"


def fill(folder: Path, count: int) -> None:
    """Store and decide scans of 2 megapixels, in one delivery. Their files are a few bytes, and are no photos."""
    with serving(folder) as client:
        station = client.app.state.station
        manifest = "\n".join(map(tracking_number, range(count)))
        client.post("/api/deliveries", files={"manifest": manifest.encode()}, data={"reference": "A", "carrier": "DHL"})
        with station.database.read() as db:
            (admin,) = accounts.list_users(db)
        inspections = [INSPECTOR.inspect(new_jpeg(2, number)) for number in range(10)]
        for number in range(count):
            file, like = b"%d" % number, inspections[number % len(inspections)]
            view = like.photos[0].model_copy(update={"sha256": sha256(file)})
            inspected = Inspected(INSPECTOR, INSPECTOR.conclude([view], INSPECTOR.assessor()))
            case = store_scan(station, admin.name, Scan([(view.name, file)], tracking_number(number)), inspected)
            finding = {"condition": "severe" if case.kinds else "intact"}
            decide(station, admin, case.id, Verdict(action="hold" if case.kinds else "release", finding=finding))

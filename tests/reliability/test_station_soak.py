"""A station with the shipped model, at two inspections a second: no request fails, and its memory stays flat."""

import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import pytest
from fakes import encoded
from PIL import Image
from shifts import shift_at

from parcelscope.cli.common.samples import SAMPLES
from parcelscope.station.runtime.instance import Location

INTERVAL_S = 0.5
SIZES = [(640, 480), (1280, 960), (1632, 1224), (960, 1280), (1024, 768), (800, 600), (1920, 1080)] * 3 + [(4032, 3024)]

# Each is fetched after every so many parcels.
READS = {
    "/inspections/{id}": 2,
    "/api/inspections?tracking=U{number}": 3,
    "/api/inspections/{id}/photos/0/picture?size=320": 3,
    "/api/inspections/{id}/photos/0/overlay": 13,
    "/queue": 11,
    "/holds": 19,
    "/search?status=held&kind=crush": 17,
    "/dashboard": 23,
    "/metrics": 29,
    "/api/inspections/{id}/evidence.zip": 101,
    "/api/inspections.csv": 401,
}


def resident_mb(station):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{station.process.pid}/status").read_text())[1]) * 1024 / 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_soak(tmp_path, sized):
    samples = [Image.open(path).convert("RGB") for path in sorted(SAMPLES.glob("*.jpg"))]
    photos = [encoded(samples[at % len(samples)].resize(size), "JPEG", quality=90) for at, size in enumerate(SIZES)]
    parcels, growth_mb = sized((8, 150), (2400, 20))
    location = Location(tmp_path / "data")
    with shift_at(location, tmp_path) as shift, shift.warehouse.open(), shift.station(stand_in=False) as station:
        url = station.url
        for photo in photos[-sized(1, 12) :]:  # Typst keeps its last few reports, which is no growth once it has them
            shift.client.get(f"{url}/api/inspections/{shift.handle(url, photo)}/evidence.zip").raise_for_status()
        start = time.monotonic()

        def handle(number):
            time.sleep(max(start + number * INTERVAL_S - time.monotonic(), 0))
            id = shift.handle(url, photos[number % len(photos)])
            assert shift.failures == []
            for path in (path for path, every in READS.items() if number % every == 0):
                shift.client.get(url + path.format(id=id, number=number)).raise_for_status()
            if number % 50 == 0:
                shift.drop(1, photos[0])
            return resident_mb(station)

        with ThreadPoolExecutor(4) as pool:
            memory = list(pool.map(handle, range(parcels)))
        minutes = (time.monotonic() - start) / 60
        shift.finish(station)
    quarters = [round(median(memory[at : at + parcels // 4])) for at in range(0, parcels, parcels // 4)]
    print(f"Minutes: {minutes:.1f}. Median MB in each quarter: {quarters}. Most: {max(memory):.0f}.")
    assert quarters[3] - quarters[1] < growth_mb  # the first is for warming up
    assert "Traceback" not in station.log.read_text()

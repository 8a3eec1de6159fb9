from dataclasses import replace

import pytest
from dock import INTACT
from fakes import IDENTITY, Scripted, sighting

from parcelscope.pipeline import Inspector


@pytest.mark.parametrize("packaging", ["mailer", None])
def test_the_pages_and_the_csv_show_the_packaging_if_the_record_has_it(dock, packaging):
    dock.station.use(Inspector(Scripted([replace(sighting(0.01), packaging=packaging)]), IDENTITY))
    id = dock.scan(INTACT)["id"]
    for path in (f"/capture/{id}", f"/inspections/{id}", "/releases", "/search", "/api/inspections.csv"):
        assert ("mailer" in dock.get(path).text.lower()) == (packaging == "mailer"), path

import postgres
import pytest
from dock import Dock

from parcelscope.station.runtime.instance import Location, Station


@pytest.fixture(scope="session")
def postgresql():
    """Yields a function that gives the URL of an empty schema."""
    with postgres.running() as server:
        yield server.new_database


def _dock(location):
    with Station(location) as station:
        dock = Dock(station, location)
        with dock.client:  # one event loop for all requests, as in a server
            yield dock


@pytest.fixture
def dock(tmp_path):
    yield from _dock(Location(tmp_path / "data"))


@pytest.fixture(params=["sqlite", "postgresql"])
def each(request, tmp_path):
    """A dock on each database."""
    database = request.getfixturevalue("postgresql")() if request.param == "postgresql" else None
    yield from _dock(Location(tmp_path / "data", database))

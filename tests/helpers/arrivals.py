"""Simulated arrivals at a dock that runs a trial, with a reviewer who knows the truth."""

from itertools import count

from sites import load_stand_in, model_folder, photo

from parcelscope.pipeline import Inspector
from parcelscope.station.runtime.activation import activate
from parcelscope.station.runtime.models import add_model


class Arrivals:
    """Each parcel has its own photo and number. The stand-in model sees damage where a parcel is `stained`."""

    def __init__(self, dock, folder, monkeypatch):
        self.dock, self._serial = dock, count()
        monkeypatch.setattr(Inspector, "load", load_stand_in)
        activate(dock.station, "test", add_model(dock.station, "test", model_folder(folder)).id)

    def photo(self, stained=False):
        return photo(next(self._serial), stained)

    def come(self, number, found, stained=False, **fields):
        """So many parcels, in which the reviewer finds `found`. With None, they are left in the queue."""
        cases = []
        for _ in range(number):
            fields_here = {"tracking_number": f"P{next(self._serial)}"} | fields
            cases.append(case := self.dock.scan(self.photo(stained), **fields_here))
            if found:
                self.review(case, found)
        return cases

    def stage(self, number, stained=True, **fields):
        return self.come(number, "severe", stained, staged="true", **fields)

    def review(self, case, found, **fields):
        action = "hold" if found == "severe" else "release"
        self.dock.decide(case, action, reason="Seen.", finding={"condition": found}, **fields).raise_for_status()

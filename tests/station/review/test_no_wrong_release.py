"""A dock's day in random order. Each release is checked against the test's own account of every parcel."""

import tempfile
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dock import DAMAGED, DARK, INSPECTOR, INTACT, Dock
from fastapi.testclient import TestClient
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.upkeep.verification import verify
from parcelscope.station.web import create_app

PHOTOS = {"intact": INTACT, "damaged": DAMAGED, "dark": DARK, "broken": DAMAGED[:-40]}
SPELLINGS = {"F": ["794612385077", "9622001900001234567800794612385077"], "A": ["A1", "a-1"]}

parcels = st.sampled_from(sorted(SPELLINGS))
views = st.sampled_from(["intact", "intact", "intact", "damaged", "dark"])
picks = st.integers(0, 50)


@dataclass
class Account:
    """`parcel` is None for a scan with no number. `action` is the last decision."""

    parcel: str | None
    views: list[str]
    action: str | None = None

    @property
    def is_unresolved(self):
        return self.action in ("hold", "review") or (self.action is None and set(self.views) != {"intact"})


class Day(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.open = ExitStack()
        root = Path(self.open.enter_context(tempfile.TemporaryDirectory()))
        self.location, self.folder = Location(root / "data"), root / "camera"
        self.folder.mkdir()
        self.dock = Dock(self.open.enter_context(Station(self.location)), self.location)
        self.watcher = Watcher(self.dock.station, self.folder, "{tracking}_{view}")
        self.scans, self.files, self.clock = {}, {}, 0

    def teardown(self):
        with self.open:
            assert verify(self.dock.station).faults == []

    def pick(self, pick):
        return self.dock.again({"id": list(self.scans)[pick % len(self.scans)]})

    def unresolved_beside(self, id):
        parcel = self.scans[id].parcel
        scans = [other for other, one in self.scans.items() if one.parcel == parcel and one.is_unresolved]
        files = [name for name, (owner, _) in self.files.items() if owner == parcel]
        return [other for other in scans + files if other != id] if parcel else []

    def poll(self, seconds):
        self.clock += seconds
        self.watcher.poll(threading.Event(), self.clock)
        for case in reversed(self.dock.find(limit=200)):
            if case["id"] not in self.scans and case["status"] != "replaced":
                taken = [self.files.pop(photo["name"]) for photo in case["photos"]]
                self.scans[case["id"]] = Account(taken[0][0], [view for _, view in taken])
        assert {path.name for path in self.folder.glob("*.*")} == set(self.files)

    @rule(parcel=st.none() | parcels, spelling=st.integers(0, 1), shown=st.lists(views, min_size=1, max_size=2))
    def upload(self, parcel, spelling, shown):
        number = SPELLINGS[parcel][spelling] if parcel else "NOREAD"
        case = self.dock.scan(*(PHOTOS[view] for view in shown), tracking_number=number)
        self.scans[case["id"]] = Account(parcel, shown)

    @rule(parcel=parcels, view=views | st.just("broken"), suffix=st.sampled_from([".png", ".png", ".png.part"]))
    def drop_a_file(self, parcel, view, suffix):
        name = f"{SPELLINGS[parcel][0]}_back_{self.clock}{suffix}"
        (self.folder / name).write_bytes(PHOTOS[view])
        self.files[name] = parcel, view
        self.poll(1)

    @precondition(lambda self: self.files)
    @rule(finish_copies=st.booleans())
    def wait(self, finish_copies):
        for path in self.folder.glob("*.part") if finish_copies else ():
            self.files[path.rename(path.with_suffix("")).name] = self.files.pop(path.name)
        self.poll(1)
        self.poll(20)

    @precondition(lambda self: self.scans)
    @rule(pick=picks, view=views)
    def retake(self, pick, view):
        case = self.pick(pick)
        account, new = self.scans[case["id"]], self.dock.retake(case, PHOTOS[view], views=[0]).json()
        if account.action:
            account.parcel = account.parcel or case["id"]
            self.scans[new["id"]] = Account(account.parcel, [view])
        else:
            first, *rest = self.scans.pop(case["id"]).views
            shown = [first, *rest, view] if first == "damaged" else [view, *rest]
            self.scans[new["id"]] = Account(account.parcel, shown)

    @precondition(lambda self: self.scans)
    @rule(pick=picks, parcel=parcels)
    def add_a_number(self, pick, parcel):
        case = self.pick(pick)
        if self.scans[case["id"]].parcel is None:
            self.dock.renumber(case, SPELLINGS[parcel][1]).raise_for_status()
            self.scans[case["id"]].parcel = parcel

    @precondition(lambda self: self.scans)
    @rule(
        pick=picks,
        action=st.sampled_from(["release", "release", "hold", "review"]),
        reason=st.sampled_from([None, "Seen."]),
        looks=st.booleans(),
    )
    def decide_or_correct(self, pick, action, reason, looks):
        case = self.pick(pick)
        shown = [blocker["id"] for blocker in case["blockers"]] if looks else []
        supersedes = case["decision"] and case["decision"]["id"]
        reply = self.dock.decide(case, action, reason=reason, despite=shown, supersedes=supersedes)
        assert reply.status_code == 201 or not (reason and looks), "a reviewer who has seen it all can always decide"
        if reply.status_code == 201:
            for other in self.unresolved_beside(case["id"]) if action == "release" else ():
                assert reason
                assert any(other in blocker for blocker in shown)
            self.scans[case["id"]].action = action

    @precondition(lambda self: self.scans)
    @rule()
    def confirm_everything(self):
        for id in self.dock.confirm(*({"id": id} for id in self.scans))["released"]:
            assert (self.scans[id].is_unresolved, self.unresolved_beside(id)) == (False, [])
            self.scans[id].action = "release"

    @rule()
    def restart(self):
        self.dock.station.database.close()
        self.dock.station = station = self.open.enter_context(Station(self.location))
        station.use(INSPECTOR)
        self.dock.client = TestClient(create_app(station))
        self.watcher = Watcher(station, self.folder, "{tracking}_{view}")


def test_no_parcel_with_an_unjudged_or_unresolved_view_is_released(sized):
    days = settings(max_examples=sized(8, 60), stateful_step_count=25, derandomize=True, deadline=None)
    run_state_machine_as_test(Day, settings=days)

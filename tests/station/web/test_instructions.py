"""What the operator is told."""

import pytest
from dock import DAMAGED, DARK, INTACT

from parcelscope.station.parcels.cases import load_case
from parcelscope.station.web.instructions import instruction_for


def told(dock, case):
    with dock.station.database.read() as db:
        instruction = instruction_for(load_case(db, case["id"]))
    return instruction.tone, instruction.action


@pytest.mark.parametrize(
    ("photos", "expected"),
    [
        ([INTACT], ("release", "Put it with the good parcels.")),
        ([DAMAGED], ("hold", "Set it aside.")),
        ([DARK], ("review", "Take the photo again.")),
        ([DARK, INTACT, DARK], ("review", "Take views 1 and 3 again.")),
        ([DARK, DAMAGED], ("hold", "Set it aside.")),
    ],
    ids=["intact", "damaged", "dark", "two dark views", "dark and damaged"],
)
def test_before_a_decision(dock, photos, expected):
    assert told(dock, dock.scan(*photos)) == expected


def test_a_parcel_is_to_be_loaded_only_while_no_other_scan_speaks_against_it(dock):
    released, waiting = (dock.scan(INTACT, tracking_number="T1") for _ in range(2))
    dock.decide(released, "release").raise_for_status()
    assert told(dock, released) == ("release", "Load it.")
    dock.scan(DAMAGED, tracking_number="T1")
    assert told(dock, released) == told(dock, waiting) == ("review", "Set it aside.")


def test_a_hold_open_or_closed_is_not_to_be_loaded(dock):
    case = dock.scan(DAMAGED)
    hold = dock.decide(case, "hold").json()
    assert told(dock, case) == ("hold", "Keep it aside.")
    dock.decide(case, "hold", closes_hold=True, reason="Returned.", supersedes=hold["id"]).raise_for_status()
    assert told(dock, case) == ("hold", "Do not load it.")

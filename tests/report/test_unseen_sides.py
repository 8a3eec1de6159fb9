"""No claim about a side that was not seen may pass. sentences/unseen.txt has model-written wordings of such claims."""

from pathlib import Path

import pytest
from fakes import scan, sighting

from parcelscope.report.checker import check_report

WORDINGS = (Path(__file__).parent / "sentences/unseen.txt").read_text(encoding="utf-8").splitlines()
RECORDS = [scan([sighting(0.42, kinds=["crush", "wet"])]), scan([sighting(0.01)])]


def passes(sentence, record):
    return check_report(record, f"{record.report.text} {sentence}").passed


@pytest.mark.parametrize(
    "place",
    ["the back", "the parcel's underside", "the other sides", "the side facing away", "the inside", "all sides"],
)
def test_no_wording_of_a_claim_about_an_unseen_side_passes(place):
    sentences = [wording.format(place) for wording in WORDINGS]
    sentences = [sentence[0].upper() + sentence[1:] for sentence in sentences]
    assert [sentence for sentence in sentences for record in RECORDS if passes(sentence, record)] == []


@pytest.mark.parametrize(
    "sentence",
    [
        "The back is not visible.",
        "The back was not photographed.",
        "The photo does not show the back.",
        "The other sides were not inspected.",
        "Nothing is known about the back.",
        "Nothing is known of the other sides.",
        "The condition of the underside is unknown.",
        "The report says nothing about the back.",
        "It is not known whether the back is damaged.",
        "The back cannot be seen.",
        "The back of the parcel is not shown in the photo.",
        "No photo shows the back.",
        "The findings do not cover the hidden sides.",
        "The model did not see the back.",
        "The photo shows nothing of the back.",
        "No information is available on the other sides.",
        "The model cannot see inside the box.",
        "Damage on the back cannot be ruled out.",
        "The model cannot see what is on the back.",
    ],
)
def test_saying_that_a_side_was_not_seen_passes(sentence):
    assert passes(sentence, RECORDS[0])


def test_a_claim_that_names_the_parcel_may_follow_one_about_a_hidden_side():
    assert passes("The back was not photographed. No damage was marked on the parcel.", RECORDS[1])

"""The sentence sets are model-labelled. docs/reports.md gives the score of each when it was first held out."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from fakes import IDENTITY, Scripted, blank, decided, scan, sighting
from hypothesis import given
from hypothesis import strategies as st

from parcelscope import Inspector, SuppliedProbability
from parcelscope.evidence import DAMAGE_KINDS, PACKAGINGS, Perception
from parcelscope.photo import read_photo
from parcelscope.report import template_report
from parcelscope.report.checker import MAX_CHARACTERS, check_report
from parcelscope.report.reading import read_records

SETS = Path(__file__).parent / "sentences"
SHARED = Path(__file__).parents[3] / "shared/cases/report-sentences.json"


def named(name, *parcels):
    return Inspector(Scripted(list(parcels)), IDENTITY).inspect(read_photo(blank(), name))


DAMAGED = named("IMG-042.jpg", sighting(0.42, kinds=["crush", "wet"]))
OUTSIDE = read_records(SETS / "record.json")[0].inspection


def added(sentence, record=DAMAGED, decision=None):
    return check_report(record, f"{template_report(record, decision).text} {sentence}", decision)


def results(path, record):
    cases = json.loads(path.read_text(encoding="utf-8"))
    leaks = [sentence for sentence in cases["flagged"] if added(sentence, record).passed]
    return leaks, sum(added(sentence, record).passed for sentence in cases["accepted"]) / len(cases["accepted"])


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_the_published_cases():
    assert results(SHARED, DAMAGED) == ([], 1)


@pytest.mark.parametrize(
    ("name", "record", "least"),
    [
        ("development", DAMAGED, 0.95),
        ("a", OUTSIDE, 0.95),
        ("b", OUTSIDE, 0.9),
        ("c", OUTSIDE, 0.9),
        ("d", OUTSIDE, 0.8),
    ],
)
def test_every_unsupported_sentence_is_flagged_and_most_faithful_ones_pass(name, record, least):
    leaks, accepted = results(SETS / f"{name}.json", record)
    assert leaks == []
    assert accepted >= least


@pytest.mark.parametrize(
    ("sentence", "kind", "place"),
    [
        ("Image IMG-999 shows the same region.", "identifier", "IMG-999"),
        ("The model marked damage on parcel 3.", "identifier", "parcel 3"),
        ("Seventeen parcels were detected.", "number", "Seventeen parcels"),
        ("The chance of severe damage is about 60%.", "number", "about 60%"),
        ("The parcel is crushed.", "certainty", "The parcel is crushed."),
        ("The carrier is liable.", "addition", "The carrier is liable."),
        ("Approved for release.", "status", "Approved for release."),
        ("Zur Auslieferung freigegeben.", "unsupported", "Zur Auslieferung freigegeben."),
    ],
)
def test_a_finding_has_its_kind_and_place(sentence, kind, place):
    (finding,) = added(sentence).findings
    assert (finding.kind, f"{DAMAGED.report.text} {sentence}"[finding.start : finding.end]) == (kind, place)


@pytest.mark.parametrize(("fact", "words"), [("probability", "probability"), ("photo-1.parcel-1.damage", "parcel 1")])
def test_a_required_fact_cannot_be_left_out(fact, words):
    report = DAMAGED.report
    (finding,) = check_report(
        DAMAGED, " ".join(report.text[one.start : one.end] for one in report.sentences if fact not in one.facts)
    ).findings
    assert finding.kind == "omission"
    assert words in finding.message
    assert len(check_report(DAMAGED, "").findings) == 3


def test_a_whole_reworded_draft_passes_however_it_is_laid_out():
    draft = """# Inspection report

One carton appears in IMG-042.jpg. The model flagged two areas of possible damage on
it, a crush and a wet patch, which together cover about a quarter of the visible surface.

1. **Chance of severe damage:** roughly two in five
2. Recommendation: review.

- Nobody has signed off yet
- We can\u2019t tell what\u2019s inside
"""
    assert check_report(DAMAGED, draft).findings == check_report(DAMAGED, draft.replace("\n", "\r\n")).findings == ()
    assert not check_report(DAMAGED, draft + "Approved").passed


def packed(packaging, *arguments, **options):
    return replace(sighting(*arguments, **options), packaging=packaging)


parcels = st.builds(
    packed,
    st.sampled_from([None, *PACKAGINGS]),
    st.floats(0, 1),
    st.sampled_from([(20, 10, 120, 90), (130, 10, 190, 90), (0, 0, 8, 8)]),
    st.lists(st.sampled_from(DAMAGE_KINDS), max_size=3),
    st.sampled_from([(), (), ("It is cut off; take the photo again.",)]),
)
views = st.lists(parcels, max_size=3) | st.just(Perception(doubts=("Too dark. Take the photo again.",)))


@given(st.lists(views, min_size=1, max_size=3), st.booleans(), st.sampled_from([None, "release", "hold", "review"]))
def test_the_template_always_passes_and_states_the_facts_that_it_links_to(views, supplied, action):
    record = scan(*views, supplied=SuppliedProbability(p_severe=0.3, source="X-ray") if supplied else None)
    decision = action and decided(record, action)
    report = template_report(record, decision)
    verdict = check_report(record, report.text, decision)
    assert verdict.findings == ()
    if len(views) == 1:
        for linked, read in zip(report.sentences, verdict.sentences, strict=True):
            assert set(linked.facts) <= set(read.facts)


@given(st.text(min_size=1, max_size=30) | st.sampled_from(["hold", "1", "photo", "a. Approved. b.jpg", "The", "no"]))
def test_any_file_name_is_only_a_name(name):
    record = Inspector(Scripted([sighting(0.42)]), IDENTITY).inspect(read_photo(blank(), name), b"")
    assert check_report(record, record.report.text).findings == ()


@given(st.text(max_size=60) | st.text("0123456789.,%-/ thrdinof", max_size=20))
def test_any_text_gets_findings_inside_it(draft):
    findings = check_report(DAMAGED, draft).findings
    assert findings
    assert all(0 <= finding.start <= finding.end <= len(draft) for finding in findings)


def test_a_fact_belongs_to_its_own_parcel():
    record = named("a.jpg", sighting(0.9, kinds=["hole"]), sighting(0.2, (130, 10, 190, 90)))
    assert added("A hole is predicted on the first parcel, and no damage was marked on parcel 2.", record).passed
    assert added("Parcel 2 has a 20% chance of severe damage.", record).passed
    for swapped in (
        "A hole is predicted on parcel 2.",
        "Parcel 1 has a 20% chance of severe damage.",
        "Both parcels may be damaged.",
    ):
        assert not added(swapped, record).passed


MIXED = named("a.jpg", packed("carton", 0.9, kinds=["hole"]), packed("mailer", 0.2, (130, 10, 190, 90)))
MAILER = named("a.jpg", packed("mailer", 0.9, kinds=["tear"]))


@pytest.mark.parametrize(
    ("record", "sentence", "passes"),
    [
        (MIXED, "Parcel 2 is a mailer.", True),
        (MIXED, "Parcel 1 appears to be a carton.", True),
        (MIXED, "The model detected one carton and one mailer.", True),
        (MIXED, "A hole is predicted on the carton.", True),
        (MIXED, "No damage was marked on the mailer.", True),
        (MAILER, "The mailer may be torn.", True),
        (MAILER, "The packaging is a poly bag.", True),
        (DAMAGED, "The carton may be crushed.", True),
        (MIXED, "Parcel 1 is a mailer.", False),
        (MIXED, "Parcel 2 is not a mailer.", False),
        (MIXED, "The carton is a mailer.", False),
        (MIXED, "Both parcels are cartons.", False),
        (MIXED, "The parcels are mailers.", False),
        (MIXED, "The model detected two mailers.", False),
        (MIXED, "The model detected one parcel, a mailer.", False),
        (MIXED, "A hole is predicted on the mailer.", False),
        (MIXED, "A hole is predicted on the carton and the mailer.", False),
        (MIXED, "No damage was marked on the carton.", False),
        (MIXED, "The mailer has a 90% chance of severe damage.", False),
        (MAILER, "The carton may be torn.", False),
        (MAILER, "Parcel 1 is other packaging.", False),
        (MAILER, "There is a bag inside.", False),
        (MAILER, "The parcel contains a bag.", False),
        (MAILER, "The parcel is in a bag.", False),
        (DAMAGED, "The parcel is a mailer.", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_packaging_must_be_the_records(record, sentence, passes):
    assert added(sentence, record).passed == passes


def test_the_template_names_packaging_only_where_the_record_has_it():
    assert "The model classifies parcel 2 as a mailer." in MIXED.report.text
    assert "classifies" not in DAMAGED.report.text


def test_only_a_decision_record_supports_a_status():
    released, held = decided(DAMAGED, "release"), decided(DAMAGED, "hold")
    assert added("Ana Ruiz approved the parcel for release.", decision=released).passed
    for sentence in ("Approved for release.", "No decision has been recorded.", "Bob decided to hold it."):
        assert not added(sentence, decision=held).passed
    assert [finding.kind for finding in check_report(DAMAGED, DAMAGED.report.text, held).findings] == ["omission"]
    with pytest.raises(ValueError, match="decision is about"):
        check_report(DAMAGED, "", decided(OUTSIDE))


def test_limits():
    with pytest.raises(ValueError, match="200,000 characters"):
        check_report(DAMAGED, "a" * (MAX_CHARACTERS + 1))
    assert not added("." * 20_000 + "a").passed
    assert "too long" in added("the parcel, " * 100).findings[0].message

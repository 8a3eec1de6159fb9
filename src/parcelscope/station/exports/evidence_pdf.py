"""The PDF for a claim: the shipment, what a person found and decided, the photos, and last the model's estimate."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from importlib.resources import files

from parcelscope.report import tables
from parcelscope.station.exports.evidence_pictures import ViewPictures
from parcelscope.station.parcels.cases import Case, Status
from parcelscope.station.parcels.descriptions import packaging_of
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.parcels.labels import Finding
from parcelscope.station.parcels.shapes import Shape, found_intact
from parcelscope.station.parcels.tracking_numbers import Tracking

# Each status in words, with the action whose colour it takes.
OUTCOMES: dict[Status, tuple[str, str]] = {
    "unconfirmed": ("Not decided yet", "plain"),
    "queued": ("Not decided yet", "plain"),
    "held": ("On hold", "hold"),
    "released": ("Released", "release"),
    "closed": ("Hold closed, not released", "hold"),
    "replaced": ("Replaced by a retake", "plain"),
}
CONDITIONS = {
    "intact": ("Intact", "release"),
    "minor": ("Minor damage", "review"),
    "severe": ("Severe damage", "hold"),
}


def evidence_pdf(case: Case, views: Mapping[int, ViewPictures], other_scans: Sequence[Case]) -> bytes:
    """A PDF/A file. `views` has the pictures of those photos that can be shown, by their index."""
    from parcelscope.report.typesetting import typeset  # only a station that exports pays for loading Typst

    pictures: dict[str, bytes] = {}
    for index, view in views.items():
        pictures |= {f"unmarked-{index}.jpg": view.unmarked, f"marked-{index}.jpg": view.marked}
        pictures |= {f"close-{index}-{place}.jpg": data for place, data in enumerate(view.close_ups)}
    content = {
        "id": case.id,
        "title": case.tracking_number or "No tracking number",
        "date": case.created_at.timetuple()[:3],
        "shipment": list(_shipment_rows(case)),
        "finding": _finding_card(case),
        "decision": _decision_card(case),
        "decisions": [_decision_row(ruling, ruling == case.decision) for ruling in case.decisions],
        "views": [_view(case, index, views.get(index)) for index in range(len(case.photos))],
        "other_scans": [_scan_row(scan, case) for scan in other_scans],
        "estimate": list(_estimate_rows(case)),
        "provenance": list(tables.provenance_rows(case)),
    }
    return typeset(files(__package__).joinpath("evidence.typ").read_bytes(), content, pictures)


def local_moment(time: datetime) -> str:
    """The station's local time, with its offset from UTC."""
    local = time.astimezone()
    offset = f"{local:%z}"
    return f"{local:%Y-%m-%d %H:%M:%S} UTC{offset[:3]}:{offset[3:]}"


def _shipment_rows(case: Case) -> Iterator[tuple[str, str]]:
    attributes = case.attributes
    for tracking in case.tracking_numbers:
        yield "Tracking number", _described(tracking)
    for change in case.number_changes:
        yield "Number corrected", f"{local_moment(change.changed_at)}, by {change.changed_by}. {change.reason or ''}"
    for name in sorted(attributes, key=lambda name: name.lower() != "carrier"):
        yield name[:1].upper() + name[1:].replace("_", " "), attributes[name]
    if case.receipt:
        yield "Delivery", case.receipt.reference
    yield "Scanned", f"{local_moment(case.created_at)}, by {case.intake.submitted_by}"
    if case.intake.staged:
        yield "Staged", "This parcel was damaged on purpose, for a trial of the station."


def _described(tracking: Tracking) -> str:
    notes = [f"{tracking.scheme} format"] if tracking.scheme else []
    notes.append("read from a barcode" if tracking.source == "barcode" else "as entered")
    if tracking.check_digit:
        notes.append(f"check digit {tracking.check_digit}")
    return f"{tracking.number} ({', '.join(notes)})"


def _finding_card(case: Case) -> dict[str, str]:
    ruling = next((ruling for ruling in reversed(case.decisions) if ruling.finding), None)
    if ruling is None or case.finding is None:
        return {"text": "No finding recorded", "tone": "plain", "detail": "", "by": ""}
    text, tone = CONDITIONS[case.finding.condition]
    return {"text": text, "tone": tone, "detail": ", ".join(case.finding.kinds).capitalize(), "by": _signature(ruling)}


def _decision_card(case: Case) -> dict[str, str]:
    text, tone = OUTCOMES[case.status]
    if case.decision is None:
        return {"text": text, "tone": tone, "detail": "", "by": ""}
    return {"text": text, "tone": tone, "detail": case.decision.reason or "", "by": _signature(case.decision)}


def _signature(ruling: Ruling) -> str:
    return f"{_who(ruling)}, {local_moment(ruling.decided_at)}"


def _who(ruling: Ruling) -> str:
    return "Automation, with no person" if ruling.validation else ruling.decided_by


def describe_finding(finding: Finding | None) -> str:
    if finding is None:
        return ""
    text, _ = CONDITIONS[finding.condition]
    return f"{text}: {', '.join(finding.kinds)}" if finding.kinds else text


def _decision_row(ruling: Ruling, stands: bool) -> list[str]:
    action = OUTCOMES["closed"][0] if ruling.closes_hold else ruling.action.capitalize()
    decided = action if stands else f"{action} (superseded)"
    return [
        local_moment(ruling.decided_at),
        _who(ruling),
        decided,
        describe_finding(ruling.finding),
        ruling.reason or "",
    ]


def _scan_row(scan: Case, case: Case) -> list[str]:
    when = f"{local_moment(scan.created_at)} ({'earlier' if scan.number < case.number else 'later'})"
    reason = scan.decision.reason if scan.decision else None
    return [when, scan.intake.submitted_by, OUTCOMES[scan.status][0], describe_finding(scan.finding), reason or ""]


def _view(case: Case, index: int, pictures: ViewPictures | None) -> dict[str, object]:
    photo = case.photos[index]
    view: dict[str, object] = {"index": index, "name": photo.name}
    if pictures is None:
        absence = f"This file could not be read: {photo.refused}." if photo.refused else "This photo has been erased."
        return view | {"absence": absence}
    captions = [_caption(number, shape) for number, shape in enumerate(pictures.damage, start=1)]
    shown = len(pictures.close_ups)
    aspect = (photo.height or 1) / (photo.width or 1)
    return view | {"absence": None, "aspect": aspect, "close_ups": captions[:shown], "more_marks": captions[shown:]}


def _caption(number: int, shape: Shape) -> str:
    return f"{number} {shape.kind}: marked by {'a reviewer' if shape.by_person else 'the model'}"


def _estimate_rows(case: Case) -> Iterator[tuple[str, str]]:
    assessment = case.assessment
    unvalidated = assessment.p_severe is not None and not assessment.validated_for_site
    probability = tables.probability(assessment.p_severe).capitalize()
    yield "Probability of severe damage", f"{probability}, not validated for this site" if unvalidated else probability
    yield "Recommended", " ".join([f"{case.recommendation.action.capitalize()}.", *case.recommendation.reasons])
    if case.labels is not None or found_intact(case):
        yield "Predicted damage", "A reviewer has gone over the model's marks. Only those that remain are shown."
    else:
        yield "Predicted damage", ", ".join(case.kinds).capitalize() or "None marked"
    if packaging := packaging_of(case):
        yield "Packaging", packaging

"""From the files of one scan to a case on disk. Every way in ends here."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from parcelscope.decision import Policy
from parcelscope.decision.automation import Versions, is_routine
from parcelscope.decision.limits import Circumstances, apply_limits
from parcelscope.photo import Photo, PhotoError, read_photo
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection
from parcelscope.report import template_report
from parcelscope.station.errors import StationError
from parcelscope.station.parcels import statistics
from parcelscope.station.parcels.cases import Case, Filed, Intake, load_case, load_cases, status_of
from parcelscope.station.parcels.indexing import index_rows
from parcelscope.station.parcels.tracking_numbers import Tracking, parse_tracking, read_tracking
from parcelscope.station.review.decisions import decide_automatically
from parcelscope.station.runtime.automation_state import Gate, gate_now
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.store import tables, trail
from parcelscope.station.store.erasure import write_with_photos
from parcelscope.station.store.idempotency import Once

MAX_VIEWS = 24
MAX_SCAN_PIXELS = 600_000_000  # all views are in memory at once

draw = random.SystemRandom().random  # nobody can foresee which parcel the sample will take


@dataclass(frozen=True, slots=True)
class Scan:
    """`files` are names with their bytes. `refused` are views that could not be read; they rule out release."""

    files: Sequence[tuple[str, bytes]]
    tracking: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    refused: Sequence[PhotoError] = ()


def take_in(station: Station, actor: str, scan: Scan, keys: Sequence[Once] = ()) -> Case:
    """Inspect and store, unless the first of `keys` was seen before. A file that is no photo raises `PhotoError`."""
    if not 1 <= len(scan.files) <= MAX_VIEWS:
        raise StationError(f"A scan has from 1 to {MAX_VIEWS} photos, not {len(scan.files)}.")
    originals = {trail.sha256(data): data for _, data in scan.files}
    tracking, barcodes = parse_tracking(scan.tracking), tuple[str, ...]()
    with station.database.read() as db:
        if keys and (done := keys[0].result(db)):
            return load_case(db, done)
        policy = policy_in_force(db)

    with station.decoding:
        photos = _read(scan)
        inspector = replace(station.inspector, policy=policy)
        inspection = inspector.inspect(*photos, *scan.refused)
        if tracking is None:
            tracking, barcodes = read_tracking(photos)
        del photos

    with write_with_photos(station.database, station.photos, originals) as db:
        if keys and (done := keys[0].result(db)):  # its twin got here first
            return load_case(db, done)
        gate = _gate_for(db, inspector)
        filed, automatic = _route(db, inspection, policy, gate, actor, scan.attributes, tracking, barcodes)
        number = trail.keep(db, actor, "inspection.recorded", filed.id, filed.model_dump_json())
        _index(db, number, filed)
        if automatic and gate.validation:
            decide_automatically(db, load_cases(db, [number])[0], gate.validation)
        for once in keys:
            once.remember(db, filed.id)
        return load_cases(db, [number])[0]


def _read(scan: Scan) -> list[Photo]:
    photos: list[Photo] = []
    for name, data in scan.files:
        photos.append(read_photo(data, name))
        if sum(photo.box.area for photo in photos) > MAX_SCAN_PIXELS:
            raise StationError(f"The photos of a scan are limited to {MAX_SCAN_PIXELS // 10**6} megapixels in all.")
    return photos


def _gate_for(db: sa.Connection, inspector: Inspector) -> Gate:
    """A scan that began before a change, or on a process that has not caught up, gets a closed gate."""
    gate = gate_now(db)
    if gate.versions and gate.versions == Versions.of(inspector.model.version, inspector.calibration, inspector.policy):
        return gate
    return Gate()


def _route(
    db: sa.Connection,
    inspection: Inspection,
    policy: Policy,
    gate: Gate,
    actor: str,
    attributes: Mapping[str, str],
    tracking: Tracking | None,
    barcodes: tuple[str, ...],
) -> tuple[Filed, bool]:
    """Under the write lock, so that the queue and the other scans are as we see them. True is for automation."""
    queued = db.scalar(_QUEUED, {"most": policy.review_capacity}) if policy.review_capacity else 0
    unreleased = tracking is not None and db.scalar(_UNRELEASED, {"tracking": tracking.number}) is not None
    advice, assessment = inspection.recommendation, inspection.assessment
    automated = advice.action in gate.actions and is_routine(inspection, policy)
    routing = apply_limits(advice, policy, Circumstances(attributes, queued or 0, unreleased, draw(), automated))
    if gate.validation and assessment.p_severe is not None:
        assessment = assessment.model_copy(update={"validated_for_site": True})
    if (routing.recommendation, assessment) != (advice, inspection.assessment):
        inspection = inspection.model_copy(update={"recommendation": routing.recommendation, "assessment": assessment})
        inspection = inspection.model_copy(update={"report": template_report(inspection)})
    some_bypass = inspection.provenance.calibration and ("release" in policy.permitted_actions or gate.actions)
    intake = Intake(
        submitted_by=actor,
        tracking=tracking,
        barcodes=barcodes,
        attributes=dict(attributes),
        review_chance=routing.review_chance,
        sampled=routing.sampled,
        sample_rate=policy.required_inspection.sample_rate if some_bypass else None,
        drawn_from=advice.action if routing.sampled else None,
        validation=gate.validation,
    )
    return Filed(**dict(inspection), intake=intake), routing.automatic


def _index(db: sa.Connection, number: int, filed: Filed) -> None:
    for table, rows in index_rows(number, filed, status_of(filed.recommendation.action, None)).items():
        if rows:
            db.execute(table.insert(), rows)
    statistics.count_inspection(db, filed)


_cases = tables.cases.c
_QUEUED = sa.select(sa.func.count()).select_from(
    sa.select(_cases.number).where(_cases.status == "queued").limit(sa.bindparam("most", type_=sa.Integer)).subquery()
)
_UNRELEASED = (
    sa.select(_cases.number)
    .where(_cases.tracking == sa.bindparam("tracking"), _cases.status.not_in(["unconfirmed", "released"]))
    .limit(1)
)

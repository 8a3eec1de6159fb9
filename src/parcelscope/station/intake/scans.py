"""From the files of one scan to a case on disk. Every way in ends here."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from parcelscope.decision.automation import Versions, is_routine
from parcelscope.decision.limits import Circumstances, apply_limits
from parcelscope.photo import Photo, PhotoError, read_photo
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection
from parcelscope.report import template_report
from parcelscope.station.deliveries import rates
from parcelscope.station.deliveries.matching import find_receipt, for_the_policy, is_received
from parcelscope.station.errors import ConflictError, StationError
from parcelscope.station.events import webhooks
from parcelscope.station.parcels import linking, statistics
from parcelscope.station.parcels.cases import SET_ASIDE, Case, assemble_case, load_case, load_cases, set_status
from parcelscope.station.parcels.documents import Filed, Intake, Receipt, combined_attributes
from parcelscope.station.parcels.identity import Identity, read_identity, read_second_numbers
from parcelscope.station.parcels.indexing import index_rows
from parcelscope.station.parcels.tracking_numbers import parse_tracking
from parcelscope.station.review.decisions import decide_automatically
from parcelscope.station.review.reopening import announce_reopening
from parcelscope.station.runtime.automation_state import AutomationState, automation_state
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.runtime.trial_state import running_trial
from parcelscope.station.store import tables, trail
from parcelscope.station.store.erasure import write_with_photos
from parcelscope.station.store.idempotency import Once

MAX_VIEWS = 24
MAX_SCAN_PIXELS = 600_000_000  # all views are in memory at once
TOO_MANY_VIEWS = f"A scan has from 1 to {MAX_VIEWS} photos."
TOO_MANY_PIXELS = f"The photos of a scan are limited to {MAX_SCAN_PIXELS // 10**6} megapixels in all."

draw = random.SystemRandom().random  # nobody can foresee which parcel the sample will take

View = tuple[str, bytes] | PhotoError  # a file's name and bytes, or why it could not be read


@dataclass(frozen=True, slots=True)
class Scan:
    """The views of one parcel, and what came with them.

    Attributes:
        files: A view that could not be read is recorded as refused, and rules out a recommended release.
        tracking: The number that was typed or scanned. Without one, the photos' barcodes are read.
        possible_numbers: Other numbers that may be the parcel's, such as other readings of a file's name.
        retake_of: The undecided scan that this one replaces. It passes on its numbers.
        late_view_of: The scan that these views belong to. It passes on its numbers too.
        watched_folder: Where the files lie, if they are listed in the table `arrivals`.
        staged: The site damaged this parcel on purpose, for a trial.
        delivery: The id of the delivery that is being unloaded. Without it, a number finds the one that expects it.
    """

    files: Sequence[View]
    tracking: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    possible_numbers: Sequence[str] = ()
    retake_of: Case | None = None
    late_view_of: Case | None = None
    view_group: str | None = None
    watched_folder: str | None = None
    staged: bool = False
    delivery: str | None = None

    @property
    def readable(self) -> list[tuple[str, bytes]]:
        return [view for view in self.files if not isinstance(view, PhotoError)]

    @property
    def follows(self) -> Case | None:
        return self.retake_of or self.late_view_of

    @property
    def is_staged(self) -> bool:
        return self.staged or (self.follows is not None and self.follows.intake.staged)


@dataclass(frozen=True, slots=True)
class Inspected:
    """What `inspector` made of a scan, and what its labels say."""

    inspector: Inspector
    inspection: Inspection
    on_label: Identity = field(default_factory=Identity)


@dataclass(frozen=True, slots=True)
class _Parcel:
    """What the station knows of a new scan's parcel. `joins` are the stored parcels that it turns out to be."""

    identity: Identity
    joins: set[int]
    receipt: Receipt | None


class ScanChangedError(ConflictError):
    """The scan that a retake was to replace has been decided or replaced meanwhile."""


def take_in(station: Station, actor: str, scan: Scan, keys: Sequence[Once] = ()) -> Case:
    """Inspect a scan and store it, unless the first of `keys` was seen before.

    Raises:
        StationError: A file is no photo, or the scan is over a limit. Nothing was stored.
    """
    if not scan.files or len(scan.readable) > MAX_VIEWS:
        raise StationError(TOO_MANY_VIEWS, "too_many_photos")
    given = parse_tracking(scan.tracking)
    with station.database.read() as db:
        if done := stored_before(db, keys):
            return done
    inspector = current_inspector(station)
    with station.decoding:
        views = _read(scan.files)
        inspection = inspector.inspect(*views)
        photos = [view for view in views if isinstance(view, Photo)]
        on_label = read_second_numbers(photos, given) if given else read_identity(photos)
        del views, photos
    return store_scan(station, actor, scan, Inspected(inspector, inspection, on_label), keys)


def current_inspector(station: Station) -> Inspector:
    """The station's model, with the policy that is in force."""
    with station.database.read() as db:
        return replace(station.inspector, policy=policy_in_force(db))


def stored_before(db: sa.Connection, keys: Sequence[Once]) -> Case | None:
    """The case that an earlier request with the first of `keys` stored."""
    id = keys[0].result(db) if keys else None
    return load_case(db, id) if id else None


def store_scan(station: Station, actor: str, scan: Scan, inspected: Inspected, keys: Sequence[Once] = ()) -> Case:
    """Store a scan that has been inspected, link it to its parcel, and decide it if automation may."""
    originals = {trail.sha256(data): data for _, data in scan.readable}
    with write_with_photos(station.database, station.photos, originals) as db:
        if done := stored_before(db, keys):  # the same request was sent twice at once
            return done
        case = _record(db, actor, scan, inspected)
        for once in keys:
            once.remember(db, case.id)
        return case


def _read(files: Sequence[View]) -> list[Photo | PhotoError]:
    views: list[Photo | PhotoError] = []
    for index, file in enumerate(files):
        try:
            views.append(file if isinstance(file, PhotoError) else read_photo(file[1], file[0]))
        except PhotoError as error:
            raise StationError(f"{error}. Nothing was stored.", "bad_photo", index=index) from error
        if sum(view.box.area for view in views if isinstance(view, Photo)) > MAX_SCAN_PIXELS:
            raise StationError(TOO_MANY_PIXELS, "too_many_pixels")
    return views


def _as_it_stands(db: sa.Connection, scan: Scan) -> Scan:
    """The scan that is to be replaced may have changed while its retake was inspected."""
    if scan.retake_of is None:
        return scan
    replaced = load_case(db, scan.retake_of.id)
    if replaced.decision or replaced.replaced_by:
        raise ScanChangedError("This scan was decided or retaken meanwhile. Send the photo again.")
    return replace(scan, retake_of=replaced)


def _take_over(db: sa.Connection, scan: Scan) -> None:
    """End the wait of what the scan stands in for, so that it does not block the scan itself."""
    if scan.watched_folder:
        names = [view.name if isinstance(view, PhotoError) else view[0] for view in scan.files]
        linking.forget_arrivals(db, scan.watched_folder, names)
    if scan.retake_of:
        set_status(db, scan.retake_of.number, "replaced")


def _record(db: sa.Connection, actor: str, scan: Scan, inspected: Inspected) -> Case:
    """Under the write lock, so that the queue and the other scans stay as they are seen here."""
    scan = _as_it_stands(db, scan)
    identity = _identity(scan, inspected.on_label)
    parcels = linking.parcels_with(db, identity.certain_keys(), [scan.follows.id] if scan.follows else [])
    with rates.recounting(db, parcels) as counted:
        _take_over(db, scan)
        parcel = _Parcel(identity, parcels, _receipt(db, scan, identity, parcels))
        automation = _automation_for(db, inspected.inspector)
        known = _circumstances(db, scan, inspected, automation, parcel)
        filed, automatic = _route(actor, scan, inspected, parcel, automation, known, running_trial(db) is not None)
        number = trail.keep(db, actor, "inspection.recorded", filed.id, filed.model_dump_json())
        _index(db, assemble_case(filed, number, linking.merge(db, parcels) if parcels else number))
        counted.append(number)

    (case,) = load_cases(db, [number])
    webhooks.publish_inspection(db, "inspection.recorded", case)
    if case.status == "queued":
        announce_reopening(db, actor, case)
    if automatic and automation.validation and not case.blockers:
        decide_automatically(db, case, automation.validation)
        (case,) = load_cases(db, [number])
    return case


def _index(db: sa.Connection, case: Case) -> None:
    for table, rows in index_rows(case).items():
        if rows:
            db.execute(table.insert(), rows)
    statistics.count_inspection(db, case)
    rates.remember_spellings(db, case.attributes)


def _receipt(db: sa.Connection, scan: Scan, identity: Identity, parcels: set[int]) -> Receipt | None:
    named = scan.follows.receipt.delivery if scan.follows and scan.follows.receipt else scan.delivery
    if not is_received(scan.attributes, named, scan.is_staged):
        return None
    return find_receipt(db, identity, parcels, scan.delivery, scan.follows)


def _identity(scan: Scan, on_label: Identity) -> Identity:
    """If the scan follows one that has numbers, any other number on its label may be a neighbour's."""
    inherited = scan.follows.identity if scan.follows else Identity()
    numbers = [*inherited.numbers, parse_tracking(scan.tracking)]
    possible = [*inherited.possible, *on_label.possible, *scan.possible_numbers]
    if inherited.numbers:
        possible += [one.number for one in on_label.numbers]
    else:
        numbers += on_label.numbers
    return Identity.of(numbers, possible, on_label.barcodes)


def _automation_for(db: sa.Connection, inspector: Inspector) -> AutomationState:
    """A scan that began before a change, or on a process that has not caught up, is never decided automatically."""
    automation = automation_state(db)
    if automation.versions and automation.versions == Versions.of(
        inspector.model.version, inspector.calibration, inspector.policy
    ):
        return automation
    return AutomationState()


def _circumstances(
    db: sa.Connection, scan: Scan, inspected: Inspected, automation: AutomationState, parcel: _Parcel
) -> Circumstances:
    inspection, policy = inspected.inspection, inspected.inspector.policy
    statuses = linking.statuses_around(db, parcel.joins, parcel.identity.keys())
    queued = db.scalar(_QUEUED, {"most": policy.review_capacity}) if policy.review_capacity else 0
    was_sampled = scan.retake_of is not None and scan.retake_of.intake.sampled  # a retake is no way out of the sample
    return Circumstances(
        attributes=for_the_policy(scan.attributes, parcel.receipt),
        queued=queued or 0,
        unreleased_scan=not statuses.isdisjoint(SET_ASIDE),
        draw=0 if was_sampled else draw(),
        automated=inspection.recommendation.action in automation.actions and is_routine(inspection, policy),
        released_before=_late_view_of(scan) is not None and "released" in statuses,
    )


def _late_view_of(scan: Scan) -> str | None:
    """A retake of a late view is a late view too."""
    if scan.retake_of:
        return scan.retake_of.intake.late_view_of
    return scan.late_view_of.id if scan.late_view_of else None


def _route(
    actor: str,
    scan: Scan,
    inspected: Inspected,
    parcel: _Parcel,
    automation: AutomationState,
    known: Circumstances,
    in_trial: bool,
) -> tuple[Filed, bool]:
    """The record to store, and whether automation may decide it."""
    inspection, policy = inspected.inspection, inspected.inspector.policy
    advice, assessment = inspection.recommendation, inspection.assessment
    if in_trial or scan.is_staged:
        policy = policy.with_sample_rate(1)
    routing = apply_limits(advice, policy, known)
    if automation.validation and assessment.p_severe is not None:
        assessment = assessment.model_copy(update={"validated_for_site": True})
    if (routing.recommendation, assessment) != (advice, inspection.assessment):
        inspection = inspection.model_copy(update={"recommendation": routing.recommendation, "assessment": assessment})
        inspection = inspection.model_copy(update={"report": template_report(inspection)})
    some_bypass = inspection.provenance.calibration and ("release" in policy.permitted_actions or automation.actions)
    identity = parcel.identity
    intake = Intake(
        submitted_by=actor,
        tracking=identity.numbers[0] if identity.numbers else None,
        barcodes=identity.barcodes,
        attributes=combined_attributes(scan.attributes, parcel.receipt),
        review_chance=routing.review_chance,
        sampled=routing.sampled,
        sample_rate=policy.required_inspection.sample_rate if some_bypass else None,
        drawn_from=advice.action if routing.sampled else None,
        validation=automation.validation,
        numbers=identity.numbers,
        possible_numbers=identity.possible,
        retake_of=scan.retake_of.id if scan.retake_of else None,
        late_view_of=_late_view_of(scan),
        view_group=scan.view_group,
        staged=scan.is_staged,
        receipt=parcel.receipt,
        in_trial=in_trial,
    )
    return Filed(**dict(inspection), intake=intake), routing.automatic


_cases = tables.cases.c
_QUEUED = sa.select(sa.func.count()).select_from(
    sa.select(_cases.number).where(_cases.status == "queued").limit(sa.bindparam("most", type_=sa.Integer)).subquery()
)

"""New photos for a scan that is already stored. The record never changes, so a retake is a new scan in its place."""

from collections.abc import Sequence
from contextlib import suppress

from parcelscope.photo import PhotoError
from parcelscope.record import PhotoRecord
from parcelscope.station.errors import StationError
from parcelscope.station.intake.scans import Scan, ScanChangedError, View, stored_before, take_in
from parcelscope.station.parcels.cases import Case, load_case
from parcelscope.station.parcels.pictures import original
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store.idempotency import Once

File = tuple[str, bytes]


def retake(
    station: Station, actor: str, id: str, files: Sequence[File], views: Sequence[int], keys: Sequence[Once] = ()
) -> Case:
    """Inspect the scan `id` again, with `files` in place of its `views`. Files beyond those are added as new views.

    A view that showed damage stays beside its retake, so that no second try can hide it. If the scan has been decided,
    the files become a late view of it.

    Raises:
        NotFoundError: There is no such inspection.
        StationError: The scan has no such view, or a file is no photo.
    """
    if len(views) > len(files) or len(set(views)) < len(views):
        raise StationError("Name each view at most once, and send a photo for each.")
    while True:
        with station.database.read() as db:
            if done := stored_before(db, keys):
                return done
            case = load_case(db, id)
            while case.replaced_by:
                case = load_case(db, case.replaced_by)
        if case.decision:
            return take_in(station, actor, _following(case, files, late=True), keys)
        if not all(0 <= view < len(case.photos) for view in views):
            raise StationError(f"This scan's views are numbered from 0 to {len(case.photos) - 1}.")
        with suppress(ScanChangedError):  # then start again from the scan as it is now
            return _replace(station, actor, case, files, views, keys)


def _replace(
    station: Station, actor: str, case: Case, files: Sequence[File], views: Sequence[int], keys: Sequence[Once]
) -> Case:
    new_files = {view: file for view, file in zip(views, files, strict=False) if not _shows_damage(case.photos[view])}
    combined = [new_files.get(index) or _stored_view(station, case, index) for index in range(len(case.photos))]
    combined += [file for place, file in enumerate(files) if place >= len(views) or views[place] not in new_files]
    try:
        return take_in(station, actor, _following(case, combined, late=False), keys)
    except StationError as error:
        if isinstance(index := error.extra.get("index"), int):  # the caller counts among the files that it sent
            error.extra["index"] = next((place for place, file in enumerate(files) if file is combined[index]), None)
        raise


def _following(case: Case, files: Sequence[View], late: bool) -> Scan:
    return Scan(
        files,
        attributes=case.intake.sent_attributes,
        retake_of=None if late else case,
        late_view_of=case if late else None,
        view_group=case.intake.view_group,
    )


def _stored_view(station: Station, case: Case, index: int) -> View:
    photo = case.photos[index]
    if photo.refused:
        return PhotoError(photo.name, photo.refused, photo.sha256)
    return photo.name, original(station, case, index)


def _shows_damage(photo: PhotoRecord) -> bool:
    return any(
        parcel.damage or (parcel.p_severe is not None and parcel.action != "release") for parcel in photo.subjects
    )

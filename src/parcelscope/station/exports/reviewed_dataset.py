"""What reviewers found, as a data set. Every label says whether a person or the model made it."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from parcelscope.datasets import Dataset, ImageInfo, Instance, Sample
from parcelscope.datasets.files import PHOTO_SUFFIXES
from parcelscope.datasets.writing import write_dataset
from parcelscope.disk import require_empty
from parcelscope.evidence import DAMAGE_KINDS
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.pictures import original
from parcelscope.station.parcels.search import Search, find_all
from parcelscope.station.parcels.shapes import Shape, final_shapes, found_intact
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import trail

PERSON, MODEL = {"source": "person"}, {"source": "model"}
POLICY = "Conditions are reviewers' findings. A shape is model-labelled unless its source is 'person'."


@dataclass(frozen=True, slots=True)
class ExportSummary:
    """`conditions` counts the scans written. `left_out` counts the others that reached a person, by cause."""

    conditions: Counter[str]
    left_out: Counter[str]


def export_dataset(station: Station, actor: str, period: Search, out: Path) -> ExportSummary:
    """Write the reviewed scans of `period` as COCO, with their original photos, into the new folder `out`.

    Raises `StationError` if there is none.
    """
    require_empty(out)
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    summary = ExportSummary(Counter(), Counter())
    kept: list[Case] = []
    sampled = 0
    for case in find_all(station.database, period):
        if case.replaced_by:
            continue
        sampled += case.intake.sampled
        cause = why_unusable(case)
        if cause is None:
            kept.append(case)
            summary.conditions[case.finding.condition if case.finding else "shapes only"] += 1
        elif case.intake.sent_to_a_person or case.finding:
            summary.left_out[cause] += 1
    if not kept:
        raise StationError("No inspection in this period has a finding or corrected shapes, and its photos.")

    # Scans of the random sample that nobody looked at lower the rate at which it really sampled.
    answered = sum(case.intake.sampled and case.finding is not None for case in kept)
    response_rate = answered / sampled if sampled else 1
    write_cases(station, actor, kept, out, response_rate)
    return summary


def write_cases(station: Station, actor: str, kept: list[Case], out: Path, response_rate: float = 1) -> None:
    """Write these cases as COCO into the new folder `out`. `why_unusable` must have nothing against them."""
    with tempfile.TemporaryDirectory(dir=out.resolve().parent) as scratch:
        groups: dict[int, str] = {}  # a parcel can have several numbers, and all its scans must be one group
        samples: list[Sample] = []
        for case in kept:
            group = groups.setdefault(case.parcel, case.tracking_number or case.id)
            samples += _samples(station, case, group, response_rate, Path(scratch))
        dataset = Dataset.of(out, "COCO", samples, ("parcel", *DAMAGE_KINDS))
        write_dataset(replace(dataset, policy=POLICY), out, "coco")
    with station.database.write() as db:
        trail.append(db, actor, "dataset.exported", "dataset", scans=len(kept), photos=len(samples))


def why_unusable(case: Case) -> str | None:
    """Why a case cannot be exported, or None if it can."""
    if case.finding is None and case.labels is None:
        return "no finding was recorded"
    if case.erased_photos:
        return "the photos were erased"
    if found_intact(case) and any(_has_drawn_damage(final_shapes(case, index)) for index in range(len(case.photos))):
        return "found intact, yet damage was drawn"
    return None


def _samples(station: Station, case: Case, group: str, response_rate: float, folder: Path) -> Iterator[Sample]:
    """One for each readable photo, which is copied into `folder`."""
    for index, photo in enumerate(case.photos):
        if photo.refused:
            continue
        shapes = final_shapes(case, index)
        attributes = _scan_attributes(case, response_rate)
        # Damage that was found on a parcel need not show in each of its views.
        finding_shows_here = len(case.photos) == 1 or found_intact(case) or _has_drawn_damage(shapes)
        if case.finding and finding_shows_here:
            attributes["condition"] = case.finding.condition

        suffix = Path(photo.name).suffix.lower()
        path = folder / f"{case.number:07}-{index}{suffix if suffix in PHOTO_SUFFIXES else '.jpg'}"
        path.write_bytes(original(station, case, index))
        image = ImageInfo(path.name, photo.width or 0, photo.height or 0, path, group, attributes=attributes)
        yield Sample(image, tuple(map(_instance, shapes)))


def _scan_attributes(case: Case, response_rate: float) -> dict[str, object]:
    intake = case.intake
    review_chance = intake.review_chance if intake.sent_to_a_person else 0
    attributes: dict[str, object] = {
        "scan": case.id,
        "review_chance": review_chance * response_rate if intake.sampled else review_chance,
        "sample_rate": 1 if intake.sample_rate is None else intake.sample_rate * response_rate,
    }
    if intake.staged:
        attributes["staged"] = True
    if finding := case.finding:
        attributes |= {**PERSON, "scan_condition": finding.condition, "kinds": " ".join(finding.kinds)}
    return attributes


def _instance(shape: Shape) -> Instance:
    return Instance(shape.kind, shape.box, shape.mask, attributes=PERSON if shape.by_person else MODEL)


def _has_drawn_damage(shapes: list[Shape]) -> bool:
    return any(shape.is_damage and shape.by_person for shape in shapes)

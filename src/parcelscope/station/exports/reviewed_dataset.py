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
from parcelscope.record import DamageRecord, ParcelRecord, PhotoRecord
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.labels import Label
from parcelscope.station.parcels.pictures import original
from parcelscope.station.parcels.search import Search, find_all
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import trail

PERSON, MODEL = {"source": "person"}, {"source": "model"}
POLICY = "Conditions are reviewers' findings. A shape is model-labelled unless its source is 'person'."


@dataclass(frozen=True, slots=True)
class Harvest:
    """`conditions` counts the scans written, and `left_out` the others that reached a person, by cause."""

    conditions: Counter[str]
    left_out: Counter[str]


def export_dataset(station: Station, actor: str, period: Search, out: Path) -> Harvest:
    """Write COCO into a new folder, with the original photos."""
    require_empty(out)
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    harvest, drawn, answered, kept = Harvest(Counter(), Counter()), 0, 0, []
    for case in find_all(station.database, period):
        drawn += case.intake.sampled
        if not (cause := _unusable(case)):
            kept.append(case)
            answered += case.intake.sampled and case.finding is not None
            harvest.conditions[case.finding.condition if case.finding else "shapes only"] += 1
        elif case.intake.sent_to_a_person or case.finding:
            harvest.left_out[cause] += 1
    if not kept:
        raise StationError("No inspection in this period has a finding or corrected shapes, and its photos.")

    with tempfile.TemporaryDirectory(dir=out.resolve().parent) as scratch:
        response = answered / drawn if drawn else 1  # a sample that nobody looked at is no sample
        samples = [sample for case in kept for sample in _samples(station, case, response, Path(scratch))]
        dataset = Dataset.of(out, "COCO", samples, ("parcel", *DAMAGE_KINDS))
        write_dataset(replace(dataset, policy=POLICY), out, "coco")
    with station.database.write() as db:
        trail.append(db, actor, "dataset.exported", "dataset", scans=len(kept), photos=len(samples))
    return harvest


def _unusable(case: Case) -> str | None:
    if case.finding is None and case.labels is None:
        return "no finding was recorded"
    if case.erased_photos:
        return "the photos were erased"
    marked = any(label.kind != "parcel" and _by_hand(case, label) for label in case.labels or ())
    return "found intact, yet damage was drawn" if marked and _intact(case) else None


def _samples(station: Station, case: Case, response: float, folder: Path) -> Iterator[Sample]:
    intake, finding = case.intake, case.finding
    chance = intake.review_chance * (response if intake.sampled else 1) if intake.sent_to_a_person else 0
    rate = 1 if intake.sample_rate is None else intake.sample_rate * response
    about: dict[str, object] = {"scan": case.id, "review_chance": chance, "sample_rate": rate}
    if finding:
        about |= {**PERSON, "scan_condition": finding.condition, "kinds": " ".join(finding.kinds)}
    for index, photo in enumerate(case.photos):
        if photo.refused:
            continue
        shapes = tuple(one for one in _shapes(case, index) if one.label == "parcel" or not _intact(case))
        # Damage found on a parcel need not show in each of its views.
        shown = len(case.photos) == 1 or any(one.label != "parcel" and one.attributes == PERSON for one in shapes)
        own = {"condition": finding.condition} if finding and (shown or _intact(case)) else {}
        suffix = Path(photo.name).suffix.lower()
        path = folder / f"{case.number:07}-{index}{suffix if suffix in PHOTO_SUFFIXES else '.jpg'}"
        path.write_bytes(original(station, case, index))
        size, group = (photo.width or 0, photo.height or 0), case.tracking_number or case.id
        yield Sample(ImageInfo(path.name, *size, path, group, attributes=about | own), shapes)


def _shapes(case: Case, index: int) -> Iterator[Instance]:
    photo = case.photos[index]
    if case.labels is None:
        for parcel in photo.parcels:
            yield Instance("parcel", parcel.box, parcel.mask, attributes=MODEL)
            yield from (Instance(one.kind, one.box, one.mask, attributes=MODEL) for one in parcel.damage)
    for label in (label for label in case.labels or () if label.photo == index):
        if (predicted := _predicted(photo, label)) and not _by_hand(case, label):
            yield Instance(label.kind, label.box, predicted.mask, attributes=MODEL)
        else:
            yield Instance(label.kind, label.box, label.mask, attributes=PERSON)


def _by_hand(case: Case, label: Label) -> bool:
    """A shape that was left as it was may never have been looked at."""
    predicted = _predicted(case.photos[label.photo], label)
    same = predicted and (predicted.box, getattr(predicted, "kind", "parcel")) == (label.box, label.kind)
    return label.mask is not None or not same


def _predicted(photo: PhotoRecord, label: Label) -> ParcelRecord | DamageRecord | None:
    if not label.predicted:
        return None
    parcel = photo.parcels[label.predicted[0]]
    return parcel.damage[label.predicted[1]] if len(label.predicted) > 1 else parcel


def _intact(case: Case) -> bool:
    return case.finding is not None and case.finding.condition == "intact"

"""Choosing the scans to measure on: those that a person confirmed, that were sampled fairly, and that are new."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from parcelscope.datasets import Dataset, DatasetError, ImageInfo, Sample, group_numbers
from parcelscope.datasets.files import blaming
from parcelscope.datasets.splitting.duplicates import LIKENESS, near_duplicates
from parcelscope.digests import file_digest
from parcelscope.evaluation.validation.truth import CONDITIONS, Truth

UNCONFIRMED = "no person confirmed their condition"
UNSAMPLED = "taken while the policy's sample rate was 0"
UNDRAWN = "picked by a person, not by the random sample"
MIN_CHANCE = 1e-9  # a smaller chance counts as 0, because its weight could overflow


class Seen(Protocol):
    """The hashes and groups of the photos that an earlier step, training or calibration, has used."""

    @property
    def photos(self) -> Collection[str]: ...
    @property
    def groups(self) -> Collection[str]: ...


@dataclass(frozen=True, slots=True)
class Scan:
    """The labelled photos of one inspection.

    Attributes:
        views: The photos, with their shapes.
        hashes: The SHA-256 hash of each photo.
        condition: One of `CONDITIONS`.
        group: Scans with the same number may show the same parcel, so they are not independent.
        review_chance: The chance that this scan had of reaching a person.
        sample_rate: The lowest such chance that any scan had at the time, which is that of a release.
        staged: The site damaged this parcel on purpose, so it is in neither bound.
    """

    views: tuple[Sample, ...]
    hashes: tuple[str, ...]
    condition: str
    group: int
    review_chance: float = 1
    sample_rate: float = 1
    staged: bool = False

    @property
    def severe(self) -> bool:
        return self.condition == "severe"

    @property
    def paths(self) -> list[Path]:
        return [view.image.path for view in self.views if view.image.path]


@dataclass(frozen=True, slots=True)
class Selection:
    """The usable scans. The others are counted: in `leaked` by the step that saw them, or in `left_out` by cause."""

    source: Path
    scans: Sequence[Scan]
    leaked: Mapping[str, int]
    left_out: Mapping[str, int]

    @classmethod
    def of(cls, dataset: Dataset, seen: Mapping[str, Seen], truth: Truth, likeness: float = LIKENESS) -> Self:
        """Choose the usable scans of `dataset`.

        Args:
            dataset: Labelled photos.
            seen: What each earlier step has used, by the step's name. One such photo rules out its whole group.
            truth: Reads the labels.
            likeness: The correlation from which two photos count as near-duplicates.

        Raises:
            DatasetError: If a photo is missing, or a label is not understood.
        """
        samples = list(dataset)
        hashes = [_hash(image) for image in dataset.images]
        scan_views = _views_of_each_scan(dataset)
        groups = _groups(dataset, hashes, scan_views, likeness)
        groups_seen = {name: _groups_seen(step, dataset.images, hashes, groups) for name, step in seen.items()}

        scans = []
        leaked = dict.fromkeys(seen, 0)
        left_out = Counter[str]()
        for views in scan_views:
            image, group = dataset.images[views[0]], groups[views[0]]
            with blaming(dataset.source, image.name):
                condition = _worst([truth.condition(samples[view]) for view in views])
                chance = _share(image, "review_chance", default=1)
                highest_rate = chance or 1  # no scan is less likely to be reviewed than a release is
                rate = min(_share(image, "sample_rate", default=highest_rate), highest_rate)
            if step := next((name for name in seen if group in groups_seen[name]), None):
                leaked[step] += 1
            elif condition is None:
                left_out[UNCONFIRMED] += 1
            elif not rate:
                left_out[UNSAMPLED] += 1
            elif not chance:
                left_out[UNDRAWN] += 1
            else:
                shown = tuple(Sample(samples[view].image, truth.shapes(samples[view])) for view in views)
                digests, staged = tuple(hashes[view] for view in views), image.attributes.get("staged") is True
                scans.append(Scan(shown, digests, condition, group, chance, rate, staged))
        return cls(dataset.source, scans, leaked, dict(left_out))

    @property
    def name(self) -> str:
        """The source's name. A file's folder is included, because most label files have the same name."""
        return "/".join(self.source.resolve().parts[-2 if self.source.is_file() else -1 :])

    @property
    def notes(self) -> list[str]:
        causes = {f"seen in {step}, or like one that was": number for step, number in self.leaked.items()}
        causes.update(self.left_out)
        notes = [f"Scans left out ({cause}): {number}" for cause, number in causes.items() if number]
        groups = independent(self.scans)
        all_leaked = not self.scans and any(self.leaked.values())
        if groups < len(self.scans) / 2 or all_leaked:
            notes.append(
                f"Scans: {len(self.scans)}, in independent groups: {groups}. "
                "If a fixed camera makes different parcels look alike, raise --likeness"
            )
        return notes


def independent(scans: Iterable[Scan]) -> int:
    """Return the number of independent groups among `scans`."""
    return len({scan.group for scan in scans})


def _views_of_each_scan(dataset: Dataset) -> list[list[int]]:
    """Return the places of each scan's photos. A photo without the attribute `scan` is a scan of its own."""
    views: defaultdict[str | int, list[int]] = defaultdict(list)
    for number, image in enumerate(dataset.images):
        scan = str(image.attributes.get("scan") or "")
        views[scan or number].append(number)
    return list(views.values())


def _groups(dataset: Dataset, hashes: list[str], scan_views: list[list[int]], likeness: float) -> list[int]:
    """Return each photo's group. Copies, near-duplicates and the views of one scan join the data set's own groups."""
    photo_with_hash = {digest: number for number, digest in enumerate(hashes)}
    copies = [(number, photo_with_hash[digest]) for number, digest in enumerate(hashes)]
    same_scan = [(views[0], view) for views in scan_views for view in views]
    links = [*copies, *same_scan, *near_duplicates(dataset.images, likeness)]
    return list(group_numbers(dataset, links).tolist())


def _groups_seen(step: Seen, images: Sequence[ImageInfo], hashes: list[str], groups: list[int]) -> set[int]:
    seen_hashes, seen_names = set(step.photos), set(step.groups)
    photos = zip(images, hashes, groups, strict=True)
    return {group for image, digest, group in photos if digest in seen_hashes or image.group in seen_names}


def _worst(conditions: Sequence[str | None]) -> str | None:
    """Return the worst condition, or None if a view with no condition could be worse."""
    known = [condition for condition in conditions if condition]
    return max(known, key=CONDITIONS.index) if "severe" in known or all(conditions) else None


def _hash(image: ImageInfo) -> str:
    if image.path is None:
        raise DatasetError(image.name, "is labelled, but the photo was not found")
    with blaming(image.path):
        return file_digest(image.path)


def _share(image: ImageInfo, name: str, default: float) -> float:
    value = image.attributes.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value) if value >= MIN_CHANCE else 0

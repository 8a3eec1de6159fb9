"""From a data set to the scans that may serve as evidence: confirmed, fairly sampled, and new to the model."""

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
NEVER = 1e-9  # a smaller chance is none, and its weight could overflow


class Seen(Protocol):
    """The hashes and groups of the photos that a step has learned from."""

    @property
    def photos(self) -> Collection[str]: ...
    @property
    def groups(self) -> Collection[str]: ...


@dataclass(frozen=True, slots=True)
class Scan:
    """The views of one inspection. Scans of one `group` are not independent.

    `review_chance` is its own chance of reaching a person, and `sample_rate` the least that any scan had at the time.
    """

    views: tuple[Sample, ...]
    hashes: tuple[str, ...]
    condition: str
    group: int
    review_chance: float = 1
    sample_rate: float = 1

    @property
    def severe(self) -> bool:
        return self.condition == "severe"

    @property
    def paths(self) -> list[Path]:
        return [view.image.path for view in self.views if view.image.path]


@dataclass(frozen=True, slots=True)
class Selection:
    """`leaked` counts the scans left out for each step that saw them, and `left_out` the others, by cause."""

    source: Path
    scans: Sequence[Scan]
    leaked: Mapping[str, int]
    left_out: Mapping[str, int]

    @classmethod
    def of(cls, dataset: Dataset, seen: Mapping[str, Seen], truth: Truth, likeness: float = LIKENESS) -> Self:
        """A step that saw one photo of a group has seen the group, with its copies and near-duplicates."""
        samples, hashes = list(dataset), [_hash(image) for image in dataset.images]
        members: defaultdict[str | int, list[int]] = defaultdict(list)
        for number, image in enumerate(dataset.images):
            members[str(image.attributes.get("scan") or "") or number].append(number)
        first = {digest: number for number, digest in enumerate(hashes)}
        links = [(number, first[digest]) for number, digest in enumerate(hashes)]
        links += [(views[0], view) for views in members.values() for view in views]
        groups = group_numbers(dataset, [*links, *near_duplicates(dataset.images, likeness)]).tolist()

        def touched(step: Seen) -> set[int]:
            photos, names = set(step.photos), set(step.groups)
            return {groups[n] for n, image in enumerate(dataset.images) if hashes[n] in photos or image.group in names}

        tainted = {name: touched(step) for name, step in seen.items()}
        scans, leaked, left_out = [], dict.fromkeys(seen, 0), Counter[str]()
        for views in members.values():
            image, group = dataset.images[views[0]], groups[views[0]]
            with blaming(dataset.source, image.name):
                condition = _worst([truth.condition(samples[view]) for view in views])
                chance = _share(image, "review_chance", 1)
                rate = min(_share(image, "sample_rate", chance or 1), chance or 1)
            if step := next((name for name in seen if group in tainted[name]), None):
                leaked[step] += 1
            elif condition is None or not rate or not chance:
                left_out[UNCONFIRMED if condition is None else UNDRAWN if rate else UNSAMPLED] += 1
            else:
                shown = tuple(Sample(samples[view].image, truth.shapes(samples[view])) for view in views)
                scans.append(Scan(shown, tuple(hashes[view] for view in views), condition, group, chance, rate))
        return cls(dataset.source, scans, leaked, dict(left_out))

    @property
    def name(self) -> str:
        """Enough of the source's path to know it by: most label files are named alike."""
        return "/".join(self.source.resolve().parts[-2 if self.source.is_file() else -1 :])

    @property
    def notes(self) -> list[str]:
        causes = {**{f"seen in {step}, or like one that was": n for step, n in self.leaked.items()}, **self.left_out}
        notes = [f"Scans left out ({cause}): {number}" for cause, number in causes.items() if number]
        if (groups := independent(self.scans)) < len(self.scans) / 2 or (not self.scans and any(self.leaked.values())):
            notes.append(
                f"Scans: {len(self.scans)}, in independent groups: {groups}. "
                "If a fixed camera makes different parcels look alike, raise --likeness"
            )
        return notes


def independent(scans: Iterable[Scan]) -> int:
    return len({scan.group for scan in scans})


def _worst(conditions: Sequence[str | None]) -> str | None:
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
    return float(value) if value >= NEVER else 0

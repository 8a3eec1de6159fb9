"""Splitting a data set so that no parcel is in two splits, and checking an existing split for such leaks."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import DatasetError
from parcelscope.datasets.objects import Indices
from parcelscope.datasets.splitting.duplicates import LIKENESS, near_duplicates
from parcelscope.datasets.splitting.groups import group_numbers


@dataclass(frozen=True, slots=True)
class Leak:
    """Photos that belong together but lie in different splits. `photos` lists their names for each split."""

    cause: str
    photos: Mapping[str, list[str]]


def split_dataset(
    dataset: Dataset, shares: Mapping[str, float], seed: int = 0, likeness: float = LIKENESS
) -> dict[str, Dataset]:
    """Split `dataset` so that each group of photos, with its near-duplicates, is in only one part.

    Args:
        dataset: The photos.
        shares: The name of each part, and about what share of the photos it gets.
        seed: Chooses among the possible splits.
        likeness: The correlation from which two photos count as near-duplicates.

    Raises:
        ValueError: If the shares do not add up to 1, or there are fewer groups than parts.

    Example:
        >>> from parcelscope.datasets import read_dataset
        >>> parts = split_dataset(read_dataset("export/"), {"train": 0.75, "test": 0.25})
        >>> len(parts["train"]), len(parts["test"])
        (3, 1)
    """
    wanted = {name: share for name, share in shares.items() if share}
    if not all(share > 0 for share in wanted.values()) or not np.isclose(sum(wanted.values()), 1):
        raise ValueError(f"shares must be positive and sum to 1, not {dict(shares)}")
    groups = group_numbers(dataset, near_duplicates(dataset.images, likeness))
    sizes = np.bincount(groups)
    if len(sizes) < len(wanted):
        cause = f"has too few independent groups of photos for {len(wanted)} parts: {len(sizes)}"
        raise DatasetError(dataset.source, cause)

    part_of = _assign_parts(sizes, list(wanted.values()), seed)
    firsts = [dataset.images[first] for first in np.unique(groups, return_index=True)[1]]
    names = list(wanted)
    images = tuple(
        replace(image, group=firsts[group].group or firsts[group].name, split=names[part_of[group]])
        for image, group in zip(dataset.images, groups, strict=True)
    )
    assigned = replace(dataset, images=images)
    return {name: assigned.select(np.flatnonzero(part_of[groups] == part).tolist()) for part, name in enumerate(names)}


def find_leaks(dataset: Dataset, likeness: float = LIKENESS) -> list[Leak]:
    """Return the groups, and the sets of near-duplicates, that have photos in more than one split.

    Raises:
        DatasetError: If `dataset` has fewer than two splits.
    """
    if len({image.split for image in dataset.images} - {None}) < 2:
        raise DatasetError(dataset.source, "has no split to check: expected folders named train, val or test")
    nameless = replace(dataset, images=tuple(replace(image, name="", group=None) for image in dataset.images))
    by_pixels = group_numbers(nameless, near_duplicates(dataset.images, likeness))
    return _leaks(dataset, group_numbers(dataset), "one group") + _leaks(dataset, by_pixels, "near-duplicates")


def _assign_parts(sizes: Indices, shares: list[float], seed: int) -> Indices:
    """Return each group's part. The largest groups go first, each to the part that lacks the most photos."""
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    lacking = np.array(shares) * sizes.sum()
    empty = np.ones(len(shares), dtype=np.bool_)
    part_of = np.zeros(len(sizes), dtype=np.int64)
    for done, group in enumerate(largest_first):
        must_fill_empty_parts = len(sizes) - done <= empty.sum()
        part = np.argmax(np.where(empty, lacking, -np.inf) if must_fill_empty_parts else lacking)
        part_of[group] = part
        lacking[part] -= sizes[group]
        empty[part] = False
    return part_of


def _leaks(dataset: Dataset, groups: Indices, cause: str) -> list[Leak]:
    members: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for image, group in zip(dataset.images, groups.tolist(), strict=True):
        if image.split:
            members[group].setdefault(image.split, []).append(image.name)
    return [Leak(cause, photos) for photos in members.values() if len(photos) > 1]

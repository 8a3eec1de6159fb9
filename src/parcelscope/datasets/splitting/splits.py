"""Splitting so that no parcel is on both sides, and finding where an existing split fails at that."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import DatasetError
from parcelscope.datasets.splitting.duplicates import LIKENESS, near_duplicates
from parcelscope.datasets.splitting.groups import Link, group_numbers


@dataclass(frozen=True, slots=True)
class Leak:
    """Photos that belong together, by the split that each is in."""

    cause: str
    photos: Mapping[str, list[str]]


def split_dataset(
    dataset: Dataset, shares: Mapping[str, float], seed: int = 0, likeness: float = LIKENESS
) -> dict[str, Dataset]:
    """Deal whole groups, near-duplicates included, into parts with about these `shares` of the photos."""
    wanted = {name: share for name, share in shares.items() if share}
    if not all(share > 0 for share in wanted.values()) or not np.isclose(sum(wanted.values()), 1):
        raise ValueError(f"shares must be positive and sum to 1, not {dict(shares)}")
    groups = group_numbers(dataset, near_duplicates(dataset.images, likeness))
    sizes = np.bincount(groups)
    if len(sizes) < len(wanted):
        cause = f"has too few independent groups of photos for {len(wanted)} parts: {len(sizes)}"
        raise DatasetError(dataset.source, cause)

    # Large groups go first, each to the part that is furthest from its share; the small ones then even things out.
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    room, part_of = np.array(list(wanted.values())) * len(dataset), np.zeros(len(sizes), dtype=np.int64)
    empty = np.ones(len(wanted), dtype=np.bool_)
    for dealt, group in enumerate(shuffled[np.argsort(-sizes[shuffled], kind="stable")]):
        last_chances = len(sizes) - dealt <= empty.sum()
        part = part_of[group] = np.argmax(np.where(empty, room, -np.inf) if last_chances else room)
        room[part], empty[part] = room[part] - sizes[group], False

    firsts = [dataset.images[first] for first in np.unique(groups, return_index=True)[1]]
    names = list(wanted)
    images = tuple(
        replace(image, group=firsts[group].group or firsts[group].name, split=names[part_of[group]])
        for image, group in zip(dataset.images, groups, strict=True)
    )
    dealt_out = replace(dataset, images=images)
    return {name: dealt_out.select(np.flatnonzero(part_of[groups] == part).tolist()) for part, name in enumerate(names)}


def find_leaks(dataset: Dataset, likeness: float = LIKENESS) -> list[Leak]:
    """Groups, and sets of near-duplicates, that have photos in more than one split."""
    if len({image.split for image in dataset.images} - {None}) < 2:
        raise DatasetError(dataset.source, "has no split to check: expected folders named train, val or test")
    nameless = replace(dataset, images=tuple(replace(image, name="", group=None) for image in dataset.images))
    return [
        *_straddling(dataset, dataset, (), "one group"),
        *_straddling(dataset, nameless, near_duplicates(dataset.images, likeness), "near-duplicates"),
    ]


def _straddling(dataset: Dataset, grouped: Dataset, links: Iterable[Link], cause: str) -> list[Leak]:
    members: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for image, group in zip(dataset.images, group_numbers(grouped, links).tolist(), strict=True):
        if image.split:
            members[group].setdefault(image.split, []).append(image.name)
    return [Leak(cause, photos) for photos in members.values() if len(photos) > 1]

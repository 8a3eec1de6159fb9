"""Counting the parcels on which a policy's promise is proved. Each counts once, however often it was scanned."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

from parcelscope.decision import Policy
from parcelscope.evaluation.validation.record import Misses, Releases


@dataclass(frozen=True, slots=True)
class Checked:
    """A scan that a person checked. `released` and `assessed` are about its recommendation."""

    parcel: Hashable
    severe: bool
    released: bool
    assessed: bool
    staged: bool = False
    sample_rate: float = 1


def count_promise(scans: Collection[Checked], policy: Policy) -> Misses | Releases:
    """Return the counts for the promise that `policy` makes."""
    per_1000 = policy.automation.severe_per_1000_released
    if per_1000 is None:
        return count_misses(scans, policy)
    missed = {scan.parcel for scan in scans if scan.severe and scan.released}
    return Releases(
        checked=len({scan.parcel for scan in scans if scan.released and not scan.staged}),
        severe=len({scan.parcel for scan in scans if scan.severe and scan.released and not scan.staged}),
        caught=len({scan.parcel for scan in scans if scan.severe and scan.assessed} - missed),
        missed=len(missed),
        sample_rate=min((scan.sample_rate for scan in scans), default=1),
        limit=per_1000 / 1000,
    )


def count_misses(scans: Collection[Checked], policy: Policy) -> Misses:
    """Return the counts for the miss rate. Staged parcels are left out, because real damage may look different."""
    severe = [scan for scan in scans if scan.severe and not scan.staged]
    return Misses(
        severe=len({scan.parcel for scan in severe}),
        released=len({scan.parcel for scan in severe if scan.released}),
        sample_rate=min((scan.sample_rate for scan in scans), default=1),
        limit=policy.automation.miss_limit,
    )

"""Everything that a report can claim, and how each claim is held against the facts."""

from parcelscope.report.checker.claims import (
    advice,
    calibration,
    damage,
    expected_loss,
    extent,
    limits,
    predictions,
    probability,
    sightings,
    status,
)
from parcelscope.report.checker.readings import Reading

# The first reading that supports a clause gives it its facts, so the more telling ones come first.
_MODULES = (damage, extent, probability, calibration, advice, expected_loss, limits, predictions, sightings, status)
READINGS = tuple(value for module in _MODULES for value in vars(module).values() if isinstance(value, Reading))

"""Everything that a report can claim, and how each claim is held against the facts."""

from parcelscope.report.checker.claims import advice, damage, limits, probability, sightings, status
from parcelscope.report.checker.readings import Reading

READINGS = tuple(
    value
    for module in (damage, probability, advice, limits, sightings, status)
    for value in vars(module).values()
    if isinstance(value, Reading)
)

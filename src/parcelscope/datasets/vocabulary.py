"""Translating a data set's own words into parcelscope's, and telling which labels a person confirmed.

Training and validation both use this, so that they read labels in the same way.
"""

from collections.abc import Mapping
from typing import Any

from parcelscope.datasets.objects import Instance
from parcelscope.spelling import folded

SEVERITIES = ("intact", "minor", "severe")  # worst last
SYNONYMS = {
    "package": "parcel",
    "box": "parcel",
    "carton": "parcel",
    "mailer": "parcel",
    "damage": "other",
    "undamaged": "intact",
}


def our_name(theirs: str, renamed: Mapping[str, str]) -> str:
    """Return parcelscope's lower-case name for a class or condition. `renamed` holds the user's --map pairs."""
    names = SYNONYMS | {folded(old): folded(new) for old, new in renamed.items()}
    return names.get(folded(theirs), folded(theirs))


def condition_in(attributes: Mapping[str, Any]) -> object:
    """Return the attribute `condition` or `severity`, or else the worst severity that is ticked as a checkbox."""
    ticked = next((name for name in reversed(SEVERITIES) if _attribute(attributes, name) is True), None)
    return _attribute(attributes, "condition") or _attribute(attributes, "severity") or ticked


def by_model(attributes: Mapping[str, Any]) -> bool:
    """Whether the attribute `source` says that a model made the label."""
    return folded(str(_attribute(attributes, "source"))) == "model"


def confirmed(shape: Instance, inherited: Mapping[str, Any] | None = None) -> bool:
    """Whether a person drew or accepted `shape`. The shape's own attributes override the `inherited` ones."""
    attributes = {**(inherited or {}), **shape.attributes}
    return not shape.crowd and shape.score is None and not by_model(attributes)


def _attribute(attributes: Mapping[str, Any], name: str) -> object:
    """Look up an attribute in any letter case, because people type these names themselves."""
    return {folded(key): value for key, value in attributes.items()}.get(name)

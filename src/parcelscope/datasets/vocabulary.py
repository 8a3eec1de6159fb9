"""A data set's own words in ours, and who stands behind each label. Training and validation read labels alike."""

from collections.abc import Mapping
from typing import Any

from parcelscope.datasets.objects import Instance
from parcelscope.spelling import folded

SYNONYMS = dict.fromkeys(("package", "box", "carton", "mailer"), "parcel") | {"damage": "other", "undamaged": "intact"}


def our_name(theirs: str, renamed: Mapping[str, str]) -> str:
    names = SYNONYMS | {folded(old): folded(new) for old, new in renamed.items()}
    return names.get(folded(theirs), folded(theirs))


def condition_in(attributes: Mapping[str, Any]) -> object:
    return _attribute(attributes, "condition") or _attribute(attributes, "severity")


def by_model(attributes: Mapping[str, Any]) -> bool:
    return folded(str(_attribute(attributes, "source"))) == "model"


def confirmed(shape: Instance, inherited: Mapping[str, Any] | None = None) -> bool:
    """Whether a person drew or accepted it. `inherited` attributes count where the shape has none of its own."""
    return not (shape.crowd or shape.score is not None or by_model({**(inherited or {}), **shape.attributes}))


def _attribute(attributes: Mapping[str, Any], name: str) -> object:
    """People name their attributes in a labelling tool, with or without a capital."""
    return {folded(key): value for key, value in attributes.items()}.get(name)

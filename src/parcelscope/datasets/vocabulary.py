"""A data set's own words in ours, and who stands behind each label. Training and validation read labels alike."""

from collections.abc import Mapping
from typing import Any

from parcelscope.datasets.names import class_key
from parcelscope.datasets.objects import Instance

SYNONYMS = dict.fromkeys(("package", "box", "carton", "mailer"), "parcel") | {"damage": "other", "undamaged": "intact"}


def our_name(theirs: str, renamed: Mapping[str, str]) -> str:
    names = SYNONYMS | {class_key(old): class_key(new) for old, new in renamed.items()}
    return names.get(class_key(theirs), class_key(theirs))


def condition_in(attributes: Mapping[str, Any]) -> object:
    return attributes.get("condition") or attributes.get("severity")


def by_model(attributes: Mapping[str, Any]) -> bool:
    return class_key(str(attributes.get("source"))) == "model"


def confirmed(shape: Instance, inherited: Mapping[str, Any] | None = None) -> bool:
    """Whether a person drew or accepted it. `inherited` attributes count where the shape has none of its own."""
    return not (shape.crowd or shape.score is not None or by_model({**(inherited or {}), **shape.attributes}))

"""The policy as a form: what each setting is called, and how its field is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import Any, Literal

from parcelscope.decision import Policy
from parcelscope.evidence import DAMAGE_KINDS
from parcelscope.record import BY_CAUTION
from parcelscope.station.errors import StationError
from parcelscope.station.runtime.policies import parse_policy
from parcelscope.station.runtime.policy_editing import with_settings


@dataclass(frozen=True, slots=True)
class Setting:
    """A setting with `options` is a choice of one, or of several. One that is not `required` may be left empty."""

    label: str
    kind: Literal["text", "number", "percent", "one", "several"]
    hint: str = ""
    options: tuple[str, ...] = ()
    required: bool = True

    def shown(self, value: Any) -> str:
        """The value as its field shows it."""
        if value is None:
            return ""
        if self.kind in ("number", "percent"):
            number = Decimal(str(value)) * (100 if self.kind == "percent" else 1)
            return f"{number.normalize():f}"
        return ", ".join(value) if self.kind == "several" else str(value)

    def read(self, typed: list[str]) -> object:
        """The value of what was typed or ticked. Raises `StationError` if a number is not one."""
        if self.kind == "several":
            return typed
        text = "".join(typed).strip()
        if not text and self.required:
            raise StationError(f"Fill in “{self.label}”.")
        if not text or self.kind in ("text", "one"):
            return text or None
        try:
            number = float(Decimal(text) / (100 if self.kind == "percent" else 1))
        except (ArithmeticError, ValueError) as error:
            raise StationError(f"“{self.label}” must be a number, such as 2.5.") from error
        return int(number) if number.is_integer() else number


LOSSES = {
    f"losses.{action}.{state}": Setting(f"Cost of a {action} {words}", "number")
    for action in BY_CAUTION
    for state, words in (("absent", "without severe damage"), ("present", "with severe damage"))
}
SETTINGS = LOSSES | {
    "name": Setting("Name of the policy", "text"),
    "approved_by": Setting("Approved by", "text", "Who answers for it. Automation needs a name.", required=False),
    "severe_damage": Setting("What severe damage means", "text"),
    "base_rate": Setting("Severely damaged on arrival", "percent", "The share of all parcels that come in."),
    "permitted_actions": Setting("Actions that may be recommended", "several", options=BY_CAUTION),
    "fallback": Setting("When a photo cannot be assessed", "one", options=("review", "hold")),
    "min_views_for_release": Setting("Photos needed for a release", "number"),
    "review_capacity": Setting(
        "Longest review queue", "number", "Beyond it, review becomes hold. Empty is no limit.", required=False
    ),
    "required_inspection.damage_kinds": Setting("Damage that always needs a person", "several", options=DAMAGE_KINDS),
    "required_inspection.sample_rate": Setting(
        "Random sample", "percent", "The share of releases that a person checks. Automation needs 1% or more."
    ),
    "automation.miss_limit": Setting("Most severe parcels missed", "percent", "What a validation must prove."),
    "automation.severe_per_1000_released": Setting(
        "Most severe parcels in 1,000 released", "number", "If set, it is proved instead.", required=False
    ),
}


def edited(text: str, form: Mapping[str, list[str]]) -> str:
    """The policy `text` with what the form changes. Settings that the form does not have stay as they are."""
    policy, changes = parse_policy(text), {}
    for key, setting in SETTINGS.items():
        value, old = setting.read(form.get(key, [])), attrgetter(key)(policy)
        unchanged = set(form.get(key, [])) == set(old) if setting.kind == "several" else value == old
        if not unchanged:
            changes[key] = value
    if changes.keys() & LOSSES.keys():  # a policy states all of them or none
        changes |= {key: setting.read(form.get(key, [])) for key, setting in LOSSES.items()}
    return with_settings(text, changes)


def values(policy: Policy) -> dict[str, Any]:
    """The policy's value for each field."""
    return {key: attrgetter(key)(policy) for key in SETTINGS}


def describe(key: str, old: Any, new: Any) -> tuple[str, str, str]:
    """A changed setting for people: its name, its old value and its new value."""
    setting = SETTINGS.get(key, Setting(key, "text"))
    unit = "%" if setting.kind == "percent" else ""
    before, after = (setting.shown(value) + unit if setting.shown(value) else "none" for value in (old, new))
    return setting.label, before, after

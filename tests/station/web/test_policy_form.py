import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import POLICY

from parcelscope.decision import Policy
from parcelscope.decision.policy import EXAMPLE_POLICY
from parcelscope.station.errors import StationError
from parcelscope.station.upkeep.policy_preview import changed_settings
from parcelscope.station.web import policy_form

TEXTS = [
    EXAMPLE_POLICY.read_text(),
    EXAMPLE_POLICY.read_text().replace("\n", "\r\n"),
    POLICY,
    "base_rate = 0.07",
    "required_inspection.sample_rate = 0.29\nbackground.zone = [0.1, 0.1, 0.9, 0.9]\n",
    "[required_inspection.attributes]\nservice = ['medical']\n",
    "[losses.release]\nabsent = 0\npresent = 9\n[losses.hold]\nabsent = 6\npresent = 2\n"
    "[losses.review]\nabsent = 2\npresent = 3",
]
EDITS = {
    "name": (['Dock "2"'], 'Dock "2"'),
    "base_rate": (["1.1"], 0.011),
    "review_capacity": (["50"], 50),
    "losses.release.present": (["400"], 400),
    "required_inspection.damage_kinds": ([], []),
    "required_inspection.sample_rate": (["7"], 0.07),
    "automation.miss_limit": (["3"], 0.03),
}


def untouched(text):
    values = policy_form.values(Policy.from_toml(text, "test"))
    return {
        key: list(values[key]) if setting.kind == "several" else [setting.shown(values[key])]
        for key, setting in policy_form.SETTINGS.items()
    }


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
@given(st.sets(st.sampled_from(list(EDITS))))
def test_the_form_changes_what_was_edited_and_nothing_else(text, keys):
    edited = policy_form.edited(text, untouched(text) | {key: EDITS[key][0] for key in keys})
    changes = changed_settings(Policy.from_toml(text, "old"), Policy.from_toml(edited, "new"))
    assert {key: new for key, (_, new) in changes.items()} == {key: EDITS[key][1] for key in keys}
    assert edited.count("#") == text.count("#")


@pytest.mark.parametrize(("typed", "message"), [("", "Fill in “Severely damaged"), ("1,5", "must be a number")])
def test_a_field_that_cannot_be_read_is_named(typed, message):
    with pytest.raises(StationError, match=message):
        policy_form.edited(POLICY, untouched(POLICY) | {"base_rate": [typed]})

import pytest

from parcelscope.decision import Policy, SettingsError
from parcelscope.decision.policy import EXAMPLE_POLICY

EXAMPLE = EXAMPLE_POLICY.read_text()


@pytest.mark.parametrize(
    ("p", "action"), [(0.02, "release"), (0.1, "review"), (0.9, "hold"), (2 / 39, "review"), (0.8, "hold")]
)
def test_best_action_with_ties_going_to_caution(p, action):
    assert Policy().action_at(p) == action


def test_a_policy_can_order_ties_otherwise():
    policy = Policy(tie_order=("release", "review", "hold"))
    assert (policy.action_at(2 / 39), policy.action_at(0.8)) == ("release", "review")


@pytest.mark.parametrize(
    ("permitted", "ranges"),
    [
        (("release", "hold", "review"), [(0, 2 / 39, "release"), (2 / 39, 0.8, "review"), (0.8, 1, "hold")]),
        (("release", "hold"), [(0, 2 / 39, "release"), (2 / 39, 1, "hold")]),
        (("release", "review"), [(0, 2 / 39, "release"), (2 / 39, 1, "review")]),
        (("hold", "review"), [(0, 0.8, "review"), (0.8, 1, "hold")]),
    ],
)
def test_taking_an_action_away_never_widens_release(permitted, ranges):
    assert Policy(permitted_actions=permitted).ranges() == ranges


def test_with_the_review_queue_full_review_becomes_hold_though_release_is_cheaper():
    assert Policy(permitted_actions=("release", "hold")).action_at(0.1) == "hold"


@pytest.mark.parametrize("data", [EXAMPLE.encode(), EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig")], ids=["", "bom"])
def test_the_commented_example_is_the_default(tmp_path, data):
    (path := tmp_path / "policy.toml").write_bytes(data)
    assert Policy.load(path) == Policy()


def test_a_changed_policy_does_not_pass_for_the_example(tmp_path):
    (path := tmp_path / "policy.toml").write_text("base_rate = 0.02")
    policy = Policy.load(path)
    assert (policy.name, policy.base_rate, policy.losses) == ("unnamed", 0.02, Policy().losses)
    assert Policy(base_rate=0.02).version != Policy().version


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("permitted_actions = []", "permitted_actions must include"),
        ('permitted_actions = ["release"]', "permitted_actions must include"),
        ('fallback = "release"', "fallback cannot be release"),
        ('fallback = "reveiw"', "fallback is 'reveiw'"),
        ('fallbak = "hold"', "unknown key 'fallbak' .did you mean 'fallback'"),
        ("[background]\ntiny_shar = 0", "did you mean 'background.tiny_share'"),
        ('tie_order = ["hold", "hold", "review"]', "tie_order must"),
        ("base_rate = 10", "base_rate is 10"),
        ("min_views_for_release = true", "min_views_for_release is True"),
        ("base_rate = 0,1", "not valid TOML.*line 1"),
        ("[losses]\nrelease = {absent = 0, present = 9}", "losses.hold is missing"),
        ("[background]\nzone = [0.8, 0, 0.2, 1]", "zone has no area"),
        ("[background]\nzone = [0, 0, 1]", "background.zone is incomplete"),
        ('permitted_actions = "hold"', "must be a list, in square brackets"),
        ("# nothing", "holds no settings"),
        pytest.param(EXAMPLE.replace("present = 40", "present = -1"), "losses.release.present is -1", id="negative"),
        pytest.param(EXAMPLE.replace("present = 40", "present = inf"), "losses.release.present is inf", id="infinite"),
        pytest.param(EXAMPLE.replace("0, present = 40", "40, present = 0"), "certain severe damage", id="swapped"),
    ],
)
def test_a_bad_policy_is_refused_by_name(tmp_path, text, cause):
    (path := tmp_path / "dock.toml").write_text(text)
    with pytest.raises(SettingsError, match=f"dock.toml: .*{cause}"):
        Policy.load(path)


def test_another_encoding_is_named(tmp_path):
    (path := tmp_path / "dock.toml").write_text(EXAMPLE, encoding="utf-16")
    with pytest.raises(SettingsError, match="not UTF-8"):
        Policy.load(path)

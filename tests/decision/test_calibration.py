import numpy as np
import pytest
from fakes import IDENTITY

from parcelscope.decision import Calibration, SettingsError


def fit(scores, severe, weights=None):
    return Calibration.fit(scores, severe, weights=weights, model_version="m", measured_on="Made up.")


@pytest.fixture
def sample():
    """Drawn from slope 2 and intercept -1."""
    random = np.random.default_rng(0)
    logits = random.normal(size=30_000)
    return 1 / (1 + np.exp(-logits)), random.random(logits.size) < 1 / (1 + np.exp(1 - 2 * logits))


def test_the_fit_recovers_the_line(sample):
    fitted = fit(*sample)
    assert (fitted.slope, fitted.intercept) == pytest.approx((2, -1), abs=0.06)
    assert fitted.base_rate == pytest.approx(sample[1].mean())


def test_weights_and_prior_shift_each_undo_a_biased_sample(sample):
    scores, severe = sample
    kept = severe | (np.arange(severe.size) % 4 == 0)
    weighted = fit(scores[kept], severe[kept], np.where(severe[kept], 1, 4))
    assert (weighted.slope, weighted.intercept) == pytest.approx((2, -1), abs=0.1)
    assert fit(scores[kept], severe[kept]).probability(0.5, severe.mean()) == pytest.approx(1 / (1 + np.e), abs=0.02)


def test_separable_data_and_saturated_scores_stay_short_of_certainty():
    fitted = fit([0] * 8 + [1] * 8, [False] * 8 + [True] * 8)
    assert [fitted.probability(score, 0.5) for score in (0, 1)] == pytest.approx([0.1, 0.9])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0.1, 0.9], [1, 1]), "both kinds"),
        (([], []), "both kinds"),
        (([0.1, 0.9], [1, 0]), "do not score higher"),
        (([0.7, 0.7, 0.7], [1, 1, 0]), "do not score higher"),
        (([0.1, np.nan], [0, 1]), "between 0 and 1"),
        (([0.1], [0, 1]), "one length"),
        (([0.1, 0.9], [0, 1], [1, -1]), "weights"),
    ],
)
def test_what_cannot_be_fitted_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit(*arguments)


def test_a_file_is_absent_whole_or_refused(tmp_path):
    assert Calibration.load(tmp_path) is None
    IDENTITY.save(tmp_path)
    assert Calibration.load(tmp_path) == IDENTITY
    (tmp_path / "calibration.json").write_text('{"slope": 1')
    with pytest.raises(SettingsError, match=r"calibration\.json"):
        Calibration.load(tmp_path)

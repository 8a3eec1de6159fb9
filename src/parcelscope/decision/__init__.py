"""From evidence to a recommendation: calibration, policy and expected loss."""

from parcelscope.decision.assessment import Assessor, SuppliedProbability
from parcelscope.decision.calibration import Calibration
from parcelscope.decision.loss import expected_losses
from parcelscope.decision.policy import Policy
from parcelscope.decision.recommendation import recommend
from parcelscope.decision.settings import SettingsError

__all__ = ["Assessor", "Calibration", "Policy", "SettingsError", "SuppliedProbability", "expected_losses", "recommend"]

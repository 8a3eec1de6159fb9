"""How well predictions locate what a reference labels, and why they fail. docs/evaluation.md defines each figure."""

from parcelscope.evaluation.figures import Evaluation, Settings
from parcelscope.evaluation.study import Study

__all__ = ["Evaluation", "Settings", "Study"]

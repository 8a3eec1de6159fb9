"""From a damage score to the probability of severe damage."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from parcelscope.decision.settings import read_settings
from parcelscope.digests import short_digest
from parcelscope.record import Frozen, SchemaVersion

FILE_NAME = "calibration.json"
EDGE = 1e-7  # a float32 sigmoid saturates about here; it keeps the logit of a score of 0 or 1 finite
STEEPEST = 1e12  # far past any fit, and far short of an overflow


class Calibration(Frozen):
    """`logit(p) = slope * logit(damage_score) + intercept`, where `base_rate` of parcels are severely damaged."""

    schema_version: SchemaVersion = 1
    slope: float = Field(gt=0, le=STEEPEST)
    intercept: float = Field(ge=-STEEPEST, le=STEEPEST)
    base_rate: float = Field(gt=0, lt=1)
    model_version: str
    measured_on: str = Field(min_length=1)
    version: str
    photos: tuple[str, ...] = ()  # the hashes and groups of a site's photos that it was fitted on
    groups: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        scores: ArrayLike,
        severe: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        model_version: str,
        measured_on: str,
    ) -> Calibration:
        """Platt scaling. `weights` undo a biased sample; only their ratios matter."""
        x, y = np.asarray(scores, dtype=np.float64), np.asarray(severe, dtype=np.float64)
        w = np.ones_like(x) if weights is None else np.asarray(weights, dtype=np.float64)
        if x.ndim != 1 or not x.shape == y.shape == w.shape:
            raise ValueError("scores, outcomes and weights must be lists of one length")
        if set(y.tolist()) != {0, 1}:
            raise ValueError("outcomes must be true or false, and a calibration needs parcels of both kinds")
        if not (np.isfinite(w) & (w > 0)).all():
            raise ValueError("weights must be positive and finite")

        # Platt's targets stop short of 0 and 1 by what the sample's size can prove, so separable data stays finite.
        positives, negatives = y.sum(), (1 - y).sum()
        targets = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        slope, intercept = _fit_logistic(_logit(x), targets, w / w.sum())
        if np.ptp(x) == 0 or slope <= 0:
            raise ValueError("severely damaged parcels do not score higher than the others, so nothing can be fitted")
        base_rate = float(np.average(y, weights=w))
        return cls(
            slope=slope,
            intercept=intercept,
            base_rate=base_rate,
            model_version=model_version,
            measured_on=measured_on,
            version=short_digest(repr((slope, intercept, base_rate, model_version))),
        )

    @classmethod
    def load(cls, folder: Path) -> Calibration | None:
        """The calibration in a model's folder, or None if it has none. A damaged one raises `SettingsError`."""
        path = folder / FILE_NAME
        return read_settings(path, cls, json.loads) if path.exists() else None

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def for_model(self, version: str) -> Calibration | None:
        """This calibration if it was fitted for that version of a model, or else None."""
        return self if self.model_version == version else None

    def probability(self, score: float, base_rate: float) -> float:
        """The probability of severe damage at a site where `base_rate` of parcels have it."""
        if not 0 < base_rate < 1:
            raise ValueError(f"a base rate lies between 0 and 1, not {base_rate}")
        # Prior shift: the likelihood ratio carries over, and the sample's prior odds give way to the site's.
        return float(_sigmoid(self.slope * _logit(score) + self.intercept + _logit(base_rate) - _logit(self.base_rate)))


def _fit_logistic(
    x: NDArray[np.float64], targets: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[float, float]:
    """The slope and intercept with the least weighted cross-entropy."""
    from scipy.optimize import minimize  # slow to import, and an inspection never needs it

    design = np.column_stack([x, np.ones_like(x)])  # (n, 2)

    def cross_entropy(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = design @ line
        gradient = design.T @ (weights * (_sigmoid(logits) - targets))
        return float(weights @ (np.logaddexp(0, logits) - targets * logits)), gradient

    slope, intercept = minimize(cross_entropy, np.zeros(2), jac=True, method="BFGS", tol=1e-12).x
    return float(slope), float(intercept)


def _logit(values: ArrayLike) -> NDArray[np.float64]:
    p = np.asarray(values, dtype=np.float64)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("a damage score lies between 0 and 1")
    p = p.clip(EDGE, 1 - EDGE)
    return np.log(p) - np.log1p(-p)


def _sigmoid(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -logits))

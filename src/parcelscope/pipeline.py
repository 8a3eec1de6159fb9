"""Photo -> evidence -> recommendation -> report."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Literal, Protocol, Self

from parcelscope import __version__
from parcelscope.decision import Assessor, Calibration, Policy, SuppliedProbability, recommend
from parcelscope.evidence import Perception
from parcelscope.photo import Photo, PhotoError, PhotoSource, read_photo
from parcelscope.record import Findings, Inspection, Passage, PhotoRecord, Provenance
from parcelscope.report import template_report

Location = str | os.PathLike[str] | None


class Perceiver(Protocol):
    """What the pipeline needs of a model. `perceive` may be called from several threads."""

    @property
    def version(self) -> str: ...
    def perceive(self, photo: Photo) -> Perception: ...


@dataclass(frozen=True)
class Inspector:
    """A model, its calibration and a policy, loaded once. Safe to share between threads.

    >>> inspector = Inspector.load()
    >>> inspection = inspector.inspect("front.jpg", "back.jpg")
    >>> [photo.name for photo in inspection.photos]
    ['front.jpg', 'back.jpg']
    """

    model: Perceiver
    calibration: Calibration | None = None
    policy: Policy = field(default_factory=Policy)

    @classmethod
    def load(cls, model: Location = None, policy: Location = None, device: Literal["cpu", "cuda"] = "cpu") -> Self:
        """Load a model and a policy.

        Args:
            model: A model folder. The default is the shipped model.
            policy: A policy file. The default is the example policy.
            device: Where the model runs.

        Raises:
            ModelError: If the model cannot be loaded, or cannot run on the device.
            SettingsError: If the policy or the calibration is not valid.
        """
        from parcelscope.perception import Model  # ONNX Runtime is only paid for when a model is loaded

        rules = Policy.load(policy)  # first, so that a mistake in it is not found after a download
        loaded = Model.load(None if model is None else Path(model), device)
        return cls(loaded, load_calibration(loaded.folder), rules)

    def inspect(self, *photos: PhotoSource | PhotoError, supplied: SuppliedProbability | None = None) -> Inspection:
        """Inspect one scan.

        Args:
            photos: Its views, each a path, a file's bytes, a PIL image or an RGB array. One that cannot be read is
                recorded as refused, and rules out release.
            supplied: Your own probability of severe damage, to use in place of the model's.

        Returns:
            The record, with the parcels, the recommendation and the report.

        Raises:
            ValueError: If no photo is given, or an argument is of another type.
        """
        if not photos:
            raise ValueError("an inspection needs at least one photo")
        assessor = self.assessor(supplied)
        return self.conclude([self._look(photo, assessor) for photo in photos], assessor)

    def assessor(self, supplied: SuppliedProbability | None = None) -> Assessor:
        """An assessor with this policy, and with the calibration if it was fitted for this model."""
        fitted = self.calibration and self.calibration.for_model(self.model.version)
        return Assessor(self.policy, fitted, supplied)

    def conclude(self, views: Sequence[PhotoRecord], assessor: Assessor, passage: Passage | None = None) -> Inspection:
        """The record of one scan, from the views that `assessor` has assessed."""
        assessment = assessor.assess_scan(views)
        findings = Findings(
            id=uuid.uuid4().hex,
            created_at=datetime.now(UTC),
            photos=tuple(views),
            passage=passage,
            assessment=assessment,
            recommendation=recommend(views, assessment, self.policy),
            provenance=Provenance(
                parcelscope=__version__,
                model=self.model.version,
                calibration=assessor.calibration.version if assessor.calibration else None,
                policy=self.policy.version,
                policy_name=self.policy.name,
                policy_approved_by=self.policy.approved_by,
                severe_damage=self.policy.severe_damage,
            ),
        )
        return Inspection(**dict(findings), report=template_report(findings))

    def _look(self, source: PhotoSource | PhotoError, assessor: Assessor) -> PhotoRecord:
        if isinstance(source, PhotoError):
            return PhotoRecord(name=source.name, sha256=source.sha256, refused=source.cause)
        try:
            photo = read_photo(source)
            return assessor.assess_photo(photo, self.model.perceive(photo))
        except PhotoError as refusal:
            return self._look(refusal, assessor)


def load_calibration(folder: Path) -> Calibration | None:
    """The calibration in a model's folder, or None if it has none. Raises `ModelError` or `SettingsError`.

    One that version 0.1 fitted still applies to its network, though the model's version has changed with the decoding.
    """
    from parcelscope.perception.files import THRESHOLDS, ModelFolder

    calibration = Calibration.load(folder)
    if calibration is None or not (folder / THRESHOLDS).exists():
        return calibration
    model = ModelFolder.read(folder)
    if calibration.model_version == model.former_version:
        return calibration.model_copy(update={"model_version": model.version})
    return calibration


def inspect(*photos: PhotoSource, supplied: SuppliedProbability | None = None) -> Inspection:
    """Inspect one scan with the shipped model and the example policy. To use others, see `Inspector`.

    Args:
        photos: Its views, each a path, a file's bytes, a PIL image or an RGB array.
        supplied: Your own probability of severe damage, to use in place of the model's.

    Returns:
        The record, with the parcels, the recommendation and the report.

    Raises:
        PhotoError: If a photo cannot be read. It is a `ValueError`.

    >>> inspection = inspect("front.jpg")
    >>> inspection.recommendation.action
    'release'
    """
    read = [read_photo(photo) for photo in photos]
    return _shipped().inspect(*read, supplied=supplied)


_shipped = cache(Inspector.load)

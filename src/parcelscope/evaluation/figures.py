"""The settings and results of an evaluation. `evaluate --json` prints an `Evaluation`. None means undefined."""

from dataclasses import dataclass
from typing import Literal

Shape = Literal["box", "mask"]
Matching = Literal["score", "optimal"]
MAX_RESAMPLES = 100_000


@dataclass(frozen=True, slots=True)
class Settings:
    """How to evaluate. A value outside its range raises `ValueError`.

    Attributes:
        min_score: Predictions with a lower score are left out of the counts and of semantic maps, but not out of AP.
        iou: The overlap that a match needs, in the counts.
        matching: "score" matches as COCO does, and "optimal" by the Hungarian method.
        max_detections: The most predictions that AP uses for each photo and class.
        semantic: Also measure by pixel.
        error_costs: Also compute what mAP@.5 would gain if each kind of error were fixed.
        resamples: The number of bootstrap resamples, or 0 for no intervals.
        seed: The seed of the bootstrap.
    """

    min_score: float = 0.5
    iou: float = 0.5
    matching: Matching = "score"
    max_detections: int = 100
    semantic: bool = False
    error_costs: bool = False
    resamples: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.iou <= 1:
            raise ValueError(f"the IoU threshold must be above 0 and at most 1, not {self.iou}")
        if not 0 <= self.min_score < float("inf"):
            raise ValueError(f"the score filter must be 0 or more, not {self.min_score}")
        if not 10 < self.max_detections <= 10**6:
            raise ValueError(f"the cap on detections must be from 11 to a million, not {self.max_detections}")
        if not 0 <= self.resamples <= MAX_RESAMPLES or self.seed < 0:
            raise ValueError(f"resamples must be from 0 to {MAX_RESAMPLES}, and the seed 0 or more")


@dataclass(frozen=True, slots=True)
class Counts:
    """Counts after the score filter. Crowds, and predictions on them, are not counted."""

    true_positives: int
    false_positives: int
    misses: int
    precision: float | None
    recall: float | None

    @classmethod
    def of(cls, right: int, wrong: int, missed: int) -> "Counts":
        return cls(int(right), int(wrong), int(missed), share(right, right + wrong), share(right, right + missed))


@dataclass(frozen=True, slots=True)
class ClassFigures:
    ap_50_95: float | None
    ap_50: float | None
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    counts: Counts


@dataclass(frozen=True, slots=True)
class InstanceFigures:
    """COCO's twelve figures, then the counts and errors that they do not show."""

    map_50_95: float | None
    map_50: float | None
    map_75: float | None
    map_small: float | None
    map_medium: float | None
    map_large: float | None
    mar_1: float | None
    mar_10: float | None
    mar_cap: float | None
    mar_small: float | None
    mar_medium: float | None
    mar_large: float | None
    counts: Counts
    errors: dict[str, int]
    false_positives_without_reference: dict[str, int]
    error_costs: dict[str, float] | None
    classes: dict[str, ClassFigures]


@dataclass(frozen=True, slots=True)
class PixelFigures:
    """`iou` and `boundary_iou` pool all pixels. `photo_iou` is a mean over the photos that have the class."""

    iou: float | None
    boundary_iou: float | None
    photo_iou: float | None
    photos_left_out: int


@dataclass(frozen=True, slots=True)
class SemanticFigures:
    mean_iou: float | None
    mean_boundary_iou: float | None
    pixel_accuracy: float | None
    baseline_accuracy: float | None
    ignored_pixels: int
    classes_left_out: int
    classes: dict[str, PixelFigures]
    empty_rule: str


@dataclass(frozen=True, slots=True)
class Disagreement:
    image: str
    kind: Literal["only in reference", "only in second", "class", "outline"]
    reference_class: str | None
    second_class: str | None
    reference_box: list[float] | None
    second_box: list[float] | None
    iou: float | None


@dataclass(frozen=True, slots=True)
class Agreement:
    """`share` is `agreed` divided by all objects that either person labelled. A matched pair counts once."""

    second: str
    shape: Shape
    agreed: int
    share: float | None
    mean_iou: float | None
    disagreements: list[Disagreement]


@dataclass(frozen=True, slots=True)
class Interval:
    """A figure and its 95% interval, from the resamples in which it was defined."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    format: str
    images: int
    groups: int
    objects: int
    labelling_policy: str | None


@dataclass(frozen=True, slots=True)
class ModelFigures:
    """`intervals` has keys such as `box.map_50`."""

    predictions: str
    box: InstanceFigures | None
    mask: InstanceFigures | None
    semantic: SemanticFigures | None
    intervals: dict[str, Interval]


@dataclass(frozen=True, slots=True)
class Evaluation(ModelFigures):
    """The whole result. `differences` are this model's figures minus those of the model it is measured `against`."""

    reference: Reference
    settings: Settings
    against: ModelFigures | None
    differences: dict[str, Interval]
    agreement: Agreement | None
    notes: list[str]


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None

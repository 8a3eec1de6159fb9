"""The record of an inspection: what is printed, stored and sent. docs/record.md describes each field."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from parcelscope.evidence import DamageKind, Packaging
from parcelscope.geometry import Box, Mask, Transform
from parcelscope.geometry.frames import checked

Action = Literal["release", "hold", "review"]
ACTIONS: tuple[Action, ...] = get_args(Action)
BY_CAUTION: tuple[Action, ...] = ("release", "review", "hold")  # least cautious first

Probability = Annotated[float, Field(ge=0, le=1)]
Value = TypeVar("Value")
ByAction = Annotated[dict[Action, Value], Field(min_length=len(ACTIONS))]


def readable_version(version: object) -> object:
    """Every stored format starts with its version, so that this is the first fault of a file from the future."""
    if isinstance(version, int) and version > 1:
        raise ValueError(f"format {version} is from a newer parcelscope, and this one reads format 1; upgrade it")
    return version


SchemaVersion = Annotated[Literal[1], BeforeValidator(readable_version)]


class Frozen(BaseModel):
    """A value that cannot change, with no unknown keys and no NaN."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )


class Rle(Frozen):
    """COCO compressed RLE; `size` is height, width."""

    size: tuple[int, int]
    counts: str


def _written_as(form: Any, *, read: Any, write: Any) -> GetPydanticSchema:
    """Keep a geometry type in Python, and validate, write and document it as `form`."""

    def schema(kind: Any, handler: Any) -> core_schema.CoreSchema:
        written = handler.generate_schema(form)
        return core_schema.no_info_wrap_validator_function(
            lambda value, validate: value if isinstance(value, kind) else read(validate(value)),
            written,
            serialization=core_schema.plain_serializer_function_ser_schema(write, return_schema=written),
        )

    return GetPydanticSchema(schema)


BoxField = Annotated[Box, _written_as(tuple[float, float, float, float], read=lambda sides: Box(*sides), write=tuple)]
MaskField = Annotated[
    Mask, _written_as(Rle, read=lambda rle: checked(Mask.from_rle(dict(rle))), write=lambda mask: Rle(**mask.rle))
]


class DamageRecord(Frozen):
    kind: DamageKind
    box: BoxField
    score: float
    mask: MaskField


class ParcelRecord(Frozen):
    """A parcel in one photo. A background carton has its reason in `background`, and no probability or action."""

    class_: Literal["parcel"] = Field(default="parcel", alias="class")
    box: BoxField
    score: float
    mask: MaskField
    packaging: Packaging | None = None
    damage_score: float
    damage: tuple[DamageRecord, ...] = ()
    doubts: tuple[str, ...] = ()
    background: str | None = None
    p_severe: Probability | None = None
    action: Action | None = None


class PhotoRecord(Frozen):
    """One view. A file that could not be read has its cause in `refused`, and no size."""

    name: str
    sha256: str | None = None
    width: int | None = None
    height: int | None = None
    orientation: int | None = None
    transforms: tuple[Transform, ...] = ()
    refused: str | None = None
    doubts: tuple[str, ...] = ()
    parcels: tuple[ParcelRecord, ...] = ()

    @model_validator(mode="after")
    def _parcels_lie_in_its_frame(self) -> Self:
        masks = [one.mask for one in self.parcels] + [region.mask for one in self.parcels for region in one.damage]
        if any((mask.width, mask.height) != (self.width, self.height) for mask in masks):
            raise ValueError("a mask is not the size of its photo")
        return self

    @property
    def subjects(self) -> tuple[ParcelRecord, ...]:
        return tuple(parcel for parcel in self.parcels if parcel.background is None)


class Assessment(Frozen):
    """The probability of severe damage and where it comes from. With no assessment, all of it is None."""

    p_severe: Probability | None = None
    source: Literal["calibration", "supplied"] | None = None
    measured_on: str | None = None
    base_rate: Probability | None = None
    validated_for_site: bool = False


class Recommendation(Frozen):
    """Advice to a person. It is not a decision."""

    action: Action
    expected_loss: ByAction[float] | None
    permitted_actions: tuple[Action, ...]
    reasons: tuple[str, ...]


class Sentence(Frozen):
    """Characters `start` to `end` of a text, and the ids of the facts that support them."""

    start: int
    end: int
    facts: tuple[str, ...]
    author: Literal["template", "model"] = "template"


FindingKind = Literal["identifier", "number", "certainty", "omission", "addition", "status", "unsupported"]


class DraftFinding(Frozen):
    """What is wrong with characters `start` to `end` of a draft. An omission is an empty place at its end."""

    kind: FindingKind
    start: int
    end: int
    message: str


class Rejection(Frozen):
    """Text that a language model wrote and that is no part of the report."""

    text: str
    findings: tuple[DraftFinding, ...]


class Decoding(Frozen):
    """Temperature 0 is greedy. `candidates` are drawn for each sentence; `max_tokens` limits each."""

    temperature: float = Field(default=0.8, ge=0, le=2)
    seed: int = Field(default=0, ge=0, lt=2**31)
    candidates: int = Field(default=3, ge=1, le=64)
    max_tokens: int = Field(default=64, ge=1)


class Generation(Frozen):
    """A language model's attempt at a report, used or not. `error` says why it gave nothing."""

    model: str
    decoding: Decoding
    rejected: tuple[Rejection, ...] = ()
    error: str | None = None


class Report(Frozen):
    text: str
    sentences: tuple[Sentence, ...] = ()
    generation: Generation | None = None


class Provenance(Frozen):
    """The versions that made a record. `policy` is a digest of every setting."""

    parcelscope: str
    model: str
    calibration: str | None
    policy: str
    policy_name: str
    policy_approved_by: str | None
    severe_damage: str


class Passage(Frozen):
    """When a parcel was in view, in seconds from the start of a video, and the barcodes that were read on it."""

    source: str
    start_seconds: float
    end_seconds: float
    barcodes: tuple[str, ...] = ()
    ended_at: datetime | None = None  # the time of day at `end_seconds`, for a station's camera


class Findings(Frozen):
    """All that an inspection established. A report is written from this, and cannot change it."""

    schema_version: SchemaVersion = 1
    id: str
    created_at: datetime
    photos: tuple[PhotoRecord, ...] = Field(min_length=1)
    passage: Passage | None = None
    assessment: Assessment
    recommendation: Recommendation
    provenance: Provenance


class Inspection(Findings):
    """The record of one scan: its photos, assessment, recommendation and report.

    >>> Inspection.model_validate_json(inspection.model_dump_json()) == inspection
    True
    """

    report: Report


class Decision(Frozen):
    """What an authorised person, or validated automation, decided about an inspection. Only the station makes one."""

    id: str
    inspection_id: str
    action: Action
    reason: str | None = None
    decided_by: str
    decided_at: datetime


class _Decided(Inspection):
    decision: Decision


def record_json(inspection: Inspection, decision: Decision | None = None, indent: int | None = None) -> str:
    """The record, with a `decision` key if there is one."""
    return (_Decided(**dict(inspection), decision=decision) if decision else inspection).model_dump_json(indent=indent)

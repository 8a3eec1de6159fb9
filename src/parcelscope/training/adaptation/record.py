"""`training.json`: what an adapted model learned from, and how it compares with its parent. It needs no torch."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field

from parcelscope.evaluation.validation.lineage import FILE_NAME, Lineage

Where = Literal["site", "renders"]
ALLOWANCES: dict[Where, tuple[float, int]] = {"site": (0.03, 1), "renders": (0.05, 2)}
"""How far a figure may fall: by this much, or by so many of its cases, whichever is more."""


class Figure(BaseModel):
    """One measurement of both models. Values are from 0 to 1, and higher is better."""

    model_config = ConfigDict(frozen=True)

    name: str
    on: Where
    cases: int
    before: float
    after: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def worse(self) -> bool:
        share, cases = ALLOWANCES[self.on]
        return self.before - self.after > max(share, cases / self.cases) + 1e-9


class Training(Lineage, frozen=True):
    """`photos` and `held_out` are SHA-256 hashes. `photos` and `groups` include all that the parent was adapted on."""

    figures: tuple[Figure, ...]
    held_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_text(self.model_dump_json(indent=1), encoding="utf-8")

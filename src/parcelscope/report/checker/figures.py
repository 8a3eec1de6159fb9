"""A number as someone wrote it, and the values of which it is a fair statement."""

from dataclasses import dataclass
from typing import Self

LOOSE = 0.2  # an approximation may be out by this part of the true value at most
REACH = 0.15  # "under half" is fair for 0.42; "under 99%" is true of it, and misleads
EPSILON = 1e-9


@dataclass(frozen=True, slots=True)
class Figure:
    """`rounding` is how far the truth may lie from a plain statement, and `leeway` from an approximate one."""

    value: float
    rounding: float = 0
    leeway: float = 0
    bound: str = ""

    @classmethod
    def written(cls, numeral: str) -> Self:
        """Plain, it is right to its last digit. "About 40" may be rounded to tens, and "about 45" to fives."""
        value, decimals = float(numeral.replace(",", "")), len(numeral.partition(".")[2])
        unit = 10.0**-decimals
        digits = numeral.replace(".", "")
        coarse = 10 if digits.endswith("0") or (value < 1 and decimals == 1) else 5 if digits.endswith("5") else 2
        return cls(value, unit / 2, unit * (1 if value < 1 and decimals == 1 else coarse) / 2)

    @classmethod
    def fraction(cls, numerator: float, denominator: float) -> Self:
        return cls(numerator / denominator, 0.01, 0.05)

    @classmethod
    def between(cls, low: "Figure", high: "Figure") -> Self:
        """A range is fair if it holds the truth and is narrow. A wide one fits nothing."""
        half = (high.value - low.value) / 2
        return cls(low.value + half, half if half <= REACH / 2 else -1)

    def percent(self) -> Self:
        return type(self)(self.value / 100, self.rounding / 100, self.leeway / 100, self.bound)

    def counts(self, actual: int) -> bool:
        """A count is exact: it is never rounded."""
        return {"over": actual > self.value, "under": False}.get(self.bound, actual == self.value)

    def fits(self, actual: float) -> bool:
        excess = actual - self.value
        if self.bound in ("over", "under"):
            return -EPSILON <= (excess if self.bound == "over" else -excess) <= REACH
        if (self.bound == "nearly" and excess > EPSILON) or (self.bound == "just over" and excess < -EPSILON):
            return False
        allowed = max(self.rounding, min(self.leeway, LOOSE * actual)) if self.bound else self.rounding
        return abs(excess) <= min(allowed, actual / 2) + EPSILON

    def fits_probability(self, actual: float) -> bool:
        """Rounding to 0 or 1 would state a certainty."""
        return 0 < self.value < 1 and self.fits(actual)

"""How long a parcel waits for a reviewer."""

from pydantic import Field

from parcelscope.record import Frozen


class Staffing(Frozen):
    arrivals_per_hour: float = Field(default=120, gt=0)
    reviewers: int = Field(default=1, ge=1, le=10_000)
    review_seconds: float = Field(default=45, gt=0)

    def delay_seconds(self, reviewed: float) -> float | None:
        """From arrival to decision, on average, for the `reviewed` share of parcels. None if the queue grows for ever.

        Erlang's C formula: arrivals at random, exponential review times, first come first served.
        """
        load = reviewed * self.arrivals_per_hour * self.review_seconds / 3600  # reviewers kept busy
        if load >= self.reviewers:
            return None
        blocked = 1.0
        for reviewers in range(1, self.reviewers + 1):  # Erlang B, by the recurrence that cannot overflow
            blocked = load * blocked / (reviewers + load * blocked)
        waits = blocked / (1 - load / self.reviewers * (1 - blocked))
        return self.review_seconds * (1 + waits / (self.reviewers - load))

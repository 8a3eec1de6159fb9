"""How long a parcel waits for a reviewer."""

from pydantic import Field

from parcelscope.record import Frozen


class Staffing(Frozen):
    """How many parcels arrive, and how fast people review them."""

    arrivals_per_hour: float = Field(default=120, gt=0)
    reviewers: int = Field(default=1, ge=1, le=10_000)
    review_seconds: float = Field(default=45, gt=0)

    def delay_seconds(self, reviewed: float) -> float | None:
        """Return the mean time from arrival to decision if a share `reviewed` of the parcels needs a person.

        The result is None if the reviewers cannot keep up. This is Erlang's C formula, which assumes random arrivals,
        exponential review times, and first come, first served.

        >>> Staffing(arrivals_per_hour=120, reviewers=1, review_seconds=45).delay_seconds(0.5)
        180.0
        """
        load = reviewed * self.arrivals_per_hour * self.review_seconds / 3600  # reviewers kept busy
        if load >= self.reviewers:
            return None
        blocked = 1.0
        for reviewers in range(1, self.reviewers + 1):  # Erlang B, by the recurrence that cannot overflow
            blocked = load * blocked / (reviewers + load * blocked)
        chance_of_waiting = blocked / (1 - load / self.reviewers * (1 - blocked))
        return self.review_seconds * (1 + chance_of_waiting / (self.reviewers - load))

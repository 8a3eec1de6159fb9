"""The HTML report of a validation: one file, which runs no script and fetches nothing."""

import math
from itertools import groupby

from parcelscope.evaluation.page import render
from parcelscope.evaluation.validation.record import Validation
from parcelscope.evaluation.validation.tables import facts, tables


def validation_page(record: Validation) -> str:
    """Return the page as HTML text."""

    def place(index: int) -> tuple[int, float]:
        outcome = record.choices[index].outcome
        return round(outcome.reviews_per_1000), round(outcome.severe_released, 3)

    # Losses with the same outcome share one point in the chart, which is labelled with the lowest of them.
    points = [record.choices[next(same)] for _, same in groupby(range(len(record.choices)), place)]
    highest = max(
        [record.misses.limit, *(one.outcome.severe_released if record.releases else one.bound for one in points)]
    )
    return render(
        "validation.html",
        record=record,
        facts=facts(record),
        tables={table.about: table for table in tables(record)},
        points=points,
        top=min(math.ceil(highest * 25 + 0.1) / 25, 1),  # the chart ends at the next multiple of 4%
    )

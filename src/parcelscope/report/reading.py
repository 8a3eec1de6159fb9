"""Records from files, with errors that name the file and the cause."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from parcelscope.disk import read_text
from parcelscope.record import Decision, Inspection
from parcelscope.report.template import template_report

MAX_BYTES = 200_000_000
_GAP = re.compile(r"\s*")


class Filed(NamedTuple):
    """A record as the station returns it: with its decision, if one has been made."""

    inspection: Inspection
    decision: Decision | None


def read_records(path: Path) -> list[Filed]:
    """One record, or several one after another as `inspect --json` prints them. Raises `ValueError`."""
    text = read_text(path, MAX_BYTES)
    try:
        records = list(map(_filed, _documents(text)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: is not valid JSON: {error}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{path}: is not a record: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if not records:
        raise ValueError(f"{path}: is empty")
    return records


def _documents(text: str) -> Iterator[object]:
    end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        document, end = json.JSONDecoder().raw_decode(text, gap.end())
        yield document


def _filed(document: object) -> Filed:
    """Read one record. Extra keys that a station adds are ignored, apart from `decision`."""
    if not isinstance(document, dict):
        raise ValueError("is not a record: it must be a JSON object")
    inspection = Inspection.model_validate({key: document[key] for key in Inspection.model_fields if key in document})
    decision = document.get("decision")
    filed = Filed(inspection, None if decision is None else Decision.model_validate(decision, extra="ignore"))
    template_report(*filed)  # refuses a corrupt mask, or another inspection's decision
    return filed

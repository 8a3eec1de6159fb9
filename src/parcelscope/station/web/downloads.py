"""The API for files."""

from typing import Annotated

from fastapi import Depends, Query, Response
from fastapi.responses import StreamingResponse

from parcelscope.station.exports import csv_table, evidence
from parcelscope.station.parcels import pictures
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.search import Search, find_all
from parcelscope.station.web.access import Here, router
from parcelscope.station.web.inspections import get_inspection

operators = router("operator", prefix="/api", tags=["files"], default_response_class=Response)
reviewers = router("reviewer", prefix="/api", tags=["files"], default_response_class=Response)
ROUTERS = (operators, reviewers)

Named = Annotated[Case, Depends(get_inspection)]


@operators.get("/inspections/{id}/photos/{index}/picture")
def get_picture(station: Here, case: Named, index: int, size: Annotated[int, Query(ge=16, le=8192)] = 1600) -> Response:
    """The upright photo as a JPEG with no tags, at most `size` pixels a side. `index` counts from 0."""
    return Response(pictures.picture(station, case, index, size), media_type="image/jpeg")


@operators.get("/inspections/{id}/photos/{index}/overlay")
def get_overlay(station: Here, case: Named, index: int) -> Response:
    """The picture with parcels and predicted damage drawn on it."""
    return Response(pictures.overlay(station, case, index), media_type="image/jpeg")


@reviewers.get("/inspections/{id}/photos/{index}/original")
def get_original(station: Here, case: Named, index: int) -> Response:
    """The file as it came, with its tags."""
    data = pictures.original(station, case, index)
    name = f"{evidence.file_stem(case)}-photo-{index + 1}.{evidence.extension(data)}"
    return Response(data, headers=saved_as(name), media_type="application/octet-stream")


@reviewers.get("/inspections/{id}/evidence.pdf")
def get_evidence_report(station: Here, case: Named) -> Response:
    """The report for a claim."""
    headers = saved_as(f"evidence-{evidence.file_stem(case)}.pdf")
    return Response(evidence.evidence_report(station, case), headers=headers, media_type="application/pdf")


@reviewers.get("/inspections/{id}/evidence.zip")
def get_evidence_pack(station: Here, case: Named) -> Response:
    """The report, the original photos and the sealed documents."""
    headers = saved_as(f"evidence-{evidence.file_stem(case)}.zip")
    return Response(evidence.evidence_pack(station, case), headers=headers, media_type="application/zip")


@reviewers.get("/inspections.csv")
def get_csv(station: Here, wanted: Annotated[Search, Query()]) -> Response:
    """Every match of a search, whatever `limit` says."""
    chunks = csv_table.csv_chunks(find_all(station.database, wanted))
    return StreamingResponse(chunks, headers=saved_as("inspections.csv"), media_type="text/csv")


def saved_as(name: str) -> dict[str, str]:
    """The header for a download. `name` is not escaped, so it must never be a user's raw text."""
    return {"content-disposition": f'attachment; filename="{name}"'}

"""The page of one inspection, on which a reviewer decides."""

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from parcelscope.decision.recommendation import obstacles
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.shapes import Shape, corrected_shapes, found_intact, predicted_shapes
from parcelscope.station.review import reservations
from parcelscope.station.web.access import Caller, Here, router
from parcelscope.station.web.downloads import Named
from parcelscope.station.web.rendering import render

operators = router("operator", include_in_schema=False)
reviewers = router("reviewer", include_in_schema=False)
ROUTERS = (operators, reviewers)


@operators.get("/inspections/{id}")
def review_page(request: Request, case: Named) -> Response:
    return render(request, "review/page.html", case=case, scan=_scan_for_the_viewer(case))


@reviewers.get("/queue/next")
def next_in_queue(station: Here, user: Caller, skip: str | None = None) -> Response:
    """The most urgent parcel that no other reviewer has open, and that this one has not skipped."""
    id = reservations.next_for(station, user, skip=skip)
    return RedirectResponse(f"/inspections/{id}" if id else "/queue?done=true", 303)


def _scan_for_the_viewer(case: Case) -> dict[str, object]:
    """What static/review/main.js reads. `corrections` is None if nobody went over the shapes."""
    indexes = range(len(case.photos))
    predictions = [_shape(index, shape) for index in indexes for shape in predicted_shapes(case.photos[index])]
    corrections = None
    if case.labels is not None:
        corrections = [_shape(index, shape) for index in indexes for shape in corrected_shapes(case, index)]
    return {
        "views": [_view(case, index) for index in indexes if case.can_show(case.photos[index])],
        "predictions": predictions,
        "corrections": corrections,
        "foundIntact": found_intact(case),
    }


def _view(case: Case, index: int) -> dict[str, object]:
    photo = case.photos[index]
    damaged = any(parcel.damage for parcel in photo.subjects)
    return {
        "index": index,
        "width": photo.width,
        "height": photo.height,
        "url": f"/api/inspections/{case.id}/photos/{index}/picture",
        "warning": " ".join(["Damage is predicted."] * damaged + obstacles([photo])),
    }


def _shape(index: int, shape: Shape) -> dict[str, object]:
    return {
        "photo": index,
        "kind": shape.kind,
        "box": list(shape.box),
        "mask": shape.mask.rle if shape.mask and shape.mask.box else None,
        "predicted": shape.predicted,
        "byPerson": shape.by_person,
    }

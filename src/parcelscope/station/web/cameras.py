"""The cameras' pages and API."""

from typing import Annotated

from fastapi import Body, Request, Response

from parcelscope.station.cameras import settings
from parcelscope.station.cameras.settings import Camera, Name, Zone
from parcelscope.station.errors import NotFoundError
from parcelscope.station.parcels.search import own_scans
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.store import tables, trail
from parcelscope.station.web.access import Caller, Here, router
from parcelscope.station.web.rendering import render

pages = router("operator", include_in_schema=False)
operators = router("operator", prefix="/api/cameras", tags=["cameras"])
admins = router("admin", prefix="/api/cameras", tags=["cameras"])
ROUTERS = (pages, operators, admins)

SHOWN = 8  # of a camera's latest parcels, and of its latest faults
FAULT_EVENTS = ("camera.gap", *(f"camera.{state}" for state in settings.FAULTS))


@pages.get("/cameras")
def cameras_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        return render(request, "cameras/list.html", cameras=settings.list_cameras(db))


@pages.get("/cameras/{id}")
def camera_page(request: Request, station: Here, id: str) -> Response:
    with station.database.read() as db:
        camera, columns = settings.get_camera(db, id), tables.trail.c
        return render(
            request,
            "cameras/camera.html",
            camera=camera,
            zone=camera.zone or policy_in_force(db).background.zone or (0, 0, 1, 1),
            parcels=own_scans(db, camera.actor, SHOWN).items,
            faults=trail.entries(db, columns.subject == id, columns.event.in_(FAULT_EVENTS), limit=SHOWN),
        )


@operators.get("")
def list_cameras(station: Here) -> list[Camera]:
    with station.database.read() as db:
        return settings.list_cameras(db)


@operators.get("/{id}/live.jpg", response_class=Response)
def live_picture(request: Request, id: str) -> Response:
    """The latest frame, with the outlines of what is passing. It is not stored."""
    if picture := request.app.state.cameras.live_picture(id):
        return Response(picture, media_type="image/jpeg")
    raise NotFoundError("This station process has no picture from that camera.")


@admins.post("", status_code=201)
def add_camera(
    station: Here, admin: Caller, name: Annotated[Name, Body()], source: Annotated[str, Body(max_length=2000)]
) -> Camera:
    """`source` is an RTSP address, a device, or a video file on the station's machine. It is never shown again."""
    with station.database.write() as db:
        return settings.add_camera(db, admin.name, name, source)


@admins.patch("/{id}")
def change_camera(
    station: Here,
    admin: Caller,
    id: str,
    name: Annotated[Name | None, Body()] = None,
    source: Annotated[str | None, Body(max_length=2000)] = None,
) -> Camera:
    with station.database.write() as db:
        return settings.change_camera(db, admin.name, id, name, source)


@admins.put("/{id}/zone")
def set_zone(station: Here, admin: Caller, id: str, zone: Annotated[Zone | None, Body(embed=True)] = None) -> Camera:
    """Left, top, right and bottom, as shares of the picture. Null goes back to the policy's zone."""
    with station.database.write() as db:
        return settings.set_zone(db, admin.name, id, zone)


@admins.delete("/{id}", status_code=204)
def remove_camera(station: Here, admin: Caller, id: str) -> None:
    with station.database.write() as db:
        settings.remove_camera(db, admin.name, id)

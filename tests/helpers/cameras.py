"""A station whose cameras are running."""

from contextlib import contextmanager

from belts import belt_inspector

from parcelscope.station.cameras.supervisor import Supervisor
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.store import tables, trail
from parcelscope.video.live import Source


@contextmanager
def watching(dock, *sources, inspector=None):
    """`sources` are as given to `serve --camera`."""
    dock.station.use(inspector or belt_inspector())
    dock.app.state.cameras = Supervisor(dock.station, [Source.parse(str(source)) for source in sources])
    with background_tasks(dock.station, cameras=dock.app.state.cameras):
        yield dock.app.state.cameras


def states(dock):
    return [camera["state"] for camera in dock.get("/api/cameras").json()]


def camera_events(dock):
    """Each event's name and cause, oldest first."""
    with dock.station.database.read() as db:
        entries = trail.entries(
            db, tables.trail.c.actor.startswith("(camera"), tables.trail.c.event.startswith("camera")
        )
    return [(entry.event.removeprefix("camera."), entry.values["cause"]) for entry in entries[::-1]]

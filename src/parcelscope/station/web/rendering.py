"""Templates, and how they write times and charts."""

import math
from datetime import datetime, timedelta

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from parcelscope.evidence import DAMAGE_KINDS
from parcelscope.report import tables, wording
from parcelscope.station.access.accounts import ROLES
from parcelscope.station.parcels.cases import STATUSES
from parcelscope.station.parcels.descriptions import name_of, packaging_of
from parcelscope.station.parcels.pictures import THUMBNAIL_SIDE, cover_index
from parcelscope.station.store import now
from parcelscope.station.web.access import csrf_token


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "\N{EN DASH}"
    minutes, hours, days = (int(seconds // unit) for unit in (60, 3600, 86400))
    if minutes < 1:
        return f"{max(int(seconds), 0)} s"
    if minutes < 10:
        return f"{minutes} min {int(seconds) % 60} s"
    if hours < 1:
        return f"{minutes} min"
    return f"{hours} h {minutes % 60} min" if days < 1 else f"{days} d {hours % 24} h"


def since(moment: datetime) -> str:
    return duration((now() - moment).total_seconds())


def local(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z")


def roughly(moment: datetime) -> str:
    """A forecast: the next full hour if it is today, and otherwise only the day."""
    moment = moment.astimezone() + timedelta(hours=1)
    if moment.date() == now().astimezone().date():
        return f"{moment:%H}:00 today"
    return f"{moment:%A} {moment.day} {moment:%B %Y}"


def axis_top(highest: float) -> int:
    """A round, even number that is at least `highest`, so that the line halfway up is round too."""
    power: int = 10 ** int(math.log10(max(highest, 1)))
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= highest)


def render(request: Request, template: str, status: int = 200, **context: object) -> HTMLResponse:
    user = getattr(request.state, "user", None)
    common = {"user": user, "csrf": csrf_token(request), "url": request.url, "notice": request.app.state.notice}
    common["known_cameras"] = request.app.state.cameras.known
    return HTMLResponse(wording.visible(_TEMPLATES.get_template(template).render(**common, **context)), status)


_TEMPLATES = Environment(loader=PackageLoader("parcelscope.station.web"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.globals.update(
    KINDS=DAMAGE_KINDS, ROLES=ROLES, STATUSES=STATUSES, THUMBNAIL_SIDE=THUMBNAIL_SIDE, tables=tables
)
_TEMPLATES.filters.update(
    duration=duration, since=since, roughly=roughly, local=local, axis_top=axis_top, thousands="{:,}".format
)
_TEMPLATES.filters.update(counted=wording.count, summary=wording.summary, probability=tables.probability)
_TEMPLATES.filters.update(name=name_of, packaging=packaging_of, cover=cover_index)

"""The station on HTTP. Pages only read; every change, a browser's too, goes through the JSON API."""

from parcelscope.station.web.app import create_app

__all__ = ["create_app"]
